"""Print the time and peak memory of the default method on large photographs and volumes."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.ndimage import gaussian_filter

import geonet
from geonet.data.photos import scored_photo
from geonet.grids.reconstruction import resample

SHAPES = [(256, 256), (1024, 1024), (3000, 4000), (51, 51, 51), (128, 128, 128), (256, 256, 256)]


def inputs(shape: tuple[int, ...]) -> list[np.ndarray]:
    """Return two photographs, or two smooth random volumes, on ``shape``."""
    if len(shape) == 2:
        originals = [scored_photo(name) for name in ("astronaut", "camera")]
    else:
        noise = np.random.default_rng(0).standard_normal((2, 32, 32, 32))
        originals = [np.exp(30 * gaussian_filter(field, 3)) for field in noise]
    return [resample(original, shape) for original in originals]


def measure(shape: tuple[int, ...]) -> str:
    pair, seconds = inputs(shape), []
    while not seconds or (len(seconds) < 6 and sum(seconds) < 10):
        begin = time.perf_counter()
        path = geonet.geodesic(*pair)
        path.frames([0, 0.25, 0.5, 0.75, 1])
        seconds.append(time.perf_counter() - begin)
        route = path.route
        del path
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return f"{shape}: {min(seconds):.2f} s, {peak / 1e9:.2f} GB, route {route}"


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        for line in fresh_processes.map(measure, SHAPES):
            print(line, flush=True)
