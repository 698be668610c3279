"""The settings of `train`, a class for each method. Where a default is None, `plan.py` chooses from the corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar

from hf_monkey.corpus import MAX_LENGTH
from hf_monkey.options import LabelOptions, Options, option
from hf_monkey.rewards.spec import USAGE

_place = partial(option, group="Output and processes")
_model = partial(option, group="Model")
_mle = partial(option, group="MLE")
_policy = partial(option, group="Any second stage")
_reinforce = partial(option, group="REINFORCE")
_seqgan = partial(option, group="SeqGAN")


@dataclass(frozen=True, kw_only=True)
class Place(Options):
    """Where and how a run takes place. No recipe may hold these."""

    output: str | None = option(None, "The model's folder; by default, runs/NAME.", flags=("-o", "--output"))
    resume: bool = option(False, "Go on with the run in the folder.")
    overwrite: bool = option(False, "Replace the model in the folder, once the new one is safe.")
    recipe: str | None = _place(None, "A built-in recipe or a YAML file of settings. Flags override it.")
    processes: int = _place(1, "Processes to train in, each on its own GPU or share of the CPU.", 1, 256)
    device: str = _place("auto", "auto takes GPUs where there are any.", choices=("auto", "cpu", "cuda"))
    checkpoint_seconds: float = _place(20.0, "The time between checkpoints.", 0)
    push_to_hub: str | None = _place(None, "A Hub repository to push the model to at the end.")
    public: bool = _place(False, "Allow that repository to be public.")
    reveal_corpus: bool = _place(False, "Also push what gives the corpus away, such as samples and fingerprints.")
    report_to: tuple[str, ...] = _place((), "One of Accelerate's trackers, such as tensorboard. Repeatable.")
    quiet: bool = _place(False, "Show no progress.")


@dataclass(frozen=True, kw_only=True)
class Common(LabelOptions):
    method: str = option(
        "mle",
        "The second stage, after MLE; with mle there is none. A reward implies reinforce.",
        choices=("mle", "reinforce", "seqgan"),
    )
    seed: int = option(0, "The same seed gives the same model.", 0, 2**62)
    eval_data: Any = option(
        None, "A source of held-out examples; else a small part of the corpus is held out.", group="Reading"
    )
    architecture: str = _model("lstm", "The kind of generator.", choices=("lstm", "markov"))
    casing: bool = _model(None, "Count each letter's usual case in a table, so that the model need not learn it.")


@dataclass(frozen=True, kw_only=True)
class MarkovSettings(Options):
    title: ClassVar = "the Markov model"

    order: int = _model(6, "The n of the Markov model's n-grams; 2 is a transition matrix.", 1, 16)


@dataclass(frozen=True, kw_only=True)
class LstmSettings(Options):
    title: ClassVar = "the LSTM"

    from_model: str | None = option(
        None,
        "What to start from: a folder, a Hub id, base or none. A short list takes base where it helps.",
        flags=("--from",),
    )
    epochs: float = option(None, "MLE's passes over the corpus; 0 skips MLE.", 0, 1e6)
    max_seconds: float | None = option(None, "Shorten the schedule to train for at most this long.", 0.01)
    embedding_size: int = _model(None, "The width of a character's vector; 0 means one-hot.", 0, 4096)
    hidden_size: int = _model(None, "The width of the LSTM.", 1, 4096)
    dense_sizes: tuple[int, ...] = _model(None, "The width of a dense layer after the LSTM. Repeatable.", 1, 8192)
    precision: str = _model("auto", "auto is bf16 on CPUs built for it, else fp32.", choices=("auto", "fp32", "bf16"))

    @property
    def parent(self) -> str | None:
        return None if self.from_model == "none" else self.from_model


@dataclass(frozen=True, kw_only=True)
class MleSettings(Options):
    title: ClassVar = "MLE"

    learning_rate: float = _mle(None, "The highest rate; it falls linearly to zero.", 1e-9)
    warm_up: int = _mle(20, "Steps over which the rate first rises.", 1)
    weight_decay: float = _mle(None, "AdamW's weight decay.", 0)
    dropout: float = _mle(None, "Dropout after the LSTM.", 0, 0.95)
    dense_dropout: float = _mle(None, "Dropout after each dense layer.", 0, 0.95)
    weight_dropout: float = _mle(None, "Dropout on the LSTM's recurrent weights.", 0, 0.95)
    batch_size: int = _mle(None, "Rows in a batch, over all processes.", 1, 2**16)
    window: int = _mle(32, "Characters in a row of a batch.", 2, 4096)
    hold_out: bool = _mle(True, "Keep a part of the corpus aside, to choose the best weights by.")
    softening: float = _mle(1.0, "The least temperature that is folded into the weights.", 1, 2)
    use_all_time: bool = _mle(False, "Size the model by --max-seconds, and train for all of that time.")


@dataclass(frozen=True, kw_only=True)
class PolicySettings(Options):
    """What the second stages share. Each may give these another default."""

    rewards: tuple[Any, ...] = option((), f"{USAGE}, each with an optional =WEIGHT. Repeatable.", flags=("--reward",))
    steps: int = _policy(None, "Steps of the second stage.", 0)
    policy_batch_size: int = _policy(256, "Samples in a step, over all processes.", 2, 2**16)
    max_length: int = _policy(None, "The most characters in a sample.", 1, MAX_LENGTH)
    policy_learning_rate: float = _policy(3e-3, "Adam's rate.", 1e-9)
    policy_momentum: float = _policy(0.9, "Adam's beta1.", 0, 0.999)
    anneal: bool = _policy(True, "Let the rate fall to zero over the second half.")
    kl_weight: float = _policy(0.075, "The penalty on writing what the pretrained model would not.", 0)
    anchor_weight: float = _policy(0.0, "The penalty on not writing what the pretrained model would.", 0)
    anchor_temperature: float = _policy(1.0, "The pretrained model's temperature in both penalties.", 0.1, 2)
    mle_weight: float = _policy(0.0, "The share of MLE loss that is mixed in.", 0)


@dataclass(frozen=True, kw_only=True)
class PolicyGradientSettings(PolicySettings):
    baseline: str = _policy(
        "leave-one-out", "What returns are compared with.", choices=("leave-one-out", "mean", "none")
    )
    discount: float = _policy(1.0, "How much of the next character's return a character gets.", 0, 1)


@dataclass(frozen=True, kw_only=True)
class ReinforceSettings(PolicyGradientSettings):
    title: ClassVar = "REINFORCE"

    steps: int = 300
    scale_rewards: bool = _reinforce(True, "Stretch each reward to run from 0 to 1 in each batch.")
    repeat_penalty: bool = _reinforce(True, "Divide a text's scaled reward by its count among the latest samples.")
    word_bonus: float = _reinforce(0.0, "Raise a text's reward by this share for a word that no recent sample has.", 0)
    mixer_positions: int = _reinforce(0, "MIXER: hand over this many more characters a stage; 0 is off.", 0)


# REINFORCE's defaults with the reward `meter`. A line that scans lies some eight nats from the pretrained model, which
# the usual penalty would not allow, and the easiest way to scan is with a few words of one syllable.
FOR_METER = {"steps": 500, "kl_weight": 0.055, "anchor_temperature": 0.75, "word_bonus": 0.8}


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(PolicySettings):
    title: ClassVar = "REINFORCE with a budget"

    policy_batch_size: int = None  # type: ignore[assignment]
    policy_momentum: float = 0.5
    kl_weight: float = 0.05
    max_reward_calls: int = _reinforce(None, "The most texts that the rewards get in the whole run.", 20, 10**6)


@dataclass(frozen=True, kw_only=True)
class SeqganSettings(PolicyGradientSettings):
    title: ClassVar = "SeqGAN"

    policy_batch_size: int = 128
    policy_learning_rate: float = 2e-3
    kl_weight: float = 0.0
    feedback: str = _seqgan("characters", "What the reward is for.", choices=("characters", "text", "rollouts"))
    keep_better: bool = _seqgan(None, "Fall back on the pretrained model if SeqGAN ends up worse.")
    discriminator_steps: int = _seqgan(150, "Updates before the generator's first.", 0)
    discriminator_pool: int | None = _seqgan(None, "Let those cycle through this many batches.", 1)
    discriminator_batches: int = _seqgan(1, "Batches after each of the generator's updates.", 0)
    discriminator_epochs: int = _seqgan(1, "Updates on each of those batches.", 1)
    discriminator_optimizer: str = _seqgan("adam", "The pooled head's optimiser.", choices=("adam", "adagrad"))
    discriminator_learning_rate: float = _seqgan(2e-3, "The pooled head's rate.", 1e-9)
    discriminator_embedding_size: int = _seqgan(32, "The width of a character's vector in the pooled head.", 1, 4096)
    discriminator_dropout: float = _seqgan(0.0, "Dropout on the pooled features.", 0, 0.95)
    filter_widths: tuple[int, ...] = _seqgan((2, 3, 4, 5), "The pooled head's filter widths. Repeatable.", 1, 64)
    filter_counts: tuple[int, ...] = _seqgan((32, 32, 32, 32), "The number of filters of each width.", 1, 4096)
    highway: bool = _seqgan(False, "Put a highway layer after the pooling.")
    window_widths: tuple[int, ...] = _seqgan(None, "The widths of the position head's windows.", 2, 16)
    word_window: bool = _seqgan(None, "Give it one more window, back to the start of the word.")
    table_learning_rate: float = _seqgan(4e-2, "The position head's rate.", 1e-9)


@dataclass(frozen=True, kw_only=True)
class RolloutSettings(SeqganSettings):
    title: ClassVar = "SeqGAN with rollouts"

    discount: float = 0.0  # a rollout's value holds the future already
    rollouts: int = _seqgan(16, "Rollouts for each prefix.", 1, 4096)
    rollout_keep: float = _seqgan(0.8, "The share of its weights that the rollout policy keeps at each update.", 0, 1)


@dataclass(frozen=True, kw_only=True)
class CharacterSettings(SeqganSettings):
    title: ClassVar = "the default SeqGAN"

    policy_batch_size: int = 256
    policy_learning_rate: float = 2.5e-3
    policy_momentum: float = 0.5
    baseline: str = "none"  # the rewards are centred instead
    discount: float = 0.7
    anchor_weight: float = None  # type: ignore[assignment]
    anchor_temperature: float = None  # type: ignore[assignment]
    discriminator_steps: int = None  # type: ignore[assignment]
    table_learning_rate: float = None  # type: ignore[assignment]
    minibatches: int = _seqgan(None, "The updates that one step's samples are split into.", 1, 64)
    start_from_counts: bool = _seqgan(None, "Start the word window from the corpus's counts.")


SEQGANS = {"text": SeqganSettings, "characters": CharacterSettings, "rollouts": RolloutSettings}
METHODS = (MarkovSettings, LstmSettings, MleSettings, ReinforceSettings, ReplaySettings, *SEQGANS.values())
EVERY = (Place, Common, *METHODS)


@dataclass(frozen=True)
class Settings:
    """The settings that apply to one run. A part that it has no use for is None."""

    common: Common
    markov: MarkovSettings | None = None
    lstm: LstmSettings | None = None
    mle: MleSettings | None = None
    second: PolicySettings | None = None

    def __iter__(self) -> Iterator[Options]:
        return filter(None, (getattr(self, part.name) for part in fields(self)))

    @property
    def first_stage(self) -> "Settings":
        return replace(self, common=replace(self.common, method="mle"), second=None)

    @property
    def method(self) -> str:
        return "markov" if self.markov else self.common.method
