"""Where an infinity or a NaN is first made, and from what."""

import pytest
from harness import DEBUG, check, nvcc
from marked_cases import marks

SOURCE, HOPPER_SOURCE = "rules/numbers.cu", "hopper/numbers.cu"
FLAGS = ("-std=c++17", "-arch=compute_80")
HOPPER_FLAGS = ("-std=c++17", "-gencode=arch=compute_90a,code=compute_90a")
MARKS = marks(SOURCE) | marks(HOPPER_SOURCE)
BUILDS = {"optimised": DEBUG, "debug": ("-g", "-G")}


def run_case(case, build="optimised", options=()):
    program = (SOURCE, *FLAGS) if case in marks(SOURCE) else (HOPPER_SOURCE, *HOPPER_FLAGS)
    return check(nvcc(*program, *BUILDS[build]), case, options=options)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("case", MARKS)
def test_each_case_gets_its_warning_or_the_right_result(case, build):
    outcome = run_case(case, build)
    wanted = [(rule, line) for line, _, rule in MARKS[case]]
    assert outcome.problems() == wanted, outcome.stderr
    assert wanted or outcome.stdout == "right\n"


@pytest.mark.parametrize(
    ("case", "evidence", "fix"),
    [
        ("half_squares", "thread 3 of block 0, 300 * 300 gives inf", "accumulate in float"),
        ("conversion_to_half", "the conversion of 70000 gives inf", "clamp"),
        ("half_accumulators", "sum of 160000 gives inf", "accumulate in float"),
        ("half_sums", "sum of 160000 gives inf", "accumulate in float"),
        ("float_sums", "e+60 gives inf", "scale the operands down"),
        ("stmatrix", "thread 126 of block 0, the conversion of 65520 gives inf", "clamp"),
        ("softmax", "exp(92) gives inf", "subtract the row's maximum"),
        ("huge_exponent", "exp(250) gives inf", "keep the exponent small"),
        ("double_exponential", "exp(1000) gives inf", "keep the exponent small"),
        ("row_is_all_masked", "-inf - -inf gives NaN", "all of a row is masked"),
        ("zero_by_zero", "0 / 0 gives NaN", "test the divisor"),
        ("logarithm_of_zero", "log(0) gives -inf", "FLT_MIN"),
        ("fractional_power", "to the power of 1.5 gives NaN", "base"),
        ("through_shared_memory_to_another_warp", "thread 63 of block 0, sqrt(-1)", "clamp"),
    ],
)
def test_the_words_give_the_operands(case, evidence, fix):
    (finding,) = run_case(case).findings("non-finite")
    assert evidence in finding["detail"] and fix in finding["fix"]


def test_a_resting_launch_is_watched_but_not_one_that_is_left_out():
    assert run_case("late_launch", options=("--rest-after", "1")).findings("non-finite")
    assert not run_case("late_launch", options=("--kernel", "other")).findings("non-finite")


def test_a_value_that_is_lost_among_its_like_is_listed():
    assert "infinities or NaNs" in run_case("beside_the_same_constant").not_checked()
    assert "infinities or NaNs" not in run_case("unread_in_shared_memory").not_checked()
