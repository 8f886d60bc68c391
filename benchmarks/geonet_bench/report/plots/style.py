"""One look for every figure, with a fixed colour and marker for each solver."""

import io
import math
import textwrap
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import matplotlib as mpl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from PIL import Image

from geonet_bench.report.document import Plot, printable
from geonet_bench.report.roster import rank

# Ours are warm, the published models purple and the peers cool; markers tell close colours apart.
LOOKS = {
    "geonet-auto": ("#d62728", "o"),
    "geonet-operator": ("#ff8c1a", "D"),
    "geonet-classical": ("#7a3b12", "s"),
    "geonet-paper": ("#7b3fb5", "^"),
    "geonet-er": ("#e377c2", "<"),
    "geonet-ge": ("#b79ce0", ">"),
    "geonet-authors": ("#a3156f", "v"),
    "ott-barycenter": ("#1f5fb4", "o"),
    "ott-bridge": ("#56b4e9", "D"),
    "pot-barycenter": ("#8fc952", "s"),
    "pot-debiased": ("#1b7f3b", "P"),
    "pot-exact": ("#b8a800", "h"),
    "benamou-brenier": ("#11a59c", "X"),
    "cross-fade": ("#8a8a8a", "p"),
}
OUTSIDE = ("#000000", "#3d4a6b", "#5c5230", "#2f5555", "#6b3d4a"), ("*", "d", "H", "8", "^", "v")

MOST_PANELS = 24
# Inches, with the room for a panel's labels.
PANEL = (2.8, 2.6)
LARGE_PANEL = (3.9, 3.1)


def look(solver: str) -> tuple[str, str]:
    """Return a colour and a marker; an outside solver's depend on its name alone."""
    code, (colours, markers) = zlib.crc32(solver.encode()), OUTSIDE
    return LOOKS.get(solver) or (colours[code % len(colours)], markers[code % len(markers)])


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
    solvers: Iterable[str] = (),
    across: int = 4,
    large: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a panel for each title, above a legend of the solvers.

    The margins are fixed, because an automatic layout would draw every figure twice.
    """
    names, keys = list(titles), sorted(set(solvers), key=rank)
    wide, tall = LARGE_PANEL if large else PANEL
    columns = min(across, len(names))
    rows = math.ceil(len(names) / columns)
    width = max(wide * columns, 5.0) + 0.2
    per_line = int(width // 1.55)
    legend = 0.2 * math.ceil(len(keys) / per_line) + 0.15 * bool(keys)
    height = tall * rows + legend + 0.1
    figure = Figure(figsize=(width, height), dpi=100)
    cell = (width - 0.2) / columns
    axes = []
    for k, name in enumerate(names):
        row, column = divmod(k, columns)
        left, bottom = 0.75 + column * cell, legend + 0.5 + 0.15 * large + (rows - 1 - row) * tall
        box = (
            left / width,
            bottom / height,
            (cell - 0.7) / width,
            (tall - 0.92 - 0.15 * large) / height,
        )
        ax = figure.add_axes(box)
        ax.set(xlabel=x, ylabel="" if column else y)
        ax.set_title(textwrap.fill(short(name, 60), 32))
        axes.append(ax)
    if keys:
        handles = [Line2D([], [], color=look(key)[0], marker=look(key)[1]) for key in keys]
        labels = [f" {short(key, 20)}" for key in keys]
        figure.legend(handles, labels, loc="lower center", ncols=per_line, frameon=False)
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
    """Encode a figure with a palette, which makes it about three times smaller."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
    file = io.BytesIO()
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "PNG")
    return Plot(name, caption, file.getvalue(), folded)
