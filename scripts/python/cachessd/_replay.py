# SPDX-License-Identifier: BSD-3-Clause
"""replay(). Only a policy in Python needs it to run in this process; any other gets its own."""

import io
import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cachessd_lab import binary, worker

from ._command import Error, Files, Options, device_words, flag_words, paths, several, tell
from ._policy import Policy
from ._result import Result

if TYPE_CHECKING:
    import pandas

Policies = type[Policy] | Sequence[type[Policy]]
NATIVE = ["time_ns", "op", "offset", "length", "stream"]


def _replay_apart(words: list[str]) -> worker.Outcome:
    started: list[subprocess.Popen[bytes]] = []
    try:
        outcome = worker.replay(str(binary()), words, None, None, started.append)
    finally:
        for process in started:  # after Ctrl-C it may still run
            process.kill()
            process.wait()
    if "error" in outcome:
        raise Error(outcome["error"], outcome["status"])
    return outcome


class _Plan:
    """A replay that can be run again, with the files that it keeps."""

    def __init__(self, traces: Any, words: list[str], flags: dict[str, Any]) -> None:
        self.traces = [self._save(traces)] if hasattr(traces, "to_csv") else paths(traces)
        self.words, self.flags = words, flags
        self.classes: list[type[Policy]] = []
        self.in_python = False

    @cached_property
    def folder(self) -> str:
        folder = tempfile.mkdtemp(prefix="cachessd-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no share in the folder."""
        return {name: value for name, value in vars(self).items() if name != "folder"}

    def _save(self, table: "pandas.DataFrame") -> str:
        if missing := [name for name in NATIVE[:-1] if name not in table]:
            raise Error(f"the frame lacks {', '.join(missing)}; give it {', '.join(NATIVE[:-1])}")
        path = f"{self.folder}/frame.csv"
        table[[name for name in NATIVE if name in table]].to_csv(path, index=False)
        return path

    def run(self, flags: dict[str, Any]) -> tuple[worker.Outcome, dict[str, Any]]:
        """With the instances of its policies in Python."""
        words = [*flag_words(self.flags | flags), "--", *self.traces]
        if not self.in_python:
            return _replay_apart(self.words + words), {}
        from ._host import Host
        from ._native import lib

        host = Host()
        chosen = host.choose(self.classes)
        host.call(lib.cachessd_cli_run, ["replay", "--json", *self.words, *chosen, *words])
        return {"data": host.printed, "notices": host.notices}, host.policies()


class Replay(Result):
    """A replay's results, and the tables behind them."""

    def __init__(self, plan: _Plan) -> None:
        outcome, policies = plan.run({})
        super().__init__(outcome["data"])
        self.notices: list[str] = outcome["notices"]
        self.policies = policies  # those in Python by name, as the run left them
        self._plan = plan
        self._latencies: str | None = plan.flags.get("latencies")

    def __getstate__(self) -> dict[str, Any]:
        """For pickle, as when a pool of processes returns it."""
        return vars(self) | {"policies": {}, "_latencies": None}

    def _log_again(self, name: str, **more: Any) -> str:
        plan, path = self._plan, f"{self._plan.folder}/{name}.csv"
        cure = f"run it again with {name}=FILE"
        if not all(map(os.path.isfile, plan.traces)):
            raise Error(f"the trace cannot be read a second time; {cure}")
        quiet: dict[str, Any] = dict.fromkeys(("latencies", "series", "window"))
        quiet |= {"timeline": os.devnull} if plan.flags.get("timeline") else {}
        outcome, _ = plan.run(quiet | {name: path} | more)
        if outcome["data"] != self.data:
            raise Error(f"a second run gave other results, so a file or a policy changed; {cure}")
        return path

    def requests(self) -> "pandas.DataFrame":
        """A row a request, with the columns of --latencies, in the order of the trace.

        Unless they were logged, the first call runs the replay again to log them.
        """
        import pandas

        self._latencies = self._latencies or self._log_again("latencies")
        return pandas.read_csv(self._latencies, index_col=0, dtype={"op": "category"}).sort_index()

    def series(self, window: str | int | None = None) -> "pandas.DataFrame":
        """A row for each `window`, a time or a number of requests. It runs the replay again."""
        import pandas

        return pandas.read_csv(self._log_again("series", window=window))


def replay(
    traces: "Files | pandas.DataFrame | None" = None,
    *,
    preset: str | None = None,
    config: Files | None = None,
    scheme: str | None = None,
    options: Options | None = None,
    plugins: Files | None = None,
    policy: Policies | None = None,
    **flags: Any,
) -> Replay:
    """Run traces or fio jobs through a new drive, in virtual time, as `cachessd replay` does.

    `options` are those of --set. `plugins` are .so or .py files to load, and `policy` is a class
    to use. Any other keyword is a flag: qd=8, warmup="20%", time_unit="us", explain=True, or
    job="rw=randread iodepth=32 runtime=1s".
    """
    plan = _Plan(traces, device_words(preset, config, scheme, plugins, options), flags)
    plan.classes = several(policy)
    plan.in_python = bool(plan.classes) or any(map(worker.is_python, paths(plugins)))
    if flags.get("latencies"):
        (flags["latencies"],) = paths(flags["latencies"])
    elif plan.in_python:  # whose policies may not bear a second run, and dwarf the log's cost
        flags["latencies"] = f"{plan.folder}/latencies.csv"
    result = Replay(plan)
    tell(result.notices)
    return result


def read_trace(traces: Files, **flags: Any) -> "pandas.DataFrame":
    """A trace of any format, as `cachessd trace convert` writes it. Keywords are its flags."""
    import pandas

    command = [str(binary()), "trace", "convert", *flag_words(flags), "--", *paths(traces)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    said = done.stderr.decode(errors="replace").splitlines()
    lines = [line.removeprefix("cachessd: ") for line in said]
    if done.returncode != 0:
        raise Error("".join(lines[-1:]).removeprefix("error: "), max(done.returncode, 1))
    tell(lines)
    return pandas.read_csv(io.BytesIO(done.stdout), comment="#", dtype={"op": "category"})
