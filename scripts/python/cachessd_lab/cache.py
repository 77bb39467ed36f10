# SPDX-License-Identifier: BSD-3-Clause
"""Finished runs, a file each, named by a hash of all that decides their results."""

import hashlib
import json
import os
import stat
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import worker
from .console import LabError

# A file that changed this recently could change again within one tick of its clock.
SETTLED_NS = 2_000_000_000


def write_whole(path: Path, content: str | bytes) -> None:
    """Readers, and a crash, see the old file or the new one."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        raise LabError(f"cannot write {path}: {error.strerror}", 1) from None
    finally:
        partial.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LabError(f"cannot make the folder {path}: {error.strerror}; name another") from None


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    signature: str
    size: int


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        make_folder(folder)

    def _read(self, name: str) -> dict[str, Any]:
        """A damaged entry is as good as none."""
        try:
            entry = json.loads((self.folder / f"{name}.json").read_bytes())
            return dict(entry["value"]) if entry["check"] == self.key(entry["value"]) else {}
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def put(self, name: str, value: dict[str, Any]) -> None:
        entry = {"check": self.key(value), "value": value}
        write_whole(self.folder / f"{name}.json", json.dumps(entry))

    def get(self, key: str) -> worker.Outcome | None:
        return self._read(key) or None

    @staticmethod
    def key(value: Any) -> str:
        return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]

    def fingerprint(self, path: Path) -> Fingerprint:
        """A file's hash, which is remembered until the file is touched. Raises OSError."""
        status, signature = path.stat(), worker.signature(path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "Not a regular file")
        name = f"file-{self.key(str(path))}"
        known = self._read(name)
        if known.get("signature") != signature:
            settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
            known = {"signature": signature, "digest": worker.sha256(path)}
            if settled:
                self.put(name, known)
        return Fingerprint(known["digest"], signature, status.st_size)
