"""``geonet train``."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from geonet.cli.options import Device

_DATA = (
    "A folder of images or arrays, a .npy stack of densities, or a family: mixed-1d, mixed-2d, "
    "mixed-3d, gmm1d, gmm2d, gmm2d-poster, gmm2d-sparse, gmm3d, photos, cifar, mnist, "
    "sharp-2d, sharp-3d."
)


def train(
    data: Annotated[str, Option(metavar="FAMILY|PATH", help=_DATA)],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The checkpoint (safetensors).")
    ],
    model: Annotated[
        str | None, Option(help="lagrangian (the default), reconstruction, paper, er or ge.")
    ] = None,
    minutes: Annotated[float | None, Option(help="Time budget, over all resumed runs.")] = None,
    steps: Annotated[int | None, Option(help="Step budget, for a repeatable run.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the checkpoint FILE.")] = False,
    start: Annotated[
        str | None, Option(metavar="MODEL", help="Begin from a shipped model or a checkpoint.")
    ] = None,
    seed: Annotated[int | None, Option(help="Seeds the weights and the data (default 0).")] = None,
    device: Device = "cpu",
    threads: Annotated[int | None, Option(help="CPU threads (default: every core).")] = None,
    cifar: Annotated[
        str | None, Option(metavar="DIR|download", help="CIFAR-10 (default: GEONET_CIFAR).")
    ] = None,
    batch: Annotated[int | None, Option(help="Pairs in a step.")] = None,
    learning_rate: Annotated[float | None, Option(help="The schedule's peak.")] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="A field of the model's configuration; repeatable."
        ),
    ] = None,
) -> None:
    """Train a network from pairs of densities. It needs no solved geodesics."""
    from geonet.training.console import train_at_console
    from geonet.training.options import Options

    options = Options(
        data=data,
        output=output,
        model=model,
        minutes=minutes,
        steps=steps,
        seed=seed,
        batch=batch,
        learning_rate=learning_rate,
        settings=tuple(settings or ()),
        start=start,
        resume=resume,
        cifar=cifar,
        device=device,
        threads=threads,
    )
    raise Exit(train_at_console(options))
