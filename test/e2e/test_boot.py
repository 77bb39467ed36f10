# SPDX-License-Identifier: BSD-3-Clause
"""Firmware boots Linux from the drive."""

import pytest
from harness import run
from vm import GUEST, serve_guest_image

TWO_BOOTS = """
set -e
if [ -d /sys/firmware/efi ]; then echo uefi; else echo bios; fi
grep -q " $(cat /sys/class/block/nvme0n1p2/dev) / / " /proc/self/mountinfo
if [ -f sums ]; then
    sha256sum -c sums
    mount -o remount,ro /
    e2fsck -fn /dev/nvme0n1p2 >&2
else
    head -c 3000000 /dev/urandom > file
    sha256sum file > sums
fi
"""


@pytest.mark.parametrize("firmware", ["bios", "uefi"])
def test_a_guest_boots_and_reboots_with_its_files(serve, firmware):
    drive = serve_guest_image(serve)
    flags = ["--vfio-user", drive.vfio_user, "--boot", firmware, "--reboots=1", "--timeout=900"]
    done = run(GUEST, *flags, "--", TWO_BOOTS, timeout=960)
    assert done.stdout.splitlines() == [firmware, firmware, "file: OK"]
    assert "failure" not in drive.stats()


def test_a_blank_drive_is_reported(serve):
    drive = serve("--set", "capacity=1GiB")
    done = run(GUEST, "--vfio-user", drive.vfio_user, "--boot", "bios", "--", "true", status=1)
    assert "the drive does not boot" in done.stderr
