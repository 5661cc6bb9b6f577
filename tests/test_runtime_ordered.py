"""Graphs, capture, pools and several devices, in a program that checks its own results."""

import re

import pytest
from harness import DEBUG, PROGRAMS, check, nvcc

SOURCE = "runtime/ordered.cu"
CASES = [
    case
    for header in sorted(PROGRAMS.glob("runtime/ordered_*.cuh"))
    for case in re.findall(r"^CASE\((\w+)\)", header.read_text(), re.MULTILINE)
]


def run_case(case, devices):
    program = nvcc(SOURCE, "-std=c++17", "-arch=compute_75", *DEBUG)
    return check(program, case, env={"WARPCHECK_CPU_DEVICES": devices})


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    outcome = run_case(case, "2" if case.startswith("devices_") else "")
    assert outcome.status == 0, outcome.stderr
    assert outcome.findings("stream-race") == outcome.findings("missing-sync") == []


@pytest.mark.parametrize("devices", ["0", "9", "two"])
def test_a_bad_number_of_devices_is_named(devices):
    outcome = run_case("devices_keep_their_own_state", devices)
    assert f"WARPCHECK_CPU_DEVICES must be a number from 1 to 8, not '{devices}'" in outcome.stderr
    assert "1 is not 2" in outcome.stderr
