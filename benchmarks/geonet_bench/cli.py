"""The ``geonet-bench`` command. Each subcommand imports its heavy code late, so help is quick."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from geonet.cli.errors import one_line_errors

app = typer.Typer(
    help="Benchmark GeONet against classical solvers of Wasserstein geodesics.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

BASELINE = Path("results/baseline")
RunFolder = Annotated[Path, Argument(metavar="DIR", help="The folder of a run.")]


@app.command()
def run(
    suite: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="smoke, standard (default), full or a TOML file."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. Default: results/SUITE.")
    ] = None,
    pairs: Annotated[
        Path | None,
        Option(metavar="DIR", help="Your own pairs: run alone, or after the cases of --suite."),
    ] = None,
    cifar: Annotated[
        str | None, Option(metavar="DIR|download", help="CIFAR-10's binary batches.")
    ] = None,
    dotmark: Annotated[
        Path | None, Option(metavar="DIR", help="DOTmark, with a folder for each class.")
    ] = None,
    authors_weights: Annotated[
        Path | None, Option(metavar="DIR", help="The networks released by GeONet's authors.")
    ] = None,
    solver: Annotated[
        list[str] | None, Option(metavar="MODULE:NAME", help="Add an outside solver. Repeatable.")
    ] = None,
    only: Annotated[
        str, Option(metavar="SOLVER,...", help="Keep only these of the suite's solvers.")
    ] = "",
    seed: Annotated[int, Option(help="Chooses the generated pairs.")] = 0,
    device: Annotated[str, Option(help="Where the solvers run, such as cpu or cuda.")] = "cpu",
    timeout: Annotated[
        float | None, Option(min=0.01, metavar="SECONDS", help="Replaces the suite's timeouts.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with an interrupted run.")] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
) -> None:
    """Run a suite, then write its report and print a summary."""
    from geonet.data.cifar import find_cifar
    from geonet_bench.plan import Options
    from geonet_bench.runner import run_suite
    from geonet_bench.suite import locate_suite, read_suite, with_folder

    path = locate_suite(suite or "standard")
    chosen = read_suite(path)
    if pairs:
        chosen = with_folder(chosen, pairs, keep_cases=suite is not None)
    options = Options(
        home=path.parent,
        cifar=find_cifar(cifar),
        dotmark=dotmark,
        authors_weights=authors_weights.absolute() if authors_weights else None,
        plugins=tuple(solver or ()),
        only=tuple(only.replace(",", " ").split()),
        seed=seed,
        device=device,
        timeout_s=timeout,
    )
    folder = out or Path("results", "pairs" if pairs else path.stem)
    try:
        run_suite(chosen, folder, options, resume, scheduler)
    except KeyboardInterrupt:
        print("Interrupted. To go on, repeat the command with --resume.", file=sys.stderr)
        raise typer.Exit(130) from None
    report(folder)


@app.command()
def report(
    folder: RunFolder,
    focus: Annotated[
        str | None,
        Option(metavar="SOLVER", help="The solver to compare with the rest. Default: geonet-auto."),
    ] = None,
    label: Annotated[str | None, Option(metavar="TEXT", help="What to call that solver.")] = None,
    training_minutes: Annotated[
        float | None, Option(min=0.001, metavar="M", help="Its training time, for the pay-back.")
    ] = None,
) -> None:
    """Redraw the tables and plots from a run's saved files."""
    from geonet_bench.report.build import build_report
    from geonet_bench.report.console import print_summary
    from geonet_bench.report.solves import Focus, load

    if not focus and (label or training_minutes):
        raise ValueError("--label and --training-minutes describe the solver given with --focus.")
    seconds = 60 * training_minutes if training_minutes else None
    results = load(folder, Focus(focus.rpartition(":")[2], label, seconds) if focus else None)
    build_report(results)
    print_summary(results)
    if (folder / "logs").is_dir():
        print(f"The output of solvers that crashed or timed out is in {folder / 'logs'}.")
    print(f"Wrote {folder / 'report.html'}, with report.md, tables/ and plots/ beside it.")


