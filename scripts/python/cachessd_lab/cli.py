# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd COMMAND ARGS` calls main(ARGS) in the module of that name."""

import importlib
import os
import signal
import sys

from .console import EXIT_FAILURE, LabError, notice, say
from .engine import Interrupted
from .places import NO_CFFI, need


def _run(command: str, arguments: list[str]) -> int:
    module = "importer" if command == "import" else command  # which is a keyword
    status: int = importlib.import_module(f"{__package__}.{module}").main(arguments)
    sys.stdout.flush()
    return status


def _host(argv: list[str]) -> int:
    """A command of the CLI's own has met a plug-in in Python, and starts again in here."""
    try:
        need("cffi", NO_CFFI)
        return int(importlib.import_module("cachessd._host").main(argv))
    except LabError as error:
        say("error", str(error))
        return error.status


def main(argv: list[str]) -> int:
    if argv[0] == "--host":
        return _host(argv[1:])
    ending = signal.SIGINT

    def end(number: int, frame: object) -> None:
        nonlocal ending
        ending = signal.Signals(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, end)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, end)
    try:
        return _run(argv[0], argv[1:])
    except LabError as error:
        say("error", str(error))
        return error.status
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt, Interrupted):
            notice(f"interrupted: {interrupt}, and the same command carries on")
        return 128 + ending
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say("error", f"{error.filename or 'cannot write the output'}: {error.strerror}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_FAILURE
