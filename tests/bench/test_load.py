import sys
import threading

import pytest

from geonet_bench.isolation.load import Clocks, read_clocks, waiting_share
from geonet_bench.isolation.pool import Pool
from geonet_bench.isolation.process import Limits
from geonet_bench.isolation.worker import Timing

START = Clocks({"main": 5.0, "pool": 1.0}, preemptions=7, processor=20.0, wall=100.0)


@pytest.mark.parametrize(
    ("after", "share"),
    [
        pytest.param(Clocks(START.queued, 9, 24.0, 102.0), 0, id="two busy threads"),
        pytest.param(Clocks(START.queued, 7, 20.0, 102.0), 0, id="asleep"),
        pytest.param(Clocks({"main": 5.0, "pool": 2.0}, 90, 23.0, 102.0), 0.5, id="one spins"),
        pytest.param(Clocks({}, 90, 20.5, 102.0), 0.75, id="no count from the kernel"),
    ],
)
def test_only_waiting_for_a_processor_counts_as_a_disturbance(after, share):
    assert waiting_share(START, after) == share


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts each thread's waiting")
def test_linux_gives_the_waiting_of_this_thread():
    assert str(threading.get_native_id()) in read_clocks().queued


def timed(pool, *tries):
    """Return the (seconds, waiting) kept of these tries, and how many of them were made."""
    left = [Timing(None, "", seconds, seconds, 1, waiting, 0) for seconds, waiting in tries]
    kept = pool.undisturbed(left.pop(0), lambda: left.pop(0))
    return (kept.median_s, kept.waiting), len(tries) - len(left)


def test_a_disturbed_timing_is_repeated_and_else_stays_flagged():
    pool = Pool(Limits(1, 1, 0))
    assert timed(pool, (2, 0.1), (1, 0)) == ((2, 0.1), 1)
    assert timed(pool, (50, 0.9), (2, 0), (1, 0)) == ((2, 0), 2)
    assert timed(pool, (50, 0.9), (4, 0.5), (9, 0.8), (1, 0)) == ((4, 0.5), 3)


def test_a_machine_that_stays_busy_does_not_triple_the_run():
    pool, busy = Pool(Limits(1, 1, 0)), [(1, 0.5)] * 3
    assert sum(timed(pool, *busy)[1] for _ in range(100)) < 110
    timed(pool, (1, 0))
    assert timed(pool, *busy)[1] == 3
