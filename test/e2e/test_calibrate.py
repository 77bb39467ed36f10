# SPDX-License-Identifier: BSD-3-Clause
"""cachessd calibrate, and the presets that it has fitted."""

import json
import os
import re
import sys

import pytest
from cachessd_lab import calibrate
from cachessd_lab.calibrate import fio_output, table
from cachessd_lab.calibrate.points import METRICS
from cachessd_lab.console import LabError
from harness import CACHESSD, ROOT, run, sets

REAL = ROOT / "examples/real-drives.tsv"
MEASURE = ROOT / "examples/measure-drive.fio"
HEADER = "jobs\tmetric\tvalue\n"
ROW = "rw=randread iodepth=2\tread_iops\t30000\n"
SMALL = "capacity=32MiB nand.channels=2 nand.chips=2 nand.planes=1 nand.pages=16 buffer.size=256k"


@pytest.fixture
def calibrated(monkeypatch, capsys):
    """The command's JSON. It runs in this process, so that SciPy is loaded once."""
    monkeypatch.setenv("CACHESSD_BINARY", str(CACHESSD))
    monkeypatch.setenv("CACHESSD_PYTHON", sys.executable)

    def call(*words):
        assert calibrate.main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return call


def replay(*words):
    return json.loads(run(CACHESSD, "replay", *words, "--json").stdout)


def measure(path, drive, rows):
    """A table of a modelled drive's own figures, from other random numbers than the fit's."""
    lines = ["jobs,metric,value,start"]
    for job, metric, start in rows:
        state = f"seed=7 ftl.precondition={start or 'fill'}"
        times = "ramp_time=1 runtime=2" if start else "ramp_time=100ms runtime=200ms"
        value = replay(*sets(f"{drive} {state}"), f"--job={job} time_based {times}")
        for key in METRICS[metric].split("."):
            value = value[key]
        lines.append(f"{job},{metric},{value},{start}")
    path.write_text("\n".join(lines))
    return path


def test_it_recovers_a_known_drive_from_its_own_figures(calibrated, tmp_path):
    known = {"nand.read": 80, "controller.read": 20, "nand.program": 250, "ftl.spare": 0.3}
    drive = f"{SMALL} nand.read=80us controller.read=20us nand.program=250us ftl.spare=0.3"
    rows = [(f"rw=randread norandommap iodepth={n}", "read_iops", "") for n in (1, 4, 64)]
    rows += [("rw=randwrite norandommap iodepth=32", m, "steady") for m in ("write_iops", "waf")]
    fitted = calibrated(
        measure(tmp_path / "own.csv", drive, rows),
        *sets(f"{SMALL} ftl.spare=0.2"),
        f"--fit={','.join(known)},controller.write",
        "--requests=4000",
    )
    for key, value in known.items():
        assert float(fitted["options"][key].removesuffix("us")) == pytest.approx(value, rel=0.12)
    assert [p["key"] for p in fitted["parameters"] if p["open"]] == ["controller.write"]
    assert max(abs(point["error"]) for point in fitted["points"]) < 0.03


def test_cross_validation_is_what_a_fit_without_the_workload_gives(calibrated, tmp_path):
    """One read time cannot give both figures, and a point that is held out must not pull on it."""
    path = tmp_path / "two.tsv"
    rows = "jobs,metric,value,held_out\nrw=read,read_mean_us,70,\nrw=randread,read_mean_us,80,{}\n"
    points = {}
    for held_out in ("no", "yes"):
        path.write_text(rows.format(held_out))
        points[held_out] = calibrated(path, "--fit=nand.read", "--requests=100")["points"][1]
    assert points["no"]["error"] == pytest.approx((70 / 80) ** 0.5 - 1, abs=0.005)
    assert points["no"]["cross_validated"] == pytest.approx(70 / 80 - 1, abs=0.005)
    assert points["yes"]["error"] == pytest.approx(70 / 80 - 1, abs=0.005)
    assert points["yes"]["cross_validated"] is None


def test_it_finds_the_dies_and_prints_a_file_that_loads(tmp_path):
    rows = [(f"rw=randread norandommap iodepth={n}", "read_iops", "") for n in (1, 32)]
    path = measure(tmp_path / "own.csv", "nand.chips=2 nand.read=90us", rows)
    words = ("--try=nand.chips=1,2,4", "--fit=nand.read", "--requests=1500", "--set=seed=3")
    done = run(
        CACHESSD, "calibrate", path, *words, env=os.environ | {"CACHESSD_PYTHON": sys.executable}
    )
    assert "nand.chips=4: off by" in done.stderr
    assert re.search(
        r"^; read_iops +\d+ +\d+ +[+-]\d\.\d% +[+-]\d\.\d%$", done.stdout, re.MULTILINE
    )
    (tmp_path / "drive.ini").write_text(done.stdout)
    config = replay("--config", tmp_path / "drive.ini", "--job=number_ios=1")["config"]
    assert (config["nand.chips"], config["seed"]) == ("2", "3")
    assert re.fullmatch(r"(8[6-9]|9[0-3])(us|\d00ns)", config["nand.read"])


