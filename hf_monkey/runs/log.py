"""A run's figures: its history, its trackers, and what the user sees of them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from hf_monkey.console import Display
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, reason
from hf_monkey.runs.clock import REPORTS, Clock


class Trackers:
    """Those of Accelerate's that `report_to` names."""

    def __init__(self, names: Sequence[str], folder: Path, cpu: bool) -> None:
        try:
            self.accelerator = Accelerator(cpu=cpu, log_with=list(names), project_dir=folder) if names else None
        except ValueError as error:
            raise MonkeyError(f"Accelerate refused to start: {reason(error)}.") from error
        if self.accelerator and len(self.accelerator.log_with) < len(set(names)):
            raise MonkeyError(f"{named('report_to', ' '.join(names))} needs the tracker's package. Install it.")

    @contextmanager
    def opened(self, settings: Mapping[str, Any]) -> Iterator[None]:
        if self.accelerator:
            numbers = {key: value for key, value in settings.items() if isinstance(value, int | float)}
            self.accelerator.init_trackers("hf-monkey", numbers)
        try:
            yield
        finally:  # `end_training` would also end the caller's process group
            for tracker in self.accelerator.trackers if self.accelerator else ():
                tracker.finish()

    def log(self, figures: dict[str, float], step: int) -> None:
        if self.accelerator:
            self.accelerator.log(figures, step=step)


class Log:
    def __init__(self, clock: Clock, display: Display, trackers: Trackers) -> None:
        self.clock, self.display, self.trackers = clock, display, trackers
        self.history: list[dict[str, Any]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history = state["history"]

    def add(self, figures: Mapping[str, float], samples: Callable[[], Sequence[str]] = list) -> None:
        """Record figures that all processes agree on. Every other line is shown, and now and then `samples` too."""
        clock = self.clock
        finite = {key: float(value) for key, value in figures.items() if math.isfinite(value)}
        self.history.append({"stage": clock.stage, "step": clock.step, "seconds": round(clock.seconds, 2), **finite})
        self.trackers.log({f"{clock.stage}/{key}": value for key, value in finite.items()}, clock.steps)
        lines = sum(line["stage"] == clock.stage for line in self.history)
        if self.display.shown and clock.step and lines % 2 == 0:
            shown = "  ".join(f"{key} {value:,.{0 if key == 'reward_calls' else 3}f}" for key, value in finite.items())
            line = f"{clock.stage} {min(clock.reported / REPORTS, 1):4.0%}  step {clock.step:,}  {shown}"
            self.display.report(line, samples() if lines % 4 == 0 else ())
