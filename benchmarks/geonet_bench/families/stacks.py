"""More than two densities at once: inputs whose barycenter is known, and digits for a matrix.

If each input is one density pushed along the gradient of a convex function, and the weighted mean
of those maps is the identity, then that density is the barycenter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geonet.data.streams import rotations
from geonet_bench.families.pair import ClosedForm, Pair, Shape
from geonet_bench.families.rough import Bitmaps, pick_digits, scanned
from geonet_bench.families.shapes import Polygons, draw_ring
from geonet_bench.families.warp import draw_warp

MATRIX_DIGITS, CHECKED_DISTANCES = 40, 4


class Stack(Pair):
    """Densities that take the place of a pair. ``ends`` has them all along its first axis."""

    def arguments(self, shape: Shape) -> tuple[np.ndarray, ...]:
        """Return what a solver is called with."""
        return (self.ends(shape),)


@dataclass(frozen=True, eq=False)
class KnownMean(Stack):
    """Geodesics that all pass through the barycenter at time ``centre``, and end at the inputs."""

    spokes: Sequence[ClosedForm]
    weights: np.ndarray
    centre: float
    truth = ClosedForm.truth

    def ends(self, shape: Shape) -> np.ndarray:
        return np.array([spoke.frame(1.0, shape) for spoke in self.spokes])

    def arguments(self, shape: Shape) -> tuple[np.ndarray, ...]:
        return self.ends(shape), self.weights

    def barycenter(self, shape: Shape) -> np.ndarray:
        return self.spokes[0].frame(self.centre, shape)


@dataclass(frozen=True, eq=False)
class DigitStack(Stack):
    """The distance between digits 2k and 2k + 1 is checked against that of ``originals[k]``."""

    digits: Bitmaps
    originals: Sequence[Bitmaps]
    truth = f"{Bitmaps.truth} on the sharp originals"

    def ends(self, shape: Shape) -> np.ndarray:
        return self.digits.ends(shape)


def draw_warped_mean(rng: np.random.Generator, lengths: tuple[float, ...]) -> KnownMean:
    """Return a mixture moved along cosine potentials, the strongest as strong as a `warp`'s."""
    weights, warp = _weights(rng), draw_warp(rng, lengths)
    potentials = _centred([draw_warp(rng, lengths).coefficients for _ in weights], weights)
    scale = warp.strain() / max(replace(warp, coefficients=u).strain() for u in potentials)
    return KnownMean([replace(warp, coefficients=scale * u) for u in potentials], weights, 0.5)


def draw_ring_mean(rng: np.random.Generator, lengths: tuple[float, ...]) -> KnownMean:
    """Return a ring under maps x -> A x + b, with A symmetric and positive."""
    weights, side, middle = _weights(rng), min(lengths), np.divide(lengths, 2)
    ring, axes = draw_ring(rng, side, 0.0), rotations(rng, weights.shape, 2)
    strains = _centred(axes * rng.uniform(-1, 1, (len(weights), 1, 2)) @ axes.mT, weights)
    shifts = _centred(rng.uniform(-1, 1, (len(weights), 2)), weights)
    # The ring's radius is at most 0.25, so with these limits it stays inside the box.
    strains *= 0.35 / abs(np.linalg.eigvalsh(strains)).max()
    shifts *= 0.15 * side / abs(shifts).max()
    spokes = [
        Polygons(lengths, middle + ring, middle + ring + ring @ strain + shift)
        for strain, shift in zip(strains, shifts, strict=True)
    ]
    return KnownMean(spokes, weights, 0.0)


def draw_digit_stack(
    rng: np.random.Generator, checked: Sequence[np.random.Generator], raw: bool
) -> DigitStack:
    """Return MNIST's own pixels if ``raw``, or else the sharp originals.

    Each of ``checked`` draws one pair as the family `digits` does, and so shares its reference.
    """
    pairs = [pick_digits(each, 2) for each in checked]
    digits = np.concatenate([*pairs, pick_digits(rng, MATRIX_DIGITS - 2 * len(pairs))])
    sharp = scanned(digits)
    seen = replace(sharp, pixels=tuple(digits)) if raw else sharp
    return DigitStack(seen, list(map(scanned, pairs)))


def _weights(rng: np.random.Generator) -> np.ndarray:
    weights = rng.uniform(0.5, 1.5, rng.integers(4, 6))
    return weights / weights.sum()


def _centred(values: Sequence[np.ndarray] | np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(values) - np.average(values, 0, weights)
