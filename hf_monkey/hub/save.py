"""Write a generator with all that is kept beside it, or with only what may leave the machine."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hf_monkey.errors import MonkeyError, writing
from hf_monkey.hub.card import PLACEHOLDER, render_card, revise_card
from hf_monkey.hub.companions import Companions
from hf_monkey.hub.files import save_discriminator, save_fingerprints, save_model
from hf_monkey.hub.layout import CARD, DISCRIMINATOR, FINGERPRINTS, PRETRAINED
from hf_monkey.messages import named

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey


def write_generator(monkey: "Monkey", folder: Path) -> None:
    save_model(monkey.model, monkey.tokenizer, folder)
    checksum = save_fingerprints(monkey.fingerprints, folder) if monkey.fingerprints else None
    replace(monkey.record, fingerprints_checksum=checksum).save(folder)
    (folder / CARD).write_text(render_card(monkey), encoding="utf-8")


def write_all(monkey: "Monkey", folder: Path, reveal_corpus: bool, name: str = PLACEHOLDER) -> list[str]:
    """Every model is saved anew, so that it has this release's code. Returns what was left out.

    `name` is what the card calls the model.
    """
    companions = monkey.visit.companions() if monkey.visit else Companions()
    shown = shareable(monkey, reveal_corpus)
    card = revise_card(companions.card or render_card(shown), shown, monkey.record.samples, name)
    write_generator(shown, folder)
    (folder / CARD).write_text(card, encoding="utf-8")
    if companions.pretrained:
        write_generator(shareable(companions.pretrained, reveal_corpus), folder / PRETRAINED)
    if shown is not monkey:
        held = {"the samples": monkey.record.samples, FINGERPRINTS: monkey.fingerprints}
        return [part for part, found in (held | {DISCRIMINATOR: companions.discriminator}).items() if found]
    if companions.discriminator:
        model, alphabet = companions.discriminator
        save_discriminator(model, alphabet.tokenizer(), folder)
    return []


def shareable(monkey: "Monkey", reveal_corpus: bool) -> "Monkey":
    """`monkey` as it may leave the machine: itself, or a twin without fingerprints and samples."""
    if reveal_corpus or not monkey.record.private:
        return monkey
    return replace(monkey, fingerprints=None, record=replace(monkey.record, samples=[]))


def check_finished(monkey: "Monkey", allow_unfinished: bool) -> None:
    if monkey.record.unfinished and not allow_unfinished:
        raise MonkeyError(
            f"This model's run did not finish. Train it to its end with {named('resume', True)}, "
            f"or pass {named('allow_unfinished', True)} to share it as it is."
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Gives an empty folder, whose content moves into `folder` once all of it has been written."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as stage:
            yield Path(stage)
            for path in Path(stage).iterdir():
                path.replace(folder / path.name)
