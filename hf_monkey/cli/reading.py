"""The command that shows how a source is read."""

from typing import Any

from hf_monkey.cli.flags import with_options
from hf_monkey.cli.shared import Json, Sources, print_json, print_lines
from hf_monkey.console import say
from hf_monkey.corpus import load_corpus
from hf_monkey.options import LabelOptions

_BATCH = 2**16


@with_options(LabelOptions)
def corpus(sources: Sources, as_json: Json = False, **given: Any) -> None:
    """Print the examples exactly as training would get them, each with a tab and its label if it has one."""
    options = LabelOptions.of(given)
    examples = load_corpus(*sources, **options.reading, **options.labelling)
    say(examples.summary)
    columns = {"text": examples.texts} | ({"label": examples.labels} if examples.labels else {})
    for start in range(0, len(examples.texts), _BATCH):
        rows = zip(*(cells[start : start + _BATCH] for cells in columns.values()), strict=True)
        if as_json:
            print_json(dict(zip(columns, row, strict=True)) for row in rows)
        elif options.unit == "passage":
            print_lines([("\n" if start else "") + "\n\n".join(map("\t".join, rows))])
        else:
            print_lines(map("\t".join, rows))
