"""The entropic plan between two pyramids of clouds, from their tops down.

These functions run as they stand, which suits one plan: nothing more is compiled, and a large one
uses threads. For many plans `solve_compiled` runs the same code without the interpreter.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from geonet.arrays.compiling import compiled
from geonet.arrays.threads import spread_range
from geonet.routes.plan.balance import Groups, balanced
from geonet.routes.plan.clouds import AXES, Cloud, Pyramid, cloud_at
from geonet.routes.plan.edges import GROUP, keep_edges, list_groups, refine_potential, weigh

COARSE_EPSILON = 0.45
"""Coarse plans are sharper for their size than the last, which leaves fewer candidates."""
COARSE_GOAL = 0.4
"""Their misfits are passed down as a bias, so they meet this share of the goal."""
TIGHTEST_GOAL = 1e-4
"""Tightening a goal beyond this gains little, and doubles the time for nearly equal inputs."""
FEW_POINTS, FEW_POINTS_GOAL = 40, 1e-6
"""Plans this small are solved tightly, so that even a faint flow between far parts is found."""
LEAST_FLOW, LEAST_LAST_FLOW = 0.01, 0.002
"""An edge is used if it carries this share of its row's or its column's mass."""
RESERVE = 1.0
"""An unused edge is kept if a dividing line would reach it by moving half this many widths."""
MOST_CANDIDATES = 2**27
"""Rather than pass down more candidates than this, a plan drops its faintest edges."""
STEPS_PER_WEIGHING, MOST_WEIGHINGS = 25, 40
STUCK, HARDENING = 0.7, 4.0
"""Epsilon is raised if steps leave this share of the misfit, and lowered by the second factor."""
WEIGHTS_PER_THREAD = 2**17
LONGEST_MOVE = 150.0
"""A move of this many epsilons nears the bounds on the scalings, so the weights are made anew."""


class Plan(NamedTuple):
    """Edge e of row i carries ``flows[e]`` to column ``partners[e]``. Rows have their masses."""

    rows: Cloud
    columns: Cloud
    starts: np.ndarray
    partners: np.ndarray
    flows: np.ndarray
    epsilon: float
    row_potential: np.ndarray
    column_potential: np.ndarray
    """With f and g these two, a flow is sqrt(a b) exp((f + g - |x - y|^2) / epsilon)."""
    received: np.ndarray
    misfit: float
    """The L1 distance between the columns' masses and what they receive."""
    steps: int


_shared = register_jitable(error_model="numpy")


@_shared
def solve_plan(
    sources: Pyramid, targets: Pyramid, epsilon: float, goal: float, tightening: float
) -> tuple[Plan, Plan]:
    """Return the plan between the finest clouds, and its parent. It meets ``goal`` if it can.

    Each coarser plan's goal is smaller by the factor ``tightening``.
    """
    top = max(len(sources.widths) - 2, len(targets.widths) - 2, 1)
    plan = parent = Plan(
        cloud_at(sources, top), cloud_at(targets, top),
        np.arange(2).astype(np.uint64), np.zeros(1, np.uint32), np.ones(1, np.float32),
        epsilon * COARSE_EPSILON * 4.0**top, np.zeros(1), np.zeros(1), np.ones(1), 0.0, 0,
    )  # fmt: skip
    for level in range(top - 1, -1, -1):
        rows, columns = cloud_at(sources, level), cloud_at(targets, level)
        own_epsilon, own_goal, most_edges = epsilon, goal, 0
        if level:
            few = max(len(rows.masses), len(columns.masses)) <= FEW_POINTS
            own_epsilon = epsilon * COARSE_EPSILON * 4.0**level
            tightened = max(goal / tightening**level, min(goal, TIGHTEST_GOAL))
            own_goal = min(COARSE_GOAL * tightened, FEW_POINTS_GOAL if few else 1.0)
            growth = rows.children[-1] * columns.children[-1]
            # Dividing first keeps the product from overflowing, from a million points on.
            most_edges = int(MOST_CANDIDATES / growth * len(rows.masses) * len(columns.masses))
        plan, parent = _refined(plan, rows, columns, own_epsilon, own_goal, most_edges), plan
    return plan, parent


