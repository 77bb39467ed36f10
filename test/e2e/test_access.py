# SPDX-License-Identifier: BSD-3-Clause
"""The allow-list, DH-HMAC-CHAP and TLS, with SPDK's own initiator as the host that has keys."""

import base64
import random
import socket
import struct
import subprocess
import zlib
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from harness import NQN, SMALL, RpcError, refusal, sets
from nvme_host import Host, NvmeError, Queue
from test_kernel_host import derive_tls_psk

LISTED, OTHER, STRANGER = (f"nqn.2026-12.io.cachessd:{name}" for name in ("a", "b", "stranger"))
DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery"


def key_text(prefix, seed, length=32):
    secret = random.Random(seed).randbytes(length)
    return f"{prefix}:{base64.b64encode(secret + struct.pack('<I', zlib.crc32(secret))).decode()}:"


def write_key(name, text, mode=0o600):
    Path(name).write_text(text)
    Path(name).chmod(mode)
    return Path(name).resolve()


class Initiator:
    """It knows each key by its name. For `serve`, that is a file as `nvme gen-*-key` writes it."""

    def __init__(self, target, **prefixes):
        self.target = target
        self.keys = {name: key_text(prefix, name) for name, prefix in prefixes.items()}
        self.attempts = 0
        for name, text in self.keys.items():
            write_key(name, text + "\n")
            target.call("keyring_file_add_key", name=name, path=str(write_key(f"{name}.own", text)))

    def attach(self, drive, host, subnqn=NQN, **keys):
        self.attempts += 1
        place = {"trtype": "tcp", "adrfam": "ipv4", "traddr": "127.0.0.1", "subnqn": subnqn}
        return self.target.call(
            "bdev_nvme_attach_controller",
            name=f"try{self.attempts}",
            trsvcid=str(drive.port),
            hostnqn=host,
            **place | keys,
        )

    def is_refused(self, *args, **kwargs):
        with pytest.raises(RpcError, match="Input/output error|Permission denied|not permitted"):
            self.attach(*args, **kwargs)

    def moves_data(self, drive, bdev):
        data = random.Random(1).randbytes(16384)
        self.target.export(bdev)
        with Host(self.target.port) as host:
            host.write(0, data)
            assert host.read(0, len(data)) == data
        assert drive.stats()["host"]["write_bytes"] == len(data)

    def sees_no_key_in(self, drive, runtime):
        places = [drive.out(), drive.log(), str(drive.call("nvmf_get_subsystems"))]
        places += [str(drive.call("framework_get_config", name="keyring"))]
        for pid in (drive.process.pid, drive.target_pid()):
            places += [Path(f"/proc/{pid}/{name}").read_text() for name in ("cmdline", "environ")]
        files = [path for path in (runtime / "cachessd").rglob("*") if path.is_file()]
        places += [path.read_text("latin-1") for path in files]
        for text in self.keys.values():
            assert not any(text.split(":")[2][:20] in place for place in places)


def discovered(port, host_nqn):
    """The NQNs in the discovery log."""
    with Host(port, DISCOVERY, host_nqn, queues=0) as host:
        log = host.admin.command(2, 0, (0x70 | 1023 << 16,), expect=4096)[1]
    count = struct.unpack_from("<Q", log, 8)[0]
    return {log[1024 * (n + 1) + 256 :][:256].rstrip(b"\0").decode() for n in range(count)}


def test_only_listed_hosts_connect_and_a_vm_needs_no_listing(serve):
    drive = serve(*sets(SMALL), "--allow-host", LISTED, "--allow-host", OTHER, sanitized=True)
    for host_nqn in (LISTED, OTHER):
        with Host(drive.port, host_nqn=host_nqn) as host:
            assert host.read(0, 512) == bytes(512)
    with pytest.raises(NvmeError, match="0x184"):  # Connect Invalid Host
        Host(drive.port, host_nqn=STRANGER)
    assert NQN in discovered(drive.port, LISTED)
    assert NQN not in discovered(drive.port, STRANGER)
    assert drive.fio("--name=a", "--rw=read", "--size=64k")[0]["read"]["io_bytes"] == 65536


def test_dhchap_needs_the_right_key_both_ways(serve, target, runtime):
    host = Initiator(target(), mine="DHHC-1:00", drives="DHHC-1:01", others="DHHC-1:00")
    listed = [f"{LISTED},dhchap=mine,dhchap-ctrl=drives", f"{OTHER},dhchap=others"]
    drive = serve(*sets(SMALL), *(f"--allow-host={each}" for each in listed), sanitized=True)
    host.is_refused(drive, LISTED)
    host.is_refused(drive, LISTED, dhchap_key="others")
    host.is_refused(drive, STRANGER, dhchap_key="mine")
    host.is_refused(drive, LISTED, dhchap_key="mine", dhchap_ctrlr_key="others")
    with pytest.raises(NvmeError, match="0x191"):  # Authentication Required
        Host(drive.port, host_nqn=LISTED)
    (bdev,) = host.attach(drive, LISTED, dhchap_key="mine", dhchap_ctrlr_key="drives")
    host.moves_data(drive, bdev)
    host.sees_no_key_in(drive, runtime)


