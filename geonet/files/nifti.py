"""Read and write NIfTI scans, whose axes stay in the file's order: i, j, k, then time."""

import gzip
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import nibabel
import numpy as np
from nibabel import orientations
from nibabel.filebasedimages import ImageFileError

from geonet.files.raster import CellSize, Raster
from geonet.files.writing import Reel

_UNITS = {"mm": "mm", "meter": "m", "micron": "µm"}
_LONGEST_NIFTI1_SIDE = 2**15 - 1


def read_nifti(path: Path) -> Raster:
    """Return the scan's values with its slope and intercept applied."""
    try:
        image = nibabel.load(path, mmap=False)
    except ImageFileError as error:
        raise ValueError("it is damaged, or not a NIfTI file") from error
    if not isinstance(image, nibabel.Nifti1Image):
        raise ValueError("it holds no grid of voxels. Save a NIfTI volume")
    if np.prod(image.shape[3:]) > 1:
        raise ValueError(f"it is a series of volumes, of shape {image.shape}. Save one volume")
    if not np.isfinite(image.affine).all() or np.linalg.matrix_rank(image.affine[:3, :3]) < 3:
        raise ValueError("its affine gives its voxels no volume. Repair its header")
    values = np.asarray(image.dataobj).reshape(image.shape[:3])
    lengths = tuple(map(float, image.header.get_zooms()[: values.ndim]))
    cell = CellSize(lengths, _UNITS.get(image.header.get_xyzt_units()[0], ""))
    return Raster(values[..., None], cell=cell, affine=image.affine)


def reoriented(scan: Raster, like: np.ndarray) -> Raster:
    """Return a scan with its axes swapped and flipped to point as those of the affine ``like``."""
    if scan.affine is None or scan.cell is None or len(scan.shape) != 3:
        return scan
    turn = orientations.ornt_transform(*map(orientations.io_orientation, (scan.affine, like)))
    if np.array_equal(turn, [[0, 1], [1, 1], [2, 1]]):
        return scan
    lengths = tuple(scan.cell.lengths[axis] for axis in np.argsort(turn[:, 0]))
    return replace(
        scan,
        values=orientations.apply_orientation(scan.values, turn),
        cell=CellSize(lengths, scan.cell.unit),
        affine=scan.affine @ orientations.inv_ornt_aff(turn, scan.shape),
    )


def write_nifti(
    file: BinaryIO, reel: Reel, cell: CellSize, affine: np.ndarray | None, compress: bool
) -> None:
    """Write grey frames as one scan, with any time along its fourth axis."""
    shape = reel.shape if reel.still else (*(*reel.shape, 1, 1)[:3], reel.count)
    if affine is None:
        affine = np.diag([*(*cell.lengths, 1, 1)[:3], 1])
    header = (
        nibabel.Nifti1Header if max(shape) <= _LONGEST_NIFTI1_SIDE else nibabel.Nifti2Header
    )()
    header.set_data_shape(shape)
    header.set_data_dtype(reel.dtype)
    header.set_qform(affine, "aligned")
    header.set_sform(affine, "aligned")
    header.set_xyzt_units({ours: name for name, ours in _UNITS.items()}.get(cell.unit, "unknown"))
    # An image object would need all frames at once. In NIfTI's order they follow one another.
    with gzip.GzipFile("", "wb", 1, file, mtime=0) if compress else nullcontext(file) as stream:
        header.write_to(stream)
        for frame in reel.frames:
            stream.write(frame.tobytes("F"))
