import platform
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

from geonet_bench import store
from geonet_bench.execute import Outcome
from geonet_bench.results import KEY

# Each solve lasts long enough that, when one task ends, the next is under way or queued.
PLUGIN = """
import time
import numpy as np

def fade(source, target, times, shape):
    time.sleep(0.1)
    return np.array([(1 - t) * source + t * target for t in times])
"""
CLUSTER = """
import time
from distributed import LocalCluster

options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
cluster = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options)
print(cluster.scheduler_address, flush=True)
time.sleep(600)
"""
CASE = "[[cases]]\nfamily = 'gmm1d'\npairs = 8\nsolvers = ['cross-fade', 'mine:fade']\n"


def test_a_cluster_that_loses_a_worker_gives_the_rows_of_a_local_run(bench, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLUGIN)
    local = bench(CASE, out="local")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim, save, killed = psutil.Process(cluster.workers[0].pid), store.Store.save, []

        def save_then_kill(self, result):
            save(self, result)
            if isinstance(result, Outcome) and len(self.done) == 4:
                victim.kill()
                killed.append(victim)

        monkeypatch.setattr(store.Store, "save", save_then_kill)
        remote = bench(CASE, scheduler=cluster.scheduler_address)
    assert killed
    assert list(remote.solves["status"]) == ["ok"] * 16
    assert set(remote.solves["host"]) == {platform.node()}
    ordered = (run.errors.sort_values([*KEY, "t"], ignore_index=True) for run in (remote, local))
    pd.testing.assert_frame_equal(*ordered)


@pytest.mark.parametrize("pairs", [2, 8], ids=["awaiting a task", "sending a task"])
def test_a_lost_scheduler_gives_the_advice_to_resume(bench, tmp_path, monkeypatch, pairs):
    (tmp_path / "mine.py").write_text(PLUGIN.replace("0.1", "0.5" if pairs == 2 else "0"))
    case = CASE.replace("8", str(pairs))
    command = [sys.executable, "-c", CLUSTER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as cluster:
        save = store.Store.save

        def save_then_kill(self, result):
            save(self, result)
            if isinstance(result, Outcome):
                cluster.kill()
                cluster.wait()

        try:
            with monkeypatch.context() as patch:
                patch.setattr(store.Store, "save", save_then_kill)
                with pytest.raises(ValueError, match=r"scheduler at \S+ was lost.*--resume"):
                    bench(case, scheduler=cluster.stdout.readline().strip())
        finally:
            cluster.kill()
    assert list(bench(case, resume=True).solves["status"]) == ["ok"] * 2 * pairs
