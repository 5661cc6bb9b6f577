"""What the shim adds to the start of a process, without the report: `make bench-shim`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

SHIM, CALL_LOOP = sys.argv[1:]


def added_cost(command, repeats):
    """The median seconds that the shim adds."""
    differences = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            options = f"--device native --measure none --trace {folder}"
            recording = {"LD_PRELOAD": SHIM, "WARPCHECK_RUN": "bench", "WARPCHECK_OPTIONS": options}
            seconds = []
            for env in ({}, recording):
                start = time.perf_counter()
                subprocess.run(command, env=os.environ | env, check=True, capture_output=True)
                seconds.append(time.perf_counter() - start)
            differences.append(seconds[1] - seconds[0])
    return statistics.median(differences)


print(f"start of a CUDA program  {added_cost([CALL_LOOP, '1'], 50) * 1e3:.1f} ms")
for words in (
    ["true"],
    ["bash", "-c", ":"],
    [sys.executable, "-c", "1"],
    ["make", "-v"],
    ["gcc", "-v"],
):
    print(f"start of {os.path.basename(words[0]):<15} {added_cost(words, 100) * 1e3:.1f} ms")
