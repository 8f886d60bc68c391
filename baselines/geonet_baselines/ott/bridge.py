"""Frames of the Schroedinger bridge, all from one of OTT's Sinkhorn solves."""

from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from ott.geometry.grid import Grid as Geometry
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.acceleration import Momentum
from ott.solvers.linear.sinkhorn import Sinkhorn

from geonet_baselines.ott.jitted import CHECK_EVERY, OttSolver


@dataclass(frozen=True, kw_only=True)
class OttBridge(OttSolver):
    """The frame at time t is proportional to K(t eps) u * K((1 - t) eps) v.

    Here u and v are Sinkhorn's scalings, and K(eps) is the kernel. A ``relaxation`` between 1 and 2
    lengthens each of Sinkhorn's steps; "auto" lets OTT choose it.
    """

    epsilon: float = 2e-3
    relaxation: float | Literal["auto"] = "auto"

    def interpolate(
        self, geometry: Geometry, ends: jax.Array, times: tuple[float, ...], log: bool
    ) -> tuple[jax.Array, jax.Array]:
        if self.relaxation == "auto":
            # OTT reads the rate of convergence from the first two errors.
            momentum = Momentum(start=2 * CHECK_EVERY)
        else:
            momentum = Momentum(value=self.relaxation)
        solver = Sinkhorn(
            threshold=self.tolerance,
            inner_iterations=CHECK_EVERY,
            max_iterations=self.max_iterations,
            lse_mode=log,
            momentum=momentum,
        )
        output = solver(LinearProblem(geometry, ends[0], ends[1]))

        def log_blurred(potential: jax.Array, share: jax.Array) -> jax.Array:
            width = share * self.epsilon
            if not log:
                return jnp.log(geometry.apply_kernel(jnp.exp(potential / self.epsilon), width))
            zeros = jnp.zeros_like(potential)
            return geometry.apply_lse_kernel(share * potential, zeros, width)[0] / width

        def frame(t: jax.Array) -> jax.Array:
            return jax.nn.softmax(log_blurred(output.f, t) + log_blurred(output.g, 1 - t))

        return jax.lax.map(frame, jnp.array(times)), output.errors[None]
