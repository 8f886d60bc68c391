"""Frames as OTT's entropic barycenters of the two inputs, with weights 1 - t and t."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from ott.geometry.grid import Grid as Geometry
from ott.problems.linear.barycenter_problem import FixedBarycenterProblem
from ott.solvers.linear.discrete_barycenter import FixedBarycenter

from geonet_baselines.ott.jitted import CHECK_EVERY, OttSolver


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
class OttBarycenter(OttSolver):
    """One barycenter for each time, debiased (Janati et al., 2020) by default."""

    debiased: bool = True

    def interpolate(
        self, geometry: Geometry, ends: jax.Array, times: jax.Array, log: bool
    ) -> tuple[jax.Array, jax.Array]:
        geometry = SymmetricGeometry(x=geometry.x, epsilon=self.epsilon)
        solver = FixedBarycenter(
            threshold=self.tolerance,
            inner_iterations=CHECK_EVERY,
            max_iterations=self.max_iterations,
            lse_mode=log,
            debiased=self.debiased,
        )

        def frame(t: jax.Array) -> tuple[jax.Array, jax.Array]:
            output = solver(FixedBarycenterProblem(geometry, ends, jnp.stack([1 - t, t])))
            return output.histogram, output.errors[:, 0]

        return jax.lax.map(frame, times)
