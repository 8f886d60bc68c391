import math

import pytest

from geonet_bench.families.supply import Supply
from geonet_bench.headlines import Record, Search, Trial, read_record, record_path, write_record
from geonet_bench.plan import Options, make_plan
from geonet_bench.search import search_suite
from geonet_bench.suite import read_suite
from geonet_bench.walk import _LADDERS, walk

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
    def attempt(stated, budget_s):
        settings = DEFAULTS | stated
        return Trial(settings=stated, error=error(**settings), seconds=seconds(**settings))

    return walk({"epsilon": 1e-3}, DEFAULTS, attempt, budget_s, ndim=2)[:2]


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
        lambda refine, **_: refine**2 / 20,
    )
    assert chosen == {"epsilon": 1e-3 / 16, "refine": 4}


def test_refinement_is_found_even_if_the_smallest_epsilon_fails():
    errors = {(1e-3, 1): 1.3, (1e-3, 2): 1.7, (5e-4, 1): 2.4, (5e-4, 2): 0.6}
    chosen, _ = searched(
        lambda epsilon, refine, **_: errors.get((epsilon, refine)),
        lambda refine, **_: refine**2 / 10,
    )
    assert chosen == {"epsilon": 5e-4, "refine": 2}


def test_a_search_never_makes_a_slow_peer_less_accurate():
    chosen, _ = searched(lambda epsilon, **_: epsilon, lambda epsilon, **_: 7e-3 / epsilon)
    assert chosen == {"epsilon": 1e-3}


def test_a_grid_that_is_sure_to_pass_the_budget_is_not_tried():
    chosen, trials = searched(lambda refine, **_: 1 / refine, lambda refine, **_: refine**2 / 10)
    assert chosen["refine"] == max(trial.settings.get("refine", 1) for trial in trials) == 2


def test_a_failing_start_is_left_for_a_setting_that_works():
    chosen, _ = searched(lambda epsilon, **_: epsilon if epsilon > 1e-3 else None, lambda **_: 0.5)
    assert chosen == {"epsilon": 2e-3}


def test_a_run_adds_the_best_faster_settings_on_its_first_pairs(tmp_path):
    path = tmp_path / "tiny.toml"
    path.write_text(SUITE.replace("pairs = 1", "pairs = 5").replace("[1, 3]", "1"))
    figures = {9: (0.5, 5), 8: (1, 0.9), 7: (2, 0.5), 6: (3, 0.2), 5: (4, 0.1), 4: (9, 0.05)}
    trials = [Trial(settings={"refine": k}, error=e, seconds=s) for k, (e, s) in figures.items()]
    place = ("pot-exact", "warp", "8x8", "8x8")
    search = Search(place=place, chosen={"refine": 8}, pairs=1, budget_s=1, trials=trials)
    write_record(path, Record(searches=[search]))
    tasks = make_plan(read_suite(path), Options(tmp_path, only=("pot-exact",)))
    settings = [[job.row.setting for job in task.jobs] for task in tasks]
    assert settings == [["refine=8", "refine=6", "refine=4"]] * 4 + [["refine=8"]]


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
    assert [row for row in rows if row[1]] == [("default", True), ("refine=4", True)]
    assert ("refine=3", False) in rows


def test_a_damaged_record_is_named(tmp_path):
    (tmp_path / "tiny.toml").write_text(SUITE)
    record_path(tmp_path / "tiny.toml").write_text("{")
    with pytest.raises(ValueError, match=r"tiny.search.json is damaged"):
        read_suite(tmp_path / "tiny.toml")
