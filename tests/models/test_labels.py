import numpy as np
import pytest
import torch
from support import NAMES, distance, every_text, tiny
from transformers import pipeline

from hf_monkey import Monkey
from hf_monkey.models import MonkeyConfig
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.growing import grow
from hf_monkey.models.kneser_ney import fit_kneser_ney
from hf_monkey.models.specs import BOS, EOS, FIRST_CHAR
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import Origin, prefixes_of
from hf_monkey.sampling.scoring import next_log_probs, text_nats
from hf_monkey.sampling.stepper import stepper_for

LABELS = ["elf", "orc"]


def labelled(**config):
    monkey = tiny(labels=LABELS, label_counts=[3, 1], label_size=3, **config)
    monkey.model.model.labels.vectors.weight.data.normal_(std=2)
    monkey.model.lm_head.bias.data[EOS] -= 2
    return monkey


def counted(order=3):
    alphabet = Alphabet("abc")
    texts = alphabet.encode(["aab", "aba", "a", "ccb", "cc"], alphabet.vocab_size + np.array([0, 0, 0, 1, 1]))
    return Monkey(fit_kneser_ney(texts, alphabet.vocab_size, order, labels=LABELS), alphabet)


def alone(monkey, text, label):
    """The log-probability of each token of one text, from one plain forward pass."""
    ids = torch.tensor([monkey.model.config.start_token(label), *monkey.tokenizer(text).input_ids[1:], EOS])
    return monkey.model(ids[None, :-1]).logits[0].log_softmax(-1).gather(1, ids[1:, None])[:, 0].detach()


