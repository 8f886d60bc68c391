"""Damped Newton ascent on the entropic dual, from a wide blur on few points to a narrow one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from geonet.routes.plan.cloud import Cloud, Transform, transform
from geonet.routes.plan.kernels import average, rescale, spread

STEPS_PER_LEVEL = 300
FEW_POINTS = 512
"""A cloud this small is never pooled."""
MANY_POINTS = 2**14
TOLERANCE, TOLERANCE_ON_MANY_POINTS = 2e-4, 3e-3


@dataclass(frozen=True)
class Plan:
    """A plan whose ``rows`` have exactly their masses, and whose ``columns`` have nearly theirs."""

    rows: Cloud
    columns: Cloud
    column_potential: np.ndarray
    sent: Transform
    epsilon: float
    rows_are_source: bool

    @cached_property
    def passing(self) -> np.ndarray:
        """The mass through each node."""
        nodes = np.zeros(self.sent.nodes)
        nodes[-self.rows.masses.size :] = self.rows.masses.ravel()
        spread(nodes, *self.sent.links)
        return nodes

    @property
    def received(self) -> np.ndarray:
        return self.passing[: self.columns.masses.size]

    @cached_property
    def misfit(self) -> float:
        return float(np.abs(self.received - self.columns.masses.ravel()).sum())

    @cached_property
    def value(self) -> float:
        """The dual objective, which is concave."""
        of_rows = (self.sent.potential * self.rows.masses).sum()
        return float(of_rows + (self.column_potential * self.columns.masses).sum())

    def direction(self, damping: float) -> np.ndarray:
        """Return the Levenberg-Marquardt step of the columns' potential."""
        heads, tails, shares = self.sent.links
        busy = (shares > 1e-4) & (self.passing > 0)[heads]
        heads, tails, shares = heads[busy], tails[busy], shares[busy]
        rescale(self.sent.nodes, heads, shares)
        sent, wanted = self.rows.masses.ravel(), self.columns.masses.ravel()

        def there_and_back(step: np.ndarray) -> np.ndarray:
            nodes = np.zeros(self.sent.nodes)
            nodes[: len(wanted)] = step
            average(nodes, heads, tails, shares)
            nodes[: -len(sent)] = 0
            nodes[-len(sent) :] *= sent
            spread(nodes, heads, tails, shares)
            return nodes[: len(wanted)]

        # Damped by their own mass alone, the lightest points would take wild steps.
        inertia = np.maximum(wanted, 1 / np.count_nonzero(wanted))
        diagonal = there_and_back(np.ones_like(wanted)) + damping * inertia
        scale = np.divide(1, np.sqrt(diagonal), where=wanted > 0, out=np.zeros_like(wanted))
        hessian = LinearOperator(
            (len(wanted),) * 2,
            lambda step: step - scale * there_and_back(scale * step),
            dtype=float,
        )
        step, _ = cg(hessian, scale * (wanted - self.received), rtol=0.1, maxiter=300)
        return self.epsilon * (scale * step).reshape(self.columns.masses.shape)

    def turned(self, potential: np.ndarray) -> "Plan":
        """Return the plan with rows and columns swapped, from a potential on today's rows."""
        sent = transform(self.rows, potential, self.columns, self.epsilon)
        return Plan(
            self.columns, self.rows, potential, sent, self.epsilon, not self.rows_are_source
        )


def _ascend(plan: Plan, tolerance: float) -> tuple[Plan, int]:
    damping = 0.01
    for steps in range(STEPS_PER_LEVEL):
        if plan.misfit <= tolerance or damping > 1e3:
            return plan, steps
        moved = plan.column_potential + plan.direction(damping)
        trial = plan.turned(transform(plan.columns, moved, plan.rows, plan.epsilon).potential)
        if trial.value > plan.value:
            plan, damping = trial, max(damping / 3, 1e-9)
        else:
            damping *= 5
        del trial  # A rejected plan is as large as the one kept.
    return plan, STEPS_PER_LEVEL


def solve_plan(source: Cloud, target: Cloud, blur: float, tol: float | None) -> tuple[Plan, int]:
    """Return the entropic plan at epsilon = ``blur``^2, and the Newton steps that it took."""
    pairs = zip(source.lines, target.lines, strict=True)
    extent = max(max(a[-1], b[-1]) - min(a[0], b[0]) for a, b in pairs)
    plan, total = None, 0
    for level in reversed(range(1 + int(np.log2(max(1, extent / blur / 1.5))))):
        width = blur * 2**level
        rows, columns = (
            cloud.pooled(width) if level and cloud.masses.size > FEW_POINTS else cloud
            for cloud in (source, target)
        )
        potential, forward = np.zeros_like(columns.masses), True
        if plan is not None:
            forward = plan.rows_are_source
            rows, columns = (rows, columns) if forward else (columns, rows)
            potential = transform(plan.rows, plan.sent.potential, columns, plan.epsilon).potential
        sent = transform(columns, potential, rows, width**2)
        plan = Plan(rows, columns, potential, sent, width**2, forward).turned(sent.potential)
        del sent
        many = np.count_nonzero(rows.masses) + np.count_nonzero(columns.masses) > 2 * MANY_POINTS
        tolerance = TOLERANCE_ON_MANY_POINTS if many else TOLERANCE
        plan, steps = _ascend(plan, min(tolerance, tol or 1) if level == 0 else tolerance)
        total += steps
    assert plan is not None
    return plan, total


def self_potential(cloud: Cloud, epsilon: float) -> np.ndarray:
    """Return the potential of the plan from ``cloud`` to itself, which measures the blur's bias."""
    potential = np.zeros_like(cloud.masses)
    for _ in range(12):
        potential = (potential + transform(cloud, potential, cloud, epsilon).potential) / 2
    return potential
