"""A solver's loop on the CPU device: the trace, the program's peak memory, and the report."""

import shutil

from measure import measure, row

MB = 1e6


def record_and_report(bench, calls):
    folder = bench.scratch / "long"
    recording = {
        "LD_PRELOAD": str(bench.build / "lib/libwarpcheck.so"),
        "WARPCHECK_RUN": "bench",
        "WARPCHECK_OPTIONS": f"--device cpu --trace {folder}",
    }
    program = measure([bench.program("step_loop"), calls], recording)
    each = sum(path.stat().st_size for path in folder.iterdir()) / calls
    report = measure([bench.build / "bin/warpcheck", "report", "--html", folder / "page", folder])
    page = (folder / "page").stat().st_size
    shutil.rmtree(folder)
    sizes = [f"{size / MB:.1f}" for size in (program.peak_bytes, report.peak_bytes, page)]
    row(f"{calls:,}", f"{each:.1f}", sizes[0], f"{report.cpu:.1f}", *sizes[1:])
    return each, program, report


def run(bench):
    row("calls", "bytes a call", "program MB", "report s", "report MB", "page MB")
    (_, short, _), (each, long, report) = (record_and_report(bench, 10**n) for n in (6, 7))
    bench.goal(each <= 32, "at most 32 bytes a call")
    bench.goal(long.peak_bytes < short.peak_bytes + 5 * MB, "the program's memory does not grow")
    bench.goal(report.cpu < 10 and report.peak_bytes < 500 * MB, "reported in 10 s and 500 MB")
