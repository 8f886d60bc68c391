"""Read pictures and TIFF stacks the right way up and at their full bit depth."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image

from geonet.files.raster import Raster

# For each EXIF orientation: swap rows with columns, then step through rows and through columns.
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def read_picture(path: Path) -> Raster:
    """Read a single picture in any format that Pillow knows."""
    with Image.open(path) as image:
        # Phones append previews and depth maps to a JPEG, which Pillow counts as frames.
        if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
            raise ValueError("it is an animation. Save one frame, or a TIFF stack for a volume")
        if image.format == "PNG":
            # Pillow would cut 16-bit colour to 8 bits.
            pixels = imagecodecs.png_decode(path.read_bytes())
        else:
            pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return _raster(np.atleast_3d(pixels), orientation)


def read_tiff(path: Path, volume: bool) -> Raster:
    """Read one page as a picture, and several as a volume with the pages along the first axis.

    tifffile saves a volume with 3 or 4 slices as one colour page; ``volume`` undoes that.
    """
    with _refusing_damage(), tifffile.TiffFile(path) as file:
        page = file.pages.first
        stacks = [series for series in file.series if not series.keyframe.is_reduced]
        axes = stacks[0].axes
        if len({series.shape for series in stacks}) > 1:
            raise ValueError("its pages differ in size, so they form no volume. Save one stack")
        if "C" in axes and not (volume and len(axes) == 3):
            raise ValueError(
                f"it holds several channels (axes {axes}). Save one channel or, if they are the "
                "slices of a volume, give --spacing for three axes"
            )
        pixels = np.stack([series.asarray() for series in stacks])
        if volume and pixels.shape[0] == 1 and axes in ("SYX", "YXS"):
            return Raster(pixels[0, ..., None], _white(pixels.dtype))
        pixels = np.moveaxis(pixels, axes.index("S") + 1, -1) if "S" in axes else pixels[..., None]
        pixels = pixels.reshape(*(n for n in pixels.shape[:-3] if n > 1), *pixels.shape[-3:])
        return _raster(_tiff_colours(pixels, page), page.tags.valueof("Orientation", 1))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """Raise where tifffile only logs an error and carries on with the pages before it."""

    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise ValueError("it is damaged or cut short. Copy or save it again")
        return True

    tifffile.logger().addFilter(refuse)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(refuse)


def _tiff_colours(pixels: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    """Turn stored samples into grey or RGB, with opacity kept apart from the colours."""
    kind = tifffile.PHOTOMETRIC(page.photometric).name
    if kind == "PALETTE" and page.colormap is not None:
        return (page.colormap.T.take(pixels[..., 0], axis=0) >> 8).astype(np.uint8)
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if kind == "MINISWHITE" and pixels.dtype.kind == "u":
        return ~pixels
    # The JPEG decoder has already turned YCbCr into RGB.
    if kind not in ("MINISBLACK", "MINISWHITE", "RGB", "YCBCR") or pixels.shape[-1] > 4:
        raise ValueError(f"its colours are stored as {kind}. Save it as grey or RGB")
    if tifffile.EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        white = _white(pixels.dtype) or 1.0
        alpha = pixels[..., -1:]
        colours = pixels[..., :-1] * white / np.where(alpha > 0, alpha, 1)
        return np.concatenate([colours.clip(0, white), alpha], -1).astype(pixels.dtype)
    return pixels


def _white(dtype: np.dtype) -> float | None:
    return float(np.iinfo(dtype).max) if dtype.kind == "u" and dtype.itemsize <= 2 else None


def _raster(pixels: np.ndarray, orientation: int) -> Raster:
    """Turn ``(..., rows, columns, channel)`` upright and drop channels that say nothing."""
    swap, row_step, column_step = ORIENTATIONS.get(orientation, (False, 1, 1))
    pixels = (pixels.swapaxes(-3, -2) if swap else pixels)[..., ::row_step, ::column_step, :]
    raster = Raster(pixels, _white(pixels.dtype))
    count = raster.colours.shape[-1]
    is_grey = all(np.array_equal(pixels[..., 0], pixels[..., k]) for k in range(1, count))
    channels = [0] if is_grey else [0, 1, 2]
    if raster.has_alpha and (pixels[..., -1] != (raster.white or 1)).any():
        channels.append(count)
    return Raster(pixels[..., channels], raster.white)
