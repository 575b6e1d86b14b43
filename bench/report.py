"""Writing results into the manual."""

import re
from pathlib import Path


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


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


def draw_bars(path: Path, speed_ups: dict[str, float], rival: str) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenon", "font.size": 9})
    places, ratios = range(len(speed_ups)), list(speed_ups.values())
    chart = Figure(figsize=(8.5, 0.8 + 0.2 * len(ratios)), layout="constrained")
    axes = chart.subplots()

    # Each bar grows from 1x, to the right if Tenon is faster.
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
