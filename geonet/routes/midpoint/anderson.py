"""Anderson's method: mixing each step of a fixed-point iteration with the last few."""

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.arrays.formulas import Field, Numbers, Sums, Vector, total
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, to_host

MEMORY = 5
RIDGE = 1e-4
"""Each change of step is made this much longer than its products with the others imply."""


class Anderson:
    """Steps are in float32 and of the potential's ``shape``, ``(batch, channels, *sizes)``."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        # The channels are mixed as one, laid end to end.
        self.shape, self.count = (shape[0], shape[1] * shape[2], *shape[3:]), 0
        self.gram = np.zeros((shape[0], MEMORY, MEMORY))
        self.weights = np.zeros((shape[0], MEMORY), np.float32)

    def advanced(self, potential: Array, step: Array) -> Array:
        """Return ``potential`` moved by the mixture that should leave the shortest next step."""
        given, flat = potential.shape, (len(step), 1, *self.shape[1:])
        potential, step = potential.reshape(flat), step.reshape(flat)
        if self.count == 0:
            # Newest first. Until there are enough, weights of zero ignore these stand-ins.
            self.changes, self.effects = [step] * MEMORY, [step] * MEMORY
        else:
            older = self.changes[:-1]
            change, effect, products = _compare(self.shape, step, self.step, self.move, *older)
            self.changes, self.effects = [change, *older], [effect, *self.effects[:-1]]
            _least_squares(to_host(products), min(self.count, MEMORY), self.gram, self.weights)
        potential, move = _mix(self.shape, potential, step, self.weights, *self.effects)
        self.step: Array = step
        self.move: Array = move
        self.count += 1
        return potential.reshape(given)


@kernel
def _compare(
    cell: Vector, step: Field, last_step: Field, last_move: Field, *older: Field
) -> tuple[Vector, Vector, Sums]:
    changes = [step() - last_step(), *(change() for change in older)]
    products = [a * b for a in (changes[0], step()) for b in changes]
    return [changes[0]], [last_move() + changes[0]], Sums(products)


@kernel
def _mix(
    cell: Vector, potential: Field, step: Field, weights: Numbers, *effects: Field
) -> tuple[Vector, Vector]:
    move = step() - total(weights[k] * effect() for k, effect in enumerate(effects))
    return [potential() + move], [move]


@compiled
def _least_squares(products: np.ndarray, count: int, gram: np.ndarray, out: np.ndarray) -> None:
    """Bring the Gram matrices of the changes up to date, and solve for the weights."""
    system = np.empty((MEMORY, MEMORY + 1))
    for pair in range(len(gram)):
        for j in range(count - 1, -1, -1):
            for k in range(count - 1, -1, -1):
                entry = gram[pair, j - 1, k - 1] if j and k else products[pair, j + k]
                gram[pair, j, k] = system[j, k] = entry
            system[j, j] = system[j, j] * (1 + RIDGE) + 1e-20
            system[j, MEMORY] = products[pair, MEMORY + j]
        for pivot in range(count):
            for j in range(count):
                factor = system[j, pivot] / system[pivot, pivot] if j != pivot else 0.0
                for k in range(MEMORY + 1):
                    system[j, k] -= factor * system[pivot, k]
        for j in range(count):
            weight = system[j, MEMORY] / system[j, j]
            out[pair, j] = weight if abs(weight) < 1e30 else 0.0
