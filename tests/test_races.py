"""Races, uninitialised values and lossy reductions. Each case has a mended twin."""

import os

import pytest
from harness import check, line_of, nvcc
from marked_cases import needs_keys

RULES = (
    "shared-race",
    "global-race",
    "volatile-sync",
    "uninitialized-shared",
    "uninitialized-global",
    "lossy-reduction",
)
BARRIERS, FENCES, UNWRITTEN = "races/barriers.cuh", "races/fences.cuh", "races/unwritten.cuh"
PTX_ONLY = "-gencode=arch=compute_75,code=compute_75"
BUILDS = {"optimised": ("-g", "-lineinfo", PTX_ONLY), "debug": ("-G", PTX_ONLY)}

# The source, the case, the rule, and the markers of its lines if they are not the case's name.
CASES = [
    *(
        (BARRIERS, name, "shared-race")
        for name in (
            "reverse softmax vote half_warps wrong_barrier bytes counter early_total named "
            "second_hand equal_writes discards tree in_branch"
        ).split()
    ),
    (BARRIERS, "tiles_unfilled", "shared-race", "tiles-left"),
    (BARRIERS, "tiles_overwritten", "shared-race", "tiles-left"),
    (BARRIERS, "two_causes", "shared-race", "two_causes", "two_causes-again"),
    (BARRIERS, "volatile_tail", "volatile-sync"),
    *(
        (BARRIERS, name, "lossy-reduction")
        for name in ("halving", "halving_maximum", "short_start", "segments", "padded_maximum")
    ),
    *(
        (FENCES, name, "global-race")
        for name in (
            "total in_place within_block same_output found many_readers through_table "
            "block_atomic narrow_fence volatile_flag acquire last_block swap_loop grid_steps "
            "told_by_shuffle checked_maximum queue_total"
        ).split()
    ),
    (FENCES, "volatile_reset", "volatile-sync"),
    (FENCES, "large_tiles", "shared-race"),
    (FENCES, "unlock_unfenced", "global-race", "lock"),
    (FENCES, "lock_unfenced", "global-race", "lock"),
    *(
        (UNWRITTEN, name, "uninitialized-shared")
        for name in (
            "bins tail selected times_zero branch address through_call above_constant "
            "two_conditions difference copy_or_result half_value laplacian sign_bit "
            "half_warp_shuffle"
        ).split()
    ),
    *(
        (UNWRITTEN, name, "uninitialized-global", "increment")
        for name in (
            "short_fill",
            "copied",
            "filled_by_kernel",
            "managed",
            "large_fill",
            "copied_from_managed",
            "copied_from_pinned",
        )
    ),
    (UNWRITTEN, "slack_through_shared", "uninitialized-shared", "slack"),
    (UNWRITTEN, "slack_through_atomics", "uninitialized-shared", "slack"),
    (UNWRITTEN, "managed_counter", "uninitialized-global"),
    (UNWRITTEN, "local_counts", "uninitialized-global"),
    (UNWRITTEN, "heap_block", "uninitialized-global"),
    (UNWRITTEN, "padding", "uninitialized-global"),
    (UNWRITTEN, "after_race", "shared-race"),
]
NOTES = ("equal_writes", "found")
PEEKS = ("swap_loop", "checked_maximum")  # their twins keep the read before the atomic


def run_case(name, build="optimised", **settings):
    outcome = check(nvcc("races/races.cu", *BUILDS[build]), name, **settings)
    assert outcome.status == 0, outcome.stderr
    return outcome


def verdicts(outcome):
    return sorted(
        (f["rule"], f["severity"], f["location"].get("line"))
        for rule in RULES
        for f in outcome.findings(rule)
    )


def only_finding(name):
    outcome = run_case(name)
    (finding,) = [f for rule in RULES for f in outcome.findings(rule)]
    return finding


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case[1])
def test_fires_once_for_each_cause_and_not_on_the_twin(case, build):
    source, name, rule, *markers = case
    severity = "note" if name in NOTES else "warning" if rule == "volatile-sync" else "error"
    expected = [(rule, severity, line_of(source, marker)) for marker in markers or [name]]
    assert verdicts(run_case(name, build=build)) == expected
    left = [(rule, "note", line_of(source, f"{name}-peek"))] if name in PEEKS else []
    assert verdicts(run_case(f"{name}_mended", build=build)) == left


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("managed_in_part", "zeros read from managed"),
        ("copied_in_part", "zeros read from managed"),
        pytest.param("managed_zeros", "zeros read from managed", marks=needs_keys),
        pytest.param("managed_edge", "zeros read from managed", marks=needs_keys),
        pytest.param("managed_from_file", "zeros read from managed", marks=needs_keys),
        ("some_bits", "uninitialised bits"),
        ("array_texels", "a texture fetch"),
        ("printed", "printf shows"),
        ("block_vote", "that threads exchange"),
    ],
)
def test_an_unwritten_value_that_cannot_be_followed_is_listed(name, words, build):
    assert words in run_case(name, build=build).not_checked()
    assert "uninitialised" not in run_case(f"{name}_mended", build=build).not_checked()


@pytest.mark.parametrize("how", ["piece", "ragged", "bulk"])
def test_unwritten_bytes_are_followed_through_asynchronous_copies(how):
    source = "races/copies.cu"
    program = nvcc(source, "-g", "-lineinfo", "-arch=compute_90")
    assert verdicts(check(program, how)) == [
        ("uninitialized-global", "error", line_of(source, how))
    ]
    assert verdicts(check(program, how, "mended")) == []


def test_a_reduction_whose_loss_cannot_be_seen_is_listed():
    assert "odd stride" in run_case("unguarded_halving").not_checked()
    for name in ("unguarded_halving_mended", "halving", "halving_mended", "segments_mended"):
        assert "odd stride" not in run_case(name).not_checked()


