"""Pictures of densities: strips of frames with their errors, and a model's learned fields."""

import math
import re
import zlib
from collections.abc import Sequence

import numpy as np
import seaborn as sns
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from geonet_bench.report.document import Plot, percent
from geonet_bench.report.entries import Case, group
from geonet_bench.report.plots.style import finish, look, panels, short
from geonet_bench.report.roster import rank
from geonet_bench.results import TIMES, TRUTH, Fields, Sample

# Reports get committed, and CIFAR-10 is not ours to redistribute.
UNPICTURED = "cifar"
MOST_STRIPS = 20
MOST_ROWS = 16
TILE = 0.8  # inches
ARROWS = 12


def strips(samples: Sequence[Sample]) -> list[Plot]:
    """Return a figure for the first sampled pair of each case."""
    allowed = sorted(
        (sample for sample in samples if sample.family != UNPICTURED),
        key=lambda s: (s.family, s.frames.ndim, s.frames.shape, s.pair, rank(s.solver)),
    )
    plots: list[Plot] = []
    for case, found in group(
        allowed, lambda s: Case(s.family, s.input_shape, s.output_shape)
    ).items():
        truth = next((sample for sample in found if sample.solver == TRUTH), None)
        if truth is not None and len(plots) < MOST_STRIPS:
            others = [s for s in found if s.pair == truth.pair and s is not truth][:MOST_ROWS]
            figure = (_curves if truth.frames.ndim == 2 else _tiles)(truth, others)
            summed = ", summed along the first axis" if truth.frames.ndim == 4 else ""
            caption = f"Frames and errors: {case}, pair {truth.pair}{summed}"
            first_picture = truth.frames.ndim == 3 and all(plot.folded for plot in plots)
            plots.append(finish(figure, _file_name(case), caption, folded=not first_picture))
    return plots


def _file_name(case: Case) -> str:
    """Return a safe name; the checksum keeps apart families that differ in other characters."""
    plain = re.sub(r"[^a-z0-9]+", "-", str(case).lower()).strip("-")[:60]
    exact = plain == str(case).replace(" ", "-")
    return f"frames-{plain}" + ("" if exact else f"-{zlib.crc32(str(case).encode()):08x}")


def _curves(truth: Sample, others: Sequence[Sample]) -> Figure:
    titles = [
        f"{what} at t = {t:g}" for what in ("mass (truth shaded)", "error") for t in TIMES[1:-1]
    ]
    figure, axes = panels(titles, "cell", "", (sample.solver for sample in others), 3)
    for k, (top, bottom) in enumerate(zip(axes[:3], axes[3:], strict=True), start=1):
        top.fill_between(range(truth.frames.shape[1]), truth.frames[k], color="#dddddd")
        for sample in reversed(others):
            top.plot(sample.frames[k], color=look(sample.solver)[0], lw=1)
            bottom.plot(sample.frames[k] - truth.frames[k], color=look(sample.solver)[0], lw=1)
    return figure


def _mosaic(frames: np.ndarray) -> np.ndarray:
    """Lay out ``(row, time, y, x)`` as one picture with thin gaps."""
    gap = max(1, frames.shape[-1] // 32)
    padded = np.pad(frames, [(0, 0), (0, 0), (0, gap), (0, gap)], constant_values=np.nan)
    rows, times, height, width = padded.shape
    return padded.swapaxes(1, 2).reshape(rows * height, times * width)


def _tiles(truth: Sample, others: Sequence[Sample]) -> Figure:
    frames = np.stack([sample.frames for sample in (truth, *others)])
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
    labels = [
        f"{short(s.solver, 22)}\n{percent(e)}" for s, e in zip(others, errors[1:], strict=True)
    ]
    left.set_yticks(aspect * (np.arange(len(frames)) + 0.5), ["reference", *labels])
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
    rows, columns = np.indices(fields.density.shape[1:])[:, *sparse]
    # Where there is no mass the velocity is arbitrary, and would set the arrows' scale.
    lit = fields.density > 0.02 * fields.density.max()
    arrows = np.where(lit[:, None], fields.velocity, np.nan)[:, :, *sparse]
    scale = max(np.nan_to_num(np.hypot(arrows[:, 0], arrows[:, 1])).max(), 1e-12) / (1.3 * step)
    for k, (top, bottom) in enumerate(grid.T):
        top.imshow(fields.density[k], cmap="Blues", vmin=0, vmax=1.3 * fields.density.max())
        top.quiver(
            columns,
            rows,
            arrows[k, 1],
            arrows[k, 0],
            angles="xy",
            scale_units="xy",
            scale=scale,
            width=0.008,
        )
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
