"""Smooth, mass-conserving reconstruction of a density from its cell masses."""

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor


def resample(masses: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Return the masses ``(..., *shape)`` of the same density on another grid over the same box."""
    out = masses.detach().cpu().double().numpy()
    for axis, size in zip(range(-len(shape), 0), shape, strict=True):
        if out.shape[axis] != size:
            sums = np.cumulative_sum(out, axis=axis, include_initial=True)
            spline = CubicSpline(np.linspace(0, 1, sums.shape[axis]), sums, axis=axis)
            out = np.diff(spline(np.linspace(0, 1, size + 1)), axis=axis).clip(0)
    return torch.from_numpy(out).to(masses)
