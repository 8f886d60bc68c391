import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geonet_bench.report import accuracy, networks, speed, studies
from geonet_bench.report.answers import answers
from geonet_bench.report.compare import duel, level, pareto_front
from geonet_bench.report.document import digits
from geonet_bench.report.headline import headline_table
from geonet_bench.report.poster import poster_tables
from geonet_bench.report.roster import AUTO, CLASSICAL, OPERATOR, OTT, PAPER
from geonet_bench.results import ModelInfo, Study

BB = "benamou-brenier"


def said(run, models=None):
    return " ".join(s for found in answers(run.studies, models or {}) for s in found.sentences)


def texts(table, *columns):
    return [tuple(str(row.get(column)) for column in columns) for row in table.rows]


def test_l1_shows_mean_spread_and_failures(run):
    run.add(AUTO, [0.01, 0.03, None])
    run.add("pot-exact", [None], status="unsupported")
    columns = ("t = 0", "t = 0.25", "t = 0.5", "Worst", "Pairs", "Failed")
    assert texts(accuracy.l1_table(run.entries), *columns) == [
        ("0", "1.5 ± 1.1", "2.0 ± 1.4", "2.00 %", "3", "1")
    ]


def test_w2_error_is_relative_and_skips_a_distance_of_zero(run):
    run.add(AUTO, [0.01], w2=0.97, true_w2=1.0)
    run.add(AUTO, [0.01], first=1, w2=0.1, true_w2=0.0)
    assert texts(accuracy.w2_table(run.entries), "W2 error") == [("3.00 %",)]


def test_a_peer_gains_nothing_from_running_on_the_easy_pairs_only(run):
    run.add(AUTO, [0.001, 0.001, 0.09, 0.09], [1, 1, 9, 9])
    run.add(OTT, [0.004, 0.004], 2)
    assert "No setting of any peer is both" in said(run)
    assert texts(speed.matched_table(run.entries), "As accurate", "Speed-up") == [("no", "2.00x")]


def test_a_loss_of_ours_is_stated(run):
    run.add(AUTO, [0.004] * 2, 3)
    run.add(CLASSICAL, [0.004] * 2, 2)
    run.add(BB, [0.002] * 2, 1)
    assert f"Use {BB}" in said(run)
    assert f"more accurate than {AUTO} on 1 of 1 case: gmm2d 32x32 ({BB})" in said(run)
    assert "faster on no case; slower on gmm2d 32x32 (0.67x)" in said(run)
    assert texts(speed.dominance_table(run.entries), "Both", "Its lead") == [("1", "3.00x")]


def test_a_solver_that_fails_is_not_recommended(run):
    run.add(AUTO, [0.001, 0.001, None], 1)
    run.add(OTT, [0.005, 0.005], 50)
    assert f"Use {OTT}" in said(run)
    assert "1 of its 3 solves failed" in said(run)
    assert "(1 failed)" in str(headline_table(run.entries, {}).rows[0]["gmm2d 32x32"])


def test_each_limit_names_the_fastest_setting_that_reaches_it(run):
    run.add("cross-fade", [0.1], 0.001)
    run.add(OTT, [0.04], 0.002, setting="rough", headline=False)
    run.add(OTT, [0.009], 0.05)
    run.add(AUTO, [0.003], 0.01)
    [row] = speed.fastest_table(run.entries).rows
    assert str(row["To 5 %"]).startswith(f"{OTT} (rough)")
    assert str(row["To 1 %"]) == f"{AUTO}: 0.30 % / 10.0 ms"
    assert row["To 0.2 %"] == "none"


def test_the_front_holds_exactly_the_entries_that_none_beats(run):
    for name, error, seconds in (("a", 0.3, 1), ("b", 0.4, 2), ("c", 0.1, 3), ("d", 0.1, 4)):
        run.add(name, [error] * 2, seconds)
    run.add("fast-but-broken", [0.01, None], 0.1)
    assert [entry.solver for entry in pareto_front(level(run.entries))] == ["a", "c"]


def test_matched_accuracy_takes_the_fastest_peer_that_is_as_good(run):
    run.add(AUTO, [0.01] * 9, 1)
    run.add("ott-bridge", [0.02] * 9, 2)
    run.add(BB, [0.009] * 9, range(4, 13))
    run.add(OTT, [0.001] * 9, 50)
    [row] = speed.matched_table(run.entries).rows
    low, middle, high = (row["Speed-up"].numbers[key] for key in (" low", "", " high"))
    assert (row["Peer"], middle) == (BB, 8)
    assert 4 < low < middle < high < 12


