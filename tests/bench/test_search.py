import math

import pytest

from geonet_bench.families.supply import Supply
from geonet_bench.headlines import Trial, read_record, record_path
from geonet_bench.plan import Options, make_plan
from geonet_bench.search import _LADDERS, search_suite, walk
from geonet_bench.suite import read_suite

DEFAULTS = {"epsilon": 1e-3, "tolerance": 1e-3, "refine": 1, "warm_start": True}
SUITE = """version = 1
threads = 1
repeat_s = 0
[[cases]]
family = "warp"
pairs = 1
input = "8x8"
solvers = ["cross-fade", { solver = "pot-exact", settings = { refine = [1, 3] } }]
"""


def searched(error, seconds, budget_s=1.0):
    def attempt(stated):
        settings = DEFAULTS | stated
        return Trial(settings=stated, error=error(**settings), seconds=seconds(**settings))

    return walk({"epsilon": 1e-3}, DEFAULTS, attempt, budget_s)


def test_a_best_value_far_outside_the_first_range_is_found_and_passed():
    chosen, trials = searched(
        lambda epsilon, **_: 1 + abs(math.log(epsilon / (1e-3 / 32))),
        lambda refine, **_: refine / 100,
    )
    assert chosen == {"epsilon": 1e-3 / 32}
    assert min(trial.settings["epsilon"] for trial in trials) < chosen["epsilon"]


def test_the_fastest_of_equally_accurate_settings_wins():
    chosen, _ = searched(
        lambda tolerance, epsilon, **_: 1 + tolerance + abs(math.log(epsilon / 1e-3)),
        lambda tolerance, warm_start, refine, **_: refine * (1 + warm_start) * 1e-4 / tolerance,
    )
    assert chosen == {"epsilon": 1e-3, "tolerance": 0.016, "warm_start": False}


def test_refinement_is_taken_with_the_epsilon_that_it_allows_until_the_budget_is_spent():
    chosen, _ = searched(
        lambda epsilon, refine, **_: epsilon * (1 + 9 * abs(math.log(epsilon * refine**2 / 1e-3))),
        lambda refine, **_: refine / 5,
    )
    assert chosen == {"epsilon": 1e-3 / 16, "refine": 4}


def test_a_start_over_the_budget_walks_back_into_it():
    chosen, _ = searched(lambda epsilon, **_: epsilon, lambda epsilon, **_: 7e-3 / epsilon)
    assert chosen == {"epsilon": 8e-3}


def test_nothing_is_chosen_when_every_trial_fails():
    assert searched(lambda **_: None, lambda **_: None)[0] is None


def test_a_search_on_unscored_pairs_sets_the_suites_headline(tmp_path, monkeypatch):
    path, options, solved = tmp_path / "tiny.toml", Options(tmp_path), []
    path.write_text(SUITE)
    new = Supply._new

    def spied(supply, family, index, proportions, split):
        pair = new(supply, family, index, proportions, split)
        frames = pair.frames
        vars(pair)["frames"] = lambda *grid: solved.append(split) or frames(*grid)
        return pair

    monkeypatch.setattr(Supply, "_new", spied)
    monkeypatch.setitem(_LADDERS, "refine", (2, 1, 4))
    (search,) = search_suite(path, options, pairs=1, budget_s=60)
    assert set(solved) == {"validation"}
    assert search.chosen == {"refine": 4}
    assert read_record(path).searches == [search]
    assert not list(search_suite(path, options, pairs=1, budget_s=60))
    (task,) = make_plan(read_suite(path), options)
    rows = [(job.row.setting, job.row.headline) for job in task.jobs]
    assert rows == [("default", True), ("refine=4", True), ("refine=3", False)]


def test_a_damaged_record_is_named(tmp_path):
    (tmp_path / "tiny.toml").write_text(SUITE)
    record_path(tmp_path / "tiny.toml").write_text("{")
    with pytest.raises(ValueError, match=r"tiny.search.json is damaged"):
        read_suite(tmp_path / "tiny.toml")
