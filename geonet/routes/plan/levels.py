"""The entropic plan between two pyramids of clouds, from their tops down."""

from dataclasses import dataclass

import numpy as np

from geonet.arrays.threads import spread_range
from geonet.routes.plan.balance import Balance, balanced
from geonet.routes.plan.clouds import AXES, Cloud
from geonet.routes.plan.edges import GROUP, keep_edges, list_groups, refine_potential, weigh

COARSE_EPSILON = 0.45
"""Coarse plans are sharper for their size than the last, which leaves fewer candidates."""
COARSE_GOAL = 0.4
"""Their misfits are passed down as a bias, so they meet this share of the goal."""
FEW_POINTS, FEW_POINTS_GOAL = 40, 1e-6
"""Plans this small are solved tightly, so that even a faint flow between far parts is found."""
LEAST_FLOW, LEAST_LAST_FLOW = 0.01, 0.002
"""An edge is used if it carries this share of its row's or its column's mass."""
RESERVE = 1.0
"""An unused edge is kept if a dividing line would reach it by moving half this many widths."""
MOST_CANDIDATES = 2**27
"""Rather than pass down more candidates than this, a plan drops its faintest edges."""
STEPS_PER_WEIGHING, MOST_WEIGHINGS = 25, 40
STUCK, HARDENING = 0.7, 4
"""Epsilon is raised if steps leave this share of the misfit, and lowered by the second factor."""
WEIGHTS_PER_THREAD = 2**17
LONGEST_MOVE = 150.0
"""A move of this many epsilons nears the bounds on the scalings, so the weights are made anew."""


@dataclass(frozen=True)
class Plan:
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


def solve_plan(
    sources: list[Cloud], targets: list[Cloud], epsilon: float, goal: float
) -> tuple[Plan, Plan]:
    """Return the plan between the finest clouds, and its parent. It meets ``goal`` if it can."""
    depth = max(len(sources), len(targets), 2)
    sources, targets = (_raised(clouds, depth) for clouds in (sources, targets))
    epsilons = [epsilon, *(epsilon * COARSE_EPSILON * 4**level for level in range(1, depth))]
    edge = np.array([0, 1], np.uint64), np.zeros(1, np.uint32), np.ones(1, np.float32)
    plan = Plan(
        sources[-1], targets[-1], *edge, epsilons[-1], np.zeros(1), np.zeros(1), np.ones(1), 0, 0
    )
    for level in reversed(range(depth - 1)):
        rows, columns, own_goal, most_edges = sources[level], targets[level], goal, None
        if level:
            few = max(len(rows.masses), len(columns.masses)) <= FEW_POINTS
            own_goal = min(COARSE_GOAL * goal, FEW_POINTS_GOAL if few else 1)
            growth = len(sources[level - 1].masses) * len(targets[level - 1].masses)
            most_edges = MOST_CANDIDATES * len(rows.masses) * len(columns.masses) // growth
        plan, parent = _refined(plan, rows, columns, epsilons[level], own_goal, most_edges), plan
    return plan, parent


def _raised(clouds: list[Cloud], depth: int) -> list[Cloud]:
    """Return a pyramid of ``depth`` clouds, by repeating the single point at its top."""
    top = Cloud(clouds[-1].masses, clouds[-1].points, clouds[-1].widths, np.arange(2))
    return clouds + [top] * (depth - len(clouds))


def _refined(
    coarse: Plan, rows: Cloud, columns: Cloud, epsilon: float, goal: float, most_edges: int | None
) -> Plan:
    """Return the plan between the children of ``coarse``; ``most_edges`` is None for the last."""
    count, steps, roots = len(rows.masses), coarse.steps, np.sqrt(columns.masses)
    potential, origins = np.empty(len(roots)), np.zeros((len(roots), AXES))
    refine_potential(
        coarse.rows.points, coarse.columns.points, coarse.starts, coarse.partners, coarse.flows,
        coarse.column_potential, coarse.epsilon, coarse.columns.children, columns.points,
        potential, origins,
    )  # fmt: skip
    candidates: tuple[np.ndarray, np.ndarray, np.ndarray] = list_groups(
        coarse.starts, coarse.partners, coarse.rows.children, coarse.columns.children
    )
    masses = np.concatenate([rows.masses, np.zeros(GROUP - 1)])
    tight, weights = np.empty(count), np.empty((len(candidates[2]), GROUP))

    def weigh_groups(first: int, last: int, softened: float) -> None:
        groups = (*(array[first : last + 1] for array in candidates[:2]), candidates[2])
        weigh(*groups, rows.points, columns.points, potential, softened, tight, weights)
        np.exp(own := weights[groups[1][0] : groups[1][-1]], out=own)

    # A line that divides mass between far partners may have to move by thousands of epsilons. It
    # gets there under a larger epsilon, which is then lowered step by step.
    softening, hardening, threads = 1, False, weights.size // WEIGHTS_PER_THREAD
    for left in reversed(range(MOST_WEIGHINGS)):
        softening = min(softening, HARDENING**left)
        spread_range(weigh_groups, len(candidates[0]) - 1, threads, softening * epsilon)
        first = Balance((*candidates, weights), masses, columns.masses, roots)
        state, taken = balanced(first, goal, STEPS_PER_WEIGHING)
        moves, steps = np.log(state.scalings / roots), steps + taken
        far = moves.max() - moves.min() > LONGEST_MOVE
        if far and left and not hardening and state.misfit > max(goal, STUCK * first.misfit):
            softening *= HARDENING**2
            continue
        np.add(potential, softening * epsilon * moves, out=potential)
        if not far and (state.misfit <= goal or taken < STEPS_PER_WEIGHING):
            if softening == 1:
                break
            softening, hardening = softening // HARDENING, True
    rates = rows.masses / state.totals[:count]
    share, reserve = (
        (min(LEAST_FLOW, 2 * goal), RESERVE) if most_edges else (min(LEAST_LAST_FLOW, goal), 0.0)
    )
    # Only the pages that are written take memory.
    starts, partners, flows = (
        np.zeros(count + 1, np.uint64),
        np.empty(weights.size + 1, np.uint32),
        np.empty(weights.size + 1, np.float32),
    )
    while True:
        keep_edges(
            *candidates, weights, state.scalings, rates, rows.points, columns.points,
            (share * rows.masses, share * state.received), potential, origins,
            np.array([rows.widths, columns.widths]) * reserve, starts, partners, flows,
        )  # fmt: skip
        if most_edges is None or starts[-1] <= most_edges or share > 4 * LEAST_FLOW:
            break
        share, reserve = 2.5 * share, 0.7 * reserve
    for array in (partners, flows):
        array.resize(int(starts[-1]), refcheck=False)
    edges = starts, partners, flows
    of_rows = tight + epsilon * np.log(rates / np.sqrt(rows.masses))
    return Plan(
        rows, columns, *edges, epsilon, of_rows, potential, state.received, state.misfit, steps
    )
