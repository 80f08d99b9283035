"""The chart in docs/benchmarks.md."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw_chart(speed_ups: dict[str, tuple[float, str]], path: Path) -> None:
    """For each model: how many times faster, and than which peer."""
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    figure = Figure(figsize=(7.5, 0.28 * len(speed_ups) + 0.9), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(speed_ups), [times for times, _ in speed_ups.values()], color="#3b6ea5")
    axes.bar_label(bars, [f"{times:.1f}x {peer}" for times, peer in speed_ups.values()], padding=3)
    axes.axvline(1, color="#b5442e", linewidth=1)
    axes.set(
        xlabel="Times faster than the fastest peer: 100,000 rows, one thread",
        xmargin=0.3,
        ymargin=0.01,
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