def test_the_measuring_job_names_no_device():
    nothing = {key: value for key, value in os.environ.items() if key != "DRIVE"}
    assert "filename" in run("fio", "--parse-only", MEASURE, status=1, env=nothing).stderr
    assert re.findall(r"^filename=.*", MEASURE.read_text(), re.MULTILINE) == ["filename=${DRIVE}"]


def test_it_reads_what_fio_reports_of_the_measuring_job(tmp_path):
    text = re.sub(r"ramp_time=.*\n", "", MEASURE.read_text())
    text = re.sub(r"runtime=.*", "runtime=5ms", text).replace("libaio", "null\nthread\nsize=1m")
    (tmp_path / "job.fio").write_text(text)
    (tmp_path / "disk").write_bytes(bytes(1 << 20))
    drive = os.environ | {"DRIVE": str(tmp_path / "disk")}
    report = run("fio", "--output-format=json", tmp_path / "job.fio", env=drive).stdout
    jobs = {job["jobname"]: job for job in json.loads(report[report.index("{") :])["jobs"]}
    report = f"note: something\n{report}"
    points = fio_output.read(report, fio_output.begins_at(report))

    assert len({point.workload for point in points}) == 11
    mixed = {p.metric: p for p in points if re.search(r"iodepth=32 \|", str(p.workload))}
    reader, writer = jobs["filled-mixed-32"]["read"], jobs["filled-mixed-32-writer"]["write"]
    assert set(mixed) == {"read_iops", "read_p99_us", "write_mean_us", "write_p99_us"}
    assert mixed["read_iops"].value == reader["iops"]
    assert mixed["read_p99_us"].value == reader["lat_ns"]["percentile"]["99.000000"] / 1000
    assert mixed["write_mean_us"].value == pytest.approx(writer["lat_ns"]["mean"] / 1000)
    assert mixed["read_iops"].workload.options[1] == {
        "bs": "128k", "rw": "write", "rate": "200m"
    }  # fmt: skip
    assert [point.workload.start for point in (points[0], points[-1])] == ["filled", "steady"]


def test_a_table_is_the_same_however_it_was_saved(tmp_path):
    text = REAL.read_text()
    for name, data in {
        "windows": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "wide": text.encode("utf-16"),
        "semicolons": text.replace("\t", ";").replace("held_out", "Held out").encode(),
    }.items():
        (tmp_path / name).write_bytes(data)
        assert calibrate._read(str(tmp_path / name), None, "7450max") == table.read(text)["7450max"]
    starts = {
        p.workload.options[0].get("size"): p.workload.start for p in table.read(text)["7450max"]
    }
    assert starts == {None: "", "50%": "empty", "80%": "empty", "100%": ""}


@pytest.mark.parametrize(
    ("text", "words", "said"),
    [
        ("", "", "neither fio's JSON nor a table"),
        (HEADER, "", "holds no measurement"),
        (HEADER + ROW.replace("30000", "nan"), "", "line 2: the value 'nan'"),
        (HEADER + ROW.replace("read_iops", "speed"), "", "metric cannot be 'speed'"),
        (HEADER + ROW.replace("read_iops", "waf"), "", "waf needs a job that writes"),
        (HEADER + ROW.replace("iodepth", "iodept"), "", "iodept"),
        ("jobs,metric,value\nrw=read,read_iops,1,000\n", "", "more cells than columns"),
        (f"drive\t{HEADER}a\t{ROW}b\t{ROW}", "", "give --drive one of a, b"),
        (f"held_out\t{HEADER}yes\t{ROW}", "", "every point is held out"),
        ('{"jobs": [{"jobname"', "", "cut short"),
        ('{"jobs": [1]}', "", "not a report of fio"),
        (HEADER + ROW, "--fit=nand.chips", "use --try"),
        (HEADER + ROW, "--fit=host.bandwidth", "--set it to a value"),
        (HEADER + ROW, "--fit=nand.reed", "no option 'nand.reed'"),
        (HEADER + ROW, "--try=nand.chips", "write KEY=LIST"),
        (HEADER + ROW, "--preset=980", "980"),
        (f"{HEADER}rw=write size=9%\twaf\t1", "--set=capacity=1t", "requests to settle"),
    ],
)
def test_bad_input_is_refused_with_its_cause(calibrated, tmp_path, text, words, said):
    (tmp_path / "measured").write_text(text)
    with pytest.raises(LabError, match=re.escape(said)) as refusal:
        calibrated(tmp_path / "measured", *words.split())
    assert refusal.value.status == 2


@pytest.mark.parametrize(
    ("preset", "jobs"),
    [("980pro", "iodepth=16\t"), ("dc-gen3", "iodepth=16[ \t]"), ("7450max", "39634")],
)
def test_a_preset_matches_measurements_that_its_fit_never_saw(calibrated, tmp_path, preset, jobs):
    rows = re.findall(f"^(?:drive|{preset}.*{jobs}).*$", REAL.read_text(), re.MULTILINE)
    (tmp_path / "some.tsv").write_text("\n".join(rows))
    compared = calibrated(tmp_path / "some.tsv", f"--preset={preset}", "--rounds=0")
    assert len(compared["mean_errors"]) >= 2
    for metric, errors in compared["mean_errors"].items():
        assert errors["held_out"] < (0.2 if "p99" in metric else 0.08), metric
