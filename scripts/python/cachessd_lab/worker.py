# SPDX-License-Identifier: BSD-3-Clause
"""Running one replay. Dask workers get this module by value, so it imports nothing of ours."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

Outcome = dict[str, Any]  # members of a Result


def sha256(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def signature(path: str | os.PathLike[str]) -> str:
    """Any write changes this, even one that puts the size and the modification time back."""
    s = os.stat(path)
    return f"{s.st_dev}-{s.st_ino}-{s.st_size}-{s.st_mtime_ns}-{s.st_ctime_ns}"


def is_python(plugin: str | os.PathLike[str]) -> bool:
    return os.fspath(plugin).lower().endswith(".py")


def environment() -> dict[str, str]:
    """For cachessd. A plug-in in Python then runs under this interpreter, with its packages."""
    return os.environ | {"CACHESSD_PYTHON": os.environ.get("CACHESSD_PYTHON") or sys.executable}


def failure(error: str, status: int = 1) -> Outcome:
    return {"error": error, "status": status}


def _judge(status: int, out: bytes, err: bytes) -> Outcome:
    lines = [line.removeprefix("cachessd: ") for line in err.decode(errors="replace").splitlines()]
    if status < 0:
        return failure(f"the replay died: {signal.strsignal(-status)}")
    if status > 0:
        errors = [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]
        why = (errors or lines or [f"the replay exited with status {status}"])[-1]
        return failure(why, 2 if status == 2 else 1)
    try:
        return {"data": json.loads(out), "notices": lines}
    except ValueError:
        return failure("the replay's output is not JSON; a plug-in must print to stderr only")


def replay(
    program: str,
    arguments: list[str],
    window: str | None,
    timeout_s: float | None,
    started: Callable[["subprocess.Popen[bytes]"], None] | None = None,
) -> Outcome:
    command = [program, "replay", "--json", *arguments]
    with contextlib.ExitStack() as stack:
        histograms = stack.enter_context(tempfile.TemporaryFile())
        command.insert(3, f"--histograms=/dev/fd/{histograms.fileno()}")
        series = None if window is None else stack.enter_context(tempfile.TemporaryFile())
        if series is not None:
            command += [f"--series=/dev/fd/{series.fileno()}", f"--window={window}"]
        start = time.monotonic()
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment() | {"CACHESSD_END_WITH_PARENT": "1"},
                pass_fds=[file.fileno() for file in (histograms, series) if file is not None],
            )
        except (OSError, ValueError) as error:
            return failure(f"cannot start the replay: {error}")
        stack.enter_context(process)
        if started is not None:
            started(process)
        try:
            out, err = process.communicate(timeout=timeout_s)
        except subprocess.TimeoutExpired:
            process.kill()
            return failure(f"stopped after {timeout_s:g} s; raise the timeout")
        outcome = _judge(process.returncode, out, err)
        outcome["seconds"] = round(time.monotonic() - start, 4)
        for name, file in (("histograms_csv", histograms), ("series_csv", series)):
            if file is not None and "error" not in outcome:
                outcome[name] = file.read().decode()
        return outcome
