"""Pictures of densities: strips of frames with their errors, and a model's learned fields."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from geonet_bench.report.cells import percent, span
from geonet_bench.report.document import Plot
from geonet_bench.report.plots.style import finish, panels, short
from geonet_bench.report.roster import look, rank
from geonet_bench.report.solves import Focus, groups, rows
from geonet_bench.results import TIMES, TRUTH, Fields, Sample, file_stem

# Reports get committed, and CIFAR-10 is not ours to redistribute.
UNPICTURED = "cifar"
MOST_STRIPS = 40
MOST_ROWS = 20
TILE = 0.8  # inches
ARROWS = 12


def strips(samples: Sequence[Sample], focus: Focus) -> Iterator[Plot]:
    """Yield a figure for the first sampled pair of each case. The first 2-D one is not folded."""
    allowed = sorted(
        (sample for sample in samples if sample.family != UNPICTURED),
        key=lambda s: (
            s.family,
            s.frames.ndim,
            s.frames.shape,
            s.pair,
            s.solver != TRUTH,
            rank(s.solver),
        ),
    )
    table = pd.DataFrame(map(vars, allowed), columns=list(Sample.__annotations__))
    table["label"], opened = table["solver"].map(focus.label_of), False
    for found in groups(table, "family", "input_shape", "output_shape")[:MOST_STRIPS]:
        if (truth := rows(found)[0]).solver == TRUTH:
            others, ndim = (
                found[found["pair"] == truth.pair][1 : 1 + MOST_ROWS],
                truth.frames.ndim - 1,
            )
            figure = (_curves if ndim == 1 else _tiles)(truth.frames, others)
            case = f"{truth.family} {span(truth.input_shape, truth.output_shape)}"
            summed = ", summed along the first axis" * (ndim == 3)
            caption = f"Frames and errors: {case}, pair {truth.pair}{summed}"
            yield finish(figure, f"frames-{file_stem(case)}", caption, folded=opened or ndim != 2)
            opened |= ndim == 2


def _curves(truth: np.ndarray, others: pd.DataFrame) -> Figure:
    kinds = "mass (truth shaded)", "error (% of peak)"
    titles = [f"{kind} at t = {t:g}" for kind in kinds for t in TIMES[1:-1]]
    figure, axes = panels(titles, "cell", "", others, 3)
    for k, (top, bottom) in enumerate(zip(axes[:3], axes[3:], strict=True), start=1):
        top.fill_between(range(truth.shape[1]), truth[k], color="#dddddd")
        for sample in reversed(rows(others)):
            top.plot(sample.frames[k], color=look(sample.solver).colour, lw=1)
            error = 100 * (sample.frames[k] - truth[k]) / truth[k].max()
            bottom.plot(error, color=look(sample.solver).colour, lw=1)
    return figure


def _mosaic(frames: np.ndarray) -> np.ndarray:
    """Lay out ``(row, time, y, x)`` as one picture with thin gaps."""
    gap = max(1, frames.shape[-1] // 32)
    padded = np.pad(frames, [(0, 0), (0, 0), (0, gap), (0, gap)], constant_values=np.nan)
    return np.block([list(row) for row in padded])


def _tiles(truth: np.ndarray, others: pd.DataFrame) -> Figure:
    frames = np.stack([truth, *others["frames"]])
    errors = np.abs(frames - frames[0]).reshape(*frames.shape[:2], -1).sum(axis=2).max(axis=1)
    frames = frames.sum(axis=2) if frames.ndim == 5 else frames
    step = math.ceil(max(frames.shape[2:]) / 160)
    frames = frames[..., ::step, ::step]
    frames = frames / frames[0].max(axis=(1, 2), keepdims=True).clip(1e-30)
    aspect = frames.shape[2] / frames.shape[3]
    tall = len(frames) * TILE * min(max(aspect, 0.45), 1.0)
    wide, width, height = len(TIMES) * TILE, 2 * len(TIMES) * TILE + 2.75, tall + 0.65
    figure = Figure(figsize=(width, height), dpi=100)
    left, right = (
        figure.add_axes((x / width, 0.1 / height, wide / width, tall / height))
        for x in (1.6, 1.75 + wide)
    )
    extent = (0, len(TIMES), len(frames) * aspect, 0)
    left.imshow(_mosaic(frames), cmap="gray", vmin=0, vmax=1, extent=extent)
    image = right.imshow(
        _mosaic(100 * (frames - frames[0])),
        cmap=sns.color_palette("vlag", as_cmap=True),
        norm=SymLogNorm(1, vmin=-100, vmax=100),
        extent=extent,
    )
    for ax, title in ((left, "frames"), (right, "error, in % of the true frame's peak")):
        ax.set_xticks(np.arange(len(TIMES)) + 0.5, [f"t = {t:g}" for t in TIMES])
        ax.tick_params(labeltop=True, labelbottom=False, length=0)
        ax.set_title(title, pad=20)
        ax.set(frame_on=False, yticks=[])
        ax.grid(False)
    labels = map(
        "{}\n{}".format,
        [short(x, 22) for x in others["label"]],
        map(percent, errors[1:]),
        strict=True,
    )
    left.set_yticks(aspect * (np.arange(len(frames)) + 0.5), ["truth", *labels])
    bar = min(tall, 2.5)
    scale = figure.add_axes(
        (1 - 0.85 / width, (0.1 + tall - bar) / height, 0.15 / width, bar / height)
    )
    figure.colorbar(image, cax=scale, ticks=[-100, -10, -1, 0, 1, 10, 100], format="%g")
    scale.yaxis.set_minor_locator(NullLocator())
    return figure


def learned_fields(fields: Fields | None) -> Plot | None:
    if fields is None or fields.family == UNPICTURED or fields.density.ndim != 3:
        return None
    figure = Figure(figsize=(11, 4.7), dpi=100)
    grid = figure.subplots(2, len(TIMES), subplot_kw={"xticks": [], "yticks": []})
    figure.subplots_adjust(0.04, 0.02, 0.99, 0.94, 0.05, 0.05)
    step = math.ceil(max(fields.density.shape[1:]) / ARROWS)
    sparse = (slice(step // 2, None, step),) * 2
    y, x = np.indices(fields.density.shape[1:])[:, *sparse]
    # Where there is no mass the velocity is arbitrary, and would set the arrows' scale.
    lit = fields.density > 0.02 * fields.density.max()
    arrows = np.where(lit[:, None], fields.velocity, np.nan)[:, :, *sparse]
    scale = max(np.nan_to_num(np.hypot(arrows[:, 0], arrows[:, 1])).max(), 1e-12) / (1.3 * step)
    in_cells: dict[str, Any] = {"angles": "xy", "scale_units": "xy"}
    for k, (top, bottom) in enumerate(grid.T):
        top.imshow(fields.density[k], cmap="Blues", vmin=0, vmax=1.3 * fields.density.max())
        top.quiver(x, y, arrows[k, 1], arrows[k, 0], scale=scale, width=0.008, **in_cells)
        top.set_title(f"t = {TIMES[k]:g}")
        bottom.imshow(fields.potential[k], cmap=sns.color_palette("crest", as_cmap=True))
        bottom.contour(
            fields.potential[k], levels=10, colors="white", linewidths=0.6, linestyles="solid"
        )
    grid[0, 0].set_ylabel("density and velocity")
    grid[1, 0].set_ylabel("potential")
    caption = (
        f"What {fields.model} learned, on a pair of {fields.family}. The velocity is the gradient "
        "of the potential, which rises from light to dark; arrows are drawn where there is mass."
    )
    return finish(figure, "learned-fields", caption)
