"""Tables of what the networks buy and what they cost."""

import math
from collections.abc import Mapping, Sequence

from geonet_bench.report.cells import error_and_time, tally
from geonet_bench.report.compare import Duel, duel, matched
from geonet_bench.report.document import Cell, Row, Table, count, duration, number, percent, ratio
from geonet_bench.report.entries import Case, Entry, Studies, by_case, find, headlines, mean
from geonet_bench.report.roster import AUTO, CLASSICAL, CROSS_FADE, is_peer
from geonet_bench.report.speed import SPEEDUP, peers
from geonet_bench.results import ModelInfo, Study

Models = Mapping[str, ModelInfo]


def against_classical(entries: Sequence[Entry], solver: str) -> dict[Case, Duel]:
    return {
        case: found
        for case, rest in by_case(entries).items()
        if (found := duel(find(rest, solver), find(rest, CLASSICAL)))
    }


def gain_table(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        {
            "Case": str(case),
            "Pairs": count(found.pairs),
            "Auto": error_and_time(found.ours),
            "Classical": error_and_time(found.rival),
            "Auto steps": number(mean(found.ours.column("steps"))),
            "Classical steps": number(mean(found.rival.column("steps"))),
            "Speed-up of auto": ratio(found.speedup, found.interval()),
        }
        for case, found in against_classical(entries, AUTO).items()
    ]
    note = f"Steps are the mean number of classical steps. {SPEEDUP}"
    return Table("auto-against-classical", f"{AUTO} against {CLASSICAL}", note, rows)


def training_seconds(models: Models, name: str) -> float:
    return float(models[name].record.get("seconds", math.nan)) if name in models else math.nan


def training_table(models: Models) -> Table:
    rows: list[Row] = [
        {
            "Model": name,
            "Trained on": str(model.record.get("data", "weights from elsewhere")),
            "Parameters": count(model.parameters),
            "Steps": count(model.record.get("steps", math.nan)),
            "Time": duration(training_seconds(models, name)),
            "CPU time": duration(model.record.get("cpu_seconds", math.nan)),
            "Threads": count(model.record.get("threads", math.nan)),
        }
        for name, model in models.items()
    ]
    return Table("training", "Training cost", "From each checkpoint's training record.", rows)


def queries_to_pay_back(seconds: float, found: Duel) -> float:
    """Return training time over the time saved on a query; infinite if none is saved."""
    return math.ceil(seconds / found.saving) if found.saving > 0 else math.inf


def paybacks(entries: Sequence[Entry], models: Models) -> list[tuple[Entry, Duel, Duel | None]]:
    """Return each learned entry with its match among all that need no training, and among peers."""
    results = []
    for found in by_case(entries).values():
        untrained = [e for e in found if is_peer(e.solver) or e.solver == CLASSICAL]
        for entry in headlines(found):
            trained = math.isfinite(training_seconds(models, entry.model))
            if trained and (best := matched(entry, untrained)):
                results.append((entry, best, matched(entry, peers(found))))
    return results


def payback_table(entries: Sequence[Entry], models: Models) -> Table:
    def queries(entry: Entry, found: Duel) -> Cell:
        needed = queries_to_pay_back(training_seconds(models, entry.model), found)
        return number(needed, 2) if math.isfinite(needed) else Cell("never", {"": "never"})

    rows: list[Row] = [
        {
            "Solver": entry.solver,
            "Case": str(entry.case),
            "Model": entry.model,
            "Best without training": str(best.rival),
            "Queries against it": queries(entry, best),
            **({"Best peer": str(peer.rival)} if peer else {}),
            **({"Queries against the peer": queries(entry, peer)} if peer else {}),
        }
        for entry, best, peer in paybacks(entries, models)
    ]
    note = (
        "Training time divided by the time saved on a query. The rival is the fastest that is at "
        "least as accurate, or else the most accurate. Training was timed where the model was "
        "trained, so the counts are rough unless that machine is like this run's."
    )
    return Table("payback", "Queries at which training pays back", note, rows, fold="Solver")


def is_familiar(entry: Entry, models: Models) -> bool:
    return entry.model in models and entry.case.family in models[entry.model].families


def learned(studies: Studies) -> list[Entry]:
    return [entry for entry in studies[Study.UNSEEN] if entry.model and entry.attempted]


def against_cross_fade(entry: Entry, studies: Studies) -> Duel | None:
    rivals = studies[Study.UNSEEN] + studies[Study.ACCURACY]
    return duel(entry, find((e for e in rivals if e.case == entry.case), CROSS_FADE))


def unseen_table(studies: Studies, models: Models) -> Table:
    rows: list[Row] = []
    for entry in learned(studies):
        fade = against_cross_fade(entry, studies)
        rows.append(
            {
                "Model": entry.model,
                "Case": str(entry.case),
                "Solver": entry.solver,
                "Trained on its kind": "yes" if is_familiar(entry, models) else "no",
                **tally(entry),
                "Error": percent(entry.error),
                "Cross-fade": percent(fade.rival.error if fade else math.nan),
            }
        )
    note = "Trained on its kind: the training data held other draws of that kind of input."
    return Table("unseen", "Learned models out of distribution", note, rows, fold="Model")


def unseen_findings(studies: Studies, models: Models) -> list[str]:
    sentences = []
    for model in dict.fromkeys(entry.model for entry in learned(studies)):
        strange = [
            e
            for e in learned(studies)
            if e.model == model and e.scored and not is_familiar(e, models)
        ]
        if strange:
            worst = max(strange, key=lambda entry: entry.error)
            fades = [found for e in strange if (found := against_cross_fade(e, studies))]
            lost = sum(found.rival_is_as_accurate for found in fades)
            sentences.append(
                f"On families that it was not trained on, {model} errs by up to "
                f"{percent(worst.error)} ({worst.case})"
                + (f"; a cross-fade is as good on {lost} of {len(fades)}." if fades else ".")
            )
    return sentences
