"""The errors that hf-monkey raises on purpose."""


class MonkeyError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class TooFewSamples(MonkeyError):
    """The model could not give as many texts as were asked for; `texts` holds those that it found."""

    def __init__(self, message: str, texts: list[str] | None = None) -> None:
        super().__init__(message)
        self.texts = texts or []
