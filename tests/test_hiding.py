"""--suppressions, ignore comments and --baseline."""

import json

import pytest
from harness import PROGRAMS, WARPCHECK, check, line_of, nvcc, report, run
from report_support import TOUR, invent_trace, tour


@pytest.fixture(scope="module")
def toured(tmp_path_factory):
    """The tour's trace, and its report as a baseline."""
    folder = tmp_path_factory.mktemp("tour")
    outcome = check(tour(), options=["--trace", folder])
    (folder / "old.json").write_text(json.dumps(outcome.report))
    return folder


def hidden(outcome, reason):
    return [f["rule"] for f in outcome.report["hidden_findings"] if f["hidden_by"] == reason]


def suppress(trace, tmp_path, content):
    (tmp_path / "known").write_bytes(content.encode())
    return report("--suppressions", tmp_path / "known", trace)


@pytest.mark.parametrize(
    ("line", "is_hidden"),
    [
        ("bank-conflict:transpose", True),
        ("bank-conflict:report/tour.cu", True),
        ("bank-conflict:main", True),
        ("bank-conflict:tests/programs/*/tour$", True),
        ("bank-conflict:^tr*se$", True),
        ("bank-conflict:*", True),
        (f"bank-conflict:tour.cu:{line_of(TOUR, 'conflict')}", True),
        ("\ufeff# ours\r\n\r\n  Bank_Conflict : transpose  # until May\r\n", True),
        ("bank-conflict:tour.cu:2", False),
        ("bank-conflict:gather", False),
        ("bank-conflict:Transpose", False),
        ("bank-conflict:^ranspose", False),
        ("bank-conflict:transpos$", False),
        ("event-leak:transpose", False),
        ("#bank-conflict:transpose", False),
        ("", False),
    ],
)
def test_suppressions(toured, tmp_path, line, is_hidden):
    outcome = suppress(toured, tmp_path, line)
    assert hidden(outcome, "suppressions") == ["bank-conflict"] * is_hidden
    assert len(outcome.findings("bank-conflict")) == (not is_hidden)
    assert ("1 hidden by --suppressions" in outcome.stderr) == is_hidden


def test_a_star_stands_for_every_rule(toured, tmp_path):
    outcome = suppress(toured, tmp_path, "\n*:settle")
    assert "warp-divergence" in hidden(outcome, "suppressions")
    assert outcome.report["hidden_findings"][0]["suppression"] == f"{tmp_path}/known:2"
    assert "settle" not in [f.get("kernel") for f in outcome.report["findings"]]


def test_only_the_occurrences_that_match_are_suppressed(tmp_path):
    theirs, ours = (
        invent_trace(tmp_path / "a.py", ["take()"], name) for name in ("theirs", "ours")
    )
    (tmp_path / "known").write_text("memory-leak:theirs")
    (whole,) = report(theirs, ours).findings("memory-leak")
    outcome = report("--suppressions", tmp_path / "known", theirs, ours)
    (left,) = outcome.findings("memory-leak")
    assert (whole["count"], left["count"], left["location"]["function"]) == (2, 1, "ours")
    assert hidden(outcome, "suppressions") == ["memory-leak"]


def test_a_suppressed_finding_does_not_take_its_twins_place_in_a_baseline(tmp_path):
    traces = [invent_trace(tmp_path / name / "a.py", ["take()"]) for name in ("lib", "lib", "own")]
    (tmp_path / "known").write_text("memory-leak:/lib/a.py")
    words = ["--suppressions", tmp_path / "known", *traces]
    (tmp_path / "old.json").write_text(json.dumps(report(*words).report))
    outcome = report("--baseline", tmp_path / "old.json", *words)
    assert (outcome.problems(), hidden(outcome, "baseline")) == ([], ["memory-leak"])


