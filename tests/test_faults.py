"""Whatever the program or its machine does, the program is unharmed and the findings survive."""

import contextlib
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness import (
    NOBODY,
    SHIM,
    WARPCHECK,
    build,
    check,
    copy_product,
    line_of,
    nvcc,
    preload,
    report,
    run,
)

SOURCE = "shim/faults.cu"
UNCHECKED = ("unchecked-call", line_of(SOURCE, "unchecked"))
LEAKS = [("memory-leak", line_of(SOURCE, name)) for name in ("first_leak", "later_leak")]
INCOMPLETE = "did not reach the end of a normal exit"


@pytest.fixture
def program():
    return nvcc(SOURCE, "-g")


def bare(folder, *command, options="", **how):
    env = {"LD_PRELOAD": SHIM, "WARPCHECK_OPTIONS": f"--device cpu {options}", "TMPDIR": folder}
    return run(command, env, cwd=folder, **how)


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


ENDINGS = {"killed": 137, "aborts": 134, "segfaults": 139, "exits-raw": 3}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_sudden_end_keeps_the_findings_and_the_status(ending, program):
    outcome = check(program, ending, options=["--fail-on", "warning"])
    assert (outcome.status, outcome.report["run"]["exit_status"]) == (ENDINGS[ending],) * 2
    assert outcome.problems() == [UNCHECKED] and INCOMPLETE in outcome.not_checked()


@pytest.mark.parametrize("ending", ENDINGS)
def test_under_bare_preload_the_named_folder_has_them(ending, program, tmp_path):
    result = bare(tmp_path, program, ending)
    assert result.returncode in (ENDINGS[ending], 128 - ENDINGS[ending])
    outcome = report(result.stderr.splitlines()[0].split("; trace in ")[1])
    assert outcome.problems() == [UNCHECKED] and INCOMPLETE in outcome.not_checked()


def test_both_sides_of_an_exec_are_reported(program):
    outcome = check(program, "execs")
    assert outcome.status == 4 and outcome.findings("unchecked-call")[0]["count"] == 2
    assert INCOMPLETE in outcome.not_checked()
    assert [leak["count"] for leak in outcome.findings("memory-leak")] == [1, 1]


