import os
import textwrap

import pytest

from geonet_bench.plan import Options
from geonet_bench.results import read_run
from geonet_bench.runner import run_suite
from geonet_bench.suite import read_suite


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep the user's cached references and CIFAR-10 out of the tests, and theirs out of it."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home))
        patch.setenv("HOME", str(home))
        patch.delenv("GEONET_CIFAR", raising=False)
        if "OMP_NUM_THREADS" not in os.environ:
            patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture
def bench(tmp_path):
    """Return a function that runs the text of a suite in a scratch folder."""

    def run(text, out="out", resume=False, scheduler=None, **options):
        path = tmp_path / "suite.toml"
        path.write_text("version = 1\nthreads = 1\nrepeat_s = 0\n" + textwrap.dedent(text))
        run_suite(read_suite(path), tmp_path / out, Options(tmp_path, **options), resume, scheduler)
        return read_run(tmp_path / out)

    return run
