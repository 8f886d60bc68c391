"""Frames and velocities of a plan: each edge carries a sub-cell along a straight line."""

from functools import partial

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.grid import Grid
from geonet.routes.plan.clouds import AXES
from geonet.routes.plan.levels import Plan


def laid_down(
    plan: Plan, t: float, given: Grid, shape: tuple[int, ...], moving: bool
) -> np.ndarray:
    """Return the mass in ``shape`` cells over the ``given`` box, and if ``moving`` the momentum.

    The result is ``(channels, *shape)``, and its momentum is in units of length.
    """
    ndim, lattice = len(shape), np.zeros((3, AXES))
    lattice[0, :ndim] = np.divide(shape, given.lengths)
    lattice[1, :ndim] = np.multiply(given.spacing, 0.5)
    widths = ((1 - t) * plan.rows.widths + t * plan.columns.widths) * lattice[0]
    lattice[2] = np.where(widths > 0, np.minimum(widths, 1), 1e-9)
    fields = np.zeros((*shape, *[1] * (AXES - ndim), 1 + ndim * moving))
    _deposit(
        plan.starts, plan.partners, plan.flows, plan.rows.points,
        plan.columns.points, plan.columns.masses / np.maximum(plan.received, 1e-300),
        t, lattice, fields,
    )  # fmt: skip
    return np.moveaxis(fields.reshape(*shape, -1), -1, 0)


@compiled
def _deposit(
    starts: np.ndarray,
    partners: np.ndarray,
    flows: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    shortfalls: np.ndarray,
    t: float,
    lattice: np.ndarray,
    fields: np.ndarray,
) -> None:
    """``lattice`` has the cells per length, the walls' distance from 0, and the boxes' widths.

    A flow grows or shrinks on its way, so that both ends have exactly their masses.
    """
    for i in range(len(rows)):
        for e in range(starts[i], starts[i + 1]):
            j = partners[e]
            mass = flows[e] * (1 - t + t * shortfalls[j])
            a, in_a = _overlap(
                rows[i, 0] + t * (columns[j, 0] - rows[i, 0]), lattice, 0, fields.shape[0]
            )
            b, in_b = _overlap(
                rows[i, 1] + t * (columns[j, 1] - rows[i, 1]), lattice, 1, fields.shape[1]
            )
            c, in_c = 0, 1.0
            if fields.shape[2] > 1:
                c, in_c = _overlap(
                    rows[i, 2] + t * (columns[j, 2] - rows[i, 2]), lattice, 2, fields.shape[2]
                )
            next_a, next_b = min(a + 1, fields.shape[0] - 1), min(b + 1, fields.shape[1] - 1)
            for layer in range(c, min(c + 2, fields.shape[2])):
                part = mass * (in_c if layer == c else 1 - in_c)
                for channel in range(fields.shape[3]):
                    load = (
                        part * (columns[j, channel - 1] - rows[i, channel - 1]) if channel else part
                    )
                    p, q, r, s, u, v = (
                        np.uint64(a),
                        np.uint64(next_a),
                        np.uint64(b),
                        np.uint64(next_b),
                        np.uint64(layer),
                        np.uint64(channel),
                    )
                    fields[p, r, u, v] += load * in_a * in_b
                    fields[p, s, u, v] += load * in_a * (1 - in_b)
                    fields[q, r, u, v] += load * (1 - in_a) * in_b
                    fields[q, s, u, v] += load * (1 - in_a) * (1 - in_b)


@partial(compiled, forceinline=True, _nrt=False)
def _overlap(position: float, lattice: np.ndarray, axis: int, size: int) -> tuple[int, float]:
    """Return the first cell that a box touches, and the share of the box that lies in it."""
    low = max((position + lattice[1, axis]) * lattice[0, axis] - 0.5 * lattice[2, axis], 0.0)
    cell = min(int(low), size - 1)
    return cell, min((cell + 1 - low) / lattice[2, axis], 1.0) if cell < size - 1 else 1.0
