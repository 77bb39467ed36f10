# SPDX-License-Identifier: BSD-3-Clause
"""libcachessd.so and its headers, as programs in C, C++ and Python use them."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import CACHESSD, ROOT, run

LIBRARY = ROOT / "build/lib/libcachessd.so"
INCLUDE = f"-I{ROOT}/lib/include"
LINK = [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lcachessd"]
HEADERS = sorted(path.name for path in (ROOT / "lib/include/cachessd").iterdir())
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
RELEASE = ROOT / "test/compat/0.1.0"


def symbols(which):
    listing = run("nm", "--dynamic", "--portability", which, LIBRARY).stdout
    return {line.split()[0] for line in listing.splitlines()}


def declared():
    """The functions that the headers promise, but for the one that each plug-in defines."""
    Path("all.c").write_text("".join(f"#include <cachessd/{name}>\n" for name in HEADERS))
    run("gcc", INCLUDE, "-fsyntax-only", "-aux-info", "all.txt", "all.c")
    names = re.findall(r"/include/cachessd/\S+ \*/ extern .*?(\w+) \(", Path("all.txt").read_text())
    return set(names) - {"cachessd_policy_table"}


@pytest.mark.parametrize("language, standard", [("c", "c11"), ("c++", "c++11")])
def test_each_header_compiles_alone(language, standard):
    headers = [ROOT / "lib/include/cachessd" / name for name in HEADERS]
    flags = [f"-std={standard}", *STRICT, "-fPIC", "-fsyntax-only", INCLUDE]
    run("gcc", *flags, "-x", language, *headers)


def test_it_exports_what_the_headers_declare_and_no_more():
    names = declared()
    assert "cachessd_replay_run" in names and all(name.startswith("cachessd_") for name in names)
    assert symbols("--defined-only") == {"CACHESSD_0", *(f"{name}@@CACHESSD_0" for name in names)}
    assert "soname: [libcachessd.so.0]" in run("readelf", "-d", LIBRARY).stdout


def test_every_function_links_from_cxx():
    uses = "".join(f"auto *volatile use_{name} = &{name};\n" for name in declared())
    Path("all.cpp").write_text(f"{Path('all.c').read_text()}{uses}int main() {{}}\n")
    run("c++", INCLUDE, "all.cpp", *LINK)


def test_it_does_not_print_read_a_clock_exit_or_start_threads():
    used = {name.split("@")[0] for name in symbols("--undefined-only")}
    assert "calloc" in used
    barred = "stdout stderr printf __printf_chk puts perror time clock_gettime gettimeofday"
    assert used & {*barred.split(), "exit", "_exit", "pthread_create"} == set()


def test_the_example_embeds_the_model():
    example = ROOT / "examples/library/embed.c"
    assert len(example.read_text().splitlines()) <= 40
    run("cc", *STRICT, INCLUDE, example, *LINK, "-o", "embed")
    drive = "buffer.size=0 controller.read=0 controller.write=0 host.bandwidth=0 nand.bus=10ns "
    drive += "nand.page_size=4KiB nand.read=50us nand.program=500us"
    assert run("./embed", *drive.split()).stdout == "write 540.96 us\nread  90.96 us\n"
    assert "nand.raed" in run("./embed", "nand.raed=1us", status=1).stderr


def test_the_cxx_example_keeps_most_of_a_loop_that_lru_loses():
    source = ROOT / "examples/plugin/mru.cpp"
    run("c++", "-std=c++11", *STRICT, "-shared", "-fPIC", INCLUDE, source, "-o", "mru.so")
    rows = [f"{i * 10**6},W,{i % 80 * 4096},4096" for i in range(160)]
    Path("loop.csv").write_text("\n".join(["time_ns,op,offset,length", *rows]))
    replay = [CACHESSD, "replay", "loop.csv", "--plugin=mru.so", "--set=buffer.size=256KiB"]
    replay += ["--set=buffer.destage=on-demand"]
    for policy, hits in {"lru": 0, "mru": 64}.items():
        results = json.loads(run(*replay, f"--set=buffer.replace={policy}", "--json").stdout)
        assert results["buffer"]["write_hits"] == hits
    run(CACHESSD, "verify", "--plugin=mru.so", "--set=buffer.replace=mru", "--seeds=8")


# In a process of its own, since a library stays loaded. It prints the results object.
FROM_PYTHON = """
import json, sys
from ctypes import *

library, plugin, trace = (word.encode() for word in sys.argv[1:])
lib = CDLL(library.decode(), RTLD_LOCAL)
assert not hasattr(CDLL(None), "cachessd_now")

def call(name, *args):
    error = create_string_buffer(1024)
    if getattr(lib, f"cachessd_{name}")(*args, error) != 0:
        sys.exit(error.value.decode())

lib.cachessd_config_create.restype = c_void_p
config, replay = c_void_p(lib.cachessd_config_create()), c_void_p()
call("config_load_plugin", config, plugin)
call("config_use_scheme", config, b"old")
call("replay_create", config, None, byref(replay))
call("replay_open_trace", replay, byref(c_char_p(trace)), c_size_t(1), None)
call("replay_run", replay)

objects = [{}]
def put(name, value):
    objects[-1][name.decode()] = value
    return value
def hook(texts, function):
    return CFUNCTYPE(None, c_void_p, *[c_char_p] * texts)(function)
hooks = [
    hook(1, lambda _, name: objects.append(put(name, {}))),
    hook(0, lambda _: objects.pop()),
    hook(2, lambda _, name, text: put(name, text.decode())),
    hook(2, lambda _, name, text: put(name, json.loads(text))),
]
lib.cachessd_replay_results(replay, (c_void_p * 5)(None, *(cast(h, c_void_p) for h in hooks)))
print(json.dumps(objects[0]))
"""


def from_python(plugin, **kwargs):
    return run(sys.executable, "-c", FROM_PYTHON, LIBRARY, plugin, RELEASE / "trace.csv", **kwargs)


@pytest.mark.parametrize(
    "flags",
    [[f"-I{RELEASE}/include"], [INCLUDE], [INCLUDE, *LINK]],
    ids=["released", "current", "linked"],
)
def test_a_plug_in_runs_in_a_library_that_was_loaded_privately_as_in_the_cli(flags):
    run("cc", "-shared", "-fPIC", RELEASE / "plugin.c", *flags, "-o", "p.so")
    cli = run(CACHESSD, "replay", RELEASE / "trace.csv", "--plugin=p.so", "--scheme=old", "--json")
    results = json.loads(cli.stdout)
    del results["streams"]  # which a program asks for apart
    assert json.loads(from_python("p.so").stdout) == results


def test_a_plug_in_is_not_credited_with_the_policies_of_the_library_that_it_links():
    Path("none.c").write_text("int nothing;\n")
    run("cc", "-shared", "-fPIC", "none.c", "-Wl,--no-as-needed", *LINK, "-o", "none.so")
    assert "it has no policies" in from_python("none.so", status=1).stderr
