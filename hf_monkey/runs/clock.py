"""Where a run stands: its stage, its step and its time."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

REPORTS = 20  # in a stage
REPORTS_SHARE = 0.08  # of a time limit, which they may take


@dataclass
class Clock:
    stage: str | None = None
    done: list[str] = field(default_factory=list)  # stages
    step: int = 0  # of this stage
    steps: int = 0  # of all stages
    taken: dict[str, int] = field(default_factory=dict)  # the steps of each stage
    reported: int = 0  # how many of the stage's reports were due so far
    began: float = 0.0
    allowed: float | None = None  # seconds for this stage
    timed: float = 0.0  # the share of them that is gone, as the processes last agreed
    hurried: bool = False  # whether they agreed to skip reports
    reporting_seconds: float = 0.0  # in this stage
    last_report_seconds: float = 0.0

    def __post_init__(self) -> None:
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def state_dict(self) -> dict[str, Any]:
        return asdict(self) | {"seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._started = time.monotonic() - state.pop("seconds")
        vars(self).update(state)

    def begin(self, stage: str, max_seconds: float | None = None, share: float = 1.0) -> None:
        """Start a stage, unless it is the one that was resumed. It gets its `share` of the time that is left."""
        if self.stage != stage:
            self.stage, self.began = stage, self.seconds
            self.allowed = max(max_seconds - self.began, max_seconds / 20) * share if max_seconds else None
            self.step = self.reported = 0
            self.timed = self.reporting_seconds = 0.0

    def has_begun(self, stage: str) -> bool:
        return stage in (self.stage, *self.done)

    def read_time(self) -> tuple[float, bool]:
        """The share of the stage's time that is gone, its last report included, and whether reports take too much."""
        if not self.allowed:
            return 0.0, False
        timed = (self.seconds - self.began + self.last_report_seconds) / self.allowed
        owed = self.reporting_seconds + self.last_report_seconds
        return timed, owed > REPORTS_SHARE * self.allowed * (self.reported + 1) / REPORTS

    def progress(self, total: int | None) -> float:
        """From 0 to 1, by steps or by time, whichever is further."""
        return max(self.step / total if total else float(total == 0), self.timed)

    def tick(self, total: int | None) -> bool:
        """Count a step, and say whether it is one that reports."""
        reached = int(REPORTS * max((self.step + 1) / (total or math.inf), self.timed))
        reports = reached > self.reported and not self.hurried
        self.reported = max(reached, self.reported)
        self.step += 1
        self.steps += 1
        self.taken[str(self.stage)] = self.step
        return reports

    @contextmanager
    def reporting(self) -> Iterator[None]:
        before = self.seconds
        yield
        self.last_report_seconds = self.seconds - before
        self.reporting_seconds += self.last_report_seconds
