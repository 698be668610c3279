"""In a real Jupyter kernel."""

import pytest
from jupyter_client.manager import run_kernel
from support import NAMES, QUICK


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with run_kernel(cwd=tmp_path_factory.mktemp("notebook")) as client:
        outputs(client, "import hf_monkey")
        yield client


def outputs(kernel, code):
    messages = []
    kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
    return [(message["msg_type"], message["content"]) for message in messages]


def test_a_run_has_one_display_that_updates_in_place(kernel):
    settings = QUICK | {"quiet": False, "epochs": 2, "method": "reinforce", "steps": 4}
    shown = outputs(kernel, f"monkey = hf_monkey.train({NAMES}, 'out', **{settings})\nmonkey")
    (display,) = (content for kind, content in shown if kind == "display_data")
    updates = [content for kind, content in shown if kind == "update_display_data"]
    assert {update["transient"]["display_id"] for update in updates} == {display["transient"]["display_id"]}
    assert all(update["data"].keys() == {"text/plain"} for update in updates)
    assert "100%" in updates[-1]["data"]["text/plain"] and "reward" in updates[-1]["data"]["text/plain"]
    assert "step" not in "".join(content["text"] for kind, content in shown if kind == "stream").replace("steps", "")
    (result,) = (content for kind, content in shown if kind == "execute_result")
    assert "reinforce on" in result["data"]["text/plain"]


@pytest.mark.parametrize(
    ("typed", "keyword"),
    [("hf_monkey.train('words', max_sec", "max_seconds="), ("hf_monkey.Monkey.sample(m, min_l", "min_length=")],
)
def test_keywords_complete(kernel, typed, keyword):
    outputs(kernel, "hf_monkey.train, hf_monkey.Monkey")
    assert keyword in kernel.complete(typed, reply=True, timeout=120)["content"]["matches"]


def test_an_error_names_keywords(kernel):
    (error,) = (content for kind, content in outputs(kernel, "hf_monkey.train('words', order=3)") if kind == "error")
    assert error["evalue"] == "order does not apply to MLE. Leave it out, or pass architecture='markov'."
