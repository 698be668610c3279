"""Every setting of `train`. Where the default is None, `plan.py` chooses from the corpus."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from hf_monkey.corpus import MAX_LENGTH
from hf_monkey.options import ReadOptions, about, option
from hf_monkey.rewards.spec import USAGE

# Where and how a run takes place. These change no weight, and no recipe may hold them.
PLACE = "Output and processes"
_place = partial(option, group=PLACE)
_model = partial(option, group="Model")
_mle = partial(option, group="MLE")
_policy = partial(option, group="Second stage")
_gan = partial(option, group="Discriminator")


@dataclass(frozen=True, kw_only=True)
class Settings(ReadOptions):
    method: str = option("mle", "What follows MLE; mle means nothing.", choices=("mle", "reinforce", "seqgan"))
    rewards: tuple[Any, ...] = option((), f"{USAGE}, each with an optional =WEIGHT. Repeatable.", flags=("--reward",))
    from_model: str | None = option(None, "A trained generator to start from: a folder or Hub id.", flags=("--from",))
    architecture: str = option("lstm", "The kind of generator.", choices=("lstm", "markov"))
    eval_data: Any = option(None, "A source of held-out examples; else a small part of the corpus is held out.")
    epochs: float = option(None, "MLE's passes over the corpus; 0 skips MLE.", 0, 1e6)
    steps: int = option(None, "Updates of the second stage.", 0)
    max_seconds: float | None = option(None, "Shorten the schedule to train for at most this long.", 0.01)
    seed: int = option(0, "The same seed gives the same model.", 0, 2**62)

    recipe: str | None = _place(None, "A built-in recipe or a YAML file of settings. Flags override it.")
    output: str | None = _place(None, "The model's folder; by default, runs/NAME.", flags=("-o", "--output"))
    resume: bool = _place(False, "Go on with the run in the folder.")
    overwrite: bool = _place(False, "Replace the model in the folder, once the new one is safe.")
    processes: int = _place(1, "Processes to train in, each on its own GPU or share of the CPU.", 1, 256)
    device: str = _place("auto", "auto takes GPUs where there are any.", choices=("auto", "cpu", "cuda"))
    checkpoint_seconds: float = _place(4.0, "The time between checkpoints.", 0)
    push_to_hub: str | None = _place(None, "A Hub repository to push the model to at the end.")
    public: bool = _place(False, "Allow that repository to be public.")
    reveal_corpus: bool = _place(False, "Also push files from which the corpus can be read back.")
    report_to: tuple[str, ...] = _place((), "One of Accelerate's trackers, such as tensorboard. Repeatable.")
    quiet: bool = _place(False, "Show no progress.")

    embedding_size: int = _model(None, "The width of a character's vector; 0 means one-hot.", 0, 4096)
    hidden_size: int = _model(None, "The width of the LSTM.", 1, 4096)
    dense_sizes: tuple[int, ...] = _model(None, "The width of a dense layer after the LSTM. Repeatable.", 1, 8192)
    order: int = _model(6, "The n of the Markov model's n-grams; 2 is a transition matrix.", 1, 16)
    precision: str = _model("auto", "auto is bf16 on CPUs built for it, else fp32.", choices=("auto", "fp32", "bf16"))

    learning_rate: float = _mle(None, "The highest rate; it falls linearly to zero.", 1e-9)
    weight_decay: float = _mle(None, "AdamW's weight decay.", 0)
    dropout: float = _mle(None, "Dropout after the LSTM.", 0, 0.95)
    dense_dropout: float = _mle(None, "Dropout after each dense layer.", 0, 0.95)
    weight_dropout: float = _mle(None, "Dropout on the LSTM's recurrent weights.", 0, 0.95)
    batch_size: int = _mle(None, "Rows in a batch, over all processes.", 1, 2**16)
    window: int = _mle(None, "Characters in a row of a batch.", 2, 4096)
    use_all_time: bool = _mle(False, "Size the model by --max-seconds, and train for all of that time.")

    policy_learning_rate: float = _policy(3e-3, "Adam's rate.", 1e-9)
    policy_momentum: float = _policy(0.9, "Adam's beta1.", 0, 0.999)
    anneal: bool = _policy(True, "Let the rate fall to zero over the second half.")
    policy_batch_size: int = _policy(256, "Samples for an update, over all processes.", 2, 2**16)
    max_length: int = _policy(None, "The most characters in a sample.", 1, MAX_LENGTH)
    baseline: str = _policy(
        "leave-one-out", "What returns are compared with.", choices=("leave-one-out", "mean", "none")
    )
    discount: float = _policy(1.0, "How much of the next character's return a character gets.", 0, 1)
    scale_rewards: bool = _policy(True, "Stretch each batch's rewards to run from 0 to 1.")
    repeat_penalty: bool = _policy(True, "Divide a text's scaled reward by its count among the latest samples.")
    kl_weight: float = _policy(0.075, "The penalty on writing what the pretrained model would not.", 0)
    anchor_weight: float = _policy(None, "The penalty on not writing what the pretrained model would.", 0)
    anchor_temperature: float = _policy(None, "The pretrained model's temperature in both penalties.", 0.1, 2)
    mle_weight: float = _policy(0.0, "The share of MLE loss that is mixed in.", 0)
    mixer_positions: int = _policy(0, "MIXER: hand over this many more characters a stage; 0 is off.", 0)

    feedback: str = _gan("characters", "What the reward is for.", choices=("characters", "text", "rollouts"))
    keep_better: bool = _gan(None, "Fall back on the pretrained model if SeqGAN ends up worse.")
    discriminator_steps: int = _gan(150, "Updates before the generator's first.", 0)
    discriminator_pool: int | None = _gan(None, "Let those cycle through this many batches.", 1)
    discriminator_batches: int = _gan(1, "Batches after each of the generator's updates.", 0)
    discriminator_epochs: int = _gan(1, "Updates on each of those batches.", 1)
    discriminator_optimizer: str = _gan("adam", "The pooled head's optimiser.", choices=("adam", "adagrad"))
    discriminator_learning_rate: float = _gan(2e-3, "The pooled head's rate.", 1e-9)
    discriminator_embedding_size: int = _gan(32, "The width of a character's vector in the pooled head.", 1, 4096)
    discriminator_dropout: float = _gan(0.0, "Dropout on the pooled features.", 0, 0.95)
    filter_widths: tuple[int, ...] = _gan((2, 3, 4, 5), "The pooled head's filter widths. Repeatable.", 1, 64)
    filter_counts: tuple[int, ...] = _gan((32, 32, 32, 32), "The number of filters of each width.", 1, 4096)
    highway: bool = _gan(False, "Put a highway layer after the pooling.")
    window_widths: tuple[int, ...] = _gan(None, "The widths of the per-character head's windows.", 2, 16)
    word_window: bool = _gan(None, "Give it one more window, back to the start of the word.")
    table_learning_rate: float = _gan(4e-2, "The per-character head's rate.", 1e-9)
    rollouts: int = _gan(16, "Rollouts for each prefix.", 1, 4096)
    rollout_keep: float = _gan(0.8, "The share of its weights that the rollout policy keeps at each update.", 0, 1)


RECIPE_KEYS = tuple(declared.name for declared in fields(Settings) if about(declared).group != PLACE)
