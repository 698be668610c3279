"""The path that a GPU takes, forced on the CPU: how often it would wait, and that its results are the same."""

from collections import Counter

import pytest
import torch
from support import distance, every_text, exact, tiny
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from hf_monkey.models.specs import EOS
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import prefixes_of
from hf_monkey.sampling.scoring import token_log_probs
from hf_monkey.sampling.stepper import stepper_for

VALUES = {"_local_scalar_dense", "is_nonzero", "equal"}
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
