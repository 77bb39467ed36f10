# SPDX-License-Identifier: BSD-3-Clause
"""Plug-ins that were written, or built, for a release keep working."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness import CACHESSD, ROOT, SANITIZED, cachessd_json, refusal, run
from release import RELEASE, TRACE, counts, frozen, only

HEADERS = {"its own headers": RELEASE / "include", "today's": ROOT / "lib/include"}
DRIVE = ["--config", RELEASE / "drive.ini"]


def build(headers, source=RELEASE / "plugin.c", *flags):
    run("cc", "-shared", "-fPIC", "-Wall", "-Werror", f"-I{headers}", *flags, source, "-o", "p.so")
    return "--plugin=p.so"


@pytest.mark.parametrize("headers", HEADERS)
def test_offsets_values_and_prototypes(headers):
    run("cc", "-fsyntax-only", f"-I{HEADERS[headers]}", RELEASE / "layout.c")


@pytest.mark.parametrize("program", ["cachessd", "cachessd_tgt"])
def test_what_a_plug_in_may_call_is_exported(program):
    exported = run("nm", "--dynamic", "--defined-only", CACHESSD.with_name(program)).stdout
    assert set(frozen("names.json")["functions"]) - set(exported.split()) == set()


@pytest.mark.parametrize("headers", HEADERS)
def test_a_policy_of_each_kind_sees_and_decides_the_same(headers):
    plugin, old = build(HEADERS[headers]), frozen("plugin.json")
    for program in (CACHESSD, SANITIZED):
        done = run(program, "replay", TRACE, *DRIVE, plugin, "--scheme=old", "--json")
        new = json.loads(done.stdout)
        assert counts(new) == counts(old)
        for kind in ("replace", "admit", "prefetch", "partition"):
            assert only(old["policy"][kind], new["policy"][kind]) == old["policy"][kind]
    run(CACHESSD, "verify", plugin, "--scheme=old", "--seeds=8")
    refused = refusal("replay", TRACE, plugin, "--scheme=old", "--set=old-next.depth=65")
    assert "policy old-next: 65 is too deep" in refused


def resized(reserved, members=""):
    """A plug-in whose struct cachessd_policy ends otherwise, with ASan's red zone behind it."""
    shutil.copytree(ROOT / "lib/include", "include")
    header = Path("include/cachessd/policy.h")
    text, changes = re.subn(r"\*reserved\[\d+\];", f"*reserved[{reserved}];", header.read_text())
    assert changes == 1
    header.write_text(text)
    Path("p.c").write_text(
        "#include <cachessd/policy.h>\n"
        'static const struct cachessd_policy p = {CACHESSD_POLICY_ADMIT, 0, "p", "a policy",'
        f"{members}}};\nCACHESSD_POLICY_REGISTER(p);\n"
    )
    return build("include", "p.c", "-fsanitize=address")


@pytest.mark.parametrize("reserved", [1, 64], ids=["shorter", "longer"])
def test_a_policy_is_loaded_by_its_own_size(reserved):
    results = cachessd_json("replay", TRACE, *DRIVE, resized(reserved), "--set=buffer.admit=p")
    assert results["policy"]["admit"]["name"] == "p"


def test_unless_it_relies_on_a_later_release():
    assert "this release lacks" in refusal("policies", resized(64, '.reserved[63] = "later"'))
