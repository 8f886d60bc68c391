import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geonet_bench.report.cells import digits
from geonet_bench.report.compare import level
from geonet_bench.report.plots import curves
from geonet_bench.report.plots.curves import pareto_front
from geonet_bench.report.roster import AUTO, CLASSICAL, OPERATOR, PAPER
from geonet_bench.report.solves import load, summarise
from geonet_bench.results import ModelInfo

OTT, BB = "ott-barycenter", "benamou-brenier"
HEADLINE, POSTER = ("Answers", "headline"), "The GeONet poster's tables"


def model(families=(), **record):
    return {"net": ModelInfo(sha256="", parameters=1, families=families, record=record)}


def test_l1_shows_mean_spread_and_failures(run):
    run.add(AUTO, [0.01, 0.03, None])
    run.add("pot-exact", [None], status="unsupported")
    columns = ("t = 0", "t = 0.25", "t = 0.5", "Worst", "Pairs", "Failed")
    assert run.table("Accuracy", "l1", *columns) == [
        ("0", "1.5 ± 1.1", "2.0 ± 1.4", "2.00 %", "3", "1")
    ]


def test_w2_error_is_relative_and_skips_a_distance_of_zero(run):
    run.add(AUTO, [0.01], w2=0.97, true_w2=1.0)
    run.add(AUTO, [0.01], first=1, w2=0.1, true_w2=0.0)
    assert run.table("Accuracy", "w2", "W2 error") == [("3.00 %",)]


def test_a_loss_of_the_default_is_stated(run):
    run.add(AUTO, [0.004] * 2, 3)
    run.add(CLASSICAL, [0.004] * 2, 2)
    run.add(BB, [0.002] * 2, 1)
    said = run.said()
    assert f"Use {BB}" in said
    assert f"more accurate than {AUTO} on 1 of 1 case: gmm2d 32x32 ({BB})" in said
    assert "faster on no case; slower on gmm2d 32x32 (0.67x)" in said
    assert run.table("Speed", "dominance", "Both", "Its lead") == [("1", "3.00x")]


def test_a_solver_that_fails_is_not_recommended(run):
    run.add(AUTO, [0.001, 0.001, None], 1)
    run.add(OTT, [0.005, 0.005], 50)
    assert f"Use {OTT}" in run.said()
    assert "1 of its 3 solves failed" in run.said()
    assert "(1 failed)" in run.table(*HEADLINE, "gmm2d 32x32")[0][0]


def test_each_limit_names_the_fastest_setting_that_reaches_it(run):
    run.add("cross-fade", [0.1], 0.001)
    run.add(OTT, [0.04], 0.002, setting="rough", headline=False)
    run.add(OTT, [0.009], 0.05)
    run.add(AUTO, [0.003], 0.01)
    assert run.table("Answers", "fastest", "To 5 %", "To 1 %", "To 0.2 %") == [
        (f"{OTT} (rough): 4.00 % / 2.00 ms", f"{AUTO}: 0.30 % / 10.0 ms", "none")
    ]


def test_the_front_holds_exactly_the_entries_that_none_beats(run):
    for name, error, seconds in (("a", 0.3, 1), ("b", 0.4, 2), ("c", 0.1, 3), ("d", 0.1, 4)):
        run.add(name, [error] * 2, seconds)
    run.add("fast-but-broken", [0.01, None], 0.1)
    assert list(pareto_front(summarise(level(load(run.folder).solves)))["solver"]) == ["a", "c"]


def test_routes_are_counted(run):
    run.add(AUTO, [0.01], route="entropic")
    run.add(AUTO, [0.01] * 2, first=1, route="network")
    run.add(OTT, [0.01])
    assert run.table("Speed", "runtime", "Routes") == [("network 2 and entropic 1",), ("-",)]
    assert "Its solves by route: network 2 and entropic 1." in run.said()


@pytest.mark.parametrize(("wall", "cpu"), [(600, 1100), (5000, 600)], ids=["two threads", "busy"])
def test_training_pays_back_only_where_time_is_saved(run, wall, cpu):
    run.describe(models=model(seconds=wall, cpu_seconds=cpu))
    run.add(OPERATOR, [0.005], 0.5, model="net")
    run.add(CLASSICAL, [0.001], 0.25)
    run.add(OTT, [0.002], 2.5)
    columns = "Queries against it", "Queries against the peer"
    assert run.table("What the networks buy", "payback", *columns) == [("never", "300")]
    assert "after 300 queries" in run.said()
    assert "pays back on no case" in run.said()


