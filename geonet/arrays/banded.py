"""Banded matrices, applied along one axis of an array of either kind."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from geonet.arrays.buffers import SMALLEST, allocate
from geonet.arrays.caches import cached
from geonet.arrays.kinds import Array, joined, scaled
from geonet.arrays.lanes import LANES
from geonet.arrays.threads import spread_range
from geonet.arrays.tiles import job_count, multiply

WORK_PER_THREAD = 2**26
"""Multiplications that repay the start of a thread."""
_AXES = {1: (-1,), 2: (-1, -2), 3: (-1, -2, -3)}


@dataclass(frozen=True, eq=False)
class Banded:
    """Output ``LANES * b + r`` is the sum over k of ``blocks[b, k, r] * input[starts[b] + k]``."""

    blocks: np.ndarray
    starts: np.ndarray
    outputs: int

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray, dtype: Any) -> Banded:
        """Return the matrix whose row i has ``weights[i]`` in ``columns[i]``; repeats add up."""
        firsts = np.arange(0, len(columns), LANES)
        starts = np.minimum.reduceat(columns.min(1), firsts)
        depth = int((np.maximum.reduceat(columns.max(1), firsts) - starts).max()) + 1
        starts = np.minimum(starts, columns.max() + 1 - depth)
        block, lane = np.divmod(np.arange(len(columns))[:, None], LANES)
        places = (block * depth + columns - starts[block]) * LANES + lane
        weights = np.broadcast_to(weights, places.shape)
        blocks = np.bincount(places.ravel(), weights.ravel(), len(starts) * depth * LANES)
        return cls(blocks.reshape(-1, depth, LANES).astype(dtype), starts, len(columns))

    @classmethod
    def dense(cls, matrix: np.ndarray, dtype: Any) -> Banded:
        return cls.of(np.indices(matrix.shape)[1], matrix, dtype)

    def along(self, values: Array, axis: int, onto: Array | None = None) -> Array:
        """Return the product along a negative ``axis``. ``onto`` is added to it, and used up."""
        if type(values) is np.ndarray:
            return _plan((self,), (axis,), values.shape).run(values, onto)
        product = self._along_tensor(values, axis)
        return product if onto is None else onto + product

    def _along_tensor(self, values: Any, axis: int) -> Any:
        import torch

        from geonet.arrays.autograd import is_compiled

        if is_compiled(values.device) and not values.requires_grad:
            return torch.from_numpy(self.along(values.numpy(), axis))
        # Products in float64 are the same whatever autocast and TF32 are set to.
        lines, (matrix, rows) = values.double().movedim(axis, -1), _on_device(self, values.device)
        if rows is None:
            product = lines[..., : len(matrix)] @ matrix
        else:
            pieces = lines.reshape(-1, lines.shape[-1])[:, rows].transpose(0, 1)
            product = (pieces @ matrix).transpose(0, 1).reshape(*lines.shape[:-1], -1)
            product = product[..., : self.outputs]
        return product.movedim(-1, axis).to(values.dtype)


def along_each(matrices: tuple[Banded, ...], values: Array) -> Array:
    """Return the product of ``(batch, channels, *shape)`` with a matrix along each of shape."""
    axes = _AXES[len(matrices)]
    if (
        type(values) is np.ndarray
        and (plan := _plan(matrices[::-1], axes, values.shape)).threads < 2
    ):
        return plan.run(values)
    for axis in axes:
        values = matrices[axis].along(values, axis)
    return values


def there_and_back(
    there: tuple[Banded, ...], gains: Array, back: tuple[Banded, ...], values: Array
) -> Array:
    """Return ``along_each(back, gains * along_each(there, values))``; small ones in one call."""
    if type(values) is np.ndarray:
        plan = _plan((back + there)[::-1], 2 * _AXES[len(there)], values.shape)
        if plan.threads < 2:
            return plan.run(values, None, gains)
    return along_each(back, scaled(along_each(there, values), gains))


@dataclass(frozen=True)
class _Plan:
    """The arguments of `multiply` that depend on the shape of the values alone."""

    weights: np.ndarray
    starts: np.ndarray
    passes: np.ndarray
    shape: tuple[int, ...]
    scratch: int
    jobs: int
    threads: int
    nothing: np.ndarray
    """An empty array, for the arguments that are not used."""
    new: Callable[..., np.ndarray]

    def run(self, values: np.ndarray, onto: Array = None, gains: Array = None) -> np.ndarray:
        dtype, nothing, new = self.weights.dtype, self.nothing, self.new
        out = new(self.shape, dtype) if onto is None else onto
        arrays = (
            values.ravel(), out.ravel(), self.weights, self.starts, self.passes,
            new((self.scratch,), dtype) if self.scratch else nothing,
            nothing if gains is None else gains.ravel(),
        )  # fmt: skip
        if self.threads < 2:
            multiply(0, self.jobs, *arrays, onto is not None)
        else:
            spread_range(multiply, self.jobs, self.threads, *arrays, onto is not None)
        return out


@cached
def _plan(matrices: tuple[Banded, ...], axes: tuple[int, ...], shape: tuple[int, ...]) -> _Plan:
    sizes, passes, counts, weights, starts = list(shape), [], [], 0, 0
    for axis, matrix in zip(axes, matrices, strict=True):
        outer, inner = math.prod(sizes[:axis]), math.prod(sizes[axis:][1:])
        extents = (outer, sizes[axis], inner, matrix.outputs, matrix.blocks.shape[1])
        passes.append((*extents, weights, starts, job_count(outer, inner)))
        weights, starts = weights + matrix.blocks.size, starts + len(matrix.starts)
        sizes[axis] = matrix.outputs
        counts.append(math.prod(sizes))
    work = max(n * (m.blocks.shape[1] + LANES) for n, m in zip(counts, matrices, strict=True))
    return _Plan(
        joined([matrix.blocks.ravel() for matrix in matrices]),
        joined([matrix.starts for matrix in matrices]),
        np.array(passes),
        tuple(sizes),
        scratch=2 * max(counts[:-1], default=0),
        jobs=max(row[-1] for row in passes),
        threads=work // WORK_PER_THREAD,
        nothing=np.empty(0, matrices[0].blocks.dtype),
        new=allocate if max(counts) * matrices[0].blocks.itemsize >= SMALLEST else np.empty,
    )


@cached
def _on_device(matrix: Banded, device: Any) -> tuple[Any, Any]:
    """Return the blocks and the inputs that each reads, or the whole matrix if it is dense."""
    import torch

    with torch.inference_mode(False):  # Training may use them later.
        blocks = torch.tensor(matrix.blocks, dtype=torch.float64, device=device)
        if not matrix.starts.any():
            return blocks.transpose(0, 1).flatten(1)[:, : matrix.outputs].contiguous(), None
        rows = matrix.starts[:, None] + np.arange(blocks.shape[1])
        return blocks, torch.tensor(rows, device=device)
