"""The result of `geodesic` and `geodesics`."""

from functools import partial
from typing import Any

import numpy as np

from geonet.arrays.kinds import Array
from geonet.interface import arguments
from geonet.interface.gathering import gathered, listed
from geonet.interface.gradients import pair_gradients
from geonet.interface.layout import Layout
from geonet.interface.transport import transported
from geonet.interface.warping import Warper
from geonet.routes.flow import Attempt


class Geodesic:
    """The shortest path between two densities. In a batch, every member gains a first axis.

    Points and vectors follow the array's axis order, with cell ``i`` centred at ``i * spacing``.
    """

    def __init__(
        self, attempts: list[Attempt], layout: Layout, masses: Array, totals: np.ndarray
    ) -> None:
        self._attempts, self._layout, self._masses, self._totals = attempts, layout, masses, totals
        self._gather = partial(gathered, attempts, masses)
        self.warper = Warper(self._gather, layout, masses)

    def __repr__(self) -> str:
        pairs = (
            f", pairs={len(self._masses)}" if self._layout.batched else f", route={self.route!r}"
        )
        return f"Geodesic(shape={self._layout.grid.shape}{pairs})"

    def frames(self, times: Any, shape: Any = None) -> Array:
        """Return cell masses ``(len(times), *shape)``, each frame >= 0 with mass 1.

        ``shape`` cuts the same box into another grid. A single time gives a single frame.
        """
        layout, checked = self._layout, arguments.checked_times(times)
        frames = layout.drawn(
            lambda inner: self._gather(lambda flow: flow.frames(checked, inner)),
            shape,
            len(checked) * len(self._masses),
        )
        return layout.handed_back(frames if len(checked) > 1 or np.ndim(times) else frames[:, 0])

    @property
    def distance(self) -> Any:
        """W2, in units of the spacing. For tensors it is differentiable in both inputs."""
        layout, tensors = self._layout, self._layout.tensors
        distance = layout.numbers(self._gather(lambda flow: flow.distance()) * layout.unit)
        if tensors is None or not tensors.differentiable:
            return distance

        def gradients(weights: np.ndarray) -> np.ndarray:
            each_pair = pair_gradients(self._gather, layout, self._masses, self._totals)
            return (each_pair * weights.reshape(-1, 1, 1)).swapaxes(0, 1)

        return tensors.differentiated(distance, gradients)

    @property
    def residual(self) -> Any:
        """An estimate of the frames' L1 error, as a fraction of the mass; 0 if exact."""
        return self._layout.numbers(self._gather(lambda flow: flow.residual()))

    @property
    def steps(self) -> Any:
        """The number of steps taken. A stage of the Lagrangian network counts as one."""
        steps = listed(self._attempts, lambda attempt: attempt.steps)
        return np.array(steps) if self._layout.batched else steps[0]

    @property
    def route(self) -> Any:
        """How the answer was found: still, quantile, steps, network, entropic or operator."""
        routes = listed(self._attempts, lambda attempt: [attempt.route] * len(attempt.pairs))
        return routes if self._layout.batched else routes[0]

    def velocity(self, t: float) -> Array:
        """Return the velocity at the cell centres at time ``t``, ``(ndim, *shape)``."""
        layout, time = self._layout, arguments.checked_time(t)
        return layout.handed_back(layout.vectors(self._gather(lambda flow: flow.velocity(time))))

    @np.errstate(all="ignore")
    def transport(self, points: Any, t: float = 1.0) -> Array:
        """Return where the source ``points``, ``(..., ndim)``, are at time ``t``.

        In a batch they are ``(count, ndim)`` for all pairs or ``(batch, count, ndim)``. On a line
        a flat array of positions will do.
        """
        time = arguments.checked_time(t)
        return transported(self._attempts, self._layout, self._masses, points, time)

    @np.errstate(all="ignore")
    def warp(
        self, values: Any, t: float, *, labels: bool | None = None, from_target: bool = False
    ) -> Array:
        """Return ``values`` at the source's cells, carried along the flow to time ``t``.

        Each cell takes the value at the place that its mass came from. A cell without mass takes
        the background: the value at the nearest cell that is empty in the source or, if none is,
        the result at the nearest cell with mass. The result has the values' shape and type.

        Args:
            values: ``(*shape)`` or ``(*shape, channels)``. In a batch, the same for all pairs or
                with a first axis of pairs.
            labels: Whether to copy values, and never blend them. By default integers and booleans
                are labels, except for a colour picture: uint8 with 3 or 4 channels.
            from_target: The values are at the target's cells, and are carried back to ``t``.
        """
        time, end = (
            arguments.checked_time(t),
            int(arguments.checked_flag(from_target, "from_target")),
        )
        return self.warper.warp(values, time, labels, end)


class ConvergenceError(RuntimeError):
    """No route met the tolerance. ``path`` is the best result, and ``residual`` is its own."""

    def __init__(self, message: str, path: Any) -> None:
        super().__init__(message, path)
        self.path, self.residual = path, path.residual

    @classmethod
    def of(cls, what: str, tol: float | None, residual: float, best: Any) -> "ConvergenceError":
        goal = "the default tolerance" if tol is None else f"tol={tol:g}"
        return cls(
            f"{what} did not reach {goal}: the residual stopped at {residual:.3g}. Pass a "
            "larger tol, or take the best result from this error's .path.",
            best,
        )

    def __str__(self) -> str:
        return str(self.args[0])
