"""Give a moved mass the brightness, colour and opacity of a weighted mix of the inputs."""

from collections.abc import Iterable

import numpy as np

from geonet.morph.keys import KeyFrames


def channel_totals(layers: Iterable[np.ndarray]) -> np.ndarray:
    """Return ``(input, channel)`` for inputs ``(channel, *shape)``."""
    return np.array([layer.reshape(len(layer), -1).sum(axis=1) for layer in layers])


def colours_of(layer: np.ndarray) -> np.ndarray:
    """Return ``(channel, *shape)`` with its channels last, as `Geodesic.warp` takes them."""
    return np.stack(list(layer), axis=-1)


def painted(
    masses: np.ndarray, weights: np.ndarray, totals: np.ndarray, colours: Iterable[np.ndarray]
) -> np.ndarray:
    """Return ``masses`` as ``(channel, *shape)``, whose channels add up to ``weights @ totals``.

    ``colours`` has each input's ``(*shape, channel)``, carried to these cells, and is not read for
    grey. A cell's colour is their mix, each weighted by the amount that its input contributes.
    """
    channels = totals.shape[1]
    frame = np.full((channels, masses.size), float(channels == 1))
    if channels > 1:
        for amount, colour in zip(weights * totals.sum(axis=1), colours, strict=True):
            cells = colour.reshape(-1, channels)
            sums = cells @ np.full(channels, 1 / amount)
            sums[sums == 0] = 1
            for mixed, channel in zip(frame, cells.T, strict=True):
                mixed += channel / sums
    frame *= masses.ravel()
    drawn = frame.sum(axis=1)
    frame *= (weights @ totals / np.where(drawn > 0, drawn, 1))[:, None]
    return frame.reshape(channels, *masses.shape)


def with_opacity(frame: np.ndarray, keys: KeyFrames, weights: np.ndarray) -> np.ndarray:
    """Return a mix of ``keys.layers()`` as amounts, with opacity last if it is kept."""
    if keys.moves_opacity:
        return np.concatenate([frame[:-1], frame.sum(axis=0)[None] / keys.channels])
    if not keys.opacities:
        return frame
    faded = sum(weight * opacity for weight, opacity in zip(weights, keys.opacities, strict=True))
    return np.concatenate([frame, np.maximum(faded, frame.max(axis=0))])
