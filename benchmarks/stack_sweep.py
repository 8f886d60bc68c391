"""Take the barycenter and the distances of many hard stacks, and check them against `ot.emd2`."""

import time
from itertools import combinations

import numpy as np
import typer
from rich.progress import track

import geonet
from hard_inputs import hard_pair
from sweep import EXACT_CELLS, exact_distance
from sweep_tally import Tally

LARGEST_SIDE = 200


def hard_stack(seed: int, index: int) -> tuple[str, np.ndarray, np.ndarray, tuple[float, ...]]:
    """Return a name, three or four inputs, their weights and the spacing."""
    first = hard_pair(seed, 2 * index)
    if max(first.source.shape) > LARGEST_SIDE:
        first = hard_pair(seed, 2 * index, (96, 80))
    second, rng = hard_pair(seed, 2 * index + 1, first.source.shape), np.random.default_rng(index)
    inputs = np.array([first.source, first.target, second.source, second.target])
    count = rng.integers(3, 5)
    weights = rng.dirichlet([rng.choice([0.3, 3])] * count)
    return f"{first.name} and {second.name}", inputs[:count], weights, first.spacing


def faults(
    inputs: np.ndarray, weights: np.ndarray, spacing: tuple[float, ...], density: np.ndarray
) -> list[str]:
    points = np.indices(density.shape).reshape(density.ndim, -1).T * np.array(spacing)
    cell, found = max(spacing), []
    if not (density.min() >= 0 and np.isclose(density.sum(), 1, atol=1e-9)):
        return ["the barycenter is not a density"]
    centres = np.array([np.average(points, 0, x.ravel()) for x in inputs])
    drift = np.abs(density.ravel() @ points - weights @ centres).max() / cell
    if not drift <= 0.5 * max(1, max(density.shape) / 100):
        found.append(f"the centre of mass strays by {drift:.2f} cells")
    matrix = geonet.distances(inputs, spacing=spacing)
    if density.size > EXACT_CELLS:
        return found
    for i, j in combinations(range(len(inputs)), 2):
        error = abs(matrix[i, j] - exact_distance(inputs[i], inputs[j], points)) / cell
        if not error <= 0.5:
            found.append(f"distance {i} to {j} is out by {error:.2f} cells")
    # Any other density bounds the least cost from above. This one adds the inputs one by one.
    rival = inputs[0]
    for other, share in zip(inputs[1:], (weights / weights.cumsum())[1:], strict=True):
        rival = geonet.geodesic(rival, other, spacing=spacing).frames(share)
    own, bound = (
        np.sqrt(weights @ [exact_distance(mean, x, points) ** 2 for x in inputs]) / cell
        for mean in (density, rival)
    )
    if not own <= bound + 0.15:
        found.append(f"the barycenter is {own:.2f} cells from the inputs, and a rival {bound:.2f}")
    return found


def main(stacks: int = 500, seed: int = 0) -> None:
    """Exit with 1 if any stack raises, or has a wrong barycenter or distance."""
    tally = Tally("stack", "barycenter")
    for index in track(range(stacks), "Solving"):
        (name, inputs, weights, spacing), begin = hard_stack(seed, index), time.perf_counter()
        try:
            mean, found = geonet.barycenter(inputs, weights, spacing=spacing), []
        except geonet.ConvergenceError as error:
            mean, found = error.path, [str(error)]
        tally.add_time(index, name, begin)
        found += faults(inputs, weights, spacing, mean.density())
        tally.add_outcome(index, name, mean.route, found)
    tally.finish()


if __name__ == "__main__":
    typer.run(main)