@compiled
def solve_compiled(sources: Pyramid, targets: Pyramid, epsilon: float, goal: float) -> Plan:
    return solve_plan(sources, targets, epsilon, goal, 1.0)[0]


def _weigh_range(first: int, last: int, groups: Groups, *terms: Any) -> None:
    firsts, offsets, partners, weights = groups
    weigh(firsts[first : last + 1], offsets[first : last + 1], partners, *terms, weights)
    own = weights[offsets[first] : offsets[last]]
    np.exp(own, own)


def _weigh_all(groups: Groups, terms: tuple[Any, ...]) -> None:
    """Set the groups' weights. ``terms`` are the arguments of `weigh` from the rows on."""
    threads = groups[3].size // WEIGHTS_PER_THREAD
    spread_range(_weigh_range, len(groups[0]) - 1, threads, groups, *terms)


_shared(_weigh_range)
overload(_weigh_all, strict=False)(
    lambda groups, terms: lambda groups, terms: _weigh_range(0, len(groups[0]) - 1, groups, *terms)
)


@_shared
def _refined(
    coarse: Plan, rows: Cloud, columns: Cloud, epsilon: float, goal: float, most_edges: int
) -> Plan:
    """Return the plan between the children of ``coarse``; ``most_edges`` is 0 for the last."""
    count, steps, roots = len(rows.masses), coarse.steps, np.sqrt(columns.masses)
    potential, origins = np.empty(len(roots)), np.zeros((len(roots), AXES))
    refine_potential(
        coarse.rows.points, coarse.columns.points, coarse.starts, coarse.partners, coarse.flows,
        coarse.column_potential, coarse.epsilon, coarse.columns.children, columns.points,
        potential, origins,
    )  # fmt: skip
    firsts, offsets, candidates = list_groups(
        coarse.starts, coarse.partners, coarse.rows.children, coarse.columns.children
    )
    masses = np.concatenate((rows.masses, np.zeros(GROUP - 1)))
    tight, weights = np.empty(count), np.empty((len(candidates), GROUP))
    groups = firsts, offsets, candidates, weights

    # A line that divides mass between far partners may have to move by thousands of epsilons. It
    # gets there under a larger epsilon, which is then lowered step by step.
    softening, hardening = 1.0, False
    for left in range(MOST_WEIGHINGS - 1, -1, -1):
        softening = min(softening, HARDENING**left)
        _weigh_all(groups, (rows.points, columns.points, potential, softening * epsilon, tight))
        state, misfit, first, taken = balanced(
            groups, masses, columns.masses, goal, STEPS_PER_WEIGHING
        )
        moves, steps = np.log(state.scalings / roots), steps + taken
        far = moves.max() - moves.min() > LONGEST_MOVE
        if far and left > 0 and not hardening and misfit > max(goal, STUCK * first):
            softening *= HARDENING**2
            continue
        potential += softening * epsilon * moves
        if not far and (misfit <= goal or taken < STEPS_PER_WEIGHING):
            if softening == 1:
                break
            softening, hardening = softening / HARDENING, True
    rates = rows.masses / state.totals[:count]
    share, reserve = min(LEAST_LAST_FLOW, goal), 0.0
    if most_edges:
        share, reserve = min(LEAST_FLOW, 2 * goal), RESERVE
    # Only the pages that are written take memory.
    starts, room = np.zeros(count + 1, np.uint64), weights.size + 1
    partners, flows = np.empty(room, np.uint32), np.empty(room, np.float32)
    while True:
        keep_edges(
            firsts, offsets, candidates, weights, state.scalings, rates, rows.points,
            columns.points, (share * rows.masses, share * state.received), potential, origins,
            (reserve * rows.widths, reserve * columns.widths), starts, partners, flows,
        )  # fmt: skip
        if not most_edges or starts[-1] <= most_edges or share > 4 * LEAST_FLOW:
            break
        share, reserve = 2.5 * share, 0.7 * reserve
    return Plan(
        rows, columns, starts, partners[: starts[-1]].copy(), flows[: starts[-1]].copy(), epsilon,
        tight + epsilon * np.log(rates / np.sqrt(rows.masses)), potential, state.received.copy(),
        misfit, steps,
    )  # fmt: skip
