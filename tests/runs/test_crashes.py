"""Real kills, signals and failed writes."""

import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import torch
from support import COMMAND, LINES, NAMES, QUICK, history, run, same_weights

import hf_monkey
from hf_monkey import Monkey, MonkeyError
from hf_monkey.errors import Interrupted
from hf_monkey.runs import folder as folder_module
from hf_monkey.runs import report
from hf_monkey.runs.checkpoint import read_state
from hf_monkey.runs.optimizer import Optimizer
from hf_monkey.training.learner import Learner

SMALL = {
    "hidden_size": 32,
    "steps": 40,
    "policy_batch_size": 16,
    "device": "cpu",
}
FLAGS = [word for key, value in SMALL.items() for word in (f"--{key.replace('_', '-')}", str(value))]


def start(*flags, checkpoint_seconds="0"):
    command = [*COMMAND, "train", "names.txt", *FLAGS, "--checkpoint-seconds", checkpoint_seconds, *flags]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def wait_for(process, folder, stage, step):
    """Until the checkpoint is at that step or past it."""
    while process.poll() is None:
        try:
            clock = read_state(folder / "unfinished" / "checkpoint.safetensors")["clock"]
        except MonkeyError:
            clock = {"stage": None, "done": []}
        if stage in clock["done"] or (clock["stage"] == stage and clock["step"] >= step):
            return
        time.sleep(0.02)
    pytest.fail(f"The run ended before {stage}: {process.stderr.read()}")


def without_time(folder):
    return [line | {"seconds": 0} for line in history(folder)]


@pytest.mark.parametrize(
    ("flags", "stages"),
    [
        (["--method", "seqgan", "--discriminator-steps", "15", "--epochs", "4"], ["mle", "discriminator", "seqgan"]),
        (["--method", "reinforce", "--processes", "2", "--epochs", "4"], ["mle", "reinforce"]),
    ],
)
def test_after_kills_in_every_stage_resume_ends_as_a_run_left_alone(here, flags, stages):
    points = random.Random(0)
    assert start("-o", "alone", *flags, checkpoint_seconds="20").wait() == 0
    for stage in stages:
        process = start("-o", "killed", "--resume", *flags)
        wait_for(process, here / "killed", stage, points.randint(2, 10))
        time.sleep(points.random() / 30)
        workers = psutil.Process(process.pid).children()
        if workers and stage == "reinforce":  # one rank dies, and the rest must notice
            workers[-1].kill()
            assert process.wait(60) == 2
            assert "died" in process.stderr.read()
        process.kill()
        process.communicate(timeout=60)  # the pipe closes when the last worker is gone
        assert len(Monkey.from_pretrained("killed").score("ba")) == 1
    assert start("-o", "killed", "--resume", *flags, checkpoint_seconds="20").wait() == 0
    for part in ["", "pretrained", *["discriminator"] * ("seqgan" in stages)]:
        assert same_weights(here / "alone" / part, here / "killed" / part)
    assert without_time(here / "alone") == without_time(here / "killed")
    assert sorted(os.listdir("alone")) == sorted(os.listdir("killed"))


@pytest.mark.parametrize(("number", "processes"), [(signal.SIGINT, "1"), (signal.SIGTERM, "2")])
def test_a_signal_leaves_a_model_and_the_command_that_resumes(here, number, processes):
    process = start("-o", "my run", "--method", "reinforce", "--processes", processes, "--epochs", "1000")
    wait_for(process, here / "my run", "mle", 40)
    second = run(*COMMAND, "train", "names.txt", "-o", "my run", "--overwrite")
    process.send_signal(number)
    said = process.communicate(timeout=60)[1]
    assert (second.returncode, "Another run is writing" in second.stderr) == (2, True)
    assert process.returncode == 128 + number, said
    assert "Traceback" not in said
    assert shlex.split(said.splitlines()[-1]) == ["hf-monkey", "train", "--resume", *process.args[4:]]
    assert len(Monkey.from_pretrained("my run").sample(3)) == 3
    assert Monkey.from_pretrained("my run").record.unfinished


class Crash(BaseException):
    pass


def crash_at(monkeypatch, owner, name, call, error=Crash):
    real, calls = getattr(owner, name), iter(range(1, 10**9))

    def sometimes(*args, **kwargs):
        if next(calls) == call:
            raise error
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, sometimes)


SMALL_GAN = {"filter_widths": [2], "filter_counts": [4], "discriminator_batches": 1, "discriminator_steps": 3}


@pytest.mark.parametrize(
    "settings",
    [
        {"recipe": "mixer"},
        {"recipe": "seqgan-simple", **SMALL_GAN},
        {"recipe": "seqgan-paper", "rollouts": 2, **SMALL_GAN},
        {"rewards": ["length:5"], "max_reward_calls": 100},
    ],
)
def test_the_other_algorithms_resume_exactly(here, monkeypatch, settings):
    options = {**SMALL, **settings, "epochs": 1, "steps": 6, "quiet": True}
    hf_monkey.train(NAMES, "alone", **options)
    crash_at(monkeypatch, Learner, "descend", 4)
    with pytest.raises(Crash):
        hf_monkey.train(NAMES, "stopped", checkpoint_seconds=0, **options)
    hf_monkey.train(NAMES, "stopped", resume=True, device="cpu")  # the settings come from the folder
    assert same_weights(here / "alone", here / "stopped")


