"""Declare an option once. Its check, its keyword, its flag, its recipe key and its line in the docs all follow."""

import inspect
import math
import os
import types
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeVar, get_args, get_origin

from hf_monkey.corpus import UNITS
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named, suggestion

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class About:
    help: str
    least: float = -math.inf
    most: float = math.inf
    choices: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # where they are not just the name with dashes
    group: str | None = None


def option(default: Any, help: str, least: float = -math.inf, most: float = math.inf, **more: Any) -> Any:
    return field(default=default, metadata={"about": About(help, least, most, **more)})


def about(declared: Field[Any]) -> About:
    return declared.metadata["about"]


def flags(declared: Field[Any]) -> tuple[str, ...]:
    return about(declared).flags or ("--" + declared.name.replace("_", "-"),)


def kind(declared: Field[Any]) -> tuple[Any, bool]:
    """The type of an option's values, and whether it takes several."""
    annotation = get_args(declared.type)[0] if isinstance(declared.type, types.UnionType) else declared.type
    return (get_args(annotation)[0], True) if get_origin(annotation) is tuple else (annotation, False)


@dataclass(frozen=True, kw_only=True)
class Options:
    title: ClassVar[str] = ""  # what the options are for, where several classes share a command

    def __init_subclass__(cls) -> None:
        """`name: type = value` gives an inherited option another default, and keeps its help and range."""
        for declared in fields(cls):
            if not isinstance(default := vars(cls).get(declared.name, declared), Field):
                setattr(cls, declared.name, field(default=default, metadata=declared.metadata))

    def __post_init__(self) -> None:
        for declared in fields(self):
            if (value := getattr(self, declared.name)) is declared.default:
                continue
            element, several = kind(declared)
            if value is None:
                value = declared.default
            elif several:
                values = value if isinstance(value, list | tuple) else [value]
                value = tuple(_checked(declared, element, item) for item in values)
            else:
                value = _checked(declared, element, value)
            object.__setattr__(self, declared.name, value)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        refuse_unknown(given, [declared.name for declared in fields(cls)])
        return cls(**given)

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """From those of the `given` options that are this class's."""
        return cls(**{declared.name: given[declared.name] for declared in fields(cls) if declared.name in given})


def declarations(*classes: type[Options]) -> dict[str, list[tuple[type[Options], Field[Any]]]]:
    """Each option of the `classes`, with the classes that have it and how they declare it."""
    found: dict[str, list[tuple[type[Options], Field[Any]]]] = {}
    for owner in classes:
        for declared in fields(owner):
            found.setdefault(declared.name, []).append((owner, declared))
    return found


def defaults(owners: list[tuple[type[Options], Field[Any]]]) -> str:
    """An option's default in words, and then those that differ from it; empty if it is off or chosen later."""
    values = {owner: _in_words(declared.default) for owner, declared in owners}
    usual = values[owners[0][0]]
    others = [
        f"{value} for {owner.title}" for owner, value in values.items() if value != values.get(owner.__mro__[1], usual)
    ]
    return "" if not others and usual in ("", "off", "from the corpus") else "; ".join([usual, *others])


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return "from the corpus" if value is None else str(value)


def spelled_out(keywords: type) -> Callable[[Function], Function]:
    """Put the `keywords` of a function that takes `**options` into its signature, for notebooks and `help`."""

    def decorate(function: Function) -> Function:
        *own, _ = (signature := inspect.signature(function)).parameters.values()
        kind = inspect.Parameter.KEYWORD_ONLY
        more = [inspect.Parameter(name, kind, default=None) for name in keywords.__annotations__]
        function.__signature__ = signature.replace(parameters=[*own, *more])  # type: ignore[attr-defined]
        return function

    return decorate


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise MonkeyError(f"There is no setting {name!r}.{suggestion(str(name), known) or ' See the manual.'}")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """How any source of examples is read."""

    column: Any = option(None, "The table's column or JSON key, by name or position from 1.", group="Reading")
    encoding: str | None = option(None, "The files' encoding; else it is detected.", group="Reading")
    unit: str = option("line", "What one example is.", choices=tuple(UNITS), group="Reading")
    separator: str | None = option(
        None, "What parts the fields or items of a text file; `none` keeps its lines whole.", group="Reading"
    )

    @property
    def reading(self) -> dict[str, Any]:
        return {"column": self.column, "encoding": self.encoding, "unit": self.unit, "separator": self.separator}


@dataclass(frozen=True, kw_only=True)
class LabelOptions(ReadOptions):
    """How a source is read where its examples may have labels."""

    label: Any = option(None, "The column that holds each example's label, by name or position.", group="Reading")
    label_by_file: bool = option(False, "Label each example with the stem of its file's name.", group="Reading")

    @property
    def labelling(self) -> dict[str, Any]:
        return {"label": self.label, "label_by_file": self.label_by_file}


def _checked(declared: Field[Any], element: Any, value: Any) -> Any:
    rule = about(declared)
    if element is Any:
        return value
    if element is str:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        fits = isinstance(value, str) and (not rule.choices or value in rule.choices)
        wanted = f"one of {', '.join(rule.choices)}" if rule.choices else "text"
    elif element is bool:
        fits, wanted = isinstance(value, bool), "true or false"
    else:
        number = isinstance(value, Integral if element is int else Real) and not isinstance(value, bool)
        fits = number and rule.least <= value <= rule.most and abs(value) != math.inf
        span = f"from {rule.least:,} to {rule.most:,}" if rule.most < math.inf else f"of at least {rule.least:,}"
        wanted = f"a {'whole ' if element is int else ''}number {span}"
    if not fits:
        raise MonkeyError(f"{named(declared.name)} cannot be {value!r}. Give {wanted}.")
    return element(value)
