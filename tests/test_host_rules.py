"""The rules on misuse and waste in CUDA calls, on nvcc-built programs."""

import fnmatch
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import CUDA_HOME, ROOT, build, check, line_of, nvcc, report
from marked_cases import COMMON, OPTIMISED, PLAIN, assert_as_marked, findings_of, marks, only

MISUSE, WASTE, FIELD = "rules/misuse.cu", "rules/waste.cu", "rules/field.cu"
MODEL = "rules/domain/model.cuh"
CUDA12_HOME = os.environ.get("CUDA12_HOME")


def related_lines(finding):
    return [place["line"] for place in finding["related"]]


@pytest.mark.parametrize("flags", [PLAIN, OPTIMISED], ids=["O0", "O2"])
@pytest.mark.parametrize("case", marks(MISUSE))
def test_misuse(case, flags):
    assert_as_marked(MISUSE, case, flags)


@pytest.mark.parametrize("case", marks(WASTE))
def test_waste(case):
    assert_as_marked(WASTE, case, OPTIMISED)


@pytest.mark.parametrize("case", marks(FIELD))
def test_bugs_from_the_field(case):
    assert_as_marked(FIELD, case, OPTIMISED)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("profiler_keeps_its_events", "kept growing"),
        ("block_of_1500_threads", "block.x is 1,500"),
        ("one_row_too_many", "grid.y is 65,536"),
        ("empty_input", "grid.x is 0"),
        ("stream_pool_outlives_the_program", "did not keep growing"),
    ],
)
def test_field_bugs_name_their_cause(case, words):
    assert words in only(FIELD, case, OPTIMISED)["detail"]


def test_invalid_frees_name_their_cause():
    twice = only(MISUSE, "freed_twice")
    assert twice["message"] == "128 bytes of device memory is freed twice"
    assert related_lines(twice) == [
        line_of(MISUSE, marker) for marker in ("first_free", "allocation", "helper_call")
    ]
    pinned, device = findings_of(MISUSE, "freed_by_the_wrong_call")
    assert related_lines(pinned) == [line_of(MISUSE, "direct_allocation")]
    assert pinned["fix"].endswith("use cudaFreeHost")
    assert device["fix"].endswith("use cudaFree")
    assert only(MISUSE, "freed_from_its_middle")["evidence"]["offset"] == 16


def test_a_disabled_rule_leaves_its_symptom():
    outcome = check(nvcc(MISUSE, *PLAIN), "freed_twice", options=["--disable", "invalid-free"])
    assert [rule for rule, _ in outcome.problems()] == ["ignored-error"]


def test_a_disabled_rule_leaves_the_leak_that_follows():
    options = ["--disable", "invalid-free"]
    outcome = check(nvcc(MISUSE, *PLAIN), "freed_from_its_middle", options=options)
    assert outcome.lines("memory-leak") == [line_of(MISUSE, "allocation")]


def test_use_after_free_shows_the_free():
    copy, _ = findings_of(MISUSE, "buffer_used_after_its_free")
    assert related_lines(copy)[0] == line_of(MISUSE, "early_free")


def test_symbol_copy_names_the_variable_and_the_call_to_use():
    upload, download = findings_of(MISUSE, "copy_to_a_variables_host_address")
    assert [f["evidence"]["variable"] for f in (upload, download)] == ["weights", "model::sums"]
    assert "cudaMemcpyToSymbol" in upload["fix"]
    assert "cudaMemcpyFromSymbol" in download["fix"]


def test_symbol_copy_is_found_under_nvidias_runtime():
    outcome = check(nvcc(MISUSE, *PLAIN), "copy_to_a_variables_host_address", device="native")
    assert len(outcome.findings("symbol-copy")) == 2


def test_loops_give_counts_and_sizes_but_no_time_on_the_cpu_device():
    copies = only(WASTE, "read_back_piece_by_piece", OPTIMISED)
    assert copies["count"] == 16
    assert copies["evidence"] == {
        "call": "cudaMemcpy",
        "bytes": sum(range(4, 20)),
        "least_bytes": 4,
        "most_bytes": 19,
    }
    scratch = only(WASTE, "scratch_allocated_each_step", OPTIMISED)
    assert (scratch["count"], related_lines(scratch)) == (16, [line_of(WASTE, "scratch_free")])
    launches = only(WASTE, "two_short_kernels_in_a_loop", OPTIMISED)
    assert (launches["count"], related_lines(launches)) == (200, [line_of(WASTE, "second_kernel")])


