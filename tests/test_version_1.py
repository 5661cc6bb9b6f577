"""Files of format version 1 must open in every release. Never regenerate them to mend a failure."""

import re
import shutil

import pytest
from harness import TESTS, WARPCHECK, report, run

FIXTURES = TESTS / "fixtures/version-1"
LINES = (FIXTURES / "example.cu").read_text().splitlines()
EXPECTED = {
    (rule, number)
    for number, line in enumerate(LINES, 1)
    for comment in re.findall(r"; +// (.*)", line)
    for rule in comment.split()
}


@pytest.fixture
def old(tmp_path):
    """A copy, since a report may add to a seal. The program itself is long gone."""
    return shutil.copytree(FIXTURES, tmp_path / "old")


@pytest.mark.parametrize("name, calls", [("whole", 14), ("limited", 2014)])
def test_a_trace_gives_its_findings_with_their_source(name, calls, old):
    outcome = report(old / name)
    assert len(EXPECTED) == 6 and set(outcome.problems()) >= EXPECTED
    assert outcome.report["run"]["calls"] == calls
    assert "*own = tile[threadIdx.x][threadIdx.y];" in outcome.stderr
    assert outcome.kernel("transpose")["metrics"]["shared_load_wavefronts"] == 132 * 32 * 32


def test_a_baseline_hides_them(old):
    outcome = report("--baseline", old / "baseline.json", old / "whole")
    assert not EXPECTED & set(outcome.problems())
    assert outcome.report["run"]["hidden_by"]["baseline"] >= len(EXPECTED)


def test_a_suppression_file_hides_its_own(old):
    outcome = report("--suppressions", old / "suppressions.txt", old / "whole")
    hidden = EXPECTED - set(outcome.problems())
    assert {rule for rule, _ in hidden} == {"memory-leak", "bank-conflict"}


def test_a_trace_cut_anywhere_gives_what_it_holds_and_no_false_error(old):
    (path,) = (old / "whole").glob("*.wct")
    whole, calls = path.read_bytes(), []
    for size in range(len(whole) - 1, 16, -61):
        path.write_bytes(whole[:size])
        outcome = report(path.parent)
        calls.append(outcome.report["run"]["calls"])
        assert outcome.status == 0 and set(outcome.problems()) <= EXPECTED
        assert not outcome.findings("memory-leak") and outcome.report["run"]["not_checked"]
    assert calls == sorted(calls, reverse=True) and (calls[0], calls[-1]) == (14, 0)


def test_a_newer_trace_is_refused_by_name(old):
    (path,) = (old / "whole").glob("*.wct")
    whole = path.read_bytes()
    path.write_bytes(whole[:8] + (99).to_bytes(4, "little") + whole[12:])
    result = run([WARPCHECK, "report", path.parent])
    assert result.returncode == 125 and "trace format 99 is newer" in result.stderr