@contextmanager
def tls_dialler(key, host_nqn):
    """Gives a function that opens connections with this host's key, through OpenSSL's client."""
    identity, derived = derive_tls_psk(key, host_nqn, NQN).rsplit(" ", 1)
    secret = base64.b64decode(derived.split(":")[2])[:-4]
    command = [
        "openssl",
        "s_client",
        "-quiet",
        "-tls1_3",
        "-psk",
        secret.hex(),
        "-psk_identity",
        identity,
    ]
    command += ["-ciphersuites", "TLS_AES_128_GCM_SHA256"]

    def dial(port):
        ours, its = map(stack.enter_context, socket.socketpair())
        with its:
            client = subprocess.Popen([*command, f"127.0.0.1:{port}"], stdin=its, stdout=its)
        stack.enter_context(client)
        stack.callback(client.kill)
        ours.settimeout(60)
        return ours

    with ExitStack() as stack:
        yield dial


def assert_a_key_is_only_its_own_hosts(drive, keys):
    with (
        tls_dialler(keys["mine"], LISTED) as mine,
        tls_dialler(keys["others"], OTHER) as others,
        Host(drive.port, host_nqn=LISTED, queues=0, dial=mine) as host,
    ):
        for number, controller in ((0, 0xFFFF), (1, host.admin.controller)):
            with pytest.raises(NvmeError, match="184$"):  # Connect Invalid Host
                Queue(others(drive.port)).connect(number, controller, NQN, LISTED)
        with pytest.raises(NvmeError, match="182$"):  # Connect Invalid Parameters
            Queue(others(drive.port)).connect(1, host.admin.controller, NQN, OTHER)
        Queue(mine(drive.port)).connect(1, host.admin.controller, NQN, LISTED)


def test_tls_needs_the_right_key(serve, target, runtime):
    host = Initiator(target(), mine="NVMeTLSkey-1:01", others="NVMeTLSkey-1:01")
    listed = [f"{LISTED},psk=mine", f"{OTHER},psk=others"]
    drive = serve(*sets(SMALL), *(f"--allow-host={each}" for each in listed), sanitized=True)
    assert f"-s {drive.port} --tls -n {NQN}" in drive.out()
    host.is_refused(drive, LISTED, psk="others")
    host.is_refused(drive, STRANGER, psk="mine")
    with pytest.raises(ConnectionError):
        Host(drive.port, host_nqn=LISTED)
    assert_a_key_is_only_its_own_hosts(drive, host.keys)
    assert host.attach(drive, OTHER, DISCOVERY, psk="others") == []
    (bdev,) = host.attach(drive, LISTED, psk="mine")
    host.moves_data(drive, bdev)
    host.sees_no_key_in(drive, runtime)


GOOD = key_text("DHHC-1:00", 1)
BAD_HOSTS = {
    "host-a": "not a valid name",
    f"{LISTED},dhchap=missing": "No such file",
    f"{LISTED},dhchap=open": "chmod 600",
    f"{LISTED},dhchap=damaged": "gen-dhchap-key",
    f"{LISTED},dhchap=spaced": "gen-dhchap-key",
    f"{LISTED},dhchap=unended": "gen-dhchap-key",
    f"{LISTED},dhchap=short": "gen-dhchap-key",
    f"{LISTED},dhchap=psk": "gen-dhchap-key",
    f"{LISTED},psk=good": "gen-tls-key",
    f"{LISTED},psk=mislabelled": "gen-tls-key",
    f"{LISTED},secret=good": "after the NQN come",
    f"{LISTED},dhchap=good,dhchap=good": "at most once",
    f"{LISTED},dhchap-ctrl=good": "needs dhchap=FILE",
    f"{LISTED},dhchap={GOOD}": "on the command line",
    f"{LISTED},psk=psk {OTHER}": "for all hosts or for none",
    f"{LISTED} {LISTED}": "given twice",
}


def test_a_bad_host_or_key_is_refused_without_showing_it():
    write_key("good", GOOD)
    write_key("open", GOOD, 0o644)
    write_key("damaged", GOOD[:20] + GOOD[20:].swapcase())
    write_key("spaced", f"{GOOD[:20]} {GOOD[20:]}")
    write_key("unended", GOOD[:-1])
    write_key("short", key_text("DHHC-1:00", 1, 16))
    write_key("psk", key_text("NVMeTLSkey-1:01", 1))
    write_key("mislabelled", key_text("NVMeTLSkey-1:02", 1))
    for hosts, why in BAD_HOSTS.items():
        flags = [f"--allow-host={each}" for each in hosts.split()]
        line = refusal("serve", "--tcp=0", "--preset=fast", *flags)
        assert why in line and GOOD[10:20] not in line
