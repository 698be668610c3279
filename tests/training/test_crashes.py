"""Real kills, signals and failed writes."""

import os
import random
import shlex
import signal
import subprocess
import time

import psutil
import pytest
from support import COMMAND, LINES, NAMES, QUICK, history, run, same_weights

import hf_monkey
from hf_monkey import Monkey, MonkeyError
from hf_monkey.training import run as run_module
from hf_monkey.training.checkpoint import load_checkpoint

SMALL = {
    "hidden_size": 32,
    "epochs": 4,
    "steps": 40,
    "discriminator_steps": 15,
    "policy_batch_size": 16,
    "device": "cpu",
}
FLAGS = [word for key, value in SMALL.items() for word in (f"--{key.replace('_', '-')}", str(value))]


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def start(*flags):
    command = [*COMMAND, "train", "names.txt", *FLAGS, "--checkpoint-seconds", "0", *flags]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def wait_for(process, folder, stage, step):
    """Until the checkpoint is at that step or past it."""
    while process.poll() is None:
        try:
            clock = load_checkpoint(folder / "unfinished" / "checkpoint.safetensors")["clock"]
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
        (["--method", "seqgan"], ["mle", "discriminator", "seqgan"]),
        (["--method", "reinforce", "--processes", "2"], ["mle", "reinforce"]),
    ],
)
def test_after_kills_in_every_stage_resume_ends_as_a_run_left_alone(here, flags, stages):
    points = random.Random(0)
    assert start("-o", "alone", *flags).wait() == 0
    for stage in stages:
        process = start("-o", "killed", "--resume", *flags)
        wait_for(process, here / "killed", stage, points.randint(2, 10))
        time.sleep(points.random() / 30)
        workers = psutil.Process(process.pid).children()
        if workers and stage == "reinforce":  # one rank dies, and the rest must notice
            workers[1].kill()
            assert process.wait(60) == 2
            assert "died" in process.stderr.read()
        process.kill()
        process.communicate(timeout=60)  # the pipe closes when the last worker is gone
        assert len(Monkey.from_pretrained("killed").score("ba")) == 1
    assert start("-o", "killed", "--resume", *flags).wait() == 0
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


class Crash(BaseException):
    pass


def crash_at(monkeypatch, owner, name, call, error=Crash):
    real, calls = getattr(owner, name), iter(range(1, 10**9))

    def sometimes(*args, **kwargs):
        if next(calls) == call:
            raise error
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, sometimes)


@pytest.mark.parametrize("recipe", ["mixer", "seqgan-simple", "seqgan-paper"])
def test_the_other_recipes_resume_exactly(here, monkeypatch, recipe):
    small = {"filter_widths": [2], "filter_counts": [4], "rollouts": 2, "discriminator_batches": 1, "steps": 6}
    options = {**SMALL, **small, "epochs": 1, "discriminator_steps": 3, "recipe": recipe, "quiet": True}
    hf_monkey.train(NAMES, "alone", **options)
    crash_at(monkeypatch, hf_monkey.training.policy.Policy, "update", 4)
    with pytest.raises(Crash):
        hf_monkey.train(NAMES, "stopped", checkpoint_seconds=0, **options)
    hf_monkey.train(NAMES, "stopped", resume=True, device="cpu")  # the settings come from the folder
    assert same_weights(here / "alone", here / "stopped")


def test_a_crash_at_any_file_of_an_overwrite_never_mixes_two_models(here, monkeypatch):
    options = {"architecture": "markov", "quiet": True, "device": "cpu"}
    expected = [hf_monkey.train(texts, str(len(texts)), **options).sample(5, seed=0) for texts in (NAMES, LINES[:99])]
    for call in (2, 4, 7, 11, 14):
        hf_monkey.train(NAMES, "out", overwrite=True, **options)
        with monkeypatch.context() as patch, pytest.raises(Crash):
            crash_at(patch, type(here), "replace", call)
            hf_monkey.train(LINES[:99], "out", overwrite=True, **options)
        if (here / "out" / "config.json").exists():
            assert Monkey.from_pretrained("out").sample(5, seed=0) in expected
        assert hf_monkey.train(LINES[:99], "out", resume=True, **options).sample(5, seed=0) == expected[1]


def test_an_unfinished_overwrite_keeps_the_old_model_and_a_finished_one_keeps_the_users_files(here, monkeypatch):
    old = hf_monkey.train(NAMES, "out", method="reinforce", epochs=1, steps=2, **QUICK).sample(5, seed=0)
    (here / "out" / "notes.txt").write_text("mine")
    crash_at(monkeypatch, run_module.Run, "descend", 3)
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
