"""What a report is made of. All its strings are plain text, which each format escapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Table:
    name: str  # of its files, and its LaTeX label
    title: str
    note: str
    cells: pd.DataFrame  # each a `Cell`, a string or missing
    fold: str | None = None  # pages fold the rows by this column
    best: Sequence[str] = ()  # the columns in which LaTeX sets the lowest figure in bold
    among: str | None = None  # only rows that agree in this column compete for that
    width: int = 48  # LaTeX wraps a cell of more characters


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    png: bytes
    pdf: bytes
    folded: bool = False


@dataclass(frozen=True)
class Findings:
    sentences: Sequence[str]
    title: str = ""


Block = Table | Plot | Findings
Blocks = Iterator[Block | None]


def is_empty(block: Block) -> bool:
    if isinstance(block, Table):
        return block.cells.empty
    return isinstance(block, Findings) and not block.sentences
