import json
import math
import random
from collections import Counter

import datasets
import pytest
import torch
import yaml
from accelerate import PartialState
from support import LINES, NAMES, QUICK, history, same_weights

import hf_monkey
from hf_monkey import MonkeyError
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.specs import BOS, EOS
from hf_monkey.runs.data import Examples, Stream, split
from hf_monkey.runs.plan import plan
from hf_monkey.runs.recipe import choose
from hf_monkey.runs.world import precision_for

CYRILLIC = [name.translate(str.maketrans("bdklmnrstaeiox", "бдклмнрстаеиох")) for name in NAMES]


def loss_of(monkey, texts):
    return sum(score.nats for score in monkey.score(texts)) / sum(len(text) + 1 for text in texts)


def test_it_learns_the_rule_of_the_names_and_keeps_its_best_weights(names):
    assert names.record.figures["held_out_loss"] < 1.7
    assert names.record.figures["held_out_loss"] == pytest.approx(
        min(line["held_out_loss"] for line in history(names.folder)), abs=1e-4
    )
    assert sum(set(text[1::2]) <= set("aeio") for text in names.sample(200, seed=0)) > 185
    assert (names.folder / "training.png").read_bytes().startswith(b"\x89PNG")


def test_the_seed_decides_the_model_and_the_settings_as_run_reproduce_it(here):
    state = torch.get_rng_state()
    hf_monkey.train("names.txt", epochs=1, **QUICK)
    assert torch.equal(state, torch.get_rng_state())
    dataset = datasets.Dataset.from_dict({"text": NAMES})
    hf_monkey.train(dataset, "again", recipe="runs/names/settings.yaml", device="cpu")
    hf_monkey.train(NAMES, "other", epochs=1, seed=1, **QUICK)
    assert same_weights(here / "runs" / "names", here / "again")
    assert not same_weights(here / "again", here / "other")


def test_batches_hold_every_example_and_no_padding_though_one_is_very_long():
    texts = [*NAMES, "ba" * 5000]
    alphabet = Alphabet().extended(texts)
    stream = Stream(alphabet.encode(texts), 8, 16, 1, 0, torch.device("cpu"))
    inputs, targets = (
        torch.cat(part).T.flatten() for part in zip(*map(stream.batch, range(stream.steps_per_lap)), strict=True)
    )
    assert torch.equal(inputs[1:], targets[:-1].where(targets[:-1] != EOS, BOS))
    found = Counter(alphabet.decode(part[None])[0] for part in targets.tensor_split((targets == EOS).nonzero()[:, 0]))
    assert sum(found[text] == 1 for text in texts) > len(texts) - 12
    assert found[texts[-1]] == 1


def test_fine_tuning_on_a_new_script_keeps_the_old_ids_and_filters_both_corpora(names, here):
    untouched = hf_monkey.train(
        CYRILLIC, "grown", from_model=names.folder, epochs=0, method="reinforce", steps=0, **QUICK
    )
    assert loss_of(untouched, NAMES[:100]) == pytest.approx(loss_of(names, NAMES[:100]), abs=0.02)
    tuned = hf_monkey.train(CYRILLIC, "tuned", from_model=names.folder, **QUICK)
    assert tuned.tokenizer("bakox").input_ids == names.tokenizer("bakox").input_ids
    assert tuned.fingerprints.holds(NAMES + CYRILLIC).all()
    assert sum(not text.isascii() for text in tuned.sample(100, seed=0)) > 95
    assert tuned.record.figures["held_out_loss"] < 1.7


def test_eval_data_is_what_is_held_out_less_what_cannot_be(here, capsys):
    options = {**QUICK, "quiet": False}
    monkey = hf_monkey.train(NAMES[100:], "out", eval_data=[*NAMES[:101], "Жx"], epochs=1, **options)
    assert "1 are in the corpus, and 1 have characters" in capsys.readouterr().err
    assert monkey.record.figures["held_out_loss"] == pytest.approx(loss_of(monkey, NAMES[:100]))
    assert monkey.fingerprints.holds(NAMES).all()


@pytest.mark.parametrize("rate", [50, 1e30])
def test_a_run_that_diverges_saves_finite_weights_and_figures(here, rate):
    monkey = hf_monkey.train(NAMES, "out", learning_rate=rate, epochs=5, **QUICK)
    assert loss_of(monkey, NAMES[:50]) < math.log(15) + 0.1
    for line in (here / "out" / "metrics.jsonl").read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)


