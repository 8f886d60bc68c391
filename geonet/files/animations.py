"""Write 8-bit frames as a looping GIF, WebP or animated PNG."""

from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

from geonet.files.writing import Reel

# How long an animation rests on each of its inputs.
PAUSE_MS = 600
PALETTE_SAMPLE = (128, 128)
GIF_TICK_MS = 10


def durations(rests: list[bool], fps: float, tick_ms: int = 1) -> list[int]:
    """Return each frame's milliseconds, in whole ticks whose mean gives ``fps``."""
    starts = tick_ms * np.floor(np.arange(len(rests) + 1) * (1000 / fps / tick_ms) + 0.5)
    return np.maximum(np.diff(starts), PAUSE_MS * np.array(rests)).astype(int).tolist()


def write_gif(file: BinaryIO, reel: Reel, rests: list[bool], fps: float) -> None:
    """Write each frame with its own palette, and pause on those that ``rests`` marks.

    ``Image.save`` would hold all frames in memory and merge equal ones, so each is encoded alone.
    """
    timed = zip(reel.frames, durations(rests, fps, GIF_TICK_MS), strict=True)
    for k, (frame, duration) in enumerate(timed):
        image = _with_palette(frame)
        if k == 0:
            file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
        file.writelines(GifImagePlugin.getdata(image, duration=duration, include_color_table=True))
    file.write(b";")


def write_lossless(file: BinaryIO, reel: Reel, rests: list[bool], fps: float, webp: bool) -> None:
    """Write a WebP or an animated PNG, with all colours and with opacity if the frames have it."""
    first, *others = (Image.fromarray(f[..., 0] if reel.channels == 1 else f) for f in reel.frames)
    first.save(
        file,
        "WEBP" if webp else "PNG",
        save_all=True,
        append_images=others,
        duration=durations(rests, fps),
        loop=0,
        lossless=True,
    )


def _with_palette(frame: np.ndarray) -> Image.Image:
    if frame.shape[-1] == 1:
        return Image.fromarray(frame[..., 0]).convert("P")
    image = Image.fromarray(frame)
    if image.getcolors(256):
        # Unlike an octree, which newer versions of Pillow choose, this keeps so few colours exact.
        return image.quantize(method=Image.Quantize.MEDIANCUT)
    # Fitting a palette to every pixel takes seconds a megapixel, and is barely better.
    sample = image.resize(PALETTE_SAMPLE, Image.Resampling.NEAREST)
    palette = sample.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=200)
    return image.quantize(palette=palette, dither=Image.Dither.NONE)
