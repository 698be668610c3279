"""The special tokens, and the values that a model's config holds. A spec is a config without `transformers`."""

from dataclasses import dataclass
from typing import ClassVar

PAD, BOS, EOS, UNK = range(4)
FIRST_CHAR = 4
FORMAT_VERSION = 2
READABLE_VERSIONS = (1, 2)  # format 2 only adds to format 1

# The logit of a token that is never written. Its probability is exactly zero, yet it is finite in half precision.
NEVER = -1e4


@dataclass(kw_only=True)
class Spec:
    """
    Args:
        vocab_size: The four special tokens and then one token for each character.
        format_version: The layout of the saved model.
    """

    vocab_size: int = FIRST_CHAR + 1
    format_version: int = FORMAT_VERSION


@dataclass(kw_only=True)
class GeneratorSpec(Spec):
    """
    Args:
        longest_text: The length of the longest example that the model has learned from.
        ends_at_longest: Whether reaching `longest_text` counts as an end, as for a model trained by reward alone.
        token_counts: How often each token stands in the corpus, for the monkey that types by letter frequency.
        labels: The names of the kinds of text that the model tells apart.
        label_counts: How many examples had each label.
        cased: Whether the model has a `Casing`, which gives each letter its usual case.
        default_temperature: The temperature of samples, where none is asked for.
    """

    kind: ClassVar[str]  # completes "A character ..."
    holds_corpus: ClassVar[bool]  # whether the examples can be read back from the weights
    trainable: ClassVar[bool]  # whether gradients can train it further

    longest_text: int = 64
    ends_at_longest: bool = False
    token_counts: list[int] | None = None
    labels: list[str] | tuple[str, ...] = ()
    label_counts: list[int] | tuple[int, ...] = ()
    cased: bool = False
    default_temperature: float = 1.0

    def start_token(self, label: str | None = None) -> int:
        """The id that opens a text of this label. Those of labels follow the vocabulary, as they are only read."""
        if label is None:
            return BOS
        if label not in self.labels:
            raise ValueError(f"The model has no label {label!r}. Its labels are: {', '.join(self.labels) or 'none'}.")
        return self.vocab_size + self.labels.index(label)

    @property
    def text_limit(self) -> int:
        """The length past which a sample is given up."""
        return self.longest_text if self.ends_at_longest else self.longest_text * 3 // 2 + 8


@dataclass(kw_only=True)
class LstmSpec(GeneratorSpec):
    """
    Args:
        embedding_size: The width of a character's vector; 0 feeds the LSTM one-hot vectors.
        hidden_size: The width of the LSTM.
        dense_sizes: The widths of the ReLU layers between the LSTM and the output.
        dropout: The dropout after the LSTM.
        dense_dropout: The dropout after each dense layer.
        weight_dropout: The dropout on the LSTM's recurrent weights (Merity et al. 2017).
        label_size: The width of a label's vector, if there are labels.
    """

    kind = "LSTM"
    holds_corpus = False
    trainable = True

    embedding_size: int = 31
    hidden_size: int = 256
    dense_sizes: list[int] | tuple[int, ...] = (256,)
    dropout: float = 0.0
    dense_dropout: float = 0.0
    weight_dropout: float = 0.0
    label_size: int = 32


@dataclass(kw_only=True)
class MarkovSpec(GeneratorSpec):
    """
    Args:
        order: The n of the n-grams: a character depends on the `order - 1` before it.
        num_contexts: The number of contexts in the tables, the empty one included.
        num_ngrams: The number of pairs of a context and the token after it.
        label_share: The weight of a label's own tables against those of all examples.
    """

    kind = "Markov model"
    holds_corpus = True
    trainable = False

    order: int = 6
    num_contexts: int = 1
    num_ngrams: int = 0
    label_share: float = 0.8


@dataclass(kw_only=True)
class DiscriminatorSpec(Spec):
    """
    Args:
        embedding_size: The width of a character's vector in the pooled head.
        filter_widths: The widths of that head's filters.
        filter_counts: How many filters it has of each width.
        highway: Whether a highway layer follows the pooling.
        dropout: The dropout on the pooled features.
        window_widths: The widths of the position head's windows, beside the one that holds the current word.
        table_size: The number of entries that each kind of window is hashed into.
    """

    embedding_size: int = 32
    filter_widths: list[int] | tuple[int, ...] = (2, 3, 4, 5)
    filter_counts: list[int] | tuple[int, ...] = (32, 32, 32, 32)
    highway: bool = False
    dropout: float = 0.0
    window_widths: list[int] | tuple[int, ...] = (2,)
    table_size: int = 2**20
