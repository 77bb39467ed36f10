# SPDX-License-Identifier: BSD-3-Clause
"""`pip install` from a git URL, used with the checkout hidden and nothing on the PATH."""

import os
import shutil
import sys
from pathlib import Path

from harness import ROOT, run
from test_package import HIDE, clone

PIP = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index"]
USE = """
import cachessd, cachessd_lab
examples = cachessd_lab.examples()
trace, plugin = examples / "sample.csv", examples / "python/policies.py"
play = {"options": {"capacity": "1GiB", "buffer.size": "1MiB"}, "limit": 500}
result = cachessd.replay(trace, **play)
assert len(result.requests()) == 500
assert cachessd.replay(trace, plugins=plugin, scheme="py-lru", **play)["nand"] == result["nand"]
(other,) = cachessd_lab.execute(
    [cachessd_lab.Run(trace, "py-lru", None, play["options"], ["--limit=500"], [plugin])]
)
assert other["nand"] == result["nand"], other
"""


def test_it_installs_and_works_alone(tmp_path):
    checkout = clone(tmp_path)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    environment |= {"CFLAGS": "-O0", "CC": f"{ROOT}/scripts/deps/cached cc"}
    # With make's own warnings, the objects are those that test_package.py has put in ccache.
    ask = ["make", "-s", "--eval=warnings:; @echo $(WARNINGS)", "warnings"]
    environment["CPPFLAGS"] = run(*ask, cwd=checkout, env=environment).stdout.strip()
    run(*PIP, "--target=site", f"git+file://{checkout}", env=environment, timeout=900)
    assert Path("site/cachessd/py.typed").exists()

    alone = ["unshare", "-rm", "sh", "-ec", HIDE, "-", checkout, ROOT, "env", "-i", "PATH="]
    alone += [f"PYTHONPATH={tmp_path}/site", "CACHESSD_CACHE=cache", sys.executable]
    run(*alone, "-c", USE)
    assert run(*alone, "-m", "cachessd", "--version").stdout.startswith("cachessd ")


def test_a_missing_library_gets_one_message_and_nothing_is_installed():
    for name in ("setup.py", "pyproject.toml", "Makefile", "scripts/deps/packages"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, name)
    Path("scripts/python/cachessd").mkdir(parents=True)
    Path("scripts/python/cachessd/__init__.py").touch()
    Path("cc").write_text('case "$*" in *-linih*) exit 1;; esac; exec cc "$@"')
    done = run(
        sys.executable, "setup.py", "-q", "build", env=os.environ | {"CC": "sh cc"}, status=1
    )
    assert done.stderr.startswith(
        "cachessd: error: building needs the development files of libinih;"
    )
    assert "libinih-dev" in done.stderr and len(done.stderr.splitlines()) == 1
    assert not Path("build/pip/native").exists()
