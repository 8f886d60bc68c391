"""Heat maps of resolution transfer and of the learned models out of distribution."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from geonet_bench.report.cells import ROUNDING, digits
from geonet_bench.report.document import Plot
from geonet_bench.report.plots.style import MOST_PANELS, finish, panels, short
from geonet_bench.report.solves import groups

# One scale for every map, in percent, so that a colour means the same error in all of them.
SCALE = (0.01, 100)


def _heat_map(ax: Axes, errors: pd.DataFrame) -> None:
    shown = 100 * errors.clip(lower=ROUNDING)
    colours = sns.color_palette("rocket_r", as_cmap=True)
    norm = LogNorm(*SCALE, clip=True)
    # seaborn.heatmap redraws the whole figure for every panel, to see whether labels overlap.
    ax.imshow(shown, cmap=colours, norm=norm, aspect="auto")
    for row, values in enumerate(shown.to_numpy()):
        for column, value in enumerate(values):
            ink = "white" if value > 0.7 else "black"
            label = digits(value, 1 if value < SCALE[0] else 2)
            ax.text(column, row, label, ha="center", va="center", color=ink, size=7.5)
    ax.set_xticks(range(shown.shape[1]), map(short, shown.columns))
    ax.set_yticks(range(shown.shape[0]), map(short, shown.index))
    ax.grid(False)


def _matrix(entries: pd.DataFrame, rows: str, values: str = "error") -> pd.DataFrame:
    """Return a row for each value of ``rows`` and a column for each case."""
    return entries.pivot_table(values, rows, "case", sort=False)


def _one_map(errors: pd.DataFrame) -> Figure:
    width, height = 2.7 + 0.65 * errors.shape[1], 1.6 + 0.36 * errors.shape[0]
    figure = Figure(figsize=(width, height), dpi=100)
    ax = figure.add_axes((2.5 / width, 1.45 / height, 1 - 2.7 / width, 1 - 1.6 / height))
    _heat_map(ax, errors)
    for label in ax.get_xticklabels():
        label.set(rotation=40, ha="right", rotation_mode="anchor")
    return figure


def transfer_maps(entries: pd.DataFrame) -> Iterator[Plot]:
    """Map input against output size where a family varies both, and else solver against case."""
    sizes = entries.groupby("family")[["side", "output_side"]].transform("nunique").min(axis=1)
    if len(varied := entries[sizes > 1]):
        yield _size_maps(varied)
    if len(rest := entries[sizes == 1]):
        name = "transfer-cases" if len(varied) else "transfer"
        yield finish(_one_map(_matrix(rest, "name")), name, "L1 error in percent.")


def _size_maps(entries: pd.DataFrame) -> Plot:
    inputs, outputs = (sorted(entries[side].unique()) for side in ("side", "output_side"))
    maps = groups(entries, "family", "name")[:MOST_PANELS]
    titles = (f"{found['family'].iloc[0]}: {found['name'].iloc[0]}" for found in maps)
    figure, axes = panels(titles, "output, cells a side", "input, cells a side", across=3)
    for ax, found in zip(axes, maps, strict=True):
        errors = found.pivot_table("error", "side", "output_side")
        _heat_map(ax, errors.reindex(index=inputs, columns=outputs))
    caption = "L1 error in percent. Equal sizes in and out are a solve at full size."
    return finish(figure, "transfer", caption)


def unseen_map(entries: pd.DataFrame) -> Plot | None:
    if entries.empty:
        return None
    figure = _one_map(_matrix(entries, "model"))
    for y, x in np.argwhere(_matrix(entries, "model", "familiar") > 0):
        frame = Rectangle((x - 0.45, y - 0.42), 0.9, 0.84, fill=False, ec="#00c2d1", lw=2)
        figure.axes[0].add_patch(frame)
    caption = "L1 error in percent. A frame marks the kinds of input that a model was trained on."
    return finish(figure, "unseen", caption)
