"""Print the exact linear program's gap to each family's truth, beside the noise that it claims.

For a closed form the gap is the program's true noise. For the other smooth families it checks
their references, with a solver that shares no code with them. The rough families are compared
with a lattice half as fine as their own.
"""

import sys

import pandas as pd
from rich.progress import track

from geonet_bench.families.catalogue import FAMILIES, draw
from geonet_bench.references import numerical_truth, truth, worst_l1

PAIRS = 3
# The side of the output grid, and the numbers of sub-cells a side.
CASES = {
    "discs": (64, (4, 8)),
    "torn": (64, (4, 8)),
    "warp": (32, (4,)),
    "balls": (16, (4,)),
    "gmm2d": (32, (4,)),
    "gmm2d-sparse": (32, (4,)),
    "photos": (32, (4,)),
    "digits": (28, (8,)),
    "text": (64, (6,)),
    "stars": (64, (4,)),
}


def measure(family: str, cuts: int, index: int) -> dict[str, float | str]:
    side = CASES[family][0]
    shape = (side,) * len(FAMILIES[family].shape)
    pair = draw(family, index, shape, split="validation")
    known, exact = truth(pair, shape), numerical_truth(pair, shape, cuts * side)
    return {
        "family": family,
        "truth": pair.truth,
        "sub-cells": cuts,
        "truth's error": 100 * known.error,
        "gap": 100 * worst_l1(exact.frames, known.frames),
        "claimed noise": 100 * exact.error,
        "gap in W2": 100 * abs(exact.distance / known.distance - 1),
    }


def main() -> None:
    families = sys.argv[1:] or CASES
    cases = [(f, cuts, index) for f in families for cuts in CASES[f][1] for index in range(PAIRS)]
    rows = pd.DataFrame([measure(*case) for case in track(cases, "Solving")])
    print(f"Means over {PAIRS} pairs, in percent; frames by L1 at the worst time")
    print(rows.groupby(["family", "truth", "sub-cells"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