def test_no_time_is_compared_across_hosts(run):
    run.add(AUTO, [0.001] * 2, 1)
    run.add(OTT, [0.002] * 2, 100, host="b", epsilon=1e-3)
    assert math.isnan(duel(*run.entries).speedup)
    assert len(level(run.entries)) == 1
    assert not speed.matched_table(run.entries).rows
    assert {verdict for *_, verdict in speed.judge_targets(run.studies)} == {"not measured"}
    run.add(AUTO, [0.001], 20, first=2, host="b")
    run.add(OTT, [0.002], 100, first=2, host="b", epsilon=1e-3)
    assert duel(*run.entries).speedup == 5


@pytest.mark.parametrize(
    ("errors", "seconds", "verdict"),
    [
        ([0.001, 0.001], 1, "met"),
        ([0.001, 0.001], 2, "missed: too slow"),
        ([0.003, 0.003], 1, "missed: less accurate"),
        ([0.001, None], 1, "missed: failures"),
    ],
)
def test_a_target_needs_speed_and_accuracy_against_the_named_peer(run, errors, seconds, verdict):
    run.add(AUTO, errors, seconds)
    run.add(OTT, [0.5] * 2, 900, setting="epsilon=0.01", epsilon=1e-2)
    run.add(OTT, [0.002] * 2, 80, setting="epsilon=0.001", epsilon=1e-3, headline=False)
    assert ("gmm2d 32x32", verdict) in texts(speed.target_table(run.studies), "Case", "Verdict")


def test_training_pays_back_only_where_time_is_saved(run):
    models = {"net": ModelInfo(sha256="", parameters=1, families=[], record={"seconds": 600})}
    run.add(OPERATOR, [0.005], 0.5, model="net")
    run.add(CLASSICAL, [0.001], 0.25)
    run.add(OTT, [0.002], 2.5)
    table = networks.payback_table(run.entries, models)
    assert texts(table, "Queries against it", "Queries against the peer") == [("never", "300")]
    assert "after 300 queries" in said(run, models)
    assert "pays back on no case" in said(run, models)


def test_the_headline_keeps_the_four_kinds_of_geonet_apart(run):
    for k, solver in enumerate((AUTO, OPERATOR, CLASSICAL, PAPER, OTT), 1):
        run.add(solver, [k / 100] + [0.9] * (solver != OTT), k)
    assert texts(headline_table(run.entries, {}), "Solver", "gmm2d 32x32") == [
        (PAPER, "4.00 % / 4.00 s"),
        (OPERATOR, "2.00 % / 2.00 s"),
        (AUTO, "1.00 % / 1.00 s"),
        (CLASSICAL, "3.00 % / 3.00 s"),
        (OTT, "5.00 % / 5.00 s"),
        ("", "1"),
    ]


def test_the_published_model_is_judged_on_what_it_was_trained_for(run):
    models = {"net": ModelInfo(sha256="", parameters=1, families=["gmm2d"], record={})}
    run.add(PAPER, [0.03], model="net")
    run.add(PAPER, [0.9], model="net", family="torn")
    assert "errs by 3.00 % on 1 case" in said(run, models)
    cells = texts(headline_table(run.entries, models), "gmm2d 32x32", "torn 32x32")[0]
    assert cells == ("3.00 % / 1.00 s", "90.0 % / 1.00 s (u)")


def test_a_slow_peer_on_few_pairs_does_not_shrink_the_headline(run):
    run.add(AUTO, [0.01] * 3)
    run.add(OTT, [0.03] * 3)
    run.add("pot-debiased", [0.02])
    assert texts(headline_table(run.entries, {}), "Solver", "gmm2d 32x32")[1:] == [
        (OTT, "3.00 % / 1.00 s"),
        ("", "3"),
    ]


def test_the_posters_table_has_a_row_for_each_number_of_gaussians(run):
    run.add(PAPER, [0.02, 0.04], family="gmm2d-poster", variant="k0=3,k1=2")
    run.add(PAPER, [0.07], family="gmm2d-poster", variant="k0=4,k1=2", first=2)
    assert texts(poster_tables(run.entries)[0], "Number of Gaussians", "t = 0.5") == [
        ("k0=3, k1=2", "3.0 ± 1.4"),
        ("k0=4, k1=2", "7.0"),
    ]


def test_scaling_and_convergence_are_read_from_the_rows(run):
    for n in (128, 16, 64, 32):
        run.add(BB, [1 / n], n**3, shape=f"{n}x{n}", study="grid convergence")
        run.add(OTT, [n / 1000], shape=f"{n}x{n}", study="convergence")
    assert "cells^1.50" in studies.grid_findings(run.studies[Study.GRID])[0]
    rising, falling = studies.convergence_findings(run.studies[Study.CONVERGENCE])
    assert "falls from 6.25 % to 0.78 %" in falling
    assert "does not fall" in rising


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-4, 1e9))
def test_printed_numbers_keep_three_digits(value):
    assert float(digits(value).replace(",", "")) == pytest.approx(value, rel=5.1e-3)
