"""The pairs that GeONet's models train on, for training another method on the same data."""

import itertools
from collections.abc import Iterator
from typing import Literal

import numpy as np

from geonet.data.catalogue import open_source


def training_stream(
    data: str,
    batch: int,
    seed: int = 0,
    split: Literal["train", "validation"] = "train",
    cifar: str | None = None,
) -> Iterator[np.ndarray]:
    """Return an endless stream of float32 cell masses ``(pairs, 2, *shape)``, each of total 1.

    ``data`` and ``cifar`` are as the options of ``geonet train``, which sees these very batches
    under the same ``batch`` and ``seed``. The ``mixed`` data change grid from batch to batch, and
    keep the number of cells about constant; all others have ``batch`` pairs on one grid.

    >>> next(training_stream("gmm2d", batch=4)).shape
    (4, 2, 32, 32)
    """
    if split not in ("train", "validation"):
        raise ValueError(f"split is {split!r}; it must be 'train' or 'validation'.")
    if batch < 1:
        raise ValueError(f"batch is {batch}; it must be 1 or more.")
    source = open_source(data, cifar)
    return (source.batch(split, seed, step, batch)[0].numpy() for step in itertools.count())
