# SPDX-License-Identifier: BSD-3-Clause
"""image import, export and clone: the bytes, the model, and what cannot go wrong."""

import gzip
import lzma
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    GIB,
    KIB,
    MIB,
    ROOT,
    SANITIZED,
    SMALL,
    cachessd,
    refusal,
    run,
    sets,
    wait_for,
)
from nvme_host import Host


def make_image(path, size, pieces):
    with open(path, "wb") as image:
        image.truncate(size)
        for offset, data in pieces.items():
            image.seek(offset)
            image.write(data)


def noise(length):
    return random.Random(length).randbytes(length)


def disk_bytes(path):
    return os.stat(path).st_blocks * 512


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_the_bytes_go_in_and_out_sparsely():
    size = 70 * MIB + 700
    pieces = {0: noise(512), MIB - 9: noise(3 * MIB), 9 * MIB: bytes(16 * MIB), size - 1: b"!"}
    pieces[10 * MIB + 4095] = b"in the zeros"
    make_image("os.raw", size, pieces)
    done = cachessd("image", "import", "os.raw", "file:drive.img")
    assert done.stdout == "drive.img is a drive of 71MiB, with 3.0 MiB of data\n"
    cachessd("image", "export", "drive.img", "out.raw")
    assert Path("out.raw").read_bytes() == Path("os.raw").read_bytes().ljust(71 * MIB, b"\0")
    assert max(disk_bytes("drive.img"), disk_bytes("out.raw")) < 4 * MIB
    assert sorted(os.listdir()) == ["drive.img", "drive.img.state", "os.raw", "out.raw"]
    assert os.stat("drive.img").st_mode & 0o077 == 0


def test_holes_are_not_read():
    """Reading these terabytes would outlast the time limit."""
    make_image("os.raw", 2048 * GIB, {2048 * GIB - 4: b"last"})
    flags = sets("nand.page_size=32KiB ftl.precondition=none")
    run(ROOT / "build/bin/cachessd", "image", "import", "os.raw", "drive.img", *flags)
    cachessd("image", "export", "file:drive.img", "out.raw")
    with open("out.raw", "rb") as image:
        image.seek(-5, os.SEEK_END)
        assert (image.read(), image.tell()) == (b"\0last", 2048 * GIB)


def test_imported_data_is_on_flash_and_holes_are_not(serve):
    data = noise(2 * MIB)
    make_image("os.raw", 20 * MIB, {MIB: data, 8 * MIB: bytes(MIB)})
    cachessd("image", "import", "os.raw", "drive.img", *sets(SMALL + "ftl.precondition=none"))
    drive = serve("--store=file:drive.img")
    assert drive.log() == ""
    with Host(drive.port) as host:
        for offset in range(0, len(data), 64 * KIB):
            assert host.read(MIB + offset, 64 * KIB) == data[offset : offset + 64 * KIB]
        stats = drive.stats()
        assert (stats["nand"]["reads"], stats["ftl"]["unmapped_reads"]) == (512, 0)
        for offset in (0, 8 * MIB, 40 * MIB):
            assert host.read(offset, 4 * KIB) == bytes(4 * KIB)
    stats = drive.stats()
    assert (stats["nand"]["reads"], stats["ftl"]["unmapped_reads"]) == (512, 3)
    assert (stats["capacity_bytes"], stats["lifetime"]["write_bytes"]) == (64 * MIB, len(data))
    assert stats["lifetime"]["unsafe_shutdowns"] == 0 and "failure" not in stats


def test_a_clone_is_the_same_aged_drive_and_runs_beside_its_original(serve):
    make_image("os.raw", 48 * MIB, {0: noise(40 * MIB)})
    flags = ["--scheme=arc", *sets(SMALL + "ftl.precondition=steady")]
    cachessd("image", "import", "os.raw", "aged.img", *flags)
    before = files()
    cachessd("image", "clone", "file:aged.img", "file:twin.img")
    after = files()
    assert after.pop("twin.img") == before["aged.img"]
    state, original = after.pop("twin.img.state"), before["aged.img.state"]
    assert after == before
    checksum = 136 + int.from_bytes(original[132:136], "little")
    for part in (slice(24), slice(40, checksum), slice(checksum + 4, None)):
        assert state[part] == original[part]

    drives = [serve(f"--store=file:{name}.img") for name in ("aged", "twin")]
    first, second = (drive.stats() for drive in drives)
    assert first["ftl"]["erase_max"] > 0 and first["config"]["buffer.replace"] == "arc"
    assert (first["ftl"], first["config"]) == (second["ftl"], second["config"])
    assert first["lifetime"]["power_cycles"] == second["lifetime"]["power_cycles"]
    uuids = [drive.call("bdev_get_bdevs")[0]["uuid"] for drive in drives]
    assert uuids[0][:23] != uuids[1][:23], "the serial is made of these digits"
    with Host(drives[0].port) as aged, Host(drives[1].port) as twin:
        twin.write(0, b"t" * 512)
        assert aged.read(0, 512) == before["os.raw"][:512]

    names = sorted(os.listdir())
    for action in ("import", "export", "clone"):
        assert "aged.img is in use; stop" in refusal("image", action, "aged.img", "new.img")
    assert sorted(os.listdir()) == names

    os.kill(drives[1].target_pid(), signal.SIGKILL)
    drives[1].process.wait(60)
    assert "not stopped cleanly" in cachessd("image", "clone", "twin.img", "third.img").stderr
    third = serve("--store=file:third.img")
    assert third.stats()["lifetime"]["unsafe_shutdowns"] == 1
    with Host(third.port) as host:
        assert host.read(0, 512) == b"t" * 512


