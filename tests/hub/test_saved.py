import json
import shutil
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support import plain_log_prob, run, weights
from xxhash import xxh3_64_intdigest

from hf_monkey import Monkey, MonkeyError, TooFewSamples


@pytest.fixture
def copy(names, tmp_path):
    return shutil.copytree(names.folder, tmp_path / "moved é [1]")


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_a_moved_folder_gives_the_same_samples(names, copy):
    assert Monkey.from_pretrained(copy).sample(50, seed=0) == names.sample(50, seed=0)


def test_transformers_loads_every_weight_unchanged(gan, markov):
    from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

    for auto, folder in (
        (AutoModelForCausalLM, gan.folder),
        (AutoModelForCausalLM, markov.folder),
        (AutoModelForSequenceClassification, gan.folder / "discriminator"),
    ):
        torch.testing.assert_close(dict(auto.from_pretrained(folder).state_dict()), weights(folder), atol=0, rtol=0)


def test_no_code_of_a_model_folder_runs_and_no_pickle_is_opened(copy):
    for name in ("modeling_monkey.py", "configuration_monkey.py"):
        (copy / name).write_text("raise SystemExit('ran')")
    assert len(Monkey.from_pretrained(copy).sample(2)) == 2
    torch.save(weights(copy), copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    with pytest.raises(MonkeyError, match=r"model\.safetensors"):
        Monkey.from_pretrained(copy)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "model.safetensors"),
        (lambda folder: save_file({"lm_head.bias": torch.zeros(1)}, folder / "model.safetensors"), "model.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json"),
        (lambda folder: (folder / "config.json").unlink(), "not a model's folder"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer.json"),
        (lambda folder: (folder / "fingerprints.npy").write_text("x"), "fingerprints"),
        (lambda folder: edit_config(folder, format_version=2), "format version 2"),
        (lambda folder: edit_config(folder, model_type="gpt2"), "gpt2"),
    ],
)
def test_a_damaged_folder_is_named(copy, damage, cause):
    damage(copy)
    with pytest.raises(MonkeyError, match=cause):
        Monkey.from_pretrained(copy)


def test_a_discriminator_or_a_mistyped_path_is_refused(gan, here):
    (here / "runs" / "names").mkdir(parents=True)
    for name, cause in (
        (gan.folder / "discriminator", "is a discriminator"),
        ("runs/nmes", "Did you mean runs/names"),
        ("nobody/nothing", "the Hub did not give it"),
        ("names.txt", "not a model's folder"),
    ):
        with pytest.raises(MonkeyError, match=cause):
            Monkey.from_pretrained(name)


@pytest.mark.parametrize(
    "imports",
    [
        "import hf_monkey; assert 'torch' not in sys.modules; from transformers import AutoModelForCausalLM",
        "from transformers import AutoModelForCausalLM; import hf_monkey",
        "from hf_monkey.models.modeling_monkey import MonkeyModel; from transformers import AutoModelForCausalLM",
    ],
)
def test_the_auto_classes_are_registered_in_any_import_order(names, imports):
    load = f"print(type(AutoModelForCausalLM.from_pretrained({str(names.folder)!r})).__module__)"
    assert run(sys.executable, "-c", f"import sys; {imports}; {load}").stdout == "hf_monkey.models.modeling_monkey\n"


def test_format_1_opens(tmp_path):
    """Written without the package, so that a change of the format cannot pass unseen."""
    shapes = {
        "model.start": [3],
        "model.embedding.weight": [6, 2],
        "model.lstm.weight_ih": [12, 2],
        "model.lstm.weight_hh": [12, 3],
        "model.lstm.bias_ih": [12],
        "model.lstm.bias_hh": [12],
        "model.dense.0.weight": [4, 3],
        "model.dense.0.bias": [4],
        "lm_head.weight": [6, 4],
    }
    tensors = {name: torch.arange(1.0, np.prod(shape) + 1).sin().view(shape) for name, shape in shapes.items()}
    save_file(tensors | {"lm_head.bias": torch.tensor([-1e4, -1e4, 0, -1e4, 0, 0])}, tmp_path / "model.safetensors")
    config = {"model_type": "monkey", "format_version": 1, "vocab_size": 6, "longest_text": 2}
    (tmp_path / "config.json").write_text(
        json.dumps(config | {"embedding_size": 2, "hidden_size": 3, "dense_sizes": [4]})
    )
    vocab = {token: number for number, token in enumerate(["<pad>", "<s>", "</s>", "<unk>", "a", "b"])}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocab}}))
    np.save(tmp_path / "fingerprints.npy", np.array([xxh3_64_intdigest(b"ab")], np.uint64))

    monkey = Monkey.from_pretrained(tmp_path)
    assert monkey.score("abba")[0].nats == pytest.approx(7.52334, abs=1e-4) == -plain_log_prob(monkey, "abba").item()
    with pytest.raises(TooFewSamples) as caught:
        monkey.sample(2, pattern="a[ab]")
    assert caught.value.texts == ["aa"]