@pytest.mark.parametrize("settings", [{"recipe": "long"}, {"epochs": 1e5}])
def test_a_run_that_ends_by_the_clock_reports_the_epochs_that_it_made(here, capsys, settings):
    monkey = hf_monkey.train(NAMES, "out", max_seconds=0.5, batch_size=8, **settings, **QUICK | {"quiet": False})
    characters = sum(len(name) + 1 for name in NAMES)
    epochs = monkey.record.settings["epochs"]
    assert epochs == pytest.approx(monkey.history[-1]["step"] * 8 * 32 / characters, rel=0.1)
    assert f"MLE ended after {epochs:g} epochs" in capsys.readouterr().err


def test_a_time_limit_sizes_the_model_by_the_machines_speed():
    data = split(Examples([f"{line} {number}" for line in LINES for number in range(10)]), None, None, learns=True)
    widths = [plan(choose({"max_seconds": 40}), data, None, speed).lstm.hidden_size for speed in (1e10, 1e11, 1e12)]
    assert widths == [128, 256, 384]


@pytest.mark.parametrize(("padding", "width", "growth"), [(1, 384, 1), (20, 512, 2)])
def test_a_gpu_gives_a_long_corpus_a_wider_model_and_more_epochs(padding, width, growth):
    texts = [f"{line} {number}{' ba' * padding}" for line in LINES for number in range(10)]
    data = split(Examples(texts), None, None, learns=True)
    cpu, gpu = (plan(choose({}), data, None, on_gpu=on_gpu).lstm for on_gpu in (False, True))
    assert (cpu.hidden_size, gpu.hidden_size) == (384, width)
    assert gpu.epochs == pytest.approx(growth * cpu.epochs, rel=0.1)


def test_a_long_silence_is_broken_by_a_line_of_progress(here, monkeypatch, capsys):
    monkeypatch.setattr("hf_monkey.console.SILENCE", -1)
    hf_monkey.train(NAMES, "out", epochs=1, **QUICK | {"quiet": False})
    assert "mle   0%" in capsys.readouterr().err.splitlines()


def test_a_time_limit_is_shared_between_the_stages(here):
    monkey = hf_monkey.train(NAMES, "out", method="reinforce", epochs=1e5, steps=10**7, max_seconds=1, **QUICK)
    assert 0 < monkey.record.settings["steps"] < 10**5
    assert 0 < monkey.record.settings["epochs"] < 10**4


def test_the_card_and_the_recipe_list_only_the_settings_that_applied(names, markov):
    for monkey, own, foreign in ((names, "learning_rate", "order"), (markov, "order", "learning_rate")):
        for settings in (monkey.record.settings, yaml.safe_load((monkey.folder / "settings.yaml").read_text())):
            assert own in settings
            assert not {foreign, "rollouts", "kl_weight"} & settings.keys()


@pytest.mark.parametrize("output", ["names.txt/below", "x" * 300, "x/" * 3000])
def test_an_impossible_folder_is_named(here, output):
    with pytest.raises(MonkeyError, match=r"is a file|Cannot write"):
        hf_monkey.train(NAMES, output, **QUICK)


def test_a_folder_may_be_named_like_a_missing_user(here):
    assert hf_monkey.train(NAMES, "~nobody-here", architecture="markov", quiet=True).folder == here / "~nobody-here"


def test_bfloat16_is_refused_on_a_cpu_without_it_and_never_chosen_there(here, monkeypatch):
    monkeypatch.setattr("hf_monkey.runs.world.has_bfloat16_kernels", lambda: False)
    assert precision_for("auto", torch.device("cpu")) == torch.float32
    with pytest.raises(MonkeyError, match="cannot train in bfloat16"):
        hf_monkey.train(NAMES, "out", precision="bf16", **QUICK)


