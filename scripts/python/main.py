# SPDX-License-Identifier: BSD-3-Clause
"""What the cachessd command runs when it needs Python. It must parse under any Python 3."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(
            "cachessd: error: this command needs Python 3.11 or later, and "
            + sys.executable
            + " is older; set CACHESSD_PYTHON to a newer one"
        )
    # An installed tree stays as it was installed, even when root runs it.
    sys.dont_write_bytecode |= not os.path.exists(os.path.join(sys.path[0], "../../Makefile"))

    from cachessd_lab.cli import main

    sys.exit(main(sys.argv[1:]))
