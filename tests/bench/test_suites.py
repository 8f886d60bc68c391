from collections import Counter

import pytest

from geonet_bench.families.catalogue import FAMILIES
from geonet_bench.plan import Options, make_plan, row_key
from geonet_bench.report.sections.headline import CASES
from geonet_bench.results import Study, parse_shape
from geonet_bench.solvers.spec import BUILT_IN
from geonet_bench.suite import SHIPPED, locate_suite, read_suite

CASE = "[[cases]]\nfamily = 'warp'\npairs = 1\nsolvers = ['cross-fade']\n"


def planned(name):
    tasks = make_plan(read_suite(locate_suite(name)), Options(SHIPPED))
    return [job.row for task in tasks for job in task.jobs]


@pytest.mark.parametrize("name", ["smoke", "standard", "full"])
def test_shipped_suites_run_every_solver_and_no_solve_twice(name):
    rows = planned(name)
    assert {row.solver for row in rows} == set(BUILT_IN)
    assert len(set(map(row_key, rows))) == len(rows)


def test_full_suite_has_every_family_and_study_and_fifty_pairs_for_the_posters_tables():
    rows = planned("full")
    assert {row.family for row in rows} == set(FAMILIES)
    assert {study for row in rows for study in row.study.split()} == set(Study)
    counts = Counter(
        (row.family, row.variant) for row in rows if row.solver == "geonet-paper" and row.headline
    )
    assert counts["cifar", ""] >= 50
    assert all(counts["gmm2d-poster", f"k0={k0},k1=2"] >= 50 for k0 in (3, 4, 5))


def test_each_headline_figure_of_the_full_suite_has_enough_pairs_and_so_has_pot():
    counts = Counter(
        (f"{row.family} {row.input_shape}", row.solver)
        for row in planned("full")
        if row.headline and row.input_shape == row.output_shape
    )
    for case in CASES:
        solid = len(parse_shape(case.split()[1])) == 3
        pot = max(counts[case, "pot-debiased"], counts[case, "pot-multiscale"])
        assert counts[case, "geonet-auto"] >= counts[case, "ott-barycenter"] >= (8 if solid else 20)
        assert solid or pot == counts[case, "ott-barycenter"]


def test_sweeps_multiply_and_shared_solves_list_their_studies(tmp_path):
    path = tmp_path / "suite.toml"
    path.write_text("""version = 1
        lineups.ott = [
            { solver = "ott-bridge", settings = { epsilon = [0.1, 0.2], dtype = ["a", "b"] } }]
        cases = [
            { study = "epsilon", family = "warp", pairs = 1, solvers = [
                { solver = "ott-bridge", settings = { epsilon = 0.2, dtype = "b" } }] },
            { family = "warp", pairs = 5, solvers = [{ solver = "ott", pairs = 1 }] },
        ]""")
    (task,) = make_plan(read_suite(path), Options(tmp_path))
    assert [(job.row.setting, job.row.study) for job in task.jobs if job.row.headline] == [
        ("dtype=a,epsilon=0.1", "accuracy")
    ]
    assert [job.row.study for job in task.jobs] == ["epsilon accuracy"] + ["accuracy"] * 3


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("timeuot_s = 3\n" + CASE, "unknown key 'timeuot_s'; did you mean 'timeout_s'"),
        (CASE + CASE + "inptu = '8x8'", "cases #2: unknown key 'inptu'"),
        (CASE.replace("cross-fade", "crosfade"), "solver 'crosfade'; did you mean 'cross-fade'"),
        (CASE.replace("warp", "wrap"), "unknown family 'wrap'"),
        (CASE.replace("1", "0"), "pairs: Input should be greater"),
        (CASE + "input = '32 by 32'", "'32 by 32' is not a grid"),
        (CASE + "input = '9000x9000'", "more than the limit"),
        (CASE + "output = '64x128'", "same proportions"),
        (CASE.replace("warp", "torn") + "input = '8x8x8'", "torn has no 3-D pairs"),
        (CASE.replace("warp", "gmm2d") + "input = '512x512'", "closed form"),
        (CASE.replace("'cross-fade'", "{solver='cross-fade', settings={solve_in=1}}"), "solve_in"),
        (CASE.replace("'cross-fade'", "{solver='cross-fade', settings={solve_on=1}}"), "is 1"),
        (CASE.replace("cross-fade", "absent:solver"), "No module named 'absent'"),
        (CASE.replace("cross-fade", "math:pi"), "neither a function"),
        (CASE.replace("cross-fade", "mine:truth"), "'truth' of mine:truth is taken"),
        (CASE + "pairs = 2", "not valid TOML"),
    ],
)  # fmt: skip
def test_a_faulty_suite_is_refused_by_name_before_anything_runs(bench, tmp_path, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        bench(text)
    assert not (tmp_path / "out").exists()


def test_a_suite_of_another_version_is_refused(tmp_path):
    (tmp_path / "new.toml").write_text("version = 2\n" + CASE)
    with pytest.raises(ValueError, match="version = 1"):
        read_suite(tmp_path / "new.toml")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"only": ("cross-fad",)}, "did you mean 'cross-fade'"),
        ({"plugins": ("mine",)}, "module:name"),
        ({"device": "abacus"}, "'abacus' cannot be used"),
    ],
)
def test_faulty_options_are_refused(bench, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        bench(CASE, **options)
