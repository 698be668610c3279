import json
import shutil
import sys

import pytest
import torch
from safetensors.torch import save_file
from support import run, weights

from hf_monkey import Monkey, MonkeyError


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
        (lambda folder: edit_config(folder, format_version=3), "format version 3"),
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
