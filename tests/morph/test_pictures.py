"""Polarity, sizes, key frames and animations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from geonet.files.animations import durations

CLEAR, WHITE, BLACK = (0, 0, 0, 0), (255, 255, 255, 255), (0, 0, 0, 255)


def paint(discs, ink, background, suffix="png"):
    for name, mask in discs.items():
        image = Image.fromarray(np.where(mask[..., None], ink, background).astype(np.uint8))
        (image.convert("RGB") if suffix == "jpg" else image).save(f"{name}.{suffix}")


def column_of_ink(frames):
    return np.array([np.average(range(f.shape[1]), weights=f[..., 0].sum(0)) for f in frames])


@pytest.mark.parametrize(
    ("ink", "background", "dark"),
    [
        (BLACK, WHITE, True),
        ((255, 220, 0, 255), WHITE, True),
        ((0, 0, 200, 255), CLEAR, True),
        (WHITE, CLEAR, False),
        (WHITE, BLACK, False),
    ],
)
def test_the_shape_moves_and_not_its_background(geonet, distance, discs, ink, background, dark):
    paint(discs, ink, background)
    assert distance("a.png b.png") == pytest.approx(20, rel=0.005)
    assert ("the dark moves" in geonet("morph a.png b.png -o out.gif --frames 2")) == dark


def test_the_noise_of_a_jpeg_does_not_hide_its_white_background(distance, discs):
    paint(discs, BLACK, WHITE, "jpg")
    assert distance("a.jpg b.jpg") == pytest.approx(20, rel=0.05)


def test_no_invert_moves_the_light(distance, discs):
    paint(discs, BLACK, WHITE)
    assert distance("a.png b.png --no-invert") < 3


@pytest.mark.parametrize("option", ["", "--size 24"])
def test_photographs_of_two_shapes_get_no_bars(geonet, option):
    rng = np.random.default_rng(0)
    for name, shape in (("a.png", (30, 48, 3)), ("b.png", (40, 24, 3))):
        Image.fromarray(rng.integers(100, 200, shape, np.uint8)).save(name)
    assert "--fit crop" in geonet(f"morph a.png b.png -o out.npy --frames 3 {option}")
    frames = np.load("out.npy")
    assert min(frames.mean(axis=(1, 3)).min(), frames.mean(axis=(2, 3)).min()) > 100


def test_a_shape_is_not_cropped_to_fit_a_photograph(geonet, discs):
    paint(discs, WHITE, BLACK)
    Image.new("L", (30, 50), 90).save("photo.png")
    geonet("morph a.png photo.png -o out.npy --frames 2")
    shape, photo = np.load("out.npy")
    assert shape.sum() == pytest.approx(255 * discs["a"].sum() / 4, rel=0.03)
    np.testing.assert_allclose(photo, np.full((50, 30), 90))


def test_size_keeps_proportions_brightness_and_distance(distance, discs):
    paint(discs, WHITE, BLACK)
    assert distance("a.png b.png --size 30") == pytest.approx(20, rel=0.005)
    frames = np.load("out.npy")
    assert frames.shape == (3, 20, 30)
    assert frames[0, 10, 9] == pytest.approx(255, abs=1)


@pytest.mark.parametrize("suffix", ["gif", "webp", "apng"])
def test_key_frames_are_visited_in_order_and_bounce_returns(geonet, discs, played, suffix):
    paint(discs | {"c": np.roll(discs["b"], 10, axis=1)}, WHITE, BLACK)
    said = geonet(f"morph a.png b.png c.png -o out.{suffix} --frames 3 --bounce --fps 10")
    frames, times = played(f"out.{suffix}")
    np.testing.assert_allclose(column_of_ink(frames), [18, 28, 38, 43, 48, 43, 38, 28], atol=0.2)
    assert times == [600, 100] * 4
    legs = said.split("distance ")[1].split(",")[0].split(" + ")
    assert list(map(float, legs)) == pytest.approx([20, 10], rel=0.005)


@pytest.mark.parametrize("suffix", ["gif", "webp", "apng"])
def test_an_animation_plays_at_the_rate_asked_for(geonet, discs, played, suffix):
    paint(discs, WHITE, BLACK)
    geonet(f"morph a.png b.png -o out.{suffix} --frames 16 --fps 35")
    assert 1000 / np.mean(played(f"out.{suffix}")[1][1:-1]) == pytest.approx(35, rel=0.005)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(0.1, 50), st.integers(1, 200))
def test_a_gif_is_never_half_a_tick_late_nor_too_quick_for_browsers(fps, count):
    times = durations([False] * count, fps, tick_ms=10)
    assert abs(sum(times) - 1000 * count / fps) <= 5.001
    assert min(times) >= 20


@pytest.mark.parametrize("suffix", ["webp", "apng"])
def test_every_colour_and_opacity_of_the_inputs_is_kept(geonet, played, suffix):
    pictures = np.random.default_rng(0).integers(100, 200, (2, 24, 24, 4), np.uint8)
    for name, picture in zip(("a.png", "b.png"), pictures, strict=True):
        Image.fromarray(picture).save(name)
    geonet(f"morph a.png b.png -o out.{suffix} --frames 3")
    np.testing.assert_array_equal(played(f"out.{suffix}")[0][[0, -1]], pictures)


@pytest.mark.parametrize("suffix", ["webp", "apng"])
@pytest.mark.parametrize("ink", [BLACK, WHITE, (200, 90, 40, 255)])
def test_a_cut_out_travels_over_a_transparent_background(geonet, discs, played, suffix, ink):
    paint(discs, ink, CLEAR)
    geonet(f"morph a.png b.png -o out.{suffix} --frames 3")
    middle, expected = played(f"out.{suffix}")[0][1], np.roll(discs["a"], 10, axis=1)
    assert np.abs(middle[..., 3] / 255 - expected).sum() < 0.08 * expected.sum()
    assert np.abs(middle[middle[..., 3] > 0][:, :3] - ink[:3]).max() <= 1


def test_a_cut_out_grows_into_an_opaque_picture_and_leaves_no_haze(geonet, discs, played):
    paint(discs, BLACK, CLEAR)
    Image.new("L", (60, 40), 90).save("photo.png")
    geonet("morph a.png photo.png -o out.apng --frames 3")
    opacity = played("out.apng")[0][1, ..., 3]
    assert (opacity[20, 24], opacity[0, -1]) == (255, 0)
