"""The limit on a job's estimated memory."""

import math
import os

VARIABLE = "GEONET_MEMORY_LIMIT_GB"
DEFAULT_LIMIT_GB = 16.0
WORKING_BYTES = {1: 320, 2: 300, 3: 450}
"""Peak bytes per cell of one pair while it is solved, by dimension."""
KEPT_BYTES = {1: 640, 2: 240, 3: 240}
"""Bytes per cell that each further pair of a batch keeps."""
MOST_NODES = 2**31
"""The compiled loops address a table, with two nodes a cell on each axis, by 32 bits."""
LONGEST_AXIS = 2**24
"""A kernel counts the cells along an axis in single precision."""


def require_within(
    job: str, estimate: float, limit: float, way_out: str, error: type[Exception] = ValueError
) -> None:
    """Raise ``error`` if the ``estimate`` for ``job`` is over ``limit``; both are in bytes."""
    if estimate > limit:
        raise error(
            f"{job} would need about {estimate / 1e9:.3g} GB of memory, over the limit of "
            f"{limit / 1e9:.4g} GB. {way_out}"
        )


def require_memory(job: str, estimate: float) -> None:
    """Refuse a ``job`` that needs more than the user's limit; ``estimate`` is in bytes."""
    setting = os.environ.get(VARIABLE, DEFAULT_LIMIT_GB)
    try:
        limit = float(setting)
    except ValueError:
        raise ValueError(f"{VARIABLE} is {setting!r}; it must be a number of gigabytes.") from None
    require_within(job, estimate, limit * 1e9, f"Use a smaller job, or set {VARIABLE} higher.")


def require_frames_memory(count: int, shape: tuple[int, ...]) -> None:
    estimate = 24 * count * math.prod(shape) + WORKING_BYTES[1] * sum(shape)
    require_memory(f"{count} frames of shape {shape}", estimate)


def require_warp_memory(batch: int, shape: tuple[int, ...], channels: int) -> None:
    """Each pair has its values and results in float64, a frame, velocities and a stencil."""
    per_cell = 24 * channels + 80 + 20 * len(shape) + 4 * 2 ** len(shape)
    job = f"Warping {batch * channels} channels of shape {shape}"
    require_memory(job, batch * per_cell * math.prod(shape))
    if max(shape) > LONGEST_AXIS:
        raise ValueError(f"A grid of shape {shape} is too long to warp on. Use a coarser one.")


def require_means_memory(count: int, shape: tuple[int, ...]) -> None:
    per_cell = max(WORKING_BYTES[len(shape)], KEPT_BYTES[len(shape)])
    require_memory(
        f"The barycenter of {count} inputs of shape {shape}", count * per_cell * math.prod(shape)
    )


def require_solve_memory(batch: int, shape: tuple[int, ...]) -> None:
    per_cell = WORKING_BYTES[len(shape)] + (batch - 1) * KEPT_BYTES[len(shape)]
    pairs = "A pair" if batch == 1 else f"{batch} pairs"
    require_memory(f"{pairs} of shape {shape}", per_cell * math.prod(shape))
    if math.prod(2 * n + 1 for n in shape) >= MOST_NODES:
        raise ValueError(f"A grid of shape {shape} is too large to solve. Use a coarser one.")
