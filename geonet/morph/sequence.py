"""One morph, from the input files to the output file."""

from rich.progress import Progress

from geonet.atomic import replacing
from geonet.morph.frames import draw_amounts, solve, timeline
from geonet.morph.job import Job, read_keys, require_mass
from geonet.morph.output import LOSSLESS, SEQUENCES, check_path, checked_view, write
from geonet.morph.placement import shape_text


def run(job: Job, progress: Progress, count: int, bounce: bool, fps: float) -> list[str]:
    """Write the morph and return lines for the user. All that can be refused is refused first."""
    suffix = check_path(job.output, job.inputs, SEQUENCES)
    task = progress.add_task("Reading", total=None)
    keys = read_keys(job, keep_opacity=suffix in LOSSLESS)
    legs = [keys.only([leg, leg + 1]) for leg in range(len(job.inputs) - 1)]
    for leg, pair in enumerate(legs):
        require_mass(pair, job.inputs[leg : leg + 2])
    moments = timeline(len(legs), count, bounce)
    view = checked_view(suffix, keys, len(moments))
    with replacing(job.output) as file:
        progress.update(task, description="Solving")
        paths = [solve(pair, **job.solver) for pair in legs]
        progress.update(task, description="Drawing")
        frames = progress.track(draw_amounts(legs, paths, moments), len(moments), task_id=task)
        write(file, suffix, iter(frames), keys, view, [t in (0, 1) for _, t in moments], fps)
    summary = (
        f"Wrote {len(moments)} frames of {shape_text(keys.shape)} to {job.output} "
        f"(distance {' + '.join(f'{path.distance:.4g}' for path in paths)}, "
        f"residual {100 * max(path.residual for path in paths):.2f} %)."
    )
    return [*keys.notes, *(view.notes if view else ()), summary]
