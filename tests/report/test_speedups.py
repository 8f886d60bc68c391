import re

from geonet_bench.report.roster import AUTO, CLASSICAL
from geonet_bench.report.solves import Focus

OTT, BB = "ott-barycenter", "benamou-brenier"


def test_a_peer_gains_nothing_from_running_on_the_easy_pairs_only(run):
    run.add(AUTO, [0.001, 0.001, 0.09, 0.09], [1, 1, 9, 9])
    run.add(OTT, [0.004, 0.004], 2)
    assert "No setting of any peer is both" in run.said()
    assert run.table("Speed", "matched", "As accurate", "Speed-up") == [("no", "2.00x")]


def test_matched_accuracy_takes_the_fastest_peer_that_is_as_good(run):
    run.add(AUTO, [0.01] * 9, 1)
    run.add("ott-bridge", [0.02] * 9, 2)
    run.add(BB, [0.009] * 9, range(4, 13))
    run.add(OTT, [0.001] * 9, 50)
    [(peer, speedup)] = run.table("Speed", "matched", "Peer", "Speed-up")
    middle, low, high = map(float, re.findall(r"[\d.]+", speedup))
    assert (peer, middle) == (BB, 8)
    assert 4 < low < middle < high < 12


def test_an_interval_needs_eight_pairs(run):
    run.add(AUTO, [0.01] * 8, 1)
    run.add(OTT, [0.01] * 8, 3)
    run.add(BB, [0.01] * 7, 2)
    assert run.table("Speed", "most-accurate", "Speed-up") == [
        ("3.00x (3.00 to 3.00)",),
        ("2.00x",),
    ]


def test_a_peers_settings_are_ranked_on_the_pairs_that_all_of_them_ran(run):
    run.add(AUTO, [0.001, 0.1], 1)
    run.add(OTT, [0.003, 0.1], 5)
    run.add(OTT, [0.002], 70, setting="fine", headline=False)
    run.add(BB, [0.002, 0.5], 9)
    run.add(BB, [0.003], 4, setting="rough", headline=False)
    found = run.table("Speed", "most-accurate", "Peer", "Speed-up")
    assert found == [(f"{OTT} (fine)", "70.0x"), (BB, "9.00x")]


def test_the_fastest_peer_within_twice_the_error_is_named_or_none(run):
    run.add(AUTO, [0.01], 1)
    run.add("cross-fade", [0.021], 0.1)
    run.add(OTT, [0.011], 50)
    run.add(OTT, [0.019], 4, setting="rough", headline=False)
    run.add(AUTO, [0.01], family="torn")
    run.add(OTT, [0.5], family="torn")
    assert run.table("Speed", "within-twice", "Peer") == [(f"{OTT} (rough)",), ("none",)]
    assert f"on 1 of 2 cases. Against the fastest that does, {AUTO} is faster on" in run.said()
    assert "gmm2d 32x32 (4.00x)" in run.said()


def test_no_time_is_compared_across_hosts(run):
    run.add(AUTO, [0.001] * 2, 1)
    run.add(OTT, [0.002] * 2, 100, host="b")
    assert not run.table("Speed", "matched", "Speed-up")
    assert run.table("Answers", "headline", "gmm2d 32x32")[1] == ("0.20 % / timed elsewhere",)
    run.add(AUTO, [0.001], 20, first=2, host="b")
    run.add(OTT, [0.002], 100, first=2, host="b")
    assert run.table("Speed", "matched", "Speed-up") == [("5.00x",)]


def test_a_gain_from_a_disturbed_timing_is_marked(run):
    run.add(AUTO, [0.01] * 4, 1, waiting=0.01)
    run.add(OTT, [0.01] * 4, 50, waiting=0.9)
    run.add(BB, [0.01] * 3, 2, waiting=0.01)
    run.add(BB, [0.01], 90, first=3, waiting=0.9)
    assert run.table("Speed", "most-accurate", "Peer's result", "Speed-up") == [
        ("1.00 % / 50.0 s (busy)", "50.0x (busy)"),
        ("1.00 % / 2.00 s", "2.00x"),
    ]
    assert "Other load disturbed 5 of 12 timings" in run.said()


def test_an_outside_focus_has_the_geonets_as_peers_under_its_own_label(run):
    run.add(AUTO, [0.001], 1)
    run.add(CLASSICAL, [0.003], 6)
    run.add("mine", [0.004], 2)
    focus = Focus("mine", "Flow", training_s=400)
    said = run.said(focus=focus)
    assert "Flow errs by 0.40 %" in said
    assert f"more accurate than Flow on 1 of 1 case: gmm2d 32x32 ({AUTO})" in said
    assert "needs no training, training Flow pays back on 1 of 1 case, after 100 queries" in said
    found = run.table("Speed", "most-accurate", "Peer", "Speed-up", focus=focus)
    assert found == [(AUTO, "0.50x"), (CLASSICAL, "3.00x")]
    assert run.table("Speed", "dominance", "Its lead", focus=focus) == [("2.00x",)]
    assert run.table("Answers", "headline", "Solver", focus=focus)[0] == ("Flow",)


def test_a_slower_setting_of_the_same_accuracy_does_not_raise_the_speed_up(run):
    run.add(AUTO, [0.001], 1)
    run.add(OTT, [0.00999], 90)
    run.add(OTT, [0.01], 50, setting="warm", headline=False)
    run.add(OTT, [0.011], 5, setting="rough", headline=False)
    assert run.table("Speed", "most-accurate", "Peer", "Speed-up") == [(f"{OTT} (warm)", "50.0x")]


def test_with_no_peer_as_accurate_a_slow_one_that_ties_does_not_raise_the_speed_up(run):
    run.add(AUTO, [0.001], 1)
    run.add("pot-debiased", [0.00999], 900)
    run.add(OTT, [0.01], 50)
    run.add(BB, [0.011], 5)
    assert run.table("Speed", "matched", "Peer", "Speed-up") == [(OTT, "50.0x")]


def test_a_barycenter_is_compared_with_the_faster_of_tied_settings_on_shared_problems(run):
    run.add(AUTO, [0.001], 1, study="barycenter", cpu_s=1)
    run.add(AUTO, [0.001] * 2, 9, first=1, study="barycenter", cpu_s=9)
    run.add(OTT, [0.00999] * 3, 90, study="barycenter", cpu_s=90)
    run.add(OTT, [0.01], 4, setting="warm", headline=False, study="barycenter", cpu_s=6)
    said = run.said("Barycenters and distance matrices")
    assert "4.00x the wall time and 6.00x the CPU time" in said


def test_a_run_without_the_default_method_is_about_its_outside_solver(run):
    run.add("cross-fade", [0.1], 1)
    run.add("mine", [0.02], 2)
    assert run.table("Speed", "most-accurate", "Peer", "Speed-up") == [("cross-fade", "0.50x")]


def test_the_smallest_gain_is_named_as_well_as_the_largest(run):
    for seconds in range(2, 9):
        run.add(AUTO, [0.01], 1, family=f"f{seconds}")
        run.add(OTT, [0.01], seconds, family=f"f{seconds}")
    assert "faster on 7 cases, from f2 32x32 (2.00x) to f8 32x32 (8.00x)." in run.said()
