import numpy as np
import pytest

from geonet.grid import Grid
from geonet_baselines.protocol import Query, UnavailableError
from geonet_bench.families.catalogue import draw
from geonet_bench.isolation.worker import Bench
from geonet_bench.references import worst_l1
from geonet_bench.results import TIMES
from geonet_bench.solvers.spec import Spec


def error(solver, family, side=32, **settings):
    spec, bench = Spec(solver, tuple(settings.items())), Bench()
    pair = draw(family, 0, (32, 32), split="validation")
    bench.load(spec)
    bench.prepare(spec, Query(Grid.unit((32, 32)), Grid.unit((side, side)), TIMES))
    frames = bench.solve(spec, pair.ends((32, 32)), 0).solution.masses
    return worst_l1(frames, pair.frames(TIMES, (side, side)))


def test_an_untrained_network_errs_more_than_the_shipped_one():
    untrained = error("geonet-auto", "discs", reconstruction="untrained")
    assert error("geonet-auto", "discs") < 0.7 * untrained
    assert error("geonet-operator", "warp") < error("geonet-operator", "warp", model="untrained")


def test_a_peer_gains_from_the_learned_reconstruction():
    spline = error("pot-multiscale", "discs", refine=4)
    assert error("pot-multiscale", "discs", refine=4, reconstruction="learned") < 0.8 * spline


def test_a_coarse_solve_is_enlarged_by_the_method_s_own_reconstruction():
    spline = error("geonet-classical", "discs", 128, enlarge=True)
    assert error("geonet-auto", "discs", 128, enlarge=True) < 0.6 * spline


def test_other_times_leave_the_scored_frames_as_they_were():
    usual = error("geonet-classical", "warp")
    assert np.isclose(error("geonet-classical", "warp", other_times=True), usual)


def test_a_published_model_that_is_not_shipped_is_unavailable():
    with pytest.raises(UnavailableError, match="paper-absent"):
        error("geonet-paper", "warp", model="paper-absent")
