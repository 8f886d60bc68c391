"""The report as one HTML file that loads nothing else."""

import base64
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from geonet_bench.report.document import MISSING, Findings, Plot, Section
from geonet_bench.report.markup import folds, is_numeric


def html_page(title: str, lead: str, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.tests["findings"] = lambda block: isinstance(block, Findings)
    environment.tests["plot"] = lambda block: isinstance(block, Plot)
    template = files("geonet_bench.report").joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        title=title, lead=lead, sections=sections, folds=folds, numeric=is_numeric, missing=MISSING
    )
