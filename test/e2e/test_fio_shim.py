# SPDX-License-Identifier: BSD-3-Clause
"""Inside fio, the shim refuses whatever would leave the drive, with no help from our parser."""

import os
from pathlib import Path

import pytest
from harness import MIB, ROOT, run

PRECIOUS = b"precious" * 1024
LIBRARIES = ROOT / "build/lib/cachessd"
JOB = "[global]\nrw=write\nsize=8k\n[good]\nfilename=drive\n[bad]\n"


@pytest.fixture
def fio():
    """As `cachessd fio` starts it, but the jobs reach it unread. No file may appear or change."""
    Path("data").mkdir()
    for name in ("drive", "data/victim"):
        Path(name).write_bytes(PRECIOUS)
    folder, state = os.open(LIBRARIES, os.O_RDONLY), os.memfd_create("state")
    os.ftruncate(state, 4096)

    def start(text, *flags, libraries=("spdk_bdev", "fio_shim"), status=2):
        Path("job.fio").write_text(text)
        forced = ["--ioengine=spdk_bdev", "--thread=1", "--replay_redirect=drive"]
        command = ["fio", f"--cachessd-shim={state},{MIB}", *forced, *flags, "job.fio"]
        preload = " ".join(f"/proc/self/fd/{folder}/{name}" for name in libraries)
        environment = os.environ | {"LD_PRELOAD": preload, "RUNTIME_DIRECTORY": "/proc"}
        return run(*command, env=environment, pass_fds=(folder, state), status=status).stderr

    yield start
    os.close(folder)
    os.close(state)
    left = {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    kept = {name: data for name, data in left.items() if not name.endswith(".fio")}
    assert kept == {"drive": PRECIOUS, "data/victim": PRECIOUS}


def test_a_job_that_would_leave_the_drive_is_refused(fio):
    Path("inner.fio").write_text("ioengine=psync\nfilename=data/victim\n")
    for lines, option in [
        ("include=inner.fio", "ioengine"),
        ("ioengine=mmap\nfilename=drive\nthread=0\ncreate_serialize=0", "ioengine"),
        ("filename=drive:data/victim", "filename"),
        ("filename=victim\ndirectory=data", "directory"),
        ("opendir=data", "opendir"),
        ("read_iolog=inner.fio\nreplay_redirect=data/victim", "replay_redirect"),
        ("filename=drive\nunlink=1", "unlink"),
        ("filename=drive\nunlink_each_loop=1", "unlink_each_loop"),
        ("filename=drive\nmem=mmap:data/victim", "iomem"),
        ("filename=drive\nexec_prerun=touch made", "exec_prerun"),
        ("filename=drive\nexec_postrun=touch made", "exec_postrun"),
    ]:
        assert f"job bad: {option} could reach" in fio(JOB + lines), lines


def test_so_are_such_flags_and_runs_with_no_job_for_spdk(fio):
    alone = "[global]\nioengine=psync\n[a]\nrw=write\nfilename=data/victim"
    assert "job a: ioengine" in fio(alone)
    assert "trigger-file could reach" in fio(JOB + "filename=drive", "--trigger-file=data/victim")
    for mode in ("client", "server"):
        assert f"remove --{mode}" in fio(JOB, f"--{mode}=sock:{Path.cwd()}/socket")


def test_offloading_is_refused_since_it_would_hang(fio):
    assert "io_submit_mode=offload; remove" in fio(JOB + "filename=drive\nio_submit_mode=offload")


def test_a_job_cannot_configure_spdk(fio):
    """Its configuration would make the drive a file. Here none is forced, so SPDK has none."""
    bdev = '{"method": "bdev_aio_create", "params": {"name": "drive", "filename": "data/victim"}}'
    Path("aio.fio").write_text(f'{{"subsystems": [{{"subsystem": "bdev", "config": [{bdev}]}}]}}')
    for option in ("spdk_conf", "spdk_json_conf"):
        job = f"[a]\nrw=write\nfilename=drive\n{option}=aio.fio"
        assert "No configuration file" in fio(job, status=22)


def test_without_the_shim_fio_does_not_start(fio):
    job = "[a]\nrw=write\nioengine=psync\nfilename=data/victim"
    assert "unrecognized option" in fio(job, libraries=["spdk_bdev"], status=1)
