"""Verdicts and locations of real calls, in every kind of build."""

import re
import shutil

import pytest
from harness import PROGRAMS, build, check, line_of, nvcc, run
from symbols_support import RUNTIMES, ask, build_on_host, first_own, record_calls

SOURCE = "symbols/call_sites.cuh"
LINES = (PROGRAMS / SOURCE).read_text().splitlines()
CASES = {
    number: (match[1], line_of(SOURCE, match[2]) if match[2] else number)
    for number, text in enumerate(LINES, 1)
    if (match := re.search(r"HERE.*// (read|discarded|silent|launch)(?: at (\w+))?$", text))
}
FIRST_KERNEL_LINE = LINES.index("#ifdef __CUDACC__")
HOST_CASES = {n for n in CASES if n < FIRST_KERNEL_LINE} | {max(CASES)}
ALLOWED = {"silent": {"read", "unknown"}, "launch": {"discarded"}}


def function_around(line):
    headers = (re.match(r"\w.*?(\w+)\(.*\)$", text) for text in reversed(LINES[:line]))
    return next(match[1] for match in headers if match)


def linked(runtime, *flags):
    return build("g++", nvcc("symbols/call_sites.cu", "-c", *flags), *RUNTIMES[runtime])


def sites_of(program, folder, cases=CASES):
    calls = [
        call for call in record_calls(program, folder) if call["bytes"] or call["shared_bytes"]
    ]
    answers, problems = ask(folder, calls)
    sites = {c["bytes"] or c["shared_bytes"]: a for c, a in zip(calls, answers, strict=True)}
    assert sorted(sites) == sorted(cases)
    assert not problems
    return sites


def wrong_verdicts(sites):
    return {
        line: site["result"]
        for line, site in sites.items()
        if site["result"] not in ALLOWED.get(CASES[line][0], {CASES[line][0]})
        or site["launch"] != (CASES[line][0] == "launch")
    }


def blamed(sites, field):
    return {
        line: site["locations"][site["discarded_at"]][field]
        for line, site in sites.items()
        if site["result"] == "discarded"
    }


def assert_right_lines(sites):
    assert wrong_verdicts(sites) == {}
    lines = blamed(sites, "line")
    assert lines == {line: CASES[line][1] for line in lines}
    assert set(blamed(sites, "file").values()) == {str(PROGRAMS / SOURCE)}
    assert set(blamed(sites, "origin").values()) == {"own"}


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_with_debug_information(level, runtime, tmp_path):
    sites = sites_of(linked(runtime, level, "-g"), tmp_path)
    assert_right_lines(sites)
    functions = blamed(sites, "function")
    assert functions == {line: function_around(CASES[line][1]) for line in functions}
    for line, site in sites.items():
        own = [place["line"] for place in site["locations"] if place["origin"] == "own"]
        assert line in own
        assert not site["launch"] or own[0] == line


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_with_symbols_alone(level, runtime, tmp_path):
    sites = sites_of(linked(runtime, level), tmp_path)
    assert wrong_verdicts(sites) == {}
    assert {place["file"] for site in sites.values() for place in site["locations"]} == {None}
    for line, function in blamed(sites, "function").items():
        expected = {function_around(CASES[line][1])}
        if level == "-O2":  # nothing tells a void wrapper from one that returns the result
            expected |= {first_own(sites[line])["function"]} - {"fill", "kernels::add"}
        assert function in expected, line
        assert not sites[line]["launch"] or function == function_around(line)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_stripped(level, tmp_path):
    run(["strip", linked("shared", level), "-o", tmp_path / "stripped"], check=True)
    sites = sites_of(tmp_path / "stripped", tmp_path / "trace")
    assert set(blamed(sites, "function").values()) == {None}
    assert set(blamed(sites, "origin").values()) == {"own"}
    missed = wrong_verdicts(sites)
    assert set(missed.values()) <= {"unknown"}
    assert {function_around(line) for line in missed} <= {"stored"}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_stripped_with_a_static_runtime(level, tmp_path):
    """Only CUPTI sees these calls, so the stacks are those of the program before stripping."""
    program = shutil.copy(linked("static", level), tmp_path)
    calls = record_calls(program, tmp_path / "trace")
    run(["strip", program], check=True)
    answers, problems = ask(tmp_path / "trace", calls)
    assert not problems
    sites = {c["bytes"] or c["shared_bytes"]: a for c, a in zip(calls, answers, strict=True)}
    del sites[0]
    missed = wrong_verdicts(sites)
    launches = {line for line in CASES if CASES[line][0] == "launch"}
    assert {missed.pop(line) for line in launches} == {"discarded"}  # but taken for direct calls
    assert set(missed.values()) <= {"unknown"}
    assert {function_around(line) for line in missed} <= {"stored"}


UBUNTU = "-fstack-protector-strong -fcf-protection -Wl,-z,ibtplt"


@pytest.mark.parametrize(
    "flags",
    [
        f"-O0 -g {UBUNTU}",
        f"-O2 -g {UBUNTU} -fno-omit-frame-pointer",
        "-O3 -g -fPIC -fno-plt -flto",
        "-Os -gdwarf-4 -gz -no-pie -Wl,--build-id=none",
        "-Og -g -gsplit-dwarf",
    ],
)
def test_other_host_flags(flags, tmp_path):
    program = build_on_host("g++", "symbols/call_sites.cpp", *flags.split())
    assert_right_lines(sites_of(program, tmp_path, HOST_CASES))


@pytest.mark.parametrize("command", ["g++ -O2 -g1", "clang++ -O0 -g", "clang++ -O2 -g"])
def test_other_debug_information(command, tmp_path):
    """With -g1 every function looks void, and Clang lists no address ranges."""
    compiler, *flags = command.split()
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    program = build_on_host(compiler, "symbols/call_sites.cpp", *flags)
    sites = sites_of(program, tmp_path, HOST_CASES)
    assert wrong_verdicts(sites) == {}
    for line, site in sites.items():
        assert line in [place["line"] for place in site["locations"]]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_device_number_in_a_struct(level):
    source = "symbols/device_choices.cpp"
    outcome = check(build_on_host("g++", source, level, "-g"), device="native")
    assert outcome.lines("hardcoded-device") == [line_of(source, "fixed")]
