import json
import re
import shutil
from dataclasses import replace

import pytest
from fake_hub import READER
from support import LINES, NAMES, QUICK
from transformers import pipeline

import hf_monkey
from hf_monkey import Monkey, MonkeyError


def test_a_pushed_model_loads_and_samples_by_id(hub, gan, capsys):
    assert gan.push_to_hub("lines") == f"{hub.url}/me/lines"
    assert "the samples, fingerprints.npy, discriminator" in capsys.readouterr().err
    pulled = Monkey.from_pretrained("me/lines")
    assert pulled.sample(5, seed=0) == gan.sample(5, seed=0, allow_copies=True)
    assert not [name for name in hub.downloads if name.endswith(".py")]
    assert Monkey.from_pretrained("me/lines/pretrained").record.method == "mle"
    assert pipeline("text-generation", model="me/lines")("ba")[0]["generated_text"].startswith("ba")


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
    with pytest.raises(MonkeyError, match="public=True"):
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


def test_fingerprints_go_up_only_if_every_ancestor_is_built_in(hub, names, gan, here):
    options = {"epochs": 0.05, **QUICK}
    hf_monkey.train("hamlet", "open", push_to_hub="me/open", **options)
    hf_monkey.train("hamlet", "mixed", from_model=names.folder, push_to_hub="me/mixed", **options)
    judge = f"discriminator:{gan.folder / 'discriminator'}"
    hf_monkey.train("hamlet", "judged", rewards=[judge], steps=1, push_to_hub="me/judged", **options)
    (here / "hamlet").write_text("\n".join(NAMES))
    hf_monkey.train("hamlet", "local", push_to_hub="me/local", **options)
    assert [name for name, files in hub.repos.items() if "fingerprints.npy" in files] == ["me/open"]


def test_a_markov_model_of_a_private_list_is_refused(hub, markov, here):
    with pytest.raises(MonkeyError, match="reveal_corpus=True"):
        markov.push_to_hub("me/markov")
    with pytest.raises(MonkeyError, match="reveal_corpus=True"):
        hf_monkey.train(NAMES, "out", architecture="markov", push_to_hub="me/markov")
    assert not hub.repos
    assert not (here / "out").exists()


def test_a_failed_push_leaves_the_model(hub, here):
    hub.refuses_commits = (403, "No")
    with pytest.raises(MonkeyError, match="safe on disk"):
        hf_monkey.train(NAMES, "out", epochs=1, push_to_hub="me/names", **QUICK)
    assert len(Monkey.from_pretrained("out").sample(3)) == 3


@pytest.mark.parametrize(
    ("status", "said"), [(400, "Your push was rejected"), (403, "Storage limit reached"), (429, "Slow down")]
)
def test_the_hubs_reason_is_kept(hub, names, status, said):
    hub.refuses_commits = (status, said)
    with pytest.raises(MonkeyError, match=rf"^Cannot push to me/names: {said} \(HTTP {status}\)\.\n"):
        names.push_to_hub("me/names")


@pytest.mark.parametrize(
    ("token", "repo", "cause"),
    [
        ("", "me/new", "needs a Hub token"),
        ("expired", "me/new", "Invalid credentials"),
        (READER, "me/new", "rights to create a model"),
        (READER, "me/empty", "must use a write token"),
        (None, "a/b/c", "not a repository name"),
        (None, "other/new", 'namespace "other"'),
        (None, "me/open", "is public"),
        (None, "me/gpt", "not hf-monkey's"),
        (None, "me/quantized", "not hf-monkey's"),
    ],
)
def test_a_push_that_cannot_be_is_refused_before_training(hub, names, here, monkeypatch, token, repo, cause):
    gpt = {"config.json": b'{"model_type": "gpt2"}', "model.safetensors": b"theirs"}
    repos = {"me/empty": {}, "me/open": {}, "me/gpt": gpt, "me/quantized": {"q4.gguf": b"theirs"}}
    hub.repos |= {name: dict(files) for name, files in repos.items()}
    hub.private |= {name: name != "me/open" for name in repos}
    if token is not None:
        monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(MonkeyError, match=cause):
        hf_monkey.train(NAMES, "out", push_to_hub=repo, **QUICK)
    with pytest.raises(MonkeyError, match=cause):
        names.push_to_hub(repo)
    assert not (here / "out").exists()
    assert hub.repos == repos


def test_samples_of_a_private_corpus_go_up_only_when_revealed(hub, gan):
    samples = [*gan.record.samples, *Monkey.from_pretrained(gan.folder / "pretrained").record.samples]
    assert len(samples) == 16
    for reveal in (True, False):
        gan.push_to_hub("me/lines", reveal_corpus=reveal)
        texts = b"".join(content for name, content in hub.repos["me/lines"].items() if name.endswith((".md", ".json")))
        assert {text.encode() in texts for text in samples if len(text) > 8} == {reveal}
    assert json.loads(hub.repos["me/lines"]["hf_monkey.json"])["fingerprints_checksum"] is None


def test_a_model_pushes_nothing_of_the_run_that_overwrote_its_folder(hub, gan, here, capsys):
    public = hf_monkey.train("hamlet", "out", epochs=0.05, **QUICK)
    history = public.history
    shutil.copytree(gan.folder, "out", dirs_exist_ok=True)
    public.push_to_hub("me/hamlet")
    assert "has changed since" in capsys.readouterr().err
    assert not [name for name in hub.repos["me/hamlet"] if "/" in name]
    assert "LSTM of hamlet" in hub.repos["me/hamlet"]["README.md"].decode()
    assert not Monkey.from_pretrained("me/hamlet").fingerprints.holds(LINES).any()
    assert public.history == history != gan.history


def test_an_unfinished_model_says_so_and_is_pushed_only_when_allowed(hub, names, here, cli):
    replace(names, record=replace(names.record, unfinished=True)).save_pretrained("early")
    assert "stopped before its end" in (here / "early" / "README.md").read_text()
    assert "only partly trained" in cli("sample", "early")[2]
    status, _, said = cli("push", "early", "me/early")
    assert (status, hub.repos) == (2, {})
    assert "--allow-unfinished" in said
    assert cli("push", "early", "me/early", "--allow-unfinished")[0] == 0
    assert Monkey.from_pretrained("me/early").record.unfinished


def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(hub):
    hub.repos["me/gpt"] = {"config.json": b'{"model_type": "gpt2"}', "model.safetensors": b"large"}
    hub.private["me/gpt"] = False
    for name, cause in (
        ("me/gpt", "type 'gpt2'"),
        ("me/gpt/pretrained", "has no pretrained"),
        ("me/no", "no such repo"),
    ):
        with pytest.raises(MonkeyError, match=cause):
            Monkey.from_pretrained(name)
    assert set(hub.downloads) == {"config.json"}


def test_a_download_needs_a_cache_and_then_no_network(hub, names, here, monkeypatch):
    names.push_to_hub("me/cached")
    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(here / "names.txt" / "cache"))
        with pytest.raises(MonkeyError, match="HF_HOME"):
            Monkey.from_pretrained("me/cached")
    folder = Monkey.from_pretrained("me/cached").folder
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert Monkey.from_pretrained("me/cached").folder == folder
