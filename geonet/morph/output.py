"""The kinds of output: what each can hold, and which writer takes the frames."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from geonet.files import animations, writing
from geonet.files.reading import SCANS, STACKS, TEXTS, suffix_of
from geonet.morph.frames import to_values
from geonet.morph.keys import KeyFrames
from geonet.morph.placement import shape_text
from geonet.morph.views import View, choose_view, draw

LOSSLESS = (".webp", ".apng")
JPEGS = (".jpg", ".jpeg")
TRANSPARENT_STILLS = (".png", ".webp")
SEQUENCES = (".gif", *LOSSLESS, ".png", *STACKS, *SCANS, ".npy")
STILLS = (*TRANSPARENT_STILLS, ".gif", *JPEGS, *STACKS, *SCANS, ".npy", *TEXTS)
# The outputs that are pictures, with the longest side that each can have.
LONGEST_SIDE = {".gif": 65535, ".webp": 16383, ".apng": 10**6, ".png": 10**6}
LONGEST_SIDE |= dict.fromkeys(JPEGS, 65500)
# Of those, all but a GIF are held whole in memory.
MOST_PIXELS = 2**28


def check_path(output: Path, inputs: Sequence[Path], suffixes: Sequence[str]) -> str:
    """Refuse an output that cannot be written, or must not be. Return its suffix."""
    if suffix_of(output) not in suffixes:
        raise ValueError(f"cannot write {output}: end its name with {', '.join(suffixes)}.")
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}.")
    if output.is_dir():
        raise ValueError(f"cannot write {output}: it is a folder. Choose another name.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is one of the inputs. Choose another name for the output.")
    return suffix_of(output)


def checked_view(suffix: str, keys: KeyFrames, count: int | None) -> View | None:
    """Refuse frames that the format cannot hold. Return how to show them, if it is a picture.

    ``count`` is None for a still.
    """
    if suffix in (*SCANS, *TEXTS) and keys.channels > 1:
        raise ValueError(f"a {suffix} file holds no colour. Write .tif or .npy instead.")
    if suffix in TEXTS and len(keys.shape) > 2:
        raise ValueError(f"a {suffix} file holds no volume. Write .tif, .nii or .npy instead.")
    if suffix not in LONGEST_SIDE:
        return None
    view = choose_view(keys, deep=suffix == ".png")
    rows, columns = view.shape
    side = max(rows, (count or 1) * columns if suffix == ".png" else columns)
    pixels = 0 if suffix == ".gif" else (count or 1) * math.prod(view.shape)
    if side > LONGEST_SIDE[suffix] or pixels > MOST_PIXELS:
        size = shape_text(view.shape)
        what = f"{count} frames of {size} are" if count else f"a picture of {size} is"
        raise ValueError(
            f"{what} too large for a {suffix} file. "
            f"Lower --size{' or --frames' if count else ''}, or write .tif or .npy instead."
        )
    return view


def write(
    file: BinaryIO,
    suffix: str,
    frames: Iterator[np.ndarray],
    keys: KeyFrames,
    view: View | None,
    rests: list[bool] | None = None,
    fps: float = 1.0,
) -> None:
    """Write frames of amounts. ``rests`` says of each whether an animation pauses on it.

    Without ``rests`` there is one frame, and the file is a still, with no axis of time.
    """
    still, rests = rests is None, rests or [False]
    if view:
        pictures = (draw(frame, keys, view) for frame in frames)
        channels = keys.channels + bool(keys.opacities)
        reel = writing.Reel(pictures, len(rests), view.shape, channels, view.dtype, still)
        if suffix == ".png":
            writing.write_strip(file, reel)
        elif suffix in JPEGS:
            writing.write_jpeg(file, reel)
        elif suffix == ".gif":
            animations.write_gif(file, reel, rests, fps)
        else:
            animations.write_lossless(file, reel, rests, fps, webp=suffix == ".webp")
        return
    # NIfTI has no half precision.
    as_stored = suffix in STACKS or (suffix in SCANS and keys.dtype != np.float16)
    dtype = keys.dtype if as_stored else np.result_type(keys.dtype, np.float32)
    values = (to_values(frame, keys, dtype) for frame in frames)
    reel = writing.Reel(values, len(rests), keys.shape, keys.channels, dtype, still)
    if suffix in STACKS:
        writing.write_stack(file, reel, keys.placement.cell)
    elif suffix in SCANS:
        from geonet.files.nifti import write_nifti

        write_nifti(file, reel, keys.placement.cell, keys.placement.affine, suffix.endswith(".gz"))
    elif suffix in TEXTS:
        labels = keys.placement.labels(keys.shape)
        writing.write_table(file, reel, labels, "," if suffix == ".csv" else "\t")
    else:
        writing.write_array(file, reel)
