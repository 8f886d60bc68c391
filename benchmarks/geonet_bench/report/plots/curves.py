"""Error against time and against t, scaling, and training curves."""

import math
from collections.abc import Mapping

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from geonet_bench.report.cells import ROUNDING
from geonet_bench.report.compare import level
from geonet_bench.report.document import Plot
from geonet_bench.report.plots.style import MOST_PANELS, finish, logarithmic, panels, short
from geonet_bench.report.roster import look
from geonet_bench.report.solves import groups, headlines, summarise
from geonet_bench.results import TIMES, ModelInfo

NOT_LOSSES = ("step", "seconds", "learning_rate")
CEILING = 200  # percent; a larger error would squeeze all the others into a corner of the panel
CAPPED = f"Errors above {CEILING} % are drawn at {CEILING} %."


def _in_plot_units(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(ms=1000 * frame["seconds"], l1=100 * frame["error"].clip(lower=ROUNDING))


def _lines(ax: Axes, points: pd.DataFrame, x: str, y: str, by: str = "solver") -> None:
    """Draw one line for each value of ``by``, with the first and the focus solver on top."""
    for line in reversed(groups(points, by)):
        (colour, marker, _), top = look(line["solver"].iloc[0]), line["focus"].any()
        line = line.sort_values([x, y])
        size = 9 if marker == "*" else 5.5
        ax.plot(line[x], line[y], c=colour, marker=marker, ms=size, mew=0, lw=1.1, zorder=2 + top)


def _case_panels(solves: pd.DataFrame, x: str) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    cases = groups(solves, "case")[:MOST_PANELS]
    titles = [f"{case['case'].iloc[0]} (n={case['pair'].nunique()})" for case in cases]
    figure, axes = panels(titles, x, "L1 error (%)", solves, 3 if len(cases) in (5, 6, 9) else 4)
    return figure, list(zip(axes, cases, strict=True))


def pareto_front(entries: pd.DataFrame) -> pd.DataFrame:
    """Return, from fast to slow, the entries that none beats on both time and error."""
    ranked = entries.sort_values(["seconds", "error"])
    return ranked[ranked["error"] < ranked["error"].cummin().shift(fill_value=math.inf)]


def error_against_time(solves: pd.DataFrame) -> Plot | None:
    if (solves := level(solves)).empty:
        return None
    figure, cases = _case_panels(solves, "time (ms)")
    for ax, case in cases:
        entries = _in_plot_units(summarise(case))
        entries["l1"] = entries["l1"].clip(upper=CEILING)
        front, slowest = pareto_front(entries), entries["ms"].max()
        errors = [*front["l1"], front["l1"].min()]
        ax.step([*front["ms"], slowest], errors, where="post", color="#cfcfcf", lw=3.5)
        colours = [look(solver).colour for solver in entries["solver"]]
        ax.scatter(entries["ms"], entries["l1"], s=7, c=colours, linewidths=0, zorder=2)
        _lines(ax, pd.concat(map(pareto_front, groups(entries, "solver"))), "ms", "l1")
        if (floor := 100 * case["reference_error"].mean()) > min(errors) / 10:
            ax.plot([front["ms"].min(), slowest], [floor] * 2, color="black", ls=":", lw=1)
        logarithmic(ax)
    caption = (
        "Error against time on the n pairs that all settings ran; lower left is better. A line "
        "joins a solver's best settings, and small dots are those that it beats on both counts. "
        "The grey steps are the Pareto front. A dotted line is the truth's estimated error, where "
        f"that passes a tenth of the least error: differences below it mean little. {CAPPED}"
    )
    return finish(figure, "error-against-time", caption)


def error_against_t(solves: pd.DataFrame) -> Plot | None:
    if (solves := level(headlines(solves))).empty:
        return None
    figure, cases = _case_panels(solves, "t")
    for ax, case in cases:
        means = case.groupby(["solver", "focus"], sort=False)[[f"l1 {t:g}" for t in TIMES]].mean()
        errors = 100 * means.set_axis(pd.Index(TIMES, name="t"), axis=1).clip(lower=ROUNDING)
        points = errors.clip(upper=CEILING).melt(ignore_index=False).reset_index()
        _lines(ax, points.query(f"0 < t < 1 or value > {101 * ROUNDING}"), "t", "value")
        ax.set(xticks=TIMES, xlim=(-0.05, 1.05))
        logarithmic(ax, "y")
    caption = f"Error against t, at headline settings. Exact end frames are not drawn. {CAPPED}"
    return finish(figure, "error-against-t", caption)


def cost_against(entries: pd.DataFrame, name: str, column: str, label: str) -> Plot | None:
    """Plot time and error against ``column``, with a pair of panels for each family.

    A solver that has no value there, such as one with no epsilon, is drawn as a level line.
    """
    families = [found for found in groups(entries, "family") if any(found[column] > 0)]
    if not (families := families[: MOST_PANELS // 2]):
        return None
    units = {"ms": "time (ms)", "l1": "L1 error (%)"}
    titles = [f"{found['family'].iloc[0]}: {unit}" for found in families for unit in units.values()]
    figure, axes = panels(titles, label, "", entries, 2, large=True)
    for ax, (found, y) in zip(axes, ((found, y) for found in families for y in units), strict=True):
        ticks = sorted(found[column].dropna().unique())
        ends = [found[found[column].isna()].assign(**{column: x}) for x in (ticks[0], ticks[-1])]
        points = pd.concat([found.dropna(subset=column), *ends]).sort_values("rank")
        _lines(ax, _in_plot_units(points), column, y, "solver" if column == "epsilon" else "name")
        logarithmic(ax, "y" if column == "ndim" else "xy")
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks], rotation=30 * (ticks[0] < 1))
    caption = f"Time and error against {label}, on one host. " + (
        "A solver with no epsilon is a level line."
        if column == "epsilon"
        else "Each line keeps one setting, named in the table; it need not be the headline."
    )
    return finish(figure, f"cost-against-{name}", caption)


def training_curves(models: Mapping[str, ModelInfo]) -> Plot | None:
    curves = {}
    for name, model in list(models.items())[:MOST_PANELS]:
        history = pd.DataFrame(model.record.get("history") or [{"step": 0}], dtype=float)
        terms = history.set_index("step").drop(columns=list(NOT_LOSSES), errors="ignore")
        if not (terms := terms[(terms > 0) & (terms < math.inf)].dropna(axis=1, how="all")).empty:
            curves[name] = terms
    if not curves:
        return None
    names = list(dict.fromkeys(term for terms in curves.values() for term in terms))
    palette = dict(zip(names, sns.color_palette("tab10", len(names)), strict=True))
    figure, axes = panels(curves, "step", "loss term", across=3, large=True)
    for ax, terms in zip(axes, curves.values(), strict=True):
        for term, values in terms.items():
            colour = "black" if term == "loss" else palette[term]
            ax.plot(values.dropna(), color=colour, lw=1, label=short(term))
        ax.legend(loc="upper right", fontsize=7.5, ncols=2, handlelength=1, columnspacing=0.8)
        ax.xaxis.set(major_locator=MaxNLocator(4), major_formatter=EngFormatter(sep=""))
        logarithmic(ax, "y")
        low, high = ax.get_ylim()
        ax.set_ylim(low, high * (high / low) ** 0.25)  # room for the legend
    return finish(figure, "training", "Each model's training loss and its terms.")
