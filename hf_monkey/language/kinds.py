"""Whether a model writes single words or lines of them."""

from typing import TYPE_CHECKING

from hf_monkey.errors import MonkeyError
from hf_monkey.text.examples import are_words

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey


def writes_words(monkey: "Monkey") -> bool:
    return are_words(monkey.preview(32, allow_copies=True, allow_repeats=True, allow_offensive=True))


def require_words(monkey: "Monkey") -> None:
    if not writes_words(monkey):
        raise MonkeyError("This model writes lines, not single words. Give a model of words or names, such as base.")


def require_lines(monkey: "Monkey") -> None:
    if writes_words(monkey):
        raise MonkeyError(
            "This model writes single words or names, and verse needs lines. "
            "Give a model of lines or passages, such as `hf-monkey train hamlet` makes."
        )
