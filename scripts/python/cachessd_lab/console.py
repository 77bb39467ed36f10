# SPDX-License-Identifier: BSD-3-Clause
"""What the user is told. Notices, errors and progress go to stderr, a line each."""

import argparse
import os
import re
import sys
import time
from typing import Any, NoReturn

EXIT_FAILURE = 1
EXIT_USAGE = 2


class LabError(Exception):
    """Ends the command with one line, which names the cause and the fix."""

    def __init__(self, message: str, status: int = EXIT_USAGE) -> None:
        super().__init__(message)
        self.status = status


def printable(text: str) -> str:
    """Control characters, and a file name's bytes that are not UTF-8, as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(kind: str, message: str) -> None:
    print(f"cachessd: {kind}: {printable(message)}", file=sys.stderr, flush=True)


def notice(message: str) -> None:
    say("notice", message)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Parser(argparse.ArgumentParser):
    """The arguments of `cachessd COMMAND`. A mistake gets one line, as in the other commands."""

    def __init__(self, command: str, **more: Any) -> None:
        more.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        super().__init__(prog=f"cachessd {command}", allow_abbrev=False, **more)

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"argument (\S+): expected one argument", r"\1 needs a value", message)
        raise LabError(f"{message}; see `{self.prog} --help`")


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"


class Progress:
    """A bar on a terminal. A log gets a line now and then instead."""

    LOG_EVERY_S = 15
    BAR = 30

    def __init__(self, total: int, cached: int, shown: bool) -> None:
        self.total, self.cached, self.done, self.failed = total, cached, cached, 0
        self.start = self.logged = time.monotonic()
        self.shown = shown and cached < total
        self.terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def _text(self) -> str:
        spent, made = time.monotonic() - self.start, self.done - self.cached
        parts = [f"{self.done}/{self.total} runs"]
        if self.failed:
            parts.append(f"{self.failed} failed")
        parts.append(f"{_clock(spent)} so far")
        if made:
            parts.append(f"about {_clock(spent / made * (self.total - self.done))} left")
        return ", ".join(parts)

    def show(self) -> None:
        if self.shown and self.terminal:
            full = self.BAR * self.done // self.total
            line = f"[{'#' * full:-<{self.BAR}}] {self._text()}"
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r{line[: width - 1]}\033[K", end="", file=sys.stderr, flush=True)
        elif self.shown and time.monotonic() - self.logged >= self.LOG_EVERY_S:
            self.logged = time.monotonic()
            say("progress", self._text())

    def clear(self) -> None:
        if self.shown and self.terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
