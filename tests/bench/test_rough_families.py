import numpy as np
import pytest

from geonet.data.mnist import read_mnist
from geonet_bench.families.catalogue import draw
from geonet_bench.families.dotmark import open_dotmark
from geonet_bench.families.rough import Bitmaps
from geonet_bench.results import read_samples

CASE = "[[cases]]\nfamily = 'dotmark'\npairs = 1\nsolvers = ['geonet-paper', 'cross-fade']\n"


def write_dotmark(folder, classes=("Shapes", "WhiteNoise"), images=4):
    """Image k is a small square, 8 k pixels from the top."""
    for name in classes:
        (folder / name).mkdir(parents=True)
        for k in range(images):
            image = np.pad(np.full((8, 8), 7), [(8 * k, 120 - 8 * k), (16, 104)])
            np.savetxt(folder / name / f"data128_100{k + 1}.csv", image, "%d", ",")


def test_a_pixel_is_shared_among_the_cells_that_it_overlaps():
    middle = np.pad([[1]], 1)
    ends = Bitmaps((middle, np.eye(3)), lattice=6).ends((2, 2))
    np.testing.assert_allclose(ends, [np.full((2, 2), 1 / 4), np.array([[5, 1], [1, 5]]) / 12])


def test_digits_are_scans_of_scored_digits_with_their_ink():
    scored = read_mnist("test") / 255
    for scan in draw("digits", 0, (28, 28)).pixels:
        assert scan.dtype == bool
        grey = scan.reshape(28, 8, 28, 8).mean(axis=(1, 3))
        gaps = abs(scored - grey).sum(axis=(1, 2))
        assert gaps.min() < 0.15 * grey.sum()
        assert grey.sum() == pytest.approx(scored[gaps.argmin()].sum(), rel=1e-3)


def test_strokes_of_text_are_about_one_and_a_half_cells_wide():
    for word in draw("text", 0, (64, 64)).pixels:
        outline = np.hypot(*np.gradient(word / 255)).sum()
        assert 1.2 < 2 * (word / 255).sum() / outline * 64 / len(word) < 1.8


def test_most_of_the_sky_is_empty():
    empty = (draw("stars", 0, (64, 64)).ends((64, 64)) == 0).mean(axis=(1, 2))
    assert np.all((empty > 0.6) & (empty < 0.95))


def test_dotmarks_classes_take_turns_and_no_pair_comes_twice(tmp_path):
    write_dotmark(tmp_path / "Data")
    dotmark = open_dotmark(tmp_path)
    assert [dotmark.pair(k, "test").variant for k in range(4)] == ["Shapes", "WhiteNoise"] * 2
    assert len(set(map(frozenset, dotmark.files))) == len(dotmark.files) == 12
    assert dotmark.pair(2, "test").ends((16, 16))[1, 3, 2] == 1
    assert dotmark.pair(2, "validation").ends((16, 16))[1, 3, 2] == 0
    with pytest.raises(ValueError, match="has 12 pairs"):
        dotmark.pair(12, "test")


def test_a_folder_that_is_not_dotmark_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no class with two DOTmark images"):
        open_dotmark(tmp_path)
    write_dotmark(tmp_path, ["Shapes"], 2)
    (tmp_path / "Shapes" / "data128_1002.csv").write_text("5,1\n2,7\n")
    with pytest.raises(ValueError, match=r"1002.csv has the shape \(2, 2\)"):
        open_dotmark(tmp_path).pair(0, "test")
    (tmp_path / "Shapes" / "data128_1002.csv").write_text(",1\n2,7\n")
    with pytest.raises(ValueError, match=r"1002.csv: line 1 .* columns. Copy it again"):
        open_dotmark(tmp_path).pair(0, "test")


def test_dotmark_is_scored_by_the_linear_program_and_never_pictured(bench, tmp_path):
    write_dotmark(tmp_path / "dotmark")
    run = bench(CASE, dotmark=tmp_path / "dotmark")
    assert run.info.truths == {"dotmark": "exact linear program"}
    assert list(run.solves["true_w2"]) == pytest.approx([8 / 128] * 2)
    assert list(run.references["solved_shape"]) == ["192x192"]
    assert not read_samples(run.folder)


def test_without_dotmark_its_rows_say_how_to_add_it(bench):
    solves = bench(CASE).solves
    assert set(solves["status"]) == {"unavailable"}
    assert solves["message"].str.contains("--dotmark DIR").all()
