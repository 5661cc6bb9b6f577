"""Steps that ask whether the right findings come out, on the right lines."""

from __future__ import annotations

import os
import shutil
import subprocess

from .bench import (
    PROGRAMS,
    WARPCHECK,
    WORKLOADS,
    Bench,
    Failure,
    Ran,
    Skip,
    expected_problems,
    require,
    require_same,
)

KERNEL_RULES = {"uncoalesced-access", "bank-conflict", "warp-divergence"}
MODES = ("counters", "lines", "timeline", "none")

# Each scenario's kernel that must be measured, and words that the list of gaps must hold.
SCENARIOS = {
    "threads": ("increment", ""),
    "graph": ("increment", "inside CUDA graphs"),
    "cooperative": ("increment", "cooperative launch"),
    "handshake": ("increment", "pinned host memory"),
    "managed": ("increment", ""),
    "reset": ("increment", ""),
    "fork": ("increment", ""),
    "fault": ("", ""),
}


def variants_of(workload: str) -> list[str]:
    return subprocess.check_output([WORKLOADS / workload, "--list"], text=True).split()


def workload_names() -> list[str]:
    """Those whose counts should equal the CPU device's. `make suite` runs the others."""
    return ["jacobi", "reduction", "transpose"]


def run_workload(bench: Bench, workload: str, variant: str, mode: str) -> Ran:
    return bench.check(f"{workload}-{variant}", mode, [WORKLOADS / workload, variant])


def doctor(bench: Bench) -> str:
    text = bench.run_well("doctor", [WARPCHECK, "doctor"]).stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    refusals = [line for line in lines if " no: " in line]
    require(not refusals, "; ".join(refusals))
    facts = [line for line in lines if line.startswith(("NVIDIA driver", "GPU "))]
    return "counters and lines are permitted; " + "; ".join(facts)


def workload(bench: Bench, name: str, mode: str) -> str:
    variants = variants_of(name)
    for variant in variants:
        ran = run_workload(bench, name, variant, mode)
        found, expected = ran.problems(), expected_problems(WORKLOADS / f"{name}.cu", variant)
        expected = {(rule, line) for rule, line in expected if rule != "shared-race"}
        if mode in ("counters", "lines"):
            require(len(ran.metrics()) == len(ran.report["kernels"]), f"{variant}: {ran.gaps()}")
        else:
            expected = {(rule, line) for rule, line in expected if rule not in KERNEL_RULES}
        if mode == "counters":
            found, expected = (
                {(r, 0 if r in KERNEL_RULES else n) for r, n in s} for s in (found, expected)
            )
        if mode == "timeline":
            require(ran.report["run"].get("timeline", {}).get("kernel_ns"), f"{variant}: no times")
        try:
            require_same(found, expected)
        except Failure as difference:
            raise Failure(f"{variant}: {difference}") from None
    return f"the declared findings, and no others, in {len(variants)} variants"


def stripped(bench: Bench) -> str:
    def calls(ran: Ran) -> set[tuple[str, int]]:
        return {(f["rule"], f["count"]) for f in ran.report["findings"] if f["severity"] != "note"}

    hidden = bench.check("stripped", "default", [PROGRAMS / "jacobi_stripped", "flawed"], bare=True)
    seen = run_workload(bench, "jacobi", "flawed", "counters")
    counts = hidden.report["run"]["calls"], seen.report["run"]["calls"]
    require(counts[0] == counts[1], f"{counts[0]} calls, but {counts[1]} with symbols")
    # Without symbols, a <<<>>> cannot be told from a launch call.
    require_same(
        {c for c in calls(hidden) if c[0] != "unchecked-launch"},
        {c for c in calls(seen) if c[0] != "unchecked-launch"},
    )
    return f"under bare LD_PRELOAD, the same {counts[0]} calls and findings as with symbols"


def freed_late(bench: Bench) -> str:
    for program in ("scenarios", "scenarios_stripped"):
        ran = bench.check(f"{program}-freed-late", "default", [PROGRAMS / program, "freed-late"])
        require(not ran.problems(), f"{program}: {sorted(ran.problems())}")
    return "a free in a global's destructor is no leak, with symbols or without"


