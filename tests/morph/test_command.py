import errno
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from geonet.files import writing


def blob(centre, shape=(32, 48), width=3.0):
    offsets = np.moveaxis(np.indices(shape), 0, -1) - centre
    return np.exp(-(offsets**2).sum(axis=-1) / (2 * width**2))


def disc(centre, radius, shape=(40, 48)):
    return np.hypot(*np.moveaxis(np.moveaxis(np.indices(shape), 0, -1) - centre, -1, 0)) < radius


def save(name, values, dtype=np.uint8):
    values = np.rint(values).astype(dtype)
    Image.fromarray(values).save(name)
    return values


def test_help_imports_no_numerical_library():
    code = "import sys, geonet.cli.main; print({'numpy', 'torch', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_blob_travels_while_its_total_moves_linearly(geonet):
    np.save("a.npy", 2 * blob((16, 14)))
    np.save("b.npy", 6 * blob((16, 34)))
    geonet("morph a.npy b.npy -o out.npy --frames 5")
    frames = np.load("out.npy")
    np.testing.assert_array_equal(frames[[0, -1]], [np.load("a.npy"), np.load("b.npy")])
    np.testing.assert_allclose(frames[1], 3 * blob((16, 19)), atol=0.06)
    totals = frames.sum(axis=(1, 2))
    np.testing.assert_allclose(totals, np.linspace(totals[0], totals[-1], 5))


def test_colours_travel_with_their_shapes(geonet):
    def scene(column, upper, lower):
        shapes = [blob((row, column), (40, 48), 2.5)[..., None] for row in (10, 30)]
        return shapes[0] * upper + shapes[1] * lower

    save("a.png", scene(12, (0, 0, 240), (240, 0, 0)))
    save("b.png", scene(36, (0, 240, 0), (240, 0, 0)))
    geonet("morph a.png b.png -o out.npy --frames 5 --spacing 0.5")
    expected = scene(18, (0, 60, 180), (240, 0, 0))
    assert np.abs(np.load("out.npy")[1] - expected).sum() < 0.04 * expected.sum()


def test_saturated_frames_keep_their_total_in_the_inputs_bit_depth(geonet):
    first, last = save("a.png", 255 * disc((20, 12), 4)), save("b.png", 255 * disc((20, 32), 12))
    geonet("morph a.png b.png -o out.tif --frames 3")
    frames = tifffile.imread("out.tif")
    assert frames.dtype == np.uint8
    np.testing.assert_array_equal(frames[[0, -1]], [first, last])
    np.testing.assert_allclose(frames[1].sum(), (first.sum() + last.sum()) / 2, rtol=1e-4)


@pytest.mark.parametrize("name", ["out.gif", "out.png"])
def test_invert_moves_dark_shapes_and_keeps_the_paper_white(geonet, name):
    first = save("a.png", 255 - 250 * blob((16, 14)))
    last = save("b.png", 255 - 250 * blob((16, 34)))
    geonet(f"morph a.png b.png -o {name} --frames 3 --invert")
    with Image.open(name) as image:
        strip = np.hstack([frame.convert("L") for frame in ImageSequence.Iterator(image)])
    frames = np.array(np.hsplit(strip, 3))
    np.testing.assert_array_equal(frames[[0, -1]], [first, last])
    np.testing.assert_allclose(frames[1], 255 - 250 * blob((16, 24)), atol=8)


def test_a_colour_animation_starts_and_ends_at_its_inputs(geonet):
    first = save("a.png", blob((16, 14))[..., None] * (0, 90, 255))
    last = save("b.png", np.dstack([blob((16, 20 + 4 * k), width=9) for k in range(3)]) * 255)
    geonet("morph a.png b.png -o out.gif --frames 3")
    with Image.open("out.gif") as image:
        frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(image)]
    np.testing.assert_array_equal(frames[0], first)
    assert np.abs(frames[2] - last).mean() < 3


