"""The exact plan between cell centres, found coarse to fine by POT's sparse network simplex.

Each level starts from the arcs that the coarser plan suggests, and adds those that an exact
c-transform finds too cheap, until the duality gap is zero. It shares no code with ``geonet``.
"""

from dataclasses import dataclass, replace

import numpy as np
import ot
from scipy import sparse

from geonet.grid import Grid
from geonet_baselines.pot.exact import Planner, PotExact, Transport
from geonet_baselines.pot.lattice import Indices, Lattice, c_transform
from geonet_baselines.protocol import Masses, Query, SolveDistances, UnsupportedError
from geonet_baselines.same_grid import require_memory

_DENSE_ARCS = 200**2  # so few are quicker to solve all at once
_LEAST_MASS = 1e-12  # of a cell; the simplex cannot tell less from its own rounding
_ZERO_GAP = 1e-7  # in squared cells
_BYTES_PER_CELL = 4000  # about 30 arcs, in our arrays and the simplex's


@dataclass(frozen=True, kw_only=True)
class PotMultiscale(PotExact):
    """The plan of `PotExact` at a small part of its time and memory, so `refine` can be large."""

    def planner(self, grid: Grid) -> Planner:
        if grid.ndim == 1:
            return super().planner(grid)
        require_memory(_BYTES_PER_CELL * grid.cells, "A sparse transport plan")
        spacing = np.divide(grid.spacing, min(grid.spacing))

        def plan(source: Masses, target: Masses) -> Transport:
            one, other = (_lit(masses, spacing) for masses in (source, target))
            found = _solve_coarse_to_fine(one, other, self.max_iterations)
            rows, columns = found.flows.coords
            return Transport(one.cells[rows], other.cells[columns], found.flows.data, found.warning)

        return plan

    def prepare_distances(self, query: Query) -> SolveDistances:
        raise UnsupportedError("POT's matrix of distances runs as pot-exact.")


@dataclass(frozen=True)
class _Optimum:
    flows: sparse.coo_array  # (sources, targets)
    potential: np.ndarray  # of the targets
    warning: str | None  # POT's, if the simplex stopped short


def _lit(masses: Masses, spacing: np.ndarray) -> Lattice:
    lit = masses > _LEAST_MASS
    return Lattice(np.argwhere(lit), masses[lit] / masses[lit].sum(), spacing)


def _solve_coarse_to_fine(source: Lattice, target: Lattice, max_iterations: int) -> _Optimum:
    if len(source.masses) * len(target.masses) <= _DENSE_ARCS:
        cost = ot.dist(source.points, target.points)
        flows, record = ot.emd(source.masses, target.masses, cost, max_iterations, log=True)
        return _Optimum(sparse.coo_array(flows), record["v"], record["warning"])
    (blocks, rows), (other_blocks, columns) = source.coarsened(), target.coarsened()
    coarse = _solve_coarse_to_fine(blocks, other_blocks, max_iterations)
    # All the arcs between the blocks of the coarse plan, which make the problem feasible.
    inherited = coarse.flows.tocsr()[rows][:, columns].tocoo()
    if coarse.warning:
        shares = source.masses / blocks.masses[rows], target.masses / other_blocks.masses[columns]
        inherited.data *= shares[0][inherited.row] * shares[1][inherited.col]
        return replace(coarse, flows=inherited)
    # The coarse lattice has cells twice as wide, centred half a fine cell further on.
    guess, _ = c_transform((source.points - source.spacing / 2) / 2, other_blocks, coarse.potential)
    return _close_gap(source, target, inherited.astype(bool), 4 * guess, max_iterations)


def _close_gap(
    source: Lattice, target: Lattice, arcs: sparse.sparray, u: np.ndarray, max_iterations: int
) -> _Optimum:
    """Add arcs and solve again until no other could lower the cost. ``u`` is the source's guess."""
    v, senders = c_transform(target.points, source, u)
    u, receivers = c_transform(source.points, target, v)
    while True:
        arcs = arcs + _arcs(receivers, len(v)) + _arcs(senders, len(u)).T
        # The simplex searches the arcs in blocks, and finds better pivots if each block is mixed.
        rows, columns = np.random.default_rng(0).permutation(arcs.tocoo().coords, axis=1)
        # POT ignores `potentials_init` for a sparse cost. Taking the potentials off the cost leaves
        # the plan as it is, and is as good a start. Whole numbers keep the pivots exact.
        u, v = np.floor(u), np.floor(v)
        cost = ((source.points[rows] - target.points[columns]) ** 2).sum(axis=1)
        reduced = sparse.coo_matrix((cost - u[rows] - v[columns], (rows, columns)), arcs.shape)
        flows, record = ot.emd(
            source.masses, target.masses, reduced, max_iterations, log=True, center_dual=False
        )
        solved, v = u + record["u"], v + record["v"]
        u, receivers = c_transform(source.points, target, v)
        closed = source.masses @ (solved - u) < _ZERO_GAP
        # With no arc to add, what remains of the gap is rounding.
        if record["warning"] or closed or (arcs + _arcs(receivers, len(v))).nnz == arcs.nnz:
            return _Optimum(sparse.coo_array(flows), v, record["warning"])
        _, senders = c_transform(target.points, source, solved)


def _arcs(partners: Indices, others: int) -> sparse.csr_array:
    """Return the matrix that is true where a row of ``partners`` lists the column."""
    rows = np.repeat(np.arange(len(partners)), partners.shape[1])
    marks = np.ones(partners.size, bool)
    return sparse.csr_array((marks, (rows, partners.ravel())), (len(partners), others))
