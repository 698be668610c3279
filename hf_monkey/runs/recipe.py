"""From what the user gave to checked settings, and from settings back to plain values."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import yaml

from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import expanded
from hf_monkey.messages import named, reason, suggestion
from hf_monkey.options import Options, declarations, kind, refuse_unknown
from hf_monkey.rewards.spec import combine
from hf_monkey.runs.settings import (
    EVERY,
    FOR_METER,
    SEQGANS,
    CharacterSettings,
    Common,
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

RECIPES = {path.stem: path for path in sorted((Path(__file__).parents[1] / "recipes").glob("*.yaml"))}
_DECLARED = declarations(*EVERY)
_PLACE = declarations(Place)


def read_recipe(name: str) -> dict[str, Any]:
    path = expanded(name)
    if not os.path.isfile(path) and name not in RECIPES:  # noqa: PTH113 (Path.is_file raises on a long name)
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
    refuse_unknown(recipe, _DECLARED)
    for key, value in recipe.items():
        if key in _PLACE:
            raise MonkeyError(f"The recipe {name} may not set {key}. Pass {named(key)} yourself.")
        if kind(_DECLARED[key][0][1])[0] is float and isinstance(value, str):
            with suppress(ValueError):  # YAML 1.1 reads 1e-3 as text
                recipe[key] = float(value)
    return migrated(recipe)


def migrated(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 listed the settings of every method. This keeps those that its run used, and adds newer ones."""
    if not {"order", "rollout_keep"} <= recipe.keys():
        return dict(recipe)
    used = declarations(*_parts(recipe).values())
    as_then = {"casing": False, "minibatches": 1, "start_from_counts": False, **recipe}
    return {key: value for key, value in as_then.items() if key in used}


