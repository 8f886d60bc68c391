"""The size of a cell, from the several places where a TIFF may state it."""

import math
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile, TiffPage

from geonet.files.raster import CellSize

_MILLIMETRES = {
    RESUNIT.INCH: 25.4,
    RESUNIT.CENTIMETER: 10,
    RESUNIT.MILLIMETER: 1,
    RESUNIT.MICROMETER: 1e-3,
}
# What paint programs write when they know no size, in dots an inch.
_SCREEN_RESOLUTIONS = (72, 96)
_SPELLINGS = dict.fromkeys(("um", "micron", "microns", "\u03bcm", "\\u00B5m"), "µm") | {
    "pixel": "",
    "pixels": "",
}


def stated_cell_size(file: TiffFile, page: TiffPage, ndim: int) -> CellSize | None:
    """Return the size along the last ``ndim`` of slices, rows and columns, if the file has one."""
    cell = _from_ome(file) or _from_geotiff(page) or _from_resolution(file, page)
    if cell is None or not all(1e-30 < length < 1e30 for length in cell.lengths[1:]):
        return None
    return CellSize(cell.lengths[-ndim:], _SPELLINGS.get(cell.unit, cell.unit))


def _from_ome(file: TiffFile) -> CellSize | None:
    pixels = ElementTree.fromstring(file.ome_metadata or "<none/>").find(".//{*}Pixels")
    if pixels is None or "PhysicalSizeX" not in pixels.attrib:
        return None
    units = [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"]
    lengths = [
        float(pixels.get(f"PhysicalSize{axis}", "nan")) if unit == units[-1] else math.nan
        for axis, unit in zip("ZYX", units, strict=True)
    ]
    return CellSize(tuple(lengths), units[-1])


def _from_geotiff(page: TiffPage) -> CellSize | None:
    scale = page.tags.valueof("ModelPixelScaleTag")
    return CellSize((math.nan, abs(scale[1]), abs(scale[0])), "map units") if scale else None


def _from_resolution(file: TiffFile, page: TiffPage) -> CellSize | None:
    across, down = page.resolution
    if not across or not down:
        return None
    # ImageJ keeps the unit and the slice spacing in the description, and so does `write_stack`.
    described = file.imagej_metadata or next(iter(file.shaped_metadata or ()), {})
    unit = str(described.get("unit", ""))
    # ImageJ leaves out a spacing of 1.
    depth = abs(float(described.get("spacing", 1 if file.is_imagej and unit else math.nan)))
    if unit or depth > 0 or page.resolutionunit not in _MILLIMETRES:
        stated = unit or depth > 0 or (across, down) != (1, 1)
        return CellSize((depth or math.nan, 1 / down, 1 / across), unit) if stated else None
    length = _MILLIMETRES[RESUNIT(page.resolutionunit)]
    is_print_size = (
        page.resolutionunit == RESUNIT.INCH or round(25.4 * across / length) in _SCREEN_RESOLUTIONS
    )
    if across == down and is_print_size:
        return None
    return CellSize((math.nan, length / down, length / across), "mm")
