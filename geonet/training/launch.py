"""From the user's options to a run that is ready to train, new or resumed."""

import dataclasses
import math
import os
from pathlib import Path

import torch

from geonet.data.cifar import find_cifar
from geonet.data.folders import density_files, files_digest
from geonet.data.source import Source
from geonet.data.streams import stream
from geonet.interface.tensors import checked_device
from geonet.networks import checkpoint
from geonet.networks.catalogue import locate
from geonet.networks.kinds import kind_for
from geonet.networks.operator import Model
from geonet.networks.recipe import Recipe
from geonet.training.loop import Run
from geonet.training.optimiser import Optimiser
from geonet.training.options import Options, configure, flag
from geonet.training.record import Budget, Record

_MOST_CELLS_IN_A_BATCH = 2**24


def check(options: Options) -> None:
    """Refuse what can be refused before any data is read."""
    path = options.output
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give -o a file, such as model.safetensors.")
    if path.exists() and not options.resume:
        raise ValueError(f"{path} exists. Add --resume to continue it, or choose another name.")
    if options.resume and not path.exists():
        raise ValueError(f"There is no {path} to resume. Leave out --resume to start afresh.")
    if not options.resume:
        Budget(options.minutes, options.steps)
    if options.model:
        kind_for(options.model)
    checked_device(options.device)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"{path.parent} is not writable. Give -o a file in another folder.")


def variant_of(options: Options) -> str:
    """Return ``--model``, which by default is that of the checkpoint to resume or to start from."""
    earlier = options.output if options.resume else options.start and locate(options.start)
    return (
        options.model or (earlier and checkpoint.read_record(earlier).get("model")) or "lagrangian"
    )


def prepare(options: Options, source: Source) -> Run:
    """Return the run that ``options`` ask for, on their device."""
    check(options)
    model, record, state = (_resumed if options.resume else _fresh)(options, source)
    if model.config.ndim != len(source.shape):
        raise ValueError(
            f"The model is {model.config.ndim}-D but the data {options.data} is "
            f"{len(source.shape)}-D. Choose a model of the data's dimension."
        )
    largest = _MOST_CELLS_IN_A_BATCH // math.prod(source.shape)
    if record.recipe["batch"] > largest:
        raise ValueError(f"The batch is too large for this data. Give --batch {largest} or less.")
    digest = _data_digest(options, source)
    if record.data_digest not in (None, digest):
        raise ValueError(
            f"The files of --data {options.data} are not those that {options.output} was trained "
            "on. Give the same files, or begin a new run from its weights with --start."
        )
    record.data_digest = digest
    record.device, record.threads = options.device, torch.get_num_threads()
    model = model.to(options.device).train()
    optimiser = Optimiser(model, Recipe(model.config, **record.recipe), state)
    return Run(model, optimiser, source, record, options.output)


def _data_digest(options: Options, source: Source) -> str | None:
    """Return a hash of the contents of the data's files in the order read, wherever they lie."""
    if source.name == "folder":
        return files_digest(density_files(Path(options.data).expanduser()))
    if source.name == "cifar" and (folder := find_cifar(options.cifar)):
        return files_digest(sorted(folder.glob("data_batch_[1-5].bin")))
    return None


def _fresh(options: Options, source: Source) -> tuple[Model, Record, dict[str, torch.Tensor]]:
    start = checkpoint.load(locate(options.start)) if options.start else None
    variant, seed = variant_of(options), options.seed or 0
    kind = kind_for(variant)
    recipe = kind.recipe(variant, len(source.shape), source.name)
    model_class = kind.classes()[0]
    if start and start.record.get("model") != variant:
        raise ValueError(f"--start {options.start} is not a {variant} model. Leave out --model.")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(stream("train", seed, "weights").integers(2**63))
        config = start.model.config if start else recipe.config
        model = model_class(configure(config, options.settings))
    if start:
        try:
            model.load_state_dict(start.model.state_dict())
        except RuntimeError:
            raise ValueError(
                f"--set changes the shape of the weights of {options.start}. "
                "Leave out --set or --start."
            ) from None
    fields = {k: v for k, v in vars(recipe).items() if k != "config"}
    fields["batch"] = options.batch or recipe.batch
    fields["learning_rate"] = options.learning_rate or recipe.learning_rate
    budget = Budget(options.minutes, options.steps)
    command = options.command(variant, source.name)
    return (
        model,
        Record(variant, source.name, seed, fields, budget, command, options.public_start),
        {},
    )


def _resumed(options: Options, source: Source) -> tuple[Model, Record, dict[str, torch.Tensor]]:
    saved = checkpoint.load(options.output)
    try:
        record = Record.from_json(saved.record)
    except KeyError, TypeError:
        raise ValueError(
            f"{options.output} has no training record to resume. Train from it with --start."
        ) from None
    asked = vars(options) | {"data": source.name, "start": options.public_start}
    was = vars(record) | record.recipe
    for name in ("model", "data", "seed", "batch", "learning_rate", "start"):
        if asked[name] not in (None, was[name]):
            raise ValueError(
                f"{options.output} was trained with {flag(name)} {was[name]}, not {asked[name]}. "
                "Keep that value, or begin a new run from its weights with --start."
            )
    if configure(saved.model.config, options.settings) != saved.model.config:
        raise ValueError(f"--set would change the model in {options.output}. Leave it out.")
    if options.minutes is not None or options.steps is not None:
        budget = Budget(options.minutes, options.steps)
        if budget != record.budget:
            command = f"{record.command} && {options.command(record.model, source.name)}"
            record = dataclasses.replace(record, budget=budget, command=command)
    return saved.model, record, saved.optimiser
