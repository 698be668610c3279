"""The errors that hf-monkey raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager

from hf_monkey.messages import reason


class MonkeyError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class TooFewSamples(MonkeyError):
    """The model could not give as many texts as were asked for; `texts` holds those that it found."""

    def __init__(self, message: str, texts: list[str] | None = None) -> None:
        super().__init__(message)
        self.texts = texts or []


class Interrupted(KeyboardInterrupt):
    """A signal stopped training. The run can be resumed, and `folder` holds a usable model."""

    def __init__(self, folder: str, signal: int) -> None:
        super().__init__(folder, signal)
        self.folder, self.signal = folder, signal

    def __str__(self) -> str:
        return f"Stopped. The model so far is in {self.folder}, and the run can be resumed."


class RewardError(MonkeyError):
    """A reward function raised, or did not return one finite number for each text."""


class ProcessDied(MonkeyError):
    """One of a run's processes is gone."""


class Diverged(Exception):
    """Training has gone wrong, and the stage ends with its best weights."""


@contextmanager
def writing(place: object, remedy: str = "Make room, or mend the path or its permissions.") -> Iterator[None]:
    """A failed write, such as to a full disk, as an error for the user."""
    try:
        yield
    except Exception as error:
        # safetensors and tokenizers report the system's errors in classes of their own.
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        cause = getattr(error, "strerror", None) or reason(error)
        raise MonkeyError(f"Cannot write to {place}: {cause}. {remedy}") from error


@contextmanager
def reading(path: object) -> Iterator[None]:
    """A damaged file of a model or a run, as an error for the user."""
    try:
        yield
    except MonkeyError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise MonkeyError(f"Cannot load {path}: {reason(error)}. Restore the file, or train again.") from error
