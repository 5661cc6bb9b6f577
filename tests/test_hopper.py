"""Bulk and tensor copies, wgmma and clusters: their results, and each missing wait."""

import re
from collections import defaultdict

import pytest
from harness import DEBUG, PROGRAMS, check, nvcc

FLAGS = ("-std=c++17", "-gencode=arch=compute_90a,code=compute_90a", *DEBUG)
SOURCES = ("hopper/waits.cu", "hopper/clusters.cu", "hopper/results.cu")
CASE = re.compile(r"(?:CASE|FAULT)\((\w+)")
MARK = re.compile(r"// (error|warning): ([a-z-]+) in ([\w ]+)$")
# What the finding of a case must say.
WORDS = {
    "own_copy_unawaited": "no wait for the bulk copy",
    "consumer_does_not_wait": "no wait for the bulk copy",
    "one_warp_does_not_wait": "thread 224 of block 0 reads",
    "waits_only_once": "no wait for the latest bulk copy",
    "stuck_parity": "wrong phase",
    "wrong_parity": "wrong phase",
    "skips_two_phases": "two phases early",
    "skips_two_copies": "two phases early",
    "too_few_bytes": "expects 512 bytes, and the copies deliver 1,024",
    "too_many_bytes": "expects 1536 bytes in this phase, and copies deliver 1024",
    "wrong_count": "has had 4 of its 5 arrivals",
    "source_overwritten": "cp.async.bulk.wait_group",
    "destination_read_early": "frees only the source",
    "no_proxy_fence": "fence.proxy.async",
    "filled_without_fence": "fence.proxy.async",
    "handed_back_in_flight": "wgmma.wait_group",
    "relaxed_barrier": "put cluster.sync()",
    "peer_exits": "may have exited",
    "arrives_after_exit": "may have exited",
    "peer_may_not_have_started": "may not have started",
    "waits_without_arriving": "the cluster's barrier",
    "map_is_not_acquired": "fence.proxy.tensormap::generic.acquire",
    "box_is_misaligned": "aligned to 128 bytes",
    "cp_async_unawaited": "cp.async.wait_group",
    "too_many_registers": "setmaxnreg waits",
}


def cases_of(source):
    """Each case, with the (line, severity, rule) of the marks that name it."""
    lines = (PROGRAMS / source).read_text().splitlines()
    marks = defaultdict(list)
    for number, line in enumerate(lines, 1):
        if mark := MARK.search(line):
            while lines[number - 1].lstrip().startswith("//"):
                number += 1
            for case in mark[3].split():
                marks[case].append((number, mark[1], mark[2]))
    names = [start[1] for line in lines if (start := CASE.match(line))]
    assert set(marks) <= set(names)
    return [pytest.param(source, name, sorted(marks[name]), id=name) for name in names]


@pytest.mark.parametrize(("source", "case", "expected"), [c for s in SOURCES for c in cases_of(s)])
def test_each_case_gets_what_its_comments_say(source, case, expected):
    outcome = check(nvcc(source, *FLAGS), case)
    findings = [
        f
        for f in outcome.report["findings"]
        if f["severity"] == "error" or (f["severity"] == "warning" and "race" in f["rule"])
    ]
    assert outcome.status == 0, outcome.stderr
    found = sorted((f["location"].get("line"), f["severity"], f["rule"]) for f in findings)
    assert found == expected, outcome.stderr
    if case in WORDS:
        assert WORDS[case] in " ".join(findings[0][key] for key in ("message", "detail", "fix"))
    if not expected:
        assert "races" not in outcome.not_checked()


def test_an_atomic_between_a_clusters_arrival_and_wait_does_not_pass_in_silence():
    program = nvcc("hopper/split_barrier.cu", *FLAGS)
    assert "many earlier atomics" in check(program, "one_adds_after_arriving").not_checked()
    whole = check(program, "all_add_before")
    assert "races" not in whole.not_checked() and not whole.findings("shared-race")
