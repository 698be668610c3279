"""The algorithms' updates, opened up. Run as a script, it does some in each process of a launcher."""

import copy
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from support import tiny

from hf_monkey.console import Display
from hf_monkey.rewards.spec import RewardSpec
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.runs.checkpoint import Checkpoint
from hf_monkey.runs.clock import Clock
from hf_monkey.runs.data import Data, Examples
from hf_monkey.runs.folder import OutputFolder
from hf_monkey.runs.judge import Judge
from hf_monkey.runs.log import Log, Trackers
from hf_monkey.runs.monitor import Monitor
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import CharacterSettings, ReinforceSettings
from hf_monkey.runs.signals import StopRequest
from hf_monkey.runs.world import World
from hf_monkey.training.discriminator import Discriminator
from hf_monkey.training.learner import Learner
from hf_monkey.training.reinforce import train_reinforce
from hf_monkey.training.seqgan_characters import train_seqgan_by_character

RAW = {"scale_rewards": False, "repeat_penalty": False}
HEADS = {"window_widths": (2, 3), "word_window": True, "discriminator_steps": 0, "discriminator_batches": 0}
ONE_UPDATE = {**HEADS, "minibatches": 1, "table_learning_rate": 0.04}


class Bench:
    """A second stage that writes no file, and whose optimisers record their unclipped gradients instead of stepping."""

    def __init__(self, monkey, kind, reward=None, corpus=("ab",), **settings):
        plain = {"max_length": monkey.model.config.longest_text, "steps": 1, "kl_weight": 0.0}
        self.settings = kind(**plain | {"anchor_weight": 0.0, "anchor_temperature": 1.0} | settings)
        data = Data(Examples(corpus), Examples(corpus), monkey.alphabet, {}, None, "")
        self.world, clock = World(monkey.model.device.type), Clock()
        checkpoint, log = (
            Checkpoint(OutputFolder("nowhere"), self.world),
            Log(clock, Display(False), Trackers([], "", 1)),
        )
        checkpoint.save = lambda: None
        clock.reported = 10**9
        clock.begin = lambda stage, *_: vars(clock).update(stage=stage, step=0)
        self.run = Run(
            world=self.world,
            clock=clock,
            checkpoint=checkpoint,
            log=log,
            monitor=Monitor(monkey.model, copy.deepcopy(monkey.model), data, log, checkpoint),
            stop=StopRequest(True),
            publish=lambda: None,
            dtype=torch.float32,
            seed=0,
            max_seconds=None,
            checkpoint_seconds=1e9,
        )
        self.run.monitor.keep_unless_broken = lambda *_, **__: None
        self.policy = Learner(monkey, data.train, self.settings, self.run)
        specs = [RewardSpec.parse(lambda texts: list(map(reward, texts)))] if reward else []
        self.judge = Judge(WeightedRewards(specs, []), checkpoint)

    def batch(self, texts):
        return self.policy.batch_of(self.policy.alphabet.encode(texts), np.arange(len(texts)))

    def discriminator(self):
        return Discriminator(self.run, self.batch(["ab"]), self.settings)

    def gradient(self, algorithm, *more):
        """The generator's mean gradient over the steps of an `algorithm`."""
        return gradient_of(self.policy.optimizer, algorithm, self.run, self.policy, *more, self.judge, self.settings)


def gradient_of(optimizer, work, *arguments):
    found = []

    def record():
        found.append(torch.cat([p.grad.flatten() for p in optimizer.inner.param_groups[0]["params"]]))

    with patch.object(optimizer.inner, "step", record), patch.object(optimizer, "clip", float("inf")):
        work(*arguments)
    return sum(found) / len(found)


def gradients_on_my_share():
    """Of REINFORCE, SeqGAN and both heads. The first process gets fewer texts, and far fewer characters."""
    texts = ["a", "cb", "abcabcabc", "ccccab", "babababcc"]
    reinforce = Bench(tiny(), ReinforceSettings, lambda text: np.sin(len(text)), kl_weight=0.3)
    seqgan = Bench(tiny(), CharacterSettings, anchor_weight=0.5, **ONE_UPDATE)
    world = seqgan.world
    batch = seqgan.batch(texts if world.size == 1 else [texts[:2], texts[2:]][world.rank])
    for bench in (reinforce, seqgan):
        bench.policy.pretrained.model, bench.policy.sample = tiny(seed=1).model.requires_grad_(False), lambda: batch
    heads, real = seqgan.discriminator(), replace(batch, tokens=batch.tokens.where(batch.tokens != 4, 5))
    heads.positions.tables.data.normal_(generator=torch.Generator().manual_seed(0))
    return world.rank, {
        "reinforce": reinforce.gradient(train_reinforce),
        "seqgan": seqgan.gradient(train_seqgan_by_character, heads),
        "pooled": gradient_of(heads.pooled_optimizer, heads.learn_texts, real, batch),
        "tables": gradient_of(heads.table_optimizer, heads.learn_characters, real, seqgan.policy.log_probs(batch)),
    }


if __name__ == "__main__":
    from support import LINES, QUICK

    import hf_monkey

    out = Path(sys.argv[1])
    rank, results = gradients_on_my_share()
    plain = {"epochs": 0.3, "dropout": 0, "dense_dropout": 0, "weight_dropout": 0, "batch_size": 7, "precision": "fp32"}
    second = {"steps": 4, "policy_batch_size": 15}
    for name, settings in {
        "mle": {},
        "reinforce": {"method": "reinforce", **second},
        "replay": {"method": "reinforce", "max_reward_calls": 40, **second},
        "seqgan": {"method": "seqgan", "discriminator_steps": 3, **second},
    }.items():
        monkey = hf_monkey.train(LINES[:300], out / name, **plain, **settings, **QUICK)
        results[f"{name} weights"] = monkey.model.state_dict()
    torch.save(results, out / f"rank{rank}.pt")