def driver_api(bench: Bench) -> str:
    ran = bench.check("driver-api", "default", [PROGRAMS / "driver_api"])
    require_same(
        {problem for problem in ran.problems() if problem[0] not in KERNEL_RULES},
        expected_problems(PROGRAMS / "driver_api.c", "driver"),
    )
    require("uncoalesced-access" in dict(ran.problems()), f"no uncoalesced-access: {ran.gaps()}")
    return f"{ran.report['run']['calls']} calls in two contexts, and its kernel measured"


def scenario(bench: Bench, name: str) -> str:
    kernel, gap = SCENARIOS[name]
    for mode in ("counters", "lines"):
        ran = bench.check(name, mode, [PROGRAMS / "scenarios", name])
        require(not kernel or kernel in ran.metrics(), f"{mode}: not measured: {ran.gaps()}")
        require(gap in ran.gaps(), f"{mode}: '{gap}' is not listed: {ran.gaps()}")
    return "the right result under counters and lines" + (f"; lists '{gap}'" if gap else "")


def shared_memory(bench: Bench) -> str:
    ran = bench.check("shared", "default", [PROGRAMS / "scenarios", "shared"])
    require("shares device memory" in ran.gaps(), f"no fallback is listed: {ran.gaps()}")
    require(ran.report["run"].get("timeline", {}).get("kernel_ns"), f"no timeline: {ran.gaps()}")
    return "goes over from counters to the timeline"


def unified_memory(bench: Bench) -> str:
    ran = bench.check("managed", "timeline", [PROGRAMS / "scenarios", "managed"])
    timeline = ran.report["run"].get("timeline", {})
    require(timeline.get("gpu_page_faults"), f"no faults: {ran.gaps()}")
    return ", ".join(
        f"{name} {timeline.get(name)}"
        for name in ("gpu_page_faults", "cpu_page_faults", "migrated_bytes")
    )


def run_framework(bench: Bench, name: str) -> Ran:
    module = name.partition("_")[0]
    probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{module}'))"
    if subprocess.run(["python3", "-c", probe], check=False).returncode:
        raise Skip(f"{module} is not installed")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    return bench.check(name, "default", ["python3", PROGRAMS / "frameworks.py", name], bare=True)


def framework(bench: Bench, name: str) -> str:
    ran = run_framework(bench, name)
    own = expected_problems(PROGRAMS / "frameworks.py", name)
    require_same({problem for problem in ran.problems() if problem[0] not in KERNEL_RULES}, own)
    require(ran.metrics(), f"no kernel was measured: {ran.gaps()}")
    blamed = "; its loop is blamed on the Python line" if own else ""
    return f"{ran.report['run']['calls']} calls, {len(ran.metrics())} kernels measured{blamed}"


def own_profiler(bench: Bench) -> str:
    require("--measure none" in run_framework(bench, "torch_profiler").stderr, "it is not told")
    return "runs, and is told that warpcheck holds CUPTI"


def another_tool(bench: Bench) -> str:
    sanitizer = shutil.which("compute-sanitizer")
    if not sanitizer:
        raise Skip("compute-sanitizer is not installed")
    command = [sanitizer, WARPCHECK, "run", "--", WORKLOADS / "jacobi", "flawed", "32"]
    text = bench.run("under-sanitizer", [str(word) for word in command]).stderr
    require("another tool" in text and "[memory-leak]" in text, "see under-sanitizer.txt")
    return "under compute-sanitizer the host rules go on, and the rest is listed"


def add_workloads(bench: Bench) -> None:
    bench.step("doctor", doctor)
    for name in workload_names():
        for mode in MODES:
            bench.step(f"{name}, {mode}", workload, name, mode)
    bench.step("stripped binary", stripped)
    bench.step("driver API", driver_api)


def add_situations(bench: Bench) -> None:
    for name in SCENARIOS:
        bench.step(f"scenario: {name}", scenario, name)
    bench.step("scenario: freed late", freed_late)
    bench.step("scenario: IPC", shared_memory)
    bench.step("scenario: page faults", unified_memory)
    bench.step("scenario: another tool", another_tool)


def add_frameworks(bench: Bench) -> None:
    for name in ("torch", "cupy", "triton", "jax"):
        bench.step(f"python: {name}", framework, name)
    bench.step("python: torch.profiler", own_profiler)
