# SPDX-License-Identifier: BSD-3-Clause
"""What `pip install` adds to pyproject.toml: the CLI and the library, built into the package."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

WORK = "build/pip"  # setuptools would take build/lib, which is make's
BUILT = ("bin/cachessd", "lib/cachessd/python.so", "lib/cachessd/python.h")


def links(*libraries: str) -> bool:
    compiler = shlex.split(f"{os.environ.get('CC', 'cc')} {os.environ.get('LDFLAGS', '')}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.c").write_text("int main(void) { return 0; }\n")
        command = [*compiler, f"{folder}/a.c", "-o", f"{folder}/a", *libraries]
        return (
            bool(shutil.which(command[0]))
            and not subprocess.run(command, capture_output=True).returncode
        )


def what_is_missing() -> str:
    if not shutil.which("make"):
        return "make"
    if not links():
        return "a C compiler"
    ask = ["make", "-s", "system-libraries"]
    wanted = subprocess.check_output(ask, stderr=subprocess.DEVNULL, text=True).split()
    missing = [] if links(*wanted) else [f"lib{each[2:]}" for each in wanted if not links(each)]
    return f"the development files of {', '.join(missing)}" if missing else ""


def make(folder: str) -> None:
    """Unlike plain make, this installs no system package, and no warning stops it."""
    if missing := what_is_missing():
        (packages,) = re.findall(r'\[cli\]="([^"]*)"', Path("scripts/deps/packages").read_text())
        sys.exit(
            f"cachessd: error: building needs {missing}; on Debian or Ubuntu run "
            f"`sudo apt install {' '.join(packages.split())}`, and then pip again"
        )
    words = [f"BUILD={folder}", f"--assume-old={folder}/packages/cli", "WARNINGS=", "replay"]
    if subprocess.run(["make", *words]).returncode != 0:
        sys.exit("cachessd: error: the build failed; the compiler's message is above")


class BuildWithLibrary(build_py):
    def run(self) -> None:
        if self.editable_mode:  # the package finds the checkout's own build
            make("build")
            return
        make(f"{WORK}/native")
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()
        tree = Path(self.build_lib, "cachessd/_built")
        files = {name: f"{WORK}/native/{name}" for name in BUILT}
        for name, source in (
            files | {"share/cachessd/lab/main.py": "scripts/python/main.py"}
        ).items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, tree / name)
        leavings = shutil.ignore_patterns("__pycache__", "*-results", "*.so")
        shutil.copytree("examples", tree / "share/cachessd/examples", ignore=leavings)


class Compiled(Distribution):
    def has_ext_modules(self) -> bool:
        """So that a wheel names its platform."""
        return True


setup(
    cmdclass={"build_py": BuildWithLibrary},
    distclass=Compiled,
    options={"build": {"build_base": WORK}},
)
