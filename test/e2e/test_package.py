# SPDX-License-Identifier: BSD-3-Clause
"""`make install` and `make deb` from a clone, used once the clone and SPDK's tree are gone."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, SMALL, fio_jobs, reserve_port, run, sets, spdk_dir, wait_for
from lab_harness import rows, started

PREFIX = "my prefix"
HIDE = 'mount -t tmpfs none "$1"; mount -t tmpfs none "$2"; shift 2; exec "$@"'
COMPLETE = """
source /usr/share/bash-completion/bash_completion
source "$1"
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<< "$2"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_cachessd
echo "${COMPREPLY[*]}"
"""


def clone(folder):
    """Of the working tree as it would be committed, so that edits are tested too."""
    git = ["git", f"--git-dir={folder}/origin.git", f"--work-tree={ROOT}"]
    git += ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=0"]
    git += ["-c", "core.compression=0"]
    run("git", "init", "--bare", folder / "origin.git")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--no-verify", "--message=snapshot", cwd=ROOT)
    run("git", "clone", folder / "origin.git", folder / "clone")
    return folder / "clone"


def make(checkout, *words, **kwargs):
    ours = ("MAKE", "MFLAGS", "PREFIX", "DESTDIR")
    environment = {name: text for name, text in os.environ.items() if not name.startswith(ours)}
    quick = ["CFLAGS=-O0", f"CC=scripts/deps/cached {os.environ.get('CC', 'cc')}"]
    return run("make", *quick, *words, cwd=checkout, env=environment, timeout=900, **kwargs)


def compiler(pkg_config_flags, source, output, cc="cc"):
    """A command that builds `source`. pkg-config escapes spaces, which takes an `eval`."""
    script = f"""eval {cc} -o '"$1"' '"$0"' "$(pkg-config {pkg_config_flags} cachessd)" """
    return ["sh", "-ec", script, source, output]


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with an installed tree and a package, and no checkout."""
    folder = tmp_path_factory.mktemp("built")
    checkout, staged = clone(folder), folder / "staged/opt/c"
    (staged / "bin").mkdir(parents=True)
    (staged / "bin/mine").touch()
    elsewhere = [f"DESTDIR={folder}/staged", "PREFIX=/opt/c"]

    make(checkout, "install-replay", *elsewhere, f"SPDK_DIR={folder}/none")
    assert sorted(os.listdir(staged / "bin")) == ["cachessd", "mine"]
    found = {"PKG_CONFIG_PATH": f"{staged}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{staged}/lib"}
    example = staged / "share/cachessd/examples/library/embed.c"
    run(
        *compiler("--cflags --libs --define-prefix", example, folder / "embed"),
        env=os.environ | found,
    )
    assert "write" in run(folder / "embed", env=found).stdout
    assert "prefix=/opt/c\n" in (staged / "lib/pkgconfig/cachessd.pc").read_text()
    make(checkout, "uninstall", *elsewhere)
    assert files(staged) == {"bin/mine"}
    assert "is not installed" in make(checkout, "uninstall", *elsewhere, status=2).stderr

    make(checkout, "install", f"PREFIX={folder / PREFIX}")
    shutil.move(make(checkout, "deb").stdout.strip(), folder / "cachessd.deb")
    run("dpkg-deb", "--extract", folder / "cachessd.deb", folder / "unpacked")
    assert run("git", "status", "--porcelain", cwd=checkout).stdout == ""
    shutil.rmtree(checkout)
    return folder