def test_black_on_transparent_moves_unless_the_light_is_asked_for(geonet):
    for name, column in (("a.png", 14), ("b.png", 34)):
        save(name, blob((16, column))[..., None] * (0, 0, 0, 255))
    assert "Pass --invert" in geonet("morph a.png b.png -o out.npy --no-invert", status=1)
    geonet("morph a.png b.png -o out.npy --frames 3")
    np.testing.assert_allclose(np.load("out.npy")[1], 255 - 255 * blob((16, 24)), atol=8)


def test_eight_bits_are_scaled_to_sixteen(geonet):
    first = save("a.png", 200 * blob((16, 20)))
    last = save("b.png", 50000 * blob((16, 28)), np.uint16)
    assert "16 bits" in geonet("morph a.png b.png -o out.tif --frames 2")
    np.testing.assert_array_equal(tifffile.imread("out.tif"), [257 * first.astype(int), last])


@pytest.mark.parametrize(
    ("option", "centre", "width"),
    [("", (15.5, 23.5), 4), ("--fit pad", (7.5, 7.5), 2), ("--fit crop", (15.5, 23.5), 6)],
)
def test_a_round_blob_stays_round_when_sizes_differ(geonet, option, centre, width):
    save("a.png", 200 * blob((7.5, 7.5), (16, 16), 2))
    save("b.png", 200 * blob((16, 28)))
    assert "16 x 16 and 32 x 48" in geonet(f"morph a.png b.png -o out.npy --frames 2 {option}")
    np.testing.assert_allclose(np.load("out.npy")[0], 200 * blob(centre, width=width), atol=5)


@pytest.mark.parametrize("spacing", ["3 1 1", "3,1,1"])
def test_a_stack_moves_as_a_volume_with_its_spacing(geonet, spacing):
    for name, depth in (("a.tif", 6), ("b.tif", 10)):
        tifffile.imwrite(name, (4000 * blob((depth, 6, 7), (17, 12, 14), 1.6)).astype(np.uint16))
    said = geonet(f"morph --spacing {spacing} a.tif b.tif -o out.tif --frames 3")
    assert float(said.split("distance ")[1].split(",")[0]) == pytest.approx(12, rel=0.02)
    frames = tifffile.imread("out.tif")
    assert (frames.shape, frames.dtype) == ((3, 17, 12, 14), np.uint16)
    assert np.unravel_index(frames[1].argmax(), frames[1].shape) == (8, 6, 7)


@pytest.mark.parametrize("shape", [(30,), (6, 7, 8), (6, 7, 3), (5, 6, 7, 3)])
@pytest.mark.parametrize("name", ["out.gif", "out.png", "out.tif"])
def test_identical_inputs_of_any_shape_give_every_frame(geonet, shape, name):
    values = np.random.default_rng(0).integers(1, 256, shape, dtype=np.uint8)
    source, write = ("a.tif", tifffile.imwrite) if len(shape) == 4 else ("a.npy", np.save)
    write(source, values)
    geonet(f"morph {source} {source} -o {name} --frames 4")
    if name == "out.tif":
        np.testing.assert_allclose(tifffile.imread(name).squeeze(), [values] * 4, atol=1)
    else:
        with Image.open(name) as image:
            strip = np.hstack([frame.convert("RGB") for frame in ImageSequence.Iterator(image)])
        frames = np.hsplit(strip, 4)
        assert np.ptp(frames[0]) > 100
        np.testing.assert_allclose(frames, [frames[0]] * 4, atol=8)


