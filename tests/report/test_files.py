import csv
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt

from geonet_bench.report.build import build_report
from geonet_bench.report.console import print_summary
from geonet_bench.report.roster import AUTO, CLASSICAL, OPERATOR, OTT
from geonet_bench.results import TRUTH, Fields, ModelInfo, write_fields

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
    build_report(run.folder)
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
    print_summary(run.folder)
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
    build_report(run.folder)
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
    build_report(run.folder)
    assert "cifar 32x32" in read(run, "headline.md")
    assert plots(run) == {"error-against-time", "error-against-t"}


@pytest.mark.parametrize("status", [None, "crashed", "unavailable"])
def test_a_run_with_no_frames_says_so(run, status, capsys):
    run.describe(finished=False)
    if status:
        run.add(AUTO, [None], status=status, message="why", study="accuracy grid transfer unseen")
    build_report(run.folder)
    print_summary(run.folder)
    assert "No solver can be ranked" in capsys.readouterr().out
    assert "did not finish" in read(run, "report.md")
    assert ("| why |" in read(run, "report.md")) == bool(status)
    assert not plots(run)


def test_rebuilding_gives_the_same_bytes(run):
    run.add(AUTO, [0.001] * 4, [1, 2, 3, 4])
    run.add(OTT, [0.002] * 4, 9)
    build_report(run.folder)
    first = read(run, "report.html")
    build_report(run.folder)
    assert read(run, "report.html") == first
