# SPDX-License-Identifier: BSD-3-Clause
"""What a release stored still opens whole. Modelled times may be corrected, so none is compared."""

import json
import shutil
from pathlib import Path

from harness import CACHESSD, cachessd, cachessd_json, run
from lab_harness import rows
from nvme_host import Host
from release import RELEASE, assert_has_fields, counts, fields, frozen, only

LIFETIME = ["reads", "writes", "read_bytes", "write_bytes", "power_cycles", "unsafe_shutdowns"]
WEAR = ["erase_min", "erase_max", "erase_mean"]


def copy(*names):
    for name in names:
        shutil.copy(RELEASE / name, name)


def test_the_saved_drive(serve):
    copy("drive.img", "drive.img.state")
    data, old = Path("drive.img").read_bytes(), frozen("drive.json")
    cachessd("image", "clone", "drive.img", "clone.img")
    cachessd("image", "export", "clone.img", "clone.raw")
    assert Path("clone.raw").read_bytes() == data

    drive = serve("--store=file:drive.img", "--record=run.csv", sanitized=True)
    new = drive.stats()
    assert only(old["config"], new["config"]) == old["config"]
    assert only(LIFETIME, new["lifetime"]) == only(LIFETIME, old["lifetime"])
    assert only(WEAR, new["ftl"]) == only(WEAR, old["ftl"])
    with Host(drive.port) as host:
        assert host.read(0, len(data)) == data
        assert drive.stats()["ftl"]["unmapped_reads"] == old["ftl"]["unmapped_reads"] > 0
        host.write(0, data[::-1])
        assert host.read(0, len(data)) == data[::-1]
        assert_has_fields(drive.stats(), frozen("names.json")["live"])


def test_the_recording():
    recording, old = RELEASE / "recording.csv", frozen("recording.json")
    done = cachessd("replay", recording, "--json", "--latencies=latencies.csv")
    new = json.loads(done.stdout)
    assert done.stderr == ""
    assert_has_fields(new, fields(old))

    # These show the option change, the reset and the power cut in turn.
    assert only(old["config"], new["config"]) == old["config"]
    assert counts(new) == counts(old)
    assert only(LIFETIME, new["lifetime"]) == only(LIFETIME, old["lifetime"])

    requests = [line for line in recording.read_text().splitlines() if line[0].isdigit()]
    assert len(rows("latencies.csv")) == len(requests)
    assert cachessd_json("trace", "stat", recording)["requests"] == len(requests)


def test_a_report_on_the_sweep_and_the_sweep_again():
    old = frozen("sweep-results/results.json")
    run(
        CACHESSD, "report", RELEASE / "sweep-results", "--figures=latency,hit-ratio", "--out=report"
    )
    page = Path("report/report.html").read_text()
    assert old["title"] in page and all(each["run"] in page for each in old["runs"])

    copy("sweep.toml", "trace.csv", "drive.ini")
    shutil.copytree(RELEASE / "sweep-results", "sweep-results")
    new = json.loads(run(CACHESSD, "sweep", "sweep.toml", "--json").stdout)
    assert_has_fields(new, fields(old))
    for before, after in zip(old["runs"], new["runs"], strict=True):
        assert (after["scheme"], after["point"]) == (before["scheme"], before["point"])
        assert counts(after["results"]) == counts(before["results"])
    for name in ("sweep-results/results.csv", "sweep-results/summary.csv"):
        assert rows(RELEASE / name)[0].keys() - rows(name)[0].keys() == set()