def test_after_a_crash_at_any_file_of_an_overwrite_the_folder_loads_and_the_run_goes_on(here, monkeypatch):
    options = {"from_model": "./out", "epochs": 0.2, "quiet": True, "device": "cpu"}
    old = hf_monkey.train(NAMES, "old", epochs=0.2, **QUICK).score("bako")
    shutil.copytree("old", "out")
    calls, replace = [], Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *paths: calls.append(paths[0].name) or replace(*paths))
        new = hf_monkey.train(LINES[:99], "out", overwrite=True, **options).score("bako")
    committed = calls.index("stage") + 1
    for call in (committed, committed + 1, committed + 5, len(calls) - 1, len(calls)):
        shutil.rmtree("out")
        shutil.copytree("old", "out")
        with monkeypatch.context() as patch, pytest.raises(Crash):
            crash_at(patch, Path, "replace", call)
            hf_monkey.train(LINES[:99], "out", overwrite=True, **options)
        assert Monkey.from_pretrained("out").score("bako") == (old if call == committed else new)
        assert hf_monkey.train(LINES[:99], "out", resume=True, **options).score("bako") == new
        assert "unfinished" not in os.listdir("out")


def test_an_overwrite_that_a_full_disk_stops_before_any_checkpoint_resumes_as_the_new_run(here, monkeypatch):
    old = hf_monkey.train(NAMES, "out", epochs=0.2, **QUICK).score("bako")
    with monkeypatch.context() as patch, pytest.raises(MonkeyError, match=r"(?s)No space left.*resume=True"):
        crash_at(patch, folder_module, "_sync", 2, OSError(28, "No space left on device"))
        hf_monkey.train(NAMES, "out", overwrite=True, epochs=0.2, seed=1, **QUICK)
    assert Monkey.from_pretrained("out").score("bako") == old
    resumed = hf_monkey.train(NAMES, "out", resume=True, device="cpu")
    assert (resumed.record.settings["seed"], resumed.score("bako") == old) == (1, False)


@pytest.mark.parametrize("how", [{}, {"resume": True}, {"overwrite": True}])
def test_a_run_that_waited_for_its_input_leaves_what_another_finished_meanwhile(here, how):
    def slow():
        hf_monkey.train(LINES[:99], "out", architecture="markov", quiet=True)
        yield from NAMES[:50]

    with pytest.raises(MonkeyError, match="Another run wrote"):
        hf_monkey.train(NAMES[50:], "out", eval_data=slow(), epochs=0.1, **how, **QUICK)
    assert Monkey.from_pretrained("out").record.method == "markov"
    assert "unfinished" not in os.listdir("out")


@pytest.mark.parametrize("during", ["measured", "summary"])
def test_ctrl_c_in_the_closing_report_stops_the_push(here, hub, monkeypatch, during):
    options, real = {"epochs": 0.2, "push_to_hub": "me/names", **QUICK}, getattr(report, during)
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(report, during, lambda *given: signal.raise_signal(signal.SIGINT) or real(*given))
        hf_monkey.train(NAMES, "out", **options)
    assert "model.safetensors" not in hub.repos["me/names"]
    assert Monkey.from_pretrained("out").record.unfinished == (during == "measured")
    hf_monkey.train(NAMES, "out", resume=True, **options)
    assert "model.safetensors" in hub.repos["me/names"]


def test_running_out_of_memory_is_named(here, monkeypatch):
    crash_at(monkeypatch, Optimizer, "descend", 1, torch.OutOfMemoryError("CUDA out of memory"))
    with pytest.raises(MonkeyError, match=r"out of memory.*batch_size"):
        hf_monkey.train(NAMES, "out", **QUICK)


def test_an_unfinished_overwrite_keeps_the_old_model_and_a_finished_one_keeps_the_users_files(here, monkeypatch):
    old = hf_monkey.train(NAMES, "out", method="reinforce", epochs=1, steps=2, **QUICK).sample(5, seed=0)
    (here / "out" / "notes.txt").write_text("mine")
    crash_at(monkeypatch, Optimizer, "descend", 3)
    with pytest.raises(Crash):
        hf_monkey.train(LINES, "out", overwrite=True, epochs=1, **QUICK)
    assert Monkey.from_pretrained("out").sample(5, seed=0) == old
    assert " " in hf_monkey.train(LINES, "out", resume=True, device="cpu").alphabet.chars
    assert not {"pretrained", "best_samples.jsonl", "unfinished"} & set(os.listdir("out"))
    assert (here / "out" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("call", [25, 26, 27])
def test_a_full_disk_leaves_the_last_good_model(here, monkeypatch, call):
    options = {"epochs": 5, **QUICK}
    crash_at(monkeypatch, os, "fsync", call, OSError(28, "No space left on device"))
    with pytest.raises(MonkeyError, match="No space left"):
        hf_monkey.train(NAMES, "out", checkpoint_seconds=0, **options)
    assert len(Monkey.from_pretrained("out").sample(3)) == 3
    assert hf_monkey.train(NAMES, "out", resume=True, **options).record.figures["held_out_loss"] < 2


def test_resuming_with_anything_else_is_refused(here):
    options = {"method": "reinforce", "epochs": 1, "steps": 2, **QUICK}
    hf_monkey.train(NAMES, "out", rewards=[(lambda texts: list(map(len, texts)), 2)], **options)
    again = {"rewards": [lambda texts: list(map(len, texts))], "resume": True, "device": "cpu"}
    for texts, changes, cause in (
        (NAMES[1:], {}, "another corpus"),
        (NAMES, {"epochs": 2}, "epochs 1.0, not 2.0"),
        (NAMES, {"rewards": None}, "Pass it again"),
    ):
        with pytest.raises(MonkeyError, match=cause):
            hf_monkey.train(texts, "out", **again | changes)
    assert hf_monkey.train(NAMES, "out", **again).record.method == "reinforce"
