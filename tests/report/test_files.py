import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from geonet_bench.cli import app
from geonet_bench.report.build import build_report
from geonet_bench.report.console import print_summary
from geonet_bench.report.markup import latex_table
from geonet_bench.report.roster import AUTO, CLASSICAL, OPERATOR, PAPER
from geonet_bench.report.solves import load
from geonet_bench.results import TRUTH, Fields, ModelInfo, write_fields

OTT = "ott-barycenter"
NAME = r"=<i>a|b</i> $x^$ *c* [/d](e) \f{g}%#&_"
FAMILY = "../<u>mine</u>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def read(run, name):
    return (run.folder / name).read_text(encoding="utf-8")


def plots(run):
    return {path.stem for path in (run.folder / "plots").iterdir()}


def test_users_names_stay_text_everywhere(run, capsys):
    run.describe(suite=NAME, notes=[NAME])
    run.add(NAME, [0.001, 0.002], family=FAMILY)
    run.add(AUTO, [0.01, None], family=FAMILY, message=NAME + "\n# heading")
    run.sample(TRUTH, FAMILY)
    run.sample(NAME, FAMILY)
    build_report(load(run.folder))
    markdown = MarkdownIt().enable("table").render(read(run, "report.md"))
    for page in (Page(read(run, "report.html")), Page(markdown)):
        assert NAME in page.texts
        assert not page.tags & {"i", "u", "em"}
        assert "e" not in page.links
    rows = list(csv.DictReader(read(run, "tables/l1.csv").splitlines()))
    assert (rows[1]["Solver"], float(rows[1]["Worst"])) == ("'" + NAME, 0.0015)
    latex = read(run, "tables/l1.tex")
    assert r"\$x\textasciicircum{}\$ {*}c{*} {[}/d{]}(e) \textbackslash{}f\{g\}\%\#\&\_" in latex
    assert len(plots(run)) == 3
    assert all(re.fullmatch("[a-z0-9-]+", name) for name in plots(run))
    print_summary(load(run.folder))
    assert "[/d](e)" in capsys.readouterr().out


def test_every_study_is_drawn_and_the_page_loads_nothing_else(run):
    history = [{"step": k, "seconds": k, "loss": 1 / k, "continuity": 0.0} for k in (1, 2)]
    record = {"seconds": 60, "history": history}
    run.describe(models={"net": ModelInfo(sha256="", parameters=9, families=[], record=record)})
    everywhere = "accuracy transfer grid dimension epsilon unseen convergence batch"
    run.add(OPERATOR, [0.01], model="net", study=everywhere)
    run.add(OTT, [0.0], epsilon=1e-3, study=everywhere)
    run.add(CLASSICAL, [0.02], setting="enlarge=True", output_shape="64x64", study="transfer")
    run.add(CLASSICAL, [0.01], shape="64x64", study="transfer")
    for shape in ((9,), (4, 9), (3, 4, 5)):
        run.sample(TRUTH, "warp", shape)
        run.sample(OTT, "warp", shape)
    scalar = np.random.default_rng(0).random((5, 8, 8))
    write_fields(run.folder, Fields("net", "gmm2d", scalar, scalar, np.zeros((5, 2, 8, 8))))
    build_report(load(run.folder))
    assert plots(run) == {
        *("error-against-time", "error-against-t", "transfer", "unseen", "training"),
        *(f"cost-against-{name}" for name in ("grid", "dimension", "epsilon")),
        *("frames-warp-9", "frames-warp-4x9", "frames-warp-3x4x5", "learned-fields"),
    }
    links = Page(read(run, "report.html")).links
    assert sum(link.startswith("data:image/png") for link in links) == len(plots(run))
    assert all(link.startswith(("data:", "#")) for link in links)


def test_cifar_is_scored_but_never_pictured(run):
    run.add(AUTO, [0.005], family="cifar")
    run.sample(TRUTH, "cifar")
    ones = np.ones((5, 8, 8))
    write_fields(run.folder, Fields("net", "cifar", ones, ones, np.ones((5, 2, 8, 8))))
    build_report(load(run.folder))
    assert "cifar 32x32" in read(run, "headline.md")
    assert plots(run) == {"error-against-time", "error-against-t"}


@pytest.mark.parametrize("status", [None, "crashed", "unavailable"])
def test_a_run_with_no_frames_says_so(run, status, capsys):
    run.describe(finished=False)
    if status:
        run.add(AUTO, [None], status=status, message="why", study="accuracy grid transfer unseen")
    build_report(load(run.folder))
    print_summary(load(run.folder))
    assert "No solver can be ranked" in capsys.readouterr().out
    assert "did not finish" in read(run, "report.md")
    assert ("| why |" in read(run, "report.md")) == bool(status)
    assert not plots(run)


def test_rebuilding_gives_the_same_bytes(run):
    run.add(AUTO, [0.001] * 4, [1, 2, 3, 4])
    run.add(OTT, [0.002] * 4, 9)
    build_report(load(run.folder))
    first = {path: path.read_bytes() for path in run.folder.rglob("*.*")}
    build_report(load(run.folder))
    assert all(path.read_bytes() == data for path, data in first.items())


