"""What users of transformers expect of any model."""

import pytest
import torch
from support import tiny
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification, pipeline

from hf_monkey.models.letter_case import count_casing, give_casing
from hf_monkey.models.specs import BOS, EOS

IDS = torch.tensor([[BOS, 4, 6, 5]])


def test_auto_model_loads_the_backbone(tmp_path):
    monkey = tiny(labels=["elf"])
    monkey.save_pretrained(tmp_path)
    backbone, report = AutoModel.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(report.values())
    assert backbone.config.auto_map["AutoModel"] == "modeling_monkey.MonkeyModel"
    torch.testing.assert_close(monkey.model.lm_head(backbone(IDS).last_hidden_state), monkey.model(IDS).logits)


def test_hidden_states_run_from_the_embedding_to_the_input_of_the_head():
    model = tiny(dense_sizes=[5]).model
    assert model(IDS).hidden_states is None
    for each in (model, model.model):
        states = each(IDS, output_hidden_states=True).hidden_states
        assert [state.shape for state in states] == [(1, 4, 4), (1, 4, 8), (1, 4, 5)]
        torch.testing.assert_close(states[0], model.get_input_embeddings()(IDS))
        torch.testing.assert_close(model.lm_head(states[-1]), model(IDS).logits)
    steps = model.generate(IDS, output_hidden_states=True, return_dict_in_generate=True, min_new_tokens=2).hidden_states
    assert [step[-1].shape for step in steps[:2]] == [(1, 4, 5), (1, 1, 5)]


def test_without_return_dict_the_outputs_are_tuples(markov):
    for model in (tiny().model, markov.model):
        named, plain = model(IDS, labels=IDS), model(IDS, labels=IDS, return_dict=False)
        assert type(plain) is tuple
        torch.testing.assert_close(plain[:2], (named.loss, named.logits))
    assert type(tiny().model.model(IDS, return_dict=False)) is tuple


def test_max_length_bounds_the_prompt_and_what_follows(tmp_path):
    monkey = tiny()
    monkey.model.lm_head.bias.data[EOS] = -30
    monkey.save_pretrained(tmp_path)
    assert monkey.model.generate(IDS, max_length=6).shape == (1, 6)
    assert monkey.model.generate(IDS).shape == (1, 4 + monkey.model.config.text_limit + 1)
    assert len(pipeline("text-generation", model=str(tmp_path))("ab", max_length=6)[0]["generated_text"]) == 5


@pytest.mark.parametrize("mean_resizing", [True, False])
def test_resizing_keeps_the_old_tokens_and_lets_new_ones_be_written(tmp_path, mean_resizing):
    monkey = tiny("abAB", labels=["elf"])
    model = monkey.model
    give_casing(model, count_casing(monkey.alphabet.encode(["Ab", "Ba"]), monkey.alphabet, 1))

    def logits(model):
        return model(IDS.masked_fill(IDS == BOS, model.config.start_token("elf"))).logits

    before = logits(model)
    assert model.resize_token_embeddings(10, mean_resizing=mean_resizing).num_embeddings == 10
    model.save_pretrained(tmp_path)
    after = logits(AutoModelForCausalLM.from_pretrained(tmp_path))
    torch.testing.assert_close(after[..., :8], before)
    assert after.softmax(-1)[..., 8:].min() > 1e-5


def test_the_discriminator_judges_alike_in_bfloat16(gan):
    ids = gan.tokenizer(["bako ti.", "kkk"], padding=True, return_tensors="pt")
    full, half = (
        AutoModelForSequenceClassification.from_pretrained(gan.folder / "discriminator", dtype=dtype)
        for dtype in (torch.float32, torch.bfloat16)
    )
    torch.testing.assert_close(half(**ids, return_dict=False)[0].float(), full(**ids).logits, atol=0.2, rtol=0.05)
