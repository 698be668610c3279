"""Quality against diversity over a range of temperatures, and the verdict on two models at equal entropy.

Any model writes fewer mistakes at a lower temperature, so one is better than another only if it is better at the
same entropy (Caccia et al. 2020).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from hf_monkey.evaluation.metrics import Ratio, distinct_real_words, non_words
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.kneser_ney import fit_kneser_ney
from hf_monkey.monkey import Monkey
from hf_monkey.sampling.engine import Samples, draw_many
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.scoring import loss_on, text_nats
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.text.examples import are_words, lexicon_of, words_of

TEMPERATURES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2)
JUDGE_ORDER = 6


class Yardstick:
    """What quality means for some data: the share of non-words for lines, and a judge's loss for words and names."""

    def __init__(self, data: Sequence[str], lexicon: Sequence[str], lexicon_name: str, chars: Sequence[str]) -> None:
        """`chars` are those that the models can write."""
        self.lexicon, self.lexicon_name = lexicon_of(lexicon), lexicon_name
        self.alphabet = Alphabet().extended([*data, *chars])
        self.judge = None
        if are_words(data):
            self.judge = fit_kneser_ney(self.alphabet.encode(data), self.alphabet.vocab_size, JUDGE_ORDER)

    @property
    def name(self) -> str:
        return "judge_loss" if self.judge else "non_words"

    def point(self, temperature: float, samples: Samples, alphabet: Alphabet, loss: float) -> "Point":
        texts = alphabet.decode(samples.tokens)
        entropy = Ratio.of(-samples.log_probs.sum(1).cpu().double().numpy(), samples.mask.sum(1).cpu().numpy())
        words = [words_of(text) for text in texts]
        quality = unknown = non_words(words, self.lexicon)
        if self.judge:
            judged = self.alphabet.encode(texts)
            quality = Ratio.of(text_nats(self.judge, judged), judged.sizes)
        return Point(
            temperature, texts, entropy, quality, unknown.value, distinct_real_words(words, self.lexicon), loss
        )


@dataclass(frozen=True)
class Point:
    """Unfiltered samples of one model at one temperature. Lower quality figures are better."""

    temperature: float
    texts: list[str]
    entropy: Ratio
    quality: Ratio
    non_words: float
    distinct_words: int
    loss: float  # on the held-out texts, at this temperature


def sweep(
    monkey: Monkey, held_out: Sequence[str], yardstick: Yardstick, n: int, seed: int, temperatures: Sequence[float]
) -> list[Point]:
    model, encoded = monkey.model.eval(), monkey.alphabet.encode(held_out)
    generator, stepper, points = torch.Generator(model.device).manual_seed(seed), stepper_for(model), []
    for temperature in temperatures:
        params = SamplingParams(temperature)
        samples = draw_many(stepper, n, model.config.text_limit, generator, params)
        points.append(yardstick.point(temperature, samples, monkey.alphabet, loss_on(model, encoded, params)))
    return points


def at_temperature_1(points: Sequence[Point]) -> Point:
    return next(point for point in points if point.temperature == 1)


@dataclass(frozen=True)
class Reading:
    """A model's figures at some entropy, interpolated between its temperatures."""

    temperature: float
    quality: float
    error: float
    loss: float
    distinct_words: float


def read_at(points: Sequence[Point], entropy: float, slope: float) -> Reading:
    points = sorted(points, key=lambda point: point.entropy.value)
    weights = [np.interp(entropy, [point.entropy.value for point in points], own) for own in np.eye(len(points))]
    # A batch that happens to have a high entropy is also worse; only what that does not explain is error.
    errors = [np.linalg.norm(point.quality.pulls - slope * point.entropy.pulls) for point in points]
    figures = [(point.temperature, point.quality.value, point.loss, point.distinct_words) for point in points]
    temperature, quality, loss, distinct = (np.array(weights) @ np.array(figures)).tolist()
    return Reading(temperature, quality, float(np.linalg.norm(np.multiply(weights, errors))), loss, distinct)


@dataclass(frozen=True)
class Verdict:
    """How `model` does against `baseline`. The readings are missing if their entropies never meet."""

    model: str
    baseline: str
    outcome: Literal["better", "worse", "tie", "apart"]
    sentence: str
    entropy: float | None = None
    reading: Reading | None = None
    baseline_reading: Reading | None = None


def compare(model: str, ours: Sequence[Point], baseline: str, theirs: Sequence[Point], yardstick: Yardstick) -> Verdict:
    """The livelier model is cooled to the entropy of the other; if it cannot be, the other is warmed."""
    lowest = max(min(point.entropy.value for point in points) for points in (ours, theirs))
    highest = min(max(point.entropy.value for point in points) for points in (ours, theirs))
    if lowest > highest:
        sentence = f"{model} and {baseline} cannot be compared: no temperature tried gives them the same entropy."
        return Verdict(model, baseline, "apart", sentence)
    entropy = max(min(at_temperature_1(ours).entropy.value, at_temperature_1(theirs).entropy.value), lowest)
    near = sorted(theirs, key=lambda point: abs(point.entropy.value - entropy))[:3]
    x, y = np.array([(point.entropy.value, point.quality.value) for point in near]).T
    slope = float(np.cov(x, y)[0, 1] / (x.var(ddof=1) or 1))
    one, other = read_at(ours, entropy, slope), read_at(theirs, entropy, slope)

    margin, gain = 2 * math.hypot(one.error, other.error), other.quality - one.quality
    outcome: Literal["better", "worse", "tie"] = "better" if gain > margin else "worse" if -gain > margin else "tie"
    verb = {"better": "beats", "worse": "is worse than", "tie": "cannot be told from"}[outcome]
    if yardstick.judge:
        figures = f"a loss of {one.quality:.3f} against {other.quality:.3f} (±{margin:.3f}) under the n-gram judge"
    else:
        figures = (
            f"{one.quality:.1%} non-words against {other.quality:.1%} (±{margin:.1%}) "
            f"by the word list of {yardstick.lexicon_name}"
        )
    sentence = (
        f"At an equal entropy of {entropy:.2f} nats, {model} {verb} {baseline}: {figures}, "
        f"with a held-out loss of {one.loss:.3f} against {other.loss:.3f}."
    )
    return Verdict(model, baseline, outcome, sentence, entropy, one, other)
