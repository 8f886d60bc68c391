"""What ``geonet train --data`` accepts."""

from collections.abc import Callable, Iterable
from pathlib import Path

from geonet.data.finite import cifar_source, folder_source, mnist_source, stack_source
from geonet.data.mixed import DRAWS, mixed_source
from geonet.data.mixtures import FAMILIES
from geonet.data.sharp import sharp_source
from geonet.data.source import Source

_GENERATED = (
    {source.name: source for source in map(mixed_source, (1, 2, 3))}
    | {source.name: source for source in map(sharp_source, (2, 3))}
    | {
        name: Source(name, {family.shape: 1}, DRAWS[name], reuse=16)
        for name, family in FAMILIES.items()
    }
    | {"photos": Source("photos", {(32, 32): 1}, DRAWS["photos"])}
)


def open_source(
    data: str,
    cifar: str | None = None,
    track: Callable[[list[Path]], Iterable[Path]] = iter,
    detail: bool = False,
) -> Source:
    """Return the family named ``data``, or else the folder or ``.npy`` stack at that path.

    With ``detail``, files keep their resolution and are cut into tiles.
    """
    if data in _GENERATED:
        return _GENERATED[data]
    if data == "cifar":
        return cifar_source(cifar)
    if data == "mnist":
        return mnist_source()
    path = Path(data).expanduser()
    if path.suffix.lower() == ".npy" and path.is_file():
        return stack_source(path, detail)
    if not path.is_dir():
        raise ValueError(
            f"The data {data!r} is neither a folder, a .npy file nor a family. "
            f"The families are {', '.join(_GENERATED)}, cifar and mnist."
        )
    return folder_source(path, track, detail)
