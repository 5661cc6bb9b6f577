"""Reads what a workload prints under --time, and lays the times out beside the marks."""

from __future__ import annotations

from dataclasses import dataclass

from . import marks

# A unit of work, and how its rate is shown.
RATES = {"bytes": (1e9, "GB/s"), "operations": (1e9, "GOP/s"), "queries": (1, "queries/s")}
HEADINGS = ["variant", "set-up ms", "kernel ms", "end-to-end ms", "speed-up", "rate"]


@dataclass(frozen=True)
class Timing:
    variant: str
    device: str
    figures: dict[str, float]

    @classmethod
    def parse(cls, variant: str, output: str) -> Timing:
        """From the lines `timed NAME: VALUE`."""
        lines = [line for line in output.splitlines() if line.startswith("timed ")]
        fields = dict(line.removeprefix("timed ").split(": ", 1) for line in lines)
        if not {"device", "end_to_end_ms"} <= fields.keys():
            raise ValueError("it printed no times")
        device = fields.pop("device")
        return cls(variant, device, {name: float(value) for name, value in fields.items()})

    @property
    def ms(self) -> float:
        """The kernels' time, or the whole time where they cannot be told from the copies."""
        return self.figures.get("kernel_ms", self.figures["end_to_end_ms"])

    def per_second(self, unit: str) -> float:
        return self.figures[unit] / self.ms * 1000


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def rate(timing: Timing) -> str:
    for unit, (scale, name) in RATES.items():
        if unit in timing.figures:
            text = f"{figure(timing.per_second(unit) / scale)} {name}"
            peak = timing.figures.get("peak_bytes_per_second") if unit == "bytes" else None
            return f"{text}, {timing.per_second(unit) / peak:.0%} of peak" if peak else text
    return "-"


def rows(timings: list[Timing], baseline: Timing | None) -> list[str]:
    cells = [HEADINGS]
    for timing in timings:
        times = [figure(timing.figures.get(f"{x}_ms")) for x in ("setup", "kernel", "end_to_end")]
        speed_up = f"{figure(baseline.ms / timing.ms)}x" if baseline else "-"
        cells.append([timing.variant, *times, speed_up, rate(timing)])
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells]


def against(what: str, variant: str, measured: float, mark: float, unit: str) -> str:
    verdict = "reached" if measured >= mark else "NOT reached"
    return f"{what}: {figure(measured)}{unit} ({variant}); mark {mark:,g}{unit}: {verdict}"


def comparisons(
    name: str, options: str, timings: list[Timing], baseline: Timing | None
) -> list[str]:
    peers = marks.PEERS.get(name, {})
    by_name = {timing.variant: timing for timing in timings}
    own = [timing for timing in timings if timing.variant not in peers and timing is not baseline]
    lines = []
    if own and baseline and name in marks.SPEED_UPS:
        best = min(own, key=lambda timing: timing.ms)
        gain = baseline.ms / best.ms
        lines.append(against("kernel speed-up", best.variant, gain, marks.SPEED_UPS[name], "x"))
    if own and baseline and name in marks.SPEED_UPS_WITH_SETUP:
        best = min(own, key=lambda timing: timing.figures["end_to_end_ms"])
        gain = baseline.figures["end_to_end_ms"] / best.figures["end_to_end_ms"]
        mark = marks.SPEED_UPS_WITH_SETUP[name]
        lines.append(against("end to end, with set-up", best.variant, gain, mark, "x"))
    if own and options in marks.KNN_RATES:
        best = min(own, key=lambda timing: timing.ms)
        queries = best.per_second("queries")
        lines.append(
            against("queries a second", best.variant, queries, marks.KNN_RATES[options], "")
        )
    for peer, variant in peers.items():
        if peer not in by_name:
            lines.append(f"{peer}: not measured")
        elif variant in by_name:
            share = by_name[peer].ms / by_name[variant].ms
            lines.append(f"{variant} runs at {share:.0%} of the speed of {peer}")
    return lines
