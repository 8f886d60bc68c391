"""CIFAR-10 (Krizhevsky, 2009) in its official binary format."""

import os
import shutil
from http.client import HTTPException
from pathlib import Path
from typing import Literal
from urllib.request import urlopen

import numpy as np
import platformdirs
from rich.console import Console
from rich.progress import wrap_file

from geonet.files.raster import LUMA

URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
CHECKSUM = "md5:c32a1d4ab5d03f1284b67883e8d87530"
HOW_TO_ADD = (
    "Give a folder of CIFAR-10's binary batches with --cifar DIR or GEONET_CIFAR, "
    "or fetch them once with --cifar download."
)

_ARCHIVE = "cifar-10-binary.tar.gz"
_ARCHIVE_BYTES = 170_000_000
_INNER_FOLDER = "cifar-10-batches-bin"
_RECORD_BYTES = 1 + 3 * 32 * 32
_BATCHES = {
    "train": [f"data_batch_{number}.bin" for number in range(1, 6)],
    "test": ["test_batch.bin"],
}


def find_cifar(option: str | Path | None = None) -> Path | None:
    """Return the folder of batches, or None if none was named and none has been downloaded.

    ``option`` is a folder or ``"download"``. It defaults to GEONET_CIFAR, then to the cache.
    """
    option = option or os.environ.get("GEONET_CIFAR")
    if not option:
        return _cache() / _INNER_FOLDER if _is_downloaded() else None
    if option == "download":
        return download_cifar()
    folder = Path(option).expanduser()
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. {HOW_TO_ADD}")
    return folder / _INNER_FOLDER if (folder / _INNER_FOLDER).is_dir() else folder


def download_cifar() -> Path:
    """Return the cached folder of batches, after fetching and checking the archive if need be."""
    if not _is_downloaded():
        import pooch

        try:
            archive = pooch.retrieve(URL, CHECKSUM, _ARCHIVE, _cache(), downloader=_fetch)
        except (HTTPException, OSError, ValueError) as error:
            raise ValueError(
                f"Could not download CIFAR-10 from {URL} ({error}). "
                "Try again, or unpack the archive yourself and pass --cifar DIR."
            ) from error
        # "download" makes pooch unpack afresh, over whatever an interrupted attempt left.
        pooch.Untar(extract_dir=".")(archive, "download", None)
        (_cache() / "contents.txt").write_text(_contents())
        Path(archive).unlink()
    return _cache() / _INNER_FOLDER


def read_cifar(
    folder: Path, split: Literal["train", "test"], count: int | None = None
) -> np.ndarray:
    """Return the float32 luma ``(images, 32, 32)``, from 0 to 255, in the official order.

    Reads whichever of the split's batches the folder has, up to ``count`` images.
    """
    paths = [folder / name for name in _BATCHES[split] if (folder / name).is_file()]
    if not paths:
        raise ValueError(
            f"{folder} has no {' or '.join(_BATCHES[split])}; "
            f"CIFAR-10's Python and Matlab versions are not read. {HOW_TO_ADD}"
        )
    records = np.concatenate([_read_records(path) for path in paths])[:count]
    colours = records[:, 1:].reshape(-1, 3, 32, 32)
    return np.einsum("c,nchw->nhw", LUMA.astype(np.float32), colours)


def _read_records(path: Path) -> np.ndarray:
    way_out = f"Unpack {_ARCHIVE} again, or use --cifar download."
    data = np.fromfile(path, np.uint8)
    if data.size == 0 or data.size % _RECORD_BYTES:
        raise ValueError(
            f"{path} is damaged: its {data.size} bytes are not a whole number of "
            f"{_RECORD_BYTES}-byte images. {way_out}"
        )
    records = data.reshape(-1, _RECORD_BYTES)
    if records[:, 0].max() > 9:
        raise ValueError(f"{path} is not CIFAR-10: it has labels above 9. {way_out}")
    if not records[:, 1:].any(axis=1).all():
        raise ValueError(f"{path} is damaged: some of its images are all zeros. {way_out}")
    return records


def _cache() -> Path:
    return platformdirs.user_cache_path("geonet") / "cifar-10"


def _is_downloaded() -> bool:
    """Tell whether the cache holds just what was unpacked, so that a broken one is renewed."""
    listing = _cache() / "contents.txt"
    return listing.is_file() and listing.read_text() == _contents()


def _contents() -> str:
    batches = sorted((_cache() / _INNER_FOLDER).glob("*.bin"))
    return "".join(f"{path.name} {path.stat().st_size}\n" for path in batches)


def _fetch(url: str, output_file: str, pooch: object) -> None:
    """Download with a progress bar; pooch checks and moves the file."""
    with urlopen(url, timeout=60) as response, Path(output_file).open("wb") as file:
        size = response.length or _ARCHIVE_BYTES
        with wrap_file(
            response, size, description="CIFAR-10", console=Console(stderr=True)
        ) as body:
            shutil.copyfileobj(body, file)
