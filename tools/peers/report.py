"""The table and the chart of docs/performance.md."""

import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from .model_rows import MODEL_ROWS
from .product_rows import PRODUCT_ROWS
from .rows import Row
from .sweep import GROUP

# A shorter call is mostly Python's time.
LEAST_SECONDS = 50e-6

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
        return (
            min(time for name, time in self.seconds.items() if name in self.row.rivals)
            / self.seconds["tenon"]
        )


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def format_row(result: Result, names: list[str]) -> str:
    times = [figure(result.seconds[name] * 1e3) if name in result.seconds else "" for name in names]
    return "| " + " | ".join([result.row.name, *times, f"**{figure(result.ratio)}x**"]) + " |"


def format_progress(result: Result) -> str:
    """For the terminal, where a developer also wants to know of the row's target."""
    verdict = "met" if result.ratio >= result.row.target else "missed"
    share_of_peak = result.seconds.get("peak", 0) / result.seconds["tenon"]
    if verdict == "missed" and share_of_peak >= 0.9:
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
    return result.row.group != GROUP or result.seconds["tenon"] * max(result.ratio, 1) >= LEAST_SECONDS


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


def processor() -> str:
    info = dict(
        re.findall(r"^(model name|cpu family|model|flags)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    )
    name = re.sub(r"[^\w ().@-]", "", info.get("model name", "an unnamed CPU"))
    isa = "with" if "avx512f" in info.get("flags", "") else "without"
    return f"{name} (family {info.get('cpu family', '?')}, model {info.get('model', '?')}, {isa} AVX-512)"


def replace_generated(page: Path, target: str, lines: list[str]) -> None:
    text = page.read_text()
    marker = f"<!-- make {target} writes from here -->"
    start = text.index(marker) + len(marker)
    page.write_text("\n".join([text[:start], *lines, text[text.index("<!-- to here -->", start) :]]))


def write_page(page: Path, results: list[Result], versions: dict[str, str], threads: int) -> None:
    libraries = ", ".join(f"{NAMES[name]} {version}" for name, version in versions.items() if version)
    lines = [
        f"{processor()}, {threads} threads. {libraries}. Times are in milliseconds.",
        "",
        *summaries(results),
        "",
        "### Chosen rows",
        "",
        *table([result for result in results if not result.row.group]),
        "",
        "### Products",
        "",
        *table([result for result in results if result.row in PRODUCT_ROWS]),
        "",
        "### The operators of models",
        "",
        *table([result for result in results if result.row in MODEL_ROWS]),
        "",
        "### The worst of the ordinary calls",
        "",
        *worst_calls(results),
    ]
    replace_generated(page, "bench-peers", lines)


def draw_bars(path: Path, speed_ups: dict[str, float], rival: str) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenon", "font.size": 9})
    places, ratios = range(len(speed_ups)), list(speed_ups.values())
    chart = Figure(figsize=(8.5, 0.8 + 0.2 * len(ratios)), layout="constrained")
    axes = chart.subplots()
    colours = ["#2f6fb0" if ratio >= 1 else "#d9822b" for ratio in ratios]
    axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
    for place, ratio in enumerate(ratios):
        axes.annotate(
            f"{figure(ratio)}x", (max(ratio, 1), place), (4, 0), textcoords="offset points", va="center"
        )
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100] if max(ratios) > 3 else [0.5, 0.75, 1, 1.25, 1.5, 2, 3]
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set(xlim=(min(*ratios, 1) * 0.9, max(*ratios, 1.5) ** 1.15), ylim=(len(ratios) - 0.4, -0.6))
    axes.set_yticks(places, list(speed_ups))
    axes.set_xlabel(f"Tenon's speed over {rival} (orange: slower)")
    axes.axvline(1, color="grey", linewidth=0.8)
    chart.savefig(path, metadata={"Date": None, "Creator": None})
