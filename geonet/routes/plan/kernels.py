"""The sequential loops of the entropic solver.

A plan's rows are held as a chain of sparse links, one set per axis: link e passes the share
``shares[e]`` of node ``heads[e]`` on to node ``tails[e]``. Tails come before their heads.
"""

import numpy as np

from geonet.arrays.compiling import compiled

CUTOFF = 17.0
"""Terms this far below the largest exponent are left out of a sum."""


@compiled
def _peaks(values: np.ndarray, y: np.ndarray, x: np.ndarray, peaks: np.ndarray) -> None:
    """Set ``peaks[i]`` to the j with the largest values[j] - (x[i] - y[j])^2, by a convex hull."""
    hull, begins, top = np.empty(len(y), np.int64), np.empty(len(y)), -1
    for j in range(len(y)):
        begin = -np.inf
        while top >= 0:
            k = hull[top]
            begin = ((values[k] - values[j]) / (y[j] - y[k]) + y[j] + y[k]) / 2
            if begin > begins[top]:
                break
            top -= 1
        top += 1
        hull[top], begins[top] = j, begin
    k = 0
    for i in range(len(x)):
        while k < top and begins[k + 1] < x[i]:
            k += 1
        peaks[i] = hull[k]


@compiled
def soft_envelope(
    values: np.ndarray, y: np.ndarray, x: np.ndarray, wanted: np.ndarray, first_node: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return out[i, line] = log sum_j exp(values[line, j] - (x[i] - y[j])^2), and its links.

    Entries that are not ``wanted`` are -inf. Nodes number the entries of ``values`` from
    ``first_node``, then those of the result. The cost is linear: the terms that matter lie in a
    window whose two ends only move up as x does.
    """
    lines, size = values.shape
    out = np.full((len(x), lines), -np.inf)
    peaks, last = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
    room, count = 8 * int(wanted.sum()) + size, 0
    heads, tails = np.empty(room, np.int32), np.empty(room, np.int32)
    shares = np.empty(room, np.float32)
    for line in range(lines):
        cells = np.flatnonzero(values[line] > -np.inf)
        if len(cells) == 0:
            continue
        v, at = values[line][cells], y[cells]
        _peaks(v, at, x, peaks)
        tops = v[peaks] - (x - at[peaks]) ** 2
        j = len(cells) - 1
        for i in range(len(x) - 1, -1, -1):
            while j > peaks[i] and v[j] - (x[i] - at[j]) ** 2 < tops[i] - CUTOFF:
                j -= 1
            last[i] = j
        low = 0
        for i in range(len(x)):
            if not wanted[i, line]:
                continue
            while low < peaks[i] and v[low] - (x[i] - at[low]) ** 2 < tops[i] - CUTOFF:
                low += 1
            if count + size > len(heads):
                heads, tails = np.concatenate((heads, heads)), np.concatenate((tails, tails))
                shares = np.concatenate((shares, shares))
            begin, total = count, 0.0
            for j in range(low, last[i] + 1):
                exponent = v[j] - (x[i] - at[j]) ** 2 - tops[i]
                if exponent >= -CUTOFF:
                    term = np.exp(exponent)
                    heads[count] = first_node + values.size + i * lines + line
                    tails[count], shares[count] = first_node + line * size + cells[j], term
                    count, total = count + 1, total + term
            for e in range(begin, count):
                shares[e] /= total
            out[i, line] = tops[i] + np.log(total)
    return out, heads[:count], tails[:count], shares[:count]


@compiled
def rescale(nodes: int, heads: np.ndarray, shares: np.ndarray) -> None:
    """Make each head's shares sum to 1 again, after some were dropped."""
    totals = np.zeros(nodes)
    for e in range(len(heads)):
        totals[heads[e]] += shares[e]
    for e in range(len(heads)):
        shares[e] /= totals[heads[e]]


@compiled
def average(nodes: np.ndarray, heads: np.ndarray, tails: np.ndarray, shares: np.ndarray) -> None:
    """Give each head the mean of its tails' values."""
    for e in range(len(heads)):
        nodes[heads[e]] += shares[e] * nodes[tails[e]]


@compiled
def spread(nodes: np.ndarray, heads: np.ndarray, tails: np.ndarray, shares: np.ndarray) -> None:
    """Pass each head's mass on to its tails: the transpose of ``average``."""
    for e in range(len(heads) - 1, -1, -1):
        nodes[tails[e]] += shares[e] * nodes[heads[e]]
