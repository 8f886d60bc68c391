"""The checks that a midpoint potential must pass. A small misfit alone proves nothing."""

from dataclasses import dataclass
from typing import TypeVar

from geonet.routes.flow import Attempt
from geonet.routes.midpoint.flow import MidpointFlow
from geonet.routes.midpoint.steps import Progress

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Limits:
    """What one pair is held to. All but the last two are L1 fractions."""

    goal: float
    """The misfit at which steps stop."""
    misfit: float
    """The largest misfit to accept from steps that stall before the goal."""
    hopeless: float
    """A misfit on a coarse grid from which finer grids are not worth trying."""
    gap: float
    """The largest gap to accept between the source's and the target's version of a frame."""
    wide_gap: float
    """A gap from which frames near the ends are checked too."""
    gap_near_ends: float
    doubt: float
    """How far the distance and the mean velocity may be out, in cells."""
    doubt_per_distance: float
    """The share of the distance that is added to ``doubt``."""


def judge(
    flow: MidpointFlow, found: Progress, limits: list[Limits], pairs: list[int], route: str
) -> list[Attempt]:
    """Return one attempt for all the ``pairs`` that pass, and one for each that fails."""
    if hopeless := [k for k, limit in enumerate(limits) if not found.misfits[k] <= limit.misfit]:
        # They are set apart first, since their frames are not worth drawing.
        attempts = [
            Attempt(
                flow.of([k]),
                [pairs[k]],
                route,
                [found.steps[k]],
                {"misfit": [found.misfits[k]]},
                "misfit",
            )
            for k in hopeless
        ]
        if rest := [k for k in range(len(pairs)) if k not in hopeless]:
            flow = flow.of(rest)
            found = Progress(flow.potential, _some(found.misfits, rest), _some(found.steps, rest))
            attempts += judge(flow, found, _some(limits, rest), _some(pairs, rest), route)
        return attempts
    doubts, distances = flow.doubt(found.pulled), flow.distance().tolist()
    gaps = flow.residual().tolist()
    figures = {"misfit": found.misfits, "doubt": doubts, "gap": gaps}
    failures: dict[int, str] = {}
    for k, limit in enumerate(limits):
        if not gaps[k] <= limit.gap:
            failures[k] = "gap"
        elif not doubts[k] <= limit.doubt + limit.doubt_per_distance * distances[k]:
            failures[k] = "doubt"
        elif gaps[k] > limit.wide_gap:
            if "gap near the ends" not in figures:
                figures["gap near the ends"] = flow.gap_near_ends().tolist()
            if not figures["gap near the ends"][k] <= limit.gap_near_ends:
                failures[k] = "gap near the ends"
    if not failures:
        return [Attempt(flow, pairs, route, found.steps, figures)]

    def attempt(some: list[int]) -> Attempt:
        own = {name: _some(values, some) for name, values in figures.items()}
        return Attempt(
            flow.of(some),
            _some(pairs, some),
            route,
            _some(found.steps, some),
            own,
            failures.get(some[0]),
        )

    passed = [k for k in range(len(pairs)) if k not in failures]
    return [attempt(some) for some in [passed, *([k] for k in failures)] if some]


def _some(values: list[T], chosen: list[int]) -> list[T]:
    return [values[k] for k in chosen]
