"""Read any supported file, chosen by its suffix."""

from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from geonet.files.coordinates import on_one_grid
from geonet.files.images import read_picture
from geonet.files.raster import Raster
from geonet.files.tables import TableLayout, read_table

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
STACKS = (".tif", ".tiff")
SCANS = (".nii", ".nii.gz")
TABLES = (".csv", ".tsv")
TEXTS = (*TABLES, ".txt")
SUFFIXES = (*PICTURES, *STACKS, ".npy", *TABLES, *SCANS)
"""What is read from a folder, where most text is no table."""


def suffix_of(path: Path) -> str:
    """Return the suffix in lower case, with ``.nii.gz`` as one."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def readable_files(folder: Path) -> list[Path]:
    """Return the files directly in ``folder`` that have a supported suffix, sorted by name.

    Hidden files are left out, such as the ``._photo.png`` that macOS writes on shared drives.
    """
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder.")
    return sorted(
        path
        for path in folder.iterdir()
        if suffix_of(path) in SUFFIXES and path.is_file() and not path.name.startswith(".")
    )


def read_density(path: Path) -> np.ndarray:
    """Return the file's cells in float64 and in its own units: luma times opacity for a picture.

    The result has 1 to 3 axes and is finite and non-negative, but may be all zero. Any other
    content raises a ValueError that names the file.
    """
    rasters, _ = on_one_grid([read_raster(Path(path))], [str(path)])
    return rasters[0].density()


def read_raster(path: Path, layout: TableLayout | None = None, volume: bool = False) -> Raster:
    """Return the file's contents. ``volume`` says that an array's short last axis is not colour."""
    try:
        raster = _decode(path, layout or TableLayout(), volume)
        _check(raster)
    except UnidentifiedImageError as error:
        raise ValueError(f"cannot read {path}: it is damaged, or not a picture.") from error
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, MemoryError, Image.DecompressionBombError) as error:
        raise ValueError(f"cannot read {path}: {str(error).rstrip('.')}.") from error
    except ImportError:
        raise
    # On damaged bytes the decoders raise all sorts, from struct.error to ZeroDivisionError.
    except Exception as error:
        raise ValueError(f"cannot read {path}: it seems to be damaged ({error!r}).") from error
    return raster


def _decode(path: Path, layout: TableLayout, volume: bool) -> Raster:
    suffix = suffix_of(path)
    if suffix in PICTURES:
        return read_picture(path)
    if suffix in TEXTS:
        return read_table(path, layout)
    if suffix == ".npy":
        return _read_array(path, volume)
    # tifffile and nibabel take longer to import than a small morph takes to solve.
    if suffix in STACKS:
        from geonet.files.tiff import read_tiff

        return read_tiff(path, volume)
    if suffix in SCANS:
        from geonet.files.nifti import read_nifti

        return read_nifti(path)
    raise ValueError(f"its type is not supported. Use one of {', '.join(SUFFIXES)}")


def _read_array(path: Path, volume: bool) -> Raster:
    with path.open("rb") as file:
        values = np.lib.format.read_array(file, allow_pickle=False)
    if values.ndim == 3 and values.shape[-1] in (3, 4) and not volume:
        return Raster(values, 255.0 if values.dtype == np.uint8 else None)
    return Raster(values[..., None])


def _check(raster: Raster) -> None:
    values = raster.values
    if values.dtype.kind not in "buif":
        raise ValueError(f"it holds {values.dtype} values. Save real numbers")
    if not 1 <= len(raster.shape) <= 3 or values.size == 0:
        raise ValueError(f"its shape is {raster.shape}. Save cells along 1, 2 or 3 axes")
    if count := np.count_nonzero(~np.isfinite(values)):
        raise ValueError(f"it has {count} NaN or infinite cells. Replace them, with 0 for no mass")
    if not all(labels is None or np.isfinite(labels).all() for labels in raster.coordinates):
        raise ValueError("one of its numeric labels is NaN or infinite. Replace or delete it")
    if count := np.count_nonzero(values < 0):
        raise ValueError(
            f"it has {count} negative cells (lowest {values.min():g}); a density cannot be "
            "negative. Clip or shift it first"
        )
