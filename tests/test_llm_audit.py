"""`warpcheck audit`, against a stand-in server on loopback."""

import json
import re

import pytest
from harness import PROGRAMS, WARPCHECK, check, line_of, nvcc, run
from llm_server import KEY, Reply, Server, answer

TREE = {
    "src/a.cu": '\ufeff#include "local.h"\r\n  #  include <lib/tile.cuh>\r\n'
    "#include <cstdio>\r\nint a;",
    "src/local.h": '#include "local.h"\n#include "../../outside.h"\n#include "../notes.txt"\n',
    "src/b.cu": f'#include "nowhere.h"\n#include "linked.h"\nconst char *key = "{KEY}";\n',
    "src/unused.h": "int unused;\n",
    "include/lib/tile.cuh": "int tile;\n",
    "include/alone.cuh": "int alone;\n",
    ".git/hidden.cu": "int hidden;\n",
    "notes.txt": "private\n",
    "../outside.h": "int outside;\n",
}


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    for name, text in TREE.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    (root / "src/linked.h").symlink_to("../notes.txt")
    (root / "src/loop").symlink_to("..")
    return root


@pytest.fixture
def audit(server, project, tmp_path):
    def audit(*words, claims=(), replies=None):
        said = {"summary": "Looked.", "items": list(claims)}
        server.replies = replies or [answer("claude", said)]
        path = tmp_path / "audit.json"
        command = [WARPCHECK, "audit", "--llm=claude", "--json", path, *words]
        result = run(command, server.environment(), cwd=project)
        result.advice = json.loads(path.read_text())["llm"] if path.exists() else None
        return result

    return audit


def claim(file, line, **more):
    texts = {"title": "T", "analysis": "A", "resolution": "R"}
    return {"file": file, "line": line, "severity": "warning", "rule": "other"} | texts | more


def texts(server):
    return [request.body["messages"][0]["content"] for request in server.requests]


def names(text):
    return re.findall("^=== (.*)", text, re.MULTILINE)


def test_a_folder_goes_with_its_local_headers_and_nothing_else(audit, server, project):
    result = audit(".")
    (text,) = texts(server)
    outside = str(project.parent / "outside.h")
    sent = ["src/a.cu", "src/local.h", "include/lib/tile.cuh", outside, "src/b.cu"]
    assert names(text) == [*sent, "include/alone.cuh"]
    assert '=== src/a.cu\n1| #include "local.h"\n' in text and "4| int a;\n" in text
    assert "private" not in text and KEY not in text
    assert result.returncode == 0 and "not checked: the header nowhere.h" in result.stdout


def test_claims_about_lines_that_do_not_exist_are_dropped(audit, project):
    true = [claim("src/a.cu", 4), claim("tile.cuh", 1, severity="error", title="\x1b[2J")]
    false = [claim("src/a.cu", line) for line in (5, 0, -1, "4")]
    false += [claim("src/unused.h", 1), claim("../notes.txt", 1), claim("a.cu", 1, severity="huge")]
    result = audit(".", claims=true + false)
    places = [(item["location"]["file"], item["severity"]) for item in result.advice["items"]]
    assert places == [
        (str(project / "include/lib/tile.cuh"), "error"),
        (str(project / "src/a.cu"), "warning"),
    ]
    assert result.advice["dropped"] == 7 and "7 dropped" in result.stdout
    assert "src/a.cu:4: warning: T" in result.stdout and "\x1b" not in result.stdout
    assert "in the words of model-1" in result.stdout and "status" not in result.advice["items"][0]


