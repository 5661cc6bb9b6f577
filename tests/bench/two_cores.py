"""One core against two, in seconds of wall time."""

from measure import best, cores, row

SIDES = {"product": 512, "stencil": 2048, "reduction": 2048}
LEAST_GAIN = 1.7


def run(bench):
    if cores() < 2:
        print("  not measured: this process may use only one core")
        return
    row("", "one", "two", "times faster")
    gains = {}
    for name, side in SIDES.items():
        pairs = [[bench.kernel(name, side, threads) for threads in (1, 2)] for _ in range(3)]
        one, two = (best(runs, "kernel_wall") for runs in zip(*pairs, strict=True))
        gains[name] = one / two
        row(name, f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}")
    bench.goal(gains["product"] >= LEAST_GAIN, f"the product {LEAST_GAIN} times faster")
