"""The result of `geodesic` and `geodesics`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from geonet.arrays.kinds import Array
from geonet.interface import arguments
from geonet.interface.gathering import gathered, listed
from geonet.interface.gradients import pair_gradients
from geonet.interface.hints import (
    ShapeLike,
    TensorLike,
)
from geonet.interface.layout import Layout
from geonet.interface.transport import transported
from geonet.interface.warping import Warper
from geonet.routes.flow import Attempt

if TYPE_CHECKING:
    from torch import Tensor

    from geonet.interface.mean import Barycenter


class Geodesic[
    ArrayT: np.ndarray | Tensor,
    NumberT: float | np.ndarray | Tensor,
    StepsT: int | np.ndarray,
    RouteT: str | list[str],
]:
    """The shortest path between two densities: the result of `geodesic` and `geodesics`.

    Shapes below are for one pair; in a batch, every member gains a first axis. Points and vectors
    follow the array's axis order, with cell ``i`` centred at ``i * spacing``. If a particle of a
    checked flow cannot be traced, the member that needs it raises ``RuntimeError``.

    As a type it is ``Geodesic[ArrayT, NumberT, StepsT, RouteT]``, and a bare ``Geodesic`` stands
    for any of these:

    | Input | ``ArrayT`` | ``NumberT`` | ``StepsT`` | ``RouteT`` |
    |---|---|---|---|---|
    | NumPy | ``np.ndarray`` | ``float`` | ``int`` | ``str`` |
    | NumPy batch | ``np.ndarray`` | ``np.ndarray`` | ``np.ndarray`` | ``list[str]`` |
    | Tensors | ``Tensor`` | ``Tensor`` | ``int`` | ``str`` |
    | Tensor batch | ``Tensor`` | ``Tensor`` | ``np.ndarray`` | ``list[str]`` |

    Examples:
        >>> geonet.geodesic([1, 0, 0], [0, 0, 1])
        Geodesic(shape=(3,), route='quantile')
    """

    def __init__(
        self, attempts: list[Attempt], layout: Layout, masses: Array, totals: np.ndarray
    ) -> None:
        self._attempts, self._layout, self._masses, self._totals = attempts, layout, masses, totals
        self._gather = partial(gathered, attempts, masses)
        # For `warped_frame`, which the morph command uses; no part of the public interface.
        self.warper = Warper(self._gather, layout, masses)

    def __repr__(self) -> str:
        pairs = (
            f", pairs={len(self._masses)}" if self._layout.batched else f", route={self.route!r}"
        )
        return f"Geodesic(shape={self._layout.grid.shape}{pairs})"

    def frames(self, times: ArrayLike, shape: ShapeLike | None = None) -> ArrayT:
        """Return the density at each of the ``times``.

        Args:
            times: A flat sequence of times in [0, 1], or one time.
            shape: Cuts the same box into another grid; by default the inputs'.

        Returns:
            Cell masses, ``(len(times), *shape)``, or ``shape`` for one time. Each frame is
            non-negative with mass 1.

        Raises:
            ValueError: There is no time or one is outside [0, 1], ``shape`` is not a positive whole
                number for each axis, or the frames are over the memory limit.

        Examples:
            >>> path = geonet.geodesic([1, 0, 0], [0, 0, 1])
            >>> path.frames([0.25, 0.5]).round(2)
            array([[0.5, 0.5, 0. ],
                   [0. , 1. , 0. ]])
            >>> path.frames(0.5, shape=6).round(2)
            array([0. , 0. , 0.5, 0.5, 0. , 0. ])
        """
        layout, checked = self._layout, arguments.checked_times(times)
        frames = layout.drawn(
            lambda inner: self._gather(lambda flow: flow.frames(checked, inner)),
            shape,
            len(checked) * len(self._masses),
        )
        return layout.handed_back(frames if len(checked) > 1 or np.ndim(times) else frames[:, 0])

    @property
    def distance(self) -> NumberT:
        """W2, in units of ``spacing``. For tensors it is differentiable in both inputs.

        Examples:
            >>> round(geonet.geodesic([1, 0, 0], [0, 0, 1], spacing=0.25).distance, 3)
            0.5
        """
        layout, tensors = self._layout, self._layout.tensors
        distance = layout.numbers(self._gather(lambda flow: flow.distance()) * layout.unit)
        if tensors is None or not tensors.differentiable:
            return distance

        def gradients(weights: np.ndarray) -> np.ndarray:
            each_pair = pair_gradients(self._gather, layout, self._masses, self._totals)
            return (each_pair * weights.reshape(-1, 1, 1)).swapaxes(0, 1)

        return cast(NumberT, tensors.differentiated(distance, gradients))

    @property
    def residual(self) -> NumberT:
        """An estimate of the frames' L1 error, as a fraction of the mass; 0 if exact.

        Examples:
            >>> geonet.geodesic([1, 0, 0], [0, 0, 1]).residual
            0.0
        """
        return self._layout.numbers(self._gather(lambda flow: flow.residual()))

    @property
    def steps(self) -> StepsT:
        """The number of steps taken. A stage of the Lagrangian network counts as one.

        Examples:
            >>> geonet.geodesic([1, 0, 0], [0, 0, 1]).steps
            0
        """
        steps = listed(self._attempts, lambda attempt: attempt.steps)
        return cast(StepsT, np.array(steps) if self._layout.batched else steps[0])

    @property
    def route(self) -> RouteT:
        """How the answer was found: still, quantile, steps, network, entropic or operator.

        Examples:
            >>> geonet.geodesics([[1, 0], [1, 0]], [[0, 1], [1, 0]]).route
            ['quantile', 'still']
        """
        routes = listed(self._attempts, lambda attempt: [attempt.route] * len(attempt.pairs))
        return cast(RouteT, routes if self._layout.batched else routes[0])

    def velocity(self, t: float) -> ArrayT:
        """Return the velocity at the cell centres. It has meaning only where there is mass.

        Args:
            t: A time in [0, 1].

        Returns:
            ``(ndim, *shape)``, in units of ``spacing`` for the whole time from 0 to 1.

        Raises:
            ValueError: ``t`` is not one number in [0, 1].

        Examples:
            >>> path = geonet.geodesic([1, 0, 0], [0, 0, 1])
            >>> path.velocity(0.5)[:, 1].round(3)
            array([2.])
        """
        layout, time = self._layout, arguments.checked_time(t)
        return layout.handed_back(layout.vectors(self._gather(lambda flow: flow.velocity(time))))

    @np.errstate(all="ignore")
    def transport(self, points: ArrayLike, t: float = 1.0) -> ArrayT:
        """Return where points of the source are at time ``t``.

        A point whose mass splits goes to the mean of its destinations.

        Args:
            points: Positions in the box, ``(..., ndim)``, in units of ``spacing``. On a line a flat
                array will do. In a batch they are ``(count, ndim)`` for all pairs, or
                ``(batch, count, ndim)``.
            t: A time in [0, 1].

        Returns:
            Positions, in the shape of one pair's ``points``.

        Raises:
            ValueError: ``points`` has another shape, a point is outside the box or not finite, or
                ``t`` is not one number in [0, 1].

        Examples:
            >>> path = geonet.geodesic([1, 0, 0], [0, 0, 1])
            >>> path.transport([0, 0.25], t=0.5).round(3)
            array([1.  , 1.25])
        """
        time = arguments.checked_time(t)
        return transported(self._attempts, self._layout, self._masses, points, time)

    @overload
    def warp(
        self, values: TensorLike, t: float, *, labels: bool | None = ..., from_target: bool = ...
    ) -> Tensor: ...
    @overload
    def warp(
        self, values: ArrayLike, t: float, *, labels: bool | None = ..., from_target: bool = ...
    ) -> ArrayT: ...
    @np.errstate(all="ignore")
    def warp(
        self, values: ArrayLike, t: float, *, labels: bool | None = None, from_target: bool = False
    ) -> ArrayT | Tensor:
        """Return colours, a texture or labels at the source's cells, carried to time ``t``.

        Each cell takes the value at the place that its mass came from, so the result equals
        ``values`` at ``t = 0``. Unlike masses, values do not thin out where the flow stretches: a
        constant stays constant, and nothing leaves the range of ``values``.

        A cell without mass takes the background: the value at the nearest cell that is empty in the
        source or, if none is, the result at the nearest cell with mass.

        Args:
            values: ``(*shape)`` or ``(*shape, channels)``. In a batch they have a first axis of
                pairs, or are shared if their shape does not fit that reading.
            t: A time in [0, 1].
            labels: If true, the value with the most weight is copied, with all its channels. If
                false, values are interpolated linearly, but not across a tear or with empty cells,
                and integers are then rounded. By default integers and booleans are labels, except
                for a colour picture: ``uint8`` with 3 or 4 channels.
            from_target: The values are at the target's cells, and are carried back to ``t``.

        Returns:
            An array of the shape and dtype of one pair's ``values``. It is a tensor on the device
            of ``values`` or, if only the inputs were tensors, on theirs. Values are interpolated on
            the CPU, and get no gradient.

        Raises:
            ValueError: ``values`` has another shape or is not finite in a cell with mass, ``t`` or
                a flag is bad, or the job is over the memory limit.

        Examples:
            >>> path = geonet.geodesic([1, 1, 0, 0], [0, 0, 1, 1])
            >>> path.warp([3, 7, 0, 0], 0.5)
            array([0, 3, 7, 0])
        """
        time, end = (
            arguments.checked_time(t),
            int(arguments.checked_flag(from_target, "from_target")),
        )
        return self.warper.warp(values, time, labels, end)


class ConvergenceError(RuntimeError):
    """No route met the tolerance. It is a ``RuntimeError``.

    Attributes:
        path: The best result: a `Geodesic`, or from `barycenter` a `Barycenter`.
        residual: That result's ``residual``; in a batch, every pair's.

    Examples:
        >>> source, target = 1 + np.indices((8, 8))
        >>> try:
        ...     path = geonet.geodesic(source, target, tol=1e-12)
        ... except geonet.ConvergenceError as error:
        ...     path = error.path
        >>> 1e-12 < path.residual < 0.05
        True
    """

    # A type checker cannot tell which call raised, and a union would fail every use of it.
    path: Any
    residual: float | np.ndarray | Tensor

    def __init__(self, message: str, path: Geodesic | Barycenter) -> None:
        super().__init__(message, path)
        self.path, self.residual = path, path.residual

    def __str__(self) -> str:
        return str(self.args[0])


def not_converged(
    what: str, tol: float | None, residual: float, best: Geodesic | Barycenter
) -> ConvergenceError:
    goal = "the default tolerance" if tol is None else f"tol={tol:g}"
    return ConvergenceError(
        f"{what} did not reach {goal}: the residual stopped at {residual:.3g}. Pass a "
        "larger tol, or take the best result from this error's .path.",
        best,
    )