@pytest.mark.parametrize(
    ("words", "cause", "status"),
    [
        ("morph a.png missing.png -o old.gif", "missing.png", 1),
        ("morph a.png -o old.gif", "a file to end at", 2),
        ("morph a.png b.png -o locked.gif", "locked.gif: it is read-only", 1),
        ("morph a.png row.npy -o old.gif", "same number of axes", 1),
        ("morph a.png a.png -o ./a.png", "one of the inputs", 1),
        ("morph a.png a.png -o out.mp4", ".gif", 1),
        ("morph a.png a.png -o nowhere/out.gif", "no folder", 1),
        ("morph a.png a.png -o old.gif --spacing 1 -2", "positive", 1),
        ("morph a.png a.png -o old.gif --spacing 1 2 3", "one for each axis", 1),
        ("morph a.png a.png -o old.gif --method operator --model a.png", "a.png", 1),
        ("morph a.png b.png -o old.gif --tol 1e-14", "--tol above", 1),
        ("morph a.png a.png -o old.gif --frames 1", "--frames", 2),
        ("morph row.npy row.npy -o out.png --frames 10000", "too large", 1),
        ("train --data missing -o model.safetensors --minutes 1", "missing", 1),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(geonet, tmp_path, words, cause, status):
    save("a.png", 200 * blob((16, 20)))
    save("b.png", 200 * blob((14, 24), width=4))
    np.save("row.npy", np.ones(5))
    (tmp_path / "old.gif").write_text("precious")
    (tmp_path / "locked.gif").touch(0o444)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in geonet(words, status)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failure_halfway_through_leaves_the_old_output(geonet, tmp_path, monkeypatch):
    def fill_the_disk(file, reel):
        file.write(next(reel.frames).tobytes())
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writing, "write_array", fill_the_disk)
    np.save("a.npy", np.ones(5))
    (tmp_path / "out.npy").write_text("precious")
    assert "out.npy: the disk is full" in geonet("morph a.npy a.npy -o out.npy", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "out.npy"]
    assert (tmp_path / "out.npy").read_text() == "precious"


@pytest.mark.parametrize("suffix", ["tif", "npy", "nii", "nii.gz", "gif", "png", "webp", "apng"])
def test_a_write_that_runs_out_of_room_gives_the_system_s_cause(geonet, tmp_path, suffix):
    resource = pytest.importorskip("resource")
    np.save("a.npy", np.random.default_rng(0).random((200, 200)))
    words, limits = (
        f"morph a.npy a.npy --frames 2 -o out.{suffix}",
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    geonet(words)
    whole = (tmp_path / f"out.{suffix}").read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        said = geonet(words, status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"out.{suffix}: {os.strerror(errno.EFBIG)}" in said
    assert (tmp_path / f"out.{suffix}").read_bytes() == whole


def test_a_morph_of_pictures_imports_no_other_decoder(tmp_path):
    save(tmp_path / "a.png", 200 * blob((16, 20)))
    code = (
        "import atexit, sys; from geonet.cli.main import main; "
        "atexit.register(lambda: print({'nibabel', 'tifffile'} & set(sys.modules))); main()"
    )
    words = [sys.executable, "-c", code, "morph", "a.png", "a.png", "-o", "out.gif"]
    assert subprocess.check_output(words, cwd=tmp_path, text=True).endswith("\nset()\n")


def test_the_first_morph_on_a_machine_says_that_it_is_compiling(tmp_path):
    for name, row in (("a", [1, 1, 0, 0]), ("b", [0, 0, 1, 2])):
        np.save(tmp_path / f"{name}.npy", row)
    script = "import sys, geonet.cli.main as m; sys.modules['torch'] = None; m.main()"
    command = [sys.executable, "-c", script, "morph", "a.npy", "b.npy", "-o", "out.npy"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert first.stderr.count("Compiling") == 1
    assert second.stderr == ""


@pytest.mark.parametrize("option", ["", "--spacing 2", "--size 8"])
@pytest.mark.parametrize(("name", "write"), [("npy", np.save), ("csv", np.savetxt)])
def test_a_list_of_points_is_refused_unless_called_a_grid(geonet, option, name, write):
    rng = np.random.default_rng(0)
    for stem, count in (("a", 20), ("b", 24)):
        write(f"{stem}.{name}", rng.uniform(1, 2, (count, 2)))
    words = f"morph a.{name} b.{name} -o out.npy --frames 2"
    assert f"a.{name} is 20 x 2, which looks like a list" in geonet(f"{words} {option}", status=1)
    geonet(f"{words} --spacing 1 1")


def test_a_thin_picture_is_not_taken_for_points(distance):
    for name, column in (("a.png", 14), ("b.png", 34)):
        save(name, 250 * blob((1, column), (3, 48)))
    assert distance("a.png b.png") == pytest.approx(20, rel=0.01)
