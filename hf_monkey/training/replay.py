"""REINFORCE under a budget of reward calls: score each text once, and learn from the best ones again and again.

    loss = -min(log p(x), log LIKELIEST)  +  kl_weight sum_t KL_t,    x ~ the scored texts, by exp(SHARPNESS * rank)

This is reward-weighted regression (Peters and Schaal 2007) on a replay buffer. A text enters the buffer once however
often it is drawn, so repeating a good one earns nothing, and a text's rank does not depend on the reward's scale.
"""

import math
from functools import partial
from itertools import chain, compress

import numpy as np

from hf_monkey.models.specs import BOS
from hf_monkey.runs.checkpoint import Memo
from hf_monkey.runs.judge import Judge
from hf_monkey.runs.ledger import Ledger
from hf_monkey.runs.run import Run
from hf_monkey.runs.settings import ReplaySettings
from hf_monkey.training.learner import Learner

OVERDRAW = 4  # samples for each new text that is wanted
REPLAYS, REPLAYED = 2.5, 32  # for each new text, and in each update
LIKELIEST = 0.002  # a text is not pushed past this probability, or the first few hits would be learned by heart
SHARPNESS = 10.0


def train_replay(run: Run, policy: Learner, judge: Judge, ledger: Ledger, settings: ReplaySettings) -> None:
    buffer = run.checkpoint.keep("replay", Memo(scores={}, openers={}))
    for step in run.steps("reinforce", settings.steps):
        # Spend the budget on texts that have not been scored.
        batch = policy.sample(OVERDRAW * policy.batch_size)
        openers = [BOS] * len(batch) if batch.openers is None else batch.openers.tolist()
        mine = list(compress(zip(batch.texts, openers, strict=True), batch.whole))
        drawn = dict(chain(*run.world.gather(mine)))
        new = [text for text in drawn if text not in buffer["scores"]][: settings.policy_batch_size]
        scores = run.world.on_main(partial(ledger.score, new, reserved=2 * ledger.for_report))
        buffer["scores"] |= scores
        buffer["openers"] |= {text: drawn[text] for text in scores}
        judged = judge.enter(scores, calls=run.world.on_main(lambda: ledger.calls))

        # Learn from the buffer, once its rewards differ.
        ranks = ranks_of(np.array(list(buffer["scores"].values())), judge.weights)
        chances = np.exp(SHARPNESS * ranks)
        chances /= chances.sum()
        texts = policy.alphabet.encode(list(buffer["scores"]), list(buffer["openers"].values()))
        for _ in range(math.ceil(REPLAYS * len(scores) / REPLAYED) if ranks.any() else 0):
            replayed = policy.batch_of(texts, step.random.choice(len(texts), run.world.share(REPLAYED), p=chances))
            log_probs = policy.log_probs(replayed)
            kl, anchors = policy.penalties(log_probs, step)
            likelihoods = log_probs.chosen.sum(1).clamp(max=math.log(LIKELIEST))
            policy.descend(-likelihoods.sum() + kl.sum() + anchors, replayed, step)

        if step.reports and scores:
            figures = judge.figures(judged) | {"distinct": len(drawn) / (OVERDRAW * settings.policy_batch_size)}
            run.monitor.keep_unless_broken(figures | policy.figures(policy.log_probs(batch)))
    run.monitor.keep_unless_broken()


def ranks_of(parts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From 0 to 1 for `parts` [texts, rewards]. Each reward is ranked on its own, so that its weight alone counts."""
    columns = parts.reshape(-1, len(weights)).T * np.sign(weights)[:, None]
    return _ranked(np.abs(weights) @ [_ranked(column) for column in columns])


def _ranked(values: np.ndarray) -> np.ndarray:
    below = np.searchsorted(np.sort(values), values)
    return below / below.max(initial=1)
