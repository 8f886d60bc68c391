"""What the networks buy, what they cost, and how they fare on input unlike their training."""

import math

import numpy as np
import pandas as pd

from geonet_bench.report.cells import Cell, count, duration, number, percent
from geonet_bench.report.columns import SPEEDUP, rival_result, tabulate
from geonet_bench.report.compare import duels, matched, timed_duels
from geonet_bench.report.document import Blocks, Findings, Table
from geonet_bench.report.plots.curves import training_curves
from geonet_bench.report.plots.maps import unseen_map
from geonet_bench.report.roster import AUTO, CLASSICAL, CROSS_FADE, OPERATOR, PUBLISHED
from geonet_bench.report.sections.ablations import ablations
from geonet_bench.report.solves import Results, groups, headlines, only, rows, summarise
from geonet_bench.results import Study


def section(results: Results) -> Blocks:
    solves, models = results.study(Study.ACCURACY), results.run.info.models
    yield from ablations(results.study(Study.NETWORKS))
    cells = tabulate(
        duels(only(solves, AUTO), only(solves, CLASSICAL)),
        "Case | Pairs | Result | Classical | Steps | Classical steps | Speed-up",
        Classical=rival_result,
        Steps=lambda duel: number(duel.steps),
        Classical_steps=lambda duel: number(duel.steps_rival),
    )
    title = " against ".join(map(results.focus.label_of, (AUTO, CLASSICAL)))
    note = f"Steps are the mean number of classical steps and network stages. {SPEEDUP}"
    yield Table("auto-against-classical", title, note, cells)
    records = [
        {
            "Model": name,
            "Trained on": str(model.record.get("data", "weights from elsewhere")),
            "Parameters": count(model.parameters),
            "Steps": count(model.record.get("steps", math.nan)),
            "Time": duration(model.record.get("seconds", math.nan)),
            "CPU time": duration(model.record.get("cpu_seconds", math.nan)),
            "Threads": count(model.record.get("threads", math.nan)),
        }
        for name, model in models.items()
    ]
    note = "From each checkpoint's training record."
    yield Table("training", "Training cost", note, pd.DataFrame(records))
    yield payback_table(solves)
    yield training_curves(models)


def paybacks(solves: pd.DataFrame, peers_only: bool) -> pd.DataFrame:
    """Return each trained entry's match among the solvers that need no training.

    ``queries`` is the training time over the time saved on a query; infinite if none is saved.
    """
    learned = solves["solver"].isin([AUTO, OPERATOR, *PUBLISHED]) | solves["training_s"].notna()
    rivals = solves[solves["peer"] if peers_only else ~learned]
    found = timed_duels(headlines(solves).dropna(subset="training_s"), rivals)
    found = matched(found[found["solver"] != found["solver_rival"]])
    return found.assign(queries=np.ceil(found["training_s"] / found["saving"].clip(lower=0)))


def payback_table(solves: pd.DataFrame) -> Table:
    def cells(peers_only: bool, rival: str, queries: str) -> pd.DataFrame:
        return tabulate(
            paybacks(solves, peers_only).sort_values(["focus", "entry"], ascending=[False, True]),
            "Solver | Case | Model | Peer | Queries",
            Solver=lambda duel: duel.label,
            Queries=lambda d: (
                number(d.queries, 2) if d.saving > 0 else Cell("never", {"": "never"})
            ),
        ).rename(columns={"Peer": rival, "Queries": queries})

    untrained = cells(False, "Best without training", "Queries against it")
    peers = cells(True, "Best peer", "Queries against the peer")
    both = pd.concat([untrained, peers]).groupby(["Solver", "Case"], sort=False).first()
    note = (
        "Training time divided by the time saved on a query. The rival is the fastest that is at "
        "least as accurate, or else that ties with the most accurate. Training was timed where the "
        "model was trained, so the counts are rough unless that machine is like this run's."
    )
    title = "Queries at which training pays back"
    return Table("payback", title, note, both.reset_index(), "Solver")


def unseen(results: Results) -> Blocks:
    solves = results.study(Study.UNSEEN).query("model != ''")
    fades = duels(solves, only(results.study(Study.UNSEEN, Study.ACCURACY), CROSS_FADE))
    entries = summarise(solves).merge(fades[["entry", "error_rival", "relative_error"]], "left")
    main, sentences = summarise(results.study(Study.ACCURACY).query("not familiar")), []
    for found in groups(entries[~entries["familiar"] & (entries["scored"] > 0)], "model"):
        [worst], met = rows(found.nlargest(1, "error")), found["relative_error"].dropna()
        fade = f"; a cross-fade is as good on {sum(met <= 1)} of {len(met)}" * (len(met) > 0)
        same = main[(main["model"] == worst.model) & (main["solver"] == worst.solver)]
        worse = rows(same[same["error"] > worst.error].nlargest(1, "error"))
        sentences.append(
            f"On this study's families that it was not trained on, {worst.model} errs by up to "
            f"{percent(worst.error)} ({worst.case}){fade}."
            + "".join(f" Elsewhere it errs by {percent(r.error)} ({r.case})." for r in worse)
        )
    yield Findings(sentences)
    yield unseen_map(entries[entries["scored"] > 0])
    cells = tabulate(
        entries,
        "Model | Case | Solver | Trained on its kind | Pairs | Failed | Error | Cross-fade",
        Solver=lambda row: row.label,
        Trained_on_its_kind=lambda row: "yes" if row.familiar else "no",
    )
    note = "Trained on its kind: the training data held other draws of that kind of input."
    title = "Learned models out of distribution"
    yield Table("unseen", title, note, cells, "Model", ["Error"], "Case")
