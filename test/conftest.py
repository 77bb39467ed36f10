# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures: every test gets its own runtime folder, and whatever it serves is stopped after it."""

import os
import shutil
import signal
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import pytest
from harness import Drive, Target
from xdist.scheduler import LoadScopeScheduling

# Under PYTHONDONTWRITEBYTECODE, every lane would rewrite every test's assertions on every run.
sys.dont_write_bytecode = False

# Long files start early, so that no lane is left with one when the others have finished.
FIRST = ["test_harsh_cuts", "test_package", "test_boot", "test_reproduce", "test_examples"]
FIRST += ["test_record", "test_fio", "test_guest_rounds", "test_kernel_host", "test_robust"]
FIRST += ["test_sweep", "test_guest", "test_libvirt", "test_zns_guest", "test_fdp"]
FIRST += ["test_namespaces", "test_admin", "test_sweep_dask", "test_power_cut", "test_health"]
FIRST += ["test_data", "test_report", "test_plugin", "test_pip", "test_faults", "test_trace"]
GROUPS = "cachessd/groups"


def group(item):
    return "polls" if item.get_closest_marker("polls") else item.path.stem


def pytest_collection_modifyitems(config, items):
    ranks = {name: rank for rank, name in enumerate(["polls", *FIRST])}
    items.sort(key=lambda item: ranks.get(group(item), len(ranks)))
    # The process that hands out the tests knows only their names, and not their marks.
    if os.environ.get("PYTEST_XDIST_WORKER") == "gw0":
        config.cache.set(GROUPS, {item.nodeid: group(item) for item in items})


class Lanes(LoadScopeScheduling):
    """A lane takes one group at a time: all the tests that poll, or the rest of a file.

    xdist 3.8's own --dist=loadgroup ignores its groups under pytest 9.2.
    """

    @cached_property
    def groups(self):
        return self.config.cache.get(GROUPS, None)

    def _split_scope(self, nodeid):
        return self.groups[nodeid]


def pytest_xdist_make_scheduler(config, log):
    return Lanes(config, log)


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A script's background job ignores SIGINT, and so would every program that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def runtime(monkeypatch, tmp_path, request):
    """A folder with a short path, since a socket's may have only 107 bytes."""
    folder = Path(tempfile.mkdtemp(prefix="cachessd-test-"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    monkeypatch.chdir(tmp_path)
    if request.node.get_closest_marker("alone"):
        monkeypatch.delenv("CACHESSD_NAP")
    yield folder
    shutil.rmtree(folder)


def _launcher(kind, runtime, request):
    started = []
    alone = request.node.get_closest_marker("alone")

    def launch(*args, idle=not alone, **kwargs):
        if idle:
            args = ("--idle", *args)
        else:
            request.getfixturevalue("monkeypatch").delenv("CACHESSD_NAP", raising=False)
        started.append(kind(runtime / f"{kind.__name__}{len(started)}", *args, **kwargs))
        started[-1].wait_until_ready()
        return started[-1]

    yield launch
    statuses = [each.stop() if each.process.returncode is None else 0 for each in started]
    for each, status in zip(started, statuses, strict=True):
        assert status == 0, each.log()


@pytest.fixture
def serve(runtime, request):
    """serve(*flags, sanitized=False, idle=True) gives a Drive. It must stop cleanly."""
    yield from _launcher(Drive, runtime, request)


@pytest.fixture
def target(runtime, request):
    """target(*flags) gives a bare cachessd_tgt, under ASan. It must stop cleanly."""
    yield from _launcher(Target, runtime, request)
