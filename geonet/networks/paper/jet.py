"""Forward-mode derivatives: values carried through a network with their gradient and Laplacian."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Jet:
    """A field of (x, t) at some points, with the derivatives that the two PDEs need."""

    value: Tensor
    rate: Tensor
    """d/dt."""
    gradient: Tensor
    """d/dx_1, ..., d/dx_ndim on a new leading axis."""
    laplacian: Tensor | None
    """None where it is not wanted."""

    @classmethod
    def of_points(cls, points: Tensor, laplacian: bool) -> Jet:
        """Return the coordinates ``(..., ndim + 1)`` as functions of themselves.

        Their derivatives are the same at every point, and are left to broadcasting.
        """
        size = points.shape[-1]
        eye = torch.eye(size, dtype=points.dtype, device=points.device)
        eye = eye.view(size, *[1] * (points.ndim - 1), size)
        return cls(points, eye[-1], eye[:-1], torch.zeros_like(eye[0]) if laplacian else None)

    def linear(self, apply: Callable[[Tensor], Tensor], shift: Tensor | None = None) -> Jet:
        """Return ``apply(self) + shift`` for a linear map that does not depend on (x, t)."""
        value = apply(self.value)
        return Jet(
            value if shift is None else value + shift,
            apply(self.rate),
            apply(self.gradient),
            None if self.laplacian is None else apply(self.laplacian),
        )

    def chain(self, value: Tensor, slope: Tensor, curvature: Callable[[], Tensor]) -> Jet:
        """Return f(self) from f, f' and f'' at ``self.value``.

        Lap f(z) = f' Lap z + f'' |grad z|^2.
        """
        laplacian = None
        if self.laplacian is not None:
            laplacian = torch.addcmul(slope * self.laplacian, curvature(), dot(self, self))
        return Jet(value, slope * self.rate, slope * self.gradient, laplacian)

    def __add__(self, other: Jet) -> Jet:
        return self._combine(other, torch.add)

    def __sub__(self, other: Jet) -> Jet:
        return self._combine(other, torch.sub)

    def __mul__(self, other: Jet) -> Jet:
        rule = self._combine(other, lambda mine, its: mine * other.value + self.value * its)
        laplacian = None if rule.laplacian is None else rule.laplacian + 2 * dot(self, other)
        return Jet(self.value * other.value, rule.rate, rule.gradient, laplacian)

    def _combine(self, other: Jet, op: Callable[[Tensor, Tensor], Tensor]) -> Jet:
        laplacian = None
        if self.laplacian is not None and other.laplacian is not None:
            laplacian = op(self.laplacian, other.laplacian)
        return Jet(
            op(self.value, other.value),
            op(self.rate, other.rate),
            op(self.gradient, other.gradient),
            laplacian,
        )


def dot(left: Jet, right: Jet) -> Tensor:
    """Return grad left . grad right, over space alone."""
    return (left.gradient * right.gradient).sum(0)


def activate[Field: (Tensor, Jet)](name: str, field: Field) -> Field:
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
