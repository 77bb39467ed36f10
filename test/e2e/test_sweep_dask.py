# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd sweep --scheduler` on a real Dask cluster, in a network that has only a loopback."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import CACHESSD, ROOT, wait_for
from lab_harness import (
    LOOPBACK_UP,
    QUICK,
    SAMPLE,
    is_running,
    sample,
    started,
    sweep,
    trouble_plugin,
    waiting_replay,
)

ADDRESS = "tcp://127.0.0.1:8786"
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
HOLD_NETWORK = f"{LOOPBACK_UP}; print(flush=True); input()"
# By default each process of a cluster profiles itself, and wakes 150 times a second.
QUIET = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
}
# A worker sees neither cachessd, nor the lab, nor the folder "private".
HIDE = """
for each in "$1/build" "$1/scripts" ../private; do mount -t tmpfs none "$each"; done
shift
exec "$@"
"""


class Cluster:
    def __init__(self, stack):
        self.stack = stack
        holder = stack.enter_context(
            started("unshare", "-rn", sys.executable, "-c", HOLD_NETWORK, stdin=-1)
        )
        assert holder.stdout.readline(), holder.stderr.read()
        self.inside = ["nsenter", f"--target={holder.pid}", "-U", "-n", "--preserve-credentials"]
        os.mkdir("private"), os.mkdir("cluster")
        self.scheduler = self.start("scheduler", [], "scheduler", "--port=8786")
        hidden = ["unshare", "-m", "sh", "-ec", HIDE, "-", ROOT]
        flags = ["worker", ADDRESS, "--no-nanny", "--nthreads=1", "--local-directory=."]
        self.workers = [self.start(name, hidden, *flags) for name in "ab"]
        for name in "ab":
            wait_for(lambda n=name: "Registered to" in Path(f"{n}.log").read_text(), "a worker")
        # As for a user whose pip put Dask into the python3 on the PATH.
        path = f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"
        self.cachessd = [*self.inside, "env", path, CACHESSD]

    def start(self, name, within, *words):
        command = [*self.inside, *within, sys.executable, "-m", "dask", *words, *LOOPBACK]
        with open(f"{name}.log", "w") as log:
            return self.stack.enter_context(
                started(*command, stdout=log, stderr=log, cwd="cluster", env=os.environ | QUIET)
            )

    def sweep(self, *args, **kwargs):
        return sweep(*args, f"--scheduler={ADDRESS}", program=self.cachessd, **kwargs)

    def started(self, *args):
        return started(*self.cachessd, "sweep", *args, f"--scheduler={ADDRESS}")


@pytest.fixture
def cluster():
    with ExitStack() as stack:
        yield Cluster(stack)
        Path("cluster/go").touch()


def test_a_cluster_gives_the_same_results_and_survives_trouble(cluster):
    # Longer than a chunk, by its comments.
    Path("private/big.csv").write_text(SAMPLE.read_text() + f"#{'x' * 99}\n" * 90_000)
    shared = sample("shared.csv")
    plugin = trouble_plugin("private/trouble.so")
    grid = ["private/big.csv", shared, *plugin, "--schemes=flashy", "--seeds=4", *QUICK]
    there, here = cluster.sweep(*grid), sweep(*grid, "--out=here")
    for name in ("run", "results", "shares"):
        assert [run[name] for run in there] == [run[name] for run in here]
    assert len({run["worker"] for run in there}) == 2
    sent = {file.name for file in Path("cluster").rglob("cachessd/*") if "." not in file.name}
    assert sent == set(there[0]["sha256"].values()) and there[-1]["sha256"][shared] not in sent
    assert all(run["cached"] for run in sweep(*grid))

    python = [f"--plugin={ROOT}/examples/python/policies.py", "--schemes=lru,py-lru", "--limit=500"]
    in_c, in_python = cluster.sweep(shared, *python, *QUICK, "--out=python")
    assert in_python["results"]["buffer"] == in_c["results"]["buffer"]

    trouble_plugin("private/trouble.so", edition=2)
    few = [shared, *plugin, *QUICK]
    fine, crashed = cluster.sweep(*few, "--set=trouble.kind=none,crash", status=1)
    assert fine["results"]["policy"]["admit"]["edition"] == 2
    assert "the replay died: Killed (on tcp://127.0.0.1:" in crashed["error"]

    # Ctrl-C ends the replay on its worker.
    waits = [*few, "--set=trouble.kind=wait", "--out=waits"]
    with cluster.started(*waits) as client:
        replay = waiting_replay(Path("cluster"))
        client.send_signal(signal.SIGINT)
        assert "interrupted" in client.communicate(timeout=60)[1] and client.returncode == 130
    wait_for(lambda: not is_running(replay), "the replay's end", timeout=30)

    # A worker's run goes to the other when it dies, and nothing waits for a dead scheduler.
    with cluster.started(*waits) as client:
        replay = waiting_replay(Path("cluster"))
        parent = int(Path(f"/proc/{replay}/stat").read_text().split()[3])
        (worker,) = (each for each in cluster.workers if each.pid == parent)
        worker.kill()
        assert waiting_replay(Path("cluster")) != replay
        cluster.scheduler.kill()
        errors = client.communicate(timeout=60)[1]
    (error,) = (line for line in errors.splitlines() if not line.startswith("progress: "))
    assert client.returncode == 1 and "lost the Dask scheduler" in error
