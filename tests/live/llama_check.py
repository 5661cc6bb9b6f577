"""Both commands against a real model that llama.cpp serves on loopback: `make llm-check`.

A model this small gives poor advice. What is checked is that request, schema and reply fit.
"""

import json
import os
import socket
import subprocess
import time
import urllib.request

import pytest
from harness import BUILD, ROOT, WARPCHECK, check, run


def is_ready(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return direct.open(f"{url}/health", timeout=5).status == 200
    except OSError:
        return False


@pytest.fixture(scope="module")
def env():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, key = f"http://127.0.0.1:{port}", "a-key-for-this-check"
    command = [os.environ["LLAMA_SERVER"], "--model", os.environ["LLM_MODEL"], "--alias", "small"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "8192", "--parallel", "1"]
    command += ["--temp", "0", "--repeat-penalty", "1.2"]
    with (
        open(BUILD / "llm/server.log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env={"LLAMA_API_KEY": key}) as server,
    ):
        try:
            while not is_ready(url):
                assert server.poll() is None, f"llama.cpp did not start; see {log.name}"
                time.sleep(0.2)
            yield {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key}
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def summarised(env, tmp_path_factory):
    trace = tmp_path_factory.mktemp("trace")
    options = ["--llm=openai", "--llm-tokens=1500", "--llm-budget=3000", "--trace", trace]
    return check(BUILD / "workloads/transpose", "tiled", 64, options=options, env=env), trace


def test_summary(summarised):
    outcome, _ = summarised
    print(outcome.stderr)
    advice = outcome.report["llm"]
    assert "error" not in advice and advice["model"] == "small" and advice["summary"]
    assert "in the words of small" in outcome.stderr and outcome.findings("bank-conflict")


def test_audit(env, summarised, tmp_path):
    command = [WARPCHECK, "audit", "--llm=openai", "--llm-tokens=1500", "--json", tmp_path / "out"]
    result = run([*command, "--trace", summarised[1], "tests/fuzz/seed.cu"], env, cwd=ROOT)
    print(result.stdout, result.stderr)
    advice = json.loads((tmp_path / "out").read_text())["llm"]
    assert result.returncode == 0 and "error" not in advice and advice["model"] == "small"
    # So small a model may give no summary, and only claims about lines that do not exist.
    assert advice["summary"] or advice["items"] or advice["dropped"]
    assert all(item["status"] == "unconfirmed" for item in advice["items"])


def test_a_wrong_key_is_named(env, summarised):
    command = [WARPCHECK, "report", "--llm=openai", summarised[1]]
    result = run(command, env | {"OPENAI_API_KEY": "wrong"})
    assert result.returncode == 0 and "no summary from openai: HTTP 401" in result.stderr
