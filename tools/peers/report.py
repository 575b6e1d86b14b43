"""The table and the chart of docs/performance.md."""

import re
from dataclasses import dataclass
from pathlib import Path

from .rows import Row

NAMES = {
    "tenon": "Tenon",
    "numpy": "NumPy",
    "torch": "PyTorch",
    "paddle": "Paddle",
    "onednn": "oneDNN",
    "copy": "memcpy",
}
BEGIN, END = "<!-- make bench-peers writes from here -->", "<!-- to here -->"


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


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def format_row(result: Result) -> str:
    times = [_figure(result.seconds[name] * 1e3) if name in result.seconds else "" for name in NAMES]
    return "| " + " | ".join([result.row.name, *times, f"**{_figure(result.ratio)}x**"]) + " |"


def format_progress(result: Result) -> str:
    """For the terminal, where a developer also wants to know of the row's target."""
    verdict = "met" if result.ratio >= result.row.target else "missed"
    return f"{format_row(result)} target {result.row.target:.2g}x, {verdict}"


def _processor() -> str:
    info = dict(
        re.findall(r"^(model name|cpu family|model|flags)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    )
    name = re.sub(r"[^\w ().@-]", "", info.get("model name", "an unnamed CPU"))
    isa = "with" if "avx512f" in info.get("flags", "") else "without"
    return f"{name} (family {info.get('cpu family', '?')}, model {info.get('model', '?')}, {isa} AVX-512)"


def write_page(page: Path, results: list[Result], versions: dict[str, str], threads: int) -> None:
    text = page.read_text()
    libraries = ", ".join(f"{NAMES[name]} {version}" for name, version in versions.items())
    lines = [
        BEGIN,
        f"{_processor()}, {threads} threads. {libraries}. Times are in milliseconds.",
        "",
        "| Work | " + " | ".join(NAMES.values()) + " | Speed-up |",
        "|---|" + "--:|" * (len(NAMES) + 1),
        *map(format_row, results),
        "",
    ]
    page.write_text(text[: text.index(BEGIN)] + "\n".join(lines) + text[text.index(END) :])


def draw_chart(path: Path, results: list[Result]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenon", "font.size": 9})
    figure = Figure(figsize=(8.5, 0.8 + 0.2 * len(results)), layout="constrained")
    axes = figure.subplots()
    places, ratios = range(len(results)), [result.ratio for result in results]
    colours = ["#2f6fb0" if ratio >= 1 else "#d9822b" for ratio in ratios]
    axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
    for place, ratio in enumerate(ratios):
        axes.text(max(ratio, 1) * 1.07, place, f"{_figure(ratio)}x", va="center")
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set(xscale="log", xlim=(0.4, max(ratios) * 1.6), ylim=(len(results) - 0.4, -0.6))
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(places, [result.row.name for result in results])
    axes.set_xlabel("Tenon's speed over the fastest peer (orange: slower)")
    axes.axvline(1, color="grey", linewidth=0.8)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
