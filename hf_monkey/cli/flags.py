"""Turn declared options into the flags of a typer command."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Annotated, Any, Literal

import typer

from hf_monkey.options import Options, about, flags, kind


def with_options(options: type[Options]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes `**given` a flag for each option. A flag that is not typed arrives as None."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        declared = sorted(fields(options), key=lambda one: about(one).group == "Reading")
        parameters = [*own, *map(_parameter, declared)]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def typed(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None and value != []}


def _parameter(declared: Field[Any]) -> inspect.Parameter:
    rule, (element, several), names = about(declared), kind(declared), flags(declared)
    annotation: Any = Literal[rule.choices] if rule.choices else str if element is Any else element
    if element is bool and (declared.default is not False or rule.group in ("Second stage", "Discriminator")):
        names = (f"{names[0]}/--no-{names[0][2:]}",)
    default = " ".join(map(str, declared.default)) if isinstance(declared.default, tuple) else declared.default
    shown = "" if default in (None, "") or default is False else f" Default: {default}."
    option = typer.Option(*names, help=rule.help + shown, show_default=False, rich_help_panel=rule.group)
    annotation = (list[annotation] if several else annotation) | None
    return inspect.Parameter(
        declared.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[annotation, option]
    )