def test_every_plot_is_also_a_pdf_with_no_type_3_font(run):
    run.add(AUTO, [0.001])
    build_report(load(run.folder))
    assert len(plots(run)) == 2
    for name in plots(run):
        pdf = (run.folder / "plots" / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf


def test_latex_has_a_label_and_the_best_of_each_case_in_bold(run):
    for family, errors in (("gmm2d", (0.02, 0.03, 0.02)), ("torn", (0.09, 0.08, 0.5))):
        for solver, error, seconds in zip((AUTO, OTT, "a_b"), errors, (3, 2, 1), strict=True):
            run.add(solver, [error], seconds, family=family)
    build_report(load(run.folder))
    runtime, headline = (read(run, f"tables/{name}.tex") for name in ("runtime", "headline"))
    bold = [r"2.00 \%", r"2.00 \%", "1.00 s", r"8.00 \%", "1.00 s"]
    assert re.findall(r"\\textbf{(.*?)}", runtime) == bold
    assert re.findall(r"\\textbf{(\S+)", headline) == ["2.00", "8.00", "2.00"]
    assert all(part in runtime for part in (r"\label{tab:runtime}", r"\toprule", r"a\_b"))


def test_no_file_holds_an_absolute_path_and_checkpoints_stay_apart(run, capsys):
    paths = [f"/home/ann/my runs/{name}/net.safetensors" for name in "ab"]
    record = {"seconds": 60, "data": "/home/ann/my scans/lungs"}
    model = ModelInfo(sha256="", parameters=9, families=[], record=record)
    run.describe(models=dict.fromkeys(paths, model), notes=["No file in /home/ann/cifar."])
    for path in paths:
        run.add(OPERATOR, [0.01], model=path, setting=f"model={path}", study="accuracy unseen")
    run.add(OTT, [0.02, None], 2, message="OSError: '/home/ann/x y/z.npy', see https://a.org/b/c")
    build_report(load(run.folder))
    print_summary(load(run.folder))
    files = [*run.folder.glob("report.*"), *run.folder.glob("tables/*")]
    assert not any(
        "/ann" in text for text in [capsys.readouterr().out, *map(Path.read_text, files)]
    )
    for kept in ("model=a/net.safetensors", "model=b/net.safetensors", "lungs", "a.org/b/c"):
        assert kept in read(run, "report.html")


def test_the_command_takes_a_focus_with_a_label_and_never_says_our(run):
    for solver in (AUTO, OPERATOR, CLASSICAL, PAPER, OTT):
        run.add(solver, [0.01], 2)
    run.add("mine", [0.001])
    options = ["--focus", "module:mine", "--label", "Flow 2", "--training-minutes", "1"]
    result = CliRunner().invoke(app, ["report", str(run.folder), *options])
    assert "Use Flow 2" in result.output
    assert "after 60 queries" in read(run, "report.md")
    assert not re.search(r"\b(ours?|mine)\b", read(run, "report.md"), re.IGNORECASE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--focus", "mien"], "has no solver 'mien'; it has mine, geonet-auto"),
        (["--focus", "mine", "--label", AUTO], "another solver's name"),
        (["--label", "Flow"], "given with --focus"),
    ],
)
def test_a_wrong_focus_is_refused_before_anything_is_written(run, options, message):
    run.add("mine", [0.001])
    run.add(AUTO, [0.001])
    result = CliRunner().invoke(app, ["report", str(run.folder), *options])
    assert message in str(result.exception)
    assert not (run.folder / "report.md").exists()


def test_a_long_latex_table_continues_under_labels_of_its_own(run):
    for k in range(40):
        run.add(OTT, [None], setting=f"k={k}")
    build_report(load(run.folder))
    latex = read(run, "tables/l1.tex")
    assert re.findall(r"\\label{(.*?)}", latex) == ["tab:l1", "tab:l1-2"]
    assert re.findall(r"k=(\d+)", latex) == list(map(str, range(40)))


def test_a_row_on_fewer_and_easier_pairs_is_not_bold(run):
    run.add(AUTO, [0.01, 0.09])
    run.add(OTT, [0.03, 0.11])
    run.add(OTT, [0.02], setting="rough", headline=False)
    [table] = (b for b in run.blocks("Speed") if getattr(b, "name", "") == "runtime")
    assert re.findall(r"\\textbf{(.*?)}", latex_table(table)) == [r"5.00 \%"]


def test_latex_wraps_a_long_setting_between_its_parts(run):
    run.add(OTT, [0.01], setting="dtype=float32,epsilon=6.25e-05,refine=4,tolerance=0.00025")
    [table] = (b for b in run.blocks("Speed") if getattr(b, "name", "") == "runtime")
    assert r"epsilon=6.25e-05,\\refine=4, tolerance=0.00025)" in latex_table(table)
