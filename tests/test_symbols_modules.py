"""Who owns a frame, which modules may be read, and what the seal keeps."""

import json
import os
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PROGRAMS, line_of, run
from symbols_support import ask, build_on_host, first_own, record_calls, try_asking

MAIN, LIBRARY = "symbols/owned.cpp", "symbols/owned_library.cpp"
CLEAR, CLEAR_LAST, TRY, VENDOR, ALLOCATE = range(5)


@dataclass
class Recording:
    program: Path
    library: Path
    trace: Path
    calls: list

    @property
    def seal(self):
        return self.trace / "seal.json"

    def sites(self, *own):
        return ask(self.trace, self.calls, own)[0]


def record(folder, *flags, library_folder="lib"):
    """Runs copies of the program and its library, which a test may then change or delete."""
    name = "libowned.so"
    built = build_on_host("g++", LIBRARY, "-O2", "-g", "-shared", "-fPIC", f"-Wl,-soname={name}")
    library = folder / library_folder / name
    library.parent.mkdir(parents=True)
    shutil.copy(built, library)
    search = f"-Wl,-rpath=$ORIGIN/{library_folder}"
    program = Path(shutil.copy(build_on_host("g++", MAIN, *flags, built, search), folder))
    return Recording(program, library, folder / "trace", record_calls(program, folder / "trace"))


def origins(site):
    """Up to main."""
    names = [place["function"] for place in site["locations"]]
    return [place["origin"] for place in site["locations"][: names.index("main") + 1]]


def test_results_are_followed_across_modules(tmp_path):
    recording = record(tmp_path, "-g")
    sites = recording.sites()
    cases = [(CLEAR, LIBRARY, "clear"), (CLEAR_LAST, LIBRARY, "clear-last"), (TRY, MAIN, "try")]
    for case, source, marker in cases:
        place = sites[case]["locations"][sites[case]["discarded_at"]]
        assert sites[case]["result"] == "discarded"
        assert (place["file"], place["line"]) == (str(PROGRAMS / source), line_of(source, marker))
    (alone,), _ = ask(tmp_path / "alone", [recording.calls[CLEAR_LAST]])
    assert alone["result"] == "unknown"


def test_own_globs_apply_afresh_to_a_sealed_trace(tmp_path):
    recording = record(tmp_path, "-g", library_folder="site-packages/package")
    assert origins(recording.sites()[CLEAR]) == ["library", "own"]
    recording.library.unlink()
    for glob in ["libowned.so", "*/package/*"]:
        assert origins(recording.sites("other", glob)[CLEAR]) == ["own", "own"]
    assert origins(recording.sites("libother*")[CLEAR]) == ["library", "own"]


@pytest.mark.parametrize("flags", [["-g"], []])
def test_toolkit_overloads_are_glue_and_lookalikes_are_not(flags, tmp_path):
    site = record(tmp_path, *flags).sites()[ALLOCATE]
    assert origins(site) == ["glue", "own", "own"]
    names = [place["function"] for place in site["locations"][:2]]
    assert names == ["cudaMalloc<float>", "cudaAllocate<float>"]
    assert (site["result"], site["discarded_at"]) == ("discarded", 1)
    assert "own" not in [place["origin"] for place in site["locations"][3:]]


