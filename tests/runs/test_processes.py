"""Real processes over gloo."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import updates
from support import LINES, NAMES, QUICK, history, run, weights

import hf_monkey
from hf_monkey.runs.launch import free_port


@pytest.fixture(scope="module")
def two_nodes(tmp_path_factory):
    """What each of two `torchrun`s, joined over loopback, ends with."""
    out = tmp_path_factory.mktemp("nodes")
    port = free_port()
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    nodes = [
        subprocess.Popen([*launcher, f"--master-port={port}", f"--node-rank={node}", updates.__file__, out])
        for node in (0, 1)
    ]
    try:
        assert [node.wait(240) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    return out, [torch.load(out / f"rank{rank}.pt") for rank in (0, 1)]


@pytest.mark.parametrize("method", ["mle", "reinforce", "replay", "seqgan"])
def test_the_ranks_end_with_the_weights_that_were_saved(two_nodes, method):
    out, ranks = two_nodes
    for rank in ranks:
        torch.testing.assert_close(dict(rank[f"{method} weights"]), weights(out / method), atol=0, rtol=0)
    steps = [(line["stage"], line["step"]) for line in history(out / method)]
    assert len(steps) == len(set(steps))  # one writer


@pytest.mark.parametrize("update", ["reinforce", "seqgan", "pooled", "tables"])
def test_one_update_equals_a_single_process_on_the_joined_batch(two_nodes, update):
    alone = updates.gradients_on_my_share()[1][update]
    assert alone.norm() > 0.01
    for rank in two_nodes[1]:
        torch.testing.assert_close(rank[update], alone, atol=1e-5, rtol=1e-4)


def test_mle_on_unequal_shares_equals_a_single_process(two_nodes, tmp_path):
    plain = {"dropout": 0, "dense_dropout": 0, "weight_dropout": 0, "precision": "fp32"}
    hf_monkey.train(LINES[:300], tmp_path, epochs=0.3, batch_size=7, **plain, **QUICK)
    torch.testing.assert_close(weights(two_nodes[0] / "mle"), weights(tmp_path), atol=1e-4, rtol=0)


def test_ranks_sample_their_own_batches_and_a_reward_that_fails_in_one_stops_all(here):
    def fickle(texts):
        import os

        Path(f"seen{os.environ['RANK']}").write_text(" ".join(texts))
        return [1 / (os.environ["RANK"] == "0")] * len(texts)

    with pytest.raises(hf_monkey.MonkeyError, match="fickle raised ZeroDivisionError"):
        hf_monkey.train(NAMES, "out", method="reinforce", rewards=[fickle], epochs=1, processes=2, **QUICK)
    first, second = ((here / f"seen{rank}").read_text().split(" ") for rank in (0, 1))
    assert len(first) == len(second) == 128
    assert first != second
    assert len(hf_monkey.Monkey.from_pretrained("out").sample(3)) == 3


def test_accelerate_launch_starts_two_processes_or_is_refused(here):
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--num_processes",
        2,
        "--main_process_port",
        free_port(),
    ]
    train = ["-m", "hf_monkey", "train", "names.txt", "--epochs", 1, "--device", "cpu"]
    assert "started only one" in run(*launch, "--cpu", *train).stderr
    result = run(*launch, "--multi_gpu", *train)
    assert (result.returncode, result.stderr.count("2 processes on cpu")) == (0, 1), result.stderr
