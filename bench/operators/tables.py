"""The tables of docs/performance.md."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from ..calls import Row
from ..report import figure, processor, replace_generated
from .sweep import GROUP

# A shorter call is mostly Python's time.
MIN_SECONDS = 50e-6

# A product that reaches this share of the machine's peak has met any target.
NEAR_PEAK = 0.9

NAMES = {
    "tenon": "Tenon",
    "numpy": "NumPy",
    "torch": "PyTorch",
    "paddle": "Paddle",
    "onednn": "oneDNN",
    "onnxruntime": "ONNX Runtime",
    "copy": "memcpy",
    "peak": "At peak",
}


@dataclass(frozen=True)
class Result:
    row: Row
    seconds: dict[str, float]

    @property
    def ratio(self) -> float:
        """The speed-up."""
        best_rival = min(time for name, time in self.seconds.items() if name in self.row.rivals)
        return best_rival / self.seconds["tenon"]


def format_row(result: Result, names: list[str]) -> str:
    times = [figure(result.seconds[name] * 1e3) if name in result.seconds else "" for name in names]
    return "| " + " | ".join([result.row.title, *times, f"**{figure(result.ratio)}x**"]) + " |"


def format_progress(result: Result) -> str:
    """For the terminal, where a developer also wants to know of the row's target."""
    verdict = "met" if result.ratio >= result.row.target else "missed"
    share_of_peak = result.seconds.get("peak", 0) / result.seconds["tenon"]
    if verdict == "missed" and share_of_peak >= NEAR_PEAK:
        verdict = f"met at {share_of_peak:.0%} of the peak"
    return f"{format_row(result, list(NAMES))} target {result.row.target:.2g}x, {verdict}"


def table(results: list[Result]) -> list[str]:
    names = [name for name in NAMES if any(name in result.seconds for result in results)]
    heading = [
        "| Work | " + " | ".join(NAMES[name] for name in names) + " | Speed-up |",
        "|---|" + "--:|" * (len(names) + 1),
    ]
    return [*heading, *(format_row(result, names) for result in results)] if results else []


def _counts(result: Result) -> bool:
    return result.row.group != GROUP or result.seconds["tenon"] * max(result.ratio, 1) >= MIN_SECONDS


def summaries(results: list[Result]) -> list[str]:
    groups: dict[str, list[float]] = {}
    for result in filter(_counts, results):
        if result.row.group:
            groups.setdefault(result.row.group, []).append(result.ratio)
    lines = [
        f"| {group} | {len(ratios)} | **{figure(statistics.geometric_mean(ratios))}x** | {figure(min(ratios))}x |"
        for group, ratios in groups.items()
    ]
    return ["| Group | Rows | Geometric mean | Worst |", "|---|--:|--:|--:|", *lines] if lines else []


def worst_calls(results: list[Result], count: int = 10) -> list[str]:
    drawn = [result for result in results if result.row.group == GROUP and _counts(result)]
    return table(sorted(drawn, key=lambda result: result.ratio)[:count])


def write_page(page: Path, sections: dict[str, list[Result]], versions: dict[str, str], threads: int) -> None:
    libraries = ", ".join(f"{NAMES[name]} {version}" for name, version in versions.items() if version)
    lines = [f"{processor()}, {threads} threads. {libraries}. Times are in milliseconds.", ""]
    lines += summaries([result for results in sections.values() for result in results])

    for heading, results in sections.items():
        is_sweep = any(result.row.group == GROUP for result in results)
        lines += ["", f"### {heading}", "", *(worst_calls(results) if is_sweep else table(results))]
    replace_generated(page, "bench-peers", lines)
