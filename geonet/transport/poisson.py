"""Poisson's equation with no flux through the walls, by the cosine transform."""

import math
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.transport.banded import multiply, orient
from geonet.transport.tables import cached

DENSE_LIMIT = 256
"""Up to this many cells on an axis, a matrix product beats the FFT."""


class CosineAxis:
    """The DCT-II along one (negative) axis, and its inverse."""

    def __init__(self, size: int, axis: int, dtype: torch.dtype, device: torch.device) -> None:
        self.size, self.axis = size, axis
        order = np.r_[np.arange(0, size, 2), np.arange(1, size, 2)[::-1]]
        self.order = torch.tensor(order, device=device)
        self.unorder = self.order.argsort()
        angles = torch.arange(size // 2 + 1, dtype=dtype, device=device) * (-math.pi / 2 / size)
        self.twiddle = torch.polar(torch.ones_like(angles), angles)
        self.matrices = None
        if size <= DENSE_LIMIT:
            identity = torch.eye(size, dtype=dtype, device=device)
            self.matrices = [
                orient(transform(identity).T[None].cpu().numpy(), axis, -axis, dtype, device)
                for transform in (self._forward_fft, self._inverse_fft)
            ]

    def _forward_fft(self, values: Tensor) -> Tensor:
        """Makhoul's DCT: one real FFT of the even entries followed by the odd ones reversed."""
        spectrum = torch.fft.rfft(values.gather(-1, self.order.expand_as(values))) * self.twiddle
        return torch.cat(
            [spectrum.real, -spectrum.imag[..., 1 : (self.size + 1) // 2].flip(-1)], -1
        )

    def _inverse_fft(self, modes: Tensor) -> Tensor:
        half = self.size // 2
        upper = torch.nn.functional.pad(modes[..., self.size - half :].flip(-1), (1, 0))
        spectrum = torch.complex(modes[..., : half + 1], -upper) * self.twiddle.conj()
        return torch.fft.irfft(spectrum, self.size).gather(-1, self.unorder.expand_as(modes))

    def __call__(self, values: Tensor, inverse: bool) -> Tensor:
        if self.matrices is not None:
            return multiply(self.matrices[inverse], values, self.axis, -self.axis)
        transform = self._inverse_fft if inverse else self._forward_fft
        return transform(values.transpose(self.axis, -1).contiguous()).transpose(self.axis, -1)


class Cosines:
    """The eigenvectors and eigenvalues of minus the grid's finite-difference Laplacian."""

    def __init__(self, grid: Grid, dtype: torch.dtype, device: torch.device) -> None:
        self.axes = [
            CosineAxis(grid.shape[axis], axis, dtype, device) for axis in range(-grid.ndim, 0)
        ]
        lines = [
            (2 / h * np.sin(np.pi / 2 * np.arange(n) / n)) ** 2
            for n, h in zip(grid.shape, grid.spacing, strict=True)
        ]
        eigenvalues = torch.tensor(reduce(np.add.outer, lines), dtype=dtype, device=device)
        self.inverse_eigenvalues = torch.where(eigenvalues > 0, 1 / eigenvalues, 0)

    def analyse(self, values: Tensor) -> Tensor:
        for axis in self.axes:
            values = axis(values, False)
        return values

    def synthesise(self, modes: Tensor) -> Tensor:
        for axis in reversed(self.axes):
            modes = axis(modes, True)
        return modes

    def solve_poisson(self, source: Tensor) -> Tensor:
        """Return the zero-mean p with -Lap p = source, ``(..., *shape)``; its mean is ignored."""
        return self.synthesise(self.analyse(source) * self.inverse_eigenvalues)


cosines = cached(Cosines)
