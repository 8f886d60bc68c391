"""Training pairs from a finite set of images: CIFAR-10, MNIST, or a user's folder or stack."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from geonet.data import tiles
from geonet.data.cells import normalise
from geonet.data.cifar import HOW_TO_ADD, find_cifar, read_cifar
from geonet.data.folders import density_files, reduced_shape, skipped_scans_note
from geonet.data.mnist import read_mnist
from geonet.data.source import Shape, Source
from geonet.data.stack import checked_density, open_stack
from geonet.data.streams import stream
from geonet.files.reading import read_density
from geonet.grids.reconstruction import resample

# With fewer images than this, none can be spared for validation.
_FEWEST_TO_HOLD_OUT = 8


def cifar_source(option: str | None) -> Source:
    """Return random pairs of CIFAR-10's training images; the test batch is never read."""
    folder = find_cifar(option)
    if folder is None:
        raise ValueError(f"The data 'cifar' needs CIFAR-10. {HOW_TO_ADD}")
    return _collection("cifar", normalise(read_cifar(folder, "train"), 2))


def mnist_source() -> Source:
    """Return random pairs of the MNIST digits that are not kept for scoring."""
    return _collection("mnist", normalise(read_mnist("train"), 2))


def stack_source(path: Path, detail: bool = False) -> Source:
    """Return random pairs of the densities along the first axis of a ``.npy`` file.

    For ``detail`` they are cut into tiles, where they would otherwise be reduced.
    """
    images = []
    for index, values in enumerate(open_stack(path)):
        name = f"density {index} of {path}"
        images += _pieces(checked_density(values, name), name, detail)
    stack = tiles.stacked(images) if detail else np.stack(images)
    source = _collection("stack", normalise(stack, stack.ndim - 1))
    if stack.ndim == 4 and values.shape[-1] in (3, 4):
        warning = "The last axis is read as depth: if it is colour, save the luma in its place."
        return replace(source, note=f"{source.note} {warning}")
    return source


def folder_source(
    folder: Path, track: Callable[[list[Path]], Iterable[Path]] = iter, detail: bool = False
) -> Source:
    """Return random pairs of the folder's files, all resampled to their commonest shape.

    ``track`` wraps the list of files, to show progress. For ``detail`` they are cut into tiles.
    """
    images: list[np.ndarray] = []
    paths, skipped = density_files(folder), skipped_scans_note(folder)
    for path in track(paths):
        density = read_density(path)
        if images and density.ndim != images[0].ndim:
            raise ValueError(
                f"{path} has {density.ndim} axes but {paths[0]} has {images[0].ndim}. "
                "A model has one dimension: put them in separate folders."
            )
        images += _pieces(density, str(path), detail)
    if len(images) < 2 and not (detail and images):
        raise ValueError(
            f"{folder} has {len(images)} image or array files, and training needs at least 2. "
            f"Subfolders are not searched. {skipped}".rstrip()
        )
    source = _collection("folder", tiles.stacked(images)) if detail else _on_one_shape(images)
    return replace(source, note=f"{source.note} {skipped}".rstrip())


def _on_one_shape(images: list[np.ndarray]) -> Source:
    shape = Counter(tuple(image.shape) for image in images).most_common(1)[0][0]
    stack = np.stack([resample(image, shape) for image in images])
    source = _collection("folder", normalise(stack, len(shape)))
    if stretched := sum(_is_stretched(tuple(image.shape), shape) for image in images):
        return replace(source, note=f"{source.note} Stretched to that shape: {stretched}.")
    return source


def _pieces(density: np.ndarray, name: str, detail: bool) -> list[np.ndarray]:
    """Reduce or tile a density as it is read, so that memory does not grow with its size."""
    if not density.any():
        raise ValueError(f"{name} is all zeros, so it has no mass to move. Remove it.")
    masses = normalise(density / density.max(), density.ndim)
    if detail:
        return tiles.cut(masses, name)
    return [resample(masses, reduced_shape(density.shape, shortest=2)).astype(np.float32)]


def _is_stretched(shape: Shape, onto: Shape) -> bool:
    ratios = np.divide(shape, onto)
    return bool(ratios.max() > 1.1 * ratios.min())


def _collection(name: str, images: np.ndarray) -> Source:
    """Return a source that keeps a twentieth of ``images`` for validation, whatever the seed."""
    grids = {images.shape[1:]: 1.0}
    found = f"{len(images)} densities of {' x '.join(map(str, images.shape[1:]))} cells"
    if len(images) < _FEWEST_TO_HOLD_OUT:
        note = f"{found}: too few to hold any out, so validation reuses them."
        return Source(name, grids, partial(_pairs, images), note=note)
    shuffled = stream("validation", 0, name).permutation(images)
    held_out, training = np.split(shuffled, [max(2, len(images) // 20)])
    note = f"{found}, {len(held_out)} of them held out for validation."
    return Source(name, grids, partial(_pairs, training), partial(_pairs, held_out), note)


def _pairs(images: np.ndarray, rng: np.random.Generator, count: int, shape: Shape) -> np.ndarray:
    sources = rng.integers(len(images), size=count)
    targets = (sources + rng.integers(1, max(len(images), 2), size=count)) % len(images)
    return images[np.stack([sources, targets], axis=1)]