def test_a_label_joins_the_plain_cell_at_every_step_until_the_next_start_token():
    model = labelled().model
    body, ids, expected = model.model, [7, 4, 5, BOS, 6, 8, 8, 5, 4], []
    for token in ids:
        if token in (BOS, 7, 8):
            vector, h, c = body.labels.vectors.weight[max(token - 6, 0)], torch.zeros(8), torch.zeros(8)
            output = body.start
        else:
            gates = body.lstm.weight_ih @ body.embedding.weight[token] + body.lstm.weight_hh @ h
            i, f, g, o = (gates + body.lstm.bias_ih + body.lstm.bias_hh + body.labels.to_gates(vector)).chunk(4)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            output = h = o.sigmoid() * c.tanh()
        expected.append(model.lm_head(body.dense[0](output + body.labels.to_features(vector)).relu()))
    for size in (9, 2, 1):
        state, logits = None, []
        for window in torch.tensor(ids)[:, None].split(size):
            part, state = model.read(window, state)
            logits.append(part[:, 0])
        torch.testing.assert_close(torch.cat(logits), torch.stack(expected), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("make", [labelled, counted])
@pytest.mark.parametrize("sharing", [1, 1000], ids=["by prefix", "by row"])
def test_each_text_of_a_batch_is_scored_under_its_own_label(make, sharing, monkeypatch):
    monkeypatch.setattr("hf_monkey.sampling.scoring.SHARING", sharing)
    monkey = make()
    pairs = [(text, label) for text in every_text("abc", 2) for label in ("orc", None, "elf")]
    encoded = monkey.alphabet.encode(
        [text for text, _ in pairs], [monkey.model.config.start_token(x) for _, x in pairs]
    )
    expected = [alone(monkey, *pair) for pair in pairs]
    assert text_nats(monkey.model, encoded) == pytest.approx([-each.sum().item() for each in expected], abs=1e-4)

    tokens, openers = encoded.padded(np.arange(len(pairs))), torch.from_numpy(encoded.openers)
    log_probs = next_log_probs(monkey.model, tokens, openers).gather(1, tokens[tokens > 0][:, None])[:, 0]
    torch.testing.assert_close(log_probs, torch.cat(expected), atol=1e-4, rtol=1e-4)
    lengths = torch.from_numpy(encoded.sizes - 1)
    ends = prefixes_of(stepper_for(monkey.model), tokens, torch.arange(len(pairs)), lengths, openers).logits
    assert ends.log_softmax(-1)[:, EOS].tolist() == pytest.approx([each[-1].item() for each in expected], abs=1e-4)


@pytest.mark.parametrize("make", [labelled, counted])
def test_the_engine_and_pipeline_draw_from_the_labels_distribution(make, tmp_path):
    monkey = make()
    monkey.save_pretrained(tmp_path)
    texts, stepper = every_text("abc", 2), stepper_for(monkey.model)
    elf, orc = (
        dict(zip(texts, torch.stack([alone(monkey, text, label).sum() for text in texts]).softmax(0).tolist()))  # noqa: B905
        for label in LABELS
    )
    origin = Origin.after(stepper, None, torch.tensor([monkey.model.config.start_token("orc")]))
    drawn = monkey.alphabet.decode(draw(stepper, 8000, 3, torch.Generator().manual_seed(0), origin=origin).tokens)
    torch.manual_seed(0)
    write = pipeline("text-generation", model=str(tmp_path))
    piped = [sample["generated_text"] for sample in write("", label="orc", num_return_sequences=8000, max_new_tokens=3)]
    for samples in (drawn, piped):
        short = [text for text in samples if len(text) < 3]
        assert distance(short, orc) < 0.05 < 0.1 < distance(short, elf)
    with pytest.raises(ValueError, match="elf, orc"):
        write("", label="imp")


@pytest.mark.parametrize("order", [1, 3, 9])
def test_a_labelled_markov_model_mixes_the_labels_own_model_with_that_of_all(order):
    alphabet, groups = Alphabet().extended(NAMES), [NAMES[:40], [], NAMES[40:100]]
    size = alphabet.vocab_size
    texts = alphabet.encode(NAMES[:100], [size] * 40 + [size + 2] * 60)
    model = fit_kneser_ney(texts, size, order, labels=["a", "unused", "b"])
    assert model.config.label_counts == [40, 0, 60]
    tokens = torch.from_numpy(alphabet.encode([NAMES[50]]).ids).long()[:-1]

    def probs(model, opener):
        return model.read(torch.cat([torch.tensor([opener]), tokens])[:, None])[0].exp()

    everything = probs(fit_kneser_ney(texts, size, order), BOS)
    torch.testing.assert_close(probs(model, BOS), everything)
    for number, group in enumerate(groups):
        own = probs(fit_kneser_ney(alphabet.encode(group), size, order), BOS) if group else everything
        mixed = probs(model, size + number)
        torch.testing.assert_close(mixed, everything.lerp(own, model.config.label_share), atol=0.02, rtol=0)
        torch.testing.assert_close(mixed.sum(-1), torch.ones(len(tokens) + 1, 1))


@pytest.mark.parametrize("shape", [{}, {"dense_sizes": []}, {"embedding_size": 0}])
@pytest.mark.parametrize(
    ("make", "labels", "heirs"),
    [
        (labelled, [], {None: None}),
        (labelled, ["imp", "orc"], {None: None, "imp": None, "orc": "orc"}),
        (tiny, ["imp"], {None: None, "imp": None}),
    ],
)
def test_a_grown_model_writes_what_its_parent_did(make, labels, heirs, shape):
    parent = make(**shape).model
    widths = {key: getattr(parent.config, key) for key in ("embedding_size", "hidden_size", "dense_sizes")}
    child = grow(parent, MonkeyConfig(vocab_size=9, labels=labels, **widths))
    for label, source in heirs.items():
        new, old = (
            model(torch.tensor([[model.config.start_token(name), 4, 6, 5]])).logits[0]
            for model, name in ((child, label), (parent, source))
        )
        torch.testing.assert_close(new[:, :7], old, atol=1e-5, rtol=1e-4)
        assert (new[:, 7:].amax(1) < old[:, FIRST_CHAR:].amax(1) - 2).all()
