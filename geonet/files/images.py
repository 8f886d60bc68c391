"""Read pictures the right way up and at their full bit depth."""

from pathlib import Path

import imagecodecs
import numpy as np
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
    return upright(np.atleast_3d(pixels), orientation, white_of(pixels.dtype))


def white_of(dtype: np.dtype) -> float | None:
    """Return full intensity for the types that pictures use, and None for all others."""
    return float(np.iinfo(dtype).max) if dtype.kind == "u" and dtype.itemsize <= 2 else None


def upright(pixels: np.ndarray, orientation: int, white: float | None) -> Raster:
    """Turn ``(..., rows, columns, channel)`` upright and drop channels that say nothing."""
    swap, row_step, column_step = ORIENTATIONS.get(orientation, (False, 1, 1))
    pixels = (pixels.swapaxes(-3, -2) if swap else pixels)[..., ::row_step, ::column_step, :]
    raster = Raster(pixels, white)
    count = raster.colours.shape[-1]
    is_grey = all(np.array_equal(pixels[..., 0], pixels[..., k]) for k in range(1, count))
    channels = [0] if is_grey else [0, 1, 2]
    if raster.has_alpha and (pixels[..., -1] != (raster.white or 1)).any():
        channels.append(count)
    return Raster(pixels[..., channels], raster.white)
