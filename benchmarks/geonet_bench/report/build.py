"""Assemble a run's report and write it in every format."""

from pathlib import Path

from geonet_bench.report import accuracy, markup, networks, speed, studies
from geonet_bench.report.answers import answers
from geonet_bench.report.document import Findings, Plot, Row, Section, Table, duration, section
from geonet_bench.report.entries import gather
from geonet_bench.report.headline import headline_table
from geonet_bench.report.page import html_page
from geonet_bench.report.plots import curves, frames, maps
from geonet_bench.report.plots.style import styled
from geonet_bench.report.poster import poster_tables, published_findings
from geonet_bench.report.roster import PUBLISHED
from geonet_bench.results import Run, RunInfo, Study, read_fields, read_run, read_samples

LEAD = (
    "A case is a family of pairs of densities on one grid. An error is the L1 distance from the "
    "true geodesic at the worst of t = 0, 0.25, 0.5, 0.75 and 1, averaged over pairs. Two "
    "densities differ by 200 % at most; a network's raw output, which is what is scored, can by "
    "more. A time is the median for those five frames. A peer is any solver but the GeONets. "
    "Every table is also in tables/ as Markdown, CSV and LaTeX."
)


def build_report(folder: Path) -> None:
    """Write report.md, report.html, headline.md, tables/ and plots/ from a run's saved files."""
    run = read_run(folder)
    with styled():
        sections = [found for found in _sections(run) if found.blocks]
    title = f"geonet-bench: the {run.info.suite} suite"
    texts = {
        "report.md": markup.markdown_page(title, LEAD, sections),
        "report.html": html_page(title, LEAD, sections),
        "headline.md": "No solver gave frames.\n",
    }
    for name in ("tables", "plots"):
        (folder / name).mkdir(exist_ok=True)
    for block in (block for found in sections for block in found.blocks):
        if isinstance(block, Plot):
            (folder / "plots" / f"{block.name}.png").write_bytes(block.png)
        elif isinstance(block, Table):
            texts[f"tables/{block.name}.md"] = markup.markdown_table(block)
            texts[f"tables/{block.name}.csv"] = markup.csv_table(block)
            texts[f"tables/{block.name}.tex"] = markup.latex_table(block)
    texts["headline.md"] = texts.get("tables/headline.md", texts["headline.md"])
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def _sections(run: Run) -> list[Section]:
    found, models = gather(run), run.info.models
    main, transfer = found[Study.ACCURACY], found[Study.TRANSFER]
    convergence = found[Study.CONVERGENCE]
    return [
        section(
            "Answers",
            *answers(found, models),
            Findings(_caveats(run), "Limits of this run"),
            headline_table(main, models),
            speed.fastest_table(main),
            curves.error_against_time(main),
        ),
        section(
            "Speed",
            speed.target_table(found),
            speed.dominance_table(main),
            speed.matched_table(main),
            speed.runtime_table(main + found[Study.BATCH]),
        ),
        section(
            "Accuracy",
            accuracy.l1_table(main),
            curves.error_against_t(main),
            accuracy.w2_table(main),
            accuracy.failure_table([entry for entries in found.values() for entry in entries]),
        ),
        section("Frames", *frames.strips(read_samples(run.folder))),
        section(
            "What the networks buy",
            networks.gain_table(main),
            networks.training_table(models),
            networks.payback_table(main, models),
            curves.training_curves(models),
        ),
        section(
            "Out of distribution",
            Findings(networks.unseen_findings(found, models)),
            maps.unseen_map(networks.learned(found), models),
            networks.unseen_table(found, models),
        ),
        section(
            "The GeONet poster's tables",
            Findings(list(published_findings(main, PUBLISHED, models))),
            *poster_tables(main),
            frames.learned_fields(read_fields(run.folder)),
        ),
        section(
            "Resolution transfer",
            Findings(studies.transfer_findings(transfer)),
            maps.transfer_maps(transfer),
            studies.transfer_table(transfer),
        ),
        section(
            "Scaling",
            Findings(studies.grid_findings(found[Study.GRID])),
            curves.cost_against_grid(found[Study.GRID]),
            studies.cost_table("grid", "Cost against grid size", found[Study.GRID]),
            curves.cost_against_dimension(found[Study.DIMENSION]),
            studies.cost_table("dimension", "Cost against dimension", found[Study.DIMENSION]),
            curves.cost_against_epsilon(found[Study.EPSILON]),
            studies.cost_table("epsilon", "Cost against epsilon", found[Study.EPSILON]),
        ),
        section(
            "The references",
            Findings(studies.convergence_findings(convergence)),
            studies.convergence_table(convergence),
            studies.reference_table(run.references),
        ),
        section("The run", _run_table(run.info)),
    ]


def _caveats(run: Run) -> list[str]:
    hosts = set(run.solves["host"]) - {""}
    caveats = list(run.info.notes)
    if not run.info.finished:
        caveats.append("The run did not finish, so some solves are missing; --resume adds them.")
    if len(hosts) > 1:
        caveats.append(
            f"Solves ran on {len(hosts)} hosts. Times are compared within a host only, so some "
            "comparisons use fewer pairs or leave solvers out."
        )
    return caveats


def _run_table(info: RunInfo) -> Table:
    facts = {
        "Started": info.started,
        "Duration": duration(info.seconds),
        "Commit": info.commit or "unknown",
        "Hardware": ", ".join(f"{name}: {value}" for name, value in info.hardware.items()),
        "Threads for each solver": info.threads,
        "Limits of a solve": f"{info.timeout_s:g} s and {info.memory_gb:g} GB",
        "Seed": info.seed,
        "Versions": ", ".join(f"{name} {version}" for name, version in info.versions.items()),
    }
    rows: list[Row] = [{"Item": name, "Value": str(value)} for name, value in facts.items()]
    return Table("run", "Conditions", "run.json also holds the checkpoints' hashes.", rows)
