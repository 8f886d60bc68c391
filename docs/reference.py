"""Write reference.md from the public signatures and docstrings: `./run reference`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

import geonet

PAGE = Path(__file__).with_name("reference.md")
ORDER = (
    "geodesic",
    "geodesics",
    "Geodesic",
    "barycenter",
    "Barycenter",
    "distances",
    "resample",
    "ConvergenceError",
)
INTRODUCTION = """\
<!-- Generated from the docstrings by `./run reference`. Edit those, not this page. -->

# Reference

Everything that `geonet` exports. [The interface](interface.md) gives the conventions that all of it
shares. The examples follow `import geonet` and `import numpy as np`."""


def public() -> dict[str, Any]:
    """Return each export and, after a class, each of its methods and properties, by name."""
    found = {}
    for name in sorted(geonet.__all__, key=ORDER.index):
        found[name] = export = getattr(geonet, name)
        if inspect.isclass(export):
            found |= {f"{name}.{k}": x for k, x in vars(export).items() if not k.startswith("_")}
    return found


def parameters(item: Any) -> dict[str, inspect.Parameter]:
    listed = inspect.signature(item).parameters if inspect.isfunction(item) else {}
    return {name: parameter for name, parameter in listed.items() if name != "self"}


def sections(item: Any) -> list[griffe.DocstringSection]:
    # With these options "Returns:" is one paragraph, in which a colon names nothing.
    return griffe.Docstring(item.__doc__ or "").parse(
        "google", warnings=False, returns_multiple_items=False, returns_named_value=False
    )


def heading(name: str, item: Any) -> str:
    """GitHub's anchors ignore case, so a word tells `Geodesic` from `geodesic`."""
    return (
        f"## class {name}" if inspect.isclass(item) else f"{'###' if '.' in name else '##'} {name}"
    )


def link(name: str, item: Any) -> str:
    anchor = heading(name, item).lstrip("# ").lower().replace(" ", "-").replace(".", "")
    return f"[`{name}`](#{anchor})"


def signature(name: str, item: Any) -> str:
    """Return the call with its defaults; the types are in the table of arguments."""
    if isinstance(item, property):
        return f"{name}: {inspect.get_annotations(item.fget)['return']}"
    plain = [x.replace(annotation=x.empty) for x in parameters(item).values()]
    return f"{name}{inspect.Signature(plain)} -> {inspect.get_annotations(item)['return']}"


def table(titles: list[str], rows: list[list[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def markdown(section: griffe.DocstringSection, item: Any) -> str:
    match section:
        case griffe.DocstringSectionText(value=text):
            return text
        case griffe.DocstringSectionParameters(value=entries):
            types = {name: f"`{x.annotation}`" for name, x in parameters(item).items()}
            rows = [[f"`{x.name}`", types[x.name], x.description] for x in entries]
            return table(["Argument", "Type", "Meaning"], rows)
        case griffe.DocstringSectionAttributes(value=entries):
            return table(
                ["Attribute", "Meaning"], [[f"`{x.name}`", x.description] for x in entries]
            )
        case griffe.DocstringSectionReturns(value=[result]):
            return f"**Returns:** {result.description}"
        case griffe.DocstringSectionRaises(value=entries):
            return table(
                ["Raises", "When"], [[f"`{x.annotation}`", x.description] for x in entries]
            )
        case griffe.DocstringSectionExamples(value=[(_, example)]):
            return f"```pycon\n{example}\n```"
    raise ValueError(f"{item} has a {section.kind.value} section that this script cannot write.")


def blocks() -> Iterator[str]:
    items = public()
    yield " · ".join(f"`{name}`" for name in items if "." not in name)
    for name, item in items.items():
        yield heading(name, item)
        if not inspect.isclass(item):
            yield f"```text\n{signature(name, item)}\n```"
        yield from (markdown(section, item) for section in sections(item))


def page() -> str:
    """In a docstring a public name in single backticks is a link, and double ones mark code."""
    links = {name: link(name, item) for name, item in public().items()}
    body = re.sub(r"(?<!`)`([\w.]+)`(?!`)", lambda x: links.get(x[1], x[0]), "\n\n".join(blocks()))
    return f"{INTRODUCTION}\n\n{re.sub(r'(?<!`)``(?!`)', '`', body)}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
