"""The keywords, for editors and type checkers. `scripts/declarations.py` writes this file."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypedDict


class TrainKeywords(TypedDict, total=False):
    resume: bool | None
    overwrite: bool | None
    recipe: str | PathLike[str] | None
    processes: int | None
    device: Literal["auto", "cpu", "cuda"] | None
    checkpoint_seconds: float | None
    push_to_hub: str | None
    public: bool | None
    reveal_corpus: bool | None
    report_to: str | Sequence[str] | None
    quiet: bool | None
    column: Any | None
    encoding: str | None
    unit: Literal["line", "word", "paragraph", "passage"] | None
    separator: str | None
    label: Any | None
    label_by_file: bool | None
    method: Literal["mle", "reinforce", "seqgan"] | None
    seed: int | None
    eval_data: Any | None
    architecture: Literal["lstm", "markov"] | None
    casing: bool | None
    order: int | None
    from_model: str | PathLike[str] | None
    epochs: float | None
    max_seconds: float | None
    embedding_size: int | None
    hidden_size: int | None
    dense_sizes: int | Sequence[int] | None
    precision: Literal["auto", "fp32", "bf16"] | None
    learning_rate: float | None
    warm_up: int | None
    weight_decay: float | None
    dropout: float | None
    dense_dropout: float | None
    weight_dropout: float | None
    batch_size: int | None
    window: int | None
    hold_out: bool | None
    softening: float | None
    use_all_time: bool | None
    rewards: Any | Sequence[Any] | None
    steps: int | None
    policy_batch_size: int | None
    max_length: int | None
    policy_learning_rate: float | None
    policy_momentum: float | None
    anneal: bool | None
    kl_weight: float | None
    anchor_weight: float | None
    anchor_temperature: float | None
    mle_weight: float | None
    baseline: Literal["leave-one-out", "mean", "none"] | None
    discount: float | None
    scale_rewards: bool | None
    repeat_penalty: bool | None
    word_bonus: float | None
    mixer_positions: int | None
    max_reward_calls: int | None
    feedback: Literal["characters", "text", "rollouts"] | None
    keep_better: bool | None
    discriminator_steps: int | None
    discriminator_pool: int | None
    discriminator_batches: int | None
    discriminator_epochs: int | None
    discriminator_optimizer: Literal["adam", "adagrad"] | None
    discriminator_learning_rate: float | None
    discriminator_embedding_size: int | None
    discriminator_dropout: float | None
    filter_widths: int | Sequence[int] | None
    filter_counts: int | Sequence[int] | None
    highway: bool | None
    window_widths: int | Sequence[int] | None
    word_window: bool | None
    table_learning_rate: float | None
    minibatches: int | None
    start_from_counts: bool | None
    rollouts: int | None
    rollout_keep: float | None


class SampleKeywords(TypedDict, total=False):
    column: Any | None
    encoding: str | None
    unit: Literal["line", "word", "paragraph", "passage"] | None
    separator: str | None
    label: str | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None
    prefix: str | None
    suffix: str | None
    contains: str | Sequence[str] | None
    pattern: str | None
    min_length: int | None
    max_length: int | None
    like: str | Sequence[str] | None
    about: str | Sequence[str] | None
    lexicon: Any | Sequence[Any] | None
    exclude: Any | Sequence[Any] | None
    block: Any | Sequence[Any] | None
    min_distance: int | None
    where: Any | Sequence[Any] | None
    allow_copies: bool | None
    allow_repeats: bool | None
    allow_offensive: bool | None
    rank_by: Any | Sequence[Any] | None
    best_of: int | None
    data: Any | Sequence[Any] | None


class EvalKeywords(TypedDict, total=False):
    column: Any | None
    encoding: str | None
    unit: Literal["line", "word", "paragraph", "passage"] | None
    separator: str | None
    data: Any | None
    lexicon: Any | None
    output: str | PathLike[str] | None
    samples: int | None
    seed: int | None
