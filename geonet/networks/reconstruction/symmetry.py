"""Weights under which a network follows every flip and transposition of its input.

A hidden layer has one unit for each channel and symmetry, and each unit sees the layer before it
through its own symmetry. A symmetry of the input then only permutes the units.
"""

from itertools import permutations, product

import numpy as np


def symmetries(ndim: int) -> np.ndarray:
    """Return the matrices of all flips and transpositions, ``(count, ndim, ndim)``."""
    axes = np.eye(ndim, dtype=int)
    return np.array(
        [
            axes[list(order)] * signs
            for order in permutations(range(ndim))
            for signs in product((1, -1), repeat=ndim)
        ]
    )


def orders(items: np.ndarray, copies: int = 1) -> np.ndarray:
    """Return, for each symmetry, the place among ``items`` of each item's image under it.

    ``items`` are whole-numbered vectors or matrices ``(count, ndim, columns)``, laid end to end
    ``copies`` times.
    """
    count = len(items)
    images = (symmetries(items.shape[1])[:, None] @ items).reshape(-1, count, items[0].size)
    keys = images @ (2 * np.abs(items).max() + 1) ** np.arange(items[0].size)
    # The first symmetry is the identity.
    ranks = np.argsort(keys[0])
    places = ranks[np.searchsorted(keys[0], keys, sorter=ranks)]
    return np.hstack([places + copy * count for copy in range(copies)])