def test_the_headline_keeps_the_four_kinds_of_geonet_apart(run):
    for k, solver in enumerate((AUTO, OPERATOR, CLASSICAL, PAPER, OTT), 1):
        run.add(solver, [k / 100] + [0.9] * (solver != OTT), k)
    assert run.table(*HEADLINE, "Solver", "gmm2d 32x32") == [
        (PAPER, "4.00 % / 4.00 s"),
        (OPERATOR, "2.00 % / 2.00 s"),
        (AUTO, "1.00 % / 1.00 s"),
        (CLASSICAL, "3.00 % / 3.00 s"),
        (OTT, "5.00 % / 5.00 s"),
        ("", "1"),
    ]


def test_the_published_model_is_judged_on_what_it_was_trained_for(run):
    run.describe(models=model(["gmm2d"]))
    run.add(PAPER, [0.03], model="net")
    run.add(PAPER, [0.9], model="net", family="torn")
    assert "errs by 3.00 % on 1 case" in run.said()
    cells = run.table(*HEADLINE, "gmm2d 32x32", "torn 32x32")[0]
    assert cells == ("3.00 % / 1.00 s", "90.0 % / 1.00 s (u)")


def test_a_slow_peer_on_few_pairs_does_not_shrink_the_headline(run):
    run.add(AUTO, [0.01] * 3)
    run.add(OTT, [0.03] * 3)
    run.add("pot-debiased", [0.02])
    assert run.table(*HEADLINE, "Solver", "gmm2d 32x32")[1:] == [
        (OTT, "3.00 % / 1.00 s"),
        ("", "3"),
    ]


def test_the_headline_has_each_librarys_best_peer_a_barycenter_and_the_truths(run):
    run.describe(truths={"gmm2d": "fine grid", "barycenter-rings": "closed form"})
    for solver, error in ((OTT, 0.01), ("ott-bridge", 0.02), ("pot-debiased", 0.05)):
        run.add(solver, [error], reference_error=0.002)
    run.add(OTT, [0.03], family="barycenter-rings", shape="64x64", study="barycenter")
    assert run.table(*HEADLINE, "Solver", "gmm2d 32x32", "barycenter-rings 64x64") == [
        (OTT, "1.00 % / 1.00 s", "3.00 % / 1.00 s"),
        ("pot-debiased", "5.00 % / 1.00 s", "nan"),
        ("", "1", "1"),
        ("", "fine grid (0.20 %)", "closed form"),
    ]


def test_dotmark_is_shown_by_class(run):
    run.add(AUTO, [0.01, 0.03], family="dotmark", variant="Shapes")
    run.add(AUTO, [0.05], family="dotmark", variant="WhiteNoise", first=2)
    assert run.table("Accuracy", "dotmark", "Class", "Result") == [
        ("Shapes 32x32", "2.00 % / 1.00 s"),
        ("WhiteNoise 32x32", "5.00 % / 1.00 s"),
    ]


def test_a_peer_that_wins_with_the_learned_reconstruction_is_named(run):
    run.add(AUTO, [0.03], study="networks")
    run.add(AUTO, [0.04], setting="model=untrained", study="networks", headline=False)
    run.add(CLASSICAL, [0.08], study="networks")
    run.add(OTT, [0.02], 5, setting="reconstruction=learned,refine=2", study="networks")
    section, sharp = "What the networks buy", "trained, where sharp"
    assert f"errs by 2.00 % where {AUTO} errs by 3.00 %, and takes 5.00x" in run.said(section)
    assert run.table(section, "ablations", "Start", "Reconstruction") == [
        ("trained", sharp),
        ("untrained", sharp),
        ("off", "off"),
        ("-", sharp),
    ]


def test_a_matrix_is_compared_in_wall_time_and_in_cpu_time(run):
    run.add(AUTO, [0.01], 1, study="distances", cpu_s=2)
    run.add("pot-exact", [0.02], 3, study="distances", cpu_s=1)
    said = run.said("Barycenters and distance matrices")
    assert "3.00x the wall time and 0.50x the CPU time" in said


def test_the_posters_table_has_a_row_for_each_number_of_gaussians(run):
    run.add(PAPER, [0.02, 0.04], family="gmm2d-poster", variant="k0=3,k1=2")
    run.add(PAPER, [0.07], family="gmm2d-poster", variant="k0=4,k1=2", first=2)
    assert run.table(POSTER, "poster-mixtures-l1", "Number of Gaussians", "t = 0.5") == [
        ("k0=3, k1=2", "3.0 ± 1.4"),
        ("k0=4, k1=2", "7.0"),
    ]