@pytest.mark.parametrize(
    ("option", "content", "complaint"),
    [
        ("suppressions", b"#\r\nmemory-laek:x", ":2: there is no rule 'memory-laek'"),
        ("suppressions", b"uncoalesced:x", "the nearest is 'uncoalesced-access'"),
        ("suppressions", b"memory-leak", ":1: write RULE:PATTERN"),
        ("suppressions", b"memory-leak: # x", "the pattern is empty"),
        ("suppressions", "memory-leak:x".encode("utf-16"), "save it again as UTF-8"),
        ("suppressions", b"memory-leak:" + b"x" * 4096, "longer than 4096 bytes"),
        ("suppressions", b"\n" * (2**20 + 1), "larger than 1 MiB"),
        ("baseline", b"", "it is not JSON"),
        ("baseline", b'{"version": 1,\n"findings": [', ":2: it is not JSON"),
        ("baseline", b"[]", "not a warpcheck report"),
        ("baseline", b'{"version": "2.1.0", "runs": []}', "it is SARIF"),
        ("baseline", b'{"version": 2, "findings": []}', "newer than this warpcheck"),
        ("baseline", b'{"version": 1, "findings": [{}]}', "findings[0] lacks its rule"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_before_the_run(tmp_path, option, content, complaint):
    (tmp_path / "file").write_bytes(content)
    result = run([WARPCHECK, "run", f"--{option}", tmp_path / "file", "echo", "ran"])
    assert (result.returncode, result.stdout) == (125, "")
    assert f"{tmp_path}/file" in result.stderr and complaint in result.stderr


def test_ignore_comments(tmp_path):
    lines = {
        "a = take() // warpcheck: ignore memory-leak": True,
        "b = take()": False,
        "c = take() /* WarpCheck : ignore event-leak, MEMORY-LEAK */": True,
        "d = take() # warpcheck: ignore memory-leak because the pool owns it": True,
        "e = take() // warpcheck: ignore event-leak as this is no memory-leak": False,
        'f = take("warpcheck: ignore memory-leak")': False,
        "  // warpcheck: ignore memory-leak": True,
        "g = take()": True,
        "h = take() // warpcheck: ignore memory-leek": False,
    }
    outcome = report(invent_trace(tmp_path / "a.py", list(lines)))
    shown = [number for number, is_hidden in enumerate(lines.values(), 1) if not is_hidden]
    assert outcome.lines("memory-leak") == shown
    assert "5 hidden by comments" in outcome.stderr
    assert "a.py:9: in the comment, there is no rule 'memory-leek'; the nearest" in outcome.stderr


def test_a_baseline_hides_what_it_holds_and_can_renew_itself(toured, tmp_path):
    baseline = tmp_path / "known.json"
    baseline.write_bytes(b"\xef\xbb\xbf" + (toured / "old.json").read_bytes())
    count = len(json.loads((toured / "old.json").read_text())["findings"])
    for _ in range(2):
        options = ["--baseline", baseline, "--json", baseline, "--fail-on", "note"]
        result = run([WARPCHECK, "report", *options, toured])
        assert result.returncode == 0
        assert f"0 notes, {count} hidden by --baseline" in result.stderr
        assert json.loads(baseline.read_text())["baseline"]["fixed"] == []


def test_a_baseline_shows_what_was_fixed_and_how_the_counts_moved(toured):
    outcome = check(tour(), "padded", options=["--baseline", toured / "old.json"])
    (fixed,) = outcome.report["baseline"]["fixed"]
    (moved,) = outcome.report["baseline"]["kernels"]
    assert (fixed["rule"], moved["name"], outcome.problems()) == ("bank-conflict", "transpose", [])
    assert moved["metrics"] == {"shared_load_wavefronts": {"before": 16384, "after": 512}}
    assert "fixed: 32-way shared-memory bank conflict [bank-conflict]" in outcome.stderr
    assert "transpose: load wavefronts 16,384 -> 512 (-97%) (counted on the CPU" in outcome.stderr


def test_what_was_not_sought_is_not_called_fixed(toured):
    options = ["--baseline", toured / "old.json", "--kernel", "gather", "--disable", "memory-leak"]
    baseline = check(tour(), options=options).report["baseline"]
    assert baseline["fixed"] == []
    assert {"bank-conflict", "warp-divergence"} <= {f["rule"] for f in baseline["not_rechecked"]}


def test_fingerprints_survive_a_move_inserted_lines_and_other_flags(toured, tmp_path):
    source = (PROGRAMS / TOUR).read_text().replace("{\n    int", "{\n\n    // new\n    int")
    source = source.replace("@wait", "warpcheck: ignore sync-in-loop")
    moved = tmp_path / "my checkout/tour.cu"
    moved.parent.mkdir()
    moved.write_text("// new\n" + source)
    outcome = check(moved, options=["--nvcc-flags", "-O2 -DNDEBUG --use_fast_math"])
    assert (outcome.stdout, hidden(outcome, "comments")) == ("done\n", ["sync-in-loop"])

    def fingerprints(document):
        findings = document["findings"] + document["hidden_findings"]
        return {f["rule"]: f["fingerprint"] for f in findings if f["severity"] != "note"}

    assert fingerprints(outcome.report) == fingerprints(
        json.loads((toured / "old.json").read_text())
    )


def test_a_baseline_survives_a_build_without_debug_information(toured):
    outcome = check(nvcc(TOUR), options=["--baseline", toured / "old.json"])
    assert outcome.problems() == []
    assert "memory-leak" in hidden(outcome, "baseline")


def compare(tmp_path, old_lines, new_lines, edit=lambda document: None, name="solve"):
    old = report(invent_trace(tmp_path / "old/a.py", old_lines)).report
    edit(old)
    (tmp_path / "old.json").write_text(json.dumps(old))
    trace = invent_trace(tmp_path / "new/a.py", new_lines, name)
    return report("--baseline", tmp_path / "old.json", trace)


def test_the_new_one_of_two_equal_lines_is_told_by_its_surroundings(tmp_path):
    old = ["a", "b", "take()", "c", "d"]
    assert compare(tmp_path, old, ["take()", *old]).lines("memory-leak") == [1]


def test_a_renamed_function_keeps_its_findings(tmp_path):
    assert compare(tmp_path, ["take()"], ["take()"], name="renamed").problems() == []


def test_a_finding_that_has_become_worse_is_new(tmp_path):
    def lower(document):
        document["findings"][0]["severity"] = "note"

    outcome = compare(tmp_path, ["take()"], ["take()"], lower)
    assert (outcome.lines("memory-leak"), outcome.report["baseline"]["fixed"]) == ([1], [])


def test_a_baseline_needs_only_rules_and_fingerprints_and_may_hold_more(tmp_path):
    def strip(document):
        # This value is a promise: users' baselines hold it.
        known = {"rule": "memory-leak", "fingerprint": "47928d79e5d76167"}
        assert document["findings"][0].items() >= known.items()
        document.clear()
        document.update(version=1, later=[], findings=[known, {"rule": "new", "fingerprint": ""}])

    outcome = compare(tmp_path, ["take()"], ["take()"], strip)
    assert outcome.problems() == []
    assert [f["rule"] for f in outcome.report["baseline"]["not_rechecked"]] == ["new"]
