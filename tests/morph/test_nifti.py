import nibabel
import numpy as np
import pytest

SHAPE = (20, 24, 16)
AFFINE = np.array([[-1.0, 0, 0, 30], [0, 1.5, 0, -20], [0, 0, 2.5, 7], [0, 0, 0, 1]])


def scan(centre, affine=AFFINE):
    offsets = np.moveaxis(np.indices(SHAPE), 0, -1) - centre
    image = nibabel.Nifti1Image(900 * np.exp(-(offsets**2).sum(-1) / 6), affine)
    image.header.set_xyzt_units("mm")
    return image


@pytest.fixture(autouse=True)
def pair(geonet):
    """A blob that moves by 4 slices of 2.5 mm."""
    scan((8, 10, 6)).to_filename("a.nii")
    scan((8, 10, 10)).to_filename("b.nii.gz")


def test_the_distance_is_in_millimetres_unless_spacing_is_given(distance):
    assert distance("a.nii b.nii.gz") == pytest.approx(10, rel=0.01)
    assert distance("a.nii b.nii.gz --spacing 1") == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("name", ["out.nii", "out.NII.GZ"])
def test_the_output_is_a_series_in_the_inputs_place(geonet, name):
    geonet(f"morph a.nii b.nii.gz -o {name} --frames 3")
    series = nibabel.load(name)
    np.testing.assert_allclose(series.affine, AFFINE)
    assert series.header.get_zooms()[:3] == (1, 1.5, 2.5)
    assert series.header.get_xyzt_units()[0] == "mm"
    np.testing.assert_array_equal(series.dataobj[..., 0], nibabel.load("a.nii").dataobj)
    np.testing.assert_allclose(series.dataobj[..., 1], scan((8, 10, 8)).dataobj, atol=20)


def test_a_resized_scan_keeps_its_place_and_its_distance(geonet, distance):
    assert distance("a.nii b.nii.gz --size 48") == pytest.approx(10, rel=0.01)
    geonet("morph a.nii b.nii.gz -o out.nii --frames 2 --size 12")
    series = nibabel.load("out.nii")
    first = series.get_fdata()[..., 0]
    centre = np.average(np.indices(first.shape).reshape(3, -1), 1, first.ravel())
    np.testing.assert_allclose(series.affine @ [*centre, 1], AFFINE @ [8, 10, 6, 1], atol=0.05)


def test_a_scan_stored_in_another_orientation_is_turned(distance):
    scan((8, 10, 10)).as_reoriented([[1, -1], [2, 1], [0, -1]]).to_filename("turned.nii")
    assert distance("a.nii turned.nii") == pytest.approx(10, rel=0.01)


def test_scaled_integers_and_a_fourth_axis_of_one_are_read_as_their_values(geonet):
    values = scan((8, 10, 6)).get_fdata()
    nibabel.Nifti1Image(values[..., None], AFFINE, dtype=np.int16).to_filename("scaled.nii")
    geonet("morph scaled.nii a.nii -o out.npy --frames 2")
    np.testing.assert_allclose(np.load("out.npy")[0], values, atol=0.02)


def test_an_array_is_written_with_the_spacing_given(geonet):
    np.save("flat.npy", np.arange(30, dtype=np.float16).reshape(5, 6))
    geonet("morph flat.npy flat.npy -o out.nii --frames 2 --spacing 2 3")
    series = nibabel.load("out.nii")
    assert series.header.get_zooms()[:2] == (2, 3)
    np.testing.assert_array_equal(series.dataobj[:, :, 0, 1], np.load("flat.npy"))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (scan((8, 10, 6), AFFINE @ np.diag([2, 1, 1, 1])), "cells of 1 x 1.5 x 2.5 mm"),
        (scan((8, 10, 6), AFFINE + 5 * np.eye(4, k=3)), "different places"),
        (nibabel.Nifti1Image(np.ones((*SHAPE, 2)), AFFINE), "series of volumes"),
    ],
)
def test_scans_that_share_no_grid_are_refused(geonet, image, cause):
    image.to_filename("other.nii")
    assert cause in geonet("morph a.nii other.nii -o out.nii", status=1)


@pytest.mark.parametrize("name", ["a.nii", "b.nii.gz"])
@pytest.mark.parametrize("kept", [0, 100, 2000])
def test_a_scan_cut_short_is_refused_by_name(geonet, tmp_path, name, kept):
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:kept])
    assert f"cannot read {name}" in geonet("morph a.nii b.nii.gz -o out.nii", status=1)


def test_a_scan_with_a_flat_affine_is_refused_by_name(geonet):
    image = scan((8, 10, 6))
    image.set_sform(np.diag([1, 1, 0, 1]))
    image.to_filename("flat.nii")
    assert "flat.nii: its affine" in geonet("morph a.nii flat.nii -o out.nii", status=1)
