"""One run, as each of its processes does it: what is checked and put together before the stages, and after them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import torch

from hf_monkey.console import display_for
from hf_monkey.corpus import load_corpus
from hf_monkey.errors import Interrupted, MonkeyError
from hf_monkey.hub.push import check_push
from hf_monkey.hub.record import Record
from hf_monkey.messages import named
from hf_monkey.monkey import Monkey
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.runs.batches import with_grown_batches
from hf_monkey.runs.checkpoint import Checkpoint
from hf_monkey.runs.clock import Clock
from hf_monkey.runs.data import Data, Examples, split
from hf_monkey.runs.folder import OutputFolder
from hf_monkey.runs.log import Log, Trackers
from hf_monkey.runs.parent import load_parent, starts_from_base
from hf_monkey.runs.plan import plan
from hf_monkey.runs.publisher import Publisher
from hf_monkey.runs.recipe import as_recipe, choose, migrated, with_recipe
from hf_monkey.runs.settings import Place, Settings
from hf_monkey.runs.signals import StopRequest, on_signals
from hf_monkey.runs.speed import operations_per_second
from hf_monkey.runs.threads import flexible_threads
from hf_monkey.runs.world import World, precision_for
from hf_monkey.short_lists.choice import Choice, choose_start
from hf_monkey.stages import Stages


@dataclass(frozen=True)
class Job:
    given: dict[str, Any]  # the user's keywords
    output: str
    corpus: Examples
    builtins: tuple[str, ...] | None
    started: float

    @flexible_threads()
    def __call__(self) -> Monkey | None:
        """Processes other than the first return the model, since the folder may be on another machine."""
        place, folder = Place.among(self.given), OutputFolder(self.output)
        world = World(place.device)
        display = display_for(world.is_main and not place.quiet)
        trackers = Trackers(place.report_to, folder.path / "logs", cpu=world.size > 1 and world.device.type == "cpu")
        world.on_main(lambda: folder.check(place.resume, place.overwrite))
        earlier = world.on_main(folder.earlier_run) if place.resume else None
        choice = Choice() if earlier else world.on_main(lambda: choose_start(self.given, self.corpus))
        settings = choose(self.given | choice.keywords, earlier and migrated(earlier["settings"]))
        dtype = precision_for(settings.lstm.precision if settings.lstm else "fp32", world.device)

        parent = world.on_main(lambda: load_parent(settings, self.corpus))
        data, record = self._data(settings, parent)
        if choice.note:
            display.say(choice.note)
        if choice.loss is not None:
            record.figures = {"held_out_loss": choice.loss}
        start: Any = parent and parent.model
        timed = settings.mle and settings.lstm and settings.lstm.max_seconds
        speed = sum(world.gather(operations_per_second(world.device, dtype))) if timed else math.inf
        settings = plan(settings, data, start, speed, on_gpu=world.device.type == "cuda")
        if not earlier:
            given = with_recipe(self.given | choice.keywords)
            settings = with_grown_batches(settings, given, len(data.train.ids), world.size, world.device)
        rewards = WeightedRewards(settings.second.rewards if settings.second else (), data.examples.texts)

        identity: dict[str, Any] = {"settings": as_recipe(settings), "corpus": data.digest, "processes": world.size}
        if earlier:
            _check_same_run(earlier, identity)
        if earlier and earlier.get("finished"):
            display.say(f"The run in {folder.path} has finished already, so nothing was trained.")
            return None
        if repo := place.push_to_hub:
            readable = bool(settings.markov) and record.corpora is None and not place.reveal_corpus
            world.on_main(lambda: check_push(repo, readable, place.public))

        finished, stop = False, StopRequest(alone=world.size == 1)
        try:
            world.on_main(lambda: folder.claim(identity, place.resume, self.started))
            checkpoint = Checkpoint(folder, world)
            log = checkpoint.keep("log", Log(checkpoint.keep("clock", Clock()), display, trackers))
            publisher = Publisher(folder, identity["settings"], log)
            stages = Stages(settings, data, record, rewards, checkpoint, log, publisher, stop)
            gpus = [world.device] if world.device.type == "cuda" else []
            with torch.random.fork_rng(gpus), torch.enable_grad(), on_signals(stop), trackers.opened(publisher.recipe):
                if settings.lstm:
                    final = stages.train(settings.lstm, start, dtype, place)
                elif settings.markov:
                    final = stages.count(settings.markov)
            finished = True
        except torch.OutOfMemoryError as error:
            raise MonkeyError(
                f"The {world.device.type} device ran out of memory. "
                f"Lower {named('batch_size')} or {named('policy_batch_size')}, or free the device."
            ) from error
        finally:
            folder.release(finished)
        if number := max(world.gather(stop.signal)):  # during the last write, which is never cut short
            raise Interrupted(str(folder.path), number)
        return None if world.is_main else replace(final, network=final.model.cpu())

    def _data(self, settings: Settings, parent: Monkey | None) -> tuple[Data, Record]:
        common = settings.common
        if not self.corpus:
            _check_needs_no_corpus(settings)
        source = common.eval_data
        held_out = None if source is None else load_corpus(source, **common.reading, **common.labelling)
        evaluation = None if held_out is None else Examples(held_out.texts, held_out.labels)
        ancestry = [self.builtins, parent.record.corpora if parent else (), held_out.builtins if held_out else ()]
        if settings.second and any(spec.kind == "discriminator" for spec in settings.second.rewards):
            ancestry.append(None)  # it teaches the corpus that it learned, and no file says which that was
        corpora = None if None in ancestry else list(dict.fromkeys(name for names in ancestry for name in names or ()))
        record = Record(
            corpora=corpora,
            examples=len(self.corpus) or (parent.record.examples if parent else None),
            partial_fingerprints=parent is not None and not (parent.knows_corpus or starts_from_base(settings)),
            from_base=parent is not None and parent.record.has_base_weights,
        )
        learns, hold_out = bool(settings.mle or settings.markov), not settings.mle or settings.mle.hold_out
        return split(self.corpus, evaluation, parent, learns, common.casing, hold_out), record


def _check_needs_no_corpus(settings: Settings) -> None:
    second = settings.second
    if settings.mle or not (second and settings.lstm and settings.lstm.parent):
        raise MonkeyError(f"MLE needs a corpus. Name one, or pass {named('epochs', 0)} and a reward.")
    if settings.method == "seqgan" or second.mle_weight or getattr(second, "mixer_positions", 0):
        raise MonkeyError(f"SeqGAN, MIXER and {named('mle_weight')} learn from examples. Name the corpus as well.")


def _check_same_run(earlier: dict[str, Any], now: dict[str, Any]) -> None:
    afresh = f"or start again with {named('overwrite', True)}."
    if earlier["corpus"] != now["corpus"]:
        raise MonkeyError(
            f"The run to resume was on another corpus, or on other held-out data. Give the same sources, {afresh}"
        )
    if earlier["processes"] != now["processes"]:
        raise MonkeyError(
            f"The run to resume had {earlier['processes']} processes, not {now['processes']}. Start as many, {afresh}"
        )
