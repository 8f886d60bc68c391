"""Heat maps of resolution transfer and of the learned models out of distribution."""

from collections.abc import Callable, Sequence

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from geonet_bench.report.document import ROUNDING, Plot, digits
from geonet_bench.report.entries import Entry, group
from geonet_bench.report.networks import Models, is_familiar
from geonet_bench.report.plots.style import MOST_PANELS, finish, panels, short
from geonet_bench.report.studies import transfer_name
from geonet_bench.results import parse_shape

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


def transfer_maps(entries: Sequence[Entry]) -> Plot | None:
    scored = [entry for entry in entries if entry.scored]
    maps = group(scored, lambda entry: f"{entry.case.family}: {transfer_name(entry)}")
    if not (maps := dict(list(maps.items())[:MOST_PANELS])):
        return None
    inputs = sorted({max(entry.case.shape) for entry in scored})
    if len(inputs) == 1:
        return finish(_matrix(scored, transfer_name)[0], "transfer", "L1 error in percent.")
    outputs = sorted({max(parse_shape(entry.case.output_shape)) for entry in scored})
    figure, axes = panels(maps, "output, cells a side", "input, cells a side")
    for ax, found in zip(axes, maps.values(), strict=True):
        errors = pd.DataFrame(index=inputs, columns=outputs, dtype=float)
        for entry in found:
            errors.loc[max(entry.case.shape), max(parse_shape(entry.case.output_shape))] = (
                entry.error
            )
        _heat_map(ax, errors)
    caption = "L1 error in percent. Equal sizes in and out are a solve at full size."
    return finish(figure, "transfer", caption)


def unseen_map(entries: Sequence[Entry], models: Models) -> Plot | None:
    if not (scored := [entry for entry in entries if entry.scored]):
        return None
    figure, errors = _matrix(scored, lambda entry: entry.model)
    for entry in scored:
        if is_familiar(entry, models):
            x, y = (
                list(errors.columns).index(str(entry.case)),
                list(errors.index).index(entry.model),
            )
            frame = Rectangle((x - 0.45, y - 0.42), 0.9, 0.84, fill=False, ec="#00c2d1", lw=2)
            figure.axes[0].add_patch(frame)
    caption = "L1 error in percent. A frame marks the kinds of input that a model was trained on."
    return finish(figure, "unseen", caption)


def _matrix(entries: Sequence[Entry], name: Callable[[Entry], str]) -> tuple[Figure, pd.DataFrame]:
    """Return one map with a row for each name and a column for each case, and its errors."""
    names = list(dict.fromkeys(map(name, entries)))
    cases = list(dict.fromkeys(str(entry.case) for entry in entries))
    errors = pd.DataFrame(index=names, columns=cases, dtype=float)
    for entry in entries:
        errors.loc[name(entry), str(entry.case)] = entry.error
    width, height = 2.7 + 0.65 * len(cases), 1.6 + 0.36 * len(names)
    figure = Figure(figsize=(width, height), dpi=100)
    ax = figure.add_axes((2.5 / width, 1.45 / height, 1 - 2.7 / width, 1 - 1.6 / height))
    _heat_map(ax, errors)
    for label in ax.get_xticklabels():
        label.set(rotation=40, ha="right", rotation_mode="anchor")
    return figure, errors
