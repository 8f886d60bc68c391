"""What a run was made from: the code, the machine, the models and the plan."""

import contextlib
import hashlib
import os
import platform
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import psutil
import torch

from geonet.data.folders import density_files, files_digest, skipped_scans_note
from geonet_bench.families.catalogue import BORROWED, FAMILIES
from geonet_bench.isolation.process import Limits
from geonet_bench.plan import Job, Options, Task
from geonet_bench.results import ModelInfo, RunInfo
from geonet_bench.solvers.models import describe_authors, describe_model
from geonet_bench.solvers.published import HOW_TO_ADD_AUTHORS
from geonet_bench.solvers.spec import GEONET
from geonet_bench.suite import Suite

CHECKOUT = Path(__file__).parents[2]
_PACKAGES = ("geonet-bench", "numpy", "scipy", "torch", "numba", "pot", "jax", "ott-jax")


def cores() -> int:
    return os.process_cpu_count() or 1


def describe_run(suite: Suite, options: Options, limits: Limits, tasks: list[Task]) -> RunInfo:
    models, notes = _models(tasks, options), []
    for family in dict.fromkeys(task.family for task in tasks if not task.pairs):
        notes.append(f"The {family} rows are unavailable. {BORROWED[family]}")
    solvers = {job.row.solver for task in tasks for job in task.jobs}
    if "geonet-authors" in solvers and options.authors_weights is None:
        notes.append(f"geonet-authors is unavailable. {HOW_TO_ADD_AUTHORS}")
    for family, folder in _folders(tasks).items():
        if skipped := skipped_scans_note(folder):
            notes.append(f"{family}: {skipped}")
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return RunInfo(
        suite=suite.name,
        plan=_digest(tasks, options, limits, models),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=_commit(),
        versions=versions,
        hardware=_hardware(options.device),
        threads=limits.threads,
        seed=options.seed,
        timeout_s=options.timeout_s or suite.timeout_s,
        memory_gb=limits.memory_gb,
        models=models,
        truths={task.family: task.pairs[0].truth for task in tasks if task.pairs},
        notes=notes,
    )


def _folders(tasks: list[Task]) -> dict[str, Path]:
    return {task.family: task.folder for task in tasks if task.folder}


def _models(tasks: list[Task], options: Options) -> dict[str, ModelInfo]:
    used = {
        job.model: (job.row.solver, len(task.input_shape))
        for task in tasks
        for job in task.jobs
        if job.model
    }
    models = {}
    for name, (solver, ndim) in sorted(used.items()):
        if solver != "geonet-authors":
            models[name] = describe_model(name)
        elif options.authors_weights:
            models[name] = describe_authors(options.authors_weights, ndim)
    for name in sorted({_reconstruction(job) for task in tasks for job in task.jobs} - {""}):
        models[name] = describe_model(name)
    folders = _folders(tasks)
    return {name: _with_folders(model, folders) for name, model in models.items() if model}


def _reconstruction(job: Job) -> str:
    """Return the reconstruction that a job may use; empty if there is none."""
    given, ndim = dict(job.spec.settings).get("reconstruction"), job.row.input_shape.count("x") + 1
    if given == "learned" or (not given and job.row.solver in ("geonet-auto", "geonet-operator")):
        return f"reconstruction-{ndim}d"
    return str(given or "") if job.spec.target in GEONET else ""


def _with_folders(model: ModelInfo, folders: dict[str, Path]) -> ModelInfo:
    """Count among a model's families each folder that holds the very files it was trained on."""
    if model.record.get("data") != "folder":
        return model
    trained_on = model.record.get("data_digest")
    seen = [
        family
        for family, folder in folders.items()
        if files_digest(density_files(folder)) == trained_on
    ]
    return model.model_copy(update={"families": [*model.families, *seen]})


def _digest(
    tasks: list[Task], options: Options, limits: Limits, models: dict[str, ModelInfo]
) -> str:
    hashes = [model.sha256 for model in models.values()]
    digest = hashlib.sha256(repr((options.seed, options.device, limits, hashes)).encode())
    for task in tasks:
        jobs = [(job.row, job.spec.target, job.timeout_s) for job in task.jobs]
        digest.update(repr((jobs, task.check_reference, bool(task.pairs))).encode())
        if task.family not in FAMILIES:
            digest.update(task.pairs[0].ends(task.input_shape).astype("f4").tobytes())
    return digest.hexdigest()[:16]


def _commit() -> str | None:
    if not (CHECKOUT / ".git").exists():
        return None
    # "-dirty" marks changes to tracked files.
    command = ["git", "-C", str(CHECKOUT), "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None


def _hardware(device: str) -> dict[str, str | int | float]:
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if "model name" in line).partition(":")[2].strip()
    on_gpu = torch.device(device).type == "cuda"
    return {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": processor,
        "cores": cores(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
        "device": f"{device} ({torch.cuda.get_device_name(device)})" if on_gpu else device,
    }
