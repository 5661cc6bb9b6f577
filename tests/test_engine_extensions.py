"""Tensor cores, asynchronous copies and textures on the CPU device."""

import pytest
from harness import check, line_of, nvcc

FLAGS = ("-arch=sm_90", "-lineinfo", "--extended-lambda")


def run_case(name, *arguments):
    return check(nvcc(f"engine/{name}.cu", *FLAGS), *arguments)


def errors_of(outcome):
    return [f for f in outcome.report["findings"] if f["severity"] == "error"]


@pytest.mark.parametrize("case", ["pipelines", "textures"])
def test_program_passes_its_own_checks_in_silence(case):
    outcome = run_case(case)
    assert (outcome.status, outcome.stdout, outcome.problems()) == (0, "passed\n", [])


def test_matrix_products_equal_the_hosts_and_only_unpadded_tiles_conflict():
    outcome = run_case("matrices")
    assert (outcome.status, outcome.stdout, errors_of(outcome)) == (0, "passed\n", [])
    assert {finding["kernel"] for finding in outcome.findings("bank-conflict")} == {"staged<0, 16>"}
    for kernel, ways in (("staged<0, 16>", 8), ("staged<8, 16>", 1)):
        metrics = outcome.kernel(kernel)["metrics"]
        # Two tiles of four 8x8 matrices each, and one plain load.
        assert metrics["shared_load_wavefronts"] == 8 * ways + 1


def test_impossible_textures_and_copies_are_refused():
    assert run_case("textures", "refusals").stdout == "passed\n"


@pytest.mark.parametrize(
    ("name", "mode", "marker", "words"),
    [
        ("matrices", "part", "load", "only 16 of a warp's 32 threads"),
        ("textures", "outside", "outside", "byte 16 of row 0 of slice 0 is outside a surface"),
        ("textures", "destroyed", None, "is not a live texture object"),
        ("pipelines", "uninitialised", None, "an mbarrier (cuda::barrier) that is not initialised"),
    ],
)
def test_misuse_ends_the_launch_and_is_explained(name, mode, marker, words):
    outcome = run_case(name, mode)
    assert outcome.status == 2 and words in outcome.stderr
    if marker:
        assert f"{name}.cu:{line_of(f'engine/{name}.cu', marker)}" in outcome.stderr


@pytest.mark.parametrize(
    ("name", "mode", "rule", "markers"),
    [
        ("matrices", "short", "out-of-bounds", ["load"]),
        ("matrices", "unwritten", "uninitialized-shared", ["unwritten"]),
        ("pipelines", "no-wait", "uninitialized-shared", ["early"]),
        ("pipelines", "late-wait", "shared-race", ["copy", "early"]),
    ],
)
def test_the_checks_see_these_accesses(name, mode, rule, markers):
    (finding,) = errors_of(run_case(name, mode))
    assert finding["rule"] == rule
    assert finding["location"]["line"] in [line_of(f"engine/{name}.cu", m) for m in markers]
