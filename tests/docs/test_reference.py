"""The public docstrings, and the page that is made from them."""

import doctest
import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import geonet

reference = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "docs/reference.py")))
PUBLIC = reference.public()


def test_the_page_is_up_to_date():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), (
        "docs/reference.md is out of date. Regenerate it with `./run reference`."
    )


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_prints_what_it_shows(name):
    names = {"geonet": geonet, "np": np}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_a_function_describes_each_argument_its_result_and_its_errors(name):
    sections = {part.kind.value: part.value for part in reference.sections(PUBLIC[name])}
    assert [x.name for x in sections["parameters"]] == list(reference.parameters(PUBLIC[name]))
    assert {"returns", "raises"} <= set(sections)
