"""Error against time and against t, scaling, and training curves."""

import math
from collections.abc import Callable, Iterable, Sequence

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from geonet_bench.report.compare import level, on_main_host, pareto_front
from geonet_bench.report.document import ROUNDING, Plot
from geonet_bench.report.entries import Entry, by_case, group, headlines, mean, median
from geonet_bench.report.networks import Models
from geonet_bench.report.plots.style import MOST_PANELS, finish, logarithmic, look, panels, short
from geonet_bench.results import TIMES

NOT_LOSSES = ("step", "seconds", "learning_rate")


def _percent(error: float) -> float:
    return 100 * max(error, ROUNDING)


def _lines(ax: Axes, points: Iterable[tuple[str, float, float]]) -> None:
    """Draw (solver, x, y) as one line for each solver, ours on top."""
    solvers, x, y = zip(*reversed(list(points)), strict=True)
    sns.lineplot(
        x=x,
        y=y,
        hue=solvers,
        style=solvers,
        palette={solver: look(solver)[0] for solver in solvers},
        markers={solver: look(solver)[1] for solver in solvers},
        dashes=False,
        estimator=None,
        legend=False,
        markersize=5.5,
        markeredgewidth=0,
        linewidth=1.1,
        ax=ax,
    )


def _fields(entries: Sequence[Entry]) -> list[list[Entry]]:
    return [field for found in by_case(entries).values() if (field := level(found))][:MOST_PANELS]


def _titles(fields: Sequence[Sequence[Entry]]) -> list[str]:
    return [f"{field[0].case} (n = {len(field[0].solves)})" for field in fields]


def _across(count: int) -> int:
    return 3 if count in (5, 6, 9) else 4


def error_against_time(entries: Sequence[Entry]) -> Plot | None:
    if not (fields := _fields(entries)):
        return None
    solvers = (entry.solver for field in fields for entry in field)
    figure, axes = panels(
        _titles(fields), "time (ms)", "L1 error (%)", solvers, _across(len(fields))
    )
    for ax, field in zip(axes, fields, strict=True):
        front = pareto_front(field)
        times, errors = [1000 * e.seconds for e in front], [_percent(e.error) for e in front]
        slowest = 1000 * max(entry.seconds for entry in field)
        ax.step([*times, slowest], [*errors, errors[-1]], where="post", color="#cfcfcf", lw=3.5)
        _lines(ax, ((e.solver, 1000 * e.seconds, _percent(e.error)) for e in field))
        if (floor := mean(field[0].column("reference_error"))) > 0:
            ax.plot([times[0], slowest], [_percent(floor)] * 2, color="black", ls=":", lw=1)
        logarithmic(ax)
    caption = (
        "Error against time on the n pairs that all settings ran; lower left is better. A line "
        "joins one solver's settings. The grey steps are the Pareto front, and the dotted line is "
        "the estimated error of a numerical reference: differences below it mean little."
    )
    return finish(figure, "error-against-time", caption)


def error_against_t(entries: Sequence[Entry]) -> Plot | None:
    if not (fields := _fields(headlines(entries))):
        return None
    solvers = (entry.solver for field in fields for entry in field)
    figure, axes = panels(_titles(fields), "t", "L1 error (%)", solvers, _across(len(fields)))
    for ax, field in zip(axes, fields, strict=True):
        points = [
            (entry.solver, t, _percent(mean(solve.l1[k] for solve in entry.solves)))
            for entry in field
            for k, t in enumerate(TIMES)
        ]
        _lines(ax, ((s, t, error) for s, t, error in points if 0 < t < 1 or error > _percent(0)))
        ax.set(xticks=TIMES, xlim=(-0.05, 1.05))
        logarithmic(ax, "y")
    caption = "Error against t, at headline settings. Exact end frames are not drawn."
    return finish(figure, "error-against-t", caption)


def _cost(
    name: str, label: str, entries: Sequence[Entry], position: Callable[[Entry], float]
) -> Plot | None:
    """Plot time and error against ``position``, with a pair of panels for each family.

    A solver that has no position, such as one with no epsilon, is drawn as a level line.
    """
    timed = on_main_host(entries)
    families = [
        (family, found, ticks)
        for family, found in group(timed, lambda entry: entry.case.family).items()
        if (ticks := sorted({position(entry) for entry in found if position(entry) > 0}))
    ][: MOST_PANELS // 2]
    if not families:
        return None
    titles = [
        f"{family}: {what}" for family, *_ in families for what in ("time (ms)", "L1 error (%)")
    ]
    figure, axes = panels(titles, label, "", (entry.solver for entry in timed), 2, large=True)
    for left, right, (_, found, ticks) in zip(axes[::2], axes[1::2], families, strict=True):
        placed = [
            (entry, x)
            for entry in found
            for x in ([position(entry)] if position(entry) > 0 else [ticks[0], ticks[-1]])
        ]
        _lines(left, ((entry.solver, x, 1000 * entry.seconds) for entry, x in placed))
        _lines(right, ((entry.solver, x, _percent(entry.error)) for entry, x in placed))
        for ax in (left, right):
            logarithmic(ax, "y" if name == "dimension" else "xy")
            ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks], rotation=30 * (ticks[0] < 1))
    return finish(figure, f"cost-against-{name}", f"Time and error against {label}, on one host.")


def cost_against_grid(entries: Sequence[Entry]) -> Plot | None:
    return _cost("grid", "cells a side", entries, lambda entry: max(entry.case.shape))


def cost_against_dimension(entries: Sequence[Entry]) -> Plot | None:
    return _cost("dimension", "dimension", entries, lambda entry: len(entry.case.shape))


def cost_against_epsilon(entries: Sequence[Entry]) -> Plot | None:
    return _cost("epsilon", "epsilon", entries, lambda entry: median(entry.column("epsilon")))


def training_curves(models: Models) -> Plot | None:
    histories = {name: rows for name, m in models.items() if (rows := m.record.get("history"))}
    curves = {
        name: points
        for name, rows in list(histories.items())[:MOST_PANELS]
        if (
            points := [
                (short(term), row["step"], value)
                for row in rows
                for term, value in row.items()
                if term not in NOT_LOSSES and value and 0 < value < math.inf
            ]
        )
    }
    if not curves:
        return None
    terms = list(dict.fromkeys(term for points in curves.values() for term, *_ in points))
    palette = dict(zip(terms, sns.color_palette("tab10", len(terms)), strict=True))
    palette["loss"] = "black"
    figure, axes = panels(curves, "step", "loss term", across=3, large=True)
    for ax, points in zip(axes, curves.values(), strict=True):
        names, steps, values = zip(*points, strict=True)
        sns.lineplot(x=steps, y=values, hue=names, palette=palette, estimator=None, lw=1, ax=ax)
        ax.legend(loc="upper right", fontsize=7.5, ncols=2, handlelength=1, columnspacing=0.8)
        ax.xaxis.set(major_locator=MaxNLocator(4), major_formatter=EngFormatter(sep=""))
        logarithmic(ax, "y")
    return finish(figure, "training", "Each model's training loss and its terms.")
