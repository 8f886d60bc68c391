import hashlib

import nibabel
import numpy as np
import pytest
from PIL import Image

from geonet.data.catalogue import open_source
from geonet.training.launch import prepare
from geonet.training.options import Options


def lit_cells(source, split):
    ends = source.batch(split, 0, 0, 400)[0]
    return ends.flatten(2).argmax(2)


def test_validation_files_never_train_and_no_file_meets_itself(tmp_path):
    for index, row in enumerate(np.eye(40)):
        np.save(tmp_path / f"{index}.npy", row)
    source = open_source(str(tmp_path))
    training, validation = lit_cells(source, "train"), lit_cells(source, "validation")
    assert (len(training.unique()), len(validation.unique())) == (38, 2)
    assert not np.intersect1d(training, validation).size
    assert (training[:, 0] != training[:, 1]).all()


def test_pictures_of_several_sizes_come_on_one_reduced_grid(tmp_path):
    for name, size in (("a.png", (200, 100)), ("b.PNG", (400, 200)), ("c.png", (30, 30))):
        picture = Image.new("RGB", size)
        picture.paste((200, 100, 50), (0, 0, size[0] // 2, size[1]))
        picture.save(tmp_path / name)
    (tmp_path / "model.losses.csv").write_text("step,loss\n1,0.5\n")
    source = open_source(str(tmp_path))
    ends, grid = source.batch("train", 0, 0, 8)
    assert grid.shape == (32, 64)
    np.testing.assert_allclose(ends[..., :32].sum(dim=(2, 3)), 1, atol=0.01)
    assert source.note.startswith("3 densities of 32 x 64 cells")
    assert "validation reuses them" in source.note
    assert source.note.endswith("Stretched to that shape: 1.")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([], "needs at least 2"),
        ([np.ones(5)], "needs at least 2"),
        ([np.ones(5), np.zeros(5)], r"1\.npy is all zeros"),
        ([np.ones(5), np.ones((5, 5))], r"1\.npy has 2 axes"),
        ([np.ones(5), -np.ones(5)], r"1\.npy.*negative"),
    ],
)
def test_an_unusable_folder_is_refused_with_the_cause(tmp_path, arrays, message):
    for index, array in enumerate(arrays):
        np.save(tmp_path / f"{index}.npy", array)
    with pytest.raises(ValueError, match=message):
        open_source(str(tmp_path))


@pytest.mark.parametrize("shape", [(300,), (20, 90), (5, 6, 7)])
def test_a_stack_gives_the_densities_that_a_folder_of_its_rows_gives(tmp_path, rng, shape):
    stack = rng.integers(256, size=(5, *shape), dtype=np.uint8)
    np.save(tmp_path / "stack.npy", stack)
    (tmp_path / "rows").mkdir()
    for index, density in enumerate(stack):
        np.save(tmp_path / "rows" / f"{index}.npy", density)
    drawn = [
        open_source(str(tmp_path / name)).batch("train", 0, 0, 100)[0].flatten(0, 1).unique(dim=0)
        for name in ("stack.npy", "rows")
    ]
    assert len(drawn[0]) == 5
    np.testing.assert_allclose(*drawn, rtol=1e-4, atol=1e-9)


def test_scans_are_read_where_alone_and_are_reported_beside_other_files(tmp_path):
    for name, row in ("a.nii", 0), ("b.nii.gz", 7):
        nibabel.Nifti1Image(np.eye(8)[row].reshape(2, 2, 2), np.eye(4)).to_filename(tmp_path / name)
    assert lit_cells(open_source(str(tmp_path)), "train").unique().tolist() == [0, 7]
    for row in 2, 3:
        np.save(tmp_path / f"{row}.npy", np.eye(8)[row])
    source = open_source(str(tmp_path))
    assert lit_cells(source, "train").unique().tolist() == [2, 3]
    assert "NIfTI files passed over: 2" in source.note


def test_the_recorded_digest_is_of_the_densities_bytes_in_the_order_of_their_names(tmp_path):
    for name, text in ("2.csv", "5,1,4"), ("10.csv", "3,9,2"), ("a.losses.csv", "1"), ("a.nii", ""):
        (tmp_path / name).write_text(text)
    options = Options(str(tmp_path), tmp_path / "out", "paper", steps=1)
    record = prepare(options, open_source(options.data)).record
    assert record.data_digest == hashlib.sha256(b"3,9,25,1,4").hexdigest()


def test_a_stack_of_colour_pictures_draws_a_warning(tmp_path):
    np.save(tmp_path / "stack.npy", np.ones((4, 8, 8, 3)))
    assert "if it is colour" in open_source(str(tmp_path / "stack.npy")).note


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        (np.ones(5), r"shape \(5,\)"),
        (np.ones((1, 5)), "at least 2 densities"),
        (np.ones((3, 5, 5, 1)), "no axis of channels"),
        (np.ones((2,) * 5), "1, 2 or 3 axes"),
        (np.ones((3, 5), complex), "complex128"),
        (np.array([[1, None]] * 2), "cannot read"),
        ([[1, 1], [0, 0]], "density 1 of .* is all zeros"),
        ([[1, 1], [1, 1], [1, -1]], "density 2 of .* negative"),
        ([[np.nan, 1], [1, 1]], "density 0 of .* NaN"),
    ],
)
def test_an_unusable_stack_is_refused_with_the_cause(tmp_path, stack, message):
    np.save(tmp_path / "stack.npy", stack)
    with pytest.raises(ValueError, match=message):
        open_source(str(tmp_path / "stack.npy"))


@pytest.mark.parametrize("kept", [0, 20, 200])
def test_a_truncated_stack_is_refused_by_name(tmp_path, kept):
    path = tmp_path / "stack.npy"
    np.save(path, np.ones((9, 9)))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"cannot read .*stack\.npy"):
        open_source(str(path))


def test_the_record_of_a_run_on_a_stack_holds_no_path(tmp_path):
    np.save(tmp_path / "private.npy", np.eye(9))
    options = Options(str(tmp_path / "private.npy"), tmp_path / "out", "paper", steps=1)
    command = prepare(options, open_source(options.data)).record.command
    assert command == "geonet train --model paper --data STACK --steps 1 -o FILE"
