"""Each adapter beside a hand-written call of its library that gives the same frames.

pytest benchmarks/test_adapter_overhead.py --benchmark-timer=time.process_time
"""

import jax
import jax.numpy as jnp
import numpy as np
import ot
import pytest
from ott.geometry.grid import Grid as Geometry
from ott.problems.linear.barycenter_problem import FixedBarycenterProblem
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.acceleration import Momentum
from ott.solvers.linear.discrete_barycenter import FixedBarycenter
from ott.solvers.linear.sinkhorn import Sinkhorn

from geonet.grid import Grid
from geonet_baselines.ott.jitted import ConstantEpsilon
from geonet_baselines.protocol import Query
from geonet_baselines.registry import load_solver
from geonet_bench.families.catalogue import draw

SIDE, EPSILON, INNER = 32, 4e-3, (0.25, 0.5, 0.75)
SHAPE = (SIDE, SIDE)


def pot_barycenters(function):
    reg = EPSILON / (1 - 1 / SIDE) ** 2
    return lambda ends: [
        function(ends, reg, np.array([1 - t, t]), stopThr=1e-3, stabThr=1e-300) for t in INNER
    ]


def pot_plan():
    """The plan alone: drawing frames from it counts as the adapter's overhead."""
    cost = ot.dist(np.indices(SHAPE).reshape(2, -1).T / SIDE)
    return lambda ends: ot.emd(*ends.reshape(2, -1), cost, numItermax=10**9)


def ott_barycenters(geometry, ends):
    solver = FixedBarycenter(threshold=1e-3, lse_mode=False, debiased=True)

    def solve(t, start=None):
        return solver(FixedBarycenterProblem(geometry, ends, jnp.array([1 - t, t])), start)

    middle = solve(0.5)
    d = EPSILON * (jnp.log(middle.g[0]) - jnp.log(middle.g[1]))
    early, late = (solve(t, jnp.stack([t * d, (t - 1) * d])) for t in (0.25, 0.75))
    return [early.histogram, middle.histogram, late.histogram]


def ott_bridge(geometry, ends):
    solver = Sinkhorn(threshold=1e-3, lse_mode=False, momentum=Momentum(start=20))
    u, v = solver(LinearProblem(geometry, *ends)).scalings
    blur = geometry.apply_kernel
    frames = [blur(u, t * EPSILON) * blur(v, (1 - t) * EPSILON) for t in INNER]
    return [frame / frame.sum() for frame in frames]


def jitted(function):
    axes = [np.arange(SIDE) / SIDE] * 2
    epsilon = ConstantEpsilon(EPSILON)
    run = jax.jit(lambda ends: jnp.stack(function(Geometry(x=axes, epsilon=epsilon), ends)))

    def call(ends):
        with jax.enable_x64(True):
            return np.asarray(run(ends.reshape(2, -1)))

    return call


DIRECT = {
    "pot-barycenter": pot_barycenters(ot.bregman.convolutional_barycenter2d),
    "pot-debiased": pot_barycenters(ot.bregman.convolutional_barycenter2d_debiased),
    "pot-exact": pot_plan(),
    "ott-barycenter": jitted(ott_barycenters),
    "ott-bridge": jitted(ott_bridge),
}


@pytest.mark.parametrize("route", ["direct", "adapter"])
@pytest.mark.parametrize("name", DIRECT)
def test_five_frames(benchmark, name, route):
    ends, grid = draw("gmm2d", 0, SHAPE, split="validation").ends(SHAPE), Grid.unit(SHAPE)
    settings = {} if name == "pot-exact" else {"epsilon": EPSILON}
    solve = load_solver(name)(**settings).prepare(Query(grid, grid, (0.0, *INNER, 1.0)))
    ours, theirs = solve(*ends), DIRECT[name](ends)
    if name != "pot-exact":
        np.testing.assert_allclose(ours.masses[1:-1].ravel(), np.ravel(theirs), atol=1e-10)
    benchmark.group = name
    benchmark((lambda: DIRECT[name](ends)) if route == "direct" else lambda: solve(*ends))
