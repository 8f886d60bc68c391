import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from geonet.files.reading import read_density, read_raster, readable_files

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (6, 9), dtype=np.uint8)
DEEP = RNG.integers(0, 65536, (5, 6, 9), dtype=np.uint16)
RGB = RNG.integers(0, 256, (6, 9, 3), dtype=np.uint8)


@pytest.mark.parametrize("name", ["a.png", "a.PNG", "a.tif", "a.bmp", "a.gif"])
@pytest.mark.parametrize("mode", ["L", "RGB", "P", "1"])
def test_a_picture_reads_as_the_luma_of_what_it_shows(tmp_path, name, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / name)
    shown = np.asarray(image.convert("RGB")) @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(read_density(tmp_path / name), shown)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_transparent_pixels_hold_no_mass(tmp_path, name):
    Image.fromarray(np.dstack([np.full_like(GREY, 255), GREY])).save(tmp_path / name)
    np.testing.assert_allclose(read_density(tmp_path / name), GREY)


def test_a_transparent_palette_entry_holds_no_mass(tmp_path):
    image = Image.fromarray(GREY).convert("P")
    image.save(tmp_path / "a.png", transparency=int(GREY[0, 0]))
    np.testing.assert_allclose(read_density(tmp_path / "a.png"), GREY * (GREY[0, 0] != GREY))


def test_sixteen_bit_colour_keeps_every_bit(tmp_path):
    pixels = np.dstack(DEEP[:3])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    tifffile.imwrite(tmp_path / "a.tif", DEEP[:3], photometric="rgb", planarconfig="separate")
    for name in ("a.png", "a.tif"):
        np.testing.assert_array_equal(read_raster(tmp_path / name).values, pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(GREY).save(tmp_path / name, exif=exif)
    with (tmp_path / name).open("rb") as file:
        upright = ImageOps.exif_transpose(Image.open(file))
    np.testing.assert_array_equal(read_density(tmp_path / name), upright)


def test_a_stack_is_a_volume_whoever_wrote_it(tmp_path):
    tifffile.imwrite(tmp_path / "lzw.tif", DEEP, compression="lzw", byteorder=">")
    tifffile.imwrite(tmp_path / "imagej.tif", DEEP, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "unnamed_axes.tif", DEEP, imagej=True)
    pages = [Image.fromarray(page) for page in DEEP]
    pages[0].save(tmp_path / "pillow.tiff", save_all=True, append_images=pages[1:])
    for page in DEEP:
        tifffile.imwrite(tmp_path / "appended.tif", page, append=True)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_raster(path, volume=True).density(), DEEP, path.name)


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.tif", tifffile.imwrite)])
def test_a_short_last_axis_is_colour_unless_called_a_volume(tmp_path, name, save):
    save(tmp_path / name, RGB)
    assert read_raster(tmp_path / name).shape == (6, 9)
    assert read_raster(tmp_path / name, volume=True).shape == (6, 9, 3)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.npy"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.1, 0.5, 0.8])
def test_a_file_cut_short_is_refused_by_name(tmp_path, name, kept):
    path, pages = tmp_path / name, [Image.fromarray(np.tile(GREY, (9, 9))) for _ in range(5)]
    if name == "a.npy":
        np.save(path, DEEP)
    else:
        pages[0].save(path, append_images=pages[1:] if name == "a.tif" else [])
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        read_density(path)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.ones((2, 2, 2, 2)), "1, 2 or 3 axes"),
        (np.ones(3, complex), "real numbers"),
        (np.array([{}, 1]), "Object arrays"),
        (np.array([1, -0.3]), r"lowest -0\.3"),
    ],
)
def test_an_array_that_is_no_density_is_refused(tmp_path, values, cause):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(ValueError, match=cause):
        read_density(tmp_path / "a.npy")


def test_a_folder_lists_only_visible_supported_files(tmp_path):
    for name in ("b.JPG", "a.npy", "._a.png", "notes.txt", "Thumbs.db"):
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in readable_files(tmp_path)] == ["a.npy", "b.JPG"]
