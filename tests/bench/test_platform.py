import subprocess
import sys

import pytest


@pytest.mark.parametrize(("module", "cause"), [("fcntl", "WSL"), ("pandas", "geonet-bench[bench]")])
def test_a_missing_module_is_blamed_on_the_platform_or_the_extra(tmp_path, module, cause):
    code = f"import sys; sys.modules[{module!r}] = None; from geonet_bench.cli import main; main()"
    words = [sys.executable, "-c", code, "run", "--suite", "smoke"]
    stopped = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert stopped.returncode == 1
    assert cause in stopped.stderr
