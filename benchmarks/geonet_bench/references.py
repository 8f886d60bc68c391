"""The truth for a pair: its closed form, or a cached solve on a much finer grid.

Rough pairs are solved by the exact linear program, whose error is the noise of its lattice. The
others are solved by ``geonet``, which on them is far more accurate than any affordable lattice.
"""

import hashlib
import math
import time
import zipfile
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path

import numpy as np
import platformdirs

import geonet
import geonet_baselines
from geonet.atomic import replacing
from geonet.grid import Grid
from geonet_baselines.protocol import Query
from geonet_baselines.registry import load_solver
from geonet_bench.families.pair import ClosedForm, Pair, Shape, pool
from geonet_bench.results import TIMES

_FINE_SIDE = {1: 4096, 2: 256, 3: 64}
LARGEST_OUTPUT = {1: 4096, 2: 256, 3: 64}
"""The longest side that a numerical reference serves; larger cases need a closed form."""

# A solve's error, as a share of its gap to the solve of half the size.
_SECOND_ORDER = 1 / 3
_LATTICE_NOISE = 0.4  # measured against closed forms by benchmarks/truth_study.py


@dataclass(frozen=True)
class Truth:
    frames: np.ndarray  # cell masses (len(TIMES), *shape)
    distance: float
    error: float = 0.0  # estimated L1 error at the worst time
    seconds: float = 0.0  # that the solves took when they were made


@lru_cache(maxsize=4)
def truth(pair: Pair, shape: Shape) -> Truth:
    if isinstance(pair, ClosedForm):
        return Truth(pair.frames(TIMES, shape), pair.distance(), pair.error)
    return numerical_truth(pair, shape)


def numerical_truth(pair: Pair, shape: Shape, lattice: int | None = None) -> Truth:
    """Solve on `fine_shape` and on half of it, and estimate the error from their gap.

    A ``lattice``, in cells a side, asks for the linear program whatever the pair's own truth is.
    """
    lattice = lattice or pair.lattice
    fine, exact = fine_shape(shape, lattice), lattice is not None
    ends = pair.ends(fine)
    key = hashlib.sha256(f"{_solver_digest(exact)} {fine} {shape}".encode() + ends.tobytes())
    path = cache_folder() / "references" / f"{key.hexdigest()[:32]}.npz"
    try:
        with np.load(path) as stored:
            return Truth(**{name: x if x.ndim else x.item() for name, x in stored.items()})
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        pass  # absent or damaged, and made again
    full, half = _solve(pair, fine, 1, exact), _solve(pair, fine, 2, exact)
    frames = pool(full.frames, shape)
    gap = worst_l1(frames, pool(half.frames, shape))
    error = max(gap * (_LATTICE_NOISE if exact else _SECOND_ORDER), full.error)
    result = Truth(frames, full.distance, error, full.seconds + half.seconds)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        np.savez(file, **asdict(result))
    return result


def fine_shape(shape: Shape, lattice: int | None = None) -> Shape:
    """Return the smallest even multiple of ``shape`` that is fine enough for a reference."""
    factor = 2 * math.ceil((lattice or _FINE_SIDE[len(shape)]) / (2 * max(shape)))
    return tuple(factor * n for n in shape)


def worst_l1(frames: np.ndarray, others: np.ndarray) -> float:
    return float(abs(frames - others).reshape(len(frames), -1).sum(axis=1).max())


def cache_folder() -> Path:
    return platformdirs.user_cache_path("geonet-bench", ensure_exists=True)


# One solve serves all of a pair's output grids.
@lru_cache(maxsize=16)
def _solve(pair: Pair, fine: Shape, coarsening: int, exact: bool) -> Truth:
    ends = pool(pair.ends(fine), tuple(n // coarsening for n in fine))
    start, solve = time.perf_counter(), _linear_program if exact else _classical
    return replace(solve(ends, Grid.unit(ends.shape[1:])), seconds=time.perf_counter() - start)


def _classical(ends: np.ndarray, grid: Grid) -> Truth:
    error = 0.0
    try:
        path = geonet.geodesic(ends[0], ends[1], method="classical", spacing=grid.spacing)
    except geonet.ConvergenceError as failure:
        path, error = failure.path, float(failure.residual)
    frames = np.concatenate([ends[:1], path.frames(TIMES[1:-1]), ends[1:]])
    return Truth(frames, float(path.distance), error)


def _linear_program(ends: np.ndarray, grid: Grid) -> Truth:
    solution = load_solver("pot-multiscale")().prepare(Query(grid, grid, TIMES))(ends[0], ends[1])
    if solution.distance is None:
        raise ArithmeticError(f"A reference's linear program was not solved: {solution.message}")
    return Truth(solution.masses, solution.distance)


@cache
def _solver_digest(exact: bool) -> str:
    layers = ("pot",) if exact else ("arrays", "grids", "routes", "solve", "interface")
    package = Path(geonet_baselines.__file__ if exact else geonet.__file__).parent
    sources = [file for layer in layers for file in sorted((package / layer).rglob("*.py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, [*sources, Path(__file__)])))
    return digest.hexdigest() + (metadata.version("pot") if exact else "")
