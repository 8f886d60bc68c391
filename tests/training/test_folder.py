import numpy as np
import pytest
from PIL import Image

from geonet.data.catalogue import open_source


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
