"""Solve many hard pairs, and check each answer against invariants and whatever truth is known."""

import time
from typing import Annotated

import numpy as np
import ot
import typer
from rich.progress import track

import geonet
from geonet.interface.call import Method
from hard_inputs import HardPair, hard_pair
from known_inputs import TIMES as KNOWN_TIMES
from known_inputs import KnownPair, known_pair
from sweep_tally import Tally

TIMES = (0, 0.03, 0.25, 0.5, 0.75, 0.9, 1)
EXACT_CELLS = 32 * 32
KNOWN_EVERY = 3
"""One pair in so many has a known geodesic."""


def sweep_pair(seed: int, index: int) -> HardPair:
    return known_pair(seed, index) if index % KNOWN_EVERY == 0 else hard_pair(seed, index)


def exact_distance(source: np.ndarray, target: np.ndarray, points: np.ndarray) -> float:
    a, b = (masses.ravel() / masses.sum() for masses in (source, target))
    cost = ot.dist(points[a > 0], points[b > 0])
    return float(np.sqrt(ot.emd2(a[a > 0], b[b > 0], cost, numItermax=10**8)))


def faults(
    pair: HardPair, path: geonet.Geodesic, method: Method = "auto"
) -> tuple[list[str], float]:
    """Return what is wrong with ``path``, and its distance's error in cells where that is known."""
    frames = np.asarray(path.frames(TIMES)).reshape(len(TIMES), -1)
    points = np.indices(pair.source.shape).reshape(pair.source.ndim, -1).T * np.array(pair.spacing)
    cell, found, error = max(pair.spacing), [], 0.0
    if not (frames.min() >= 0 and np.allclose(frames.sum(1), 1, atol=1e-9)):
        found.append("a frame is not a density")
    if not np.allclose(frames[0], pair.source.ravel() / pair.source.sum(), atol=1e-12):
        found.append("the first frame is not the source")
    centres = frames @ points
    drift = np.abs(centres - centres[0] - np.outer(TIMES, centres[-1] - centres[0])).max() / cell
    if not drift <= 0.5 * max(1, max(pair.source.shape) / 100):
        found.append(f"the centre of mass strays by {drift:.2f} cells")
    if pair.source.size <= EXACT_CELLS:
        error = abs(path.distance - exact_distance(pair.source, pair.target, points)) / cell
        if not error <= 0.5:
            found.append(f"the distance is out by {error:.2f} cells")
    return found + (departures(pair, path, method) if isinstance(pair, KnownPair) else []), error


def reading_gap(pair: HardPair, method: Method) -> float:
    """Return how far ``method`` reads an input from the spline, on which the truths rest."""
    finer = [4 * n for n in pair.source.shape]
    return max(
        np.abs(
            np.subtract(*(geonet.resample(end, finer, method=x) for x in (method, "classical")))
        ).sum()
        / end.sum()
        for end in (pair.source, pair.target)
    )


def departures(pair: KnownPair, path: geonet.Geodesic, method: Method) -> list[str]:
    """Return how the frames, points and velocities differ from the known ones, if they do."""
    found, spacing, axes = [], np.array(pair.spacing), tuple(range(1, pair.source.ndim + 1))
    error = np.abs(path.frames(KNOWN_TIMES) - pair.frames).sum(axes).max()
    if not error <= 3 * path.residual + 0.005 + reading_gap(pair, method) / 2:
        found.append(f"a frame errs by {error:.1%} with a residual of {path.residual:.1%}")
    cells = np.moveaxis(np.indices(pair.source.shape), 0, -1)
    shifts = np.moveaxis(path.transport(cells * spacing) / spacing - cells, -1, 0)
    scale = spacing.reshape(-1, *[1] * len(axes))
    for name, values, truths, masses in (
        ("points", shifts, pair.shifts, pair.source),
        ("velocities", path.velocity(0.5) / scale, pair.velocity[None], pair.frames[1]),
    ):
        # Where a cell is stretched, the truth from a quarter of a cell away will do for a point.
        misses = np.linalg.norm(
            (values - values.clip(truths.min(0), truths.max(0))) * scale, axis=0
        )
        miss = np.average(misses, weights=masses) / spacing.max()
        if not miss <= 0.5 + 0.02 * path.distance / spacing.max():
            found.append(f"the {name} are out by {miss:.2f} cells on average")
    return found


def main(
    pairs: int = 1000,
    seed: int = 0,
    method: Annotated[Method, typer.Option()] = "auto",
) -> None:
    """Exit with 1 if any pair raises, or has a wrong frame, distance, point or velocity."""
    tally, errors = Tally("pair", "solve"), [0.0]
    for index in track(range(pairs), "Solving"):
        pair, begin = sweep_pair(seed, index), time.perf_counter()
        try:
            path = geonet.geodesic(pair.source, pair.target, method=method, spacing=pair.spacing)
        except geonet.ConvergenceError as error:
            path, found = error.path, [str(error)]
        else:
            tally.add_time(index, pair.name, begin)
            found, distance_error = faults(pair, path, method)
            errors.append(distance_error)
        tally.add_outcome(index, pair.name, path.route, found)
    tally.finish(f"worst distance error {max(errors):.3f} cells")


if __name__ == "__main__":
    typer.run(main)
