"""The geometry of a user's files, as `--pairs` reads them."""

import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile

from geonet_bench.families.folder import read_pairs


def blob(shape, centre):
    squares = sum((index - at) ** 2 for index, at in zip(np.indices(shape), centre, strict=True))
    return np.exp(-squares / 4).astype(np.float32)


def shift(pair):
    """Return how far the centre of mass moves along each axis, in the benchmark's unit box."""
    source, target = pair.ends(pair.shape)
    return [((target - source) * index).sum() / max(pair.shape) for index in np.indices(pair.shape)]


def save_tiff(path, values, height, width):
    resolution = (1 / width, 1 / height)
    tifffile.imwrite(path, values, imagej=True, resolution=resolution, metadata={"unit": "um"})


def save_table(path, values, height, width):
    assert width == 1
    pd.DataFrame(values, index=height * np.arange(len(values))).to_csv(path)


@pytest.mark.parametrize(("suffix", "save"), [("tif", save_tiff), ("csv", save_table)])
@pytest.mark.parametrize("height", [1, 3])
def test_a_pair_keeps_the_proportions_of_its_cells(tmp_path, suffix, save, height):
    for name, centre in ("a", (7, 7)), ("b", (12, 12)):
        save(tmp_path / f"{name}.{suffix}", blob((20, 20), centre), height, 1)
    (pair,) = read_pairs(tmp_path)
    assert pair.shape == (20 * height, 20)
    assert shift(pair) == pytest.approx([5 / 20, 5 / (20 * height)], abs=1e-3)


def test_a_file_with_no_cell_size_has_that_of_its_partner(tmp_path):
    np.save(tmp_path / "a.npy", blob((20, 20), (7, 7)))
    save_tiff(tmp_path / "b.tif", blob((20, 20), (12, 12)), 1, 2)
    assert shift(*read_pairs(tmp_path)) == pytest.approx([5 / 40, 10 / 40], abs=1e-3)


@pytest.mark.parametrize(("suffix", "save"), [("tif", save_tiff), ("csv", save_table)])
def test_files_of_two_sizes_with_square_cells_fill_one_box(tmp_path, suffix, save):
    save(tmp_path / f"a.{suffix}", blob((20, 20), (9.5, 9.5)), 1, 1)
    save(tmp_path / f"b.{suffix}", blob((40, 40), (19.5, 19.5)), 1, 1)
    assert shift(*read_pairs(tmp_path)) == pytest.approx([0, 0], abs=1e-3)


@pytest.mark.parametrize(("first", "cells", "peak"), [(440, 20, 10), (400, 40, 30)])
def test_spectra_over_different_ranges_lie_where_their_labels_say(tmp_path, first, cells, peak):
    pd.Series(blob([20], [10]), 400 + 2 * np.arange(20), name="y").to_csv(tmp_path / "a.csv")
    wavelengths = first + 2 * np.arange(cells)
    pd.Series(blob([cells], [peak]), wavelengths, name="y").to_csv(tmp_path / "b.csv")
    # The peak moves from 420 to 460, and the cells cover 399 to 479.
    assert shift(*read_pairs(tmp_path)) == pytest.approx([40 / 80], abs=1e-3)


def test_a_message_that_names_an_option_of_morph_says_whose_it_is(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("nm,counts\n400,5\n410,9\n420,4")
    with pytest.raises(ValueError, match=r"a\.csv.*--index.*Only geonet morph"):
        read_pairs(tmp_path)


def test_scans_keep_their_voxel_size_and_are_turned_to_one_orientation(tmp_path):
    affine, shape = np.diag([1.0, 1, 2, 1]), (24, 24, 12)
    nibabel.Nifti1Image(blob(shape, (8, 12, 4)), affine).to_filename(tmp_path / "a.nii")
    target = nibabel.Nifti1Image(blob(shape, (11, 12, 7)), affine)
    target.as_reoriented([[0, -1], [1, 1], [2, 1]]).to_filename(tmp_path / "b.nii.gz")
    assert shift(*read_pairs(tmp_path)) == pytest.approx([3 / 24, 0, 6 / 24], abs=1e-3)


def test_a_run_says_that_it_passed_over_scans_beside_other_files(bench, tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    nibabel.Nifti1Image(np.ones((4, 4, 4)), np.eye(4)).to_filename(folder / "a.nii")
    np.save(folder / "a.npy", blob([16], [6]))
    with pytest.raises(ValueError, match="NIfTI files passed over: 1"):
        read_pairs(folder)
    np.save(folder / "b.npy", blob([16], [9]))
    run = bench("[[cases]]\nfolder = 'mixed'\nsolvers = ['cross-fade']")
    assert set(run.solves["variant"]) == {"a.npy to b.npy"}
    assert run.info.notes[0].startswith("mixed/: NIfTI files passed over: 1")
