# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures: every test gets its own runtime folder, and whatever it serves is stopped after it."""

import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import Drive, Target

# In these files a drive comes from a fixture below, or not at all. Any other test runs alone.
DRIVELESS = {
    *("test_replay", "test_trace", "test_workloads", "test_plugin", "test_fairness"),
    *("test_sweep", "test_compare", "test_report", "test_reproduce"),
    *("test_docs", "test_policy_docs", "test_upstream", "test_golden"),
    *("test_instructions", "test_released_files", "test_released_names", "test_released_plugins"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem in DRIVELESS and not {"serve", "target"} & set(item.fixturenames):
            item.add_marker("driveless")


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A script's background job ignores SIGINT, and so would every program that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def runtime(monkeypatch, tmp_path):
    """A folder with a short path, since a socket's may have only 107 bytes."""
    folder = Path(tempfile.mkdtemp(prefix="cachessd-test-"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    monkeypatch.chdir(tmp_path)
    yield folder
    shutil.rmtree(folder)


def _launcher(kind, runtime):
    started = []

    def launch(*args, **kwargs):
        started.append(kind(runtime / f"{kind.__name__}{len(started)}", *args, **kwargs))
        started[-1].wait_until_ready()
        return started[-1]

    yield launch
    statuses = [each.stop() if each.process.returncode is None else 0 for each in started]
    for each, status in zip(started, statuses, strict=True):
        assert status == 0, each.log()


@pytest.fixture
def serve(runtime):
    """serve(*flags, sanitized=False) gives a Drive. It must stop cleanly."""
    yield from _launcher(Drive, runtime)


@pytest.fixture
def target(runtime):
    """target(*flags) gives a bare cachessd_tgt, under ASan. It must stop cleanly."""
    yield from _launcher(Target, runtime)
