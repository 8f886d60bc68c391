"""The checks that a midpoint potential must pass. A small misfit alone proves nothing."""

from dataclasses import dataclass

from geonet.routes.flow import Attempt
from geonet.routes.midpoint.flow import MidpointFlow
from geonet.routes.midpoint.steps import Progress


@dataclass(frozen=True, slots=True)
class Limits:
    """What one pair is held to. All but the doubts are L1 fractions."""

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
    most_doubt_per_distance: float
    """The share of the distance that the doubt may never pass."""

    def allows_doubt(self, doubt: float, distance: float) -> bool:
        usual = self.doubt + self.doubt_per_distance * distance
        return doubt <= min(usual, self.most_doubt_per_distance * distance)


def judge(
    flow: MidpointFlow, found: Progress, limits: list[Limits], pairs: list[int], route: str
) -> list[Attempt]:
    """Return one attempt for all the ``pairs`` that pass, and one for each that fails."""
    figures = {"misfit": found.misfits}
    failures = {
        k: "misfit" for k, limit in enumerate(limits) if not found.misfits[k] <= limit.misfit
    }
    if len(failures) < len(pairs):
        figures["doubt"], distances = flow.doubt(found.pulled), flow.distance().tolist()
        figures["gap"] = flow.gap().tolist()
    for k, limit in enumerate(limits):
        if k in failures:
            continue
        if not figures["gap"][k] <= limit.gap:
            failures[k] = "gap"
        elif not limit.allows_doubt(figures["doubt"][k], distances[k]):
            failures[k] = "doubt"
        elif figures["gap"][k] > limit.wide_gap:
            if "gap near the ends" not in figures:
                figures["gap near the ends"] = flow.gap_near_ends().tolist()
            if not figures["gap near the ends"][k] <= limit.gap_near_ends:
                failures[k] = "gap near the ends"
    whole = Attempt(flow, pairs, route, found.steps, figures)
    if not failures:
        return [whole]
    passed = [k for k in range(len(pairs)) if k not in failures]
    attempts = [part(whole, [k], failure) for k, failure in failures.items()]
    return [part(whole, passed, None), *attempts] if passed else attempts


def part(attempt: Attempt, chosen: list[int], failed: str | None) -> Attempt:
    """Return the attempt for some of its pairs."""
    assert isinstance(attempt.flow, MidpointFlow)
    figures = {name: [values[k] for k in chosen] for name, values in attempt.diagnostics.items()}
    pairs, steps = ([values[k] for k in chosen] for values in (attempt.pairs, attempt.steps))
    return Attempt(attempt.flow.of(chosen), pairs, attempt.route, steps, figures, failed)
