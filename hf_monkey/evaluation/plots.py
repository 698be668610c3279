"""The pictures: a run's curves, and quality against diversity. They use no global state of matplotlib's."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hf_monkey.console import visible

_NOT_CURVES = ("stage", "step", "seconds")


def plot_curves(history: Sequence[Mapping[str, Any]], path: Path) -> None:
    """A panel for each stage and figure of `metrics.jsonl`."""
    curves: dict[tuple[str, str], list[tuple[int, float]]] = {}
    for line in history:
        for key in line:
            if key not in _NOT_CURVES:
                curves.setdefault((line["stage"], key), []).append((line["step"], line[key]))
    columns = max(min(len(curves), 4), 1)
    rows = max(-(-len(curves) // columns), 1)
    figure = Figure(figsize=(3.6 * columns, 2.6 * rows))
    figure.subplots_adjust(0.17 / columns, 0.17 / rows, 0.98, 1 - 0.12 / rows, wspace=0.27, hspace=0.5)
    for number, ((stage, key), points) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.plot(*zip(*points, strict=True), marker=".")
        axes.set_title(visible(f"{stage}: {key}"), fontsize=10, parse_math=False)
        axes.set_xlabel("step")
        axes.locator_params(nbins=4)
        axes.grid(alpha=0.3)
    _save(figure, path)


def plot_sweeps(models: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Each of `models` has a name under `model` and a record for each temperature under `sweep`."""
    quality = "judge_loss" if "judge_loss" in models[0]["sweep"][0] else "non_words"
    labels = {"judge_loss": "loss of samples under the n-gram judge", "non_words": "non-words", "loss": "held-out loss"}
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2), (quality, "loss"), strict=True):
        lines = []
        for model in models:
            lines += axes.plot(*zip(*((p["entropy"], p[key]) for p in model["sweep"]), strict=True), marker=".")
            own = next(point for point in model["sweep"] if point["temperature"] == 1)
            axes.plot(own["entropy"], own[key], "o", color=lines[-1].get_color(), markersize=9)
        axes.set(xlabel="entropy of samples, in nats per character", ylabel=f"{labels[key]} (lower is better)")
        axes.grid(alpha=0.3)
        if key == "non_words":
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if key == quality:
            legend = axes.legend(lines, [visible(model["model"]) for model in models], title="large dot: temperature 1")
            for text in legend.get_texts():
                text.set_parse_math(False)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(path, dpi=100)
