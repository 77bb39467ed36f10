# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd COMMAND ARGS` calls main(ARGS) in the module of that name."""

import importlib
import os
import signal
import sys

from .console import EXIT_FAILURE, LabError, notice, say
from .engine import Interrupted


def _run(command: str, arguments: list[str]) -> int:
    module = "importer" if command == "import" else command  # which is a keyword
    status: int = importlib.import_module(f"{__package__}.{module}").main(arguments)
    sys.stdout.flush()
    return status


def main(argv: list[str]) -> int:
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
