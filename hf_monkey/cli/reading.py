"""The command that shows how a source is read."""

from typing import Any

from hf_monkey.cli.flags import with_options
from hf_monkey.cli.shared import Sources, print_lines
from hf_monkey.console import say
from hf_monkey.corpus import load_corpus
from hf_monkey.options import ReadOptions


@with_options(ReadOptions)
def corpus(sources: Sources, **given: Any) -> None:
    """Print the examples exactly as training would get them."""
    examples = load_corpus(*sources, **ReadOptions.of(given).reading)
    say(examples.summary)
    for batch in examples.dataset.data.column("text").chunks:
        for start in range(0, len(batch), 2**16):
            print_lines(batch[start : start + 2**16].to_pylist())
