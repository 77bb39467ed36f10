# SPDX-License-Identifier: BSD-3-Clause
"""The bdev in an SPDK application that is built as the manual says."""

import os
import re
from pathlib import Path

import pytest
from harness import MIB, ROOT, run, wait_for
from nvme_host import Host
from test_examples import follow


def symbols(*args):
    return set(run("nm", "--defined-only", "--extern-only", "-j", *args).stdout.split())


@pytest.mark.polls
def test_it_runs_beside_spdks_own_ftl_and_loads_a_plug_in(target):
    page = (ROOT / "docs/rpc.md").read_text()
    follow(re.search(r"test_own_app.py.*?-->\n(```sh.*?```)", page, re.DOTALL)[1])
    assert any(name.startswith("ftl_") for name in symbols("my_app"))
    for name in symbols("build/bdev/bdev_cachessd.o"):
        assert name.startswith("bdev_cachessd_")

    app = target(program=Path("my_app").resolve(), idle=False)
    wait_for(lambda: app.out().endswith("ssd0 has 2097152 blocks\n"), "the drive")
    assert "bdev_ftl_create" in app.call("rpc_get_methods")
    assert "limit" in app.stats()["live"]

    run("cc", "-shared", "-fPIC", "-Ilib/include", "examples/plugin/runs.c", "-o", "runs.so")
    plugin = {"plugins": [str(Path("runs.so").resolve())], "scheme": "lru-runs"}
    app.call("bdev_cachessd_create", name="ssd1", options={"capacity": "64MiB"}, **plugin)
    app.export("ssd1")
    data = os.urandom(2 * MIB)
    with Host(app.port) as host:
        host.write(0, data)
        assert host.read(0, len(data)) == data
    assert app.stats("--bdev=ssd1")["buffer"]["bypassed"] > 0, "the plug-in keeps long runs out"
