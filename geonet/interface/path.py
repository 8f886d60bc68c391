"""The result of `geodesic` and `geodesics`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from geonet.arrays.kinds import Array, as_double, empty, moved_beside, to_host
from geonet.arrays.threads import each
from geonet.grids.conjugate import completed
from geonet.interface import arguments
from geonet.interface.conversion import as_array
from geonet.interface.layout import Layout
from geonet.interface.warping import Warper, checked_flag
from geonet.routes.flow import Attempt, Flow
from geonet.solve.choice import differences
from geonet.solve.tolerances import NO_GRADIENT

POINTS_AT_ONCE = 2**15
"""On a CPU, points are moved in chunks that stay in cache."""


class Geodesic:
    """The shortest path between two densities. In a batch, every member gains a first axis.

    Points and vectors follow the array's axis order, with cell ``i`` centred at ``i * spacing``.
    """

    def __init__(
        self, attempts: list[Attempt], layout: Layout, masses: Array, totals: np.ndarray
    ) -> None:
        self._attempts, self._layout, self._masses, self._totals = attempts, layout, masses, totals
        self._warper = Warper(layout, masses)

    def __repr__(self) -> str:
        pairs = (
            f", pairs={len(self._masses)}" if self._layout.batched else f", route={self.route!r}"
        )
        return f"Geodesic(shape={self._layout.grid.shape}{pairs})"

    @np.errstate(all="ignore")
    def _gather(self, member: Callable[[Flow], Array]) -> Array:
        """Return ``member`` of every pair's flow, in float64 and beside the masses."""
        masses, (first, *others) = self._masses, self._attempts
        part = as_double(moved_beside(masses, member(first.flow)))
        if not others:
            return part
        result = empty(masses, (len(masses), *part.shape[1:]))
        result[first.pairs] = part

        def fill(attempt: Attempt) -> None:
            result[attempt.pairs] = as_double(moved_beside(masses, member(attempt.flow)))

        each(fill, others, masses)
        return result

    def _listed(self, values: Callable[[Attempt], list[Any]]) -> list[Any]:
        found = {k: x for a in self._attempts for k, x in zip(a.pairs, values(a), strict=True)}
        return [found[k] for k in range(len(found))]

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
        distance, tensors = self._gather(lambda flow: flow.distance()), self._layout.tensors
        if tensors is None or not tensors.differentiable:
            return self._layout.numbers(distance * self._layout.unit)
        shown = self._layout.numbers(distance * self._layout.unit)
        return tensors.differentiated(
            shown, lambda x: (self._gradient() * x.reshape(-1, 1, 1)).swapaxes(0, 1)
        )

    @np.errstate(all="ignore")
    def _gradient(self) -> np.ndarray:
        """Return the derivative of W2 in the inputs as they were given, ``(batch, 2, cells)``.

        By the envelope theorem the potentials are the gradient of W2^2 / 2 in the masses.
        """
        masses, potentials = (
            to_host(self._masses),
            to_host(self._gather(lambda flow: flow.potentials())),
        )
        flat, distance = (len(masses), 2, -1), to_host(self._gather(lambda flow: flow.distance()))
        gradient = completed(potentials, masses, self._layout.inner.spacing).reshape(flat)
        gradient -= (gradient * masses.reshape(flat)).sum(2, keepdims=True)
        resolved = np.array(differences(masses)) > NO_GRADIENT
        scales = np.where(resolved, self._layout.unit / distance, 0)[:, None] / self._totals
        return gradient * scales[:, :, None]

    @property
    def residual(self) -> Any:
        """An estimate of the frames' L1 error, as a fraction of the mass; 0 if exact."""
        return self._layout.numbers(self._gather(lambda flow: flow.residual()))

    @property
    def steps(self) -> Any:
        """The number of steps taken. A stage of the Lagrangian network counts as one."""
        steps = self._listed(lambda attempt: attempt.steps)
        return np.array(steps) if self._layout.batched else steps[0]

    @property
    def route(self) -> Any:
        """How the answer was found: still, quantile, steps, network, entropic or operator."""
        routes = self._listed(lambda attempt: [attempt.route] * len(attempt.pairs))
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
        layout, time, masses = self._layout, arguments.checked_time(t), self._masses
        grid, given = layout.grid, moved_beside(masses, as_array(points, "points"))
        places, shape = arguments.checked_points(given, grid, len(masses), layout.batched)
        count, moved = places.shape[1], empty(masses, (len(masses), *places.shape[1:]))
        size = POINTS_AT_ONCE if type(masses) is np.ndarray else max(count, 1)

        def move_pairs(attempt: Attempt) -> None:
            pairs, mover = attempt.pairs, attempt.flow.mover(time, count)

            def move_chunk(first: int) -> None:
                part = slice(first, first + size)
                chunk = empty(masses, (len(pairs), grid.ndim, min(size, count - first)))
                chunk[:] = places[pairs if len(places) > 1 else slice(None), part].swapaxes(1, 2)
                arguments.require_inside(chunk, grid)
                cells = empty(masses, (len(pairs), len(layout.axes), chunk.shape[2]))
                for k, axis in enumerate(layout.axes):
                    cells[:, k] = chunk[:, axis] * (1 / grid.spacing[axis])
                cells = moved_beside(masses, mover(cells))
                for k, axis in enumerate(layout.axes):
                    chunk[:, axis] = (
                        cells[:, k].clip(-0.5, grid.shape[axis] - 0.5) * grid.spacing[axis]
                    )
                for axis in range(grid.ndim):
                    moved[pairs if len(pairs) < len(masses) else slice(None), part, axis] = chunk[
                        :, axis
                    ]

            each(move_chunk, range(0, count, size), masses)

        each(move_pairs, self._attempts, masses)
        return layout.handed_back(moved.reshape(len(moved), *shape))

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
        time, end = arguments.checked_time(t), int(checked_flag(from_target, "from_target"))
        return self._warper.warp(self._gather, values, time, labels, end)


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
