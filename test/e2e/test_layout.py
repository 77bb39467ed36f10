# SPDX-License-Identifier: BSD-3-Clause
"""`make lint` refuses what goes against the layout."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, run


def layout(*files, status=1):
    return run(sys.executable, ROOT / "scripts/layout.py", *files, status=status).stderr


def add(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


@pytest.fixture
def tree():
    for folder in ("lib", "app", "bdev_cachessd"):
        shutil.copytree(ROOT / folder, folder)


@pytest.mark.parametrize(
    "folder, include, used",
    [
        ("lib/nand", '"ftl/ops.h"', "lib/ftl/ops.h"),
        ("lib/nand", '"cachessd/device.h"', "lib/include/cachessd/device.h"),
        ("lib/buffer", '"ftl/common/blocks.h"', "lib/ftl/common/blocks.h"),
        ("lib/buffer", '"../nand/nand.h"', "lib/nand/nand.h"),
        ("lib/buffer/flash", '"buffer/memory/memory.h"', "lib/buffer/memory/memory.h"),
        ("lib/policy/replace", "<buffer/buffer.h>", "lib/buffer/buffer.h"),
        ("lib/include/cachessd", '"base/util.h"', "lib/base/util.h"),
        ("lib/ssd", '"spdk/log.h"', "SPDK"),
        ("bdev_cachessd/nvme", '"base/util.h"', "lib/base/util.h"),
        ("app/cachessd", "<spdk/json.h>", "SPDK"),
        ("app/cachessd/common", '"fio/jobs.h"', "app/cachessd/fio/jobs.h"),
        ("app/cachessd/serve", '"replay/player.h"', "lib/replay/player.h"),
    ],
)
def test_an_include_against_the_layout_is_refused(tree, folder, include, used):
    source = add(f"{folder}/new.c", '#include <stdio.h>\n#include "cachessd/error.h"\n')
    layout(source, status=0)
    add(source, f"#include <stdio.h>\n#include {include}\n")
    (fault,) = layout(source).splitlines()
    assert fault.startswith(f"{source}:2: ") and f" may not use {used};" in fault


def test_a_new_folder_needs_a_row():
    assert "lib/new is not in the layout" in layout(add("lib/new/new.c", ""))


def test_a_circle_of_calls_is_refused():
    for caller, called in ("ab", "bc", "ca"):
        source = add(f"{caller}.c", f"void {called}(void); void {caller}(void) {{ {called}(); }}")
        run("cc", "-flto", "-c", source)
    layout("a.o", "b.o", status=0)
    fault = layout("a.o", "b.o", "c.o")
    assert "a.o uses b" in fault and "b.o uses c" in fault and "c.o uses a" in fault


def test_make_lint_is_what_refuses(tree):
    """The includes are checked first, before anything is compiled."""
    shutil.copy(ROOT / "Makefile", ".")
    Path("scripts").symlink_to(ROOT / "scripts")
    add("build/packages/lint", "")
    add("lib/base/new.h", '#include "ssd/device.h"\n')
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    refused = run("make", "-j1", "lint", env=environment, status=2).stderr
    assert "lib/base/new.h:1: lib/base may not use lib/ssd/device.h" in refused
