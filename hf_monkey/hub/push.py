"""Upload a model in one commit, revealing no more of its corpus than the user agreed to."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from huggingface_hub import HfApi, ModelInfo, get_token
from huggingface_hub.utils import validate_repo_id

from hf_monkey.console import say
from hf_monkey.errors import MonkeyError, writing
from hf_monkey.hub.layout import CARD, CONFIG, MODEL_TYPES, SHARED_FILES, read_json
from hf_monkey.messages import hub_reason, named

if TYPE_CHECKING:
    from hf_monkey.monkey import Monkey

_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".onnx", ".h5", ".keras", ".msgpack")


def check_push(repo: str, readable_model: bool, public: bool = False) -> ModelInfo:
    """Refuse a push that would fail or do harm. A `readable_model` gives a private corpus away.

    Only the Hub knows what a token may do, and only of a repository that exists, so a new one is made here.
    """
    try:
        validate_repo_id(repo)
    except ValueError:
        raise MonkeyError(f"{repo!r} is not a repository name. Give one such as owner/name.") from None
    if readable_model:
        raise MonkeyError(
            "A Markov model holds its corpus almost word for word. "
            f"Pass {named('reveal_corpus', True)} to push it, or train with {named('architecture', 'lstm')}."
        )
    if not get_token():
        raise MonkeyError("Pushing needs a Hub token. Log in with `hf auth login`, or set HF_TOKEN.")
    api = HfApi()
    with _failing(repo, "Check the name and the network, and log in with a token that may write: `hf auth login`."):
        repo = api.create_repo(repo, private=not public, exist_ok=True).repo_id
        api.auth_check(repo, write=True)
        found = api.model_info(repo)
        foreign = _holds_another_model(api, found)
    if foreign:
        raise MonkeyError(f"{repo} holds a model that is not hf-monkey's, which a push would replace. Name another.")
    if not (found.private or public):
        raise MonkeyError(f"{repo} exists and is public. Pass {named('public', True)} to push to it, or name another.")
    return found


def push(monkey: "Monkey", repo: str, public: bool, reveal_corpus: bool, allow_unfinished: bool) -> str:
    """Returns the repository's address."""
    from hf_monkey.hub.save import check_finished, write_all

    check_finished(monkey, allow_unfinished)
    readable = monkey.model.config.holds_corpus and monkey.record.private and not reveal_corpus
    target = check_push(repo, readable, public)
    api = HfApi()
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as stage:
        left_out = write_all(monkey, Path(stage), reveal_corpus, target.id)
        with _failing(repo, "The model is safe on disk. Check the token and the network, then push it again."):
            api.upload_folder(
                repo_id=target.id,
                folder_path=stage,
                commit_message="Upload with hf-monkey",
                allow_patterns=list(SHARED_FILES),
                delete_patterns=list(SHARED_FILES),
            )
    url = f"{api.endpoint}/{target.id}"
    say(f"Pushed to {url}, which is {'private' if target.private else 'public'}.")
    if target.private and public:
        say("It was private already and stays so, as its history may hold more. Change that in its settings.")
    if left_out:
        parts = ", ".join(left_out)
        say(f"Left out, as they can give the corpus away: {parts}. {named('reveal_corpus', True)} adds them.")
    return url


def _holds_another_model(api: HfApi, found: ModelInfo) -> bool:
    names = {file.rfilename for file in found.siblings or ()} - {CARD}
    if CONFIG not in names:
        return any(name in SHARED_FILES or name.endswith(_WEIGHT_SUFFIXES) for name in names)
    with tempfile.TemporaryDirectory() as cache:
        config = read_json(Path(api.hf_hub_download(found.id, CONFIG, cache_dir=cache)))
    return config.get("model_type") not in MODEL_TYPES


@contextmanager
def _failing(repo: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise MonkeyError(f"Cannot push to {repo}: {hub_reason(error)}.\n{remedy}") from error
