"""One ``.npy`` file whose first axis counts densities."""

from pathlib import Path

import numpy as np


def open_stack(path: Path) -> np.ndarray:
    """Return ``(densities, *shape)``, mapped from the file so that it may exceed the memory."""
    try:
        stack = np.lib.format.open_memmap(path, mode="r")
    # On a damaged header NumPy's parser raises all sorts, from SyntaxError to TokenError.
    except Exception as error:
        raise ValueError(
            f"cannot read {path} ({error}). Save one array of real numbers with numpy.save."
        ) from error
    if stack.dtype.kind not in "buif":
        raise ValueError(f"{path} holds {stack.dtype} values. Save real numbers.")
    if not 2 <= stack.ndim <= 4 or min(stack.shape) < 2:
        raise ValueError(
            f"{path} has the shape {stack.shape}. Save at least 2 densities along the first axis, "
            "then 1, 2 or 3 axes of at least 2 cells, and no axis of channels."
        )
    return stack


def checked_density(values: np.ndarray, name: str) -> np.ndarray:
    """Return ``values`` in float64, or raise a ValueError that calls them ``name``."""
    density = np.array(values, dtype=np.float64)
    if not (np.isfinite(density) & (density >= 0)).all():
        raise ValueError(
            f"{name} has negative, NaN or infinite cells. Replace them, with 0 for no mass."
        )
    return density