@pytest.mark.parametrize("start", [check, preload])
@pytest.mark.parametrize("habit", ["forks", "wanders", "closes", "closes-first"])
def test_a_whole_run_is_reported_whole(habit, start, program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = start(os.path.relpath(program), habit, env={"TMPDIR": tmp_path})
    assert outcome.status == 0 and outcome.problems() == [*LEAKS, UNCHECKED]
    assert all(finding["count"] == 1 for finding in outcome.report["findings"])
    assert INCOMPLETE not in outcome.not_checked()


@pytest.mark.parametrize("habit", ["closes", "closes-first"])
def test_the_file_that_gets_descriptor_2_is_spared(habit, program, tmp_path):
    assert bare(tmp_path, "sh", "-c", f"{program} {habit} 2>log").returncode == 0
    assert (tmp_path / "data").read_text() == "precious"
    text_file = (tmp_path / "log").read_text().split("the report is in ")[1].strip()
    assert "[memory-leak]" in Path(text_file).read_text()


def test_a_daemon_is_not_waited_for_and_its_trace_is_kept(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        outcome = check(program, "daemonises", env={"TMPDIR": tmp_path})
    finally:
        (tmp_path / "may-end").touch()
    assert outcome.status == 0 and "left running" in outcome.not_checked()
    (folder,) = tmp_path.glob("warpcheck-*")
    assert f"warpcheck report {folder}" in outcome.not_checked()
    wait_until((tmp_path / "started").exists)
    wait_until(lambda: report(folder).problems() == [LEAKS[0], UNCHECKED])


def test_a_child_that_the_shell_gave_warpcheck_is_no_daemon(program, tmp_path):
    command = f"{WARPCHECK} run --device cpu {program} 2> >(cat >&2)"
    result = run(["bash", "-c", command], {"TMPDIR": tmp_path})
    assert "[memory-leak]" in result.stderr and "left running" not in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_on_a_terminal(program, tmp_path):
    terminal, device = pty.openpty()
    path = tmp_path / "report.json"
    command = [WARPCHECK, "run", "--device=cpu", "--json", path, program, "waits"]
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", "env", "--default-signal=INT", *command],
        stdin=device,
        stdout=device,
        stderr=device,
    ) as process:
        os.close(device)
        shown = b""
        while b"worked" not in shown:
            shown += os.read(terminal, 4096)
        os.write(terminal, b"\x03")
        with contextlib.suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
    os.close(terminal)
    assert process.returncode == 130 and b"unchecked-call" in shown
    assert INCOMPLETE in json.dumps(json.loads(path.read_text())["run"]["not_checked"])


@pytest.mark.parametrize("options", [(), ("--trace-limit", "8K")])
def test_64_threads_at_once(options, program):
    outcome = check(program, "threads", options=options)
    assert outcome.report["run"]["calls"] == 3 + 64 * 199
    (leak,) = outcome.findings("event-leak")
    assert (leak["location"]["line"], leak["count"]) == (line_of(SOURCE, "thread_leak"), 64)


@pytest.mark.parametrize("habit", ["cancels", "fibers"])
def test_unusual_threads_run_as_they_would_have(habit, program):
    outcome = check(program, habit)
    assert outcome.status == 0 and {*LEAKS, UNCHECKED} <= set(outcome.problems())


def test_calls_from_a_signal_handler_do_not_deadlock(program):
    outcome = check(program, "signalled", device="native")
    assert outcome.status == 0 and outcome.report["run"]["calls"] >= 100000


def test_a_file_size_limit_ends_the_recording_and_not_the_program(program, tmp_path):
    command = f"ulimit -f 200; exec {program} asks 100000"
    result = bare(tmp_path, "bash", "-c", command)
    assert result.returncode == 0 and "The program runs on" in result.stderr
    assert "[unchecked-call]" in result.stderr and "recording stopped early" in result.stderr


def test_a_full_disk_does_the_same(program, tmp_path):
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=256k none {tmp_path}"
    if run([*private, mount]).returncode != 0:
        pytest.skip("needs user namespaces, to mount a small file system")
    command = f"{WARPCHECK} run --device cpu --trace {tmp_path} {program} asks 100000"
    result = run([*private, f"{mount} && {command}"])
    assert result.returncode == 0 and "No space left on device" in result.stderr
    assert "[unchecked-call]" in result.stderr and "recording stopped early" in result.stderr


@pytest.fixture
def public_folder(program):
    """The product and the program, where an ordinary user can reach them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        copy_product(folder)
        shutil.copy(program, folder)
        yield folder


@pytest.mark.parametrize("is_bare", [False, True])
def test_a_read_only_trace_folder_loses_nothing(is_bare, public_folder):
    (public_folder / "locked").mkdir(0o555)
    env = {"TMPDIR": public_folder, "WARPCHECK_OPTIONS": "--device cpu --trace locked"}
    start = ["env", "LD_PRELOAD=lib/libwarpcheck.so"] if is_bare else ["bin/warpcheck", "run"]
    result = run([*start, "./faults"], env, cwd=public_folder, **NOBODY)
    assert (result.returncode, result.stdout) == (0, "worked\n")
    assert re.search("locked.*Permission denied", result.stderr)
    (kept,) = public_folder.glob("warpcheck-*")
    assert "[memory-leak]" in result.stderr and str(kept) in result.stderr
    assert list(kept.glob("*.wct"))


@pytest.mark.skipif(not NOBODY, reason="needs root, to make a program of another user's")
def test_a_setuid_program_is_named_as_such(public_folder):
    if os.statvfs(public_folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder ignores setuid")
    shutil.copy("/bin/true", public_folder / "privileged")
    (public_folder / "privileged").chmod(0o4755)
    result = run(["bin/warpcheck", "run", "./privileged"], cwd=public_folder, **NOBODY)
    assert result.returncode == 0 and "setuid" in result.stderr and "plain copy" in result.stderr


@pytest.mark.parametrize(
    "flag, cause, remedy",
    [("-m64", "fully statically", "without -static"), ("-m32", "32-bit", "x86-64")],
)
def test_a_program_that_takes_no_preload_is_named_as_such(flag, cause, remedy):
    program = build("cc", "shim/bare_exit.S", flag, "-nostdlib", "-static")
    result = run([WARPCHECK, "run", program.name], {"PATH": program.parent})
    assert cause in result.stderr and remedy in result.stderr


def test_an_ordinary_program_is_not(program):
    assert "cannot be checked" not in check(program).stderr


@pytest.mark.parametrize("order", ["{shim}:{other}", "{other}:{shim}"])
def test_another_preloaded_library_works_too(order, program):
    other = build("cc", "shim/other_preload.c", "-shared", "-fPIC")
    outcome = preload(program, env={"LD_PRELOAD": order.format(shim=SHIM, other=other)})
    assert outcome.stdout == "worked\nthe other library saw malloc\n"
    assert outcome.problems() == [*LEAKS, UNCHECKED]


@pytest.mark.parametrize("start", [check, preload])
def test_a_program_built_with_address_sanitizer(start):
    outcome = start(nvcc(SOURCE, "-g", "-Xcompiler=-fsanitize=address"))
    assert (outcome.status, outcome.stdout) == (0, "worked\n")
    assert outcome.problems() == [*LEAKS, UNCHECKED] and "Sanitizer:" not in outcome.stderr


def test_a_threaded_program_built_with_thread_sanitizer():
    program = nvcc(SOURCE, "-g", "-Xcompiler=-fsanitize=thread")
    if "FATAL: ThreadSanitizer" in run([program]).stderr:
        pytest.skip("this kernel's address space does not suit ThreadSanitizer")
    outcome = check(program, "threads")
    assert outcome.status == 0 and "Sanitizer:" not in outcome.stderr
    (leak,) = outcome.findings("event-leak")
    assert (leak["location"]["line"], leak["count"]) == (line_of(SOURCE, "thread_leak"), 64)
    assert UNCHECKED in outcome.problems()


STATE = "umask; ulimit -a; ls /proc/self/fd; grep -E '^(Sig[BIC]|Threads)' /proc/self/status"


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "-c", f"{STATE}; trap -p; env | grep -v ^LD_PRELOAD; nothing-such; exit 3"],
        ["sh", "-c", "yes | head -1; kill -TERM $$"],
        [sys.executable, "-c", "import ctypes, os, ssl; os.fork() and os.wait(); print(1); 1 / 0"],
        ["make", "-j2", "-f", "/dev/null", "--eval=all: a ; false", "--eval=a: ; echo made"],
        ["sh", "-c", "echo 'int main() { int x; }' | gcc -Wall -xc - -o a && cksum a && ./a"],
    ],
    ids=["bash", "sh", "python", "make", "gcc"],
)
def test_everyday_tools_behave_the_same(command, tmp_path):
    plain, preloaded = (run(command, env, cwd=tmp_path) for env in ({}, {"LD_PRELOAD": SHIM}))
    assert plain.stdout
    assert vars(preloaded) == vars(plain)
