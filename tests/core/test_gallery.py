"""The gallery's scripts, run as printed."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

GALLERY = runpy.run_path(str(Path(__file__).parents[2] / "docs/gallery/draw.py"))


@pytest.fixture
def drawn(tmp_path):
    def draw(name):
        variables = GALLERY["draw"](name, tmp_path)
        with Image.open(tmp_path / f"{name}.png") as picture:
            assert np.ptp(picture.convert("L")) > 128
        return variables

    return draw


def centre_and_spread(masses):
    cells, weights = np.indices(masses.shape).reshape(masses.ndim, -1).T, masses.ravel()
    centre = np.average(cells, 0, weights)
    return centre, np.average(((cells - centre) ** 2).sum(1), weights=weights)


def test_every_picture_has_a_script_and_is_small():
    pictures = list(GALLERY["FOLDER"].glob("*.png"))
    assert {picture.stem for picture in pictures} == set(GALLERY["SCRIPTS"])
    assert max(picture.stat().st_size for picture in pictures) < 64_000


def test_the_grid_has_the_inputs_at_its_corners_and_their_symmetry_inside(drawn):
    names = drawn("shapes")
    grid = np.array(names["grid"])
    for corner, shape in zip(grid[::4, ::4].reshape(4, 48, 48), names["shapes"], strict=True):
        np.testing.assert_allclose(corner, shape / shape.sum(), atol=1e-9)
    assert np.abs(grid - grid.swapaxes(2, 3)).sum((2, 3)).max() < 0.03
    # A cross-fade would leave a quarter of the disc and of the cross there.
    assert grid[2, 2, 23:25, 23:25].max() < 0.05 * grid[2, 2].max()


def test_mean_digits_lie_where_the_pixel_means_do_and_are_more_compact(drawn):
    names = drawn("digits")
    for mean, blurred in zip(names["means"], names["blurred"], strict=True):
        np.testing.assert_allclose(*(centre_and_spread(x)[0] for x in (mean, blurred)), atol=0.5)
        assert (mean**2).sum() > 1.2 * ((blurred / blurred.sum()) ** 2).sum()


def test_w2_finds_the_groups_of_spots_and_pixels_do_not(drawn):
    names = drawn("clusters")
    apart = np.linalg.norm(names["centres"][:, None] - names["centres"], axis=-1)
    np.testing.assert_allclose(names["matrix"], apart, atol=0.05)
    together = {k: np.equal.outer(names[k], names[k]) for k in ("groups", "by_w2", "by_pixels")}
    assert (together["by_w2"] == together["groups"]).all()
    assert (together["by_pixels"] == together["groups"]).mean() < 0.7


def test_the_loss_leads_the_spot_to_the_bar(drawn):
    names = drawn("loss")
    assert names["losses"][0] == pytest.approx(23**2 + 18**2 + 1**2 + 3**2, rel=0.002)
    assert names["centre"].tolist() == pytest.approx([34, 28], abs=0.1)
    assert names["widths"].tolist() == pytest.approx([2, 5], abs=0.05)


def test_the_cloud_s_points_land_on_the_ring(drawn):
    names = drawn("points")
    # Both are round, so the map matches the quantiles of their radii.
    levels = (np.arange(1000) + 0.5) / 1000
    radii = 0.4 * np.sqrt(-2 * np.log(1 - levels)), np.quantile(names["radii"], levels)
    exact = np.sqrt(3**2 + 2**2 + np.mean(np.subtract(*radii) ** 2))
    assert names["path"].distance == pytest.approx(exact, rel=0.005)
    landed = names["moved"][1] - [1.5, 1]
    np.testing.assert_allclose(landed.mean(0), 0, atol=0.03)
    assert np.mean(abs(np.hypot(*landed.T) - 1.5) < 0.3) > 0.96


def test_the_mean_solid_meets_the_identity_of_a_barycenter(drawn):
    """Among centred inputs, the mean of W2 squared is their mean spread less the barycenter's."""
    names = drawn("volume")
    *spreads, own = (centre_and_spread(solid)[1] for solid in names["solids"].values())
    squares = np.average(names["mean"].distances ** 2, weights=[1, 2, 1])
    assert squares == pytest.approx(np.average(spreads, weights=[1, 2, 1]) - own, rel=0.05)


def test_the_chequers_fill_the_cross_and_move_with_the_mass(drawn):
    names = drawn("warp")
    first, last, cross = names["pictures"][0], names["pictures"][-1], names["cross"]
    np.testing.assert_allclose(first[names["disc"]], names["chequers"][names["disc"]], atol=1e-6)
    np.testing.assert_allclose(last[~cross], 1, atol=1e-6)
    blue = last[..., 2] > last[..., 0]
    assert blue[cross].mean() == pytest.approx(0.5, abs=0.02)
    # The tip of an arm comes from the disc's rim, where the colour differs from that at the tip.
    assert blue[66, 118] == (names["chequers"][66, 103, 0] < 0.5)
    assert blue[66, 118] != (names["chequers"][66, 118, 0] < 0.5)


def test_the_table_of_differences_from_emd2_is_what_its_script_finds(drawn):
    for name, (theirs, ours) in drawn("emd")["found"].items():
        row = next(line for line in GALLERY["PAGE"].split("\n") if line.startswith(f"| {name} |"))
        distance, median, most, cells = map(float, row.split("|")[2:-1])
        lower = 100 * (1 - ours / theirs)
        assert np.median(theirs) == pytest.approx(distance, abs=0.01)
        assert [np.median(lower), lower.max()] == pytest.approx([median, most], rel=0.05, abs=0.2)
        assert np.abs(theirs - ours).max() == pytest.approx(cells, abs=0.02)
