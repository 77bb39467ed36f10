# SPDX-License-Identifier: BSD-3-Clause
"""A target on one core and spdk_nvme_perf or fio on another."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from .report import CACHESSD, ROOT, SETTINGS, in_turn

NQN = "nqn.2026-12.io.cachessd:ssd0"

T = TypeVar("T")


@dataclass
class Run:
    iops: float
    mean_us: float
    min_us: float
    median_us: float  # these two are 0 unless they were asked for
    p99_us: float


def call(path: Path, method: str, **params: Any) -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(json.dumps(request | ({"params": params} if params else {})).encode())
        reply = json.loads(connection.makefile().readline())
    if "error" in reply:
        sys.exit(f"{method} failed: {reply['error']['message']}")
    return reply["result"]


def threads_busy_ns(path: Path) -> list[tuple[str, float]]:
    """Each thread's name, and the time that SPDK has counted it as busy."""
    stats = call(path, "thread_get_stats")
    return [(each["name"], 1e9 * each["busy"] / stats["tick_rate"]) for each in stats["threads"]]


class Rig:
    """`cachessd serve`. A baseline bdev takes the drive's place in the same target."""

    def __init__(self, process: subprocess.Popen[str], folder: Path, port: str) -> None:
        self.process, self.folder, self.port = process, folder, port

    def call(self, method: str, **params: Any) -> Any:
        return call(self.folder / "rpc", method, **params)

    def stats(self, reset: bool = False) -> Any:
        return self.call("bdev_cachessd_get_stats", reset=reset)

    def busy_ns(self) -> float:
        return sum(busy for _, busy in threads_busy_ns(self.folder / "rpc"))

    def export(self, bdev: str) -> None:
        """Put `bdev` in place of the drive, which is deleted so that it costs nothing."""
        self.call("nvmf_subsystem_remove_ns", nqn=NQN, nsid=1)
        self.call("bdev_cachessd_delete", name="ssd0")
        self.call("nvmf_subsystem_add_ns", nqn=NQN, namespace={"bdev_name": bdev})

    def export_malloc(self, size_bytes: int) -> None:
        self.export(self.call("bdev_malloc_create", num_blocks=size_bytes // 512, block_size=512))

    def target_proc(self) -> Path:
        """The target's folder in /proc."""
        pid = self.process.pid
        return Path("/proc", Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])

    def pause(self) -> None:
        """Stop the target, so that another can have its core."""
        os.kill(int(self.target_proc().name), signal.SIGSTOP)

    def resume(self) -> None:
        os.kill(int(self.target_proc().name), signal.SIGCONT)

    def target_memory(self, field: str) -> int:
        """A line of the target's /proc status, in bytes."""
        found = re.search(rf"{field}:\s*(\d+) kB", (self.target_proc() / "status").read_text())
        assert found
        return int(found[1]) * 1024

    def fio_command(self, *args: str, via: str = "vfio-user") -> list[str]:
        ours = [str(CACHESSD), "fio", "--rpc", str(self.folder / "rpc"), "--via", via]
        return [*ours, "--", "--output-format=json", *args]

    def fio(self, *args: str, via: str = "vfio-user") -> list[Any]:
        """The jobs of fio's report, which must all have succeeded."""
        command = self.fio_command(*args, via=via)
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
        return fio_jobs(done.stdout)

    def perf(self, workload: str, *flags: str, tcp: bool = False, size: int = 4096) -> Run:
        """Depth 128 for --run-seconds, unless `flags` say otherwise."""
        spdk = Path((ROOT / "build/spdk-dir").read_text().strip())
        place = (
            f"trtype:TCP adrfam:IPv4 traddr:127.0.0.1 trsvcid:{self.port}"
            if tcp
            else f"trtype:VFIOUSER traddr:{self.folder / 'vfio'}"
        )
        command = [str(spdk / "build/bin/spdk_nvme_perf"), "--no-huge", "-s", "512"]
        command += ["-c", f"[{min(os.sched_getaffinity(0))}]", "-r", f"{place} subnqn:{NQN}"]
        command += ["-o", str(size), "-w", workload, "-q", "128"]
        command += ["-t", str(SETTINGS.run_seconds), *flags]
        environment = os.environ | {"RUNTIME_DIRECTORY": str(self.folder)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
        # It exits with 0 when it cannot connect, so only its output counts.
        total = re.search(r"^Total\s*:" + r"\s+([\d.]+)" * 4, done.stdout, re.M)
        if total is None or float(total[1]) == 0:
            sys.exit(f"spdk_nvme_perf measured nothing:\n{done.stdout}{done.stderr}")
        found = (re.search(rf"{share}\.0+% :\s*([\d.]+)us", done.stdout) for share in (50, 99))
        median, p99 = (float(each[1]) if each else 0 for each in found)
        return Run(float(total[1]), float(total[3]), float(total[4]), median, p99)

    def fill(self, size_bytes: int, tcp: bool = False) -> None:
        """Write every block once."""
        count = str(size_bytes // 65536)
        self.perf("write", "-q", "16", "-t", "120", "--number-ios", count, tcp=tcp, size=65536)


def fio_jobs(output: str) -> list[Any]:
    jobs: list[Any] = json.loads(output[output.index("{") :])["jobs"]
    if any(job["error"] for job in jobs):
        sys.exit(f"fio met an error:\n{output}")
    return jobs


class Turns(ExitStack):
    """Targets that share a core. All stay up, so that their runs can follow each other closely."""

    def __init__(self) -> None:
        super().__init__()
        self.rigs: dict[str, Rig] = {}

    def add(self, name: str, starting: AbstractContextManager[Rig]) -> None:
        rig = self.rigs[name] = self.enter_context(starting)
        rig.pause()
        self.callback(rig.resume)

    def run(self, name: str, work: Callable[[Rig], T]) -> T:
        self.rigs[name].resume()
        result = work(self.rigs[name])
        self.rigs[name].pause()
        return result

    def medians(self, rounds: int, measure: Callable[[Rig], float]) -> dict[str, float]:
        turns = (partial(self.run, name, measure) for name in self.rigs)
        return dict(zip(self.rigs, in_turn(rounds, *turns), strict=True))


@contextmanager
def serve(*flags: str, tcp: bool = False) -> Iterator[Rig]:
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("the live benchmarks need two cores")
    with tempfile.TemporaryDirectory(prefix="cachessd-bench-") as name:
        folder = Path(name)
        place = ["--tcp", "127.0.0.1:0"] if tcp else ["--vfio-user", str(folder / "vfio")]
        command = [str(CACHESSD), "serve", "--rpc", str(folder / "rpc"), *place, *flags]
        command += ["--cores", str(max(os.sched_getaffinity(0)))]
        with (
            open(folder / "log", "w") as log,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
        ):
            try:
                assert process.stdout
                message = ""
                while "Ctrl-C" not in message:
                    if not (line := process.stdout.readline()):
                        sys.exit(f"serve failed: {(folder / 'log').read_text()}")
                    message += line
                port = re.search(r" -s (\d+) ", message)
                yield Rig(process, folder, port[1] if port else "")
            finally:
                process.terminate()
