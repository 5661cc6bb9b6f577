"""Long runs: the size of a trace, its limit, and the memory of the shim."""

from collections import Counter

import pytest
from harness import WARPCHECK, check, line_of, nvcc, run
from recording import only_trace

SOURCE = "shim/faults.cu"


@pytest.fixture
def program():
    return nvcc(SOURCE, "-g")


def trace_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("*.wct"))


@pytest.mark.parametrize("limit", ["1G", "1M"])
def test_a_steady_loop_is_small_on_disk_and_free_in_memory(limit, program, tmp_path):
    options = ["--trace", tmp_path, "--trace-limit", limit]
    outcome = check(program, "asks", 100_000, 1_400_000, options=options)
    early_kib, late_kib = map(int, outcome.stdout.split()[1:])
    assert outcome.report["run"]["calls"] == 1_500_003
    # The writer's window on the file counts as memory, and grows to 4 MiB.
    assert late_kib - early_kib < 5 * 1024
    assert trace_bytes(tmp_path) < {"1G": 16 * 1_500_000, "1M": 1.01 * 2**20}[limit]


def leaks(outcome):
    return sorted(
        (f["rule"], f["location"]["line"], f["severity"], f["count"], f["message"])
        for f in outcome.report["findings"]
        if f["rule"].endswith("-leak")
    )


def test_past_the_limit_calls_are_counted_and_leaks_stay_exact(program):
    whole = check(program, "outgrows")
    limited = check(program, "outgrows", options=["--trace-limit=16K"])
    assert ("memory-leak", line_of(SOURCE, "outgrown_leak"), "warning", 10) in [
        leak[:4] for leak in leaks(whole)
    ]
    assert leaks(limited) == leaks(whole) and len(leaks(whole)) == 4
    assert limited.report["run"]["calls"] == whole.report["run"]["calls"]
    assert set(limited.problems()) <= set(whole.problems())
    said = limited.not_checked()
    assert "except for leaks" in said and "16 KiB" in said and "--trace-limit" in said
    assert f"of cudaGetDevice at faults.cu:{line_of(SOURCE, 'asked')}" in said
    assert f"failed: 5 of cudaFree at faults.cu:{line_of(SOURCE, 'refused')} (cudaError" in said
    assert "--trace-limit" not in whole.not_checked()
    counted = limited.report["run"]["processes"][0]["counted_calls"]
    assert f"the last {sum(site['count'] for site in counted):,} calls" in said
    assert [(site["location"]["line"], site["count"]) for site in counted if "error" in site] == [
        (line_of(SOURCE, "refused"), 5)
    ]
    assert f"and {len(counted) - 4} other sites" in said


@pytest.mark.parametrize("value", ["0", "12", "1X", "G", "-1G", "1e9", "99999999999T"])
def test_a_bad_limit_is_refused(value):
    result = run([WARPCHECK, "run", f"--trace-limit={value}", "true"])
    assert result.returncode == 125 and f"such as 500M or 4G, not '{value}'" in result.stderr


@pytest.mark.parametrize("flags", [(), ("-O2",)])
def test_hot_stacks_that_share_a_call_site_stay_apart(flags, tmp_path):
    check(nvcc(SOURCE, "-g", *flags), "alternates", options=["--trace", tmp_path])
    stacks = Counter(call["stack"] for call in only_trace(tmp_path).calls("cudaGetDevice"))
    assert sorted(stacks.values()) == [200, 300, 600]