def test_a_trace_confirms_the_claims_that_it_has_findings_for(audit, tmp_path):
    source = "shim/faults.cu"
    check(nvcc(source, "-g"), options=["--trace", tmp_path / "trace"])
    leak = line_of(source, "first_leak")
    claims = [
        claim("faults.cu", leak, rule="memory-leak"),
        claim("faults.cu", leak, rule="bank-conflict"),
        claim("faults.cu", leak),
        claim("faults.cu", line_of(source, "thread_leak"), rule="memory-leak"),
    ]
    page = tmp_path / "page.html"
    result = audit(PROGRAMS / source, "--trace", tmp_path / "trace", "--html", page, claims=claims)
    assert [item["status"] for item in result.advice["items"]] == ["confirmed"] + [
        "unconfirmed"
    ] * 3
    assert "T [confirmed]" in result.stdout and "4 claims, 1 confirmed" in result.stdout
    assert "Looked." in page.read_text()


def test_large_projects_take_several_requests_within_the_budget(audit, server, project):
    for name, count in {"c": 100, "d": 100, "e": 400}.items():
        body = "".join(f"int {name}{number};\n" for number in range(count))
        (project / f"{name}.cu").write_text(f'#include "include/alone.cuh"\n{body}')
    result = audit("--llm-budget=2000", "c.cu", "d.cu", "e.cu", claims=[claim("e.cu", 401)])
    sent = texts(server)
    assert all(len(text) <= 2000 for text in sent)
    assert [names(text) for text in sent[:2]] == [[f"{n}.cu", "include/alone.cuh"] for n in "cd"]
    assert re.findall(r"int e(\d+);", "".join(sent)) == [str(number) for number in range(400)]
    assert (len(result.advice["items"]), result.advice["dropped"]) == (1, len(sent) - 1)


def test_what_finds_no_room_is_listed(audit, server, project):
    (project / "huge.cu").write_text("int x;\n" * 5000)
    result = audit("--llm-budget=2000", "huge.cu")
    last = int(texts(server)[-1].splitlines()[-1].split("|")[0])
    assert len(server.requests) == 20 and f"from huge.cu:{last + 1} on" in result.stdout


def test_answers_before_a_failure_are_kept(audit, project):
    (project / "long.cu").write_text("int x;\n" * 300)
    first = answer("claude", {"summary": "First.", "items": [claim("long.cu", 1)]})
    result = audit("--llm-budget=2000", "long.cu", replies=[first, Reply("no credit", 402)])
    assert result.returncode == 125 and result.stderr.count("HTTP 402: no credit") == 1
    assert len(result.advice["items"]) == 1 and "their request failed" in result.stdout


def test_an_answer_without_words_gets_no_heading(audit):
    result = audit("src/b.cu", replies=[answer("claude", {"summary": " \n", "items": []})])
    assert (result.returncode, result.advice["summary"]) == (0, "")
    assert "in the words of" not in result.stdout and "0 claims" in result.stdout


def test_a_dry_run_sends_nothing(audit, server):
    result = audit("--llm-dry-run", "src/b.cu")
    assert (result.returncode, server.requests, result.advice) == (0, [], None)
    audit("src/b.cu")
    assert result.stdout.split("\n\n")[1] == server.requests[0].raw


@pytest.mark.parametrize(
    "words, complaint",
    [
        ([], "audit needs a source file or folder"),
        (["missing.cu"], "cannot read missing.cu: No such file"),
        (["notes.txt"], "notes.txt is no CUDA source"),
        (["src/unused.h"], "there is no .cu or .cuh file"),
        (["empty.cu"], "the files are empty"),
        (["wide.cu"], "cannot audit wide.cu: it is not UTF-8 text"),
        (["--trace=src", "."], "holds no trace"),
        (["--fail-on=error", "."], "do not gate"),
        (["--device=cpu", "."], "belongs to `warpcheck run`"),
    ],
)
def test_bad_input_sends_nothing(words, complaint, audit, server, project):
    (project / "empty.cu").touch()
    (project / "wide.cu").write_text("int x;", encoding="utf-16")
    result = audit(*words)
    assert (result.returncode, server.requests) == (125, []) and complaint in result.stderr


def test_it_needs_a_provider(project):
    result = run([WARPCHECK, "audit", project])
    assert result.returncode == 125 and "audit needs --llm" in result.stderr
