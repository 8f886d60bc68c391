"""Each network switched off, left untrained, or lent to a peer."""

from typing import Any

import pandas as pd

from geonet_bench.report.cells import MISSING, number, percent
from geonet_bench.report.columns import gain, tabulate
from geonet_bench.report.compare import duels, lowest
from geonet_bench.report.document import Blocks, Findings, Table
from geonet_bench.report.roster import AUTO, CLASSICAL, LIBRARY
from geonet_bench.report.solves import STATUS, rows, summarise
from geonet_bench.solvers.spec import UNTRAINED


def _setting(row: Any, name: str) -> str | None:
    return dict(part.partition("=")[::2] for part in row.setting.split(",")).get(name)


def _start(row: Any) -> str:
    if row.solver == CLASSICAL:
        return "off"
    if row.solver not in LIBRARY:
        return MISSING
    return UNTRAINED if _setting(row, "model") == UNTRAINED else "trained"


def _reconstruction(row: Any) -> str:
    given = _setting(row, "reconstruction")
    if given is None and row.solver in LIBRARY and row.solver != CLASSICAL:
        given = "learned"
    names = {None: "off", "spline": "off", UNTRAINED: UNTRAINED, "learned": "trained, where sharp"}
    return names.get(given, "trained")


def lent_findings(solves: pd.DataFrame, losses_only: bool = False) -> list[str]:
    """Compare the default method with the peers that were given its learned reconstruction."""
    default = solves[(solves["solver"] == AUTO) & (solves["setting"] == "default")]
    found = duels(default, solves)
    lent = found[found["setting_rival"].str.contains("reconstruction=learned")]
    return [
        f"On {duel.case}, the most accurate peer given geonet's learned reconstruction is "
        f"{duel.name_rival}. It errs by {percent(duel.error_rival)} where {duel.label} errs by "
        f"{percent(duel.error)}, and takes {gain(duel)} as long."
        for duel in rows(lowest(lent, "relative_error", "case"))
        if duel.relative_error < 1 or not losses_only
    ]


def ablations(solves: pd.DataFrame) -> Blocks:
    yield Findings(lent_findings(solves))
    cells = tabulate(
        summarise(solves, status=STATUS),
        "Case | Solver | Start | Reconstruction | Pairs | Result | Steps",
        Start=_start,
        Reconstruction=_reconstruction,
        Steps=lambda row: number(row.steps),
    )
    note = (
        "Error / time. Start is the Lagrangian network, which is not used on input that the "
        "learned reconstruction reads; with that off, a spline reads it. A peer's time includes "
        "the enlarging of its inputs. Steps count a network's stages and a peer's iterations."
    )
    title = "Each network off, untrained, or given to a peer"
    yield Table("ablations", title, note, cells, "Case", ["Result"], "Case")
