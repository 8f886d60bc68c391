"""Each check is the only one that stands between some pair and a wrong answer."""

from dataclasses import replace

import numpy as np
import pytest

import geonet
from geonet.solve import tolerances
from sweep import sweep_pair

TIMES = (0.05, 0.25, 0.5, 0.75, 0.95)
CHECKS = {
    "misfit": (10097, {"misfit": np.inf}),
    "gap": (2577, {"gap": np.inf}),
    "gap near the ends": (18592, {"gap_near_ends": np.inf}),
    "doubt": (7336, {"doubt": np.inf, "most_doubt_per_distance": np.inf}),
}


@pytest.mark.parametrize("check", CHECKS)
def test_without_a_check_of_the_potential_a_wrong_one_is_accepted(check, monkeypatch):
    index, no_limit = CHECKS[check]
    pair = sweep_pair(9, index)

    def solve(**options):
        return geonet.geodesic(pair.source, pair.target, method="classical", **options)

    def error(path):
        frames = np.abs(path.frames(TIMES) - best.frames(TIMES)).sum((1, 2)).max()
        return max(frames, abs(path.distance / best.distance - 1))

    checked, usual = solve(), tolerances.midpoint_limits
    with monkeypatch.context() as patch:
        patch.setattr(tolerances, "is_rough", lambda traits: True)
        patch.setattr(tolerances, "PLAN_POINTS", 2**14)
        best = solve()
    monkeypatch.setattr(
        tolerances, "midpoint_limits", lambda *args: replace(usual(*args), **no_limit)
    )
    unchecked = solve()
    assert unchecked.route == "steps"
    assert error(unchecked) > max(0.05, 2 * error(checked))


def test_a_plan_that_misses_its_goal_is_not_returned_as_an_answer(monkeypatch):
    monkeypatch.setattr("geonet.routes.plan.levels.STEPS_PER_WEIGHING", 0)
    monkeypatch.setattr("geonet.routes.plan.balance.PLAIN_STEPS", 0)
    ends = np.random.default_rng(0).random((2, 24, 24)) ** 8
    with pytest.raises(geonet.ConvergenceError, match="default tolerance") as caught:
        geonet.geodesic(*ends)
    assert caught.value.residual > 0.1


def test_a_network_that_misleads_the_steps_is_dropped(gaussians, monkeypatch):
    def mislead(self, ends, first, goals):
        noise = 1e3 * np.random.default_rng(0).standard_normal(first.potential.shape)
        return replace(first, potential=noise, pulled=None)

    monkeypatch.setattr("geonet.networks.lagrangian.network.LagrangianNetwork.start", mislead)
    path = geonet.geodesic(*gaussians(2).ends(24))
    assert path.route == "steps"
    assert gaussians(2).error(path, 0.5, 24) < 0.005
