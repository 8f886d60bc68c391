"""``geonet barycenter``."""

import errno
import re
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from geonet.files import writing
from geonet.files.reading import read_raster

CENTRES = {"a": (12, 12), "b": (12, 36), "c": (28, 20)}
"""With weights 2, 1, 1 their mean is (16, 20)."""


def radii(centre, shape=(40, 48)):
    return np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centre, axis=-1)


def blob(centre, shape=(40, 48), width=3.0):
    return np.exp(-((radii(centre, shape) / width) ** 2) / 2)


def error(result, truth):
    return np.abs(result - np.asarray(truth, float)).sum() / np.sum(truth, dtype=float)


@pytest.fixture
def blobs(geonet):
    for height, (name, centre) in zip((1, 2, 8), CENTRES.items(), strict=True):
        np.save(f"{name}.npy", height * blob(centre))
    return "a.npy b.npy c.npy"


@pytest.fixture
def unsolved(monkeypatch):
    for name in ("barycenter", "solve"):
        monkeypatch.setattr(f"geonet.morph.average.{name}", lambda *_, **__: pytest.fail("solved"))


@pytest.mark.parametrize("weights", [" 2 1 1", " 2,1,1", "=2 1 1", " 2, 1, 1", " 1/2 .25 25e-2"])
def test_place_and_total_are_the_weighted_means(geonet, blobs, weights):
    said = geonet(f"barycenter --weights{weights} {blobs} -o out.npy --spacing 2")
    assert error(np.load("out.npy"), 3 * blob((16, 20))) < 0.01
    assert np.load("out.npy").sum() == pytest.approx(3 * blob((16, 20)).sum(), rel=1e-4)
    distances = [float(word) for word in re.search("distances (.*);", said)[1].split(",")]
    assert distances == pytest.approx(2 * np.hypot([4, 4, 12], [8, 16, 0]), rel=0.01)


def test_an_input_with_all_the_weight_comes_back_unchanged(geonet, blobs):
    np.save("a.npy", np.zeros((40, 48)))
    geonet(f"barycenter {blobs} -o out.npy --weights 0 3 0")
    np.testing.assert_array_equal(np.load("out.npy"), np.load("b.npy"))


def test_two_inputs_give_the_morph_s_frame(geonet, discs):
    for (name, disc), colour in zip(discs.items(), ([200, 0, 40], [0, 90, 250]), strict=True):
        Image.fromarray(np.uint8(disc[..., None] * colour)).save(f"{name}.png")
    geonet("morph a.png b.png -o all.tif --frames 5")
    geonet("barycenter a.png b.png -o one.tif --weights 3 1")
    np.testing.assert_array_equal(tifffile.imread("one.tif"), tifffile.imread("all.tif")[1])


def test_colours_travel_with_their_part_of_each_shape(geonet):
    def two_tone(centre, left, right):
        colours = np.where(np.arange(48)[:, None] < centre[1], left, right)
        return blob(centre)[..., None] * colours

    for (name, centre), left in zip(CENTRES.items(), 240 * np.eye(3), strict=True):
        np.save(f"{name}.npy", two_tone(centre, left, [0, 0, 240]))
    geonet("barycenter a.npy b.npy c.npy -o out.npy --weights 2 1 1")
    assert error(np.load("out.npy"), two_tone((16, 20), [120, 60, 60], [0, 0, 240])) < 0.02


@pytest.mark.parametrize("suffix", ["png", "webp", "gif", "jpg", "tif"])
def test_dark_shapes_give_one_picture_of_a_dark_shape(geonet, suffix):
    for name, centre in CENTRES.items():
        Image.fromarray(np.uint8(255.5 - 200 * blob(centre))).save(f"{name}.png")
    assert "the dark moves" in geonet(f"barycenter a.png b.png c.png -o m.{suffix} --weights 2,1,1")
    picture = read_raster(Path(f"m.{suffix}")).values[..., 0]
    assert picture.shape == (40, 48)
    np.testing.assert_allclose(picture, 255 - 200 * blob((16, 20)), atol=6)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_cut_outs_give_a_cut_out_of_their_depth(geonet, dtype):
    white = np.iinfo(dtype).max
    for (name, centre), colour in zip(CENTRES.items(), np.diag([1, 1, 0]), strict=True):
        pixels = white * np.dstack([np.ones((40, 48, 1)) * colour, blob(centre)])
        imagecodecs.imwrite(f"{name}.png", pixels.round().astype(dtype))
    geonet("barycenter a.png b.png c.png -o out.png --weights 2 1 1")
    pixels = imagecodecs.imread("out.png") / white
    assert error(pixels[..., 3], blob((16, 20))) < 0.03
    np.testing.assert_allclose(pixels[16, 20, :3], [0.5, 0.25, 0], atol=0.01)


