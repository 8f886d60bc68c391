"""The kinds of output: what each can hold, and which writer takes the frames."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from geonet.files import animations, writing
from geonet.files.reading import SCANS, STACKS, suffix_of
from geonet.morph.frames import to_values
from geonet.morph.keys import KeyFrames
from geonet.morph.placement import shape_text
from geonet.morph.views import View, choose_view, draw

LOSSLESS = (".webp", ".apng")
# The outputs that are pictures, with the longest side that each can have.
LONGEST_SIDE = {".gif": 65535, ".webp": 16383, ".apng": 10**6, ".png": 10**6}
OUTPUTS = (*LONGEST_SIDE, *STACKS, *SCANS, ".npy")
# Of those, all but a GIF are held whole in memory.
MOST_PIXELS = 2**28


def check_path(output: Path, inputs: Sequence[Path]) -> None:
    if suffix_of(output) not in OUTPUTS:
        raise ValueError(f"cannot write {output}: end its name with {', '.join(OUTPUTS)}.")
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}.")
    if output.is_dir():
        raise ValueError(f"cannot write {output}: it is a folder. Choose another name.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is one of the inputs. Choose another name for the output.")


def checked_view(suffix: str, keys: KeyFrames, count: int) -> View | None:
    """Refuse frames that the format cannot hold. Return how to show them, if it is a picture."""
    if suffix in SCANS and keys.channels > 1:
        raise ValueError(f"a {suffix} file holds no colour. Write .tif or .npy instead.")
    if suffix not in LONGEST_SIDE:
        return None
    view = choose_view(keys, deep=suffix == ".png")
    rows, columns = view.shape
    side = max(rows, count * columns if suffix == ".png" else columns)
    pixels = 0 if suffix == ".gif" else count * math.prod(view.shape)
    if side > LONGEST_SIDE[suffix] or pixels > MOST_PIXELS:
        raise ValueError(
            f"{count} frames of {shape_text(view.shape)} are too large for a {suffix} file. "
            "Lower --size or --frames, or write .tif or .npy instead."
        )
    return view


def write(
    file: BinaryIO,
    suffix: str,
    frames: Iterator[np.ndarray],
    keys: KeyFrames,
    view: View | None,
    rests: list[bool],
    fps: float,
) -> None:
    """Write frames of amounts. ``rests`` says of each whether an animation pauses on it."""
    if view:
        pictures = (draw(frame, keys, view) for frame in frames)
        channels = keys.channels + bool(keys.opacities)
        reel = writing.Reel(pictures, len(rests), view.shape, channels, view.dtype)
        if suffix == ".png":
            writing.write_strip(file, reel)
        elif suffix == ".gif":
            animations.write_gif(file, reel, rests, fps)
        else:
            animations.write_lossless(file, reel, rests, fps, webp=suffix == ".webp")
        return
    # NIfTI has no half precision.
    as_stored = suffix in STACKS or (suffix in SCANS and keys.dtype != np.float16)
    dtype = keys.dtype if as_stored else np.result_type(keys.dtype, np.float32)
    values = (to_values(frame, keys, dtype) for frame in frames)
    reel = writing.Reel(values, len(rests), keys.shape, keys.channels, dtype)
    if suffix in STACKS:
        writing.write_stack(file, reel, keys.placement.cell)
    elif suffix in SCANS:
        from geonet.files.nifti import write_nifti

        write_nifti(file, reel, keys.placement.cell, keys.placement.affine, suffix.endswith(".gz"))
    else:
        writing.write_array(file, reel)
