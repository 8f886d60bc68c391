"""The two tables of the GeONet poster (Gracyk and Chen): measured here, and as printed there."""

from collections.abc import Iterator

import pandas as pd

from geonet_bench.report.cells import Cell, listing, percent, plural, span
from geonet_bench.report.columns import AT_TIMES, at_times, tabulate
from geonet_bench.report.compare import duels
from geonet_bench.report.document import Blocks, Findings, Table
from geonet_bench.report.plots.frames import learned_fields
from geonet_bench.report.roster import CROSS_FADE, OPERATOR, PUBLISHED, look
from geonet_bench.report.solves import Results, groups, headlines, only, rows, summarise
from geonet_bench.results import Study, read_fields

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
TABLES = (
    ("mixtures", "Gaussian mixtures", "gmm2d-poster 32x32", GAUSSIANS, PRINTED_MIXTURES),
    ("cifar", "CIFAR-10", "cifar 32x32", None, PRINTED_CIFAR),
)


def section(results: Results) -> Blocks:
    solves = headlines(results.study(Study.ACCURACY))
    yield Findings(list(published_findings(solves, *PUBLISHED)))
    for name, title, case, split, printed in TABLES:
        if (found := solves[solves["case"] == case]).empty:
            continue
        entries = summarise(found, "variant")
        labels = tabulate(entries, "Method", Method=lambda row: row.name)
        if split:
            labels[split] = entries["variant"].str.replace(",", ", ")
        published_first = (~entries["solver"].isin(PUBLISHED)).argsort(kind="stable")
        for metric, scale, unit in METRICS:
            cells = labels.join(at_times(found, "variant", metric=metric, scale=scale))
            cells = cells.join(tabulate(entries, "Pairs | Failed")).iloc[published_first]
            note = "Raw output at 32x32: mean ± standard deviation over pairs."
            if metric == "l2_squared":
                note += " The density's squared error is integrated over the family's own box."
            file = f"poster-{name}-{metric.replace('_', '-')}"
            yield Table(file, f"{title}: {unit}", note, cells, None, AT_TIMES[1:-1], split)
        quoted = [
            [key, *(Cell(f"{mean} ± {std}", {"": mean, " spread": std}) for mean, std in row)]
            for key, row in printed.items()
        ]
        note = (
            "Quoted from the poster by Gracyk and Chen, not measured here. It names no norm and no "
            "unit, so these figures cannot be compared with those above."
        )
        cells = pd.DataFrame(quoted, columns=[split or "Method", *AT_TIMES])
        yield Table(f"poster-{name}-quoted", f"{title}: as printed on the poster", note, cells)
    yield learned_fields(read_fields(results.run.folder))


def published_findings(solves: pd.DataFrame, *solvers: str) -> Iterator[str]:
    """Say how each published model fares against the cross-fade and the library's network.

    Only the kinds of input that it was trained on count; the rest is a study of its own.
    """
    familiar = only(solves, *solvers).query("familiar and scored").sort_values("rank")
    for own in groups(familiar, "solver"):
        entries = rows(summarise(own).sort_values("error"))
        wins = [
            f"{met['label_rival'].iloc[0]} on {sum(met['relative_error'] > 1)} of {len(met)}"
            for rival in (CROSS_FADE, OPERATOR)
            if len(met := duels(own, only(solves, rival)))
        ]
        yield (
            f"{look(entries[0].solver).description}: {entries[0].label} errs by "
            f"{span(percent(entries[0].error), percent(entries[-1].error))} on "
            f"{plural(len(entries), 'case')} of a kind that it was trained on"
            + (f"; it beats {listing(wins)}." if wins else ".")
        )
