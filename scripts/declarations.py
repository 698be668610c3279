"""Write what follows from the declarations of the options: the page of settings, and the keywords for editors."""

from itertools import groupby
from pathlib import Path

from hf_monkey.evaluation.request import EvalRequest
from hf_monkey.options import Options, about, declarations, defaults, flags, kind
from hf_monkey.runs.settings import EVERY
from hf_monkey.sampling.request import Request

ROOT = Path(__file__).parents[1]
INTRODUCTION = """# Settings of `train`

A setting is a flag, a keyword of `hf_monkey.train` and a key of a recipe. Flags override the recipe. A setting that
does not apply to the chosen method is refused, and so is a flag that takes one value and is given twice. `output`,
`resume`, `overwrite` and those under "Output and processes" cannot stand in a recipe. Where no default is shown, the
setting is off or is [chosen from the corpus](methods.md#defaults). `scripts/declarations.py` writes this page.
"""
KEYWORDS = '''"""The keywords, for editors and type checkers. `scripts/declarations.py` writes this file."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypedDict
'''
PATHS = ("from_model", "recipe", "output")


def page() -> str:
    options, lines = declarations(*EVERY), [INTRODUCTION]
    groups = {name: about(owners[0][1]).group or "Main" for name, owners in options.items()}
    order = list(dict.fromkeys(groups.values()))
    for group, names in groupby(sorted(options, key=lambda name: order.index(groups[name])), groups.get):
        lines += [f"## {group}\n", "| Flag | Keyword | Default | Meaning |", "|---|---|---|---|"]
        for name in names:
            rule = about(declared := options[name][0][1])
            choices = f" One of {', '.join(rule.choices)}." if rule.choices else ""
            lines.append(f"| `{flags(declared)[-1]}` | `{name}` | {defaults(options[name])} | {rule.help}{choices} |")
        lines.append("")
    return "\n".join(lines)


def typed_dict(title: str, classes: tuple[type[Options], ...], positional: str = "") -> str:
    lines = [f"class {title}(TypedDict, total=False):"]
    for name, ((_, declared), *_) in declarations(*classes).items():
        (element, several), choices = kind(declared), about(declared).choices
        one = f"Literal{list(choices)}".replace("'", '"') if choices else element.__name__
        annotation = f"{one} | Sequence[{one}]" if several else f"{one} | PathLike[str]" if name in PATHS else one
        lines += [f"    {name}: {annotation} | None"] * (name != positional)
    return "\n".join([*lines, ""])


def keywords() -> str:
    return "\n\n".join(
        [
            KEYWORDS,
            typed_dict("TrainKeywords", EVERY, positional="output"),
            typed_dict("SampleKeywords", (Request,), positional="n"),
            typed_dict("EvalKeywords", (EvalRequest,)),
        ]
    )


FILES = {ROOT / "docs" / "settings.md": page, ROOT / "hf_monkey" / "keywords.py": keywords}

if __name__ == "__main__":
    for path, content in FILES.items():
        path.write_text(content(), encoding="utf-8")
