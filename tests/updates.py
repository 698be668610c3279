"""One policy-gradient update, opened up. Run as a script, it does one in each process of a launcher."""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from support import tiny

from hf_monkey.models.configuration_monkey import PAD
from hf_monkey.training.adversary import Adversary
from hf_monkey.training.data import Data
from hf_monkey.training.folder import OutputFolder
from hf_monkey.training.policy import Policy
from hf_monkey.training.returns import for_whole_texts
from hf_monkey.training.run import Run, Step
from hf_monkey.training.settings import Settings
from hf_monkey.training.team import Team


def policy_for(monkey, folder, **settings):
    limit = monkey.model.config.longest_text
    plain = {"max_length": limit, "kl_weight": 0.0, "anchor_temperature": 1.0, "precision": "fp32"}
    plain |= {"window_widths": (2, 3), "word_window": True}
    run = Run(Team("cpu"), Settings(**plain | settings), OutputFolder(folder), monkey.model)
    return Policy(run, Data([], [], monkey.alphabet, None, ""))


def gradient_of(policy, work, optimizer=None):
    """The gradient that `work` hands to the optimiser, before clipping. No weight changes."""
    optimizer, found = optimizer or policy.optimizer, []
    descend = policy.run.descend

    def record():
        found.append(torch.cat([p.grad.flatten() for p in optimizer.param_groups[0]["params"]]))

    def unclipped(optimizer, loss, count, clip=None):
        descend(optimizer, loss, count, float("inf"))

    with patch.object(optimizer, "step", record), patch.object(policy.run, "descend", unclipped):
        work()
    return found[0]


def gradients_on_my_share(folder):
    """Of REINFORCE, SeqGAN and both heads. The first process gets fewer texts, and far fewer characters."""
    texts, found = ["a", "cb", "abcabcabc", "ccccab", "babababcc"], {}
    for method, settings in {
        "reinforce": {"kl_weight": 0.3},
        "seqgan": {"anchor_weight": 0.5, "discount": 0.7},
    }.items():
        policy = policy_for(tiny(), folder, **settings)
        policy.pretrained, team = tiny(seed=1).model, policy.run.team
        rows = np.arange(5) if team.size == 1 else np.split(np.arange(5), [2])[team.rank]
        tokens = policy.data.alphabet.encode(texts).padded(rows)
        rewards = for_whole_texts(np.sin(rows), tokens != PAD, policy.settings.discount)
        choices = (tokens[tokens != PAD][:, None] * torch.arange(7)).sin() if method == "seqgan" else None
        found[method] = gradient_of(policy, lambda: policy.update(Step(0, 0, False), tokens, rewards, choices))  # noqa: B023

    adversary, real = Adversary(policy.run, policy.data.alphabet), tokens.where(tokens != 4, 5)
    found["pooled"] = gradient_of(policy, lambda: adversary.learn_texts(real, tokens), adversary.pooled_optimizer)
    found["tables"] = gradient_of(
        policy,
        lambda: adversary.learn_characters(real, tokens, choices.softmax(-1)),
        adversary.table_optimizer,
    )
    return team.rank, found


if __name__ == "__main__":
    from support import LINES, QUICK

    import hf_monkey

    out = Path(sys.argv[1])
    rank, results = gradients_on_my_share(out)
    for method in ("mle", "reinforce", "seqgan"):
        second = {} if method == "mle" else {"steps": 4, "discriminator_steps": 3, "policy_batch_size": 15}
        options = {
            "epochs": 0.3,
            "dropout": 0,
            "dense_dropout": 0,
            "weight_dropout": 0,
            "batch_size": 7,
            "precision": "fp32",
        }
        monkey = hf_monkey.train(LINES[:300], out / method, method=method, **options, **second, **QUICK)
        results[f"{method} weights"] = monkey.model.state_dict()
    torch.save(results, out / f"rank{rank}.pt")
