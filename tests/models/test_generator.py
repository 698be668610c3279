import pytest
import torch
from support import NAMES, distance, every_text, exact, plain_logits, tiny
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
    pipeline,
)

from hf_monkey.models.network_lstm import Dropout
from hf_monkey.models.specs import BOS, EOS, PAD, UNK

PROMPTS = ["", "ba", "kalid", "m"]


@pytest.mark.parametrize("config", [{}, {"embedding_size": 0}, {"dense_sizes": []}, {"dense_sizes": [5, 7]}])
def test_texts_laid_end_to_end_equal_the_plain_cell_and_so_do_their_gradients(config):
    model = tiny(**config).model
    ids = [BOS, 4, 5, 6, BOS, BOS, 6, 4, BOS, 5]
    results = []
    for logits in (model.read(torch.tensor(ids)[:, None])[0][:, 0], plain_logits(model, ids)):
        gradients = torch.autograd.grad(logits.log_softmax(-1)[:, 4].sum(), list(model.parameters()))
        results.append([logits, *gradients])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("kind", ["names", "markov"])
@pytest.mark.parametrize("how", [{"do_sample": False}, {"do_sample": True}, {"do_sample": False, "num_beams": 3}])
def test_cached_generation_equals_full_forward_passes(request, kind, how):
    monkey = request.getfixturevalue(kind)
    batch = monkey.tokenizer(PROMPTS, padding=True, return_tensors="pt")
    outputs = []
    for use_cache in (True, False):
        torch.manual_seed(0)
        outputs.append(monkey.model.generate(**batch, use_cache=use_cache, max_new_tokens=8, **how))
    assert torch.equal(*outputs)


@pytest.mark.parametrize("kind", ["names", "markov"])
@pytest.mark.parametrize("beams", [1, 3])
def test_a_padded_batch_generates_what_each_prompt_does_alone(request, kind, beams):
    monkey = request.getfixturevalue(kind)

    def generate(prompts):
        batch = monkey.tokenizer(prompts, padding=True, return_tensors="pt")
        ids = monkey.model.generate(**batch, do_sample=False, num_beams=beams, max_new_tokens=8, length_penalty=0.0)
        return monkey.tokenizer.batch_decode(ids, skip_special_tokens=True)

    assert generate(PROMPTS) == [generate([prompt])[0] for prompt in PROMPTS]


def test_the_state_does_not_move_on_padding_wherever_it_is():
    model = tiny().model
    ids = torch.tensor([[PAD, BOS, 4, 5, 5, 6], [BOS, 4, 5, 6, PAD, PAD], [BOS, 4, 6, 6, 5, 6]])
    mask = torch.tensor([[0, 1, 1, 1, 0, 1], [1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 1, 1]])
    whole = model(ids, mask)
    in_two = model(ids[:, 2:], mask, cache=model(ids[:, :2], mask[:, :2]).cache)
    alone = model(torch.tensor([[BOS, 4, 5, 6]]))
    for row in range(3):
        torch.testing.assert_close(whole.logits[row][mask[row].bool()], alone.logits[0])
    for output in (whole, in_two):
        torch.testing.assert_close(output.cache.state, tuple(part.expand(3, -1) for part in alone.cache.state))


def test_special_tokens_have_no_probability_even_through_lm_head_alone(names):
    features = names.model.model(torch.tensor([[BOS, 5, 6]])).last_hidden_state
    assert names.model.lm_head(features).softmax(-1)[..., [PAD, BOS, UNK]].max() == 0


def test_the_loss_of_labels_is_the_score(names):
    texts = ["bako", "tilaren"]
    batch = names.tokenizer.pad(
        [{"input_ids": [*names.tokenizer(t).input_ids, EOS]} for t in texts], return_tensors="pt"
    )
    loss = names.model(**batch, labels=batch["input_ids"]).loss
    assert loss.item() == pytest.approx(sum(score.nats for score in names.score(texts)) / 13, abs=1e-5)


def test_trainer_fine_tunes_it_and_the_saved_model_still_carries_its_code(names, tmp_path):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(names.folder), AutoTokenizer.from_pretrained(names.folder)
    rows = [{"input_ids": [*tokenizer("ko" + name).input_ids, EOS]} for name in NAMES[:256]]

    def collate(batch):
        batch = DataCollatorWithPadding(tokenizer)(batch)
        return {**batch, "labels": batch["input_ids"]}

    arguments = TrainingArguments(tmp_path, learning_rate=1e-2, num_train_epochs=2, use_cpu=True, save_strategy="no")
    trainer = Trainer(model, arguments, data_collator=collate, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    trainer.save_model(tmp_path / "tuned")
    tuned = type(names).from_pretrained(tmp_path / "tuned")
    assert sum(text.startswith("ko") for text in tuned.sample(100, seed=0)) > 70
    assert (tmp_path / "tuned" / "modeling_recurrent.py").exists()


def test_pipeline_and_the_engine_draw_from_the_models_own_distribution(tmp_path):
    chars = "ab" + "".join(map(chr, range(0x100, 0x13C)))  # more than the 50 that transformers keeps by default
    monkey = tiny(chars, longest_text=1, ends_at_longest=True, sharpness=2.0)
    monkey.save_pretrained(tmp_path)
    torch.manual_seed(0)
    piped = pipeline("text-generation", model=str(tmp_path))("", num_return_sequences=8000)
    texts = [sample["generated_text"] for sample in piped if sample["generated_text"]]
    probs = exact(monkey, every_text(chars, 1)[1:])
    assert len(set(texts)) == len(chars)
    assert distance(texts, probs) < 0.05 < distance(texts, exact(monkey, list(probs), temperature=0.7))
    assert distance(monkey.sample(8000, allow_repeats=True, seed=0), probs) < 0.05


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    output = Dropout(0.3)(torch.ones(333, 301))
    assert (output == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert output.mean().item() == pytest.approx(1, abs=0.01)
