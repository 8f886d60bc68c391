"""Print the default method's time on the CPU and on a GPU, and how far their frames differ."""

import statistics
import time
from collections.abc import Callable

import numpy as np
import torch

import geonet
from scaling import inputs

TIMES = [0, 0.25, 0.5, 0.75, 1]
JOBS = [
    (1, (32, 32)),
    (256, (32, 32)),
    (4096, (32, 32)),
    (1, (256, 256)),
    (64, (256, 256)),
    (1, (1024, 1024)),
    (1, (3000, 4000)),
    (1, (128, 128, 128)),
    (1, (256, 256, 256)),
]
"""The number of pairs, and their shape."""


def timed(job: Callable[[], torch.Tensor]) -> tuple[float, torch.Tensor]:
    """Return the median seconds of ``job`` after one warm-up, and its result."""
    result, seconds = job(), []
    while not seconds or (len(seconds) < 9 and sum(seconds) < 3):
        torch.cuda.synchronize()
        begin = time.perf_counter()
        result = job()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - begin)
    return statistics.median(seconds), result


def compare(pairs: int, shape: tuple[int, ...]) -> str:
    ends = torch.tensor(np.array(inputs(shape)))[:, None].expand(2, pairs, *shape).contiguous()
    on_gpu = ends.cuda()
    cpu_seconds, expected = timed(lambda: geonet.geodesics(*ends).frames(TIMES))
    gpu_seconds, found = timed(lambda: geonet.geodesics(*on_gpu, device="cuda").frames(TIMES))
    gap = (found.cpu() - expected).abs().sum() / expected.sum()
    return (
        f"{pairs} of {shape}: CPU {1e3 * cpu_seconds:.1f} ms, GPU {1e3 * gpu_seconds:.1f} ms, "
        f"frames {gap:.4%} apart"
    )


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), f"torch {torch.__version__}")
    for job in JOBS:
        print(compare(*job), flush=True)