def test_what_is_not_right_is_refused_and_nothing_changes():
    shutil.copytree(ROOT / "test/fixtures/drive-v1", ".", dirs_exist_ok=True)
    state = Path("drive.img.state").read_bytes()
    for name, content in {"flip": state[:-40] + b"?" + state[-39:], "cut": state[:-20]}.items():
        shutil.copy("drive.img", name)
        Path(f"{name}.state").write_bytes(content)
    make_image("os.raw", 3 * MIB + 1, {0: b"boot"})
    Path("os.qcow2").write_bytes(b"QFI\xfb\0\0\0\3".ljust(4096, b"\0"))
    Path("os.gz").write_bytes(gzip.compress(b"boot"))
    Path("os.xz").write_bytes(lzma.compress(b"boot"))
    for name in ("empty", "stray.state", "left.running"):
        Path(name).touch()
    os.mkfifo("pipe")
    os.symlink("nowhere", "link")
    tiny = "--set=nand.channels=1 --set=nand.chips=1 --set=capacity=3MiB"
    cases = {
        "": "say import, export or clone",
        "copy a b": "say import, export or clone",
        "import os.raw": "name two files: `cachessd image import RAW DRIVE`",
        "export drive.img -": "name two files",
        "clone drive.img file:": "name two files",
        "clone drive.img new --set=nand.read=1us": "takes no flags",
        "import os.raw new --set=nand.reed=1us": "did you mean nand.read",
        "import os.raw new --scheme=opt": "could not be served",
        f"import os.raw new {tiny}": "too many for a drive of 3145728; give --set capacity=4MiB",
        "import os.qcow2 new": "is not a raw image, but qcow2; convert it with `qemu-img",
        "import os.gz new": "but gzip; unpack",
        "import os.xz new": "but xz; unpack",
        "import empty new": "is empty",
        "import missing new": "No such file",
        "import pipe new": "is not a file or a block device",
        "import os.raw drive.img": "drive.img is there already",
        "import os.raw link": "link is there already",
        "import os.raw stray": "stray.state is there already",
        "import os.raw missing/new": "cannot write missing/new",
        "export drive.img os.raw": "os.raw is there already",
        "export drive.img drive.img": "drive.img is there already",
        "export os.raw new": "is not a cachessd drive",
        "export pipe new": "is not a cachessd drive",
        "export missing new": "No such file",
        "clone drive.img left": "left.running is there already",
        "clone flip new": "flip.state is damaged",
        "clone cut new": "cut.state is damaged or truncated",
    }
    before = files()
    for arguments, why in cases.items():
        assert why in refusal("image", *arguments.split()), arguments
        assert files() == before, arguments
    cachessd("image", "import", "--as-is", "os.qcow2", "new")
    assert Path("new").read_bytes()[:4] == b"QFI\xfb"


def test_a_partition_table_for_other_blocks_gets_a_notice():
    make_image("os.raw", MIB, {512: b"EFI PART"})
    assert "512-byte" not in cachessd("image", "import", "os.raw", "a").stderr
    assert "512-byte" in cachessd("image", "import", "os.raw", "b", "--set=block_size=4096").stderr


@pytest.mark.parametrize("data_kib", [2048, 1020], ids=["by the data", "by the state"])
def test_a_full_disk_leaves_nothing(data_kib):
    """The command gets a mount namespace with a small tmpfs."""
    make_image("os.raw", 4 * MIB, {0: noise(data_kib * KIB)})
    flags = sets(SMALL + "ftl.precondition=steady")
    cachessd("image", "import", "os.raw", "drive.img", *flags)
    Path("small").mkdir()
    script = 'mount -t tmpfs -o size=1m none small && "$@"; echo $?; ls -A small'
    actions = [["import", "os.raw", *flags], ["clone", "drive.img"]]
    for action in actions + [["export", "drive.img"]] * (data_kib > 1024):
        done = run(
            "unshare", "-rm", "sh", "-c", script, "-", SANITIZED, "image", *action, "small/x"
        )
        assert done.stdout == "1\n"
        [error] = done.stderr.splitlines()
        assert "cannot write small/x: No space left on device" in error


def paused_import():
    """An import that has begun its files, and waits for SIGCONT."""
    make_image("os.raw", MIB, {0: b"boot"})
    flags = sets("capacity=8GiB ftl.precondition=steady")  # slow enough to be caught in time
    command = [SANITIZED, "image", "import", "os.raw", "drive.img", *flags]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(os.listdir()) == 3, "the partial files")
    process.send_signal(signal.SIGSTOP)
    assert not os.path.exists("drive.img")
    return process


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(how):
    with paused_import() as process:
        process.send_signal(how)
        process.send_signal(signal.SIGCONT)
        assert (
            process.stderr.read() == "cachessd: error: interrupted; nothing was made or changed\n"
        )
    assert (process.returncode, os.listdir()) == (-how, ["os.raw"])


def test_a_file_that_appears_meanwhile_is_kept():
    with paused_import() as process:
        Path("drive.img").write_text("my notes")
        process.send_signal(signal.SIGCONT)
        assert "drive.img is there already" in process.stderr.read()
    assert (process.returncode, sorted(os.listdir())) == (2, ["drive.img", "os.raw"])
    assert Path("drive.img").read_text() == "my notes"
