"""Tell from a picture's border what is background, and so whether light or dark should move."""

import numpy as np

from geonet.files.raster import Raster

# A level within this share of black or white counts as such: scans and JPEGs are never clean.
_NEAR = 0.1
# Shapes may touch the border, so only this share of it has to be background.
_MOST = 0.75


def has_empty_border(levels: np.ndarray) -> bool:
    """Say whether ``(..., rows, columns)``, from 0 to 1, is nearly 0 along most of its border."""
    border = np.concatenate([levels[..., [0, -1], :].ravel(), levels[..., [0, -1]].ravel()])
    return bool(np.mean(border <= _NEAR) >= _MOST)


def is_cut_out(raster: Raster) -> bool:
    """Say whether a picture's border is transparent."""
    return _is_picture(raster) and raster.has_alpha and has_empty_border(raster.opacity()[..., 0])


def is_dark_on_blank(raster: Raster) -> bool:
    """Say whether a picture has dark shapes on a white or transparent background."""
    if not _is_picture(raster):
        return False
    darkness = 1 - raster.colours / np.float32(raster.white or 1)
    opacity = raster.opacity()[..., 0]
    if is_cut_out(raster):
        return bool((darkness.mean(-1) * opacity).sum() > opacity.sum() / 2)
    ink = darkness.max(-1) * opacity
    return has_empty_border(ink) and bool(ink.max() > _NEAR)


def _is_picture(raster: Raster) -> bool:
    return raster.white is not None and len(raster.shape) > 1
