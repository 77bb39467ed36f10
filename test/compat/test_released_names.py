# SPDX-License-Identifier: BSD-3-Clause
"""The commands, flags, options, presets, schemes, policies, RPCs and fields of a release."""

import json
import os

import pytest
from harness import CACHESSD, ROOT, run, spdk_dir
from lab_harness import rows
from release import RELEASE, TRACE, assert_has_fields, frozen

NAMES = frozen("names.json")
IN_PYTHON = ("sweep", "report", "reproduce")
STOP = "--no-such-flag"  # ends a command before it does anything


def answer(*args):
    return json.loads(run(CACHESSD, *args, "--json").stdout)


def listed(command):
    return {row["name"]: row for row in answer(command)}


def complaint(*args):
    return run(CACHESSD, *args, status=2).stderr


@pytest.mark.parametrize("command", NAMES["commands"])
def test_the_flags_of(command):
    flags = NAMES["commands"][command]
    stopped = complaint(command, STOP)
    assert STOP in stopped
    for flag in flags["switches"]:
        assert complaint(command, flag, STOP) == stopped
    if command in IN_PYTHON:
        assert complaint(command, *(f"{flag}=1" for flag in flags["with_value"]), STOP) == stopped
    else:
        for flag in flags["with_value"]:
            assert f"{flag} needs a value" in complaint(command, flag)


@pytest.mark.parametrize("prefix", NAMES["words"])
def test_the_words_that_follow(prefix):
    """A word may not suit the trace, but it never gets the answer of one that is unknown."""

    def said(word):
        return run(CACHESSD, *prefix.split(), word, status=None, cwd=RELEASE).stderr

    unknown = said("unheard-of")
    for word in NAMES["words"][prefix]:
        assert said(word) != unknown.replace("unheard-of", word)


def test_options_keep_their_types_and_take_their_values():
    new, settings = listed("options"), []
    for name, old in NAMES["options"].items():
        assert new[name]["type"] == old["type"] and new[name]["live"] >= old["live"], name
        settings += [f"--set={name}={value}" for value in old["takes"]]
    assert "'unheard.of'" in complaint("replay", TRACE, *settings, "--set=unheard.of=1")


@pytest.mark.parametrize("command", ["presets", "schemes"])
def test_the_names_of(command):
    assert set(NAMES[command]) - set(listed(command)) == set()


def test_policies_keep_their_options_and_counters():
    new = {f"{row['kind']} {row['name']}": row for row in answer("policies")}
    for name, old in NAMES["policies"].items():
        assert new[name]["offline"] <= old["offline"], name
        for part in ("options", "counters"):
            assert set(old[part]) - set(new[name][part]) == set(), name


@pytest.mark.parametrize("command", NAMES["fields"])
def test_the_fields_of(command):
    words = [TRACE if word == TRACE.name else word for word in command.split()]
    assert_has_fields(answer(*words), NAMES["fields"][command])


def test_the_columns_of_a_replay():
    files = [f"{flag}={flag[2:]}.csv" for flag in NAMES["columns"]]
    answer("replay", TRACE, "--config", RELEASE / "drive.ini", *files)
    for flag, old in NAMES["columns"].items():
        assert set(old) - set(rows(f"{flag[2:]}.csv")[0]) == set()


def test_the_rpcs_take_every_parameter(target):
    run("cc", "-shared", "-fPIC", f"-I{RELEASE}/include", RELEASE / "plugin.c", "-o", "plugin.so")
    tgt = target()
    for call in NAMES["rpcs"]:
        result = tgt.call(call["method"], **call["params"])
        assert_has_fields(result, call["fields"])


@pytest.mark.parametrize("method", NAMES["rpc.py"])
def test_the_flags_of_rpc_py(method):
    environment = os.environ | {"PYTHONPATH": f"{ROOT / 'scripts/rpc'}:{spdk_dir() / 'python'}"}
    command = ["/usr/bin/python3", spdk_dir() / "scripts/rpc.py", "--plugin", "cachessd_rpc"]
    shown = run(*command, method, "--help", env=environment).stdout
    assert set(NAMES["rpc.py"][method]) - set(shown.split()) == set()
