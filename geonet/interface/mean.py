"""`barycenter` and its result."""

from typing import TYPE_CHECKING, Any

import numpy as np

from geonet.arrays.kinds import Array, as_double, moved_beside, to_host
from geonet.interface import arguments
from geonet.interface.call import Call, Method, ModelName
from geonet.interface.path import ConvergenceError
from geonet.routes.flow import Mean
from geonet.solve.distances import Matrix
from geonet.solve.means import FrameMean, solve_mean
from geonet.solve.networks import Networks

if TYPE_CHECKING:
    import torch


class Barycenter:
    """The density with the least weighted sum of squared distances W2 to the inputs."""

    def __init__(self, mean: Mean, call: Call) -> None:
        self._mean, self._call = mean, call
        self._distances: np.ndarray | None = None

    def __repr__(self) -> str:
        shape, count = self._call.layout.grid.shape, len(self._call.masses)
        return f"Barycenter(shape={shape}, inputs={count}, route={self.route!r})"

    @np.errstate(all="ignore")
    def density(self, shape: Any = None) -> Array:
        """Return cell masses >= 0 with mass 1. ``shape`` cuts the same box into another grid."""
        layout = self._call.layout
        masses = layout.drawn(lambda inner: self._inner(inner)[None, None], shape)
        return layout.handed_back(masses[0, 0])

    def _inner(self, shape: tuple[int, ...]) -> Array:
        return as_double(moved_beside(self._call.masses, self._mean.density(shape)))

    @property
    @np.errstate(all="ignore")
    def distances(self) -> Array:
        """W2 to each input, in units of the spacing. They are found when first asked for."""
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
    def residual(self) -> Any:
        """An estimate of the density's L1 error, as a fraction of the mass; 0 if exact."""
        residual = self._call.layout.handed_back(np.array([self._mean.residual]))[0]
        return float(residual) if isinstance(residual, np.floating) else residual

    @property
    def route(self) -> str:
        """How the answer was found: still, quantile, steps, network or entropic."""
        return self._mean.route


@np.errstate(all="ignore")
def barycenter(
    densities: Any,
    weights: Any = None,
    *,
    method: Method = "auto",
    spacing: Any = None,
    tol: float | None = None,
    model: ModelName = None,
    reconstruction: ModelName = None,
    device: "str | torch.device | None" = None,
) -> Barycenter:
    """Return the Wasserstein barycenter of densities on one grid of 1, 2 or 3 axes.

    Args:
        densities: The mass in each cell, with the inputs along the first axis. Each is normalised.
        weights: One for each input, none negative. They are normalised too; the default is equal.
        method: ``"auto"``, or ``"classical"`` for no network.
        spacing: As for `geodesic`, and so are the other keywords.

    Raises:
        ValueError: An input, a weight or an option is bad.
        ConvergenceError: No route met the tolerance; the error carries the best result.

    Example:
        >>> barycenter(np.eye(5)[[0, 1, 3]], [1, 1, 2]).density().round(2)
        array([0.  , 0.25, 0.75, 0.  , 0.  ])
    """
    if method == "operator":
        raise ValueError('barycenter checks its answer, so method is "auto" or "classical".')
    options = method, spacing, tol, model, reconstruction, device
    call = Call.of({"densities": densities}, "stacks", *options)
    masses, grid = call.masses[:, 0], call.layout.inner
    shares = arguments.checked_weights(weights, len(masses))
    mean, passed = solve_mean(masses, shares, grid, call.tol, call.networks)
    result = Barycenter(mean, call)
    if not passed:
        raise ConvergenceError.of("The barycenter", call.tol, mean.residual, result)
    return result
