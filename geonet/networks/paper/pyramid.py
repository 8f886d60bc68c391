"""A convolutional network that works from a quarter of a picture's resolution up to all of it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

COARSENING = 4
"""Cells of the picture along a side of one cell of the coarsest level."""


class GatedBlock(nn.Module):
    """z + W (conv(z) tanh(G z)). Transport multiplies a slope by a velocity, as the gate does."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=1)
        self.gate = nn.Conv2d(width, width, 1)
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, state: Tensor) -> Tensor:
        return state + self.mix(self.spread(state) * self.gate(state).tanh())


class Pyramid(nn.Module):
    """Two densities less 1, ``(batch, 2, cells, cells)``, to ``outputs`` fields on those cells."""

    def __init__(self, cells: int, width: int, depth: int, outputs: int) -> None:
        super().__init__()
        coarse = 2 * (cells // COARSENING) ** 2
        # The velocity at a point depends on the mass everywhere, and to first order linearly.
        self.overview = nn.Linear(coarse, coarse, bias=False)
        self.overview_entry = nn.Conv2d(2, width, 3, padding=1)
        self.coarse_entry = nn.Conv2d(2, width, 2 * COARSENING, COARSENING, COARSENING // 2)
        self.coarse = nn.Sequential(*(GatedBlock(width) for _ in range(depth // 2)))
        self.lift = nn.Conv2d(width, width, 1)
        self.fine_entry = nn.Conv2d(2, width, 6, 2, 2)
        self.fine = nn.Sequential(*(GatedBlock(width) for _ in range(depth - depth // 2)))
        self.output = nn.Conv2d(width, 4 * outputs, 3, padding=1, bias=False)
        nn.init.normal_(self.output.weight, std=0.02 / (9 * width) ** 0.5)

    def forward(self, pictures: Tensor) -> Tensor:
        # A lamp in a dark picture is dozens of times the mean, and would swamp a training step.
        pictures = (4 * (pictures / 2).log1p()).contiguous(memory_format=torch.channels_last)
        pooled = functional.avg_pool2d(pictures, COARSENING)
        overview = self.overview(pooled.flatten(1)).view(pooled.shape)
        overview = overview.contiguous(memory_format=torch.channels_last)
        state = self.coarse(self.overview_entry(overview) + self.coarse_entry(pictures))
        state = functional.interpolate(self.lift(state), scale_factor=2.0, mode="bilinear")
        state = self.fine(state + self.fine_entry(pictures))
        return functional.pixel_shuffle(self.output(state), 2).contiguous()
