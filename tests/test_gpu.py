"""What only a real GPU can show. `training/test_fixed_shapes.py` takes the same path on a CPU."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import LINES, NAMES, QUICK, cased, counted, distance, every_text, exact, history, tiny, weights
from transformers import pipeline
from updates import HEADS, Bench

import hf_monkey
from hf_monkey import Monkey, Policy
from hf_monkey.models.specs import EOS
from hf_monkey.runs.data import Stream
from hf_monkey.runs.launch import free_port
from hf_monkey.runs.settings import CharacterSettings, MleSettings, ReinforceSettings
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.params import SamplingParams
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.scoring import token_log_probs
from hf_monkey.sampling.stepper import stepper_for
from hf_monkey.training.mle import train_mle
from hf_monkey.training.reinforce import train_reinforce
from hf_monkey.training.seqgan_characters import train_seqgan_by_character

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GPU = "cuda"
ON_GPU = {**QUICK, "device": GPU}
LABELS = {"labels": ["x", "y"], "label_counts": [1, 2]}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("recipe", ["mixer", "seqgan", "seqgan-paper", "reinforce-chrf"])
def test_each_recipe_trains_a_model_that_scores_as_on_the_cpu(tmp_path, recipe, precision):
    options = {**ON_GPU, "processes": min(torch.cuda.device_count(), 2), "precision": precision, "steps": 4}
    options |= {"epochs": 20} | ({"discriminator_steps": 4, "discriminator_batches": 1} if "seqgan" in recipe else {})
    hf_monkey.train(NAMES, tmp_path / "cpu first", epochs=0.1, **QUICK)
    torch.cuda.reset_peak_memory_stats()
    hf_monkey.train(NAMES, tmp_path, recipe=recipe, overwrite=True, **options)
    assert torch.cuda.max_memory_allocated() or options["processes"] > 1
    cpu, gpu = (Monkey.from_pretrained(tmp_path, device) for device in ("cpu", GPU))
    texts = gpu.sample(50, suffix="ox", seed=0)
    assert [s.nats for s in gpu.score(texts)] == pytest.approx([s.nats for s in cpu.score(texts)], abs=0.05)
    assert history(tmp_path, "mle")[-1]["held_out_loss"] < 2.2


@pytest.mark.parametrize("rows", [3000, 30_000])
def test_samples_have_the_models_distribution(rows):
    monkey = tiny(longest_text=3, ends_at_longest=True)
    expected, generator = exact(monkey, every_text("abc", 3)), torch.Generator(GPU).manual_seed(0)
    stepper = stepper_for(monkey.model.to(GPU))
    draws = [draw(stepper, rows, 20, generator) for _ in range(30_000 // rows)]
    assert distance([text for part in draws for text in monkey.alphabet.decode(part.tokens)], expected) < 0.02


@pytest.mark.parametrize(
    "make", [tiny, lambda: tiny(**LABELS), lambda: cased(tiny(), ["Abc", "Cab", "bA"]), lambda: counted(NAMES)]
)
def test_samples_follow_weights_that_change_or_move(make):
    model, params = make().model.to(GPU), SamplingParams(0.8)
    opener = torch.tensor([model.config.start_token(model.config.labels[-1] if model.config.labels else None)])
    for turn in range(5):
        stepper = stepper_for(model)
        samples = draw(stepper, 100, 14, None, params, Origin.after(stepper, openers=opener))
        if turn % 2:
            held = [tensor.data for tensor in model.state_dict().values()]  # so that they come back to another place
            model.cpu().to(GPU)
            for tensor in held:
                tensor.zero_()
        scored = token_log_probs(model, samples.tokens, params, opener.expand(100))
        torch.testing.assert_close(samples.log_probs, scored, atol=0.01, rtol=0.01)
        for part in model.parameters() if model.config.trainable else ():
            part.data += 0.1 * torch.randn_like(part)


def test_a_seed_gives_the_same_texts_in_any_thread(names):
    monkey = Monkey.from_pretrained(names.folder, GPU)
    first = [monkey.sample(20 * seed + 5, seed=seed, temperature=0.93) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        again = threads.map(lambda seed: monkey.sample(20 * seed + 5, seed=seed, temperature=0.93), [0, 1, 2, 3] * 5)
    assert list(again) == first * 5


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"prefix": "ba"}, lambda text: text.startswith("ba")),
        ({"contains": "xb"}, lambda text: "xb" in text),
        ({"pattern": "[bdk][aeio][lmn][aeio]x"}, lambda text: len(text) == 5 and text[-1] == "x"),
        ({"like": ["bako", "dilo"], "top_k": 8, "top_p": 0.95}, lambda text: text not in NAMES),
        ({"lexicon": NAMES[:50], "allow_copies": True}, NAMES[:50].__contains__),
        ({"rank_by": "length:5"}, lambda text: text not in NAMES),
    ],
)
def test_wishes_are_met(names, markov, options, holds):
    for folder in (names.folder, markov.folder):
        texts = Monkey.from_pretrained(folder, GPU).sample(10, seed=0, **options)
        assert len(set(texts)) == 10 and all(map(holds, texts))


def test_a_model_on_a_gpu_can_be_measured_piped_taught_and_saved(names, tmp_path):
    monkey = Monkey.from_pretrained(names.folder, GPU)
    outputs = pipeline("text-generation", model=str(names.folder), device=GPU)("ba", num_return_sequences=20)
    assert [output["generated_text"][:2] for output in outputs] == ["ba"] * 20
    assert hf_monkey.evaluate(monkey, data=NAMES[:200])

    policy, adam = Policy(monkey), torch.optim.Adam(monkey.model.parameters(), 0.003)
    for _ in range(60):
        batch = policy.sample(128)
        rewards = torch.tensor([text.endswith("n") for text in batch.texts]) * torch.tensor(batch.whole).float()
        log_probs = policy.log_probs(batch)
        assert len(log_probs.every) == batch.mask.sum()
        adam.zero_grad()
        ((rewards.mean() - rewards).to(GPU) @ log_probs.chosen.sum(1)).backward()
        adam.step()
    monkey.save_pretrained(tmp_path / "saved")
    texts = Monkey.from_pretrained(tmp_path / "saved").sample(20, seed=0, allow_repeats=True, allow_copies=True)
    assert sum(text.endswith("n") for text in texts) > 15
    Monkey.from_pretrained(names.folder, GPU).export(tmp_path / "exported")
    assert list((tmp_path / "exported").glob("*.onnx"))


def waits_a_step(run, train):
    """In 64 steps, less those of a run of 16."""
    totals = []
    for steps in (16, 16, 80):
        run.clock.done.clear()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                train(steps)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        totals.append(sum("synchronizing" in str(warning.message) for warning in caught))
    return (totals[2] - totals[1]) / 64


@pytest.mark.parametrize("method", ["mle", "reinforce", "seqgan"])
def test_a_step_seldom_waits(method):
    monkey = tiny("abc ", longest_text=100, **LABELS)
    monkey.model.to(GPU).lm_head.bias.data[EOS] -= 2
    settings = HEADS | {"discriminator_batches": 1, "minibatches": 4, "table_learning_rate": 0.02}
    if method == "seqgan":
        bench = Bench(monkey, CharacterSettings, start_from_counts=False, anchor_weight=0.6, **settings)
        algorithm, parts = train_seqgan_by_character, [bench.discriminator()]
    else:
        bench, algorithm, parts = Bench(monkey, ReinforceSettings, len, kl_weight=0.1), train_reinforce, []
    bench.run.monitor.keep_if_best = lambda *_: None

    def train(steps):
        if method == "mle":
            stream = Stream(monkey.alphabet.encode(["abc"] * 8), 4, 8, steps, 0, monkey.model.device)
            train_mle(bench.run, monkey.model, stream, MleSettings(learning_rate=0.01, weight_decay=0.1), 1.0)
        else:
            algorithm(bench.run, bench.policy, *parts, bench.judge, replace(bench.settings, steps=steps))

    assert 0 < waits_a_step(bench.run, train) <= (0.5 if method == "mle" else 10)


@pytest.mark.parametrize("devices", [(GPU, GPU), (GPU, "cpu"), ("cpu", GPU)])
def test_a_run_resumes_on_either_device(tmp_path, devices):
    calls = iter(range(1000))

    def fickle(texts):
        return [len(text) / (number != 6) for number in [next(calls)] for text in texts]

    options = {**QUICK, "rewards": [fickle], "steps": 15, "epochs": 2, "checkpoint_seconds": 0}
    with pytest.raises(hf_monkey.MonkeyError, match="ZeroDivisionError"):
        hf_monkey.train(NAMES, tmp_path, **options | {"device": devices[0]})
    hf_monkey.train(NAMES, tmp_path, resume=True, **options | {"device": devices[1]})
    lines = history(tmp_path, "reinforce")
    assert [line["step"] for line in lines] == list(range(1, 16))
    assert lines[-1]["reward"] > lines[0]["reward"]


@pytest.mark.parametrize("settings", [{}, {"rewards": ["length:5"], "max_reward_calls": 200}, {"max_seconds": 5}])
def test_a_short_list_trains_with_default_settings(tmp_path, settings):
    monkey = hf_monkey.train([name.title() for name in NAMES[:60]], tmp_path, quiet=True, **settings)
    assert all(text.istitle() for text in monkey.sample(10, seed=0))


def test_a_run_that_diverges_ends_with_finite_weights(tmp_path, capsys):
    hf_monkey.train(NAMES, tmp_path, epochs=30, learning_rate=1e30, **ON_GPU | {"quiet": False})
    assert "diverged" in capsys.readouterr().err
    assert all(part.isfinite().all() for part in weights(tmp_path).values())


def test_two_processes_end_with_the_same_weights(tmp_path):
    """They share one GPU, which gloo allows and NCCL does not."""
    script = tmp_path / "node.py"
    script.write_text(
        "import torch, hf_monkey\n"
        "torch.distributed.init_process_group('gloo')\n"
        f"monkey = hf_monkey.train({LINES[:300]}, {str(tmp_path / 'out')!r}, method='seqgan', rewards=['chrf'], "
        f"epochs=2, steps=4, discriminator_steps=2, **{ON_GPU})\n"
        f"torch.save(monkey.model.state_dict(), f'{tmp_path}/{{torch.distributed.get_rank()}}.pt')\n"
    )
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    launcher.append(f"--master-port={free_port()}")
    nodes = [subprocess.Popen([*launcher, f"--node-rank={node}", script]) for node in (0, 1)]
    try:
        assert [node.wait(90) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    torch.testing.assert_close(*(torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1)), atol=0, rtol=0)
    assert np.isfinite(history(tmp_path / "out", "seqgan")[-1]["reward"])
