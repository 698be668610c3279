import re
import sys

import pytest
from huggingface_hub import ModelCard
from support import LINES, NAMES, QUICK, run, tiny
from transformers import pipeline

import hf_monkey
from hf_monkey import Monkey, MonkeyError


def test_a_pushed_model_loads_and_samples_by_id(hub, gan, capsys):
    assert gan.push_to_hub("lines") == f"{hub.url}/me/lines"
    assert "fingerprints.npy and discriminator" in capsys.readouterr().err
    pulled = Monkey.from_pretrained("me/lines")
    assert pulled.sample(5, seed=0) == gan.sample(5, seed=0, allow_copies=True)
    assert not [name for name in hub.downloads if name.endswith(".py")]
    assert Monkey.from_pretrained("me/lines/pretrained").record.method == "mle"
    assert pipeline("text-generation", model="me/lines")("ba")[0]["generated_text"].startswith("ba")


def test_the_cards_snippet_and_the_other_models_run_where_the_package_cannot_be_imported(hub, gan, markov, tmp_path):
    gan.push_to_hub("me/lines", reveal_corpus=True)
    markov.push_to_hub("me/markov", reveal_corpus=True)
    card = ModelCard(hub.repos["me/lines"]["README.md"].decode())
    assert (card.data.pipeline_tag, card.data.library_name) == ("text-generation", "transformers")
    (snippet,) = re.findall(r"```python\n(.*?)```", card.text, re.DOTALL)
    script = f"""
import sys
sys.modules["hf_monkey"] = None
{snippet}
print(generate("ba", do_sample=False)[0]["generated_text"])
print(pipeline("text-generation", model="me/markov", trust_remote_code=True)("ko")[0]["generated_text"])
judge = pipeline("text-classification", model={str(gan.folder / "discriminator")!r}, trust_remote_code=True)
print(judge("xxx tk dd")[0]["label"])
generate.model.save_pretrained("again")
"""
    result = run(sys.executable, "-c", script, cwd=tmp_path)
    *samples, greedy, counted, label = result.stdout.splitlines()
    assert len(samples) == 5, result.stderr
    assert greedy == pipeline("text-generation", model=str(gan.folder))("ba", do_sample=False)[0]["generated_text"]
    assert counted.startswith("ko")
    assert label == "generated"
    assert (tmp_path / "again" / "modeling_recurrent.py").exists()


def test_a_push_reveals_no_example_path_or_log(hub, here):
    secret = here / "secret-list.txt"
    secret.write_text("\n".join(LINES[:200]))
    options = {"method": "reinforce", "rewards": ["regex:hush.*"], "epochs": 1, "steps": 2, **QUICK}
    hf_monkey.train(secret, "secret-run", eval_data=LINES[200:220], push_to_hub="me/quiet", **options)
    files = hub.repos["me/quiet"]
    assert hub.private["me/quiet"]
    assert {"model.safetensors", "tokenizer.json", "README.md", "pretrained/model.safetensors"} <= set(files)
    assert not [name for name in files if re.search(r"fingerprints|jsonl|yaml|png|run\.json", name)]
    everything = b"".join(files.values())
    assert not [text for text in [*LINES[:220], "secret", "hush", str(here)] if text.encode() in everything]


def test_a_public_repository_needs_public(hub, names):
    hub.repos["me/open"], hub.private["me/open"] = {}, False
    with pytest.raises(MonkeyError, match="--public"):
        names.push_to_hub("me/open")
    assert not hub.repos["me/open"]
    names.push_to_hub("me/open", public=True)
    assert "model.safetensors" in hub.repos["me/open"]


def test_a_push_removes_what_an_earlier_one_left_and_nothing_else(hub, gan, names):
    gan.push_to_hub("me/model", reveal_corpus=True)
    files = hub.repos["me/model"]
    assert {"fingerprints.npy", "discriminator/model.safetensors"} <= set(files)
    files["NOTES.txt"] = files["mine/config.json"] = b"mine"
    gan.push_to_hub("me/model")
    assert not [name for name in files if "fingerprints" in name or "discriminator" in name]
    names.push_to_hub("me/model")
    assert [name for name in files if "/" in name] == ["mine/config.json"]
    assert "NOTES.txt" in files


def test_fingerprints_go_up_only_if_every_ancestor_is_built_in(hub, names, here):
    options = {"epochs": 0.05, **QUICK}
    hf_monkey.train("hamlet", "open", push_to_hub="me/open", **options)
    hf_monkey.train("hamlet", "mixed", from_model=names.folder, push_to_hub="me/mixed", **options)
    (here / "hamlet").write_text("\n".join(NAMES))
    hf_monkey.train("hamlet", "local", push_to_hub="me/local", **options)
    assert [name for name, files in hub.repos.items() if "fingerprints.npy" in files] == ["me/open"]


def test_a_markov_model_of_a_private_list_is_refused(hub, markov, here):
    with pytest.raises(MonkeyError, match="--reveal-corpus"):
        markov.push_to_hub("me/markov")
    with pytest.raises(MonkeyError, match="--reveal-corpus"):
        hf_monkey.train(NAMES, "out", architecture="markov", push_to_hub="me/markov")
    assert not hub.repos
    assert not (here / "out").exists()


def test_a_failed_push_leaves_the_model(hub, here):
    hub.refuses_commits = True
    with pytest.raises(MonkeyError, match="safe on disk"):
        hf_monkey.train(NAMES, "out", epochs=1, push_to_hub="me/names", **QUICK)
    assert len(Monkey.from_pretrained("out").sample(3)) == 3


def test_a_missing_token_or_a_bad_name_is_refused_before_training(here):
    for repo, cause in (("me/names", "hf auth login"), ("a/b/c", "not a repository name")):
        with pytest.raises(MonkeyError, match=cause):
            hf_monkey.train(NAMES, "out", push_to_hub=repo)
    assert not (here / "out").exists()


def test_markup_in_samples_stays_inside_the_cards_code_block(tmp_path):
    from markdown_it import MarkdownIt

    monkey = tiny()
    monkey.record.samples = ["```", "<script>alert(1)</script>", "---", "````` {{ x }}", "\x1b[2J"]
    monkey.save_pretrained(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    blocks = [token.content for token in MarkdownIt().parse(card.text) if token.info == "text"]
    assert blocks == ["\n".join([*monkey.record.samples[:4], "\\x1b[2J", ""])]
