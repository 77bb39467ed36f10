# SPDX-License-Identifier: BSD-3-Clause
"""Where replays run: what the engine asks of a place, and this machine's cores."""

import os
import subprocess
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from . import worker
from .cache import Fingerprint


@dataclass(frozen=True)
class Job:
    key: str
    program: Path
    arguments: list[str | Path]
    traces: list[Path]
    files: Mapping[Path, Fingerprint]  # the program and every Path in the arguments
    window: str | None
    timeout_s: float | None


Done = Callable[[Job, worker.Outcome], None]


class Backend(Protocol):
    def submit(self, job: Job, done: Done) -> None:
        """`done` is called once, from any thread, unless close() comes first."""

    def poll(self) -> None:
        """Called now and then by the thread that waits. It may raise a LabError."""

    def close(self) -> None:
        """Stop whatever is still running."""


def cores() -> int:
    return len(os.sched_getaffinity(0))


class Local:
    def __init__(self, jobs: int | None) -> None:
        self.pool = ThreadPoolExecutor(jobs or cores())
        self.running: dict[int, subprocess.Popen[bytes]] = {}
        self.closed = False

    def _started(self, process: "subprocess.Popen[bytes]") -> None:
        self.running[threading.get_ident()] = process
        if self.closed:
            process.kill()

    def _run(self, job: Job, done: Done) -> None:
        words = [str(word) for word in job.arguments]
        try:
            outcome = worker.replay(
                str(job.program), words, job.window, job.timeout_s, self._started
            )
        except Exception as error:  # or the engine would wait for ever
            outcome = worker.failure(str(error))
        if not self.closed or "error" not in outcome:
            done(job, outcome)

    def submit(self, job: Job, done: Done) -> None:
        self.pool.submit(self._run, job, done)

    def poll(self) -> None:
        pass

    def close(self) -> None:
        self.closed = True
        self.pool.shutdown(wait=False, cancel_futures=True)
        for process in list(self.running.values()):
            process.kill()
        self.pool.shutdown()
