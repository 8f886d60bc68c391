"""Assemble a run's report and write it in every format."""

from geonet_bench.report import markup
from geonet_bench.report.document import Plot, Table, is_empty
from geonet_bench.report.plots.style import styled
from geonet_bench.report.sections import accuracy, answers, networks, poster, speed, stacks, studies
from geonet_bench.report.solves import Results

SECTIONS = {
    "Answers": answers.section,
    "Speed": speed.section,
    "Accuracy": accuracy.section,
    "Frames": accuracy.frames,
    "Barycenters and distance matrices": stacks.section,
    "What the networks buy": networks.section,
    "Out of distribution": networks.unseen,
    "The GeONet poster's tables": poster.section,
    "Resolution transfer": studies.transfer,
    "Scaling": studies.scaling,
    "The references": studies.references,
    "The run": studies.conditions,
}
LEAD = (
    "A case is a family of pairs of densities on one grid. An error is the L1 distance from the "
    "true geodesic at the worst of t = 0, 0.25, 0.5, 0.75 and 1, averaged over pairs. Raw "
    "output is scored, so an error can pass 200 %, the most by which two densities differ. A time "
    "is the median for those five frames. A solver's headline setting is the one that stands for "
    "it on a case, and may differ between cases. The comparisons are about {focus}; its "
    "peers are the other solvers, but no GeONet is a peer of another. "
    "Every table is also in tables/ as Markdown, CSV and LaTeX, and every plot in plots/ as PDF."
)


def build_report(results: Results) -> None:
    """Write report.md, report.html, headline.md, tables/ and plots/ into the run's folder."""
    with styled():
        sections = {
            heading: blocks
            for heading, section in SECTIONS.items()
            if (blocks := [block for block in section(results) if block and not is_empty(block)])
        }
    page = f"geonet-bench: the {results.run.info.suite} suite", LEAD.format(focus=results.focus)
    files: dict[str, str | bytes] = {
        "report.md": markup.markdown_page(*page, sections),
        "report.html": markup.html_page(*page, sections),
    }
    for block in (block for blocks in sections.values() for block in blocks):
        if isinstance(block, Plot):
            files[f"plots/{block.name}.png"] = block.png
            files[f"plots/{block.name}.pdf"] = block.pdf
        elif isinstance(block, Table):
            files[f"tables/{block.name}.md"] = markup.markdown_table(block)
            files[f"tables/{block.name}.csv"] = markup.csv_table(block)
            files[f"tables/{block.name}.tex"] = markup.latex_table(block)
    files["headline.md"] = files.get("tables/headline.md", "No solver gave frames.\n")
    for name in ("tables", "plots"):
        (results.run.folder / name).mkdir(exist_ok=True)
    for name, data in files.items():
        (results.run.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
