import platform

import pandas as pd
import psutil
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
