"""The gradient of W2^2 / 2 in the masses, on empty cells too."""

import numpy as np
import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.transport.entropic.cloud import Cloud, centres, occupancy, transform


def completed(potentials: Tensor, masses: Tensor, grid: Grid) -> Tensor:
    """Return ``potentials``, ``(batch, 2, *shape)``, with their values in empty cells made exact.

    A flow fixes a potential only where there is mass. Mass added elsewhere would go wherever is
    cheapest, so it costs the c-transform of the other end's potential.
    """
    values, lines = potentials.cpu().double().numpy().copy(), centres(grid)
    sharpness = 1e-3 * min(grid.spacing) ** 2
    for pair, ends in zip(values, masses.cpu().numpy(), strict=True):
        occupied = [occupancy(end) for end in ends]
        for here, there in ((0, 1), (1, 0)):
            if not occupied[here].all():
                cloud, empty = (
                    Cloud(1.0 * occupied[there], lines),
                    Cloud(1.0 * ~occupied[here], lines),
                )
                costs = transform(cloud, 2 * pair[there], empty, sharpness).potential / 2
                np.copyto(pair[here], costs, where=~occupied[here])
    return torch.from_numpy(values).to(masses)
