# SPDX-License-Identifier: BSD-3-Clause
"""Replays on a Dask cluster, whose workers need neither cachessd nor our files.

A task names files by their hashes. A worker that lacks some says so, is sent them, and gets the
task again; so one that joins late, or restarts, is no special case.
"""

import logging
import tempfile
import threading
import uuid
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cloudpickle
import distributed

from . import remote, worker
from .backend import Done, Job
from .console import EXIT_FAILURE, LabError, notice

CONNECT_S = 10
CHUNK_BYTES = 8 << 20
TRIES = 5  # of one run, when workers leave while it is sent to them


def _pack_kit(program: Path, path: Path) -> remote.Word:
    """All that a plug-in in Python needs of ours, laid out as it is when installed."""
    top, packages = program.parents[1], Path(__file__).parents[1]
    lab = "share/cachessd/lab"
    built = ("bin/cachessd", "lib/cachessd/python.so", "lib/cachessd/python.h", f"{lab}/main.py")
    files = {name: top / name for name in built}
    for package in ("cachessd", "cachessd_lab"):
        files |= {f"{lab}/{package}/{f.name}": f for f in sorted(packages.glob(f"{package}/*.py"))}
    with zipfile.ZipFile(path, "w") as kit:
        for name, file in files.items():  # undated, so that a worker knows it the next time
            kit.writestr(zipfile.ZipInfo(name), file.read_bytes())
    return str(path), worker.sha256(path), False


class Cluster:
    def __init__(self, address: str) -> None:
        cloudpickle.register_pickle_by_value(worker)
        cloudpickle.register_pickle_by_value(remote)
        for name in ("distributed", "distributed.client"):  # what matters is raised
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self.address = address
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # a table of every library's version
                self.client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LabError(
                f"cannot reach a Dask scheduler at {address}: {error}; "
                "give the address that `dask scheduler` printed",
                EXIT_FAILURE if isinstance(error, OSError) else 2,
            ) from None
        self.handler = ThreadPoolExecutor(4)
        self.futures: dict[str, Any] = {}  # Dask drops a task that nobody holds
        self.sending: dict[tuple[str, str], threading.Lock] = {}
        self.closed = False
        self.scratch = tempfile.TemporaryDirectory(prefix="cachessd-")
        self.kit: remote.Word | None = None
        if not self.client.nthreads():
            notice(f"waiting for workers; start some with `dask worker {address}`")

    def submit(self, job: Job, done: Done, prefer: str | None = None, tries: int = TRIES) -> None:
        def wire(word: str | Path) -> remote.Word:
            if not isinstance(word, Path):
                return word
            return str(word), job.files[word].digest, word in job.traces

        words = [wire(word) for word in (job.program, *job.arguments)]
        if any(worker.is_python(file) for file in job.files if file not in job.traces):
            self.kit = self.kit or _pack_kit(job.program, Path(self.scratch.name, "cachessd.zip"))
            words[0] = self.kit
        # In a closure, Dask leaves the arguments as they are.
        window, timeout_s, run = job.window, job.timeout_s, remote.run
        future = self.client.submit(
            lambda: run(words, window, timeout_s),
            key=f"replay-{uuid.uuid4().hex}",
            **({} if prefer is None else {"workers": [prefer], "allow_other_workers": True}),
        )
        self.futures[job.key] = future

        def ended(_: Any) -> None:
            if not self.closed:
                self.handler.submit(self._ended, job, done, future, tries)

        future.add_done_callback(ended)

    def _send(self, address: str, path: str, digest: str) -> None:
        def call(function: Any, *arguments: Any) -> Any:
            return self.client.run(function, digest, *arguments, workers=[address])[address]

        with self.sending.setdefault((address, digest), threading.Lock()), open(path, "rb") as file:
            if call(remote.has):
                return
            while chunk := file.read(CHUNK_BYTES):
                call(remote.receive, self.client.id, file.tell() - len(chunk), chunk)
            call(remote.accept, self.client.id)

    def _ended(self, job: Job, done: Done, future: Any, tries: int) -> None:
        try:
            outcome = future.result()
            if "missing" in outcome:
                self._supply(job, done, outcome, tries)
                return
        except Exception as error:
            if self.closed or self.client.status != "running":
                return
            outcome = worker.failure(f"the cluster could not run it: {error!r}")
        self.futures.pop(job.key, None)
        done(job, outcome)

    def _supply(self, job: Job, done: Done, reply: worker.Outcome, tries: int) -> None:
        address = reply["worker"]
        try:
            for path, digest in reply["missing"]:
                self._send(address, path, digest)
        except Exception:
            if tries == 0 or address in self.client.nthreads():
                raise
            tries -= 1
        self.submit(job, done, address, tries)

    def poll(self) -> None:
        if self.client.status == "closed":
            raise LabError(
                f"lost the Dask scheduler at {self.address}; "
                "finished runs are kept, so run the command again",
                EXIT_FAILURE,
            )

    def close(self) -> None:
        self.closed = True
        self.handler.shutdown(wait=False, cancel_futures=True)
        self.client.close()
        self.scratch.cleanup()
