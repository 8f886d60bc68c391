"""What a sweep counts as it runs, and the summary that it ends with."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import typer


@dataclass
class Tally:
    case: str
    """What is swept, such as "pair"."""
    timed: str
    """What is timed, such as "solve"."""
    failures: int = 0
    routes: Counter[str] = field(default_factory=Counter)
    seconds: list[tuple[float, int, str]] = field(default_factory=list)

    def add_time(self, index: int, name: str, begin: float) -> None:
        """Keep the time since ``begin``, a reading of `time.perf_counter`."""
        self.seconds.append((time.perf_counter() - begin, index, name))

    def add_outcome(self, index: int, name: str, route: str, faults: list[str]) -> None:
        """Count a case, and print its faults if it has any."""
        self.routes[route] += 1
        if faults:
            self.failures += 1
            print(f"{self.case} {index}, {name}, route {route}: {'; '.join(faults)}")

    def finish(self, *findings: str) -> NoReturn:
        """Print the summary with the sweep's own ``findings``, and exit with 1 if a case failed."""
        counts = f"{self.routes.total()} {self.case}s, {self.failures} failures"
        print(f"{counts}; routes {dict(self.routes)}", *findings, sep="\n")
        print(f"median {self.timed} {1e3 * np.median([took for took, *_ in self.seconds]):.0f} ms")
        for took, index, name in sorted(self.seconds)[-3:]:
            print(f"slowest: {self.case} {index}, {name}, {took:.1f} s")
        raise typer.Exit(int(self.failures > 0))
