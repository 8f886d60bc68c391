"""Barycenters and distance matrices."""

import math

import pandas as pd

from geonet_bench.families.stacks import CHECKED_DISTANCES, MATRIX_DIGITS
from geonet_bench.report.cells import duration, percent, ratio
from geonet_bench.report.columns import COLUMNS, gain, tabulate
from geonet_bench.report.compare import timed_duels
from geonet_bench.report.document import Blocks, Findings, Table
from geonet_bench.report.sections.speed import most_accurate
from geonet_bench.report.solves import STATUS, Results, only, rows, summarise
from geonet_bench.results import Study


def section(results: Results) -> Blocks:
    means, matrices = results.study(Study.BARYCENTER), results.study(Study.DISTANCES)
    matrices = matrices.assign(error=matrices["mean_error"], largest=matrices["error"])
    both = pd.concat([means, matrices])
    found = timed_duels(only(both, results.focus.solver), both[both["peer"]])
    yield Findings(
        [
            f"On {duel.case}, {duel.label} errs by {percent(duel.error)} and {duel.name_rival} by "
            f"{percent(duel.error_rival)}. The peer takes {gain(duel)} the wall time and "
            f"{ratio(duel.cpu_s_rival / (duel.cpu_s or math.nan))} the CPU time."
            for duel in rows(most_accurate(found, both))
        ]
    )
    header = "Case | Solver | Problems | Failed | Error | {}Time | CPU time | Status"
    own = {"Problems": COLUMNS["Pairs"], "CPU_time": lambda row: duration(row.cpu_s)}
    cells = tabulate(summarise(means, status=STATUS), header.format(""), **own)
    note = (
        "Mean L1 error against the closed form, and median times, for 4 or 5 weighted inputs. Rows "
        "with fewer problems ran on the first ones only."
    )
    yield Table("barycenter", "Barycenters", note, cells, "Case", ["Error", "Time"], "Case")
    cells = tabulate(
        summarise(matrices, status=STATUS, largest=("largest", "max")),
        header.format("Largest error | "),
        Largest_error=lambda row: percent(row.largest),
        **own,
    )
    note = (
        f"Median times for the matrix among {MATRIX_DIGITS} digits. An error is "
        f"|W2 / true W2 - 1|, over {CHECKED_DISTANCES} distances of each matrix, against the "
        "exact linear program on the digits' sharp originals. matrix-digits holds those originals, "
        "pooled; matrix-mnist holds the raw digits. pot-exact is ot.emd2 on the lit pixels."
    )
    yield Table("distances", "Distance matrices", note, cells, "Case", ["Error", "Time"], "Case")
