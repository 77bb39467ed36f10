# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd libvirt`, and its domain under the real libvirt."""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from harness import SMALL, cachessd, refusal, sets
from libvirt_host import Libvirt
from vm import KEPT, restart, serve_guest_image

QEMU_ARG = "{http://libvirt.org/schemas/domain/qemu/1.0}arg"


@pytest.fixture
def libvirt(runtime, serve):
    """Its domain ends before `serve` stops the drive."""
    with Libvirt(runtime / "libvirt") as host:
        yield host


def sockets(xml):
    values = [arg.get("value") for arg in ET.fromstring(xml).iter(QEMU_ARG)]
    return [json.loads(value)["socket"]["path"] for value in values if "vfio-user-pci" in value]


def test_a_domain_boots_and_recovers_from_a_stopped_drive_by_a_power_cycle(serve, libvirt):
    drive = serve_guest_image(serve)
    flags = ["--type=qemu", "--memory=512MiB", "--emulator", libvirt.emulator]
    libvirt.define(cachessd("libvirt", "--rpc", drive.rpc, *flags).stdout)
    with libvirt.start() as console:
        console.run("head -c 1000000 /dev/urandom > file && sha256sum file > sums && sync")
        assert drive.stop() == 0
    assert "a VM or other client is still attached" in drive.log()

    libvirt.virsh("destroy cachessd")
    restart(drive, *KEPT)
    with libvirt.start() as console:
        assert "file: OK" in console.run("sha256sum -c sums")


def test_it_describes_drives_that_are_not_served_yet(libvirt):
    odd = 'it\'s <a> "b" & c,d'
    flags = ["--name", odd, "--cpus=3", "--memory=1GiB", "--type=qemu"]
    flags += ["--emulator", libvirt.emulator, "--vfio-user", "/run/a", "--vfio-user", f"/run/{odd}"]
    done = cachessd("libvirt", *flags)
    assert done.stderr.count("serve the drive there before") == 2
    assert "QEMU 10.1" in done.stdout

    libvirt.define(done.stdout)
    kept = libvirt.virsh(f"dumpxml {libvirt.virsh('list --all --uuid').strip()}")
    assert sockets(kept) == ["/run/a/cntrl", f"/run/{odd}/cntrl"]
    domain = ET.fromstring(kept)
    assert [domain.findtext(name) for name in ("name", "vcpu", "memory")] == [odd, "3", "1048576"]
    assert domain.find("memoryBacking/access").get("mode") == "shared"


def test_it_finds_the_socket_and_says_if_that_is_private(serve, runtime):
    private = serve(*sets(SMALL))
    done = cachessd("libvirt", "--rpc", private.rpc)
    assert sockets(done.stdout) == [f"{private.vfio_user}/cntrl"]
    assert "--socket-group" in done.stderr

    shared = serve(*sets(SMALL), "--socket-mode=660", "--vfio-user", runtime / "other")
    assert "has 2 sockets" in refusal("libvirt", "--rpc", shared.rpc)
    assert cachessd("libvirt", "--vfio-user", shared.vfio_user).stderr == ""


BAD_FLAGS = {
    "--name=a/b": "without slashes",
    "--memory=1MiB": "from 64MiB",
    "--cpus=0": "from 1 to 255",
    "--boot=efi": "bios or uefi",
    "--type=xen": "kvm or qemu",
    "--emulator=qemu": "absolute path",
    "--vfio-user=": "not a folder",
    "--vfio-user=file": "not a folder",
    "--vfio-user=/" + "x" * 110: "too long",
    "--vfio-user=/a --vfio-user=/a": "given twice",
    "--vfio-user=/a --rpc=b": "give one",
    " ".join(f"--vfio-user=/{n}" for n in range(9)): "more than 8",
}


def test_bad_flags_are_refused():
    Path("file").touch()
    for flags, why in BAD_FLAGS.items():
        assert why in refusal("libvirt", *flags.split())
