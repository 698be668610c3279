"""The stages of a run in their order: MLE, a second stage, and the closing report."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from hf_monkey.errors import Interrupted, RewardError
from hf_monkey.hub.record import Record
from hf_monkey.messages import count, named
from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.monkey import Monkey
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.runs import report
from hf_monkey.runs.checkpoint import Checkpoint
from hf_monkey.runs.data import Data, Stream
from hf_monkey.runs.judge import Judge
from hf_monkey.runs.ledger import Ledger
from hf_monkey.runs.log import Log
from hf_monkey.runs.monitor import Monitor
from hf_monkey.runs.plan import build_model
from hf_monkey.runs.probes import fresh_samples
from hf_monkey.runs.publisher import Publisher, Result
from hf_monkey.runs.recipe import for_card
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import (
    CharacterSettings,
    LstmSettings,
    MarkovSettings,
    MleSettings,
    Place,
    PolicySettings,
    ReinforceSettings,
    ReplaySettings,
    SeqganSettings,
    Settings,
)
from hf_monkey.runs.signals import StopRequest, on_signals
from hf_monkey.training.discriminator import Discriminator
from hf_monkey.training.learner import Learner
from hf_monkey.training.markov import train_markov
from hf_monkey.training.mixer import train_mixer
from hf_monkey.training.mle import train_mle
from hf_monkey.training.reinforce import train_reinforce
from hf_monkey.training.replay import train_replay
from hf_monkey.training.seqgan import train_seqgan
from hf_monkey.training.seqgan_characters import train_seqgan_by_character

Conclusion = Callable[[Result], Result]  # what a second stage adds to the closing report


@dataclass(frozen=True)
class Stages:
    settings: Settings
    data: Data
    record: Record
    rewards: WeightedRewards
    checkpoint: Checkpoint
    log: Log
    publisher: Publisher
    stop: StopRequest

    def count(self, settings: MarkovSettings) -> Monkey:
        self.log.display.say(f"{self.data.note} A Markov model of order {settings.order}.")
        self.log.clock.begin("markov")
        model, loss = train_markov(self.data, settings.order, own_held_out=self.settings.common.eval_data is None)
        self.log.add({"held_out_loss": loss})
        monkey = self._monkey(model, self.settings)
        monkey.record.figures = {"held_out_loss": loss}
        return self._close(Result(monkey))

    def train(self, lstm: LstmSettings, parent: MonkeyForCausalLM | None, dtype: torch.dtype, place: Place) -> Monkey:
        settings, world = self.settings, self.checkpoint.world
        torch.default_generator.manual_seed(settings.common.seed)
        model = self.checkpoint.keep("model", build_model(settings, self.data, parent).to(world.device))
        best = self.checkpoint.keep("best", copy.deepcopy(model))
        run = Run(
            world=world,
            clock=self.log.clock,
            checkpoint=self.checkpoint,
            log=self.log,
            monitor=Monitor(model, best, self.data, self.log, self.checkpoint),
            stop=self.stop,
            publish=partial(self.publisher.progress, Result(self._monkey(best, settings.first_stage))),
            dtype=dtype,
            seed=settings.common.seed,
            max_seconds=lstm.max_seconds,
            checkpoint_seconds=place.checkpoint_seconds,
        )
        self.log.display.say(f"{self.data.note} {report.announcement(settings, model, world, run.clock)}")
        done = self._mle(run, model, lstm, settings.mle) if settings.mle else settings
        if settings.second:
            return self._second_stage(run, model, settings.second, done, knew_anything=bool(settings.mle or parent))
        run.save()
        return self._close(Result(self._monkey(model, done)))

    def _mle(self, run: Run, model: MonkeyGenerator, lstm: LstmSettings, settings: MleSettings) -> Settings:
        """Returns the run's settings with the epochs that it had time for."""
        epochs = math.inf if settings.use_all_time else lstm.epochs
        rows = max(settings.batch_size, run.world.size)
        stream = Stream(self.data.train, rows, settings.window, epochs, run.seed, run.world.device)
        if "mle" not in run.clock.done:
            with run.surviving():
                train_mle(run, model, stream, settings, time_share=0.5 if self.settings.second else 1.0)
        if (steps := run.clock.taken.get("mle", stream.steps)) in (stream.steps, None):
            return self.settings
        epochs = float(f"{steps / stream.steps_per_epoch:.3g}")
        self.log.display.say(f"MLE ended after {epochs:g} epochs.")
        return replace(self.settings, lstm=replace(lstm, epochs=epochs))

    def _second_stage(
        self, run: Run, model: MonkeyGenerator, settings: PolicySettings, done: Settings, knew_anything: bool
    ) -> Monkey:
        policy = Learner(Monkey(model, self.data.alphabet), self.data.train, settings, run)
        start = self._monkey(policy.pretrained.model, done.first_stage, unfinished=False)
        so_far = Result(self._monkey(run.monitor.best, done), start if knew_anything else None)
        run = replace(run, publish=partial(self.publisher.progress, so_far))
        judge = Judge(self.rewards, self.checkpoint)
        try:
            if isinstance(settings, SeqganSettings):
                conclude = self._seqgan(run, policy, judge, settings)
            else:
                assert isinstance(settings, ReinforceSettings | ReplaySettings)
                conclude = self._reinforce(run, policy, judge, settings, start)
            run.save()
            if (steps := run.clock.taken.get(done.method, settings.steps)) < settings.steps:
                self.log.display.say(f"{done.method} ended after {count(steps, 'step')}.")
                done = replace(done, second=replace(settings, steps=steps))
            return self._close(replace(so_far, final=self._monkey(model, done)), conclude)
        except RewardError as error:
            run.monitor.keep()
            run.world.on_main(run.publish)
            folder = self.publisher.folder.current
            raise RewardError(f"{error}\nThe model so far is in {folder}; {named('resume', True)} goes on.") from error

    def _reinforce(
        self, run: Run, policy: Learner, judge: Judge, settings: ReinforceSettings | ReplaySettings, start: Monkey
    ) -> Conclusion:
        ledger = None
        with run.surviving():
            if isinstance(settings, ReplaySettings):
                ledger = Ledger(self.rewards, settings.max_reward_calls, self.publisher.folder)
                train_replay(run, policy, judge, ledger, settings)
            elif settings.mixer_positions:
                train_mixer(run, policy, judge, settings)
            else:
                train_reinforce(run, policy, judge, settings)
        return partial(report.after_reinforce, start=start, judge=judge, ledger=ledger, limit=settings.max_length)

    def _seqgan(self, run: Run, policy: Learner, judge: Judge, settings: SeqganSettings) -> Conclusion:
        held_out = policy.batch_of(self.data.validation, np.arange(min(len(self.data.held_out), 1000)))
        discriminator = Discriminator(run, held_out, settings)
        with run.surviving():
            if isinstance(settings, CharacterSettings):
                train_seqgan_by_character(run, policy, discriminator, judge, settings)
            else:
                train_seqgan(run, policy, discriminator, judge, settings)
        discriminator.calibrate(
            fresh_samples(policy.pretrained.model, max(len(held_out), 200), policy.max_length).tokens
        )
        samples = run.clock.taken.get("seqgan", 0) * settings.policy_batch_size
        return partial(
            report.after_seqgan,
            discriminator=discriminator.model,
            data=self.data,
            trained_on=samples,
            keep_better=settings.keep_better,
        )

    def _close(self, result: Result, conclude: Conclusion | None = None) -> Monkey:
        """Measure and publish on the first process. A signal stops the measuring at once."""
        folder = self.publisher.folder

        def interrupt(number: int) -> None:
            raise Interrupted(str(folder.current), number)

        def close() -> bool:
            with on_signals(interrupt):
                if self.stop.signal:
                    interrupt(self.stop.signal)
                concluded = report.measured(conclude(result) if conclude else result, self.data)
            self.publisher.final(concluded)
            self.log.display.say(report.summary(concluded))
            return concluded.final.model is not result.final.model

        fell_back = self.checkpoint.world.on_main(close)
        return result.pretrained if fell_back and result.pretrained else result.final

    def _monkey(self, model: MonkeyGenerator, settings: Settings, unfinished: bool = True) -> Monkey:
        record = replace(self.record, method=settings.method, settings=for_card(settings), unfinished=unfinished)
        return Monkey(model, self.data.alphabet, self.data.fingerprints, record)
