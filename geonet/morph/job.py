"""One morph, from the input files to the output file."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rich.progress import Progress

from geonet.atomic import replacing
from geonet.files.reading import TABLES, read_raster, suffix_of
from geonet.files.tables import TableLayout
from geonet.interface.inputs import COORDINATES, LEAST_POINTS
from geonet.morph.frames import draw_amounts, solve, timeline
from geonet.morph.keys import KeyFrames, Treatment, key_frames
from geonet.morph.output import LOSSLESS, check_path, checked_view, write
from geonet.morph.placement import place, shape_text


@dataclass(frozen=True)
class Job:
    """The options of ``geonet morph``; ``solver`` holds keywords of ``geonet.geodesic``."""

    inputs: tuple[Path, ...]
    output: Path
    frames: int
    spacing: tuple[float, ...] | None = None
    treatment: Treatment = field(default_factory=Treatment)
    bounce: bool = False
    fps: float = 12.5
    layout: TableLayout = field(default_factory=TableLayout)
    solver: dict[str, Any] = field(default_factory=dict)


def run(job: Job, progress: Progress) -> list[str]:
    """Write the morph and return lines for the user. All that can be refused is refused first."""
    check_path(job.output, job.inputs)
    suffix, legs = suffix_of(job.output), len(job.inputs) - 1
    task = progress.add_task("Reading", total=None)
    keys = _read(job, keep_opacity=suffix in LOSSLESS)
    moments = timeline(legs, job.frames, job.bounce)
    view = checked_view(suffix, keys, len(moments))
    with replacing(job.output) as file:
        progress.update(task, description="Solving")
        paths = [solve(keys, leg, **job.solver) for leg in range(legs)]
        progress.update(task, description="Drawing")
        frames = progress.track(draw_amounts(keys, paths, moments), len(moments), task_id=task)
        write(file, suffix, iter(frames), keys, view, [t in (0, 1) for _, t in moments], job.fps)
    summary = (
        f"Wrote {len(moments)} frames of {shape_text(keys.shape)} to {job.output} "
        f"(distance {' + '.join(f'{path.distance:.4g}' for path in paths)}, "
        f"residual {100 * max(path.residual for path in paths):.2f} %)."
    )
    return [*keys.notes, *(view.notes if view else ()), summary]


def _read(job: Job, keep_opacity: bool) -> KeyFrames:
    rasters = [read_raster(path, job.layout, len(job.spacing or ()) == 3) for path in job.inputs]
    for path, raster in zip(job.inputs, rasters, strict=True):
        if suffix_of(path) in (*TABLES, ".txt", ".npy") and len(job.spacing or ()) < 2:
            _refuse_points(path, raster.shape)
    rasters, placement, notes = place(rasters, list(map(str, job.inputs)), job.spacing)
    keys = key_frames(rasters, placement, replace(job.treatment, keep_opacity=keep_opacity))
    for leg in range(len(rasters) - 1):
        for path, end in zip(job.inputs[leg:], keys.ends(leg), strict=False):
            if not end.any():
                raise ValueError(f"{path} has no mass: {_why_empty(keys)}.")
    return replace(keys, notes=(*notes, *keys.notes))


def _refuse_points(path: Path, shape: tuple[int, ...]) -> None:
    """The library cannot: it sees the inputs resized, and with a spacing for each axis."""
    if len(shape) == 2 and min(shape) in COORDINATES and max(shape) >= LEAST_POINTS:
        raise ValueError(
            f"{path} is {shape_text(shape)}, which looks like a list of points, but an input holds "
            "the mass in each cell of a grid. Bin the lists with numpy.histogramdd over one range "
            "first or, if it is a thin grid, say so with --spacing 1 1."
        )


def _why_empty(keys: KeyFrames) -> str:
    if keys.paper is None:
        return "every cell is zero (black) or transparent. Pass --invert if its shapes are dark"
    return "every cell is white or transparent. Pass --no-invert if its shapes are light"
