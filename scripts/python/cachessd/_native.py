# SPDX-License-Identifier: BSD-3-Clause
"""The library and the CLI's code, with the declarations that were built beside them.

Reading those takes a while, so only what needs them imports this module.
"""

from typing import Any

import cffi
from cachessd_lab import LabError, binary

_FOLDER = binary().parents[1] / "lib/cachessd"

ffi: Any = cffi.FFI()
try:
    ffi.cdef((_FOLDER / "python.h").read_text())
    lib: Any = ffi.dlopen(str(_FOLDER / "python.so"))
except OSError as error:
    raise LabError(f"{error}; run `make replay`, or install cachessd again", 1) from None


def text(pointer: Any) -> str:
    return str(ffi.string(pointer).decode(errors="surrogateescape"))


def string(value: str) -> Any:
    """It lives as long as what is returned."""
    return ffi.new("char[]", value.encode(errors="surrogateescape"))