def test_the_other_side_is_related():
    copy = only(WASTE, "upload_while_a_stream_works", OPTIMISED)
    assert related_lines(copy) == [line_of("rules/owners.cuh", "launch")]
    managed = only(WASTE, "managed_memory_without_a_prefetch", OPTIMISED)
    assert related_lines(managed) == [line_of(WASTE, "managed"), line_of(WASTE, "owners")]


def test_a_loop_of_uncounted_kernels_is_listed_as_not_checked():
    program = nvcc(WASTE, *OPTIMISED)
    outcome = check(program, "two_short_kernels_in_a_loop", options=["--kernel", "other"])
    assert outcome.findings("launch-in-loop") == []
    assert "launch-in-loop on some loops" in outcome.not_checked()


def test_memory_that_failed_work_might_have_used_is_listed_as_not_checked():
    program = nvcc(WASTE, *OPTIMISED)
    refused = check(program, "allocation_unused_because_its_launch_is_refused")
    assert "unused-allocation on memory with no known use" in refused.not_checked()
    earlier = check(program, "allocation_unused_and_freed_before_a_failure")
    assert "unused-allocation" not in earlier.not_checked()


def test_gpu_idle_is_the_only_gap_of_a_clean_run_on_the_cpu_device():
    (gap,) = check(nvcc(WASTE, *OPTIMISED), "scratch_from_a_pool").report["run"]["not_checked"]
    assert gap["rules"] == ["gpu-idle"]


def test_a_fixed_device_is_sealed_with_the_trace(tmp_path):
    program = shutil.copy(nvcc(MISUSE, *OPTIMISED), tmp_path)
    check(program, "device_fixed", options=["--trace", tmp_path / "trace"])
    os.remove(program)
    (finding,) = report(tmp_path / "trace").findings("hardcoded-device")
    assert finding["evidence"]["device"] == 0


@pytest.mark.parametrize("flags", [PLAIN, OPTIMISED], ids=["O0", "O2"])
def test_layers(flags, tmp_path):
    expected = [line_of(MODEL, "launch"), line_of(MODEL, "allocation")]
    check(nvcc(MISUSE, *flags), "layers", options=["--trace", tmp_path])
    for glob in ("rules/domain/*", "./domain", "*/domain/*.cuh", "model.cuh"):
        assert report("--forbid-cuda-in", glob, tmp_path).lines("layer-violation") == expected
    assert report("--forbid-cuda-in", "omain/*", tmp_path).lines("layer-violation") == []


def test_without_debug_information_layers_are_not_checked_but_devices_are():
    program = nvcc(MISUSE, *COMMON)
    outcome = check(program, "device_fixed", options=["--forbid-cuda-in", "*"])
    assert outcome.findings("layer-violation") == []
    assert "layer-violation on calls with no source line" in outcome.not_checked()
    assert len(outcome.findings("hardcoded-device")) == 1


@pytest.mark.skipif(not CUDA12_HOME, reason="CUDA12_HOME is not set")
def test_a_call_that_cuda_13_removed():
    program = build(Path(CUDA12_HOME) / "bin/nvcc", MISUSE, *PLAIN)
    (finding,) = check(program, "removed_call").findings("deprecated-api")
    assert finding["location"]["line"] == line_of(MISUSE, "removed")
    assert finding["fix"] == "use cudaDeviceSynchronize"
    assert len(check(program, "deprecated_call").findings("deprecated-api")) == 1


@pytest.mark.parametrize("home", filter(None, [CUDA_HOME, CUDA12_HOME]), ids=str)
def test_deprecated_calls_are_those_that_the_headers_mark(home):
    folder = next(Path(home).glob("**/include/cuda_runtime_api.h")).parent
    names = ("cuda_runtime_api.h", "cuda.h", "cuda_gl_interop.h", "cudaGL.h", "cudaProfiler.h")
    text = "".join((folder / name).read_text() for name in names if (folder / name).exists())
    declared = re.findall(r"^(.*)\bCUDA(?:RT)?API (cu\w+?)(?:_v\d|_pt..)*\(", text, re.M)
    marked = {name for start, name in declared if "__CUDA_DEPRECATED" in start}
    version = int(re.search(r"define CUDART_VERSION +(\d+)", text)[1])

    source = (ROOT / "report/rules/host/deprecated_api.c").read_text()
    rows = re.findall(r'\{"(cu[\w*]+)",\s+(?:NULL|"[^"]*"),\s+(\d+)', source)
    globs = [glob for glob, since in rows if int(since) <= version]
    listed = {name for _, name in declared if any(fnmatch.fnmatchcase(name, g) for g in globs)}
    assert len(marked) > 50
    assert listed == marked
