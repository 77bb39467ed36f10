# SPDX-License-Identifier: BSD-3-Clause
"""Where the rest of the product is, in a checkout and in an installed tree."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from .console import EXIT_FAILURE, LabError
from .worker import environment

_LAB = Path(__file__).resolve().parents[1]
NO_CFFI = (
    "a policy in Python needs cffi; `apt install python3-cffi`, or `pip install cffi`, "
    "or `make lab` in the checkout"
)


def binary() -> Path:
    """The cachessd that started us; or else pip's, the checkout's, the installed or the PATH's."""
    folders = ("cachessd/_built", "../../build", "../../..")
    beside = [_LAB / folder / "bin/cachessd" for folder in folders]
    for path in (os.environ.get("CACHESSD_BINARY"), *beside, shutil.which("cachessd")):
        if path and os.path.isfile(path):
            return Path(path).resolve()
    raise LabError("cachessd is not built, nor on the PATH; run `make replay`", EXIT_FAILURE)


def examples() -> Path:
    """The folder with sample.csv and traces/."""
    folder = binary().parents[1] / "share/cachessd/examples"
    if not folder.is_dir():
        raise LabError(f"{folder} is missing; install cachessd again", EXIT_FAILURE)
    return folder.resolve()


def default_cache() -> Path:
    """Where finished runs are kept, unless the caller has a place for them."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("CACHESSD_CACHE") or Path(home, "cachessd"), "runs")


def query(*words: str | Path) -> Any:
    """What `cachessd WORDS --json` prints. Its refusal is raised as a LabError."""
    done = subprocess.run(
        [binary(), *words, "--json"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=environment(),
    )
    if done.returncode != 0:
        lines = done.stderr.splitlines() or [f"`cachessd {words[0]}` died"]
        raise LabError(lines[-1].removeprefix("cachessd: error: "), max(done.returncode, 1))
    return json.loads(done.stdout)


def need(module: str, missing: str) -> None:
    """Make sure of an optional module, or raise `missing`.

    pip installs for the python3 on the PATH and apt for the system's, which starts the command.
    So unless the user chose one, the command starts again under the first if that has the module.
    """
    other = shutil.which("python3")
    if other and other != sys.executable and not os.environ.get("CACHESSD_PYTHON"):
        test = f"import sys, tomllib, importlib.util as u; sys.exit(not u.find_spec({module!r}))"
        if subprocess.run([other, "-P", "-c", test], capture_output=True).returncode == 0:
            os.execve(other, [other, *sys.argv], os.environ | {"CACHESSD_PYTHON": other})
    if importlib.util.find_spec(module) is None:
        raise LabError(missing, EXIT_FAILURE)
