"""The ways in which a TIFF can hold a disc, which moves by 20 cells from a.tif to b.tif."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from geonet.files.raster import CellSize
from geonet.files.reading import read_raster

RAMP = np.linspace(0, 1, 60) * np.ones((40, 1))
BLUE_TO_RED = 257 * np.array([range(256), [0] * 256, range(255, -1, -1)], np.uint16)


def grey(mask, lit=255, unlit=0, dtype=np.uint8):
    return np.where(mask, lit, unlit).astype(dtype)


def packed(bits, photometric, lit, unlit):
    """Write samples of 4 or 12 bits as bytes, since not every version of tifffile packs them."""

    def write(path, mask):
        digits = grey(mask, lit, unlit, int)[..., None] >> np.arange(bits)[::-1] & 1
        rows = np.packbits(digits.reshape(len(mask), -1), axis=1)
        tifffile.imwrite(path, rows, photometric=photometric, metadata=None)
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages.first.tags["BitsPerSample"].overwrite(bits)
            file.pages.first.tags["ImageWidth"].overwrite(mask.shape[1])

    return write


def ycbcr(compression):
    def write(path, mask):
        image = Image.fromarray(grey(mask[..., None], (200, 90, 40))).convert("YCbCr")
        image.save(
            path, compression=compression, **{"quality": 100} if compression == "jpeg" else {}
        )

    return write


def nodata(mark, dtype, lit=200, unlit=0):
    def write(path, mask):
        values = grey(mask, lit, unlit, dtype)
        values[:8] = float(mark)
        tifffile.imwrite(path, values, extratags=[(42113, "s", 0, mark, True)])

    return write


def bands(photometric, extras, layers):
    return lambda path, mask: tifffile.imwrite(
        path,
        np.dstack(layers(mask)).astype(np.uint8),
        photometric=photometric,
        planarconfig="contig",
        extrasamples=extras,
    )


def with_mask(path, mask):
    with tifffile.TiffWriter(path) as file:
        file.write(grey(mask | (RAMP > 0.9)), metadata=None)
        file.write(RAMP <= 0.9, photometric="mask", subfiletype=4, metadata=None)


def with_thumbnail(first):
    def write(path, mask):
        pages = [
            {"data": grey(mask)},
            {"data": grey(~mask[::4, ::4]), "photometric": "miniswhite", "subfiletype": 1},
        ]
        with tifffile.TiffWriter(path) as file:
            for page in pages[:: -1 if first else 1]:
                file.write(**page, metadata=None)

    return write


FILES = {
    "4-bit min-is-white": (packed(4, "miniswhite", 0, 15), ""),
    "12-bit min-is-white": (packed(12, "miniswhite", 0, 4095), ""),
    "12-bit min-is-white, dark disc": (packed(12, "miniswhite", 4095, 0), ""),
    "4-bit inverted": (packed(4, "minisblack", 0, 15), "--invert"),
    "YCbCr": (ycbcr("raw"), ""),
    "YCbCr with LZW": (ycbcr("tiff_lzw"), ""),
    "ImageJ display table": (
        lambda path, mask: tifffile.imwrite(path, grey(mask), imagej=True, colormap=BLUE_TO_RED),
        "",
    ),
    "no data, 65535": (nodata("65535", np.uint16), ""),
    "no data, negative": (nodata("-9999", np.int16), ""),
    "no data, NaN": (nodata("nan", np.float32), ""),
    "no data, lowest float": (nodata("-3.40282e+38", np.float32), ""),
    "no data, inverted": (nodata("0", np.uint8, lit=1, unlit=255), "--invert"),
    "extra band": (
        bands("rgb", ["unspecified"], lambda m: [grey(m)] * 3 + [255 * (RAMP < 0.3)]),
        "",
    ),
    "extra band and alpha": (
        bands(
            "rgb", ["unspecified", "unassalpha"], lambda m: [0 * m + 255] * 3 + [9 * RAMP, grey(m)]
        ),
        "",
    ),
    "min-is-white with alpha": (
        bands("miniswhite", ["unassalpha"], lambda m: [0 * m, grey(m)]),
        "",
    ),
    "min-is-white, opaque": (
        bands("miniswhite", ["unassalpha"], lambda m: [grey(~m), 0 * m + 255]),
        "",
    ),
    "mask": (with_mask, ""),
    "thumbnail first": (with_thumbnail(first=True), ""),
    "thumbnail last": (with_thumbnail(first=False), ""),
}


@pytest.mark.parametrize("kind", FILES)
def test_the_disc_moves_by_twenty_cells(distance, discs, kind):
    write, option = FILES[kind]
    for name, mask in discs.items():
        write(f"{name}.tif", mask)
    assert distance(f"a.tif b.tif {option}") == pytest.approx(20, rel=0.005)
    assert np.load("out.npy").shape[:3] == (3, 40, 60)


@pytest.mark.parametrize("compression", ["tiff_lzw", "jpeg"])
def test_ycbcr_is_read_as_the_colour_it_shows(tmp_path, discs, compression):
    ycbcr(compression)(tmp_path / "a.tif", discs["a"])
    np.testing.assert_allclose(
        read_raster(tmp_path / "a.tif").values[20, 18], (200, 90, 40), atol=3
    )


def test_grey_with_a_second_band_is_refused(tmp_path, discs):
    bands("minisblack", ["unspecified"], lambda m: [grey(m), 9 * RAMP])(
        tmp_path / "a.tif", discs["a"]
    )
    with pytest.raises(ValueError, match=r"2 bands.*Save one band"):
        read_raster(tmp_path / "a.tif")


IMAGEJ = {"axes": "ZYX", "spacing": 2.5, "unit": "micron"}
OME = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2.5}
TURNED = [(274, "H", 1, 6, True)]


@pytest.mark.parametrize(
    ("ndim", "options", "cell"),
    [
        (3, {"imagej": True, "resolution": (2, 4), "metadata": IMAGEJ}, ((2.5, 0.25, 0.5), "µm")),
        (3, {"ome": True, "metadata": OME}, ((2.5, 0.25, 0.5), "µm")),
        (2, {"resolution": (20, 40), "resolutionunit": "centimeter"}, ((0.25, 0.5), "mm")),
        (2, {"resolution": (254, 127), "extratags": TURNED}, ((0.1, 0.2), "mm")),
        (2, {"extratags": [(33550, "d", 3, (30, 20, 0), True)]}, ((20, 30), "map units")),
        (2, {"resolution": (300, 300), "resolutionunit": "inch"}, None),
        (2, {"resolution": (28.35, 28.35), "resolutionunit": "centimeter"}, None),
        (3, {"imagej": True, "metadata": {"axes": "ZYX"}}, None),
        (3, {}, None),
    ],
)
def test_the_cell_size_is_the_one_stated(tmp_path, ndim, options, cell):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((5, 6, 7)[-ndim:], np.uint8), **options)
    found = read_raster(tmp_path / "a.tif").cell
    assert str(found) == str(cell and CellSize(*cell))


def test_the_stated_size_scales_the_distance_and_reaches_the_output(geonet, distance, discs):
    for name, mask in discs.items():
        stack = [grey(mask)] * 5
        tifffile.imwrite(
            f"{name}.tif", np.array(stack), imagej=True, resolution=(2, 2), metadata=IMAGEJ
        )
    assert distance("a.tif b.tif") == pytest.approx(10, rel=0.005)
    assert distance("a.tif b.tif --spacing 1") == pytest.approx(20, rel=0.005)
    assert "2.5 x 0.5 x 0.5 µm" in geonet("morph a.tif b.tif -o out.tif --frames 2")
    with tifffile.TiffFile("out.tif") as file:
        described, resolution = file.imagej_metadata, file.pages.first.resolution
    assert (described["spacing"], described["unit"], resolution) == (2.5, "um", (2, 2))


def test_two_cell_sizes_are_refused_and_a_missing_slice_spacing_is_reported(geonet, discs):
    for name, dots in (("a.tif", 100), ("b.tif", 200)):
        tifffile.imwrite(
            name, grey(discs["a"]), resolution=(dots, dots), resolutionunit="centimeter"
        )
    assert "0.1 x 0.1 mm and b.tif of 0.05 x 0.05 mm" in geonet("morph a.tif b.tif -o o.npy", 1)
    tifffile.imwrite("c.tif", np.ones((5, 6, 7), np.uint8), resolution=(9, 9), resolutionunit=3)
    assert "how far apart its slices" in geonet("morph c.tif c.tif -o o.npy --frames 2")