def test_accelerates_settings_do_not_scale_the_gradient_and_a_run_leaves_its_state_alone(here, monkeypatch):
    hf_monkey.train(NAMES, "plain", epochs=0.3, **QUICK)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    monkeypatch.setenv("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "4")
    monkeypatch.setattr(PartialState, "_shared_state", {})
    hf_monkey.train(NAMES, "launched", epochs=0.3, **QUICK)
    assert same_weights(here / "plain", here / "launched")
    assert not PartialState._shared_state  # it would tie every later run to this one's device


def test_the_thesaurus_recipe_is_the_posts_network(here):
    monkey = hf_monkey.train(NAMES, "out", recipe="thesaurus", epochs=8, quiet=True, device="cpu")
    shapes = [tuple(weight.shape) for weight in monkey.model.parameters() if weight.ndim == 2]
    assert shapes == [(512, 18), (512, 128), (128, 128), (128, 128), (18, 128)]
    assert monkey.record.figures["held_out_loss"] < 1.8


def test_thousands_of_characters_and_markup_train_with_default_settings(here):
    pick = random.Random(0)
    texts = ["".join(chr(0x4E00 + pick.randrange(3000)) for _ in range(3)) + "子" for _ in range(1500)]
    markup = ["<s>", "</s>", "[bold]", "$x$", "---"]
    monkey = hf_monkey.train([*texts, *markup], "out", device="cpu")
    assert sum(text.endswith("子") for text in monkey.sample(100, seed=0)) > 60
    assert [monkey.tokenizer.decode(monkey.tokenizer(text).input_ids[1:]) for text in markup] == markup


def test_a_tracker_gets_the_figures(here):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    hf_monkey.train(NAMES, "out", epochs=2, report_to="tensorboard", **QUICK)
    events = EventAccumulator("out/logs/hf-monkey").Reload().Scalars("mle/held_out_loss")
    assert [event.value for event in events] == pytest.approx([line["held_out_loss"] for line in history(here / "out")])


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        (NAMES[:5], {}, "too few"),
        (LINES[:60], {"method": "seqgan"}, "discriminator needs at least 100"),
        (NAMES, {"method": "gan"}, "one of mle, reinforce, seqgan"),
        (NAMES, {"epochs": -1}, "epochs cannot be -1"),
        (NAMES, {"epoch": 1}, "Did you mean epochs"),
        (NAMES, {"epochs": 0}, "nothing would be trained"),
        (NAMES, {"method": "mle", "rewards": ["chrf"]}, "rewards does not apply to MLE.*method='reinforce'"),
        (NAMES, {"method": "reinforce", "rollouts": 2}, "method='seqgan' with feedback='rollouts'"),
        (NAMES, {"method": "seqgan", "rollouts": 2}, "rollouts does not apply to the default SeqGAN"),
        (NAMES, {"method": "seqgan", "repeat_penalty": False}, "method='reinforce'"),
        (NAMES, {"recipe": "mixer", "max_reward_calls": 99, "baseline": "mean"}, "leave out max_reward_calls"),
        (NAMES, {"recipe": "reinforce-chrf", "dropout": 0.1}, "raise epochs"),
        (NAMES, {"order": 3}, "architecture='markov'"),
        (NAMES, {"architecture": "markov", "hidden_size": 3}, "architecture='lstm'"),
        (NAMES, {"architecture": "markov", "method": "seqgan"}, "no second stage"),
        (NAMES, {"public": True}, "only to a push"),
        (None, {}, "nothing to learn from"),
        (NAMES, {"recipe": "mixr"}, "Did you mean mixer"),
        (NAMES, {"recipe": "long"}, "max_seconds"),
        (NAMES, {"recipe": "names.txt"}, "holds no settings"),
        (NAMES, {"from_model": "./nowhere"}, "no model at"),
        (NAMES, {"eval_data": NAMES[:9]}, "9 are in the corpus"),
        (NAMES, {"report_to": "nothing"}, "nothing"),
    ],
)
def test_mistakes_are_named_before_any_folder_is_made(here, source, settings, cause):
    with pytest.raises(MonkeyError, match=cause):
        hf_monkey.train(source, "runs/out", device="cpu", **settings)
    assert not (here / "runs").exists()


@pytest.mark.parametrize("name", ["README.md", "run.json", "unfinished/draft.txt", "pretrained/config.json"])
def test_a_users_file_is_never_overwritten(here, name):
    (here / "out" / name).parent.mkdir(parents=True)
    (here / "out" / name).write_text("{}")
    for options, cause in (({}, "not empty"), ({"overwrite": True}, "in the way"), ({"resume": True}, "in the way")):
        with pytest.raises(MonkeyError, match=cause):
            hf_monkey.train(NAMES, "out", **options)
    assert [path.read_text() for path in (here / "out").rglob("*.*")] == ["{}"]


def test_a_recipe_as_people_type_it(here):
    (here / "mine.yaml").write_bytes("learning-rate: 1e-3\r\nepochs: 1\r\nhidden_size: 99\r\n".encode("utf-8-sig"))
    settings = hf_monkey.train(NAMES, "out", recipe="mine.yaml", **QUICK).record.settings
    assert (settings["learning_rate"], settings["epochs"], settings["hidden_size"]) == (0.001, 1, 64)


def test_reports_are_fewer_where_much_is_held_out(tmp_path):
    options = {"epochs": 10, "batch_size": 4, "from_model": "none", **QUICK}
    hf_monkey.train(NAMES[:700], tmp_path / "little", eval_data=NAMES[700:720], **options)
    hf_monkey.train(NAMES[:700], tmp_path / "much", eval_data=NAMES[700:1000], **options)
    little, much = (history(tmp_path / name) for name in ("little", "much"))
    assert (len(little), len(much)) == (20, 3)
    assert much[-1]["step"] == little[-1]["step"]
