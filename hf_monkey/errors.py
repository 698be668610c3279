"""The errors that hf-monkey raises on purpose."""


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
