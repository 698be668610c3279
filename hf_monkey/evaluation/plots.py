"""The pictures: a run's curves, and quality against diversity. They use no global state of matplotlib's."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from hf_monkey.console import visible

_NOT_CURVES = ("stage", "step", "seconds")


def plot_curves(histories: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    """A panel for each stage and figure of `metrics.jsonl`, with a line for each run that has it."""
    panels: dict[tuple[str, str], dict[str, list[tuple[int, float]]]] = {}
    for run, history in histories.items():
        for line in history:
            for key in [key for key in line if key not in _NOT_CURVES]:
                panels.setdefault((line["stage"], key), {}).setdefault(run, []).append((line["step"], line[key]))
    colours = {run: f"C{number}" for number, run in enumerate(histories)}
    columns = max(min(len(panels), 4), 1)
    rows, legend = max(-(-len(panels) // columns), 1), 0.25 * len(histories) * (len(histories) > 1)
    height = 2.6 * rows + legend
    figure = Figure(figsize=(3.6 * columns, height))
    figure.subplots_adjust(0.17 / columns, 0.45 / height, 0.98, 1 - (0.3 + legend) / height, wspace=0.27, hspace=0.5)
    for number, ((stage, key), runs) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        for run, points in runs.items():
            axes.plot(*zip(*points, strict=True), marker=".", color=colours[run])
        axes.set_title(visible(f"{stage}: {key}"), fontsize=10, parse_math=False)
        axes.set_xlabel("step")
        axes.locator_params(nbins=4)
        axes.grid(alpha=0.3)
    if legend:
        handles = [Line2D([], [], color=colour, marker=".") for colour in colours.values()]
        _as_text(figure.legend(handles, map(visible, colours), loc="upper center", frameon=False))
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
            names = [visible(model["model"]) for model in models]
            _as_text(axes.legend(lines, names, title="large dot: temperature 1"))
    _save(figure, path)


def _as_text(legend: Legend) -> None:
    for text in legend.get_texts():
        text.set_parse_math(False)


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(path, dpi=100)
