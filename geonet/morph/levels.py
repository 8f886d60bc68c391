"""Fit one channel of a frame into a bit depth without changing its total."""

import numpy as np

# Overflow below this share of the total is not worth another pass over the frame.
NEGLIGIBLE = 1e-5


def spill(frame: np.ndarray, ceiling: float) -> np.ndarray:
    """Return ``frame`` with what exceeds ``ceiling`` moved into nearby cells that have room.

    A small white disc on its way to a large one is brighter than white, because its total grows
    linearly and its area does not. Clipping would lose that light; here the disc grows instead.
    """
    total, width = frame.sum(), 3
    while True:
        clipped = np.minimum(frame, ceiling)
        excess = frame - clipped
        if excess.sum() <= NEGLIGIBLE * total:
            return clipped
        room = ceiling - clipped
        if width > 2 * max(frame.shape):
            return clipped + room * min(1.0, excess.sum() / max(room.sum(), NEGLIGIBLE))
        # Each cell shares its excess among its neighbours in proportion to their room. Where the
        # neighbours have less room than that, the rest waits for a wider neighbourhood.
        nearby = _blur(room, width)
        offered = excess / np.maximum(nearby, np.maximum(excess, NEGLIGIBLE * ceiling))
        frame = frame - offered * nearby + room * _blur(offered, width)
        width += 2 * (1 + width // 6)


def _blur(values: np.ndarray, width: int) -> np.ndarray:
    """Apply a symmetric tent kernel, so that what one cell gives is what the others get."""
    for axis in 2 * list(range(values.ndim)):
        lines = np.moveaxis(values, axis, -1)
        margins = [(0, 0)] * (values.ndim - 1) + [(width // 2 + 1, width // 2)]
        sums = np.pad(lines, margins, "symmetric").cumsum(-1)
        values = np.moveaxis((sums[..., width:] - sums[..., :-width]) / width, -1, axis)
    return values


def round_keeping_total(frame: np.ndarray) -> np.ndarray:
    """Round to whole numbers by largest remainder, so that a faint frame keeps its total."""
    whole = np.floor(frame.ravel())
    remainders = frame.ravel() - whole
    if count := round(remainders.sum()):
        whole[np.argpartition(remainders, -count)[-count:]] += 1
    return whole.reshape(frame.shape)
