"""Bring the inputs to one grid, one set of channels and one unit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from geonet.files.raster import Raster
from geonet.morph.background import is_cut_out, is_dark_on_blank
from geonet.morph.fitting import default_fits, fit_all
from geonet.morph.placement import Placement


@dataclass(frozen=True)
class Treatment:
    """What the user asked to be done with the inputs; None leaves the choice to their contents."""

    invert: bool | None = None
    fit: str | None = None
    size: int | None = None
    keep_opacity: bool = False


@dataclass(frozen=True)
class KeyFrames:
    """The inputs as amounts to move, each ``(channel, *shape)`` in float64; 0 is empty."""

    amounts: list[np.ndarray]
    opacities: list[np.ndarray]
    """Each ``(1, *shape)``, from 0 to ``white``. Empty unless the output is to have opacity."""
    cut_outs: list[bool]
    """Whether each input has a transparent background that the output is to keep."""
    placement: Placement
    dtype: np.dtype
    white: float | None
    """That of the deepest input, or None if any is a measurement."""
    paper: float | None
    """The value that inverted amounts were subtracted from."""
    notes: tuple[str, ...]
    """Every change made to the inputs, for the user."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.amounts[0].shape[1:]

    @property
    def channels(self) -> int:
        return len(self.amounts[0])

    @property
    def moves_opacity(self) -> bool:
        return any(self.cut_outs)

    def only(self, places: list[int]) -> KeyFrames:
        """Return some of the inputs, to be solved together."""
        return replace(
            self,
            amounts=[self.amounts[place] for place in places],
            opacities=[self.opacities[place] for place in places if self.opacities],
            cut_outs=[self.cut_outs[place] for place in places],
        )

    def layers(self) -> list[np.ndarray]:
        """Return each input as channels whose sum is the mass to move."""
        if not self.moves_opacity:
            return self.amounts
        # One more channel makes the sum proportional to the opacity.
        return [
            np.concatenate([amount, (self.channels * opacity - amount.sum(axis=0)).clip(0)])
            for amount, opacity in zip(self.amounts, self.opacities, strict=True)
        ]


def key_frames(rasters: list[Raster], placement: Placement, treatment: Treatment) -> KeyFrames:
    """Match units, choose the polarity, flatten opacity and fit all inputs to one grid."""
    colours, white, notes = _in_one_unit(rasters)
    flat_pictures = white is not None and len(rasters[0].shape) == 2
    keep_opacity = treatment.keep_opacity and flat_pictures and any(r.has_alpha for r in rasters)
    cut_outs = [keep_opacity and is_cut_out(raster) for raster in rasters]
    invert = treatment.invert
    if any(cut_outs):
        notes.append("To and from a transparent background, all that is opaque moves.")
    if invert is None and not all(cut_outs) and (invert := all(map(is_dark_on_blank, rasters))):
        notes.append("The backgrounds are blank, so the dark moves; --no-invert moves the light.")
    paper = (white or float(max(c.max() for c in colours))) if invert else None

    channels = max(c.shape[-1] for c in colours)
    amounts = []
    for colour, raster in zip(colours, rasters, strict=True):
        opacity = raster.opacity()
        amount = (colour if paper is None else paper - colour) * opacity
        layers = [amount] * (channels // colour.shape[-1])
        layers += [opacity * (white or 1)] if keep_opacity else []
        amounts.append(np.concatenate([np.moveaxis(layer, -1, 0) for layer in layers], dtype=float))
    if treatment.fit:
        fits = [treatment.fit] * len(amounts)
    else:
        fits = default_fits(amounts, None if placement.stated else white)
    amounts, factors, fitting = fit_all(amounts, fits, treatment.size)
    amounts = [np.ascontiguousarray(a.clip(0, paper or white)) for a in amounts]

    dtype = np.result_type(*(raster.values for raster in rasters))
    return KeyFrames(
        [amount[:channels] for amount in amounts],
        [amount[channels:] for amount in amounts if keep_opacity],
        cut_outs,
        placement.scaled(factors),
        np.dtype(np.float32) if dtype.kind == "b" else dtype,
        white,
        paper,
        (*notes, *fitting),
    )


def _in_one_unit(rasters: list[Raster]) -> tuple[list[np.ndarray], float | None, list[str]]:
    """Return the colours at the largest bit depth, its white, and notes."""
    depths = sorted({raster.white for raster in rasters if raster.white})
    if any(raster.white is None for raster in rasters):
        notes = ["Not all inputs have a bit depth, so each keeps its own units."] if depths else []
        return [raster.colours.astype(float) for raster in rasters], None, notes
    *others, white = depths
    notes = [f"The {_bits(other)}-bit input was scaled to {_bits(white)} bits." for other in others]
    return [raster.colours * (white / (raster.white or 1)) for raster in rasters], white, notes


def _bits(white: float) -> int:
    return round(math.log2(white + 1))
