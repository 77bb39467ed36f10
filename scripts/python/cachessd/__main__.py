# SPDX-License-Identifier: BSD-3-Clause
"""`python -m cachessd ARGUMENTS` is the cachessd command that this package holds."""

import os
import signal
import sys

from cachessd_lab import binary
from cachessd_lab.worker import environment

signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execve(binary(), ["cachessd", *sys.argv[1:]], environment())
