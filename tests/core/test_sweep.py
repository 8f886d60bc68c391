"""A seeded slice of `./run sweep`."""

import pytest

import geonet
import stack_sweep
from sweep import faults, sweep_pair

LARGEST = 64 * 64


@pytest.mark.parametrize("method", ["auto", "classical"])
@pytest.mark.parametrize("first", range(0, 300, 50))
def test_hard_pairs_meet_their_invariants_and_known_answers(first, method):
    for index in range(first, first + 50):
        pair = sweep_pair(1 + (method == "auto"), index)
        if pair.source.size <= LARGEST:
            path = geonet.geodesic(pair.source, pair.target, method=method, spacing=pair.spacing)
            assert faults(pair, path, method)[0] == [], f"pair {index}, {pair.name}"


@pytest.mark.parametrize(("seed", "index"), [(30, 1442), (31, 2231), (30, 2321), (71, 249)])
def test_far_specks_masses_of_every_size_and_half_empty_cells_are_carried(seed, index):
    pair = sweep_pair(seed, index)
    assert faults(pair, geonet.geodesic(pair.source, pair.target, spacing=pair.spacing))[0] == []


@pytest.mark.parametrize("first", [0, 12])
def test_hard_stacks_have_a_barycenter_that_no_rival_beats(first):
    for index in range(first, first + 12):
        name, inputs, weights, spacing = stack_sweep.hard_stack(1, index)
        if inputs[0].size < LARGEST / 4:
            density = geonet.barycenter(inputs, weights, spacing=spacing).density()
            assert stack_sweep.faults(inputs, weights, spacing, density) == [], name
