# SPDX-License-Identifier: BSD-3-Clause
"""sweep(): `cachessd sweep`, with its results.csv as a frame."""

import io
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cachessd_lab import binary, default_cache, query
from cachessd_lab.cache import make_folder
from cachessd_lab.runs import Value
from cachessd_lab.worker import environment

from ._command import Error, File, Files, flag_words, paths, setting, several, tell, value_text

if TYPE_CHECKING:
    import pandas

TEXT_COLUMNS = ("trace", "scheme", "status", "caveats", "run", "error")


def _settings(options: Mapping[str, Any], plugins: list[str]) -> list[str]:
    rows = query("options", *plugins) if options else []
    lists = {row["name"] for row in rows if row["type"] in ("times", "shares")}
    of_jobs = {key.lower() for key in options if key.lower().startswith("job.")}
    return [
        f"--set={setting(key, values, ';' if key.lower() in lists | of_jobs else ',')}"
        + ";" * (key.lower() in of_jobs)  # so that a lone "4k,64k" stays whole
        for key, values in options.items()
    ]


def _joined(keyword: str, given: Any) -> Any:
    """A list varies a flag. Each job is a flag of its own, as each trace is an argument."""
    if keyword == "job" or isinstance(given, bool | None):
        return given
    return ",".join(map(value_text, several(given)))


def _run(words: list[str], folder: File) -> str:
    command = [str(binary()), "sweep", "--csv", f"--out={os.fspath(folder)}", *words]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(), errors="replace", **pipes) as process:
        try:
            out, err = process.communicate()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGTERM)  # on which it keeps the runs that have finished
            process.communicate()
            raise
    lines = [line.removeprefix("cachessd: ") for line in err.splitlines()]
    if not out:
        why = "".join(lines[-1:]).removeprefix("error: ") or "the sweep died"
        raise Error(why, max(process.returncode, 1))
    tell(
        line for line in lines[:-1] if not line.startswith("progress: ")
    )  # the last names `folder`
    return str(out)


def sweep(
    traces: Files | None = None,
    *,
    schemes: str | Iterable[str] | None = None,
    options: Mapping[str, Value | Iterable[Value]] | None = None,
    plugins: Files | None = None,
    out: File | None = None,
    **flags: Any,
) -> "pandas.DataFrame":
    """Replay each trace under each scheme, at each combination of values, on all cores.

    A list of values varies an option or a flag, such as qd=[1, 8]. The frame has a row a run; one
    that failed has an `error`. `out` is a folder for `cachessd report`. Finished runs are kept
    there, or else in the user's cache, and are not made again.
    """
    import pandas

    if "policy" in flags:
        raise Error("a sweep's runs are other processes; put the class in a file for `plugins`")
    loads = flag_words({"plugin": paths(plugins)})
    words = flag_words({k: _joined(k, v) for k, v in ({"schemes": schemes} | flags).items()})
    words += [*loads, *_settings(options or {}, loads), *paths(traces)]
    with tempfile.TemporaryDirectory(prefix="cachessd-") as scratch:
        if out is None:
            make_folder(default_cache())
            Path(scratch, "runs").symlink_to(default_cache().absolute())
        table = io.StringIO(_run(words, scratch if out is None else out))
    text: dict[Any, Any] = dict.fromkeys(TEXT_COLUMNS, str)
    return pandas.read_csv(table, dtype=text, keep_default_na=False, na_values=[""])
