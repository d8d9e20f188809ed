"""The benchmark runs, on a small case and without its slow rivals."""

import csv
import subprocess
import sys

import pytest
from support import ROOT


def test_writes_a_time_for_each_contender(device, tmp_path):
    command = [sys.executable, ROOT / "bench/run.py", "main", "--only=200x50", "--no-rivals"]
    report = subprocess.check_output([*command, "--device", device, "--out", tmp_path], text=True)
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    times = {row["contender"]: float(row["microseconds"]) for row in rows}
    assert list(times) == ["fuse", "fuse_nopdl", "copy"] and min(times.values()) > 0
    assert "| rms_bwd/bf16/200x50 |" in report


def test_times_a_program_against_xla():
    options = ["--only=rms_fp8_blocks", "--tokens=8", "--hidden=256"]
    command = [sys.executable, ROOT / "bench/programs.py", *options]
    report = subprocess.check_output(command, text=True)
    (row,) = (line for line in report.splitlines() if line.startswith("| rms_fp8_blocks |"))
    times = [float(cell) for cell in row.split("|")[2:-1]]
    assert len(times) == 3 and min(times) > 0


@pytest.mark.parametrize(
    ("suite", "case", "contenders"),
    [
        ("serving", "rope_two_caches/bf16/4", ["fuse", "inductor"]),
        ("matmuls", "mlp/bf16/4x1024x3072", ["fuse", "fuse_nopdl", "cublas"]),
    ],
)
def test_the_other_suites_check_and_time_a_case(device, tmp_path, suite, case, contenders):
    command = [sys.executable, ROOT / "bench/run.py", suite, f"--only=^{case}$", "--no-rivals"]
    subprocess.check_call([*command, "--device", device, "--out", tmp_path])
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    times = {row["contender"]: float(row["microseconds"]) for row in rows}
    assert list(times) == contenders and min(times.values()) > 0


def test_memory_is_no_part_of_the_mean_speed(tmp_path):
    results = tmp_path / "results.csv"
    rows = [
        "step,fuse,1",
        "step,eager,2",
        '"step, peak in MB",fuse,1',
        '"step, peak in MB",eager,8',
    ]
    results.write_text("suite,case,contender,microseconds\n" + "".join(f"s,{r}\n" for r in rows))
    report = subprocess.check_output([sys.executable, ROOT / "bench/report.py", results], text=True)
    assert "`fuse` has 2.000 times" in report and "| step, peak in MB | 1.00 | 8.00 |" in report
