"""A user's folder of densities, as both training and the benchmark see it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from geonet.files.reading import SCANS, readable_files, suffix_of

LONGEST_SIDE = {1: 256, 2: 64, 3: 24}
"""By dimension. A larger file is reduced to this before a network or a solver gets it."""
LOG_SUFFIX = ".losses.csv"


def density_files(folder: Path) -> list[Path]:
    """Return the files that hold the folder's densities, sorted by name.

    Scans count only where they are alone: other files beside them are often their converted copies.
    """
    scans, others = _scans_and_others(folder)
    return others or scans


def skipped_scans_note(folder: Path) -> str:
    """Return a sentence for the user if `density_files` leaves out scans, and else nothing."""
    scans, others = _scans_and_others(folder)
    if not (scans and others):
        return ""
    return (
        f"NIfTI files passed over: {len(scans)}, as the folder also holds other densities. "
        "To use them, give them a folder of their own."
    )


def _scans_and_others(folder: Path) -> tuple[list[Path], list[Path]]:
    # A loss log lies beside its checkpoint, which may be in this folder.
    paths = [path for path in readable_files(folder) if not path.name.endswith(LOG_SUFFIX)]
    scans = [path for path in paths if suffix_of(path) in SCANS]
    return scans, [path for path in paths if suffix_of(path) not in SCANS]


def files_digest(paths: Iterable[Path]) -> str:
    """Return the SHA-256 of the files' contents, one after another, whatever their names.

    Checkpoints and result folders store it, so it must not change.
    """
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def reduced_shape(
    shape: tuple[int, ...], longest: dict[int, int] = LONGEST_SIDE, shortest: int = 1
) -> tuple[int, ...]:
    """Return ``shape``, scaled down in proportion if it passes ``longest`` for its dimension."""
    scale = min(1, longest[len(shape)] / max(shape))
    return tuple(max(shortest, round(scale * n)) for n in shape)
