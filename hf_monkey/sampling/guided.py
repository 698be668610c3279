"""The source for rare wishes: a survey, and then batches of steered particles."""

import math

from hf_monkey.models.specs import PAD
from hf_monkey.sampling.constraints.automaton import START
from hf_monkey.sampling.constraints.guide import DistinctGuide, Survey, WishGuide
from hf_monkey.sampling.constraints.look_ahead import LookAhead
from hf_monkey.sampling.engine import stack_rows
from hf_monkey.sampling.source import Batch, Source

PARTICLES, FEWEST_PARTICLES, BATCH_TOKENS = 4096, 1024, 70_000  # the least batch has fewer where texts are long
SURVEY_TOKENS, SURVEYORS, MOST_SURVEYORS = 25_000, 16, 2048  # a survey's size: usual, for each state, and at most
LESSONS = 3  # batches from which the look-ahead goes on learning
FEWEST_EACH, MOST_EACH = 4, 64  # particles for each sample
SEARCHED, TOKENS_EACH = 1 / 30, 600  # for each sample: the share of rejection's draws, and the most tokens


class GuidedSource:
    """Steers the draws of `source`, which has drawn some free samples already."""

    def __init__(self, source: Source, distinct: bool) -> None:
        assert source.tracker
        self.source, self.tracker, self.distinct, self.batches = source, source.tracker, distinct, 0
        pilot = stack_rows(source.pilot)
        lengths = (pilot != PAD).sum(1).float()
        shortest = int(self.tracker.automaton.shortest()[START]) - self.tracker.skipped
        frequencies = pilot[pilot != PAD].bincount(minlength=source.alphabet.vocab_size).float()
        self.look_ahead = LookAhead(self.tracker, frequencies, int(lengths.mean()))
        self._survey(shortest + int(lengths.quantile(0.98)))

        length = shortest + float(lengths.mean())
        self.fewest_rows = min(max(int(BATCH_TOKENS / length), FEWEST_PARTICLES), PARTICLES)
        # Rare openings can hold much of a rare wish's chance. To meet them, the particles are a share of the texts that
        # rejection would draw, within a budget. Distinct texts can owe only a few of their number to any one opening.
        by_rejection = math.exp(min(-self.look_ahead.log_chance, 30))
        searchers = min(SEARCHED * by_rejection, TOKENS_EACH / length, MOST_EACH)
        self.particles_each = FEWEST_EACH if distinct else max(int(searchers), FEWEST_EACH)

    def batch(self, rows: int) -> Batch:
        """The samples that `rows` particles are worth."""
        self.batches += 1
        learning = self.batches <= LESSONS
        guide = (DistinctGuide if self.distinct else WishGuide)(self.look_ahead, rows, self.source.generator, learning)
        samples = self.source.draw(rows, guide)
        if learning:
            self.look_ahead.fit()
        fewest = rows // MOST_EACH
        texts = self.source.texts(samples.tokens[guide.pick(fewest, most=rows // self.particles_each)])
        if isinstance(guide, DistinctGuide) and len(set(texts)) < fewest:
            texts = list(dict.fromkeys(texts + self.source.texts(samples.tokens[guide.ranked()])))[:fewest]
        return Batch(texts, int(samples.mask.sum()))

    def _survey(self, steps: int) -> None:
        states = max(len(self.tracker.table) - self.tracker.skipped, 4)
        rows = min(max(SURVEY_TOKENS // steps, SURVEYORS * states), MOST_SURVEYORS, self.source.most_rows)
        self.source.draw(rows, Survey(self.look_ahead, rows, self.source.generator), self.tracker.skipped + steps)
        self.look_ahead.fit()
