"""One barycenter, from the input files to the output file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.progress import Progress

from geonet.atomic import replacing
from geonet.interface.api import geodesic
from geonet.interface.arguments import checked_weights
from geonet.interface.mean import barycenter
from geonet.morph.frames import draw_amounts, explaining_failure, solve
from geonet.morph.job import Job, read_keys, require_mass
from geonet.morph.keys import KeyFrames
from geonet.morph.mixing import channel_totals, colours_of, painted, with_opacity
from geonet.morph.output import STILLS, TRANSPARENT_STILLS, check_path, checked_view, write
from geonet.morph.placement import shape_text

MOST_LISTED = 8
"""Of more distances than this, only the range is printed."""


@dataclass(frozen=True)
class Average:
    amounts: np.ndarray
    """``(channel, *shape)``, with opacity last if it is kept."""
    distances: np.ndarray
    """W2 to each input."""
    residual: float


def run(job: Job, progress: Progress, weights: Sequence[float] | None) -> list[str]:
    """Write the barycenter and return lines for the user. What can be refused is refused first."""
    shares = checked_weights(weights, len(job.inputs))
    suffix = check_path(job.output, job.inputs, STILLS)
    task = progress.add_task("Reading", total=None)
    keys = read_keys(job, keep_opacity=suffix in TRANSPARENT_STILLS)
    places = np.flatnonzero(shares).tolist()
    counted = keys.only(places)
    require_mass(counted, [job.inputs[place] for place in places])
    view = checked_view(suffix, keys, None)
    with replacing(job.output) as file:
        progress.update(task, description="Solving")
        mean = (_of_many if len(places) > 2 else _of_few)(counted, shares[places], job.solver)
        write(file, suffix, iter([mean.amounts]), keys, view)
    summary = (
        f"Wrote the barycenter of {len(places)} input{'s' * (len(places) > 1)}, "
        f"{shape_text(keys.shape)}, to {job.output} "
        f"(distances {_listed(mean.distances)}; residual {100 * mean.residual:.2f} %)."
    )
    return [*keys.notes, *(view.notes if view else ()), summary]


def _of_few(keys: KeyFrames, shares: np.ndarray, options: dict[str, Any]) -> Average:
    """One input or two have a frame of their morph as their barycenter."""
    pair, t = keys.only([0, -1]), float(shares[-1])
    path = solve(pair, **options)
    (frame,) = draw_amounts([pair], [path], [(0, t)])
    return Average(frame, path.distance * (1 - shares), path.residual)


def _of_many(keys: KeyFrames, shares: np.ndarray, options: dict[str, Any]) -> Average:
    """Return the barycenter of the channels' sums, in the colours that its mass has in each."""
    layers, options = keys.layers(), options | {"spacing": keys.placement.cell.lengths}
    masses = np.stack([layer.sum(axis=0) for layer in layers])
    with explaining_failure():
        mean = barycenter(masses, shares, **options)
        density, distances = np.asarray(mean.density()), []

        def carried() -> Iterator[np.ndarray]:
            for mass, layer in zip(masses, layers, strict=True):
                path = geodesic(mass, density, **options)
                distances.append(path.distance)
                yield path.warp(colours_of(layer), 1.0)

        frame = painted(density, shares, channel_totals(layers), carried())
    amounts = with_opacity(frame, keys, shares)
    return Average(amounts, np.asarray(distances or mean.distances), mean.residual)


def _listed(distances: np.ndarray) -> str:
    if len(distances) > MOST_LISTED:
        return f"{distances.min():.4g} to {distances.max():.4g}"
    return ", ".join(f"{distance:.4g}" for distance in distances)
