# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd import`: another simulator's configuration as an INI file."""

import re
import sys
from pathlib import Path

from ..console import LabError, Parser, notice
from .drive import Drive
from .femu import FEMU
from .mqsim import MQSIM
from .ssdsim import SSDSIM

SIMULATORS = (MQSIM, SSDSIM, FEMU)
MAX_BYTES = 256 << 10
KINDS = "MQSim's ssdconfig.xml, SSDsim's page.parameters or a run script of FEMU"

DESCRIPTION = """\
Print an INI file for --config that describes the same drive as FILE. That is
MQSim's ssdconfig.xml, SSDsim's page.parameters, or a run script of FEMU such as
run-blackbox.sh, which is read and never run. The content decides which.

Each setting that is not carried over, or not exactly, is listed with the reason,
both on standard error and at the end of the INI file."""


def _text(name: str) -> str:
    try:
        with open(0 if name == "-" else name, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise LabError(f"{error.strerror}; name {KINDS}") from None
    if len(data) > MAX_BYTES:
        raise LabError(f"over {MAX_BYTES >> 10} KiB is too large for {KINDS}")
    if b"\0" in data:
        raise LabError("this is not plain text; save the file as UTF-8")
    # Comments come in any encoding. Text that is pasted from a web page may have no-break spaces.
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", "replace")).replace("\xa0", " ")


def _drive(text: str) -> Drive:
    for simulator in SIMULATORS:
        if re.search(simulator.recognise, text, re.MULTILINE):
            return Drive(simulator, simulator.read(text))
    raise LabError(f"this describes no drive that cachessd knows; name {KINDS}")


def main(argv: list[str]) -> int:
    parser = Parser("import", usage="%(prog)s FILE", description=DESCRIPTION)
    parser.add_argument("file", metavar="FILE", help="the file, or - for standard input")
    name = parser.parse_args(argv).file
    try:
        drive = _drive(_text(name))
    except LabError as error:
        raise LabError(f"{name}: {error}", error.status) from None
    sys.stdout.buffer.write(drive.ini("file" if name == "-" else Path(name).name).encode())
    sys.stdout.flush()
    for caveat in drive.caveats():
        notice(caveat)
    return 0
