"""What OTT's solvers share: the geometry, the precision, the device, and one compiled call."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from ott.geometry.epsilon_scheduler import Epsilon
from ott.geometry.grid import Grid as Geometry

from geonet.grid import Grid
from geonet_baselines.entropic import FLOOR, EntropicSolver
from geonet_baselines.protocol import Masses, Solution, Solve, UnavailableError
from geonet_baselines.same_grid import iterated, require_memory

CHECK_EVERY = 10
"""Iterations between two of OTT's convergence tests."""


@jax.tree_util.register_pytree_node_class
class ConstantEpsilon(Epsilon):
    """Epsilon with no schedule.

    OTT's own depends on the iteration even when it does not decay, so the kernel is raised to a
    power at every use. The compiler removes that power only if it sees a constant.
    """

    def __call__(self, it: int | None) -> jax.Array:
        return self.target


@dataclass(frozen=True, kw_only=True)
class OttSolver(EntropicSolver):
    dtype: Literal["float64", "float32"] = "float64"

    @abstractmethod
    def interpolate(
        self, geometry: Geometry, ends: jax.Array, times: tuple[float, ...], log: bool
    ) -> tuple[jax.Array, jax.Array]:
        """Return flat frames, and OTT's history of errors, one row for each solve that it took.

        ``ends`` has shape ``(2, cells)``. This is traced, and runs as one compiled call.
        """

    def prepare_domain(self, grid: Grid, times: tuple[float, ...], device: str, log: bool) -> Solve:
        solve = self.compiled(grid, device, log, partial(self.interpolate, times=times, log=log))
        return lambda source, target: solve([source, target])

    def compiled(
        self, grid: Grid, device: str, log: bool, traced: Callable[..., tuple[jax.Array, jax.Array]]
    ) -> Callable[..., Solution]:
        """Return ``solve(densities, *others)``, given a function like `interpolate`."""
        side = max(grid.shape)
        require_memory(32 * side * (grid.cells if log else side), "OTT's kernel")
        place = _find_device(device)

        @jax.jit
        def run(flat: jax.Array, *others: jax.Array) -> tuple[jax.Array, jax.Array]:
            # Left to itself, OTT stretches each axis to [0, 1] and scales epsilon by the cost.
            axes = [h * jnp.arange(n) for n, h in zip(grid.shape, grid.spacing, strict=True)]
            geometry = Geometry(x=axes, epsilon=ConstantEpsilon(self.epsilon))
            return traced(geometry, jnp.maximum(flat, FLOOR), *others)

        def solve(densities: Masses, *others: Masses) -> Solution:
            flat = np.array(densities, self.dtype).reshape(len(densities), -1)
            with jax.enable_x64(self.dtype == "float64"), jax.default_device(place):
                frames, errors = map(np.asarray, run(flat, *others))
            # The history is padded with -1, and NaN ends OTT's loop just as success does.
            checks = (errors != -1).sum(1)
            residual = float(errors[np.arange(len(errors)), checks - 1].max())
            steps = CHECK_EVERY * int(checks.max())
            return iterated(frames.reshape(-1, *grid.shape), steps, residual, self.tolerance)

        return solve


def _find_device(name: str) -> jax.Device:
    """Return JAX's device for a name such as ``cpu`` or ``cuda:1``."""
    platform, _, index = name.partition(":")
    try:
        return jax.devices(platform)[int(index or 0)]
    except (RuntimeError, IndexError) as error:
        raise UnavailableError(
            f"JAX has no device {name!r}. Install JAX with support for it, or use the CPU."
        ) from error
