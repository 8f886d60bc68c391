"""Forward-mode derivatives: values carried through a network with their gradient and Laplacian."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor


@dataclass(frozen=True)
class Jet:
    """A field of (x, t) at some points, with the derivatives that the two PDEs need.

    ``first`` stacks d/dx_1, ..., d/dx_d and d/dt on a new leading axis. ``laplacian`` is spatial,
    and is None where it is not wanted.
    """

    value: Tensor
    first: Tensor
    laplacian: Tensor | None

    @classmethod
    def of_points(cls, points: Tensor, laplacian: bool) -> "Jet":
        """Return the coordinates ``(..., ndim + 1)`` as functions of themselves."""
        size = points.shape[-1]
        eye = torch.eye(size, dtype=points.dtype, device=points.device)
        first = eye.view(size, *[1] * (points.ndim - 1), size).expand(size, *points.shape)
        return cls(points, first, torch.zeros_like(points) if laplacian else None)

    @property
    def gradient(self) -> Tensor:
        return self.first[:-1]

    @property
    def rate(self) -> Tensor:
        return self.first[-1]

    def linear(self, apply: Callable[[Tensor], Tensor], shift: Tensor | None = None) -> "Jet":
        """Return ``apply(self) + shift`` for a linear map that does not depend on (x, t)."""
        value = apply(self.value)
        return Jet(
            value if shift is None else value + shift,
            apply(self.first),
            None if self.laplacian is None else apply(self.laplacian),
        )

    def chain(self, value: Tensor, slope: Tensor, curvature: Callable[[], Tensor]) -> "Jet":
        """Return f(self) from f, f' and f'' at ``self.value``.

        Lap f(z) = f' Lap z + f'' |grad z|^2.
        """
        if self.laplacian is None:
            return Jet(value, slope * self.first, None)
        laplacian = slope * self.laplacian + curvature() * dot(self, self)
        return Jet(value, slope * self.first, laplacian)

    def __add__(self, other: "Jet") -> "Jet":
        return self._combine(other, torch.add)

    def __sub__(self, other: "Jet") -> "Jet":
        return self._combine(other, torch.sub)

    def __mul__(self, other: "Jet") -> "Jet":
        laplacian = None
        if self.laplacian is not None and other.laplacian is not None:
            laplacian = self.laplacian * other.value + self.value * other.laplacian
            laplacian = laplacian + 2 * dot(self, other)
        first = self.first * other.value + self.value * other.first
        return Jet(self.value * other.value, first, laplacian)

    def _combine(self, other: "Jet", op: Callable[[Tensor, Tensor], Tensor]) -> "Jet":
        laplacian = None
        if self.laplacian is not None and other.laplacian is not None:
            laplacian = op(self.laplacian, other.laplacian)
        return Jet(op(self.value, other.value), op(self.first, other.first), laplacian)


def dot(left: Jet, right: Jet) -> Tensor:
    """Return grad left . grad right, over space alone."""
    return (left.gradient * right.gradient).sum(0)


Field = TypeVar("Field", Tensor, Jet)


def activate(name: str, field: Field) -> Field:
    """Apply the activation ``name`` to plain values or to a jet."""
    if isinstance(field, Tensor):
        return ACTIVATIONS[name](field)
    z = field.value
    value = ACTIVATIONS[name](z)
    if name == "sin":
        return field.chain(value, z.cos(), lambda: -value)
    if name == "tanh":
        slope = 1 - value.square()
        return field.chain(value, slope, lambda: -2 * value * slope)
    gate = z.sigmoid()
    slope = gate + value * (1 - gate)
    return field.chain(value, slope, lambda: (1 - gate) * (2 * gate + value * (1 - 2 * gate)))


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sin": torch.sin,
    "tanh": torch.tanh,
    "silu": torch.nn.functional.silu,
}