def test_a_static_nvidia_library_is_known_by_its_entry_point(tmp_path):
    assert origins(record(tmp_path / "a").sites()[VENDOR]) == ["library", "library", "own"]
    assert origins(record(tmp_path / "b", "-g").sites()[VENDOR]) == ["own", "own", "own"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_callbacks_that_end_in_a_call_and_headers_that_drop_one(level, tmp_path):
    source = "symbols/callbacks.cpp"
    calls = record_calls(build_on_host("g++", source, level, "-g", "-fopenmp"), tmp_path)
    blamed = {}
    for call, site in zip(calls, ask(tmp_path, calls)[0], strict=True):
        assert site["result"] == "discarded"
        place = site["locations"][site["discarded_at"]]
        blamed.setdefault(call["name"], set()).add(
            place["line"] if place["origin"] == "own" else place["origin"]
        )
    assert blamed == {
        "cudaFree": {"library"},
        "cudaSetDevice": {line_of(source, "parallel")},
        "cudaStreamQuery": {line_of(source, "returned")},
        "cudaDeviceSynchronize": {line_of(source, "thread")},
    }


@pytest.mark.parametrize("flags", [["-O2", "-g"], ["-O0"]])
def test_a_threads_lambda_is_named_and_its_wrappers_are_glue(flags, tmp_path):
    program = build_on_host("g++", "symbols/callbacks.cpp", *flags, "-fopenmp")
    site = ask(tmp_path, record_calls(program, tmp_path))[0][-1]
    (own,) = [place["function"] for place in site["locations"] if place["origin"] == "own"]
    assert own.startswith("main::{lambda") and own.endswith("}::operator()")


def test_python_frames_follow_native_ones(tmp_path):
    frames = [
        {"offset": 0x7F0000001000},
        {"file": "/env/lib/python3.11/site-packages/torch/cuda.py", "function": "f", "line": 3},
        {"file": "<frozen runpy>", "function": "_run_code", "line": 88},
        {"file": "/home/project/train.py", "function": "step", "line": 12},
    ]
    (site,), _ = ask(tmp_path, [{"frames": frames}])
    assert [place["origin"] for place in site["locations"]] == ["library"] * 3 + ["own"]
    assert (first_own(site)["function"], first_own(site)["line"]) == ("step", 12)
    assert site["result"] == "unknown"
    (site,), _ = ask(tmp_path, [{"frames": frames}], ["*/torch/*"])
    assert first_own(site)["function"] == "f"


def assert_unread(recording, reason):
    sites, problems = ask(recording.trace, recording.calls)
    assert list(problems) == [str(recording.program)]
    assert reason in problems[str(recording.program)]
    assert sites[ALLOCATE]["result"] == "unknown"
    place = sites[ALLOCATE]["locations"][0]
    assert (place["module"], place["function"], place["file"]) == (
        str(recording.program),
        None,
        None,
    )
    assert sites[CLEAR]["locations"][0]["line"] == line_of(LIBRARY, "clear")


def test_a_rebuilt_module_is_not_read(tmp_path):
    recording = record(tmp_path, "-g")
    shutil.copy(record(tmp_path / "rebuilt").program, recording.program)
    assert_unread(recording, "its build id differs")


def test_without_a_build_id_size_and_time_decide(tmp_path):
    recording = record(tmp_path, "-g", "-Wl,--build-id=none")
    assert not ask(tmp_path / "before", recording.calls)[1]
    os.utime(recording.program, (1, 1))
    assert_unread(recording, "its size or time differs")


@pytest.mark.parametrize(
    "replace, reason",
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("#!/bin/sh"), "not an ELF file"),
        (os.mkfifo, "cannot be read"),
    ],
)
def test_a_module_that_comes_back_completes_the_seal(replace, reason, tmp_path):
    recording = record(tmp_path, "-g")
    whole = ask(tmp_path / "whole", recording.calls)
    recording.program.rename(tmp_path / "kept")
    replace(recording.program)
    assert_unread(recording, reason)
    recording.library.rename(tmp_path / "kept.so")
    assert_unread(recording, reason)
    (tmp_path / "kept").rename(recording.program)
    (tmp_path / "kept.so").rename(recording.library)
    assert ask(recording.trace, recording.calls) == whole


def test_a_separate_debug_file_is_found_and_no_server_is_asked(tmp_path):
    recording = record(tmp_path, "-g")
    whole = ask(tmp_path / "whole", recording.calls)
    debug_file = tmp_path / "owned.debug"
    run(["objcopy", "--only-keep-debug", recording.program, debug_file], check=True)
    run(["objcopy", "-S", f"--add-gnu-debuglink={debug_file}", recording.program], check=True)
    assert ask(tmp_path / "split", recording.calls) == whole

    shutil.copy(recording.library, debug_file)  # another build's
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        sites, _ = ask(recording.trace, recording.calls, env={"DEBUGINFOD_URLS": url})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert sites[ALLOCATE]["locations"][0]["file"] is None


def test_a_sealed_trace_needs_no_binaries_and_no_sources(tmp_path):
    recording = record(tmp_path / "machine", "-g")
    source = tmp_path / "machine/source.cu"
    source.write_text("one\ntwo\n")
    questions = [*recording.calls, {"source": str(source), "line": 2}]
    first = ask(recording.trace, questions)
    assert first[0][-1] == "two"
    moved = Path(shutil.move(recording.trace, tmp_path / "elsewhere"))
    shutil.rmtree(tmp_path / "machine")
    before = (moved / "seal.json").stat()
    assert ask(moved, questions) == first
    assert (moved / "seal.json").stat().st_ino == before.st_ino
    assert sorted(path.suffix for path in moved.iterdir()) == [".json", ".wct"]


def first_stack(seal):
    return next(iter(seal["stacks"].values()))


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda seal: seal.update(version=2), "has version 2 and this warpcheck reads version 1"),
        (lambda seal: seal.pop("version"), '"version" is not valid'),
        (lambda seal: seal.update(device=[]), '"device" is not valid'),
        (lambda seal: seal["modules"][0].pop("path"), '"modules" is not valid'),
        (lambda seal: seal["places"][0].update(module=99), '"places" is not valid'),
        (lambda seal: seal["places"][0].update(role="other"), '"places" is not valid'),
        (lambda seal: first_stack(seal)["places"].append(-1), '"stacks" is not valid'),
        (lambda seal: first_stack(seal).update(discarded_at=99), '"stacks" is not valid'),
        (lambda seal: first_stack(seal).update(unread=[99]), '"stacks" is not valid'),
        (lambda seal: seal["sources"].update(a={"lines": {"1": 1}}), '"sources" is not valid'),
        (None, "it is not JSON at byte"),
    ],
)
def test_a_damaged_seal_is_refused_and_kept(damage, message, tmp_path):
    recording = record(tmp_path, "-g")
    recording.sites()
    seal = json.loads(recording.seal.read_text())
    if damage:
        damage(seal)
    text = json.dumps(seal) if damage else json.dumps(seal)[:100]
    recording.seal.write_text(text)
    result = try_asking(recording.trace, recording.calls)
    assert result.returncode == 2
    assert str(recording.seal) in result.stderr and message in result.stderr
    assert recording.seal.read_text() == text
