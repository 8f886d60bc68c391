import numpy as np
import pytest

from geonet_bench.families.catalogue import draw


def test_on_a_line_the_known_barycenter_has_the_weighted_mean_of_the_quantiles():
    known, levels = draw("barycenter-warp", 0, (512,)), np.linspace(0.05, 0.95, 19)
    inputs, weights = known.arguments((512,))
    *each, own = (
        np.interp(levels, masses.cumsum(), np.arange(512))
        for masses in (*inputs, known.barycenter((512,)))
    )
    assert np.ptp(each, axis=0).max() > 20
    np.testing.assert_allclose(weights @ each, own, atol=0.01)


@pytest.mark.parametrize("index", range(4))
def test_the_rings_maps_average_to_the_identity_and_stay_in_the_box(index):
    known = draw("barycenter-rings", index, (64, 64))
    ends = np.array([spoke.end for spoke in known.spokes])
    np.testing.assert_allclose(np.average(ends, 0, known.weights), known.spokes[0].start)
    assert 0 < ends.min() < ends.max() < 1


def test_a_matrix_begins_with_the_pairs_of_digits_whose_distances_are_known():
    raw, sharp = (draw(f"matrix-{name}", 1, (28, 28)) for name in ("mnist", "digits"))
    pair = draw("digits", 5, (28, 28)).ends((28, 28))
    np.testing.assert_allclose(sharp.ends((28, 28))[2:4], pair)
    np.testing.assert_allclose(raw.originals[1].ends((28, 28)), pair)
    assert 0.01 < abs(raw.ends((28, 28))[2] - pair[0]).sum() < 0.3


def test_a_barycenter_is_scored_refused_by_other_solvers_and_not_solved_again(bench):
    suite = """
        [[cases]]
        study = "barycenter"
        family = "barycenter-warp"
        pairs = 1
        input = "24x24"
        solvers = ["geonet-classical", "cross-fade"]
    """
    run = bench(suite)
    assert list(run.solves["status"]) == ["ok", "unsupported"]
    assert run.solves["cpu_s"][0] > 0
    assert 0 < run.errors["l1"].item() < 0.01
    assert bench(suite, resume=True).solves.equals(run.solves)


@pytest.mark.parametrize(
    ("study", "family", "complaint"),
    [
        ("accuracy", "matrix-mnist", 'give it study = "distances"'),
        ("barycenter", "warp", "takes the family barycenter-warp or"),
    ],
)
def test_a_family_in_the_wrong_study_is_refused(bench, study, family, complaint):
    with pytest.raises(ValueError, match=complaint):
        bench(f"[[cases]]\nstudy = '{study}'\nfamily = '{family}'\npairs = 1\nsolvers = []")
