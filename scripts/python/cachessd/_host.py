# SPDX-License-Identifier: BSD-3-Clause
"""The CLI's code inside this process, where it can load policies that are written in Python."""

import errno
import json
import os
import signal
import sys
import threading
import types
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cachessd_lab.console import say

from ._command import Error
from ._faults import Faults, describe
from ._native import ffi, lib, string, text
from ._policy import Policy
from ._table import Table

_ONE_AT_A_TIME = threading.RLock()


class _Refused(Exception):
    """A fault of a plug-in as a whole, where any other exception has a line."""


def _classes_in(path: str) -> list[type[Policy]]:
    """Run a file afresh. Like a script, it may import the modules beside it."""
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise _Refused(f"{error.strerror}; give the path of a .py file") from None
    if b"\0" in source:
        raise _Refused("this is not plain text; save the file as UTF-8")
    if (folder := os.path.dirname(path)) not in sys.path:
        sys.path.append(folder)
    module = types.ModuleType(f"cachessd_plugin_{Path(path).stem}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    classes = [
        each
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Policy) and hasattr(each, "kind")
        if each.__module__ == module.__name__ and not each.__name__.startswith("_")
    ]
    if not classes:
        raise _Refused("it has no policies; derive a class from one such as cachessd.Prefetcher")
    return list(dict.fromkeys(classes))


class Host:
    """A struct cli_host. It must outlive whatever it has loaded policies into."""

    def __init__(self, captures: bool = True) -> None:
        self.faults = Faults()
        self._tables: dict[str, list[Table]] = {}  # by plug-in
        self._errors: list[str] = []
        self.notices: list[str] = []
        self.printed: Any = None
        self.c = ffi.new("struct cli_host *")
        self._callbacks = [self._offer("load_plugin", -errno.EINVAL)]
        if captures:
            self._callbacks += map(self._offer, ("say", "print_json", "carry_on"))

    def _offer(self, name: str, rc: int | None = None) -> Any:
        ctype, method = ffi.typeof(getattr(self.c, name)), getattr(self, f"_{name}")
        callback = ffi.callback(ctype, method, error=rc, onerror=self.faults.keep_ours)
        setattr(self.c, name, callback)
        return callback

    def _say(self, kind: Any, line: Any) -> None:
        if text(kind) == "error":
            self._errors.append(text(line))
        else:
            self.notices.append(f"{text(kind)}: {text(line)}")

    def _print_json(self, printed: Any) -> None:
        self.printed = json.loads(text(printed))

    def _carry_on(self) -> bool:
        """Running any Python is what lets Ctrl-C be heard."""
        return self.faults.first is None

    def _add(self, config: Any, name: str, error: Any) -> None:
        if name not in self._tables:
            self._tables[name] = [Table(cls, self.faults) for cls in _classes_in(name)]
        abi = lib.CACHESSD_POLICY_ABI | ffi.sizeof("struct cachessd_policy") << 32
        rows = [(table.c, abi) for table in self._tables[name]]
        entries = ffi.new("struct cachessd_policy_entry[]", rows)
        table = ffi.new("struct cachessd_policy_table *", (entries, entries + len(rows)))
        if lib.cachessd_config_add_policies(config, string(name), table, error) != 0:
            raise _Refused(text(error.message))

    def _load_plugin(self, config: Any, path: Any, error: Any) -> int:
        given = text(path)
        name = given if given in self._tables else os.path.realpath(given)
        try:
            self._add(config, name, error)
            return 0
        except _Refused as refusal:
            why = f"plug-in {given}: {refusal}"
        except BaseException as raised:
            why = f"plug-in {describe(raised, name)}"
            self.faults.keep(raised, why)
        lib.cachessd_error_set(error, b"%s", string(why))
        return -errno.EINVAL

    def choose(self, classes: Iterable[type[Policy]]) -> list[str]:
        """The flags that load these policies and put them to use."""
        words = []
        for cls in classes:
            if not (isinstance(cls, type) and issubclass(cls, Policy) and hasattr(cls, "kind")):
                raise Error(
                    f"policy: {cls!r} will not do; give a class, not an instance, "
                    "that derives from one such as cachessd.Prefetcher"
                )
            name = f"<{cls.__name__}>.py"
            (table,) = self._tables.setdefault(name, [Table(cls, self.faults)])
            if table.cls is not cls:
                raise Error(f"policy: two classes are called {cls.__name__}; rename one")
            words += [f"--plugin={name}", f"--set={table.chosen_by}={table.name}"]
        return words

    def policies(self) -> dict[str, Any]:
        """The latest instance of each policy, by its name."""
        tables = (table for each in self._tables.values() for table in each)
        return {table.name: table.latest for table in tables if table.latest is not None}

    def status_of(self, function: Any, words: Sequence[str] | None, *more: Any) -> int:
        """Make one of the calls of host.h, with `words` for its argc and argv."""
        kept = [string(word) for word in words or ()]
        argv = () if words is None else (len(kept), ffi.new("char *[]", [*kept, ffi.NULL]))
        with _ONE_AT_A_TIME:
            return int(function(self.c, *argv, *more))

    def call(self, function: Any, words: Sequence[str] | None, *more: Any) -> None:
        """The same, with an exception if it fails. Afterwards `notices` has this call's."""
        self._errors, self.notices = [], []
        status = self.status_of(function, words, *more)
        self.faults.check()
        if status != 0:
            raise Error(self._errors[0], status)


def main(argv: list[str]) -> int:
    """`cachessd ARGV`, which has met a plug-in in Python. Signals end it as they do the CLI."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout = sys.stderr  # so that a policy's print() does not spoil the results
    host = Host(captures=False)
    status = host.status_of(lib.cachessd_cli_run, argv)
    if status == 0 and host.faults.first is not None:  # in `fini`
        say("error", host.faults.message)
        return 1
    return status
