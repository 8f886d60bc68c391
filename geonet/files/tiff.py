"""Read a TIFF's pages as a picture or a volume."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage, TiffPageSeries

from geonet.files.images import ORIENTATIONS, upright, white_of
from geonet.files.raster import CellSize, Raster
from geonet.files.tiff_cell_size import stated_cell_size

_COLOUR_SAMPLES = {"MINISBLACK": 1, "MINISWHITE": 1, "PALETTE": 1, "RGB": 3}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read_tiff(path: Path, volume: bool) -> Raster:
    """Read one page as a picture, and several as a volume with the pages along the first axis.

    tifffile saves a volume with 3 or 4 slices as one colour page; ``volume`` undoes that.
    """
    with _refusing_damage(), tifffile.TiffFile(path) as file:
        full_size = [series for series in file.series if not series.keyframe.is_reduced]
        masks = [series for series in full_size if _is_mask(series.keyframe)]
        stacks = [series for series in full_size if not _is_mask(series.keyframe)]
        if not stacks:
            raise ValueError("it holds only thumbnails or masks. Save the picture itself")
        page, axes = stacks[0].keyframe, stacks[0].axes
        if len({(series.shape, series.dtype) for series in stacks}) > 1:
            raise ValueError(
                "its pages differ in size or type, so they form no volume. Save one stack"
            )
        if "C" in axes and not (volume and len(axes) == 3):
            raise ValueError(
                f"it holds several channels (axes {axes}). Save one channel or, if they are the "
                "slices of a volume, give --spacing for three axes"
            )
        if volume and len(stacks) == 1 and axes in ("SYX", "YXS"):
            slices = stacks[0].asarray()[..., None]
            return Raster(slices, white_of(slices.dtype))

        orientation = page.tags.valueof("Orientation", 1)
        if _kind(page) == "YCBCR":
            pixels, white = _from_ycbcr(path, stacks, orientation), white_of(np.dtype(np.uint8))
            missing = np.zeros((), bool)
        else:
            stored = [_samples(series) for series in stacks]
            shown = [_colours(s, series.keyframe) for s, series in zip(stored, stacks, strict=True)]
            pixels, white = _joined([colours for colours, _ in shown]), shown[0][1]
            missing = _is_nodata(_joined(stored), page)
        if masks:
            missing = missing | (_joined([_samples(series) for series in masks]) == 0)
        if missing.any():
            pixels, white = _without(missing, Raster(pixels, white)), None
        raster = upright(pixels, orientation, white)
        cell = stated_cell_size(file, page, len(raster.shape))
    if cell and ORIENTATIONS.get(orientation, (False,))[0]:
        *depth, rows, columns = cell.lengths
        cell = CellSize((*depth, columns, rows), cell.unit)
    return replace(raster, cell=cell)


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


def _kind(page: TiffPage) -> str:
    """Name the colour model of the samples that tifffile returns."""
    kind = PHOTOMETRIC(page.photometric).name
    converted = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG) and page.planarconfig == 1
    return "RGB" if kind == "YCBCR" and converted else kind


def _is_mask(page: TiffPage) -> bool:
    return page.is_mask or page.photometric == PHOTOMETRIC.MASK


def _samples(series: TiffPageSeries) -> np.ndarray:
    """Return the stored values, ``(..., rows, columns, sample)``."""
    values, axes = series.asarray(), series.axes
    return np.moveaxis(values, axes.index("S"), -1) if "S" in axes else values[..., None]


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """Stack ``(..., rows, columns, sample)`` arrays, and drop the leading axes of length 1."""
    whole = np.stack(parts)
    return whole.reshape(*(n for n in whole.shape[:-3] if n > 1), *whole.shape[-3:])


def _from_ycbcr(path: Path, stacks: list[TiffPageSeries], orientation: int) -> np.ndarray:
    """Return RGB by libtiff, which knows the file's coefficients, ranges and subsampling."""
    # libtiff would apply the flips of an orientation, but not its quarter turn.
    if orientation != 1:
        raise ValueError("its colours are stored as YCbCr, and it is turned. Save it as RGB")
    pages = [page for series in stacks for page in series.pages if page is not None]
    data = path.read_bytes()
    return _joined(
        [imagecodecs.tiff_decode(data, index=page.index, asrgb=True)[..., :3] for page in pages]
    )


def _colours(samples: np.ndarray, page: TiffPage) -> tuple[np.ndarray, float | None]:
    """Return grey or RGB, then opacity kept apart from the colours; and the value of white."""
    kind = _kind(page)
    if kind not in _COLOUR_SAMPLES:
        raise ValueError(f"its colours are stored as {kind}. Save it as grey or RGB")
    count = _COLOUR_SAMPLES[kind]
    alphas = [k for k, extra in enumerate(page.extrasamples, count) if extra in _ALPHAS][:1]
    # Beside RGB a further band is plainly not the picture; beside grey it may well be.
    if samples.shape[-1] > count + (len(page.extrasamples) if kind == "RGB" else len(alphas)):
        raise ValueError(
            f"it holds {samples.shape[-1]} bands that are not colours or opacity. Save one band "
            "or, if they are the slices of a volume, give --spacing for three axes"
        )
    if samples.dtype == bool:
        samples = samples * np.uint8(255)
    white = white_of(samples.dtype)
    # The depth is a tuple for packed colour such as 5-6-5, which tifffile scales to 8 bits.
    if white and isinstance(page.bitspersample, int) and page.bitspersample > 1:
        white = 2.0**page.bitspersample - 1
    colours, alpha = samples[..., :count], samples[..., alphas]
    # ImageJ's table only displays the values, which are the measurement.
    if kind == "PALETTE" and page.colormap is not None and not page.parent.is_imagej:
        colours = page.colormap.T.take(colours[..., 0], axis=0, mode="clip") >> 8
        return np.concatenate([colours, alpha * (255 / (white or 1))], -1).astype(np.uint8), 255
    if alphas and page.extrasamples[alphas[0] - count] == EXTRASAMPLE.ASSOCALPHA:
        colours = (colours * (white or 1.0) / np.where(alpha > 0, alpha, 1)).clip(0, white)
    if kind == "MINISWHITE" and samples.dtype.kind == "u":
        colours = (int(white) if white else np.iinfo(samples.dtype).max) - colours
    return np.concatenate([colours.astype(samples.dtype, copy=False), alpha], -1), white


def _is_nodata(samples: np.ndarray, page: TiffPage) -> np.ndarray:
    """Return ``(..., 1)``: whether every band of a cell holds GDAL's mark for a missing value."""
    text = page.tags.valueof("GDAL_NODATA")
    if text is None:
        return np.zeros((), bool)
    mark = float(text.replace(",", "."))
    # The mark for floats is often the type's lowest value, written with too few digits.
    tolerance = 1e-5 if samples.dtype.kind == "f" and abs(mark) > 1e30 else 0
    marked = np.isclose(samples, mark, rtol=tolerance, atol=0, equal_nan=True)
    return np.asarray(marked.all(axis=-1, keepdims=True))


def _without(missing: np.ndarray, raster: Raster) -> np.ndarray:
    """Return cells whose opacity, from 0 to 1, is 0 where they are missing.

    Opacity keeps them empty under ``--invert`` too.
    """
    opacity = raster.opacity().astype(np.float32 if raster.has_alpha else raster.values.dtype)
    return np.where(missing, 0, np.concatenate([raster.colours, opacity], -1))
