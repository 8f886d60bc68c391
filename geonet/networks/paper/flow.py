"""The geodesic that the two networks predict, on the user's grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from geonet.arrays.formulas import Field, Vector
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array
from geonet.grid import Grid
from geonet.grids.interpolation import sample
from geonet.grids.points import Mover
from geonet.networks.operator import plain_precision
from geonet.networks.paper.cube import Placement
from geonet.networks.paper.deeponet import DeepONet, expand
from geonet.networks.paper.jet import Jet
from geonet.networks.paper.tables import CAPACITY

CHUNK = 4096
"""Points that go through a trunk at once, which bounds the memory on large grids."""
LATTICE = {1: 4, 2: 2, 3: 1}
"""Nodes for each of the cube's cells along an axis, by dimension, when many points are moved."""
RUNGE_KUTTA_STEPS = 4
GAUSS_TIMES = (0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15))
GAUSS_WEIGHTS = (5 / 18, 8 / 18, 5 / 18)


@dataclass(frozen=True)
class PaperFlow:
    """A `Flow` whose density is C and whose velocity is grad H. It carries no autograd graph."""

    density_net: DeepONet
    potential_net: DeepONet | None
    readings: Tensor
    ends: Tensor
    grid: Grid
    placement: Placement

    def raw_frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        """Return C as cell masses ``(batch, len(times), *shape)``, unclipped and unnormalised."""
        # One sample cannot stand for a cell much wider than those the network learnt from.
        cuts = [max(1, round(n / m)) for n, m in zip(self.placement.counts, shape, strict=True)]
        fine = tuple(n * cut for n, cut in zip(shape, cuts, strict=True))
        values = self._on_grid(self.density_net, times, fine)
        if fine != tuple(shape):
            blocks = [size for pair in zip(shape, cuts, strict=True) for size in pair]
            values = values.reshape(*values.shape[:2], *blocks)
            values = values.sum(tuple(range(3, values.ndim, 2)))
        return values * (math.prod(self.placement.sides) / math.prod(fine))

    def frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        # The floor leaves a uniform frame, and not 0 / 0, if C is nowhere positive.
        masses = self.raw_frames(times, shape).clamp_min(1e-30)
        return masses / masses.sum(tuple(range(2, masses.ndim)), keepdim=True)

    def residual(self) -> Tensor:
        """Return the larger L1 misfit of the two end frames. It says nothing of those between."""
        misfit = self.frames((0.0, 1.0), self.grid.shape) - self.ends
        return misfit.abs().flatten(2).sum(2).amax(1)

    def distance(self) -> Tensor:
        """Return the root of the integral of C |grad H|^2 over space and time."""
        shape = self.placement.counts
        speeds = self._velocities(GAUSS_TIMES, shape).square().sum(1)
        energies = (self.frames(GAUSS_TIMES, shape) * speeds).flatten(2).sum(2)
        return (energies @ energies.new_tensor(GAUSS_WEIGHTS)).sqrt()

    def potential(self, t: float) -> Tensor:
        """Return H at the cell centres, ``(batch, *grid.shape)``, in length squared."""
        values = self._on_grid(self._potential(), (t,), self.grid.shape)
        return values[:, 0] * max(self.grid.lengths) ** 2

    def potentials(self) -> Tensor:
        """Return -H at t = 0 and H at t = 1, the Kantorovich pair."""
        return torch.stack([-self.potential(0.0), self.potential(1.0)], 1)

    def velocity(self, t: float) -> Tensor:
        velocity = self._velocities((t,), self.grid.shape)[:, :, 0]
        return velocity / velocity.new_tensor(self.grid.spacing).view(-1, *[1] * self.grid.ndim)

    def mover(self, t: float, count: int) -> Mover:
        """Integrate dx/dt = grad H; for many points, on a lattice, and interpolate."""
        nodes = (LATTICE[self.grid.ndim] * self.placement.cells + 1,) * self.grid.ndim
        table = None
        if count > math.prod(nodes):
            axes = [self.readings.new_tensor(range(n)) / (n - 1) for n in nodes]
            lattice = torch.cartesian_prod(*axes).view(1, -1, len(nodes))
            moves = self._moves(lattice.expand(len(self.ends), -1, -1), t)
            table = moves.mT.unflatten(2, nodes).float()

        def move(points: Array) -> Array:
            cells = points.new_tensor(self.grid.shape) / points.new_tensor(self.placement.sides)
            starts = (points.mT + 0.5) / cells + points.new_tensor(self.placement.corner)
            if table is None:
                return points + (self._moves(starts.to(self.readings), t) * cells).mT
            indices = (starts.mT * (nodes[0] - 1)).float()
            moves = _sampled((len(points), points.shape[2]), indices, table, len(nodes))
            return points + moves * cells[:, None]

        return move

    @torch.no_grad()
    @plain_precision()
    def _moves(self, starts: Tensor, t: float) -> Tensor:
        """Return how far the points ``(batch, count, ndim)`` of the cube have moved at ``t``."""
        net = self._potential()
        coefficients = net.coefficients(self.readings)

        def velocity(places: Tensor, time: float) -> Tensor:
            at = torch.nn.functional.pad(places, (0, 1), value=time)
            return net.jet(coefficients, at, laplacian=False).gradient.movedim(0, -1)

        chunks = starts.split(max(1, CHUNK // len(starts)), 1)
        return torch.cat([_displacement(velocity, chunk, t) for chunk in chunks], 1)

    def _potential(self) -> DeepONet:
        if self.potential_net is None:
            raise ValueError(
                "this model has no potential network, so it gives frames but no velocity, "
                "distance or transport. Use a model that has both, such as paper-gmm2d."
            )
        return self.potential_net

    def _units(self) -> list[float]:
        """Return the cube's side in the user's units, along each axis."""
        sides = zip(self.grid.lengths, self.placement.sides, strict=True)
        return [length / side for length, side in sides]

    def _velocities(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        gradient = self._on_grid(self._potential(), times, shape, gradient=True).movedim(0, -1)
        return (gradient * gradient.new_tensor(self._units())).movedim(-1, 1)

    @torch.no_grad()
    @plain_precision()
    def _on_grid(
        self,
        net: DeepONet,
        times: tuple[float, ...],
        shape: tuple[int, ...],
        gradient: bool = False,
    ) -> Tensor:
        """Return a field ``(batch, len(times), *shape)``, or its gradient on a leading axis."""
        coefficients = net.coefficients(self.readings)

        def basis(points: Tensor) -> Tensor:
            if gradient:
                return net.trunk(Jet.of_points(points, laplacian=False)).gradient
            return net.trunk(points)

        def chunks() -> tuple[Tensor, ...]:
            return self.placement.centres(shape, times, coefficients)[None].split(CHUNK, 1)

        size = len(times) * math.prod(shape) * coefficients.shape[1]
        if size * (len(shape) if gradient else 1) <= CAPACITY:
            key = (self.placement, tuple(times), tuple(shape), gradient)
            table = net.tables.get(net.trunk, key, lambda: torch.cat([*map(basis, chunks())], -2))
            values = expand(coefficients, table)
        else:
            values = torch.cat([expand(coefficients, basis(chunk)) for chunk in chunks()], -1)
        return values.unflatten(-1, (len(times), *shape)).to(self.ends)


@kernel
def _sampled(_: Vector, indices: Field, table: Field, ndim: int) -> Vector:
    return [sample(table, j, [indices(k) for k in range(ndim)]) for j in range(ndim)]


def _displacement(velocity: Callable[[Tensor, float], Tensor], start: Tensor, t: float) -> Tensor:
    """Integrate by the classical Runge-Kutta rule."""
    step = t / RUNGE_KUTTA_STEPS
    moved = torch.zeros_like(start)
    for index in range(RUNGE_KUTTA_STEPS):
        here, now = start + moved, index * step
        k1 = velocity(here, now)
        k2 = velocity(here + step / 2 * k1, now + step / 2)
        k3 = velocity(here + step / 2 * k2, now + step / 2)
        k4 = velocity(here + step * k3, now + step)
        moved = moved + step / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return moved
