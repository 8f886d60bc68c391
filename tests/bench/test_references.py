import numpy as np
import pytest

from geonet_bench import references
from geonet_bench.families.catalogue import draw
from geonet_bench.families.rough import Bitmaps
from geonet_bench.results import TIMES


def test_numerical_reference_matches_a_closed_form_about_as_well_as_it_claims():
    pair, shape = draw("warp", 0, (32, 32)), (32, 32)
    numerical = references.numerical_truth(pair, shape)
    error = references.worst_l1(numerical.frames, pair.frames(TIMES, shape))
    assert error < 2e-4
    assert error / 5 < numerical.error < error * 5
    assert numerical.distance == pytest.approx(pair.distance(), rel=1e-3)


def test_linear_program_matches_a_closed_form_about_as_well_as_it_claims():
    pair, shape = draw("torn", 0, (32, 32)), (32, 32)
    exact = references.numerical_truth(pair, shape, lattice=192)
    error = references.worst_l1(exact.frames, pair.frames(TIMES, shape))
    assert error < 0.015
    assert error / 1.5 < exact.error < error * 1.5
    assert exact.distance == pytest.approx(pair.distance(), rel=1e-3)


def test_a_rough_pair_has_its_truth_without_geonet(monkeypatch):
    monkeypatch.delattr(references.geonet, "geodesic")
    stroke = np.pad(np.eye(5), [(1, 10), (2, 9)])
    truth = references.truth(Bitmaps((stroke, np.roll(stroke, 8, axis=0)), 64), (16, 16))
    np.testing.assert_allclose(truth.frames[1], np.roll(stroke, 2, axis=0) / 5, atol=1e-12)
    assert truth.distance == pytest.approx(0.5)


def test_cache_is_used_until_the_pair_or_solver_changes_or_it_is_damaged(monkeypatch, tmp_path):
    monkeypatch.setattr(references, "cache_folder", lambda: tmp_path)
    solve, solves = references._solve, []
    monkeypatch.setattr(references, "_solve", lambda *job: solves.append(job) or solve(*job))

    def reference(index):
        solves.clear()
        return references.numerical_truth(draw("gmm1d", index, (100,)), (100,)).frames, bool(solves)

    first, solved = reference(0)
    assert solved
    again, solved = reference(0)
    assert not solved
    np.testing.assert_array_equal(first, again)
    next(tmp_path.glob("references/*")).write_bytes(b"PK\x03\x04 cut short")
    assert reference(0)[1]
    assert reference(1)[1]
    monkeypatch.setattr(references, "_solver_digest", lambda exact: "edited")
    assert reference(0)[1]
