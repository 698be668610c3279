"""Write docs/settings.md from the declarations of the options."""

from dataclasses import fields
from itertools import groupby
from pathlib import Path

from hf_monkey.options import about, flags
from hf_monkey.training.settings import PLACE, Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = f"""# Settings of `train`

A setting is a flag, a keyword of `hf_monkey.train` and a key of a recipe. Flags override the recipe. Those under
"{PLACE}" cannot stand in a recipe. Where no default is shown, the setting is off or is
[chosen from the corpus](methods.md#defaults). SeqGAN starts from `hf_monkey/recipes/seqgan.yaml` instead of the
defaults here. `scripts/settings_page.py` writes this page.
"""


def page() -> str:
    lines = [INTRODUCTION]
    for group, members in groupby(fields(Settings), lambda declared: about(declared).group):
        lines += [f"## {group or 'Main'}\n", "| Flag | Keyword | Default | Meaning |", "|---|---|---|---|"]
        for declared in members:
            rule = about(declared)
            default = "" if declared.default in (None, ()) else declared.default
            choices = f" One of {', '.join(rule.choices)}." if rule.choices else ""
            lines.append(f"| `{flags(declared)[-1]}` | `{declared.name}` | {default} | {rule.help}{choices} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
