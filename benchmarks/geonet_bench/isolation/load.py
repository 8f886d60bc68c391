"""Telling whether other load on the machine disturbed a timing."""

import contextlib
import resource
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clocks:
    """This process's use of the processors so far, in seconds."""

    queued: dict[str, float]  # for each thread, ready to run but with no processor; Linux only
    preemptions: int
    processor: float
    wall: float


def read_clocks() -> Clocks:
    queued = {}
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with contextlib.suppress(OSError, IndexError):  # the thread has just ended
            queued[path.parent.name] = int(path.read_text().split()[1]) / 1e9
    preemptions = resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw
    return Clocks(queued, preemptions, time.process_time(), time.perf_counter())


def waiting_share(before: Clocks, after: Clocks) -> float:
    """Return the share of the time between two readings that was spent waiting for a processor.

    Processor time alone would miss a pool of threads that spins while one of them is kept
    waiting, so the kernel's count for the worst thread is used too. A process that was never
    preempted only slept, or waited for a device.
    """
    wall = after.wall - before.wall
    waits = [seconds - before.queued.get(thread, 0) for thread, seconds in after.queued.items()]
    if after.preemptions > before.preemptions:
        waits.append(wall - (after.processor - before.processor))
    return min(max([0.0, *waits]) / wall, 1.0)
