"""What a built workload says about itself, and what its source declares."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
MOST_SECONDS = 900


@dataclass(frozen=True)
class Variant:
    name: str
    summary: str
    is_racy: bool


@dataclass(frozen=True)
class Program:
    path: Path
    name: str
    summary: str
    size_meaning: str
    variants: list[Variant]


@dataclass(frozen=True, order=True)
class Problem:
    """An error or a warning."""

    file: str
    line: int
    rule: str

    def __str__(self) -> str:
        return f"{self.rule} at {self.file}:{self.line}"


@dataclass
class Declared:
    expected: set[Problem] = field(default_factory=set)
    gpu_may_add: set[str] = field(default_factory=set)  # rules, on any line


def run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
    """A program that hangs or cannot start is one more failure, with the cause as its stderr."""
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=MOST_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, -1, "", f"{error}\n")


def describe(path: Path) -> Program:
    path = path.absolute()
    result = run([path, "--describe"])
    rows = [line.split("\t") for line in result.stdout.splitlines()]
    if result.returncode or len(rows) < 2 or any(len(row) != 3 for row in rows):
        raise SystemExit(f"{path} does not answer --describe as a workload does\n{result.stderr}")
    variants = [Variant(name, summary, kind == "racy") for name, summary, kind in rows[1:]]
    return Program(path, rows[0][0], rows[0][1], rows[0][2], variants)


def read_declarations(source: Path, variants: list[str]) -> dict[str, Declared]:
    """From the comments `KIND(VARIANT,...): RULE...`, of which a line may have several."""
    declared = {variant: Declared() for variant in variants}
    for number, line in enumerate(source.read_text("utf-8").splitlines(), 1):
        for kind, names, rules in re.findall(r"(expect|gpu-may-add)\(([^)]*)\):([^;]*)", line):
            for name in map(str.strip, names.split(",")):
                if name not in declared:
                    raise SystemExit(f"{source}:{number}: there is no variant '{name}'")
                if kind == "expect":
                    declared[name].expected |= {
                        Problem(source.name, number, r) for r in rules.split()
                    }
                else:
                    declared[name].gpu_may_add |= set(rules.split())
    return declared
