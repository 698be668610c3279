"""What goes wrong with the Hub and with a model's files, as errors for the user."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason


def hub_reason(error: BaseException) -> str:
    """What the Hub said. Its client puts a request's id on the first line, and may wrap the error in another."""
    from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError

    cause: BaseException | None = error
    while cause and not isinstance(cause, HfHubHTTPError):
        cause = cause.__cause__
    if not isinstance(cause, HfHubHTTPError):
        return reason(error.__cause__ or error)
    if isinstance(cause, RepositoryNotFoundError) and not isinstance(cause, GatedRepoError):
        return "there is no such repository, or it is private"  # the Hub's own words here are about a password
    said = cause.server_message or re.sub(r"\([\w ]+ ID: .*?\)", "", str(cause))
    return f"{' '.join(said.split()).rstrip('.')} (HTTP {cause.response.status_code})"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MonkeyError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise MonkeyError(f"Cannot load {path}: {reason(error)}. Restore the file, or train again.") from error
