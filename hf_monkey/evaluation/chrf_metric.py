"""chrF as an `evaluate` module that works offline.

Make one with `Chrf()`, or with `evaluate.load(hf_monkey.evaluation.chrf_metric.__file__)`.
"""

from collections.abc import Sequence
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import evaluate

from hf_monkey.errors import MonkeyError
from hf_monkey.rewards.chrf import ChrfReward

_DESCRIPTION = """\
Sentence chrF from 0 to 1: the F1 score of character n-grams, white space included, averaged over the orders 2 to 6.
A prediction with several references gets its mean over them, not the best.
"""

_INPUTS = """
Args:
    predictions: the texts to score.
    references: for each prediction, one text or a list of texts.
    corpus: in place of `references`, one list of texts that serves every prediction.
Returns:
    chrf: the mean of `scores`.
    scores: each prediction's mean chrF over its references.
Example:
    >>> Chrf().compute(predictions=["abc", "xyz"], corpus=["abc"])
    {'chrf': 0.2, 'scores': [0.4, 0.0]}
"""

_CITATION = """\
@inproceedings{popovic-2015-chrf,
    title = {chr{F}: character n-gram {F}-score for automatic {MT} evaluation},
    author = {Popovi{\\'c}, Maja},
    booktitle = {Proceedings of the Tenth Workshop on Statistical Machine Translation},
    year = {2015},
}
"""


# evaluate.load takes the first metric class among this module's names, so `Metric` itself must not be one of them.
class Chrf(evaluate.Metric):
    """Mean sentence chrF against each prediction's own references, or against one corpus."""

    def __init__(self, config_name: str | None = None, *, num_process: int = 1, **kwargs: Any) -> None:
        # On disk, evaluate holds the texts in a cache file, under a lock whose name all processes share. Only a
        # distributed evaluation needs that. evaluate.load always passes False, so the argument is no guide.
        kwargs["keep_in_memory"] = num_process == 1
        if num_process == 1:  # it makes a folder all the same, and the usual cache may be read-only
            self._scratch = TemporaryDirectory()
            kwargs["cache_dir"] = self._scratch.name
        super().__init__(config_name, num_process=num_process, **kwargs)

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation=_CITATION,
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": text, "references": datasets.List(text)}),
        )

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Adds one prediction, with its references unless `compute` will get a corpus."""
        self.add_batch(predictions=[prediction], references=[reference], **kwargs)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Adds predictions, with their references unless `compute` will get a corpus."""
        if predictions is None or isinstance(predictions, str) or isinstance(references, str):
            raise MonkeyError("chrF takes lists of predictions and references. Put a single string in a list.")
        if references is None:
            references = [None] * len(predictions)
        if len(references) != len(predictions):
            raise MonkeyError(
                f"chrF got {len(predictions)} predictions and {len(references)} references. "
                "Give one entry for each prediction, or pass references that all share as `corpus`."
            )
        rows = [[] if row is None else [row] if isinstance(row, str) else row for row in references]
        super().add_batch(predictions=predictions, references=rows, **kwargs)

    def _compute(
        self, *, predictions: list[str], references: list[list[str]], corpus: Sequence[str] | None = None
    ) -> dict[str, Any]:
        if not predictions:
            raise MonkeyError("chrF has no predictions to score. Give it at least one text.")
        if corpus is None:
            scores = [ChrfReward(row)([text])[0] for text, row in zip(predictions, references, strict=True)]
        elif any(references):
            raise MonkeyError("chrF got both references and a corpus. Give one of them.")
        else:
            scores = ChrfReward(corpus)(predictions)
        return {"chrf": fmean(scores), "scores": scores}
