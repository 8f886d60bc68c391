"""A table's numeric labels are the places of its cells."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from geonet.files.coordinates import on_one_grid
from geonet.files.raster import Raster
from geonet.files.reading import read_density

EVEN = np.arange(400.0, 800)
LOGARITHMIC = np.geomspace(200, 1200, 300)


def spectrum(name, axis, peak):
    heights = np.exp(-(((axis - peak) / 15) ** 2) / 2)
    pd.DataFrame({"nm": axis, "counts": heights}).to_csv(name, index=False)


@pytest.mark.parametrize(
    ("first", "second", "shift"),
    [
        (EVEN, EVEN + 30, 30),
        (LOGARITHMIC, LOGARITHMIC, 150),
        (EVEN[::4], EVEN[::4], 150),
        (EVEN[::-2], EVEN[::-2], 150),
        (EVEN[::-1], EVEN[:300:3] + 0.5, 100),
        (np.random.default_rng(0).permutation(EVEN), LOGARITHMIC, 150),
    ],
)
def test_the_distance_between_spectra_is_the_shift_of_their_peak(distance, first, second, shift):
    spectrum("a.csv", first, 500)
    spectrum("b.csv", second, 500 + shift)
    assert distance("a.csv b.csv --index") == pytest.approx(shift, rel=0.002)
    assert np.load("out.npy").max(axis=1) == pytest.approx(1, abs=0.02)


def test_spacing_overrides_the_labels(distance):
    spectrum("a.csv", EVEN, 500)
    spectrum("b.csv", EVEN + 30, 550)
    assert distance("a.csv b.csv --index --spacing 2") == pytest.approx(40, rel=0.002)


def test_both_axes_of_a_labelled_grid_are_coordinates(distance, discs):
    for name, start in (("a.csv", 0), ("b.csv", 3)):
        pd.DataFrame(
            discs["a"] * 1.5, start + np.arange(40) / 2, 4 * start / 3 + np.arange(60)
        ).to_csv(name)
    assert distance("a.csv b.csv") == pytest.approx(5, rel=0.02)


@pytest.mark.parametrize(
    ("labels", "other", "cause"),
    [
        ([1, 2, 2, 3], "a.csv", "label 2 more than once"),
        ([1, 2, 4, 8], "b.npy", "b.npy has no numeric labels"),
        ([1e-9, 2e-9, 1, 2], "a.csv", "too many even cells"),
    ],
)
def test_labels_that_give_no_common_grid_are_refused(geonet, labels, other, cause):
    pd.Series([1.5, 2, 3, 1], labels, name="mass").to_csv("a.csv")
    np.save("b.npy", np.ones(4))
    assert cause in geonet(f"morph a.csv {other} -o out.npy", status=1)


def test_a_table_in_a_folder_is_read_on_even_cells(tmp_path):
    pd.Series([4.0, 4, 4], [0, 1, 3], name="mass").to_csv(tmp_path / "a.csv")
    np.testing.assert_allclose(read_density(tmp_path / "a.csv"), [4, 4, 4, 4])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(st.integers(0, 60), st.floats(0, 9), min_size=3), st.integers(1, 50))
def test_moving_all_labels_moves_the_cells_and_changes_nothing_else(cells, shift):
    labels, values = np.array([-3.0, -2, *cells, 62, 63]), np.array([0.0, 1, *cells.values(), 1, 0])
    pair = [Raster(values[:, None], coordinates=(labels + offset,)) for offset in (0, shift)]
    first, second = (raster.density() for raster in on_one_grid(pair, ["a", "b"])[0])
    np.testing.assert_allclose(np.roll(first, shift), second, atol=1e-9)
    order = np.argsort(labels)
    assert first.sum() == pytest.approx(np.trapezoid(values[order], labels[order]))


def test_a_spectrum_in_metres_can_be_written_as_a_tiff(geonet):
    pd.Series([1.5, 5, 0], [4e-10, 5e-10, 6e-10], name="counts").to_csv("a.csv")
    geonet("morph a.csv a.csv -o out.tif --frames 2")
    assert tifffile.imread("out.tif").tolist() == [[[1.5, 5, 0]]] * 2
