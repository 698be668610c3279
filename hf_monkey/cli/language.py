"""The commands that need a dictionary."""

from typing import Annotated, Any

import typer

from hf_monkey.cli.flags import typed, with_options
from hf_monkey.cli.shared import Json, Model, load, print_json, print_lines
from hf_monkey.console import progress_bar, say
from hf_monkey.language.requests import ThesaurusRequest, VerseRequest
from hf_monkey.messages import count


@with_options(ThesaurusRequest)
def thesaurus(
    words: Annotated[list[str] | None, typer.Argument(help="The words to look up; else some at random.")] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Invent synonyms for real words. It needs no training."""
    request = ThesaurusRequest.of(typed(given))
    from hf_monkey.language.entries import Thesaurus

    book = Thesaurus(tuple(words or ()), request)
    with progress_bar("Inventing", shown=bool(request.output) and not as_json) as update:
        for done, entry in enumerate(book.entries(), 1):
            update(done / len(book.heads))
            if as_json:
                print_json([entry])
            elif not request.output:
                part = f" ({entry['part_of_speech']})" if entry["part_of_speech"] else ""
                print_lines([f"{entry['headword']}{part}: {entry['meaning']}  ->  {', '.join(entry['words'])}"])
    if request.output:
        say(f"Wrote a booklet of {count(len({word for word, _ in book.heads}), 'headword')} to {request.output}.")


@with_options(VerseRequest)
def verse(model: Model, **given: Any) -> None:
    """Write a sonnet, or a poem of any rhyme scheme, in iambic pentameter."""
    request, monkey = VerseRequest.of(typed(given)), load(model)
    from hf_monkey.language.poems import Poet

    print_lines(Poet(monkey, request).lines())
