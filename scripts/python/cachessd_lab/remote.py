# SPDX-License-Identifier: BSD-3-Clause
"""What runs on a Dask worker. It arrives there by value, with worker.py."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import distributed

from . import worker

# A file is (its path on the client, its hash, whether the worker's own copy will do).
Word = str | tuple[str, str, bool]


def _stored(host: Any, name: str) -> Path:
    """Dask removes this folder when the worker ends."""
    folder = Path(host.local_directory, "cachessd")
    folder.mkdir(exist_ok=True)
    return folder / name


def has(digest: str, dask_worker: Any) -> bool:
    return _stored(dask_worker, digest).exists()


def receive(digest: str, sender: str, offset: int, chunk: bytes, dask_worker: Any) -> None:
    with open(_stored(dask_worker, f"{digest}.{sender}"), "ab") as file:
        file.truncate(offset)
        file.write(chunk)


def accept(digest: str, sender: str, dask_worker: Any) -> None:
    """Its first use checks the hash, since this runs on the worker's event loop."""
    partial = _stored(dask_worker, f"{digest}.{sender}")
    partial.touch()
    partial.chmod(0o700)
    partial.replace(_stored(dask_worker, digest))


def _holds(host: Any, path: Path, digest: str) -> bool:
    """Whether the file has that hash. Each version of a file is read once."""
    try:
        seen = _stored(host, f"{digest}.is.{worker.signature(path)}")
        if not seen.exists() and path.is_file() and worker.sha256(path) == digest:
            seen.touch()
        return seen.exists()
    except OSError:
        return False


def _find(host: Any, path: str, digest: str, shared: bool) -> str | None:
    copy = _stored(host, digest)
    if copy.exists():
        if _holds(host, copy, digest):
            return str(copy)
        os.unlink(copy)
        raise OSError(f"{path} arrived with other contents")
    return path if shared and _holds(host, Path(path), digest) else None


def _unpacked(kit: str) -> str:
    """The cachessd in a kit. Of the threads that unpack it at once, the first to finish wins."""
    tree = Path(f"{kit}.tree")
    if not tree.exists():
        with tempfile.TemporaryDirectory(dir=tree.parent) as scratch, contextlib.suppress(OSError):
            shutil.unpack_archive(kit, f"{scratch}/tree", "zip")
            Path(scratch, "tree/bin/cachessd").chmod(0o700)
            Path(scratch, "tree").rename(tree)
    return str(tree / "bin/cachessd")


def _as_python(copy: str) -> str:
    """cachessd tells a plug-in's language by its name."""
    with contextlib.suppress(FileExistsError):
        os.link(copy, f"{copy}.py")
    return f"{copy}.py"


def _end_with_task(host: Any, key: str, process: "subprocess.Popen[bytes]") -> None:
    """Dask cannot stop a thread, so after the client's Ctrl-C the replay would run on."""
    while process.poll() is None:
        task = host.state.tasks.get(key)
        if task is None or task.state == "cancelled" or host.status.name.startswith("clos"):
            process.kill()
        time.sleep(0.5)


def run(words: list[Word], window: str | None, timeout_s: float | None) -> worker.Outcome:
    host = distributed.get_worker()
    key = host.get_current_task()
    found = {word: _find(host, *word) for word in words if not isinstance(word, str)}
    if missing := [word[:2] for word, path in found.items() if path is None]:
        return {"missing": missing, "worker": host.address}

    for word, path in found.items():
        if word == words[0] and word[0].endswith(".zip"):
            found[word] = _unpacked(str(path))
        elif not word[2] and worker.is_python(word[0]):
            found[word] = _as_python(str(path))

    def started(process: "subprocess.Popen[bytes]") -> None:
        threading.Thread(target=_end_with_task, args=(host, key, process), daemon=True).start()

    def as_on_the_client(line: str) -> str:
        for word, path in found.items():
            line = line.replace(str(path), word[0])
        return line

    program, *arguments = (w if isinstance(w, str) else str(found[w]) for w in words)
    outcome = worker.replay(program, arguments, window, timeout_s, started)
    if "error" in outcome:
        outcome["error"] = f"{as_on_the_client(outcome['error'])} (on {host.address})"
    else:
        outcome["notices"] = [as_on_the_client(line) for line in outcome["notices"]]
    return outcome | {"worker": host.address}
