"""One look for every figure."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from PIL import Image

from geonet_bench.report.cells import printable
from geonet_bench.report.document import Plot
from geonet_bench.report.roster import look, rank

MOST_PANELS = 40
PANEL, LARGE_PANEL = (2.8, 2.6), (3.9, 3.1)  # inches, with the room for a panel's labels


def short(text: object, width: int = 34) -> str:
    line = printable(text)
    return line if len(line) <= width else line[: width - 3] + "..."


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style inside the block only. Labels are never read as mathematics."""
    settings = {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper"),
        "font.family": "DejaVu Sans",
        "grid.color": "#e8e8e8",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "text.parse_math": False,
        "text.usetex": False,
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        # A fixed place spares Matplotlib from measuring every tick label to find one.
        "axes.titley": 1.0,
    }
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def panels(
    titles: Iterable[object],
    x: str,
    y: str,
    solvers: pd.DataFrame | None = None,
    across: int = 4,
    large: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a panel for each title, above a legend of the solvers.

    The margins are fixed, because an automatic layout would draw every figure twice.
    """
    names = list(titles)
    labels = {} if solvers is None else dict(solvers[["solver", "label"]].to_numpy())
    wide, tall = LARGE_PANEL if large else PANEL
    columns = min(across, len(names))
    rows, width = math.ceil(len(names) / columns), max(wide * columns, 5.0) + 0.35
    per_line = int(width // 1.55)
    height = tall * rows + 0.2 * math.ceil(len(labels) / per_line) + 0.15 * bool(labels) + 0.1
    figure = Figure(figsize=(width, height), dpi=100)
    cell, inner, axes = (width - 0.35) / columns, tall - 0.92 - 0.15 * large, []
    for k, name in enumerate(names):
        left, top = 0.75 + k % columns * cell, 0.52 + k // columns * tall
        box = left / width, 1 - (top + inner) / height, (cell - 0.7) / width, inner / height
        axes.append(figure.add_axes(box, xlabel=x, ylabel="" if k % columns else y))
        axes[-1].set_title(textwrap.fill(short(name, 60), 32))
    if keys := sorted(labels, key=rank):
        handles = [Line2D([], [], color=look(key).colour, marker=look(key).marker) for key in keys]
        texts = [f" {short(labels[key], 20)}" for key in keys]
        figure.legend(handles, texts, loc="lower center", ncols=per_line, frameon=False)
    return figure, axes


def logarithmic(ax: Axes, which: str = "xy") -> None:
    """Give axes that already hold their data a log scale with a few plain labels."""
    for name in which:
        axis: Axis = getattr(ax, f"{name}axis")
        low, high = axis.get_data_interval()
        margin = max(1.5, (high / low) ** 0.05)
        low, high = low / margin, high * margin
        ax.set(**{f"{name}lim": (low, high)})
        ax.set(**{f"{name}scale": "log"})
        decades = math.log10(high / low)
        steps = (1, 2, 5) if decades < 1.6 else (1, 3) if decades < 2.6 else (1,)
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        ticks = [step * 10.0**power for power in powers for step in steps]
        stride = math.ceil(decades / (5 if name == "x" else 7))
        axis.set_major_locator(FixedLocator([t for t in ticks if low <= t <= high][::stride]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())


def finish(figure: Figure, name: str, caption: str, folded: bool = False) -> Plot:
    """Encode a figure as PDF, and as PNG with a palette, which makes it three times smaller."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
    png, pdf = io.BytesIO(), io.BytesIO()
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(png, "PNG")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(name, caption, png.getvalue(), pdf.getvalue(), folded)
