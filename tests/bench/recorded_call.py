"""What recording a call and its stack adds to the calling thread, in CPU nanoseconds."""

from measure import best, measure, row

CALLS = 500_000


def added_ns(plain, recorded, env=None):
    pairs = [(measure(plain), measure(recorded, env)) for _ in range(3)]
    without, within = (best(runs, "seconds") for runs in zip(*pairs, strict=True))
    return (within - without) / CALLS * 1e9


def run(bench):
    loop = [bench.program("call_loop"), CALLS]
    recording = {
        "LD_PRELOAD": str(bench.build / "lib/libwarpcheck.so"),
        "WARPCHECK_RUN": "bench",
        "WARPCHECK_OPTIONS": f"--device native --measure none --trace {bench.scratch / 'calls'}",
    }
    own = added_ns(loop, loop, recording)
    mallocs = [*loop, "malloc"]
    other = added_ns(mallocs, ["heaptrack", "--output", bench.scratch / "heap", *mallocs])
    row("", "warpcheck", "heaptrack", "ratio")
    row("a call", f"{own:.0f}", f"{other:.0f}", f"{own / other:.2f}")
    bench.goal(own <= other, "a runtime call no dearer than heaptrack's malloc")
