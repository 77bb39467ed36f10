# SPDX-License-Identifier: BSD-3-Clause
"""layout.py FILE...: refuse C sources that include, and objects that call, against the layout.

Run it from the top of the tree. A source's includes must be in the table below, and the objects'
calls must form no circle. `make lint` gives it all of them.
"""

import graphlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "lib/include/cachessd"
CLI = "app/cachessd"


def public(names: str) -> list[str]:
    return [f"{PUBLIC}/{name}.h" for name in names.split()]


def layers(folder: str, names: str, shared: list[str]) -> dict[str, list[str]]:
    """Rows for a folder and its layers, each of which may use those named before it."""
    paths = [f"{folder}/{name}" for name in names.split()]
    return {folder: shared} | {path: [*shared, *paths[:i]] for i, path in enumerate(paths)}


BASE = ["lib/base", *public("error histogram list option request results units")]
POLICY = public("config policy")

# What a folder may include besides its own files. A folder without a row has its parent's.
MAY_USE = {
    PUBLIC: [],
    "lib/base": BASE,
    "lib/config": [*BASE, *POLICY],
    "lib/nand": BASE,
    **layers(
        "lib/ftl",
        "config.h lost.h pools.h ops.h zone_ops.h common collector page map hybrid zoned",
        [*BASE, *POLICY, "lib/nand"],
    ),
    **layers(
        "lib/buffer",
        "command.h buffer.h stakes.h tables flash memory directory policies requests",
        [*BASE, *POLICY, *public("power"), "lib/ftl/ops.h", "lib/ftl/zone_ops.h"],
    ),
    "lib/policy": [*BASE, *POLICY],
    "lib/explain": [*BASE, *public("explain"), "lib/nand", "lib/buffer/buffer.h"],
    "lib/ssd": [*BASE, PUBLIC, "lib/config", "lib/nand", "lib/ftl", "lib/buffer", "lib/explain"],
    "lib/state": [*BASE, PUBLIC, "lib/config", "lib/ftl/ops.h", "lib/ssd"],
    **layers(
        "lib/trace",
        "common source reader table formats transform trace.h passes",
        [*BASE, *public("trace")],
    ),
    "lib/replay": [*BASE, PUBLIC],
    "lib/replay/jobs": [*BASE, PUBLIC, "lib/replay/player.h"],
    "bdev_cachessd": [PUBLIC, "SPDK"],
    "app/cachessd_tgt": [PUBLIC, "SPDK", "bdev_cachessd", "app/cpus.h", "app/nap.h"],
    "app/fio_shim": ["SPDK", "app/cpus.h", "app/nap.h"],
    "app": [],
    CLI: [PUBLIC],
    f"{CLI}/common": [PUBLIC],
    f"{CLI}/fio": [PUBLIC, f"{CLI}/common", "app/fio_shim/shared.h"],
    **{
        f"{CLI}/{command}": [PUBLIC, f"{CLI}/common"]
        for command in ("image", "monitor", "replay", "serve", "verify")
    },
    "examples": [PUBLIC, "SPDK", "bdev_cachessd/bdev_cachessd.h"],
}

SEARCHED = ["lib/include", "lib", CLI]  # the Makefile's -I
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])(.+?)[">]')


def resolve(source: Path, quoted: bool, name: str) -> str | None:
    """The file of ours that an include means; or "SPDK"; or None for any other library's."""
    for folder in [source.parent] * quoted + [Path(each) for each in SEARCHED]:
        if (folder / name).is_file():
            return os.path.relpath(folder / name)
    return "SPDK" if name.startswith(("spdk", "rte_")) else None


def bad_includes(source: Path) -> Iterator[str]:
    row = next((str(folder) for folder in source.parents if str(folder) in MAY_USE), None)
    if row is None:
        yield f"{source}: {source.parent} is not in the layout; give it a row in scripts/layout.py"
        return
    for number, line in enumerate(source.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        used = match and resolve(source, match[1] == '"', match[2])
        if used and not any(Path(used).is_relative_to(each) for each in [row, *MAY_USE[row]]):
            yield f"{source}:{number}: {row} may not use {used}; see scripts/layout.py"


def symbols(objects: list[str], which: str) -> Iterator[tuple[str, str]]:
    command = ["nm", "--extern-only", "--print-file-name", "--portability", which, *objects]
    for line in subprocess.check_output(command, text=True).splitlines():
        file, _, rest = line.rpartition(": ")
        yield file, rest.split()[0]


def circles(objects: list[str]) -> Iterator[str]:
    home = {name: file for file, name in symbols(objects, "--defined-only")}
    calls: dict[str, dict[str, str]] = {file: {} for file in objects}
    for file, name in symbols(objects, "--undefined-only"):
        if name in home:
            calls[file][home[name]] = name
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        files = error.args[1][::-1]
        steps = (f"{a} uses {calls[a][b]}" for a, b in zip(files, files[1:], strict=False))
        yield f"files call each other in a circle; go up through a callback: {', '.join(steps)}"


def main() -> int:
    objects = [name for name in sys.argv[1:] if name.endswith(".o")]
    sources = [Path(name) for name in sys.argv[1:] if name not in objects]
    faults = [fault for source in sources for fault in bad_includes(source)]
    faults += circles(objects) if objects else []
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
