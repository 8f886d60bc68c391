"""Every job of the project, each in an environment of its own."""

import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "venv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["tests"]

ROOT = Path(__file__).parent.resolve()
PINS = ("-c", str(ROOT / "constraints.txt"))


def install(session: nox.Session, extra: str) -> None:
    # pip would report only that it found no matching version of PyTorch.
    if sys.platform == "darwin" and (
        platform.machine() != "arm64" or int(platform.mac_ver()[0].split(".")[0]) < 14
    ):
        session.error(
            "The PyTorch in constraints.txt has wheels only for Apple silicon with macOS 14 or "
            "newer. Use such a Mac with a native Python, or Linux."
        )
    # Most of the modules installed are never imported, so compiling them all would waste time.
    session.install(*PINS, "--no-compile", "-e", f".[{extra}]")


@nox.session
def bench(session: nox.Session) -> None:
    """Run the standard suite into results/standard; arguments go to `geonet-bench run`."""
    install(session, "cluster" if any("--scheduler" in arg for arg in session.posargs) else "bench")
    session.run("geonet-bench", "run", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Lint, check types and imports, and run the tests; arguments go to pytest."""
    install(session, "dev")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")
    session.run("pytest", "-q", "-n", "2", *session.posargs, env={"OMP_NUM_THREADS": "1"})


@nox.session
def reference(session: nox.Session) -> None:
    """Write docs/reference.md from the docstrings."""
    install(session, "dev")
    session.run("python", "docs/reference.py")


@nox.session
def lowest(session: nox.Session) -> None:
    """Run the library's tests with each of its dependencies at the lowest version allowed."""
    project = nox.project.load_toml(ROOT / "pyproject.toml")["project"]
    stated = [*project["dependencies"], *project["optional-dependencies"]["train"]]
    floors = [requirement.replace(">=", "==") for requirement in stated]
    session.install(*floors, "hypothesis", "pandas", "pot", "pytest", "-e", ".[train]")
    library = [f"tests/{folder}" for folder in ("core", "morph", "paper", "training")]
    session.run("pytest", "-q", *(session.posargs or library))


@nox.session
def smoke(session: nox.Session) -> None:
    """Run the smoke suite and compare it with the committed baseline."""
    install(session, "bench")
    session.run("geonet-bench", "run", "--suite", "smoke", *session.posargs)
    session.run("geonet-bench", "check", "results/smoke")


@nox.session
def baseline(session: nox.Session) -> None:
    """Refresh the regression baseline in results/baseline."""
    install(session, "bench")
    session.run("geonet-bench", "baseline")


@nox.session
def sweep(session: nox.Session) -> None:
    """Solve and check 1,000 hard pairs."""
    install(session, "bench")
    session.run("python", "benchmarks/sweep.py", *session.posargs)


@nox.session
def stack_sweep(session: nox.Session) -> None:
    """Check the barycenters and distances of 500 hard stacks."""
    install(session, "bench")
    session.run("python", "benchmarks/stack_sweep.py", *session.posargs)


@nox.session
def speed(session: nox.Session) -> None:
    """Time every interface with pytest-benchmark."""
    install(session, "dev")
    columns = ("--benchmark-columns=median,iqr,rounds", "--benchmark-sort=name")
    session.run("pytest", "-q", "benchmarks", *columns, *session.posargs)


@nox.session(reuse_venv=False)
def wheel(session: nox.Session) -> None:
    """Build the wheel from the sdist, and use it in a clean environment outside the checkout."""
    session.install("build")
    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    session.run("python", "-m", "build")
    (built,) = (ROOT / "dist").glob("*.whl")
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        session.run("python", "-m", "venv", "clean")

        def run(command: str, *args: str) -> None:
            session.run(os.fspath(Path(folder, "clean", "bin", command)), *args, external=True)

        run("pip", "install", "-q", *PINS, str(built))
        Path("a.csv").write_text("1,0,0\n0,0,0\n0,0,2\n")
        Path("b.csv").write_text("0,0,3\n0,1,0\n0,0,0\n")
        run("geonet", "morph", "a.csv", "b.csv", "-o", "morph.gif")
        run("pip", "install", "-q", *PINS, f"{built}[bench]")
        run("geonet-bench", "run", "--suite", "smoke")
        run("geonet-bench", "check", "results/smoke", "--against", str(ROOT / "results/baseline"))
