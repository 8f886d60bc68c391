"""The pairs of points that may carry mass: the children of the edges of a coarser plan.

Those always admit a plan, since each coarse flow can be shared out among its children. A point
whose mass splits may also switch to a far partner when the line that divides it moves by a fraction
of its width. So a plan keeps an unused edge in reserve if its *slack*, |x - y|^2 - f(x) - g(y), is
small beside that width times the partner's distance from the present one.

A plan's edges are stored by row: row i has those from ``starts[i]`` up to ``starts[i + 1]``, and
edge e leads to the column ``partners[e]``. Candidates are stored by *group*: up to four rows
with one parent and so the same partners. Each candidate has a weight for each of the four.
"""

import math
from functools import partial

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.routes.plan.clouds import AXES

GROUP = 4
LARGEST_EXPONENT = 300.0
"""Keeps every product of a weight and a scaling within double precision."""
LEAST_SHARE = 1e-3
"""Flows under this share of their column's mass play no part in refining its potential."""

_inline = partial(compiled, forceinline=True, fastmath={"contract"}, _nrt=False)


@_inline
def square_distance(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    x, y, z = a[i, 0] - b[j, 0], a[i, 1] - b[j, 1], a[i, 2] - b[j, 2]
    return x * x + y * y + z * z


@_inline
def _reach(a: np.ndarray, i: int, b: np.ndarray, j: int, widths: np.ndarray) -> float:
    """Return the squared distance between two points, with each axis scaled by its width."""
    x, y, z = a[i, 0] - b[j, 0], a[i, 1] - b[j, 1], a[i, 2] - b[j, 2]
    x, y, z = x * widths[0], y * widths[1], z * widths[2]
    return x * x + y * y + z * z


@compiled
def refine_potential(
    rows: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    flows: np.ndarray,
    coarse: np.ndarray,
    epsilon: float,
    children: np.ndarray,
    points: np.ndarray,
    potential: np.ndarray,
    origins: np.ndarray,
) -> None:
    """Extend the ``coarse`` potential of ``columns`` to their children's ``points``.

    It is the soft c-transform of the ``rows`` that feed each parent. ``origins``, zero at first,
    receives the mean of the rows that would feed each child.
    """
    totals, received, used = np.zeros(len(points)), np.zeros(len(columns)), np.zeros(len(columns))
    for e in range(len(partners)):
        received[partners[e]] += np.float64(flows[e]) + 1e-200
    for i in range(len(rows)):
        for e in range(starts[i], starts[i + 1]):
            parent = partners[e]
            share = (np.float64(flows[e]) + 1e-200) / received[parent]
            if share < LEAST_SHARE and used[parent] > 0:
                continue
            base = coarse[parent] - square_distance(rows, i, columns, parent)
            for j in range(np.uint64(children[parent]), np.uint64(children[parent + 1])):
                value = base + square_distance(rows, i, points, j)
                lowest = potential[j] if used[parent] > 0 else np.inf
                term = math.exp(np.float32(max(-abs(value - lowest) / epsilon, -80.0)))
                old, new = (term, share) if value < lowest else (1.0, share * term)
                potential[j], totals[j] = min(lowest, value), totals[j] * old + new
                for k in range(AXES):
                    origins[j, k] += (rows[i, k] - origins[j, k]) * (new / totals[j])
            used[parent] += share
    for parent in range(len(columns)):
        for j in range(children[parent], children[parent + 1]):
            potential[j] -= epsilon * math.log(totals[j] / used[parent])


@compiled
def list_groups(
    starts: np.ndarray, partners: np.ndarray, row_children: np.ndarray, column_children: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each group's first row, its first candidate, and the candidates' columns."""
    firsts, offsets = (
        np.empty(row_children[-1] + 1, np.uint64),
        np.zeros(row_children[-1] + 1, np.uint64),
    )
    groups = total = 0
    for parent in range(len(starts) - 1):
        count = 0
        for e in range(starts[parent], starts[parent + 1]):
            count += column_children[partners[e] + 1] - column_children[partners[e]]
        for row in range(row_children[parent], row_children[parent + 1], GROUP):
            total += count
            firsts[groups], offsets[groups + 1] = row, total
            groups += 1
    firsts[groups], columns, c = row_children[-1], np.empty(total, np.uint32), np.uint64(0)
    for parent in range(len(starts) - 1):
        for _ in range(row_children[parent], row_children[parent + 1], GROUP):
            for e in range(starts[parent], starts[parent + 1]):
                for j in range(column_children[partners[e]], column_children[partners[e] + 1]):
                    columns[c] = j
                    c += np.uint64(1)
    return firsts[: groups + 1], offsets[: groups + 1], columns


@partial(compiled, fastmath={"contract", "nnan"}, _nrt=False)
def weigh(
    firsts: np.ndarray,
    offsets: np.ndarray,
    partners: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    potential: np.ndarray,
    epsilon: float,
    tight: np.ndarray,
    exponents: np.ndarray,
) -> None:
    """Set each candidate's -slack / epsilon, and ``tight`` to the f at which a row's least is 0."""
    for group in range(len(firsts) - 1):
        for k in range(GROUP):
            i, lowest = firsts[group] + np.uint64(k), np.inf
            if i >= firsts[group + 1]:
                for c in range(offsets[group], offsets[group + 1]):
                    exponents[c, k] = 0.0
                continue
            for c in range(offsets[group], offsets[group + 1]):
                exponents[c, k] = (
                    square_distance(rows, i, columns, partners[c]) - potential[partners[c]]
                )
                lowest = min(lowest, exponents[c, k])
            for c in range(offsets[group], offsets[group + 1]):
                exponents[c, k] = max((lowest - exponents[c, k]) * (1 / epsilon), -LARGEST_EXPONENT)
            tight[i] = lowest


@compiled
def keep_edges(
    firsts: np.ndarray,
    offsets: np.ndarray,
    partners: np.ndarray,
    weights: np.ndarray,
    scalings: np.ndarray,
    rates: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    least_flows: tuple[np.ndarray, np.ndarray],
    potential: np.ndarray,
    origins: np.ndarray,
    widths: tuple[np.ndarray, np.ndarray],
    starts: np.ndarray,
    kept: np.ndarray,
    flows: np.ndarray,
) -> None:
    """Fill ``starts``, ``kept`` and ``flows`` with the edges that are used or in reserve.

    A flow is a weight times its row's rate and its column's scaling. It is used if it reaches its
    row's or its column's least. ``widths``, of rows and of columns, are zero for no reserve.
    """
    edge, (of_rows, of_columns), (row_widths, column_widths) = np.uint64(0), least_flows, widths
    reserve = row_widths[0] > 0
    for group in range(len(firsts) - 1):
        for i in range(firsts[group], firsts[group + 1]):
            k, lowest, best = i - firsts[group], np.inf, np.uint32(0)
            for c in range(offsets[group], offsets[group + reserve]):
                cost = square_distance(rows, i, columns, partners[c]) - potential[partners[c]]
                lowest, best = (cost, partners[c]) if cost < lowest else (lowest, best)
            for c in range(offsets[group], offsets[group + 1]):
                j = partners[c]
                flow = weights[c, k] * scalings[j] * rates[i]
                keep = flow >= min(of_rows[i], of_columns[j])
                if reserve:
                    slack = square_distance(rows, i, columns, j) - potential[j] - lowest
                    reach = max(
                        _reach(columns, j, columns, best, row_widths),
                        _reach(rows, i, origins, j, column_widths),
                    )
                    keep |= slack * slack <= reach
                kept[edge], flows[edge] = j, flow
                edge += np.uint64(keep)
            starts[i + np.uint64(1)] = edge
