"""SARIF, by GitHub's demands and by the official schema.

The schema is not ours to distribute: set SARIF_SCHEMA to a copy of sarif-schema-2.1.0.json.
"""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote_to_bytes

import pytest
from harness import PROGRAMS, ROOT, WARPCHECK, check, line_of, nvcc, run
from report_support import AWKWARD, TOUR, awkward_trace, invent_trace, tour

SCHEMA = os.environ.get("SARIF_SCHEMA")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sarif")
    rooted = ["--source-root", ROOT, "--sarif"]
    check(tour(), options=[*rooted, folder / "tour"])
    check(nvcc("cli/leaky.cu"), options=[*rooted, folder / "bare"])
    check("true", options=[*rooted, folder / "empty"])
    (folder / "repository/.git").mkdir(parents=True)
    trace = awkward_trace(folder / "repository/src")
    run([WARPCHECK, "report", "--sarif", folder / "awkward", trace], cwd=trace)
    names = ("tour", "bare", "empty", "awkward")
    return {name: json.loads((folder / name).read_text(encoding="ascii")) for name in names}


def result_of(log, rule):
    return next(result for result in log["runs"][0]["results"] if result["ruleId"] == rule)


def test_valid_against_the_schema(logs):
    jsonschema = pytest.importorskip("jsonschema")
    if not SCHEMA:
        pytest.skip("SARIF_SCHEMA is not set")
    validator = jsonschema.Draft4Validator(json.loads(Path(SCHEMA).read_text()))
    for log in logs.values():
        validator.validate(log)


def test_structure_as_github_reads_it(logs):
    for log in logs.values():
        (ran,) = log["runs"]
        rules = ran["tool"]["driver"]["rules"]
        assert (log["version"], ran["tool"]["driver"]["name"]) == ("2.1.0", "warpcheck")
        assert log["$schema"].endswith("sarif-2.1.0.json")
        for rule in rules:
            assert 0 < len(rule["shortDescription"]["text"]) <= 1024
            assert 0 < len(rule["fullDescription"]["text"]) <= 1024
            assert rule["help"]["text"]
            assert rule["defaultConfiguration"]["level"] in ("error", "warning", "note")
        for result in ran["results"]:
            assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
            assert list(result["partialFingerprints"]) == ["warpcheck/v1"]
            related = result.get("relatedLocations", [])
            links = re.findall(r"[^\\]\]\((\d+)\)", result["message"]["text"])
            assert links == [str(location["id"]) for location in related]
            for location in [result["locations"][0], *related]:
                physical = location["physicalLocation"]
                assert re.fullmatch(r"(file://)?[\w/.~%-]+", physical["artifactLocation"]["uri"])
                assert 0 not in physical.get("region", {}).values()


def test_a_result_is_on_its_line_relative_to_the_root(logs):
    result = result_of(logs["tour"], "default-stream")
    physical = result["locations"][0]["physicalLocation"]
    line = line_of(TOUR, "default")
    source = (PROGRAMS / TOUR).read_text().splitlines()[line - 1]
    assert physical["artifactLocation"]["uri"] == f"tests/programs/{TOUR}"
    assert physical["region"] == {
        "startLine": line,
        "endLine": line,
        "startColumn": 5,
        "endColumn": len(source) + 1,
        "snippet": {"text": source},
    }
    assert (result["level"], len(result["relatedLocations"])) == ("warning", 1)


def test_without_lines_a_result_is_in_the_binary(logs):
    physical = result_of(logs["bare"], "memory-leak")["locations"][0]["physicalLocation"]
    assert physical["artifactLocation"]["uri"].endswith("/leaky") and "region" not in physical


def test_what_was_not_checked_is_said(logs):
    (invocation,) = logs["empty"]["runs"][0]["invocations"]
    assert not invocation["executionSuccessful"]
    assert "no CUDA call" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_awkward_text_stays_text_and_the_root_is_the_repository(logs):
    location = result_of(logs["awkward"], "memory-leak")["locations"][0]["physicalLocation"]
    path = os.fsdecode(unquote_to_bytes(location["artifactLocation"]["uri"]))
    assert path == "src/" + AWKWARD.replace("/", "") + ".py"
    assert location["region"]["snippet"]["text"] == AWKWARD.replace("\udcff", "\ufffd")


def test_a_checkout_that_was_reached_through_a_link(tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "link").symlink_to("checkout")
    trace = invent_trace(tmp_path / "link/a.py", ["take()"])
    result = run([WARPCHECK, "report", "--sarif", "/dev/stdout", trace], cwd=tmp_path / "link")
    (location,) = json.loads(result.stdout)["runs"][0]["results"][0]["locations"]
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "a.py"
    assert result.stderr.startswith("a.py:1: warning")


def test_a_source_root_that_is_no_folder_is_pointed_out(tmp_path):
    assert "is no folder" in check("true", options=["--source-root", tmp_path / "typo"]).stderr
    assert "is no folder" not in check("true", options=["--source-root", tmp_path]).stderr
