"""What every solver and network returns: a batch of geodesics on one grid."""

from typing import Protocol

from torch import Tensor


class Flow(Protocol):
    """Lengths are in units of the grid's spacing, with cell ``i`` centred at ``i * spacing``."""

    def frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        """Return cell masses ``(batch, len(times), *shape)``, each frame >= 0 with mass 1."""

    def residual(self) -> Tensor:
        """Return the self-check ``(batch,)`` as an L1 fraction; 0 if exact."""

    def distance(self) -> Tensor:
        """Return W2, ``(batch,)``."""

    def potentials(self) -> Tensor:
        """Return d(W2^2 / 2) / d(mass) for source and target, ``(batch, 2, *grid.shape)``.

        Each is defined up to a constant.
        """

    def velocity(self, t: float) -> Tensor:
        """Return the velocity at the cell centres at time ``t``, ``(batch, ndim, *grid.shape)``."""

    def transport(self, points: Tensor, t: float) -> Tensor:
        """Return where the source ``points``, ``(batch, count, ndim)``, are at time ``t``."""
