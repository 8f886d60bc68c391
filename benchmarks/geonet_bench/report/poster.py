"""The two tables of the GeONet poster (Gracyk and Chen): measured here, and as printed there."""

from collections.abc import Iterable, Mapping, Sequence

from geonet_bench.report.cells import at_times, tally
from geonet_bench.report.compare import duel
from geonet_bench.report.document import Cell, Row, Table, listing, percent, plural, span
from geonet_bench.report.entries import Entry, by_case, find, headlines
from geonet_bench.report.networks import Models, is_familiar
from geonet_bench.report.roster import CROSS_FADE, DESCRIPTIONS, OPERATOR, PUBLISHED
from geonet_bench.results import TIMES

GAUSSIANS = "Number of Gaussians"
METRICS = (("l1", 100, "L1 error in percent"), ("l2_squared", 1000, "squared L2 error times 1000"))

PRINTED_MIXTURES = {
    "k0=3, k1=2": ((0.39, 0.33), (2.6, 2.8), (4.4, 5.1), (2.9, 2.9), (0.57, 0.61)),
    "k0=4, k1=2": ((0.73, 1.4), (4.4, 8.1), (7.1, 13), (4.3, 6.3), (0.58, 0.48)),
    "k0=5, k1=2": ((0.46, 0.39), (3.3, 3.8), (5.3, 5.9), (3.6, 4.5), (0.85, 2.2)),
}
PRINTED_CIFAR = {
    "ER-GeONet": ((0.099, 0.14), (12, 19), (19, 27), (11, 15), (0.11, 0.32)),
    "GE-GeONet": ((0.76, 1.2), (11, 19), (18, 26), (10, 15), (0.47, 0.93)),
}


def poster_tables(entries: Sequence[Entry]) -> list[Table]:
    """Return the tables of each family that the run has, with the published models first."""
    ordered = sorted(headlines(entries), key=lambda entry: entry.solver not in PUBLISHED)
    shown = [entry for entry in ordered if entry.attempted and entry.case.grids == "32x32"]
    mixtures: list[tuple[Row, Entry]] = [
        ({"Method": str(entry), GAUSSIANS: variant.replace(",", ", ")}, part)
        for entry in shown
        if entry.case.family == "gmm2d-poster"
        for variant, part in entry.split("variant").items()
    ]
    images: list[tuple[Row, Entry]] = [
        ({"Method": str(entry)}, entry) for entry in shown if entry.case.family == "cifar"
    ]
    tables = []
    for name, title, parts, label, printed in (
        ("mixtures", "Gaussian mixtures", mixtures, GAUSSIANS, PRINTED_MIXTURES),
        ("cifar", "CIFAR-10", images, "Method", PRINTED_CIFAR),
    ):
        if parts:
            tables += [_measured(name, title, parts, *metric) for metric in METRICS]
            tables.append(_printed(name, title, label, printed))
    return tables


def _measured(
    name: str, title: str, parts: Sequence[tuple[Row, Entry]], metric: str, scale: float, unit: str
) -> Table:
    rows = [{**labels, **at_times(part, metric, scale), **tally(part)} for labels, part in parts]
    note = "Raw output at 32x32: mean ± standard deviation over pairs."
    if metric == "l2_squared":
        note += " The density's squared error is integrated over the family's own box."
    return Table(f"poster-{name}-{metric.replace('_', '-')}", f"{title}: {unit}", note, rows)


def _printed(
    name: str, title: str, label: str, printed: Mapping[str, Sequence[tuple[float, float]]]
) -> Table:
    rows: list[Row] = [
        {
            label: key,
            **{
                f"t = {t:g}": Cell(f"{value} ± {spread}", {"": value, " spread": spread})
                for t, (value, spread) in zip(TIMES, cells, strict=True)
            },
        }
        for key, cells in printed.items()
    ]
    note = (
        "Quoted from the poster by Gracyk and Chen, not measured here. It names no norm and no "
        "unit, so these figures cannot be compared with those above."
    )
    return Table(f"poster-{name}-quoted", f"{title}: as printed on the poster", note, rows)


def published_findings(
    entries: Sequence[Entry], solvers: Iterable[str], models: Models
) -> Iterable[str]:
    """Say how each published model fares against the cross-fade and against our network.

    Only the kinds of input that it was trained on count; the rest is a study of its own.
    """
    for solver in solvers:
        cases = [
            found
            for found in by_case(entries).values()
            if (entry := find(found, solver)) and is_familiar(entry, models)
        ]
        own = sorted(e.error for found in cases if (e := find(found, solver)) and e.scored)
        wins = [
            f"{name} on {sum(not d.rival_is_as_accurate for d in met)} of {len(met)}"
            for name, rival in (("the cross-fade", CROSS_FADE), ("our network", OPERATOR))
            if (met := [d for rest in cases if (d := duel(find(rest, solver), find(rest, rival)))])
        ]
        if own:
            yield (
                f"{DESCRIPTIONS[solver]} ({solver}), errs by "
                f"{span(percent(own[0]), percent(own[-1]))} on {plural(len(own), 'case')} "
                "of a kind that it was trained on"
                + (f"; it beats {listing(wins)}." if wins else ".")
            )
