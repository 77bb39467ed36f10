# SPDX-License-Identifier: BSD-3-Clause
"""Exceptions in a policy's code. They cannot pass through C, so they wait here."""

import sys
import traceback
from pathlib import Path

from ._command import PolicyError


def describe(error: BaseException, file: str | None, line: int | None = None) -> str:
    """One line, with the last place in `file` that the exception passed through, or else `line`."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if frame.filename == file]
    line = ours[-1].lineno if ours else line
    what = str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        line, what = error.lineno, error.msg
    if isinstance(error, ModuleNotFoundError):
        what += f"; install it for {sys.executable}, or name another Python in CACHESSD_PYTHON"
    # Where it was raised matters too, if that is in a module beside the file.
    beside = [f for f in frames if file and Path(f.filename).parent == Path(file).parent]
    if beside and beside[-1].filename != file:
        what += f" (at {beside[-1].filename}:{beside[-1].lineno})"
    place = "" if file is None else f"{file}:{line}: " if line else f"{file}: "
    return f"{place}{type(error).__name__}{': ' if what else ''}{what}"


class Faults:
    """The first exception of a replay or a device."""

    def __init__(self) -> None:
        self.first: BaseException | None = None
        self.message = ""

    def keep(self, error: BaseException, message: str) -> None:
        if self.first is None:
            self.first, self.message = error, message

    def keep_ours(self, kind: object, error: BaseException, traceback: object) -> None:
        """The `onerror` of a callback that runs no policy's code, where Ctrl-C may still land."""
        self.keep(error, describe(error, None))

    def note(self, error: BaseException, method: object, policy: str) -> str:
        """Keep what a method raised, and say where and what it was."""
        code = getattr(method, "__code__", None)
        why = (
            describe(error, code.co_filename, code.co_firstlineno)
            if code
            else describe(error, None)
        )
        self.keep(error, f"policy {policy}: {why}")
        return why

    def check(self) -> None:
        if isinstance(self.first, KeyboardInterrupt):
            interrupt, self.first = self.first, RuntimeError()
            self.message = "Ctrl-C left the drive in the middle of a call; make another"
            raise interrupt
        if self.first is not None:
            raise PolicyError(self.message, 1) from self.first
