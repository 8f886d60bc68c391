"""The result of `geodesic` and `geodesics`."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from geonet import inputs
from geonet.inputs import Array
from geonet.layout import Layout
from geonet.memory import WORKING_BYTES, require_memory
from geonet.resources import resources_for
from geonet.transport.flow import Flow
from geonet.transport.solver import Answer


class Geodesic:
    """The shortest path between two densities. In a batch, every member gains a first axis.

    Points and vectors follow the array's axis order, with cell ``i`` centred at ``i * spacing``.
    """

    def __init__(self, answers: list[Answer], layout: Layout, masses: Tensor) -> None:
        self._answers, self._layout, self._masses = answers, layout, masses

    def __repr__(self) -> str:
        pairs = (
            f", pairs={len(self._masses)}" if self._layout.batched else f", route={self.route!r}"
        )
        return f"Geodesic(shape={self._layout.grid.shape}{pairs})"

    def _gather(self, member: Callable[[Flow], Tensor], size: int = 0) -> Tensor:
        """Return ``member`` of every flow. ``size`` is each pair's output, if that may be large."""
        work = len(self._answers[0].steps) * max(size, self._layout.inner.cells)
        with torch.inference_mode(), resources_for(work):
            parts = [member(answer.flow) for answer in self._answers]
        return parts[0] if len(parts) == 1 else torch.cat([part.double() for part in parts])

    def _per_pair(self, values: Tensor) -> Any:
        result = self._layout.handed_back(values)
        return float(result) if isinstance(result, np.ndarray) and result.ndim == 0 else result

    def frames(self, times: Any, shape: Any = None) -> Array:
        """Return cell masses ``(len(times), *shape)``, each frame >= 0 with mass 1.

        ``shape`` cuts the same box into another grid. A single time gives a single frame.
        """
        layout, checked = self._layout, inputs.checked_times(times)
        ndim = layout.grid.ndim
        shape = layout.grid.shape if shape is None else inputs.checked_shape(shape, ndim)
        count = len(checked) * len(self._masses)
        estimate = 24 * count * math.prod(shape) + WORKING_BYTES[1] * sum(shape)
        require_memory(f"{count} frames of shape {shape}", estimate)
        reduced = layout.reduced(shape)
        size = math.prod(reduced) * math.ceil(len(checked) / 8)
        frames = self._gather(lambda flow: flow.frames(checked, reduced), size)
        frames = layout.widened(frames, shape)
        if math.prod(reduced) < math.prod(shape):
            frames = frames * (math.prod(reduced) / math.prod(shape))
        return layout.handed_back(frames if np.ndim(times) else frames[:, 0])

    @cached_property
    def distance(self) -> Any:
        """W2, in units of the spacing. For tensors it is differentiable in both inputs."""
        distance = self._gather(lambda flow: flow.distance()).to(self._masses, copy=True)
        if self._masses.requires_grad:
            # By the envelope theorem the potentials are the gradient of W2^2 / 2.
            from geonet.transport.gradient import completed  # Numba is slow to import.

            potentials = self._gather(lambda flow: flow.potentials())
            potentials = completed(potentials, self._masses.detach(), self._layout.inner)
            with torch.enable_grad():
                change = (potentials * (self._masses - self._masses.detach())).flatten(1).sum(1)
                distance = distance + change * torch.where(distance > 0, 1 / distance, 0)
                return self._per_pair(distance * self._layout.unit)
        return self._per_pair(distance * self._layout.unit)

    @cached_property
    def residual(self) -> Any:
        """The self-check, as an L1 fraction; 0 if exact."""
        return self._per_pair(self._gather(lambda flow: flow.residual()))

    @property
    def steps(self) -> Any:
        """The number of classical steps taken."""
        steps = [count for answer in self._answers for count in answer.steps]
        return np.array(steps) if self._layout.batched else steps[0]

    @property
    def route(self) -> Any:
        """How the answer was found: still, quantile, steps, network, entropic or operator."""
        routes = [answer.route for answer in self._answers for _ in answer.steps]
        return routes if self._layout.batched else routes[0]

    def velocity(self, t: float) -> Array:
        """Return the velocity at the cell centres at time ``t``, ``(ndim, *shape)``."""
        layout, time = self._layout, inputs.checked_time(t)
        moving = layout.widened(self._gather(lambda flow: flow.velocity(time)), layout.grid.shape)
        velocity = moving.new_zeros(len(moving), layout.grid.ndim, *layout.grid.shape).double()
        velocity[:, layout.axes] = moving.double() * layout.unit
        return layout.handed_back(velocity)

    def transport(self, points: Any, t: float = 1.0) -> Array:
        """Return where the source ``points``, ``(..., ndim)``, are at time ``t``.

        In a batch they are ``(count, ndim)`` for all pairs or ``(batch, count, ndim)``. On a line
        a flat array of positions will do.
        """
        layout, time = self._layout, inputs.checked_time(t)
        given = inputs.as_tensor(inputs.as_array(points, "points"), self._masses.device).detach()
        places, shape = inputs.checked_points(given, layout.grid, len(self._masses), layout.batched)
        moved, axes = places.clone(), list(layout.axes)
        if places.shape[1]:
            sizes = [len(answer.steps) for answer in self._answers]
            parts = iter((places[..., axes] / layout.unit).split(sizes))
            inner = self._gather(lambda flow: flow.transport(next(parts), time), places.shape[1])
            moved[..., axes] = inner * layout.unit
        return layout.handed_back(moved.reshape(len(moved), *shape))


class ConvergenceError(RuntimeError):
    """No route met the tolerance. ``path`` is the best result, and ``residual`` its self-check."""

    def __init__(self, message: str, path: Geodesic) -> None:
        super().__init__(message, path)
        self.path, self.residual = path, path.residual

    def __str__(self) -> str:
        return str(self.args[0])
