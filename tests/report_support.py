"""What the tests of the outputs share."""

import tempfile
from pathlib import Path

from harness import BUILD, DEBUG, nvcc, run

TOUR = "report/tour.cu"
AWKWARD = "</script><!--<img src=x onerror=alert(1)> \"q\" 'a' \\ [x](1) {0} \x1b[2J\udcff\u202e"


def tour():
    return nvcc(TOUR, *DEBUG)


def invent_trace(script, lines, name="solve", leaks=None, steps=0, timed=False):
    """A trace folder beside `script`, which gets these lines. See tests/tools/invent_trace.c."""
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")
    folder = Path(tempfile.mkdtemp(dir=script.parent))
    counts = [len(lines) if leaks is None else leaks, steps, *["timed"] * timed]
    tool = BUILD / "tests/tools/invent_trace"
    assert run([tool, folder / "0.wct", script, name, *counts]).returncode == 0
    return folder


def awkward_trace(folder):
    """Its file's name, source lines, kernel, function and argument are all AWKWARD."""
    script = folder / (AWKWARD.replace("/", "") + ".py")
    return invent_trace(script, [AWKWARD] * 3, AWKWARD, leaks=1, steps=20, timed=True)
