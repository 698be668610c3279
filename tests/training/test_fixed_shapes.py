"""The path that a GPU takes, forced on the CPU: how often it would wait, and that its results are the same."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
import torch
from support import distance, every_text, exact, tiny
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from updates import HEADS, Bench, gradients_on_my_share

from hf_monkey.errors import Diverged
from hf_monkey.models.specs import EOS
from hf_monkey.runs.data import Stream
from hf_monkey.runs.run import UNCHECKED
from hf_monkey.runs.settings import CharacterSettings, MleSettings, ReinforceSettings
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import prefixes_of
from hf_monkey.sampling.scoring import token_log_probs
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.mle import train_mle
from hf_monkey.training.reinforce import train_reinforce
from hf_monkey.training.seqgan_characters import train_seqgan_by_character

VALUES = {"item", "_local_scalar_dense", "is_nonzero", "equal"}
SHAPES = {"nonzero", "_unique2", "unique_consecutive", "masked_select", "masked_scatter_backward", "bincount"}


@pytest.fixture(autouse=True)
def fixed_shapes(monkeypatch):
    monkeypatch.setattr("hf_monkey.models.network.FLEXIBLE_DEVICES", ())


class Waits(TorchDispatchMode):
    """Counts the operators that give the program a value, or whose result has a shape that depends on one."""

    def __init__(self):
        super().__init__()
        self.seen = Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name = func.overloadpacket.__name__
        by_mask = name.startswith(("index", "_index_put")) and isinstance(args[1], list)
        by_mask = by_mask and any(index is not None and index.dtype == torch.bool for index in args[1])
        by_counts = func is torch.ops.aten.repeat_interleave.Tensor
        self.seen[name] += name in VALUES | SHAPES or by_mask or by_counts
        return func(*args, **kwargs or {})


class Copies(TorchFunctionMode):
    """Counts copies to the host, which on a CPU reach no operator."""

    def __init__(self, seen):
        super().__init__()
        self.seen = seen

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen[func.__name__] += func.__name__ in ("cpu", "tolist")
        return func(*args, **kwargs or {})


def waits_of(work):
    with Waits() as waits, Copies(waits.seen):
        work()
    return +waits.seen


def test_each_kind_of_wait_is_counted():
    x = torch.ones(3, requires_grad=True)
    mask = x > 0
    kinds = [x.tolist, x.cpu, x.unique, mask.nonzero, lambda: x[mask], lambda: int(mask.sum()), lambda: bool(mask[0])]
    kinds += [lambda: torch.zeros(3).masked_scatter(mask, x).sum().backward(), lambda: x.masked_select(mask)]
    assert [waits_of(kind).total() for kind in kinds] == [1] * len(kinds)
    with torch.inference_mode():  # where a mode sees other operators
        assert [waits_of(kind).total() for kind in kinds[:7]] == [1] * 7


def test_samples_have_the_models_distribution():
    monkey = tiny(longest_text=3, ends_at_longest=True)
    samples = draw(stepper_for(monkey.model), 30_000, 20, torch.Generator().manual_seed(0))
    assert samples.ended.all()
    assert distance(monkey.alphabet.decode(samples.tokens), exact(monkey, every_text("abc", 3))) < 0.02


def test_padding_follows_each_end_and_the_log_probabilities_are_those_of_the_other_path(monkeypatch):
    monkey = tiny(sharpness=1.0)
    samples = draw(stepper_for(monkey.model), 500, 14, torch.Generator().manual_seed(0))
    ends = samples.tokens == EOS
    assert torch.equal(samples.mask, ends.cumsum(1) - ends.long() == 0)
    assert samples.tokens.shape == (500, 15) and not samples.ended.all()
    torch.testing.assert_close(token_log_probs(monkey.model, samples.tokens), samples.log_probs, atol=1e-5, rtol=1e-4)
    monkeypatch.undo()
    torch.testing.assert_close(token_log_probs(monkey.model, samples.tokens), samples.log_probs, atol=1e-5, rtol=1e-4)


def test_each_prefix_is_cut_off_at_its_own_limit():
    monkey = tiny()
    monkey.model.lm_head.bias.data[EOS] = -100
    stepper, lengths = stepper_for(monkey.model), torch.tensor([0, 2, 5])
    origin = prefixes_of(stepper, torch.full((1, 6), 4), torch.zeros(3, dtype=torch.int64), lengths)
    assert draw(stepper, 1, 20, origin=origin).mask.sum(1).tolist() == [21, 19, 16]


def waits_a_step(run, train):
    """In 16 steps, less those of what comes before and after them."""
    totals = []
    for steps in (16, 0):
        run.clock.done.clear()
        totals.append(waits_of(partial(train, steps)))
    return (totals[0] - totals[1]).total() / 16


def wordy(**config):
    """A model whose texts are lines, of which some run to the limit."""
    monkey = tiny("abc ", longest_text=100, **config)
    monkey.model.lm_head.bias.data[EOS] -= 2
    return monkey


@pytest.mark.parametrize("labels", [{}, {"labels": ["x", "y"], "label_counts": [1, 2]}])
def test_a_step_of_reinforce_waits_at_most_ten_times(labels):
    bench = Bench(wordy(**labels), ReinforceSettings, len, policy_batch_size=16, kl_weight=0.1)

    def train(steps):
        train_reinforce(bench.run, bench.policy, bench.judge, replace(bench.settings, steps=steps))

    assert 2 < waits_a_step(bench.run, train) <= 10


def test_a_step_of_seqgan_waits_at_most_ten_times_for_its_four_updates():
    settings = HEADS | {"discriminator_batches": 1, "minibatches": 4, "table_learning_rate": 0.02, "anchor_weight": 0.6}
    bench = Bench(wordy(), CharacterSettings, policy_batch_size=16, start_from_counts=False, **settings)
    heads = bench.discriminator()

    def train(steps):
        train_seqgan_by_character(bench.run, bench.policy, heads, bench.judge, replace(bench.settings, steps=steps))

    assert 2 < waits_a_step(bench.run, train) <= 10


def test_mle_waits_less_than_once_a_step():
    monkey = tiny(dropout=0.1, weight_dropout=0.1)
    run, texts = Bench(monkey, ReinforceSettings).run, monkey.alphabet.encode(["abc"] * 8)
    run.monitor.keep_if_best = lambda *_: None

    def train(steps):
        stream = Stream(texts, 4, 8, steps, 0, monkey.model.device)
        train_mle(run, monkey.model, stream, MleSettings(learning_rate=0.01, weight_decay=0.1), 1.0)

    assert 0 < waits_a_step(run, train) < 0.5


def test_the_gradients_are_those_of_the_other_path(monkeypatch):
    _, fixed = gradients_on_my_share()
    monkeypatch.undo()
    torch.testing.assert_close(fixed, gradients_on_my_share()[1])


@pytest.mark.parametrize("steps", [3, 100])
def test_a_gradient_that_is_not_finite_harms_no_weight_and_is_soon_noticed(steps):
    run, weights = Bench(tiny(), ReinforceSettings).run, torch.nn.Parameter(torch.ones(3))
    optimizer = run.optimizer("adam", torch.optim.Adam([weights]))
    with pytest.raises(Diverged):
        for step in run.steps("stage", steps):
            optimizer.descend((weights * torch.tensor([1, torch.inf, torch.nan] if step.index == 1 else 1)).sum(), 1)
    assert run.clock.step == min(steps, UNCHECKED)
    assert weights.isfinite().all()