@pytest.mark.parametrize("suffix", ["nii.gz", "tif"])
def test_scans_give_one_volume_with_their_cell_size(geonet, suffix):
    affine = nibabel.affines.from_matvec(np.diag([2.0, 1, 1]), [5, -3, 8])
    for name, at in zip("abc", (7, 8, 12), strict=True):
        scan = blob((6, 8, at), (12, 16, 20), 1.8).astype(np.float32)
        nibabel.save(nibabel.Nifti1Image(scan, affine), f"{name}.nii")
    geonet(f"barycenter a.nii b.nii c.nii -o out.{suffix}")
    volume = read_raster(Path(f"out.{suffix}"))
    assert error(volume.values[..., 0], blob((6, 8, 9), (12, 16, 20), 1.8)) < 0.02
    assert volume.cell.lengths == (2, 1, 1)
    if suffix == "nii.gz":
        assert nibabel.load("out.nii.gz").shape == (12, 16, 20)
        np.testing.assert_allclose(volume.affine, affine)


@pytest.mark.parametrize(
    ("starts", "step", "options"),
    [((400, 400, 400), 2, ""), ((400, 410, 420), 2, "--size 55"), ((600, 600, 600), -2, "")],
)
def test_spectra_give_a_table_with_their_wavelengths(geonet, starts, step, options):
    for name, start, peak in zip("abc", starts, (470, 490, 540), strict=True):
        at = start + step * np.arange(100)
        np.savetxt(f"{name}.csv", np.c_[at, np.exp(-(((at - peak) / 15) ** 2))], delimiter=",")
    geonet(f"barycenter a.csv b.csv c.csv -o out.csv --index {options}")
    at, heights = np.loadtxt("out.csv", delimiter=",").T
    np.testing.assert_allclose(heights, np.exp(-(((at - 500) / 15) ** 2)), atol=0.01)
    assert heights.max() > 0.97


def test_a_table_keeps_the_labels_of_both_axes(geonet):
    for name, centre in CENTRES.items():
        rows = np.c_[np.arange(40) / 10, blob(centre)]
        header = ",".join(["y", *(f"{x / 10 - 1:g}" for x in range(48))])
        np.savetxt(f"{name}.csv", rows, delimiter=",", header=header, comments="")
    geonet("barycenter a.csv b.csv c.csv -o out.tsv --weights 2 1 1 --index --header")
    header, *rows = (line.split("\t") for line in Path("out.tsv").read_text().splitlines())
    assert header == ["", *(f"{x / 10 - 1:g}" for x in range(48))]
    assert [row[0] for row in rows] == [f"{y / 10:g}" for y in range(40)]
    assert error(np.array(rows, float)[:, 1:], blob((16, 20))) < 0.01


def test_many_inputs_get_short_lines(geonet):
    for k in range(9):
        np.save(f"{k}.npy", np.eye(9 + k)[k])
    said = geonet(f"barycenter {' '.join(f'{k}.npy' for k in range(9))} -o out.txt")
    assert "9 different sizes" in said
    assert re.search(r"distances \S+ to 4;", said)
    np.testing.assert_allclose(np.loadtxt("out.txt"), np.eye(17)[4], atol=1e-6)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--weights 1 1", "2 weights for 3 inputs"),
        ("--weights 0,5 0,25 0,25", "6 weights for 3 inputs"),
        ("--weights 0 0 0", "all 0"),
        ("--weights 1 -1 1", "'1 -1 1'; give a number for each input, none negative"),
        ("--weights 1 nan 1", "'1 nan 1'"),
        ("--weights 1 1/0 1", "'1 1/0 1'"),
        ("--weights 50% 25% 25%", "'50% 25% 25%'"),
        ("missing.png", "cannot read missing.png"),
        ("empty.npy", "empty.npy has no mass"),
        ("colour.npy", "holds no colour"),
        ("-o a.npy", "one of the inputs"),
        ("-o out.apng", "end its name with .png"),
    ],
)
def test_bad_requests_are_refused_before_solving(geonet, blobs, unsolved, words, cause):
    np.save("empty.npy", np.zeros((40, 48)))
    np.save("colour.npy", np.ones((40, 48, 3)))
    assert cause in geonet(f"barycenter {blobs} -o out.csv {words}", status=1)
    assert not Path("out.csv").exists()


def test_a_volume_is_not_written_as_a_table(geonet, unsolved):
    np.save("a.npy", np.ones((5, 5, 5)))
    assert "holds no volume" in geonet("barycenter a.npy a.npy -o out.csv", status=1)


def test_a_failed_write_leaves_the_old_output(geonet, blobs, monkeypatch):
    def fill_the_disk(file, *_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writing, "write_table", fill_the_disk)
    Path("out.csv").write_text("old")
    assert "the disk is full" in geonet(f"barycenter {blobs} -o out.csv", status=1)
    assert Path("out.csv").read_text() == "old"
    assert len(list(Path().iterdir())) == 4
