# SPDX-License-Identifier: BSD-3-Clause
"""
Users bring their own SPDK. So the module must compile against ours with three things taken out of
its headers: our patches, what Ceph's fork added, and what upstream has removed or deprecated since.
"""

import re
import shutil
from pathlib import Path

from harness import ROOT, run, spdk_dir

FORK_ONLY = r"""
    \w*io_cancel\w* \w*IO_CANCEL crc32c has_crc32c precomputed_crc32c spdk_nvmf_request_set_crc32c
    get_module_type spdk_bdev_type ns_reservation_\w+
"""
# From upstream's deprecation.md, as it stood after v26.05.
DEPRECATED = r"""
    spdk_nvmf_subsystem_(create|set_sn|set_mn|set_ana_reporting)
    spdk_nvmf_subsystem_get_(sn|mn|max_nsid|max_namespaces|ana_reporting|type)
    spdk_nvmf_(dif_info|stripped_data|request_get_dif_ctx) dif_enabled stripped_data
    (spdk_bdev_)?get_memory_domains spdk_nvme_ns_get_format_index
    spdk_nvme_(cpl_get_status_string|print_completion|qpair_print_completion)
"""
GONE = re.compile(rf"\b({'|'.join((FORK_ONLY + DEPRECATED).split())})\b")
OLD_BIT_NAMES = re.compile(r"^(\t+)/\*\* Old bit nam.*?^\1}[^\n]*", re.MULTILINE | re.DOTALL)


def test_the_module_compiles_against_a_later_unpatched_spdk(tmp_path):
    shutil.copytree(spdk_dir() / "include", tmp_path / "include")
    added = []
    for patch in sorted((ROOT / "scripts/deps/patches").glob("*.patch"), reverse=True):
        for diff in re.split(r"^(?=--- a/)", patch.read_text(), flags=re.MULTILINE):
            if diff.startswith("--- a/include/"):
                # It fails if this is a user's own SPDK, which never had the patch.
                run("patch", "-Rf", "-p1", "-d", tmp_path, input=diff, status=None)
                added += re.findall(r"^\+#define (\w+)", diff, re.MULTILINE)
    defined = set()
    for header in (tmp_path / "include/spdk").glob("*.h"):
        text = GONE.sub(r"gone_\1", OLD_BIT_NAMES.sub("", header.read_text()))
        header.write_text(text)
        defined.update(re.findall(r"^#define (\w+)", text, re.MULTILINE))
    assert added
    assert not defined.intersection(added)

    # One at a time and by relative paths, so that ccache knows those that it has seen.
    for name in ("app", "bdev_cachessd", "lib"):
        Path(name).symlink_to(ROOT / name)
    sources = [*ROOT.glob("bdev_cachessd/**/*.c"), *ROOT.glob("app/cachessd_tgt/*.c")]
    flags = ["-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Werror", "-Wno-format-truncation"]
    flags += ["-fsyntax-only", "-Ilib/include", "-Ilib", "-isystem", "include"]
    for source in sources:
        run(ROOT / "scripts/deps/cached", "cc", *flags, "-c", source.relative_to(ROOT))