def test_scaling_and_convergence_are_read_from_the_rows(run):
    for n in (128, 16, 64, 32):
        run.add(BB, [1 / n], n**3, shape=f"{n}x{n}", study="grid convergence")
        run.add(OTT, [n / 1000], shape=f"{n}x{n}", study="convergence")
    assert "cells^1.50" in run.said("Scaling")
    assert f"{BB} and the reference falls from 6.25 % to 0.78 %" in run.said("The references")
    assert f"{OTT} and the reference does not fall" in run.said("The references")


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-4, 1e9))
def test_printed_numbers_keep_three_digits(value):
    assert float(digits(value).replace(",", "")) == pytest.approx(value, rel=5.1e-3)


def test_refinements_are_read_from_coarse_to_fine_whichever_is_the_headline(run):
    for refine, error in ((4, 0.02), (16, 0.01), (1, 0.09)):
        setting = {"setting": f"refine={refine}", "headline": refine == 4}
        run.add("pot-multiscale", [error], study="convergence", **setting)
    assert "falls from 9.00 % to 1.00 % over 2 refinements." in run.said("The references")


def test_the_answers_name_a_peer_only_where_it_wins_with_the_learned_reconstruction(run):
    for family, error in (("digits", 0.02), ("torn", 0.04)):
        run.add(AUTO, [0.03], family=family, study="accuracy networks")
        run.add(OTT, [error], family=family, setting="reconstruction=learned", study="networks")
    assert f"errs by 2.00 % where {AUTO} errs by 3.00 %" in run.said()
    assert "4.00 %" not in run.said()


def test_a_network_that_is_faster_is_also_said_to_be_less_accurate(run):
    run.add(OPERATOR, [0.5], 1)
    run.add(CLASSICAL, [0.2], 3)
    assert "(3.00x). Its error is lower on 0 cases, higher on 1 and" in run.said()


def test_the_limits_say_where_geonet_is_the_truth_and_which_settings_drop_out(run):
    run.describe(truths={"gmm2d": "geonet on a fine grid", "torn": "closed form"})
    run.add(OTT, [0.01, 0.01])
    run.add(OTT, [0.01, None], family="torn")
    assert "On 1 of 2 cases the truth is geonet's own solve" in run.said()
    assert f"no frames on a shared pair: {OTT} on torn 32x32." in run.said()


def test_a_models_worst_error_out_of_distribution_includes_the_main_comparison(run):
    run.describe(models=model(["gmm2d"]))
    run.add(OPERATOR, [0.08], model="net", family="digits", study="unseen")
    run.add(OPERATOR, [0.5], model="net", family="stars")
    run.add(OPERATOR, [0.9], model="net")
    assert "Elsewhere it errs by 50.0 % (stars 32x32)" in run.said("Out of distribution")


def test_each_study_keeps_its_own_setting_where_the_headlines_differ(run):
    for n in (16, 32):
        shape = f"{n}x{n}"
        run.add(OTT, [0.02], n**2, shape=shape, setting="a=1", headline=False, study="grid")
        run.add(OTT, [0.01], 5000, shape=shape, setting=f"a={n}")
    assert run.table("Accuracy", "settings", "Setting") == [("a=16",), ("a=32",)]
    assert run.table("Scaling", "grid", "Setting") == [("a=1",), ("a=1",)]
    assert "cells^1.00" in run.said("Scaling")


def drawn_lines(monkeypatch, plot, *arguments):
    """Return the errors along each marked line of a plot's last panel."""
    monkeypatch.setattr(curves, "finish", lambda figure, *_: figure)
    lines = plot(*arguments).axes[-1].lines
    return sorted(list(line.get_ydata()) for line in lines if line.get_marker() != "None")


def test_a_line_of_error_against_time_skips_a_solvers_beaten_settings(run, monkeypatch):
    for seconds, error in ((1, 0.5), (2, 0.75), (3, 0.25)):
        run.add(OTT, [error], seconds, setting=f"k={seconds}")
    run.add(PAPER, [50.0])
    solves = load(run.folder).solves
    assert drawn_lines(monkeypatch, curves.error_against_time, solves) == [[50, 25], [200]]


def test_a_line_of_cost_against_grid_keeps_one_setting(run, monkeypatch):
    for shape in ("16x16", "32x32"):
        run.add(OTT, [0.5], shape=shape, setting="rough")
        run.add(OTT, [0.25], shape=shape, setting="fine", headline=False)
    arguments = summarise(load(run.folder).solves), "grid", "side", "cells a side"
    assert drawn_lines(monkeypatch, curves.cost_against, *arguments) == [[25, 25], [50, 50]]
