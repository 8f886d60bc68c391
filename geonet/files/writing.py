"""Write a sequence of frames ``(*shape, channel)`` as they arrive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image

from geonet.files.raster import CellSize

JPEG_QUALITY = 95


@dataclass(frozen=True)
class Reel:
    """``count`` frames, each ``(*shape, channels)`` of type ``dtype``, to be read once."""

    frames: Iterator[np.ndarray]
    count: int
    shape: tuple[int, ...]
    channels: int
    dtype: np.dtype
    still: bool = False
    """Whether the one frame is written with no axis of time."""

    @property
    def time_axis(self) -> tuple[int, ...]:
        return () if self.still else (self.count,)

    @property
    def stacked_shape(self) -> tuple[int, ...]:
        """The shape of all frames together, with no channel axis for grey."""
        return (*self.time_axis, *self.shape, *([self.channels] if self.channels > 1 else []))


def write_array(file: BinaryIO, reel: Reel) -> None:
    """Write one ``.npy`` array, with any time along the first axis."""
    header = {"descr": reel.dtype.str, "fortran_order": False, "shape": reel.stacked_shape}
    np.lib.format.write_array_header_1_0(file, header)
    for frame in reel.frames:
        file.write(frame.tobytes())


def write_stack(file: BinaryIO, reel: Reel, cell: CellSize) -> None:
    """Write a TIFF with a page for each frame, or for each slice of each frame of a volume."""
    import tifffile

    shape = reel.stacked_shape if len(reel.shape) > 1 else (*reel.time_axis, 1, *reel.shape)
    colour = reel.channels > 1
    page = shape[-3:] if colour else shape[-2:]
    large = np.prod(shape, dtype=float) * reel.dtype.itemsize > 2**32 - 2**25
    volume = len(reel.shape) == 3
    axes = "T" * len(reel.time_axis) + "Z" * volume + "YX" + "S" * colour
    metadata: dict[str, object] = {"axes": axes}
    if volume:
        metadata["spacing"] = cell.lengths[0]
    if cell.unit:
        # A TIFF's description holds only ASCII.
        metadata["unit"] = cell.unit.replace("µ", "u").encode("ascii", "backslashreplace").decode()
    # A ratio of two 32-bit numbers holds each, so a size far from 1 has to be left out.
    resolution = (1 / cell.lengths[-1], 1 / cell.lengths[-2:][0])
    tifffile.imwrite(
        file,
        # Arrays would go through NumPy's `tofile`, whose error does not say that the disk is full.
        (plane.tobytes() for frame in reel.frames for plane in frame.reshape(-1, *page)),
        shape=shape,
        dtype=reel.dtype,
        photometric="rgb" if colour else "minisblack",
        bigtiff=bool(large),
        # ImageJ's own layout, which holds only these types, opens with sliders for time and depth.
        imagej=volume and not large and reel.dtype.char in ("B" if colour else "BHf"),
        resolution=resolution if all(1e-9 < value < 1e9 for value in resolution) else None,
        resolutionunit="NONE",
        metadata=metadata,
    )


def write_strip(file: BinaryIO, reel: Reel) -> None:
    """Write a PNG with the frames side by side and no gaps."""
    rows, columns = reel.shape
    strip = np.empty((rows, reel.count * columns, reel.channels), reel.dtype)
    for k, frame in enumerate(reel.frames):
        strip[:, k * columns : (k + 1) * columns] = frame
    file.write(imagecodecs.png_encode(strip))


def write_jpeg(file: BinaryIO, reel: Reel) -> None:
    """Write a still of 8 bits, with colour at full resolution."""
    (frame,) = reel.frames
    picture = Image.fromarray(frame.reshape(reel.stacked_shape))
    picture.save(file, "JPEG", quality=JPEG_QUALITY, subsampling=0)


def write_table(
    file: BinaryIO, reel: Reel, labels: Sequence[np.ndarray | None], separator: str
) -> None:
    """Write a grey still as text, a column if it is 1-D, with the ``labels`` of either axis."""
    (frame,) = reel.frames
    # Labels are sums of steps, whose last digits are round-off.
    index, header = ([] if x is None else [f"{v:.15g}" for v in x] for x in (*labels, None)[:2])
    if header:
        file.write(f"{separator.join([''] * bool(index) + header)}\n".encode())
    for k, row in enumerate(frame.reshape(len(frame), -1)):
        file.write(f"{separator.join([*index[k : k + 1], *map(str, row)])}\n".encode())