class Product:
    def __init__(self, prefix):
        self.prefix, self.examples = prefix, prefix / "share/cachessd/examples"
        self.alone = ["unshare", "-rm", "sh", "-ec", HIDE, "-", spdk_dir(), ROOT, "env"]
        self.alone += [f"PATH={prefix}/bin:/usr/bin:/bin", f"MANPATH={prefix}/share/man"]
        self.alone += [f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig"]

    def run(self, *command):
        return run(*self.alone, *command).stdout


@pytest.mark.parametrize("place", [PREFIX, "unpacked/usr"])
def test_it_works_alone(built, place):
    product = Product(built / place)
    before, trace = files(product.prefix), product.examples / "sample.csv"
    assert product.run("find", ROOT, spdk_dir(), "-mindepth", "1") == ""

    # The package's paths are those of /usr, where it is not.
    flags = "--cflags" if place == PREFIX else "--cflags --define-prefix"
    product.run(*compiler(flags, product.examples / "plugin/runs.c", "runs.so", "cc -shared -fPIC"))
    policy = ["--plugin=runs.so", "--scheme=lru-runs"]
    replayed = json.loads(product.run("cachessd", "replay", trace, *policy, "--json"))
    assert replayed["config"]["buffer.admit"] == "runs" and replayed["host"]["writes"] > 0

    python = [f"--plugin={product.examples}/python/policies.py", "--scheme=py-runs", "--json"]
    assert json.loads(product.run("cachessd", "replay", trace, *python))["nand"] == replayed["nand"]

    product.run("cachessd", "sweep", trace, *policy, "--scheme=arc")
    ours, _ = rows("sweep-results/results.csv")
    assert float(ours["latency_us.all.mean"]) == replayed["latency_us"]["all"]["mean"]
    product.run("cachessd", "report", "--figures=latency")
    assert "lru-runs" in Path("sweep-results/figures/latency.svg").read_text()

    rpc = Path(os.environ["XDG_RUNTIME_DIR"], "rpc.sock")
    places = ["--rpc", rpc, "--vfio-user", rpc.with_name("vfio"), "--tcp", reserve_port(product)]
    serve = [*product.alone, "cachessd", "serve", *places, *policy, *sets(SMALL)]
    with open("log", "w") as log, started(*serve, stdout=log, stderr=sys.stderr) as drive:
        wait_for(lambda: drive.poll() is not None or "ready" in Path("log").read_text(), "ready")
        job = ["--output-format=json", "--name=j", "--rw=write", "--size=1m", "--verify=crc32c"]
        for via in ("vfio-user", "tcp"):
            fio_jobs(product.run("cachessd", "fio", "--rpc", rpc, "--via", via, "--", *job))
        stats = json.loads(product.run("cachessd-rpc", "-s", rpc, "bdev_cachessd_get_stats"))
        assert stats["host"]["writes"] == stats["host"]["reads"] == 512
        assert stats["policy"]["admit"]["refused"] > 0
        size = [
            "cachessd-guest",
            "--vfio-user",
            places[3],
            "--",
            "blockdev --getsize64 /dev/nvme0n1",
        ]
        assert product.run(*size) == f"{64 << 20}\n"
        drive.terminate()
        assert drive.wait(60) == 0
    assert files(product.prefix) == before


@pytest.mark.parametrize("place", [PREFIX, "unpacked/usr"])
def test_programs_and_plug_ins_link_against_the_library(built, place):
    product, flags = Product(built / place), "--cflags --libs"
    if place != PREFIX:  # the loader searches /usr/lib, so the package gives no run path
        product.alone.append(f"LD_LIBRARY_PATH={product.prefix}/lib")
        flags += " --define-prefix"

    product.run(*compiler(flags, product.examples / "library/embed.c", "embed"))
    assert f"{product.prefix}/lib/libcachessd.so.0 " in product.run("ldd", "./embed")
    assert product.run("./embed", "controller.write=7us", "buffer.access=2us").startswith(
        "write 9.00 us"
    )

    product.run(
        *compiler(flags, product.examples / "plugin/mru.cpp", "mru.so", "c++ -shared -fPIC")
    )
    replay = ["cachessd", "replay", product.examples / "sample.csv", "--plugin=mru.so", "--json"]
    results = json.loads(product.run(*replay, *sets("buffer.replace=mru buffer.size=1MiB")))
    assert results["policy"]["replace"]["name"] == "mru" and results["buffer"]["evictions"] > 0


def test_the_man_page_has_every_command(built):
    product = Product(built / "unpacked/usr")
    shown = run(*product.alone, "MANWIDTH=200", "man", "--warnings", "cachessd-rpc")
    names = [
        line.split()[0] for line in product.run("cachessd", "-h").splitlines() if line[:1] == " "
    ]
    assert shown.stderr == "" and {"serve", "sweep"} <= set(names)
    _, *parts = re.split(r"(?m)^ {3}([\w-]+) [-\u2212] .*\n", shown.stdout)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert list(sections) == names
    for name, text in sections.items():
        assert f"cachessd {name}" in text.splitlines()[0]
    assert "--scheduler ADDRESS" in sections["sweep"] and "--vfio-user DIR" in sections["serve"]


def test_bash_completes(built):
    product = Product(built / PREFIX)
    script = product.prefix / "share/bash-completion/completions/cachessd"
    Path("mine.csv").touch()
    for line, offered in {
        "sw": "sweep",
        "serve --vfio": "--vfio-user",
        "sweep --warm": "--warmup",
        "sweep --schemes lru,sie": "lru,sieve",
        "replay --preset 970": "970pro",
        "replay --set buffer.siz": "buffer.size=",
        "replay mi": "mine.csv",
        "trace conv": "convert",
    }.items():
        assert (
            product.run("bash", "-c", COMPLETE, "-", script, f"cachessd {line}") == f"{offered}\n"
        )


def test_the_unit_and_the_notices_fit_the_install(built):
    prefix = built / PREFIX
    unit = (prefix / "lib/systemd/system/cachessd@.service").read_text()
    assert f'ExecStart="{prefix}/bin/cachessd" serve' in unit
    notices = (prefix / "share/doc/cachessd/NOTICES").read_text()
    for licence in ("LICENSE", "dpdk/license/README", "libvfio-user/LICENSE", "isa-l/LICENSE"):
        assert (spdk_dir() / licence).read_text() in notices
    assert notices in (built / "unpacked/usr/share/doc/cachessd/copyright").read_text()


def test_the_package_names_what_it_needs(built):
    needs = run("dpkg-deb", "--field", built / "cachessd.deb", "Depends").stdout.strip()
    python = ("python3-matplotlib", "python3-cffi")
    for name in (
        "libjson-c",
        "liburing",
        "libfuse3",
        ", fuse3",
        "libarchive",
        "openssl",
        "fio",
        *python,
    ):
        assert name in needs
    run("dpkg-checkbuilddeps", "-I", "-d", needs, "/dev/null")
    assert run("dpkg-deb", "--info", built / "cachessd.deb", "shlibs").stdout.startswith(
        "libcachessd 0 cachessd "
    )
