"""What an algorithm asks of its run: the steps of a stage, and a place in the checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch

from hf_monkey.errors import Diverged, Interrupted
from hf_monkey.runs.checkpoint import Checkpoint
from hf_monkey.runs.clock import Clock
from hf_monkey.runs.log import Log
from hf_monkey.runs.memory import memory_kept
from hf_monkey.runs.monitor import Monitor
from hf_monkey.runs.optimizer import Optimizer
from hf_monkey.runs.signals import StopRequest
from hf_monkey.runs.threads import fit_threads
from hf_monkey.runs.world import World

UNCHECKED = 16  # steps between two looks at whether the gradients were finite


@dataclass(frozen=True)
class Step:
    index: int
    progress: float  # from 0 to 1
    reports: bool
    random: np.random.Generator


@dataclass(frozen=True, kw_only=True)
class Run:
    """Every step is seeded by its own number, so a checkpoint needs no random state to go on exactly."""

    world: World
    clock: Clock
    checkpoint: Checkpoint
    log: Log
    monitor: Monitor
    stop: StopRequest
    publish: Callable[[], None]  # writes the best weights as a usable model
    dtype: torch.dtype
    seed: int
    max_seconds: float | None
    checkpoint_seconds: float
    optimizers: list[Optimizer] = field(default_factory=list)  # those in use

    def steps(self, stage: str, total: int | None, share: float = 1.0, pace: int = 1) -> Iterator[Step]:
        """The steps of a stage: `total`, or as many as fit into its `share` of what is left of `max_seconds`.

        The processes agree on time and signals once in `pace` steps.
        """
        clock, due = self.clock, 0.0  # every stage opens with a checkpoint
        if stage in clock.done:
            return
        clock.begin(stage, self.max_seconds, share)
        with self.log.display.stage(stage) as show, memory_kept():
            while True:
                if clock.step % pace == 0:
                    due = self._confer(due)
                progress = clock.progress(total)
                for optimizer in self.optimizers if clock.step % UNCHECKED == 0 or progress >= 1 else ():
                    optimizer.check()
                if progress >= 1:
                    break
                fit_threads(self.monitor.model, self.dtype)
                index, random = clock.step, self.reseed(len(clock.done), clock.step)
                yield Step(index, progress, clock.tick(total), random)
                show(progress)
        clock.done.append(stage)

    def optimizer(self, name: str, inner: torch.optim.Optimizer, clip: float = 1.0) -> Optimizer:
        self.optimizers.append(Optimizer(self.checkpoint.keep(name, inner), self.world, clip))
        return self.optimizers[-1]

    def reseed(self, *key: int, shared: bool = False) -> np.random.Generator:
        """Seed torch by the run's seed, the `key` and, unless `shared`, the rank; give a numpy generator as well."""
        random = np.random.default_rng([self.seed, 0 if shared else self.world.rank + 1, len(key), *key])
        seed = int(random.integers(2**63))
        torch.default_generator.manual_seed(seed)
        if self.world.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        return random

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.world.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """End a stage with the best weights, also if it diverges."""
        try:
            yield
        except Diverged as error:
            self.log.display.say(
                f"{self.clock.stage} diverged at step {self.clock.step}: {error}. "
                "Keeping its best weights; lower the learning rate."
            )
            self.clock.done.append(str(self.clock.stage))
        self.optimizers.clear()
        self.monitor.restore()

    def save(self) -> None:
        self.checkpoint.save()
        self.world.on_main(self.publish)

    def _confer(self, due: float) -> float:
        """Agree on the time, save if that is `due`, and stop if any process was asked to. Returns the next `due`."""
        clock, world = self.clock, self.world
        timing = [*clock.read_time(), clock.seconds >= due] if world.is_main else [0, 0, 0]
        clock.timed, hurried, saves, stops = world.sum_numbers([*timing, self.stop.signal])
        clock.hurried = bool(hurried)
        if saves or stops:
            before = clock.seconds
            self.save()
            rest = self.checkpoint_seconds and max(self.checkpoint_seconds, 20 * (clock.seconds - before))
            due = clock.seconds + rest
        if stops:
            raise Interrupted(str(self.checkpoint.folder.current), max(world.gather(self.stop.signal)))
        return due
