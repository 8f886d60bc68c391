"""The order in which a peer's settings are tried, and the choice among them."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from geonet_bench.headlines import AS_ACCURATE, Settings, Trial

Attempt = Callable[[Settings, float], Trial]
"""Tries a setting. It may give up on one that takes more than the given seconds a pair."""

# The factor that makes a setting more accurate, and the least and most values that mean anything.
_LADDERS = {
    "refine": (2, 1, math.inf),
    "epsilon": (1 / 2, 0, 1),
    "time_steps": (2, 4, math.inf),
    "tolerance": (1 / 4, 0, 1),
}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "warm_start": (True, False),
    "relaxation": ("auto", 1, 1.7),
    "dtype": ("float64", "float32"),
}
# Smaller gains in error and in time are not followed, since they lead on without end.
_CLEARLY_FINER, _CLEARLY_FASTER = 0.98, 0.85


def walk(
    start: Settings, defaults: Settings, attempt: Attempt, budget_s: float, ndim: int
) -> tuple[Settings | None, list[Trial], float]:
    """Return the best setting, every trial, and the budget that was used.

    The neighbours of the most accurate setting and of the best one are tried until none is left.
    So the best value is never at the end of the range tried, unless the budget ends it. The
    budget is raised to admit ``start``, so that no peer loses accuracy by being searched.
    """
    first = attempt(start, math.inf)
    budget_s = max(budget_s, (first.seconds or 0) / _CLEARLY_FASTER)
    trials, tried = [first], [defaults | start]
    while True:
        centres = _finest_and_best(trials, budget_s)
        untried = (
            settings
            for centre in centres or [first]
            for settings, growth in _neighbours(defaults | centre.settings, ndim)
            if settings not in tried and (growth == 1 or growth * (centre.seconds or 0) <= budget_s)
        )
        if (settings := next(untried, None)) is None:
            return centres[-1].settings if centres else None, trials, budget_s
        tried.append(settings)
        stated = {k: v for k, v in settings.items() if k in start or v != defaults[k]}
        trials.append(attempt(stated, budget_s))


def _neighbours(settings: dict[str, Any], ndim: int) -> Iterator[tuple[Settings, int]]:
    """Yield each neighbour, and a factor by which its time is sure to grow with its cells."""
    if "epsilon" in settings:
        # Finer cells allow a smaller epsilon, and neither change need pay without the other.
        for share in (1 / 4, 1 / 2):
            finer = {"refine": 2 * settings["refine"], "epsilon": settings["epsilon"] * share}
            yield settings | finer, 2**ndim
    for power in (1, -1):
        for name, (factor, least, most) in _LADDERS.items():
            if name in settings and least <= (value := settings[name] * factor**power) <= most:
                value = int(value) if name in ("refine", "time_steps") else value
                yield settings | {name: value}, 2**ndim if (name, power) == ("refine", 1) else 1
    for name, values in _CHOICES.items():
        yield from ((settings | {name: value}, 1) for value in values if name in settings)


def _finest_and_best(trials: list[Trial], budget_s: float) -> list[Trial]:
    """Return the most accurate trial within the budget, and the fastest that ties with it.

    If none is within the budget, return the fastest alone.
    """
    solved = [(t.error, t.seconds, t) for t in trials if t.seconds and t.error is not None]
    affordable = [each for each in solved if each[1] <= budget_s]
    if not affordable:
        return [min(solved, key=lambda each: each[1])[2]] if solved else []
    least = min(error for error, _, _ in affordable)
    tied = [(seconds, t) for error, seconds, t in affordable if error <= AS_ACCURATE * least]
    errors = [(error, t) for error, _, t in affordable]
    return [_last_record(errors, _CLEARLY_FINER), _last_record(tied, _CLEARLY_FASTER)]


def _last_record(figures: list[tuple[float, Trial]], margin: float) -> Trial:
    """Return the last trial whose figure beat the record before it by the ``margin``."""
    record, holder = figures[0]
    for figure, trial in figures:
        if figure < margin * record:
            record, holder = figure, trial
    return holder
