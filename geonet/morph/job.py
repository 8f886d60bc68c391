"""One morph from two files to a third."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from rich.progress import Progress

from geonet.atomic import replacing
from geonet.files import writing
from geonet.files.reading import STACKS, read_raster
from geonet.files.tables import TableLayout
from geonet.morph.ends import Ends, match_ends, size
from geonet.morph.frames import amounts, solve, to_values
from geonet.morph.views import View, choose_view, draw

VIEWS = (".gif", ".png")
OUTPUTS = (*VIEWS, *STACKS, ".npy")
GIF_SIDE = 65535
# A strip is the one output that is held whole in memory; libpng limits its width.
STRIP_PIXELS = 2**28
STRIP_WIDTH = 10**6


@dataclass(frozen=True)
class Job:
    """The options of ``geonet morph``; ``solver`` holds keywords of ``geonet.geodesic``."""

    source: Path
    target: Path
    output: Path
    frames: int
    spacing: tuple[float, ...] = (1.0,)
    invert: bool = False
    fit: str | None = None
    fps: float = 12.5
    layout: TableLayout = field(default_factory=TableLayout)
    solver: dict[str, Any] = field(default_factory=dict)

    @property
    def suffix(self) -> str:
        return self.output.suffix.lower()


def run(job: Job, progress: Progress) -> list[str]:
    """Write the morph and return lines for the user. All that can be refused is refused first."""
    _check_output(job)
    task = progress.add_task("Reading", total=None)
    ends = _read_ends(job)
    spacing = job.spacing * len(ends.shape) if len(job.spacing) == 1 else job.spacing
    if len(spacing) != len(ends.shape):
        raise ValueError(
            f"--spacing has {len(spacing)} values but the inputs are {size(ends.shape)}. "
            "Give one for each axis."
        )
    view = _checked_view(job, ends) if job.suffix in VIEWS else None
    with replacing(job.output) as file:
        progress.update(task, description="Solving")
        path = solve(ends, spacing, **job.solver)
        progress.update(task, description="Drawing")
        frames = progress.track(amounts(ends, path, spacing, job.frames), job.frames, task_id=task)
        _write(file, iter(frames), job, ends, view, spacing)
    summary = (
        f"Wrote {job.frames} frames of {size(ends.shape)} to {job.output} "
        f"(distance {path.distance:.4g}, residual {100 * path.residual:.2f} %)."
    )
    return [*ends.notes, *(view.notes if view else ()), summary]


def _check_output(job: Job) -> None:
    if job.suffix not in OUTPUTS:
        raise ValueError(f"cannot write {job.output}: end its name with {', '.join(OUTPUTS)}.")
    if not job.output.parent.is_dir():
        raise ValueError(f"cannot write {job.output}: there is no folder {job.output.parent}.")
    if job.output.is_dir():
        raise ValueError(f"cannot write {job.output}: it is a folder. Choose another name.")
    inputs = [path for path in (job.source, job.target) if path.exists()]
    if job.output.exists() and any(map(job.output.samefile, inputs)):
        raise ValueError(f"{job.output} is one of the inputs. Choose another name for the output.")


def _read_ends(job: Job) -> Ends:
    paths = (job.source, job.target)
    source, target = (read_raster(path, job.layout, len(job.spacing) == 3) for path in paths)
    ends = match_ends(source, target, job.fit, job.invert)
    for path, end in zip(paths, (ends.source, ends.target), strict=True):
        if not end.any():
            cause, way = ("white", "Leave out") if job.invert else ("zero (black)", "Pass")
            raise ValueError(
                f"{path} has no mass: every cell is {cause} or transparent. {way} --invert if its "
                f"shapes are {'light' if job.invert else 'dark'}."
            )
    return ends


def _checked_view(job: Job, ends: Ends) -> View:
    view = choose_view(ends, deep=job.suffix == ".png")
    if job.suffix == ".gif":
        too_large = max(view.shape) > GIF_SIDE
    else:
        pixels, width = job.frames * math.prod(view.shape), job.frames * view.shape[1]
        too_large = pixels > STRIP_PIXELS or width > STRIP_WIDTH
    if too_large:
        raise ValueError(
            f"{job.frames} frames of {size(view.shape)} are too large for a {job.suffix} file. "
            "Write .tif or .npy instead."
        )
    return view


def _write(
    file: BinaryIO,
    frames: Iterator[np.ndarray],
    job: Job,
    ends: Ends,
    view: View | None,
    spacing: tuple[float, ...],
) -> None:
    channels = len(ends.source)
    if view:
        pictures = (draw(frame, ends, view) for frame in frames)
        reel = writing.Reel(pictures, job.frames, view.shape, channels, view.dtype)
        if job.suffix == ".gif":
            writing.write_animation(file, reel, job.fps)
        else:
            writing.write_strip(file, reel)
        return
    dtype = ends.dtype if job.suffix in STACKS else np.result_type(ends.dtype, np.float32)
    values = (to_values(frame, ends, dtype) for frame in frames)
    reel = writing.Reel(values, job.frames, ends.shape, channels, dtype)
    if job.suffix in STACKS:
        writing.write_stack(file, reel, spacing)
    else:
        writing.write_array(file, reel)
