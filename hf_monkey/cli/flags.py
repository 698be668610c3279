"""Turn declared options into the flags of a typer command."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import Field
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from hf_monkey.errors import MonkeyError
from hf_monkey.options import Options, about, declarations, defaults, flags, kind

Command = Callable[..., None]


class StrictCommand(TyperCommand):
    """Refuses a flag that is given twice, unless its values add up. The second would silently cancel the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, order = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(order).items():
            if times > 1 and not parameter.multiple:
                raise MonkeyError(f"{parameter.opts[-1]} was given {times} times, and takes one value. Give it once.")
        return super().parse_args(ctx, args)


def with_options(*classes: type[Options], first: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command that takes `**given` a flag for each option. A flag that is not typed arrives as None.

    The help opens with the options that have no group, and those named in `first`.
    """

    def decorate(command: Command) -> Command:
        *parameters, _ = inspect.signature(command).parameters.values()
        options = declarations(*classes)
        groups = {name: None if name in first else about(owners[0][1]).group for name, owners in options.items()}
        for name in sorted(options, key=lambda name: groups[name] == "Reading"):
            parameters.append(_parameter(options[name][0][1], defaults(options[name]), groups[name]))
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def typed(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None and value != []}


def _parameter(declared: Field[Any], default: str, group: str | None) -> inspect.Parameter:
    rule, (element, several), names = about(declared), kind(declared), flags(declared)
    annotation: Any = Literal[rule.choices] if rule.choices else str if element is Any else element
    if element is bool and (declared.default is not False or rule.group == "SeqGAN"):  # a recipe may have set it
        names = (f"{names[0]}/--no-{names[0][2:]}",)
    shown = f" Default: {default}." if default else ""
    option = typer.Option(*names, help=rule.help + shown, show_default=False, rich_help_panel=group)
    annotation = (list[annotation] if several else annotation) | None
    return inspect.Parameter(
        declared.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[annotation, option]
    )
