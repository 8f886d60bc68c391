"""Frames as OTT's entropic barycenters of the two inputs, with weights 1 - t and t."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from ott.geometry.grid import Grid as Geometry
from ott.problems.linear.barycenter_problem import FixedBarycenterProblem
from ott.solvers.linear.discrete_barycenter import FixedBarycenter, SinkhornBarycenterOutput

from geonet.grid import Grid
from geonet_baselines.entropic import BarycenterSolver
from geonet_baselines.ott.jitted import CHECK_EVERY, OttSolver
from geonet_baselines.protocol import Solve


@jax.tree_util.register_pytree_node_class
class SymmetricGeometry(Geometry):
    """Repairs debiasing in the log domain, which converges to a wrong answer in OTT 0.6.

    That step passes its potential as ``g`` but asks for the sum over ``f``, which is zero. Every
    other update sums over ``g``, and with a symmetric kernel this one can do the same.
    """

    def update_potential(
        self,
        f: jax.Array,
        g: jax.Array,
        log_marginal: jax.Array,
        iteration: int | None = None,
        axis: int = 0,
    ) -> jax.Array:
        return super().update_potential(f, g, log_marginal, iteration, axis=1)


@dataclass(frozen=True, kw_only=True)
class OttBarycenter(OttSolver, BarycenterSolver):
    """One barycenter for each time, debiased (Janati et al., 2020) by default.

    The two potentials at time t are close to t d and -(1 - t) d, with one d for all times. With
    ``warm_start``, the time nearest 1/2 is solved first, and its d starts the others.
    """

    debiased: bool = True
    warm_start: bool = True

    def barycenter(
        self,
        geometry: Geometry,
        densities: jax.Array,
        weights: jax.Array,
        log: bool,
        start: jax.Array | None = None,
    ) -> SinkhornBarycenterOutput:
        geometry = SymmetricGeometry(x=geometry.x, epsilon=geometry.epsilon_scheduler)
        solver = FixedBarycenter(
            threshold=self.tolerance,
            inner_iterations=CHECK_EVERY,
            max_iterations=self.max_iterations,
            lse_mode=log,
            debiased=self.debiased,
        )
        return solver(FixedBarycenterProblem(geometry, densities, weights), start)

    def prepare_mean(self, grid: Grid, device: str, log: bool) -> Solve:
        def traced(
            geometry: Geometry, densities: jax.Array, weights: jax.Array
        ) -> tuple[jax.Array, jax.Array]:
            found = self.barycenter(geometry, densities, weights, log)
            return found.histogram[None], found.errors[None, :, 0]

        return self.compiled(grid, device, log, traced)

    def interpolate(
        self, geometry: Geometry, ends: jax.Array, times: tuple[float, ...], log: bool
    ) -> tuple[jax.Array, jax.Array]:
        def solve(t: jax.Array, d: jax.Array | None = None) -> SinkhornBarycenterOutput:
            start = None if d is None else jnp.stack([t * d, (t - 1) * d])
            return self.barycenter(geometry, ends, jnp.stack([1 - t, t]), log, start)

        middle = int(np.abs(np.array(times) - 0.5).argmin())
        first = solve(jnp.array(times[middle]))
        potentials = first.g if log else geometry.potential_from_scaling(first.g)
        d = potentials[0] - potentials[1] if self.warm_start else None
        rest = jax.lax.map(lambda t: solve(t, d), jnp.array(np.delete(times, middle)))
        frames = jnp.insert(rest.histogram, middle, first.histogram, axis=0)
        return frames, jnp.vstack([first.errors[:, 0], rest.errors[..., 0]])
