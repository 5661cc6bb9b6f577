"""The CPU device's runtime, driven by programs that nvcc built."""

import signal

import pytest
from harness import DEBUG, PROGRAMS, SHIM, check, line_of, nvcc, run

PACKAGED = "runtime/packaged.cu"
SITUATIONS = "runtime/situations.cu"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def situation(name, *arguments, flags=()):
    return check(nvcc(SITUATIONS, *DEBUG, *flags), name, *arguments)


def plugin():
    return nvcc("runtime/plugin.cu", "-shared", "-Xcompiler=-fPIC", "-cudart=shared")


def gencode(*architectures):
    return [f"-gencode=arch=compute_{a},code=compute_{a}" for a in architectures]


@pytest.mark.parametrize(
    "flags, architecture",
    [
        pytest.param(["-arch=sm_75"], 750, id="zstd"),
        pytest.param(["-arch=sm_80", "--compress-mode=speed", "-cudart=shared"], 800, id="lz4"),
        pytest.param(["-arch=sm_90", "--no-compress"], 900, id="uncompressed"),
        pytest.param(
            ["-arch=sm_90", "-rdc=true", PROGRAMS / "runtime/packaged_part.cu"], 900, id="rdc"
        ),
        pytest.param(gencode(75, 90, 100), 900, id="several"),
        pytest.param(gencode(100), 1000, id="only-newer"),
    ],
)
def test_ptx_is_found_in_a_fatbin(flags, architecture):
    outcome = check(nvcc(PACKAGED, *flags))
    assert outcome.stdout == f"cudaSuccess 17 {architecture}\n", outcome.stderr


def test_a_fatbin_without_ptx_is_named_with_the_remedy():
    program = nvcc(PACKAGED, "-gencode=arch=compute_90,code=sm_90")
    outcome = check(program)
    assert (outcome.status, outcome.stdout) == (1, "cudaErrorNoKernelImageForDevice 0 0\n")
    for text in (outcome.stderr, outcome.not_checked()):
        assert str(program) in text and "without PTX" in text and "-arch=sm_90" in text


def test_a_damaged_fatbin_is_named(tmp_path):
    program = tmp_path / "damaged"
    program.write_bytes(nvcc(PACKAGED, "-arch=sm_75").read_bytes().replace(ZSTD_MAGIC, b"oops"))
    program.chmod(0o755)
    outcome = check(program)
    assert outcome.stdout == "cudaErrorInvalidKernelImage 0 0\n"
    assert "damaged, of an unknown format" in outcome.not_checked()


@pytest.mark.parametrize(
    "name, expected",
    [
        ("threads", f"{16 * 50 * 64} {16 * 50} 0"),
        ("nested-launch", "207"),
        ("long-queue", f"{5000 * 5001 // 2}"),
        ("default-stream", "cudaErrorNotReady"),
        ("stale-handles", "400 400 400 400 400"),
        ("freed-while-queued", "cudaErrorIllegalAddress"),
        ("managed-variable", "10 7"),
        ("occupancy", "0 of 23040 differ"),
        ("heap-limit", "01"),
        ("dynamic-room", "8 7"),
        ("cancelled-thread", "hello 0"),
        ("boxes-that-wrap", "0 1 1 1 1 1"),
    ],
)
def test_situation(name, expected):
    outcome = situation(name)
    assert (outcome.status, outcome.stdout) == (0, expected + "\n"), outcome.stderr


def test_a_per_thread_default_stream_does_not_wait_for_others():
    outcome = situation("default-stream", flags=["--default-stream=per-thread"])
    assert outcome.stdout == "cudaSuccess\n"


def test_a_fault_shows_at_the_next_call_that_waits():
    outcome = situation("fault-shows-at-a-wait")
    assert outcome.stdout == "0 0 0 700\n"
    assert f"behaviour.cuh:{line_of('runtime/behaviour.cuh', 'store')}" in outcome.stderr


def test_what_a_refused_copy_left_unwritten_is_no_second_finding():
    outcome = situation("refused-copy")
    assert (outcome.stdout, outcome.findings("uninitialized-global")) == ("12\n", [])


def test_an_unknown_call_fails_and_is_named_once():
    outcome = situation("unknown-call")
    assert outcome.stdout.count(": cudaErrorNotSupported\n") == 2
    assert outcome.stderr.count("did not run cudaIpcGetMemHandle") == 1
    assert "cudaIpcGetMemHandle" in outcome.not_checked()


def test_an_unknown_instruction_fails_and_is_named():
    outcome = situation("unknown-instruction")
    assert outcome.stdout == "cudaErrorNotSupported\n"
    assert "pmevent" in outcome.stderr and "pmevent" in outcome.not_checked()


def test_exit_does_not_wait_for_a_host_function():
    outcome = situation("exit-while-queued")
    assert outcome.status == 0
    assert "queued behind a host function" in outcome.not_checked()


def test_a_signal_handler_can_exit_during_a_kernel():
    assert situation("exit-during-kernel").status == 3


def test_a_thread_that_works_during_exit_is_not_blamed_for_its_kernel():
    outcome = situation("thread-outlives-main")
    assert outcome.stdout.split() == 2 * ["cudaErrorCudartUnloading"]
    assert not outcome.findings("failed-call")


def test_the_host_cannot_read_device_memory():
    assert situation("host-reads-device").status == 128 + signal.SIGSEGV


def test_a_first_launch_does_not_wait_for_another_threads_dlopen():
    assert situation("first-launch-during-dlopen", plugin()).stdout == "2\n"


def test_an_unloaded_library_leaves_nothing_behind():
    outcome = situation("plugin", plugin())
    assert outcome.stdout == "2 2 0\n", outcome.stderr
    assert outcome.kernel("count_call")["launches"] == 4


def test_it_runs_with_little_address_space(tmp_path):
    variables = f"LD_PRELOAD={SHIM} WARPCHECK_OPTIONS='--device cpu --trace {tmp_path}'"
    program = nvcc(SITUATIONS, *DEBUG)
    result = run(["sh", "-c", f"ulimit -v 2000000 && {variables} {program} managed-variable"])
    assert result.stdout == "10 7\n", result.stderr
