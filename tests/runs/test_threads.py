"""Training beside other programs."""

import os
import subprocess
import sys
import time

import pytest
import torch
from support import LINES, QUICK, same_weights, tiny

import hf_monkey
from hf_monkey.runs import threads
from hf_monkey.runs.threads import fit_threads, flexible_threads, spare_seconds


@pytest.fixture
def free(monkeypatch):
    """A machine on which torch would take two threads, with as many free cores as `free["cores"]` says."""
    state = {"cores": 2, "spare": 0.0, "now": 0.0}

    class Clock:
        @staticmethod
        def monotonic():
            state["now"] += 1
            state["spare"] += state["cores"]
            return state["now"]

    monkeypatch.setattr(threads, "time", Clock)
    monkeypatch.setattr(threads, "spare_seconds", lambda: state["spare"])
    monkeypatch.delenv("OMP_NUM_THREADS")
    torch.set_num_threads(2)
    yield state
    torch.set_num_threads(1)


def taken(free, loads):
    model, counts = tiny().model, []
    with flexible_threads():
        for free["cores"] in loads:
            fit_threads(model)
            counts.append(torch.get_num_threads())
    return counts


def test_a_run_takes_the_free_cores_up_to_a_limit_and_gives_the_setting_back(free, monkeypatch):
    monkeypatch.setattr(threads, "_gradients", lambda *_: [torch.ones(1)])
    assert taken(free, [2, 1.4, 0.2, 1.9, 30, 1]) == [2, 1, 1, 2, 2, 1]
    assert torch.get_num_threads() == 2
    torch.set_num_threads(12)
    assert taken(free, [12, 5]) == [threads.MOST, 5]
    monkeypatch.setenv("OMP_NUM_THREADS", "12")
    assert taken(free, [12]) == [12]


def test_threads_stay_where_their_number_changes_the_arithmetic(free, monkeypatch):
    real = threads._gradients
    monkeypatch.setattr(threads, "_gradients", lambda *given: [part + 1e-6 * given[2] for part in real(*given)])
    assert taken(free, [1, 1]) == [2, 2]


def test_a_seed_gives_the_same_model_on_a_busy_machine(free, tmp_path):
    for free["cores"] in (2, 1):
        options = {"epochs": 1, "batch_size": 16, "dropout": 0.1, "hold_out": False, **QUICK}
        hf_monkey.train(LINES[:300], tmp_path / str(free["cores"]), **options)
    assert same_weights(tmp_path / "1", tmp_path / "2")


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs the set of this process's cores")
def test_the_time_of_another_program_is_not_spare():
    spare, start = spare_seconds(), time.monotonic()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.5: pass"], check=True)
    assert spare_seconds() - spare < len(os.sched_getaffinity(0)) * (time.monotonic() - start) - 0.25
