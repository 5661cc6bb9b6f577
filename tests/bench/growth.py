"""Time and peak memory, in CPU seconds and MB, at a size and at ten times that size."""

from measure import FLOAT_BYTES, cores, row

# Sides of the matrices. The product's work is their cube.
SIDES = {
    "product": (320, 688),
    "stencil": (1280, 4048),
    "reduction": (1280, 4048),
    "scatter": (480, 1520),
}
IRREGULAR = {"scatter"}
DEVICE_MATRICES, HOST_MATRICES = 3, 2
MOST_GROWTH = 15
MB = 1e6


def footprint(run, side):
    """The program's device memory, and its peak without its own arrays on the host."""
    matrix = side**2 * FLOAT_BYTES
    return DEVICE_MATRICES * matrix / MB, (run.peak_bytes - HOST_MATRICES * matrix) / MB


def run(bench):
    row("", "seconds", "growth", "device MB", "peak MB", "growth", "peak/device")
    fits = is_linear = True
    for name, sides in SIDES.items():
        small, large = (bench.kernel(name, side, cores()) for side in sides)
        _, small_peak = footprint(small, sides[0])
        device, peak = footprint(large, sides[1])
        time_growth, memory_growth = large.kernel_cpu / small.kernel_cpu, peak / small_peak
        times = f"{large.kernel_cpu:.2f}", f"{time_growth:.1f}"
        sizes = f"{device:.0f}", f"{peak:.0f}", f"{memory_growth:.1f}", f"{peak / device:.1f}"
        row(name, *times, *sizes)
        if name not in IRREGULAR:
            fits &= peak <= 4 * device + 100
            is_linear &= max(time_growth, memory_growth) <= MOST_GROWTH
    bench.goal(fits, "regular patterns within 4 times the device memory plus 100 MB")
    bench.goal(is_linear, f"regular patterns grow at most {MOST_GROWTH} times")
