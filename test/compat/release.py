# SPDX-License-Identifier: BSD-3-Clause
"""The frozen files of a release. Its README says how each was made."""

import json
from pathlib import Path

RELEASE = Path(__file__).with_name("0.1.0")
TRACE = RELEASE / "trace.csv"

# Results that a correction to the model's times leaves alone, where requests are far apart.
HOST = ["reads", "writes", "trims", "flushes", "write_zeroes"]
HOST += ["read_bytes", "write_bytes", "trim_bytes"]
HITS = ["read_hits", "read_misses", "write_hits", "write_misses"]


def frozen(name):
    return json.loads((RELEASE / name).read_text())


def only(names, tree):
    return {name: tree[name] for name in names}


def counts(results):
    return only(HOST, results["host"]) | only(HITS, results["buffer"])


def fields(value, path=""):
    """Each leaf's dotted path and JSON type. An array's members all have the path `NAME[]`."""
    if isinstance(value, dict):
        return {leaf for key, item in value.items() for leaf in fields(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {leaf for item in value for leaf in fields(item, f"{path}[]")}
    kinds = {str: "string", bool: "boolean", int: "number", float: "number"}
    return set() if value is None else {f"{path.lstrip('.')} {kinds[type(value)]}"}


def assert_has_fields(value, old):
    assert set(old) - fields(value) == set()
