import os
import shutil
import subprocess
import sys
from pathlib import Path

import geonet

PROGRAM = """
import numpy as np
from geonet.arrays.compiling import announcing_compilation
from geonet.arrays.kernels import kernel

@kernel
def shifted(cell, values):
    return [abs(values() + 1.0)]

with announcing_compilation(lambda: print("compiled")):
    print(shifted((1, 4), np.full((1, 1, 4), 5, np.float32)).max())
"""


def test_cached_code_is_reused_until_a_file_that_writes_it_changes(tmp_path):
    arrays = tmp_path / "geonet" / "arrays"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(geonet.__file__).parent / "arrays", arrays, ignore=ignored)
    (arrays.parent / "__init__.py").touch()

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    def edit(name, old, new):
        (arrays / name).write_text((arrays / name).read_text().replace(old, new))

    assert run() == ["compiled", "6.0"]
    assert run() == ["6.0"]
    edit("emitter.py", '"add": "fadd"', '"add": "fsub"')
    assert run() == ["compiled", "4.0"]
    edit("lanes.py", "llvm.{name}.", "llvm.sqrt.")
    assert run() == ["compiled", "2.0"]
