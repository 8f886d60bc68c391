"""A plan's potentials, with those of its separate parts held together.

Where a part of the plan has a trace of mass too much or too little, and no candidate edge leads out
of it, steps push its potentials without end. In the full problem an edge to another part would have
stopped them. The frames do not suffer, but the dual value and its gradient would.
"""

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.routes.plan.edges import square_distance
from geonet.routes.plan.levels import Plan

STRAYED = 50.0
"""A part has strayed if an edge out of it is cheaper than its potentials by so many epsilons."""
MOST_ROUNDS = 8


def held_potentials(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Return those of the rows and of the columns."""
    points, potentials = (
        (plan.rows.points, plan.columns.points),
        [plan.row_potential, plan.column_potential],
    )
    parts = None
    for _ in range(MOST_ROUNDS):
        strayed = False
        for here, there in ((0, 1), (1, 0)):
            excess, most = _excess(points[here], potentials[here], points[there], potentials[there])
            if most > STRAYED * plan.epsilon:
                parts, strayed = parts or _parts(plan), True
                shifts = np.zeros(len(parts[0]) + len(parts[1]))
                np.maximum.at(shifts, parts[here], excess * (excess > STRAYED * plan.epsilon))
                potentials[here] = potentials[here] - shifts[parts[here]]
                potentials[there] = potentials[there] + shifts[parts[there]]
        if not strayed:
            break
    return potentials[0], potentials[1]


def _parts(plan: Plan) -> list[np.ndarray]:
    """Return the number of the connected part that each row, and each column, belongs to."""
    from scipy.sparse import coo_array, csgraph  # Few plans come here.

    count, size = len(plan.rows.masses), len(plan.rows.masses) + len(plan.columns.masses)
    rows = np.repeat(np.arange(count), np.diff(plan.starts.astype(int)))
    edges = coo_array((np.ones(len(rows)), (rows, count + plan.partners.astype(int))), (size, size))
    return np.split(csgraph.connected_components(edges, directed=False)[1], [count])


@compiled
def _excess(
    points: np.ndarray, potential: np.ndarray, others: np.ndarray, opposite: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return f + g - |x - y|^2 to the other point of highest potential, and the largest."""
    top, excess, most = 0, np.empty(len(points)), -np.inf
    for j in range(len(others)):
        top = j if opposite[j] > opposite[top] else top
    for i in range(len(points)):
        excess[i] = potential[i] + opposite[top] - square_distance(points, i, others, top)
        most = max(most, excess[i])
    return excess, most
