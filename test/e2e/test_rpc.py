# SPDX-License-Identifier: BSD-3-Clause
"""cachessd_tgt as an ordinary SPDK app."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import GIB, MIB, ROOT, TWO_CORES, RpcError, refusal, run, spdk_dir, wait_for
from test_cli import BAD_SETTINGS


def rpc_py(target, *args, **kwargs):
    path = f"{ROOT / 'scripts/rpc'}:{spdk_dir() / 'python'}"
    command = ["/usr/bin/python3", spdk_dir() / "scripts/rpc.py", "-s", target.rpc]
    environment = os.environ | {"PYTHONPATH": path}
    return run(*command, "--plugin", "cachessd_rpc", *args, env=environment, **kwargs).stdout


def threads(target):
    return {thread["name"] for thread in target.call("thread_get_stats")["threads"]}


def test_the_plug_in_and_a_saved_configuration(target):
    first = target()
    create = ["bdev_cachessd_create", "a", "--preset=fast", "--scheme=rop", "--store=none"]
    assert rpc_py(first, *create, "--set=capacity=512MiB", "--set=block_size=4096") == "a\n"
    rpc_py(first, "bdev_cachessd_set_options", "--scheme=procache", "--set=procache.p=0.3")
    first.call("bdev_cachessd_create", name="b", options={"nand.channels": 4, "check": True})
    stats = json.loads(rpc_py(first, "bdev_cachessd_get_stats", "a"))
    assert stats["capacity_bytes"] == 512 * MIB
    assert stats["config"]["buffer.admit"] == "procache"
    assert stats["host"]["reads"] == 0, "the search for partitions must not count"
    for command in (["stats"], ["top", "--count=1"], ["set", "nand.read=1us"], ["power-cut"]):
        assert "give --bdev NAME (name, in an RPC) with one of a b" in refusal(
            *command, "--rpc", first.rpc
        )
    saved = rpc_py(first, "save_config")
    Path("saved.json").write_text(saved)

    second = target("--json", "saved.json")
    assert json.loads(rpc_py(second, "save_config")) == json.loads(saved)
    for name in "ab":
        assert second.stats("--bdev", name)["config"] == first.stats("--bdev", name)["config"]
    shapes = {b["name"]: (b["block_size"], b["num_blocks"]) for b in second.call("bdev_get_bdevs")}
    assert shapes == {"a": (4096, 512 * MIB // 4096), "b": (512, 8 * GIB // 512)}
    rpc_py(second, "bdev_cachessd_delete", "a")
    assert [bdev["name"] for bdev in second.call("bdev_get_bdevs")] == ["b"]


def test_bad_parameters_give_the_same_lines_and_leave_nothing(target):
    tgt = target()
    before = threads(tgt)
    cases = [({"options": dict([key.split("=")])}, why) for key, why in BAD_SETTINGS.items()]
    cases += [
        ({"store": "tape"}, "use ram"),
        ({"preset": 3}, "preset (string)"),
        ({"size": "1g"}, "unknown parameter 'size'"),
        ({"options": {"seed": [1]}}, "seed: give a string, a number or a boolean"),
        ({"plugins": ["gone.so"]}, "gone.so: No such file"),
    ]
    for params, why in cases:
        with pytest.raises(RpcError) as error:
            tgt.call("bdev_cachessd_create", name="a", record="run.csv", **params)
        assert why in str(error.value)
    with pytest.raises(RpcError, match=r"name \(string, required\)"):
        tgt.call("bdev_cachessd_create")
    assert (tgt.call("bdev_get_bdevs"), threads(tgt), os.listdir()) == ([], before, [])

    tgt.call("bdev_cachessd_create", name="a", preset="fast")
    tgt.call("bdev_null_create", name="other", num_blocks=8, block_size=512)
    with pytest.raises(RpcError, match="in use; choose another"):
        tgt.call("bdev_cachessd_create", name="other")
    with pytest.raises(RpcError, match="'other' is not a cachessd bdev; use one of a"):
        tgt.call("bdev_cachessd_delete", name="other")
    with pytest.raises(RpcError, match="name and uuid must be new"):
        uuid = tgt.call("bdev_get_bdevs", name="a")[0]["uuid"]
        tgt.call("bdev_cachessd_create", name="b", preset="fast", uuid=uuid)


def test_drives_take_the_reactors_in_turn(target):
    tgt = target("-m", f"[{TWO_CORES}]")
    for name in "ab":
        tgt.call("bdev_cachessd_create", name=name, preset="fast")
        tgt.call("bdev_cachessd_get_stats", name=name)
    for reactor in tgt.call("framework_get_reactors")["reactors"]:
        assert len({thread["name"] for thread in reactor["lw_threads"]} & set("ab")) == 1


def is_open(tgt, name):
    return any(
        path.resolve().name == name for path in Path(f"/proc/{tgt.process.pid}/fd").iterdir()
    )


def test_a_slow_start_holds_up_nothing_and_outlasts_a_stop(target):
    """The marker of unclean stops is a pipe, so the start lasts until the test opens it."""
    tgt = target()
    params = {"name": "a", "store": "file:drive.img", "options": {"capacity": "64MiB"}}
    tgt.call("bdev_cachessd_create", **params)
    tgt.call("bdev_cachessd_delete", name="a")
    saved = Path("drive.img.state").read_bytes()
    os.mkfifo("drive.img.running")
    with ThreadPoolExecutor() as pool:
        pool.submit(tgt.call, "bdev_cachessd_create", **params)
        try:
            wait_for(lambda: is_open(tgt, "drive.img"), "the start to begin")
            assert tgt.call("bdev_cachessd_create", name="b", options=params["options"]) == "b"
            with pytest.raises(RpcError, match="in use; choose another"):
                tgt.call("bdev_cachessd_create", name="a")
            tgt.process.send_signal(signal.SIGTERM)
        finally:
            Path("drive.img.running").write_text("")
        assert tgt.process.wait(60) == 0, tgt.log()
    assert sorted(os.listdir()) == ["drive.img", "drive.img.state"]
    assert Path("drive.img.state").read_bytes() != saved, "it ran, and was saved"


def test_a_slow_save_holds_up_nothing(target):
    """The new state is a pipe, so the save lasts until the test reads it, and then fails."""
    tgt = target()
    for name, store in (("a", "file:drive.img"), ("b", "ram")):
        tgt.call("bdev_cachessd_create", name=name, store=store, options={"capacity": "64MiB"})
    os.mkfifo("drive.img.state.new")
    with ThreadPoolExecutor() as pool:
        deleted = pool.submit(tgt.call, "bdev_cachessd_delete", name="a")
        try:
            wait_for(lambda: "a" not in threads(tgt), "the drive to stop")
            assert tgt.call("bdev_cachessd_get_stats")["capacity_bytes"] == 64 * MIB
            assert not deleted.done()
        finally:
            assert Path("drive.img.state.new").read_bytes()
        assert isinstance(deleted.exception(), RpcError)
    assert tgt.stop() == 1
