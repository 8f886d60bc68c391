"""The harness's handle on one worker process, which enforces its timeout and memory cap."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any

import psutil

from geonet_baselines.protocol import Status
from geonet_bench.isolation.worker import SolveError

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "PJRT_NPROC",  # JAX
)
_POLL_S = 0.02
_KEPT_OUTPUT = 50_000  # bytes, from the end


@dataclass(frozen=True)
class Limits:
    threads: int
    memory_gb: float
    repeat_s: float  # a solve is repeated until it has taken this long in all


class WorkerProcess:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.peak = 0  # bytes; the caller resets it
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._connection, theirs = Pipe()
        lifeline, self._lifeline = os.pipe()
        descriptors = (theirs.fileno(), lifeline)
        code = "from geonet_bench.isolation.worker import serve; serve()"
        environment = dict.fromkeys(_THREAD_VARIABLES, str(limits.threads))
        # JAX would otherwise take most of a GPU from the other workers.
        environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self._process = subprocess.Popen(
            [sys.executable, "-Pu", "-X", "faulthandler", "-c", code, *map(str, descriptors)],
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=descriptors,
            start_new_session=True,
        )
        self._watched = psutil.Process(self._process.pid)
        self._children: list[psutil.Process] = []
        theirs.close()
        os.close(lifeline)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, request: str, *arguments: Any, timeout: float) -> Any:
        """Return the worker's answer, or raise a `SolveError`."""
        try:
            self._log.truncate(self._log.seek(0))  # the worker shares this position
            self._connection.send((request, arguments))
            self._wait(timeout)
            answer, high_water = self._connection.recv()
        except EOFError, OSError:
            raise self._obituary() from None
        self._note(max(high_water, self.memory()))
        if isinstance(answer, SolveError):
            crashed = answer.status == Status.CRASHED
            raise SolveError(answer.status, answer.message, self._output() if crashed else "")
        return answer

    def memory(self) -> int:
        """Return the resident bytes of the worker and of the processes that it started."""
        total = 0
        for process in (self._watched, *self._children):
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def stop(self) -> None:
        if self._log.closed:
            return
        # macOS refuses to signal a group that holds only a zombie.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()
        os.close(self._lifeline)
        self._log.close()

    def _wait(self, timeout: float) -> None:
        # Memory is watched from outside because macOS does not enforce resource limits.
        deadline, polls = time.monotonic() + timeout, 0
        while not self._connection.poll(_POLL_S):
            if not self.alive:
                raise EOFError
            polls += 1
            if polls % 25 == 0:  # listing processes is too slow to do each time
                with contextlib.suppress(psutil.Error):
                    self._children = self._watched.children(recursive=True)
            self._note(self.memory())
            if time.monotonic() > deadline:
                raise self._end(Status.TIMEOUT, f"no answer within {timeout:g} s")

    def _note(self, memory: int) -> None:
        self.peak = max(self.peak, memory)
        if memory > self.limits.memory_gb * 1e9:
            message = f"passed the memory cap of {self.limits.memory_gb:g} GB"
            raise self._end(Status.CRASHED, message)

    def _output(self) -> str:
        """Return what the worker has printed during this call."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
        return self._log.read(_KEPT_OUTPUT).decode(errors="replace")

    def _end(self, status: Status, message: str) -> SolveError:
        error = SolveError(status, message, self._output())
        self.stop()
        return error

    def _obituary(self) -> SolveError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        output = self._output()
        last_words = output.partition("Fatal Python error")[0].strip().rpartition("\n")[2][-300:]
        self.stop()
        code = self._process.returncode
        fate = f"exited with status {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
        message = f"the process {fate}" + (f"; its last output: {last_words}" if last_words else "")
        return SolveError(Status.CRASHED, message, output)
