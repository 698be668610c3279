"""Upload a model in one commit, revealing no more of its corpus than the user agreed to."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from huggingface_hub import HfApi, get_token
from huggingface_hub.utils import validate_repo_id

from hf_monkey.console import say
from hf_monkey.errors import MonkeyError
from hf_monkey.hub.layout import CARD, DISCRIMINATOR, FINGERPRINTS, MODEL_FILES, PRETRAINED, RECORD
from hf_monkey.messages import reason

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

# Only files of these names ever go up, and only they are removed from the repository.
_FILES = (*MODEL_FILES, RECORD, FINGERPRINTS)
_COMPANIONS = (CARD, *(f"{part}/{name}" for part in (PRETRAINED, DISCRIMINATOR) for name in _FILES))


def check_push(repo: str, readable_model: bool) -> None:
    """Refuse what can be refused without the network. A `readable_model` gives a private corpus away."""
    try:
        validate_repo_id(repo)
    except ValueError:
        raise MonkeyError(f"{repo!r} is not a repository name. Give one such as owner/name.") from None
    if readable_model:
        raise MonkeyError(
            "A Markov model holds its corpus almost word for word. Pass --reveal-corpus to push it all the same."
        )
    if not get_token():
        raise MonkeyError("Pushing needs a Hub token. Log in with `hf auth login`, or set HF_TOKEN.")


def push(monkey: "Monkey", repo: str, public: bool, reveal_corpus: bool) -> str:
    """Returns the repository's address."""
    from hf_monkey.hub.card import PLACEHOLDER

    reveal = reveal_corpus or monkey.record.corpora is not None
    check_push(repo, monkey.model.config.model_type == "monkey_markov" and not reveal)
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary)
        monkey.write(stage)
        if monkey.folder:
            _copy_companions(monkey.folder, stage)
        held_back = [] if reveal else [name for name in (FINGERPRINTS, DISCRIMINATOR) if (stage / name).exists()]

        api = HfApi()
        with _failing(repo):
            url = api.create_repo(repo, private=not public, exist_ok=True)
            private = api.model_info(url.repo_id).private
        if not private and not public:
            raise MonkeyError(f"{url.repo_id} exists and is public. Pass --public to push to it, or name another.")
        (stage / CARD).write_text((stage / CARD).read_text("utf-8").replace(PLACEHOLDER, url.repo_id), "utf-8")
        with _failing(repo):
            api.upload_folder(
                repo_id=url.repo_id,
                folder_path=stage,
                commit_message="Upload with hf-monkey",
                ignore_patterns=[] if reveal else [f"*{FINGERPRINTS}", f"{DISCRIMINATOR}/*"],
                delete_patterns=[*_FILES, *_COMPANIONS],
            )
    say(f"Pushed to {url}, which is {'private' if private else 'public'}.")
    if private and public:
        say("It was private already and stays so, as its history may hold more. Change that in its settings.")
    if held_back:
        say(f"Left out {' and '.join(held_back)}, from which the corpus can be read back; --reveal-corpus adds it.")
    return str(url)


def _copy_companions(folder: Path, stage: Path) -> None:
    """What a run left beside the generator. Its card is taken as it stands, since the user may have edited it."""
    for name in _COMPANIONS:
        if (folder / name).is_file():
            (stage / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / name, stage / name)


@contextmanager
def _failing(repo: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise MonkeyError(
            f"Pushing to {repo} failed: {reason(error)}.\n"
            "The model is safe on disk. Check the token and the network, then run `hf-monkey push`."
        ) from error
