"""What a short corpus is best learned by: the base model and at which rate, an LSTM from nothing, or a Markov model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hf_monkey.hub.locate import BASE
from hf_monkey.messages import named
from hf_monkey.monkey import Monkey
from hf_monkey.options import declarations
from hf_monkey.runs.data import FEWEST, Examples
from hf_monkey.runs.parent import base_name, starts_from_base
from hf_monkey.runs.plan import SHAPE
from hf_monkey.runs.recipe import choose, with_recipe
from hf_monkey.runs.settings import MleSettings
from hf_monkey.short_lists.trials import FOLDS, Trial, Trials
from hf_monkey.text.examples import are_words

SHORT = 50_000  # characters, up to which the base model helps with words and names
TINY = 20_000  # and up to which it helps with lines, and a Markov model may beat an LSTM from nothing
SEARCHED = 8_000  # and up to which other rates are tried where the usual one beats the Markov model
KNOWN = 0.8  # the share of its characters that the base model must know
RATES, USUAL_RATE = (0.0005, 0.001, 0.002, 0.004, 0.008), 0.002
# Chosen by cross-validation on short lists of names. Weight decay would pull away from what the base model knows.
FINE_TUNING = {
    "epochs": 10,
    "learning_rate": USUAL_RATE,
    "warm_up": 1,
    "weight_decay": 0.0,
    "dropout": 0.2,
    "dense_dropout": 0.2,
    "weight_dropout": 0.2,
}


@dataclass(frozen=True)
class Choice:
    keywords: dict[str, Any] = field(default_factory=dict)  # settings that the user left open
    note: str = ""
    loss: float | None = None  # by cross-validation, where no example is left to measure it on


def choose_start(given: Mapping[str, Any], corpus: Examples) -> Choice:
    """Nothing that the user has `given` is changed. With a schedule or a second stage of theirs, no trial is run."""
    settings, asked = choose(given), with_recipe(given)
    if not settings.mle or settings.mle.use_all_time or len(corpus) < FEWEST or not _is_short(corpus):
        return Choice()
    wants_base = starts_from_base(settings)
    if not wants_base and asked.keys() & {"from_model", *SHAPE}:
        return Choice()

    base = Monkey.from_pretrained(BASE)
    text, known = "".join(corpus.texts), set(base.alphabet.chars)
    suits = wants_base or sum(char in known for char in text) >= KNOWN * len(text)
    from_base = {key: value for key, value in {"from_model": base_name(), **FINE_TUNING}.items() if key not in asked}
    scheduled = settings.second or asked.keys() & {"epochs", "max_seconds", "eval_data", *declarations(MleSettings)}
    if scheduled or len(set(map(str.casefold, corpus.texts))) < FOLDS:
        return Choice(from_base, "Starting from the base model.") if suits else Choice()
    # A Markov model cannot be pushed without giving its corpus away.
    may_count = not asked.keys() & {"architecture", "from_model", "precision", "push_to_hub"}
    if not (suits or (may_count and corpus.size <= TINY)):
        return Choice()

    trials = Trials(corpus, base)
    markov = trials.markov(settings)
    rivals = {"a Markov model": markov} if may_count else {}
    if suits:
        rate, tuned = _best_rate(trials, {**given, **from_base}, markov)
        rivals["the base model"] = tuned
    if not (wants_base or (suits and tuned < markov)):
        rivals["an LSTM from nothing"] = trials.lstm(settings)
    winner = min(rivals, key=rivals.__getitem__)
    losses = ", ".join(f"{rivals[name].loss:.3f} for {name}" for name in sorted(rivals, key=rivals.__getitem__))
    note = f"The loss by cross-validation is {losses}."
    if rivals[winner] is markov:
        note += f" Taking the Markov model; {named('architecture', 'lstm')} gives an LSTM all the same."
        return Choice({"architecture": "markov"}, note)
    if not (suits and rivals[winner] is tuned):
        return Choice(note=note)
    keywords = from_base | {"learning_rate": rate, "hold_out": False, "softening": tuned.softening}
    return Choice(keywords, f"{note} Starting from the base model.", tuned.loss)


def _is_short(corpus: Examples) -> bool:
    return corpus.size <= TINY or (corpus.size <= SHORT and are_words(corpus.texts))


def _best_rate(trials: Trials, given: Mapping[str, Any], markov: Trial) -> tuple[float, Trial]:
    """From the usual rate, go up or else down for as long as the loss falls."""

    def trial(place: int) -> Trial:
        return trials.lstm(choose({**given, "learning_rate": RATES[place]}))

    place = usual = RATES.index(USUAL_RATE)
    best = trial(place)
    for direction in (1, -1) if trials.corpus.size <= SEARCHED or markov < best else ():
        while 0 <= place + direction < len(RATES) and (tried := trial(place + direction)) < best:
            place, best = place + direction, tried
        if place != usual:
            break
    return RATES[place], best
