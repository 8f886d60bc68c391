"""The learned reconstruction as a torch module, for training."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from geonet.arrays.caches import cached
from geonet.arrays.kinds import to_host
from geonet.grid import Grid
from geonet.networks.operator import Model
from geonet.networks.recipe import Recipe
from geonet.networks.reconstruction.network import (
    CUTS,
    ReconstructionConfig,
    layer_orders,
    matrices,
)
from geonet.networks.reconstruction.patches import Patches, neighbours

__all__ = ["Reconstruction", "ReconstructionConfig", "recipe"]

CELLS_PER_DENSITY = 96
MASKED, LIT = 0.4, 0.9
"""Of the densities that light the second share of their cells, the first share is cut off along the
sides of cells, as by a mask or by a wall."""
SHORTEST_MASK = 4
"""Half its longest side, in cells. A smaller island would look like a speck."""
CORNER_WEIGHT = 3.0


class Reconstruction(Model):
    def __init__(self, config: ReconstructionConfig) -> None:
        super().__init__()
        self.config = config
        sizes = [order.shape[1] for order in layer_orders(config)]
        layers = [torch.randn(config.channels, size) * (2 / size) ** 0.5 for size in sizes]
        self.layers = nn.ParameterList([*layers[:-1], 0.01 * layers[-1]])

    def losses(self, ends: Tensor, grid: Grid, generator: torch.Generator) -> dict[str, Tensor]:
        """Return the L1 errors of the shares and their sums, in cells pooled from ``ends``.

        The pooling starts at a random place, so that one density gives many different patches.
        """
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
        blocks = _blocks(to_host(ends).reshape(-1, *grid.shape), rng)
        _mask_some(blocks, rng)
        masses = np.einsum("...k->...", blocks)
        patches = Patches.of(masses, neighbours(grid.ndim, self.config.square_reach))
        chosen = _drawn_by_mass(masses, patches.cells, rng)
        truth = blocks.reshape(masses.size, -1)[patches.cells[chosen]]
        values, gates, truth = (
            torch.as_tensor(array, device=ends.device)
            for array in (patches.features(chosen), patches.gates[chosen, None], truth)
        )
        *hidden, last = matrices(self.config, dict(self.named_parameters()))
        for matrix in hidden:
            values = (values @ matrix.T).relu()
        heights = values @ last.T * gates + 1
        # A sub-cell that was wrongly emptied keeps a gradient.
        shares = torch.where(truth > 0, heights, heights.relu()) / heights.relu().sum(1, True)
        errors = (shares - truth / truth.sum(1, True)) / max(len(truth), 1)
        corners = errors @ torch.as_tensor(_corner_boxes(grid.ndim), device=ends.device)
        return {"shares": errors.abs().sum(), "corners": CORNER_WEIGHT * corners.abs().sum()}


@cached
def _corner_boxes(ndim: int) -> np.ndarray:
    """Return the sums over each box of sub-cells that holds a corner of the cell.

    A frame's cell, carried back to an input, is made of such parts of the cells that it overlaps.
    """
    line = np.hstack([np.triu(np.ones((CUTS, CUTS))), np.tril(np.ones((CUTS, CUTS)))[:, 1:]])
    return reduce(np.kron, [line / CUTS] * ndim).astype(np.float32)


def _blocks(fine: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return ``(count, *shape, CUTS ** ndim)``: the sub-cells of each cell."""
    count, *sizes = fine.shape
    if min(sizes) < 4 * CUTS:
        raise ValueError(
            f"A reconstruction learns from densities of at least {4 * CUTS} cells a side, which it "
            f"pools {CUTS} times. These have the shape {tuple(sizes)}."
        )
    shape, ndim = [n // CUTS - 1 for n in sizes], len(sizes)
    starts = rng.integers(CUTS, size=ndim)
    fine = fine[:, *(slice(a, a + n * CUTS) for a, n in zip(starts, shape, strict=True))]
    fine = fine.reshape(count, *(size for n in shape for size in (n, CUTS)))
    order = (0, *range(1, 2 * ndim, 2), *range(2, 2 * ndim + 1, 2))
    return fine.transpose(order).copy().reshape(count, *shape, -1)


def _mask_some(blocks: np.ndarray, rng: np.random.Generator) -> None:
    """Empty the cells outside a box or, more rarely, a ball about a cell that is drawn by mass."""
    lit = (blocks[..., 0] > 0).reshape(len(blocks), -1).mean(1) > LIT
    for density in (blocks[k] for k in np.flatnonzero(lit & (rng.random(len(blocks)) < MASKED))):
        shape, masses = density.shape[:-1], density[..., 0].ravel().astype(float) + 1e-30
        centre = np.unravel_index(rng.choice(len(masses), p=masses / masses.sum()), shape)
        halves = np.exp(rng.uniform(0, np.log(max(shape)), len(shape)))
        halves[halves.argmax()] += SHORTEST_MASK
        middle = centre + rng.uniform(-1, 1, len(shape)) * halves
        places = (np.moveaxis(np.indices(shape), 0, -1) - middle) / halves
        density[np.linalg.norm(places, 2 if rng.random() < 0.25 else np.inf, axis=-1) > 1] = 0


def _drawn_by_mass(masses: np.ndarray, cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return places among the flat ``cells``, about as many from each density."""
    if not len(cells):
        return cells
    weights, owners = masses.ravel()[cells].astype(float), cells // masses[0].size
    weights /= np.bincount(owners, weights)[owners]
    return rng.choice(len(cells), CELLS_PER_DENSITY * len(masses), p=weights / weights.sum())


def recipe(kind: str, ndim: int, data: str) -> Recipe:
    config = ReconstructionConfig(3, 4, 3, 6) if ndim == 3 else ReconstructionConfig(ndim)
    return Recipe(config, 8 if ndim == 3 else 16, 4e-3, betas=(0.95, 0.99), optimizer="soap")
