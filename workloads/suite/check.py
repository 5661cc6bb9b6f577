"""Runs every variant of the given workloads under warpcheck, and writes an index of the reports."""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path

from . import page
from .outcome import Outcome
from .programs import SOURCES, Declared, Program, Variant, describe, read_declarations, run


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="workloads.suite.check", description=__doc__)
    parser.add_argument("--warpcheck", type=Path, required=True, help="the program")
    parser.add_argument("--output", type=Path, required=True, help="the folder for the pages")
    parser.add_argument("--device", choices=["auto", "gpu", "cpu"], default="auto")
    parser.add_argument("--sources", type=Path, default=SOURCES, help="the folder of NAME.cu")
    parser.add_argument("workloads", type=Path, nargs="+")
    return parser.parse_args()


def check_variant(
    options: argparse.Namespace, program: Program, variant: Variant, declared: Declared
) -> Outcome:
    stem = options.output / program.name / variant.name
    html, data, text = (Path(f"{stem}.{ending}") for ending in ("html", "json", "txt"))
    stem.parent.mkdir(parents=True, exist_ok=True)
    for stale in (html, data):
        stale.unlink(missing_ok=True)
    checker = [options.warpcheck.absolute(), "run", f"--device={options.device}", "--measure=lines"]
    result = run([*checker, "--html", html, "--json", data, "--", program.path, variant.name])
    text.write_text(result.stdout + result.stderr)
    report = json.loads(data.read_text()) if data.exists() else {}
    is_last = variant is program.variants[-1]
    return Outcome(variant, declared, is_last, result.returncode, result.stdout, report)


def progress_words(outcome: Outcome) -> str:
    unchecked = sorted({f"{problem.rule} (not checked)" for problem in outcome.uncheckable()})
    return ", ".join(outcome.rules("error", "warning") + unchecked) or "no error, no warning"


def main() -> int:
    options = parse_arguments()
    programs = [describe(path) for path in options.workloads]
    count = sum(len(program.variants) for program in programs)
    results: list[tuple[Program, list[Outcome]]] = []
    done = failed = 0
    start = time.monotonic()
    for program in programs:
        source = options.sources / f"{program.name}.cu"
        declared = read_declarations(source, [variant.name for variant in program.variants])
        outcomes = []
        for variant in program.variants:
            done += 1
            label = f"{program.name} {variant.name}"
            print(f"[{done:2}/{count}] {label:28} ", end="", flush=True)
            outcome = check_variant(options, program, variant, declared[variant.name])
            outcomes.append(outcome)
            if faults := outcome.faults():
                failed += 1
                output = options.output / program.name / f"{variant.name}.txt"
                print("FAILED", *faults, f"see {output}", sep="\n        ")
            else:
                print(f"ok  {progress_words(outcome)}")
        results.append((program, outcomes))

    index = options.output / "index.html"
    index.write_text(page.render(results), encoding="utf-8")
    print(f"\nIndex: {index.resolve()}")
    print(f"suite: {count - failed} passed, {failed} failed, in {time.monotonic() - start:.0f} s")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