def test_a_race_names_both_accesses_and_both_threads():
    finding = only_finding("reverse")
    write, read = line_of(BARRIERS, "reverse-write"), line_of(BARRIERS, "reverse")
    evidence = finding["evidence"]
    assert [place["line"] for place in finding["related"]] == [write]
    assert (evidence["access"], evidence["other_access"]) == ("read", "write")
    assert evidence["thread"][0] + evidence["other_thread"][0] == 127
    assert evidence["offset"] == 4 * evidence["other_thread"][0]
    assert finding["message"] == "data race between warps on shared variable `tile`"
    assert finding["fix"] == (
        f"put __syncthreads() after the write at line {write} and before the read at line {read}; "
        "the whole block must reach it, so keep it out of any `if` or loop that only some threads "
        "run"
    )


def test_the_barrier_belongs_on_the_side_that_lacks_it():
    write, left, right = (line_of(BARRIERS, f"tiles-{end}") for end in ("write", "left", "right"))
    assert only_finding("tiles_unfilled")["fix"].startswith(
        f"put __syncthreads() after the write at line {write} and before the read at line {left};"
    )
    assert only_finding("tiles_overwritten")["fix"].startswith(
        f"put __syncthreads() after the read at line {right} and before "
    )


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("vote", "put __syncwarp() after"),
        ("wrong_barrier", "put __syncthreads() after"),
        ("tree", "at the end of each step"),
        ("tree", "keep it out of any `if`"),
        ("in_branch", "keep it out of any `if`"),
        ("vote", "the whole warp must reach it"),
        ("counter", "atomicAdd"),
        ("queue_total", "otherwise: update it with an atomic"),
        ("total", "atomicAdd"),
        ("in_place", "does not order blocks"),
        ("block_atomic", "_block suffix"),
        ("lock_unfenced", "__threadfence() right after taking the lock"),
        ("acquire", "memory_order_acquire"),
        *(
            (name, "put __threadfence() after the last access")
            for name in ("unlock_unfenced", "volatile_flag", "narrow_fence", "last_block")
        ),
    ],
)
def test_the_fix_suits_the_cause(name, advice):
    assert advice in only_finding(name)["fix"]


@pytest.mark.parametrize("build", ["optimised", "debug"])
def test_a_race_with_a_read_in_the_toolkit_is_still_the_users(build):
    expected = [("shared-race", "error", line_of(BARRIERS, "read_by_toolkit"))]
    assert verdicts(run_case("read_by_toolkit", build=build)) == expected
    assert verdicts(run_case("read_by_toolkit_mended", build=build)) == []


def test_an_mbarrier_orders_only_the_phase_that_has_completed():
    source = "races/mbarrier.cu"
    program = nvcc(source, "-lineinfo", "-gencode=arch=compute_80,code=compute_80")
    expected = [("shared-race", "error", line_of(source, "overwritten"))]
    assert verdicts(check(program, "overwritten")) == expected
    assert verdicts(check(program, "overwritten_mended")) == []


def test_a_divergent_barrier_hides_the_races_that_follow_from_it():
    outcome = run_case("divergent")
    assert outcome.findings("divergent-barrier")
    assert verdicts(outcome) == []


def test_what_the_order_of_one_run_may_hide_is_listed():
    assert "in another order" in run_case("lock_unfenced_mended").not_checked()
    for name in ("last_block_mended", "grid_steps_mended", "reverse_mended", "named_mended"):
        assert "races" not in run_case(name).not_checked()


def test_atomics_that_a_named_barrier_may_have_left_out_are_listed():
    assert "many earlier atomics" in run_case("some_adders").not_checked()
    assert "races" not in run_case("some_adders_mended").not_checked()


def test_so_are_volatile_readers():
    assert "many earlier readers" in run_case("some_pollers").not_checked()
    assert "races" not in run_case("some_pollers_mended").not_checked()


def test_large_tiles_without_line_information_are_listed_and_not_blamed():
    program = nvcc("races/races.cu", PTX_ONLY)
    mended = check(program, "large_tiles_mended")
    assert [v for v in verdicts(mended) if v[1] != "note"] == []
    assert "scratch space of cooperative groups" in mended.not_checked()
    assert ("shared-race", "error", None) in verdicts(check(program, "large_tiles"))


def test_the_local_memory_of_cubs_kernels_is_not_judged():
    assert verdicts(run_case("partial_tile")) == []


def test_memory_from_the_device_heap_may_change_hands():
    assert verdicts(run_case("heap")) == []


def test_an_uninitialised_read_names_the_first_unwritten_byte_and_the_allocation():
    finding = only_finding("short_fill")
    assert finding["evidence"]["offset"] == 256
    assert finding["evidence"]["use"] == "result"
    assert finding["related"][0]["line"] == line_of(UNWRITTEN, "allocation")


def test_a_kernel_that_is_not_checked_still_counts_as_writing():
    outcome = run_case("filled_by_kernel_mended", options=["--kernel", "increment"])
    assert verdicts(outcome) == []


def test_a_lossy_reduction_names_the_element_that_is_lost():
    evidence = only_finding("halving")["evidence"]
    assert (evidence["stride_elements"], evidence["offset"]) == (1, 2 * 4)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RACE_SEEDS", 16))))
def test_random_accesses_get_the_verdict_of_comparing_every_pair(seed):
    rule = "shared-race" if seed % 2 else "global-race"
    assert verdicts(run_case("script_mended", env={"SEED": seed})) == []
    assert {found for found, _, _ in verdicts(run_case("script", env={"SEED": seed}))} == {rule}