@app.command()
def check(
    folder: RunFolder,
    against: Annotated[Path, Option(metavar="DIR", help="The run to compare with.")] = BASELINE,
) -> None:
    """Exit with status 1 on a worse error or status, a missing row or a large slowdown."""
    from geonet_bench.check import find_regressions

    if against == BASELINE and not against.exists():
        against = Path(__file__).parents[2] / BASELINE  # in a checkout, from any directory
        if not against.exists():
            raise ValueError(f"There is no {BASELINE}. Give an earlier run with --against DIR.")
    regressions, count = find_regressions(folder, against)
    print(*regressions, f"{len(regressions)} regressions in {count} solves of {against}.", sep="\n")
    raise typer.Exit(1 if regressions else 0)


@app.command()
def baseline(
    out: Annotated[Path, Option(metavar="DIR", help="The baseline to replace.")] = BASELINE,
    suite: Annotated[str, Option(metavar="NAME|FILE", help="The suite to run.")] = "smoke",
) -> None:
    """Refresh the baseline of `check`: run the smoke suite without any optional data."""
    from geonet_bench.plan import Options
    from geonet_bench.results import FILES
    from geonet_bench.runner import run_suite
    from geonet_bench.suite import locate_suite, read_suite

    path, names = locate_suite(suite), {"run.json", *FILES.values()}
    if out.exists() and (others := {file.name for file in out.glob("[!.]*")} - names):
        raise ValueError(
            f"{out} holds {min(others)}, so it is not a baseline. Choose another --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        run_suite(read_suite(path), Path(scratch), Options(home=path.parent))
        for name in names:
            shutil.copy(Path(scratch, name), out)
    print(f"Wrote {out}.")


@app.command()
def search(
    suite: Annotated[str, Argument(metavar="NAME|FILE", help="The suite to choose settings for.")],
    pairs: Annotated[int, Option(min=1, help="Unscored pairs behind each trial.")] = 3,
    budget: Annotated[
        float, Option(min=0.001, metavar="SECONDS", help="The most that a solve may take.")
    ] = 1.0,
    only: Annotated[str, Option(metavar="SOLVER,...", help="Search for these alone.")] = "",
    cifar: Annotated[str | None, Option(metavar="DIR|download", help="As for run.")] = None,
    dotmark: Annotated[Path | None, Option(metavar="DIR", help="As for run.")] = None,
) -> None:
    """Choose each peer's headline setting for each case, and record it beside the suite."""
    from geonet.data.cifar import find_cifar
    from geonet_bench.headlines import record_path
    from geonet_bench.plan import Options
    from geonet_bench.search import search_suite
    from geonet_bench.suite import locate_suite

    path, solvers = locate_suite(suite), tuple(only.replace(",", " ").split())
    options = Options(path.parent, find_cifar(cifar), only=solvers, dotmark=dotmark)
    for found in search_suite(path, options, pairs, budget):
        chosen = "every setting failed" if found.chosen is None else found.chosen or "default"
        print(*found.place, f"({len(found.trials)} trials): {chosen}", flush=True)
    print(f"The choices are in {record_path(path)}.")


def _explain_missing(error: ModuleNotFoundError) -> str:
    """Say why a module is missing: the platform lacks it, or the extra is not installed."""
    if error.name in ("fcntl", "resource"):
        return (
            f"{error}. Running the benchmark needs Linux or macOS, which have it; "
            "on Windows, use WSL."
        )
    return f"{error}. The benchmark needs geonet-bench[bench]."


def main() -> None:
    with one_line_errors():
        try:
            status = app(sys.argv[1:] or ["--help"], standalone_mode=False)
        except ModuleNotFoundError as error:
            raise ImportError(_explain_missing(error)) from error
    sys.exit(status)
