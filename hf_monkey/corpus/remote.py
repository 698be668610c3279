"""Sources on the network: a URL or a dataset on the Hugging Face Hub."""

from __future__ import annotations

import errno
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from hf_monkey.corpus.reading import Part
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import hub_reason, reason

if TYPE_CHECKING:
    import datasets

_MOST_COLUMNS = 10_000
_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.ENOTDIR, errno.EEXIST)
_TIMEOUT = 15  # seconds without an answer
_WITH_LOGIN = re.compile(r"\w+://[^/?#]*@")  # urllib would take it for a part of the host's name
_DATASET_ID = re.compile(r"(?P<id>\w[\w.-]*/\w[\w.-]*)(?:(?::(?P<config>[^:]+))?:(?P<split>\w+))?", re.ASCII)


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def is_dataset_id(name: str) -> bool:
    return _DATASET_ID.fullmatch(name) is not None


def download(url: str) -> tuple[bytes, str, str]:
    """The content at `url`, a label for it and its file name."""
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    if _WITH_LOGIN.match(url):
        raise MonkeyError("An address cannot hold a user name or a password. Download the file, and give its path.")
    label = url.partition("?")[0]  # a query may hold a secret, and labels end up in logs
    try:
        request = Request(quote(url, safe="%/:?#[]@!$&'()*+,;="), headers={"User-Agent": "hf-monkey"})
        with urlopen(request, timeout=_TIMEOUT) as response:
            is_page = response.headers.get_content_type() == "text/html"
            data = response.read()
    except (OSError, HTTPException, ValueError) as error:
        raise MonkeyError(f"Cannot download {label}: {reason(error)}. Check the address and the network.") from error
    if is_page:
        raise MonkeyError(f"{label} is a web page, not a data file. Use the link to the raw file.")
    return data, label, unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]


def load_from_hub(name: str) -> tuple[datasets.Dataset, Part]:
    """Load `owner/name`, `owner/name:SPLIT` or `owner/name:CONFIG:SPLIT`."""
    import huggingface_hub
    from huggingface_hub.errors import RepositoryNotFoundError

    match = _DATASET_ID.fullmatch(name)
    assert match is not None
    repo_id, config, split = match.group("id", "config", "split")
    try:
        if not huggingface_hub.is_offline_mode():
            # One request with no retries: load_dataset would keep trying a Hub that is out of reach.
            huggingface_hub.dataset_info(repo_id, timeout=_TIMEOUT)
        with _quiet():
            splits = _load_as_typed(repo_id, config)
    except RepositoryNotFoundError as error:
        raise MonkeyError(
            f"{name} is neither a local path nor a Hub dataset that you can read. "
            "Check the spelling; for a private or gated dataset, run `hf auth login`."
        ) from error
    except ValueError as error:
        detail = " ".join(str(error).partition("Example of usage")[0].split()).rstrip(".")
        raise MonkeyError(
            f"Cannot load {name} from the Hub: {detail}.\nThe full form is {repo_id}:CONFIG:SPLIT."
        ) from error
    except Exception as error:  # the HTTP client, the Hub client and each builder have their own exceptions
        if getattr(error, "errno", None) in _UNWRITABLE:
            raise MonkeyError(
                f"Cannot keep {name} in the Hugging Face cache: {reason(error)}. "
                "Set HF_HOME to a folder that can be written."
            ) from error
        raise MonkeyError(
            f"{name} is not a local path, and loading it from the Hub failed: {hub_reason(error)}.\n"
            "Check the name and the network, or set HF_HUB_OFFLINE=1 to use a copy downloaded earlier."
        ) from error

    split = split or (str(next(iter(splits))) if len(splits) == 1 else "train")
    if split not in splits:
        raise MonkeyError(f"{repo_id} has no split {split!r}. Use {repo_id}:SPLIT with one of: {', '.join(splits)}.")
    others = ", ".join(other for other in splits if other != split)
    note = f"split {split}" + (f" ({others} left out)" if others else "")
    return splits[split], Part(name, repo_id.partition("/")[2], notes=[note])


def _load_as_typed(repo_id: str, config: str | None) -> datasets.DatasetDict:
    """As `load_dataset`, but a cell of a CSV file stays text. That differs from the usual, so it is cached apart."""
    import datasets

    cache = Path(datasets.config.HF_DATASETS_CACHE, "hf-monkey")
    builder = datasets.load_dataset_builder(repo_id, config, cache_dir=str(cache))
    if builder.name == "csv":
        builder.config.converters = dict.fromkeys(range(_MOST_COLUMNS), str)
        builder.config.na_filter = False
        builder.config.features = builder.info.features = None
    builder.download_and_prepare()
    return builder.as_dataset()


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back progress bars, and logged copies of errors that are also raised."""
    import datasets

    had_bars, verbosity = datasets.is_progress_bar_enabled(), datasets.logging.get_verbosity()
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(logging.CRITICAL)
    try:
        yield
    finally:
        datasets.logging.set_verbosity(verbosity)
        if had_bars:
            datasets.enable_progress_bars()
