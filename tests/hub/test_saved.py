import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support import history, run, same_weights, weights

from hf_monkey import Monkey, MonkeyError


@pytest.fixture
def copy(names, tmp_path):
    return shutil.copytree(names.folder, tmp_path / "moved é [1]")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_config(folder, **changes):
    edit(folder / "config.json", **changes)


def edit_bias(folder, change):
    tensors = {name: tensor.clone() for name, tensor in weights(folder).items()}
    save_file(tensors | {"lm_head.bias": change(tensors["lm_head.bias"])}, folder / "model.safetensors")


def edit_fingerprints(folder, change, checksum=True):
    np.save(folder / "fingerprints.npy", change(np.load(folder / "fingerprints.npy")))
    if not checksum:
        edit(folder / "hf_monkey.json", fingerprints_checksum=None)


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
        (lambda folder: edit_config(folder, format_version=99), "format version 99"),
        (lambda folder: edit_config(folder, longest_text="9"), "longest_text"),
        (lambda folder: edit_config(folder, longest_text=-9), "longest_text"),
        (lambda folder: edit_config(folder, dropout=float("nan")), "dropout"),
        (lambda folder: edit_config(folder, token_counts=[1]), "token_counts"),
        (lambda folder: edit_config(folder, hidden_size=3), "shape"),
        (lambda folder: edit_config(folder, model_type=["monkey"]), "not one of"),
        (lambda folder: edit(folder / "tokenizer.json", model={"vocab": []}), "tokenizer.json"),
        (lambda folder: edit(folder / "hf_monkey.json", samples="abc"), "samples"),
        (lambda folder: edit(folder / "hf_monkey.json", corpora=False), "corpora"),
        (lambda folder: edit(folder / "hf_monkey.json", figures={"chrf": "high"}), "hf_monkey.json"),
        (lambda folder: edit_bias(folder, lambda bias: bias * torch.nan), "NaN"),
        (lambda folder: edit_bias(folder, lambda bias: bias.long()), "int64"),
        (lambda folder: edit_fingerprints(folder, lambda hashes: hashes[:-1]), "not the file that was saved"),
        (lambda folder: edit_fingerprints(folder, lambda hashes: hashes + 1), "not the file that was saved"),
        (lambda folder: edit_fingerprints(folder, lambda hashes: hashes[::-1], False), "not a sorted list"),
        (lambda folder: edit_fingerprints(folder, lambda hashes: hashes[:0], False), "not a sorted list"),
        (lambda folder: edit_fingerprints(folder, lambda hashes: hashes * 1.0, False), "not a sorted list"),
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
        ("~nobody-at-all/model", "no model at"),
        ("x" * 300, "too long"),
        ("names.txt", "not a model's folder"),
    ):
        with pytest.raises(MonkeyError, match=cause):
            Monkey.from_pretrained(name)


def test_a_saved_copy_is_whole_and_has_the_mode_of_the_umask(gan, here):
    umask = os.umask(0o027)
    try:
        gan.save_pretrained("copy")
    finally:
        os.umask(umask)
    modes = {path.stat().st_mode & 0o777 for path in (here / "copy").rglob("*")}
    assert modes == {0o640, 0o750}
    for part in ("", "pretrained", "discriminator"):
        assert same_weights(here / "copy" / part, gan.folder / part)


@pytest.mark.parametrize(("folder", "cause"), [(".", "in use"), ("names.txt/a", "Cannot write"), ("x" * 300, "long")])
def test_a_folder_that_cannot_be_saved_to_is_refused(names, here, folder, cause):
    with pytest.raises(MonkeyError, match=cause):
        names.save_pretrained(folder)
    assert os.listdir(here) == ["names.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_loaded_model_keeps_no_file_mapped(copy):
    monkey = Monkey.from_pretrained(copy)
    assert str(monkey.folder) not in Path("/proc/self/maps").read_text()


def test_a_local_folder_wins_over_the_base_model(names, here):
    assert "french-female" in Monkey.from_pretrained("base").model.config.labels
    names.save_pretrained("base")
    assert Monkey.from_pretrained("base").folder == here / "base"


def test_a_monkey_shows_what_it_is_and_has_its_history(names):
    assert re.fullmatch(r"<Monkey: LSTM of [\d,]+ weights, \d+ characters, mle on [\d,]+ examples, .*>", repr(names))
    assert names.history == history(names.folder) != []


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
