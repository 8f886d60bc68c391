"""Named random streams, which keep training, validation and test draws apart."""

import hashlib
from typing import Literal

import numpy as np

Split = Literal["train", "validation", "test"]


def stream(split: Split, seed: int, *names: str | int) -> np.random.Generator:
    """Return the generator that belongs to these arguments and to no others.

    The split is hashed with the seed, so no choice of training seed replays a test draw.
    """
    key = "/".join(map(str, (split, seed, *names)))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(key.encode()).digest()))


def log_uniform(
    rng: np.random.Generator, low: float, high: float, size: int | tuple[int, ...]
) -> np.ndarray:
    """Return draws between ``low`` and ``high`` whose logarithm is uniform."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def rotations(rng: np.random.Generator, size: tuple[int, ...], ndim: int) -> np.ndarray:
    """Return orthogonal matrices ``(*size, ndim, ndim)`` whose axes point anywhere."""
    return np.linalg.qr(rng.standard_normal((*size, ndim, ndim))).Q
