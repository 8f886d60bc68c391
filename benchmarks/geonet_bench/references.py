"""The truth for a pair: its closed form, or a cached classical solve on a much finer grid."""

import hashlib
import math
import time
import zipfile
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import platformdirs

import geonet
from geonet.atomic import replacing
from geonet.grid import Grid
from geonet_bench.families.pair import ClosedForm, Pair, Shape, pool
from geonet_bench.results import TIMES

_FINE_SIDE = {1: 4096, 2: 256, 3: 64}
LARGEST_OUTPUT = {1: 4096, 2: 256, 3: 64}
"""The longest side that a numerical reference serves; larger cases need a closed form."""


@dataclass(frozen=True)
class Truth:
    frames: np.ndarray  # cell masses (len(TIMES), *shape)
    distance: float
    error: float = 0.0  # estimated L1 error at the worst time
    seconds: float = 0.0  # that the solves took when they were made


@lru_cache(maxsize=4)
def truth(pair: Pair, shape: Shape) -> Truth:
    if isinstance(pair, ClosedForm):
        return Truth(pair.frames(TIMES, shape), pair.distance())
    return numerical_truth(pair, shape)


def numerical_truth(pair: Pair, shape: Shape) -> Truth:
    """Solve on `fine_shape` and on half of it. A second-order error is a third of their gap."""
    fine = fine_shape(shape)
    ends = pair.ends(fine)
    key = hashlib.sha256(f"{_solver_digest()} {fine} {shape}".encode() + ends.tobytes())
    path = cache_folder() / "references" / f"{key.hexdigest()[:32]}.npz"
    try:
        with np.load(path) as stored:
            return Truth(**{name: x if x.ndim else x.item() for name, x in stored.items()})
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        pass  # absent or damaged, and made again
    full, half = _solve(pair, fine, 1), _solve(pair, fine, 2)
    frames = pool(full.frames, shape)
    error = max(worst_l1(frames, pool(half.frames, shape)) / 3, full.error)
    result = Truth(frames, full.distance, error, full.seconds + half.seconds)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        np.savez(file, **asdict(result))
    return result


def fine_shape(shape: Shape) -> Shape:
    """Return the smallest even multiple of ``shape`` that is fine enough for a reference."""
    factor = 2 * math.ceil(_FINE_SIDE[len(shape)] / (2 * max(shape)))
    return tuple(factor * n for n in shape)


def worst_l1(frames: np.ndarray, others: np.ndarray) -> float:
    return float(abs(frames - others).reshape(len(frames), -1).sum(axis=1).max())


def cache_folder() -> Path:
    return platformdirs.user_cache_path("geonet-bench", ensure_exists=True)


# One solve serves all of a pair's output grids.
@lru_cache(maxsize=16)
def _solve(pair: Pair, fine: Shape, coarsening: int) -> Truth:
    ends = pool(pair.ends(fine), tuple(n // coarsening for n in fine))
    start, error = time.perf_counter(), 0.0
    spacing = Grid.unit(ends.shape[1:]).spacing
    try:
        path = geonet.geodesic(ends[0], ends[1], method="classical", spacing=spacing)
    except geonet.ConvergenceError as failure:
        path, error = failure.path, float(failure.residual)
    frames = np.concatenate([ends[:1], path.frames(TIMES[1:-1]), ends[1:]])
    return Truth(frames, float(path.distance), error, time.perf_counter() - start)


@cache
def _solver_digest() -> str:
    package = Path(geonet.__file__).parent
    layers = ("arrays", "grids", "routes", "solve", "interface")
    sources = [file for layer in layers for file in sorted((package / layer).rglob("*.py"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, [*sources, Path(__file__)]))).hexdigest()
