"""From what the user gave to checked settings: the method's recipe, then the named one, then the flags."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import yaml

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason, suggestion
from hf_monkey.options import about, flags, kind
from hf_monkey.rewards.spec import combine
from hf_monkey.training.settings import RECIPE_KEYS, Settings

RECIPES = {path.stem: path for path in sorted((Path(__file__).parents[1] / "recipes").glob("*.yaml"))}
_DECLARED = {declared.name: declared for declared in fields(Settings)}


def read_recipe(name: str) -> dict[str, Any]:
    path = Path(name).expanduser()
    if not path.is_file() and name not in RECIPES:
        raise MonkeyError(
            f"There is no recipe or file {name!r}.{suggestion(name, RECIPES)} The recipes are {', '.join(RECIPES)}."
        )
    try:
        recipe = yaml.safe_load((path if path.is_file() else RECIPES[name]).read_bytes())
    except (OSError, yaml.YAMLError) as error:
        line = f" on line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise MonkeyError(f"The recipe {name} is not valid YAML{line}: {reason(error)}. Correct it.") from error
    if not isinstance(recipe, dict):
        raise MonkeyError(f"The recipe {name} holds no settings. Write one `name: value` a line.")
    recipe = {str(key).replace("-", "_"): value for key, value in recipe.items() if value is not None}
    for key, value in recipe.items():
        if key in _DECLARED and key not in RECIPE_KEYS:
            raise MonkeyError(f"The recipe {name} may not set {key}. Pass {flags(_DECLARED[key])[-1]} yourself.")
        if key in _DECLARED and kind(_DECLARED[key])[0] is float and isinstance(value, str):
            with suppress(ValueError):  # YAML 1.1 reads 1e-3 as text
                recipe[key] = float(value)
    return recipe


def choose(given: Mapping[str, Any], earlier: Mapping[str, Any] | None = None) -> Settings:
    """`earlier` are the settings of a run to resume; what is given again must agree with them."""
    flagged = Settings.of(given)
    recipe = read_recipe(flagged.recipe) if flagged.recipe else {}
    asked = {**recipe, **given}
    settings = Settings.of(asked)
    base = earlier or (read_recipe(str(RECIPES["seqgan"])) if settings.method == "seqgan" else {})
    settings = Settings.of({**base, **asked})
    rewards = combine(flagged.rewards, Settings.of({**base, **recipe}).rewards)
    if settings.method == "reinforce" and not rewards:
        rewards = combine(["chrf"], [])
    settings = replace(settings, rewards=tuple(rewards))
    now = as_recipe(settings)
    for key in [key for key in asked if earlier and key in now and now[key] != earlier.get(key)]:
        raise MonkeyError(
            f"The run to resume has {key} {earlier and earlier.get(key)!r}, not {now[key]!r}. "
            "Leave that setting out, or start again with --overwrite."
        )
    _check(settings)
    return settings


def as_recipe(settings: Settings) -> dict[str, Any]:
    """The settings as plain values. Held-out data that was a Python object is left out."""
    plain = {key: getattr(settings, key) for key in RECIPE_KEYS} | {"rewards": [str(spec) for spec in settings.rewards]}
    plain["eval_data"] = os.fspath(source) if isinstance(source := settings.eval_data, str | os.PathLike) else None
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in plain.items() if value is not None
    }


def for_card(settings: Settings, method: str) -> dict[str, Any]:
    """The settings that bear on a model of this `method`, without any that could hold a path or private text."""
    if method == "markov":
        return {"order": settings.order}
    groups = ["Model", "MLE", "Second stage", "Discriminator"][: {"mle": 2, "reinforce": 3, "seqgan": 4}[method]]
    keys = ["epochs", "seed", *["steps"] * (method != "mle")]
    keys += [key for key, declared in _DECLARED.items() if about(declared).group in groups and key != "order"]
    plain = {key: value for key, value in as_recipe(settings).items() if key in keys}
    if method != "mle" and settings.rewards:
        plain["rewards"] = [spec.kind if spec.built_in else "a function of the user's" for spec in settings.rewards]
    return plain


def _check(s: Settings) -> None:
    markov, second = s.architecture == "markov", s.method != "mle"
    faults = {
        "A Markov model is counted, not trained by gradients, so no second stage can follow it. "
        "Leave out --method, or use the LSTM.": markov and second,
        "A Markov model is counted from nothing. Leave out --from, and name both corpora.": markov and s.from_model,
        "Rewards are for a second stage. Add --method reinforce.": s.rewards and not second,
        "--steps counts the updates of a second stage. Add --method, or set --epochs.": s.steps and not second,
        "With --epochs 0 and no second stage, nothing would be trained. Add --method.": s.epochs == 0 and not second,
        "Pass either --resume or --overwrite, not both.": s.resume and s.overwrite,
        "This recipe trains for as long as it is told. Add --max-seconds.": s.use_all_time and not s.max_seconds,
        "--filter-widths and --filter-counts need the same number of values, and at least one.": (
            not 0 < len(s.filter_widths) == len(s.filter_counts)
        ),
        "--window-widths needs at least one width.": s.window_widths == (),
        "MIXER is a schedule for REINFORCE. Use --method reinforce.": s.mixer_positions and s.method != "reinforce",
    }
    for fault, found in faults.items():
        if found:
            raise MonkeyError(fault)
