import pytest
import torch
from support import LINES
from torch.nn import functional as F
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from hf_monkey import Monkey
from hf_monkey.models.specs import BOS, EOS


@pytest.fixture(scope="module")
def loaded(gan):
    folder = gan.folder / "discriminator"
    return AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def test_it_tells_unseen_real_lines_from_the_mle_models(gan):
    classify = pipeline("text-classification", model=str(gan.folder / "discriminator"), batch_size=64)
    generated = Monkey.from_pretrained(gan.folder / "pretrained").sample(200, seed=1)
    assert [result["label"] for result in classify(LINES[800:1000])].count("real") > 150
    assert [result["label"] for result in classify(generated)].count("generated") > 150


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_changes_no_verdict(loaded, side):
    model, tokenizer = loaded
    texts = ["", "a", LINES[0], LINES[1] * 2]
    together = model(**tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")).logits
    alone = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in texts])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-4)


def test_the_head_with_a_logit_at_each_position_is_causal_and_trained(loaded):
    model, tokenizer = loaded
    whole, start = (
        model(**tokenizer(text, return_tensors="pt")).position_logits[0] for text in (LINES[0], LINES[0][:9])
    )
    assert torch.equal(whole[:9], start[:9])
    assert whole.abs().mean() > 0.3


def test_the_pooled_head_is_a_convolution_and_a_maximum(loaded):
    head = loaded[0].pooled
    tokens = torch.tensor([[5, 6, 9, 7, 7, 8, EOS]])
    pooled = [
        conv(head.embedding(F.pad(tokens, (conv.kernel_size[0] - 1, 0), value=BOS)).mT).relu().amax(2)
        for conv in head.filters
    ]
    torch.testing.assert_close(head(tokens), head.output(torch.cat(pooled, 1))[:, 0])
