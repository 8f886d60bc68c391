"""`barycenter` and its result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from geonet.arrays.kinds import Array, as_double, moved_beside, to_host
from geonet.interface import arguments
from geonet.interface.call import Call
from geonet.interface.hints import (
    Device,
    Method,
    ModelName,
    Options,
    ShapeLike,
    TensorLike,
)
from geonet.interface.path import not_converged
from geonet.routes.flow import Mean
from geonet.solve.distances import Matrix
from geonet.solve.means import FrameMean, solve_mean
from geonet.solve.networks import Networks

if TYPE_CHECKING:
    from torch import Tensor


class Barycenter[ArrayT: np.ndarray | Tensor, NumberT: float | np.ndarray | Tensor]:
    """The result of `barycenter`.

    As a type it is ``Barycenter[ArrayT, NumberT]``: ``[np.ndarray, float]`` for NumPy input, and
    ``[Tensor, Tensor]`` for tensors. A bare ``Barycenter`` stands for either.

    Examples:
        >>> geonet.barycenter(np.eye(5)[[0, 1, 3]])
        Barycenter(shape=(5,), inputs=3, route='quantile')
    """

    def __init__(self, mean: Mean, call: Call) -> None:
        self._mean, self._call = mean, call
        self._distances: np.ndarray | None = None

    def __repr__(self) -> str:
        shape, count = self._call.layout.grid.shape, len(self._call.masses)
        return f"Barycenter(shape={shape}, inputs={count}, route={self.route!r})"

    @np.errstate(all="ignore")
    def density(self, shape: ShapeLike | None = None) -> ArrayT:
        """Return the barycenter's cell masses.

        Args:
            shape: Cuts the same box into another grid; by default the inputs'.

        Returns:
            An array of that ``shape``, non-negative with mass 1.

        Raises:
            ValueError: ``shape`` is not a positive whole number for each axis, or is over the
                memory limit.

        Examples:
            >>> mean = geonet.barycenter([[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], [3, 1])
            >>> mean.density().round(2)
            array([0., 1., 0., 0., 0.])
        """
        layout = self._call.layout
        masses = layout.drawn(lambda inner: self._inner(inner)[None, None], shape)
        return layout.handed_back(masses[0, 0])

    def _inner(self, shape: tuple[int, ...]) -> Array:
        return as_double(moved_beside(self._call.masses, self._mean.density(shape)))

    @property
    @np.errstate(all="ignore")
    def distances(self) -> ArrayT:
        """W2 to each input, ``(count,)``, in units of ``spacing``. They are found when first read.

        Examples:
            >>> mean = geonet.barycenter([[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], [3, 1])
            >>> mean.distances.round(3)
            array([1., 3.])
        """
        call, mean = self._call, self._mean
        if self._distances is None:
            if isinstance(mean, FrameMean) and len(call.masses) == 2 and mean.route != "still":
                whole = to_host(mean.attempt.flow.distance())
                self._distances = whole * np.array([mean.t, 1 - mean.t])
            else:
                own, networks = self._inner(call.layout.inner.shape), Networks(call.networks.start)
                job = Matrix(own[None], call.masses[:, 0], call.layout.inner, networks, exact=True)
                self._distances = job.solve()[0]
        return call.layout.handed_back(self._distances * call.layout.unit)

    @property
    def residual(self) -> NumberT:
        """An estimate of the density's L1 error, as a fraction of the mass; 0 if exact.

        Examples:
            >>> geonet.barycenter(np.eye(3)).residual
            0.0
        """
        return self._call.layout.numbers(np.float64(self._mean.residual))

    @property
    def route(self) -> str:
        """How the answer was found: still, quantile, steps, network or entropic.

        Examples:
            >>> geonet.barycenter(np.eye(3)).route
            'quantile'
        """
        return self._mean.route


@overload
def barycenter(
    densities: TensorLike, weights: ArrayLike | None = None, **options: Unpack[Options]
) -> Barycenter[Tensor, Tensor]: ...
@overload
def barycenter(
    densities: ArrayLike, weights: ArrayLike | None = None, **options: Unpack[Options]
) -> Barycenter[np.ndarray, float]: ...
@np.errstate(all="ignore")
def barycenter(
    densities: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    method: Method = "auto",
    spacing: ArrayLike | None = None,
    tol: float | None = None,
    model: ModelName = None,
    reconstruction: ModelName = None,
    device: Device = None,
) -> Barycenter:
    """Return the density with the least weighted sum of squared distances W2 to the inputs.

    There is no regularisation to choose. The order of the inputs changes nothing, and two inputs
    with weights (1 - t, t) give the geodesic's frame at ``t``. Time and memory are linear in the
    number of inputs.

    Args:
        densities: Any number of densities on one grid of 1, 2 or 3 axes, ``(count, *shape)``. Each
            is normalised to mass 1.
        weights: One for each input; by default equal. They must be finite and not negative, and
            one must be positive. They are normalised too.
        method: ``"auto"``, or ``"classical"`` for no network.
        spacing: As for `geodesic`; the first axis has no width.
        tol: As for `geodesic`.
        model: As for `geodesic`. The Lagrangian network is used only if there are two inputs, and
            for `Barycenter.distances`.
        reconstruction: As for `geodesic`.
        device: As for `geodesic`.

    Returns:
        A `Barycenter`, which gives tensors if ``densities`` holds them, and otherwise NumPy.

    Raises:
        ValueError: An input is not a density, a weight or an option is bad, or the job is over the
            memory limit.
        ConvergenceError: No route met the tolerance; the error carries the best result.

    Examples:
        >>> geonet.barycenter(np.eye(5)[[0, 1, 3]], [1, 1, 2]).density().round(2)
        array([0.  , 0.25, 0.75, 0.  , 0.  ])
    """
    if method == "operator":
        raise ValueError('barycenter checks its answer, so method is "auto" or "classical".')
    options = method, spacing, tol, model, reconstruction, device
    call = Call.of({"densities": densities}, "stacks", *options)
    masses, grid = call.masses[:, 0], call.layout.inner
    shares = arguments.checked_weights(weights, len(masses))
    mean, passed = solve_mean(masses, shares, grid, call.tol, call.networks)
    result: Barycenter = Barycenter(mean, call)
    if not passed:
        raise not_converged("The barycenter", call.tol, mean.residual, result)
    return result
