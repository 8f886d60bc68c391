"""Print how `residual` relates to the true error, on the families with a closed form."""

from itertools import product

import numpy as np
import pandas as pd
from rich.progress import track

import geonet
from geonet_bench.families.catalogue import draw
from geonet_bench.references import worst_l1

TIMES = (0.25, 0.5, 0.75)
BANDS = [0, 0.1, 0.3, 1, 3, 200]


def measure(family: str, side: int, index: int) -> list[dict[str, float | str]]:
    pair, rows = draw(family, index, (side, side)), []
    truth = pair.frames(TIMES, (side, side))
    for method in ("auto", "classical", "operator"):
        path = geonet.geodesic(*pair.ends((side, side)), method=method)
        route = {"network": "network, steps", "steps": "network, steps"}.get(path.route, path.route)
        error = worst_l1(np.asarray(path.frames(TIMES)), truth)
        rows.append({"route": route, "residual": 100 * path.residual, "error": 100 * error})
    return rows


def main() -> None:
    cases = list(product(("warp", "product", "discs", "torn"), (16, 32, 64, 128), range(12)))
    rows = pd.DataFrame([row for case in track(cases, "Solving") for row in measure(*case)])
    bands = pd.cut(rows["residual"], BANDS, include_lowest=True)
    bounded = rows["error"] <= 3 * rows["residual"] + 0.5
    print(f"{bounded.sum()} of {len(rows)} errors are within 3 x the residual + 0.5 %")
    errors = rows.groupby(["route", bands], observed=True)["error"]
    print("Residual and true L1 error at the worst time, both in percent")
    print(errors.agg(["count", "median", "max"]).round(2).to_string())


if __name__ == "__main__":
    main()