def with_recipe(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords over the recipe that they name."""
    refuse_unknown(given, _DECLARED)
    name = Place.among(given).recipe
    return {**(read_recipe(name) if name else {}), **given}


def choose(given: Mapping[str, Any], earlier: Mapping[str, Any] | None = None) -> Settings:
    """`earlier` are the settings of a run to resume; what is given again must agree with them."""
    asked = with_recipe(given)
    values = {**(earlier or {}), **asked}
    if values.get("rewards"):
        values.setdefault("method", "reinforce")
    parts = _parts(values)
    # A flag that chooses another method than the recipe's leaves some of the recipe unused, and that is no mistake.
    recipe = with_recipe({"recipe": given.get("recipe")})
    overridden = declarations(*_parts(recipe).values()).keys() - given.keys()
    _refuse_unused([key for key in asked if key not in overridden], list(parts.values()))

    settings = Settings(**{name: part.among(values) for name, part in parts.items()})
    if settings.second:
        mine, theirs = (PolicySettings.among(source) for source in (given, {**(earlier or {}), **recipe}))
        rewards = combine(mine.rewards, theirs.rewards) or combine(["chrf"] * (settings.method == "reinforce"), [])
        teaches_meter = parts["second"] is ReinforceSettings and any(spec.name == "meter" for spec in rewards)
        usual: dict[str, Any] = {key: value for key, value in FOR_METER.items() if teaches_meter and key not in values}
        settings = replace(settings, second=replace(settings.second, rewards=tuple(rewards), **usual))
    now = as_recipe(settings)
    for key in asked if earlier else ():
        if earlier and key in now and now[key] != (before := earlier.get(key, _DECLARED[key][0][1].default)):
            raise MonkeyError(
                f"The run to resume has {key} {before!r}, not {now[key]!r}. "
                f"Leave that setting out, or start again with {named('overwrite', True)}."
            )
    _check(settings, Place.among(given))
    return settings


def as_recipe(settings: Settings) -> dict[str, Any]:
    """The settings as plain values. Held-out data that was a Python object is left out."""
    plain = {declared.name: getattr(part, declared.name) for part in settings for declared in fields(part)}
    plain["eval_data"] = os.fspath(source) if isinstance(source := plain["eval_data"], str | os.PathLike) else None
    if settings.second:
        plain["rewards"] = [str(spec) for spec in settings.second.rewards]
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in plain.items() if value is not None
    }


def for_card(settings: Settings) -> dict[str, Any]:
    """The settings without any that could hold a path or private text."""
    private = {"from_model", "rewards", *declarations(Common)} - {"seed"}
    plain = {key: value for key, value in as_recipe(settings).items() if key not in private}
    if settings.second and (rewards := settings.second.rewards):
        plain["rewards"] = [spec.kind if spec.built_in else "a function of the user's" for spec in rewards]
    return plain


def _parts(values: Mapping[str, Any]) -> dict[str, Any]:
    """The classes of the settings that apply, by their names in `Settings`."""
    common = Common.among(values)
    if common.architecture == "markov":
        return {"common": Common, "markov": MarkovSettings}
    parts: dict[str, Any] = {"common": Common, "lstm": LstmSettings}
    if LstmSettings.among(values).epochs != 0:
        parts["mle"] = MleSettings
    if common.method == "reinforce":
        parts["second"] = ReplaySettings if "max_reward_calls" in values else ReinforceSettings
    if common.method == "seqgan":
        parts["second"] = SEQGANS[SeqganSettings.among(values).feedback]
    return parts


def _refuse_unused(keys: list[str], parts: list[type[Options]]) -> None:
    used = declarations(Place, *parts)
    for key in keys:
        if key not in used:
            takers = [owner for owner, _ in _DECLARED[key]]
            raise MonkeyError(
                f"{named(key)} does not apply to {parts[-1].title}. Leave it out, or {_how_to_get(takers, parts)}."
            )


def _how_to_get(takers: list[type[Options]], parts: list[type[Options]]) -> str:
    """The advice that leads to a method which has a setting."""
    if (MarkovSettings in parts) != (MarkovSettings in takers):
        return f"pass {named('architecture', 'lstm' if MarkovSettings in parts else 'markov')}"
    if MleSettings in takers:
        return f"raise {named('epochs')} above 0"
    if not issubclass(takers[0], SeqganSettings):
        budget = ReplaySettings in parts and ReplaySettings not in takers
        return f"leave out {named('max_reward_calls')}" if budget else f"pass {named('method', 'reinforce')}"
    rollouts = f" with {named('feedback', 'rollouts')}" if len(takers) == 1 else ""
    return f"pass {named('method', 'seqgan')}{rollouts}"


def _check(settings: Settings, place: Place) -> None:
    lstm, mle, second = settings.lstm, settings.mle, settings.second
    if settings.markov and settings.common.method != "mle":
        raise MonkeyError(
            "A Markov model is counted, not trained by gradients, so no second stage can follow it. "
            f"Leave out {named('method')}, or use the LSTM."
        )
    if lstm and not (mle or second):
        raise MonkeyError(f"With {named('epochs', 0)} nothing would be trained. Add {named('method')}.")
    if place.resume and place.overwrite:
        raise MonkeyError(f"Pass either {named('resume', True)} or {named('overwrite', True)}, not both.")
    if (place.public or place.reveal_corpus) and not place.push_to_hub:
        unused = named("public" if place.public else "reveal_corpus")
        raise MonkeyError(f"{unused} applies only to a push. Leave it out, or add {named('push_to_hub')}.")
    if lstm and mle and mle.use_all_time and not lstm.max_seconds:
        raise MonkeyError(f"This recipe trains for as long as it is told. Add {named('max_seconds')}.")
    if isinstance(second, SeqganSettings) and mle and not (mle.hold_out or settings.common.eval_data is not None):
        raise MonkeyError(f"SeqGAN is judged on held-out examples. Pass {named('hold_out', True)}.")
    if isinstance(second, SeqganSettings) and not 0 < len(second.filter_widths) == len(second.filter_counts):
        raise MonkeyError(
            f"{named('filter_widths')} and {named('filter_counts')} need the same number of values, and at least one."
        )
    if isinstance(second, CharacterSettings) and 2 * (second.minibatches or 1) > second.policy_batch_size:
        raise MonkeyError(f"A minibatch needs two samples. Lower {named('minibatches')}.")
    if isinstance(second, SeqganSettings) and second.window_widths == ():
        raise MonkeyError(f"{named('window_widths')} needs at least one width.")
