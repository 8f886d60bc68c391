import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import geonet

KERNEL = """
import numpy as np
from geonet.arrays.compiling import announcing_compilation
from geonet.arrays.kernels import kernel

@kernel
def shifted(cell, values):
    return [abs(values() + 1.0)]

with announcing_compilation(lambda: print("compiled")):
    print(shifted((1, 4), np.full((1, 1, 4), 5, np.float32)).max())
"""

CALLER = """
from geonet.arrays.compiling import compiled
from geonet.grids.helper import helper

@compiled
def caller():
    return helper()
"""
HELPER = """
from numba.extending import register_jitable

@register_jitable
def helper():
    return 1
"""


@pytest.fixture
def package(tmp_path):
    """Return a copy of the library that has only its lowest layer."""
    copy, ignored = tmp_path / "geonet", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(geonet.__file__).parent / "arrays", copy / "arrays", ignore=ignored)
    (copy / "__init__.py").touch()
    return copy


def printed(package, program):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_cached_code_is_reused_until_a_file_that_writes_it_changes(package):
    assert printed(package, KERNEL) == ["compiled", "6.0"]
    assert printed(package, KERNEL) == ["6.0"]
    edit(package / "arrays/emitter.py", '"add": "fadd"', '"add": "fsub"')
    assert printed(package, KERNEL) == ["compiled", "4.0"]
    edit(package / "arrays/lanes.py", "llvm.{name}.", "llvm.sqrt.")
    assert printed(package, KERNEL) == ["compiled", "2.0"]


def test_a_compiled_function_follows_a_change_to_its_helper_in_another_file(package):
    (package / "grids").mkdir()
    (package / "grids/helper.py").write_text(HELPER)
    (package / "caller.py").write_text(CALLER)
    program = "from geonet.caller import caller; print(caller())"
    assert printed(package, program) == ["1"]
    edit(package / "grids/helper.py", "return 1", "return 2")
    assert printed(package, program) == ["2"]
