"""What all loops share: steps, seeds, the gradient step, logging, checkpoints and stopping."""

import copy
import math
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from hf_monkey.console import progress_bar, say
from hf_monkey.errors import Interrupted
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.training.checkpoint import Memo, load_checkpoint, save_checkpoint
from hf_monkey.training.folder import OutputFolder
from hf_monkey.training.settings import Settings
from hf_monkey.training.team import Team

Kept = TypeVar("Kept")
REPORTS = 20  # in a stage


class Diverged(Exception):
    """Training has gone wrong, and the stage ends with its last sound weights."""


@dataclass(frozen=True)
class Step:
    index: int
    progress: float  # from 0 to 1, by steps or by the clock, whichever is further
    reports: bool


class Run:
    """Every step is seeded by its own number, so a checkpoint needs no random state to go on exactly."""

    def __init__(self, team: Team, settings: Settings, folder: OutputFolder, model: MonkeyGenerator) -> None:
        self.team, self.settings, self.folder = team, settings, folder
        self.dtype = _precision(settings.precision, team.device)
        self.publish: Callable[[], None] = lambda: None  # writes `sound` as a usable model
        self.random = np.random.default_rng(settings.seed)  # seeded anew for each step
        self._signal = 0
        self._kept: dict[str, tuple[Any, bool]] = {}
        self._restored: dict[str, Any] = team.on_main(
            lambda: load_checkpoint(folder.checkpoint) if folder.checkpoint.exists() else {}
        )
        self.clock = self.keep("clock", Memo(stage=None, done=[], history=[], seconds=0.0, steps=0))
        self.model = self.keep("model", model.to(team.device))
        self.sound = self.keep("sound", copy.deepcopy(self.model).eval())
        self._started = time.monotonic() - self.clock["seconds"]

    def keep(self, name: str, thing: Kept, per_rank: bool = False) -> Kept:
        """Put a model, optimiser or `Memo` into every checkpoint, and restore it if this run was resumed."""
        self._kept[name] = (thing, per_rank)
        if state := self._restored.pop(name, None):
            thing.load_state_dict(state[self.team.rank] if per_rank else state)  # type: ignore[attr-defined]
        return thing

    def approve(self) -> None:
        """The model's present weights become those that are saved if the run stops or goes wrong."""
        self.sound.load_state_dict(self.model.state_dict())

    def approve_unless_broken(self, held_out_loss: float, tolerated: float = 100.0) -> None:
        if not held_out_loss <= tolerated:
            raise Diverged(f"its held-out loss has reached {held_out_loss:.2f}")
        self.approve()

    def seed(self, *key: int, shared: bool = False) -> np.random.Generator:
        """Seed torch by the run's seed, the `key` and, unless `shared`, the rank; give a numpy generator as well."""
        random = np.random.default_rng([self.settings.seed, 0 if shared else self.team.rank + 1, len(key), *key])
        seed = int(random.integers(2**63))
        torch.default_generator.manual_seed(seed)
        if self.team.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        return random

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.team.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def steps(self, stage: str, total: int | None, share: float = 1.0, pace: int = 1) -> Iterator[Step]:
        """The steps of a stage: `total`, or as many as fit into its `share` of what is left of `max_seconds`.

        The processes agree on time and signals once in `pace` steps.
        """
        clock, most = self.clock, self.settings.max_seconds
        if stage in clock["done"]:
            return
        if clock["stage"] != stage:
            allowed = max(most - self.seconds, most / 20) * share if most else None
            clock.update(stage=stage, step=0, reported=0, began=self.seconds, allowed=allowed, timed=0.0)
        due = 0.0  # every stage opens with a checkpoint
        with progress_bar(stage, self.team.is_main and not self.settings.quiet) as show:
            while True:
                if clock["step"] % pace == 0:
                    timed = (self.seconds - clock["began"]) / clock["allowed"] if clock["allowed"] else 0.0
                    mine = [timed * self.team.is_main, self.team.is_main and self.seconds >= due, self._signal]
                    clock["timed"], saves, stops = self.team.sum(torch.tensor(mine, dtype=torch.float32)).tolist()
                    if saves or stops:
                        before = self.seconds
                        self.checkpoint()
                        interval = self.settings.checkpoint_seconds
                        due = self.seconds + (interval and max(interval, 20 * (self.seconds - before)))
                    if stops:
                        raise Interrupted(str(self.folder.current), max(self.team.gather(self._signal)))
                progress = max(clock["step"] / total if total else float(total == 0), clock["timed"])
                if progress >= 1:
                    break
                reached = int(REPORTS * max((clock["step"] + 1) / (total or math.inf), progress))
                reports, clock["reported"] = reached > clock["reported"], max(reached, clock["reported"])
                self.random = self.seed(len(clock["done"]), clock["step"])
                clock["step"], clock["steps"] = clock["step"] + 1, clock["steps"] + 1
                yield Step(clock["step"] - 1, progress, reports)
                show(progress)
        clock["done"].append(stage)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """End a stage that diverges with the last weights that were approved."""
        try:
            yield
        except Diverged as error:
            stage, step = self.clock["stage"], self.clock["step"]
            self.say(f"{stage} diverged at step {step}: {error}. Keeping its best weights; lower the learning rate.")
            self.model.load_state_dict(self.sound.state_dict())
            self.clock["done"].append(stage)

    def descend(self, optimizer: torch.optim.Optimizer, loss: Tensor | None, count: int, clip: float = 1.0) -> None:
        """One step on the mean loss. `loss` is this process's sum over `count` things, which may differ by rank.

        Without a `loss`, the parameters hold the gradient of that sum already.
        """
        if loss is not None:
            self.team.accelerator.backward(loss)
        grads = [p.grad for group in optimizer.param_groups for p in group["params"] if p.grad is not None]
        if self.team.size > 1:
            flat = self.team.sum(torch.cat([*(grad.flatten() for grad in grads), grads[0].new_tensor([count])]))
            parts, count = flat[:-1].split([grad.numel() for grad in grads]), int(flat[-1])
            torch._foreach_copy_(grads, [part.view_as(grad) for part, grad in zip(parts, grads, strict=True)])
        norm = float(torch.nn.utils.get_total_norm(grads, foreach=True))
        if not math.isfinite(norm):
            raise Diverged("its gradient is not finite")
        torch._foreach_mul_(grads, 1 / max(count, norm / clip, 1))
        optimizer.step()
        optimizer.zero_grad()

    def log(self, figures: dict[str, float], samples: Callable[[], Sequence[str]] | None = None) -> None:
        """Record figures that all processes agree on. Now and then, `samples` are shown below them."""
        clock = self.clock
        figures = {key: float(value) for key, value in figures.items() if math.isfinite(value)}
        line = {"stage": clock["stage"], "step": clock["step"], "seconds": round(self.seconds, 2), **figures}
        clock["history"].append(line)
        self.team.accelerator.log({f"{clock['stage']}/{key}": figures[key] for key in figures}, step=clock["steps"])
        if self.team.is_main and not self.settings.quiet and clock["reported"] % 2 == 0:
            shown = "  ".join(f"{key} {value:.3f}" for key, value in figures.items())
            self.say(f"{clock['stage']} {clock['reported'] / REPORTS:4.0%}  step {clock['step']:,}  {shown}")
            if samples and clock["reported"] % 4 == 0:
                self.say("\n".join(f"    {text[:100]}" for text in samples()), "dim")

    def say(self, text: str, style: str | None = None) -> None:
        if self.team.is_main and not self.settings.quiet:
            say(text, style)

    def checkpoint(self) -> None:
        self.clock["seconds"] = self.seconds
        state = self._restored | {
            name: self.team.gather(thing.state_dict()) if per_rank else thing.state_dict()
            for name, (thing, per_rank) in self._kept.items()
        }

        def write() -> None:
            save_checkpoint(state, self.folder.checkpoint)
            self.publish()

        self.team.on_main(write)

    @contextmanager
    def tracking(self, config: Any) -> Iterator[None]:
        """Open and close the trackers of `report_to`. They take only plain values as settings."""
        accelerator = self.team.accelerator
        plain = {key: value for key, value in config.items() if isinstance(value, int | float)}
        accelerator.init_trackers("hf-monkey", plain)
        try:
            yield
        finally:
            for tracker in accelerator.trackers:  # `end_training` would also end the caller's process group
                tracker.finish()

    def stop(self, number: int) -> None:
        """Handles a signal: the run stops after the present step, or at once on a second Ctrl-C."""
        if self._signal == number == signal.SIGINT and self.team.size == 1:
            raise KeyboardInterrupt
        self._signal = number


def _precision(wanted: str, device: torch.device) -> torch.dtype:
    """bfloat16 is the default only on CPUs that have instructions for it; on others it is far slower."""
    capable = device.type == "cpu" and any(torch.cpu.get_capabilities().get(key) for key in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if wanted == "bf16" or (wanted == "auto" and capable) else torch.float32
