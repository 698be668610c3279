import json
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest
from support import COMMAND, NAMES, run


def test_the_main_job(cli, here, hub):
    small = ["--hidden-size", 32, "--epochs", 3, "--steps", 3, "--no-anneal", "--device", "cpu"]
    status, out, err = cli("train", "names.txt", "--method", "reinforce", "--reward", "length:5=2", *small)
    assert (status, out) == (0, [])
    assert f"{len(NAMES):,} examples" in err.splitlines()[0]
    assert err.splitlines()[-1].split() == ["hf-monkey", "sample", "runs/names"]

    status, out, _ = cli("sample", "runs/names", "-n", 7, "--seed", 0, "--prefix", "ba", "--contains", "k", "--json")
    samples = [json.loads(line) for line in out]
    assert len(samples) == 7
    assert all(sample["text"].startswith("ba") and "k" in sample["text"] for sample in samples)

    status, out, _ = cli("score", "runs/names", samples[0]["text"], "--data", "names.txt", "--json")
    assert len(out) == len(NAMES) + 1
    assert json.loads(out[0])["nats"] == pytest.approx(-samples[0]["logprob"], abs=1e-4)

    status, out, err = cli("eval", "runs/names/pretrained", "runs/names", "--data", "names.txt", "-n", 200, "--json")
    assert [json.loads(line)["model"] for line in out] == ["runs/names/pretrained", "runs/names"]
    assert "At an equal entropy" in err

    assert cli("push", "runs/names", "me/names")[:2] == (0, [f"{hub.url}/me/names"])
    status, out, err = cli("sample", "me/names")
    assert (status, len(out)) == (0, 10)
    assert "no fingerprints" in err


def test_plot_sets_runs_side_by_side(cli, here, names, gan):
    odd = shutil.copytree(names.folder, "$x^$")
    assert cli("plot", odd, gan.folder, "-o", "curves.svg")[:2] == (0, [])
    labels = re.findall("<!-- (.*) -->", (here / "curves.svg").read_text())
    assert {"$x^$", str(gan.folder), "mle: held_out_loss", "seqgan: reward"} <= set(labels)


def test_the_help_opens_with_a_makers_flags_and_gives_the_defaults_that_are_used(cli, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 400)
    help_text = "\n".join(cli("train", "--help")[1])
    first = re.findall(r"^│ (--[\w-]+)", help_text.partition("Options")[2].partition("╰")[0], re.MULTILINE)
    assert {"--output", "--column", "--label", "--method"} <= set(first) and len(first) <= 14
    assert re.search(r"--discount .* 1.0; 0.7 for the default SeqGAN", help_text)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_a_mistake_like_any_other(here):
    with open("/dev/full", "w") as full:
        result = subprocess.run([*COMMAND, "corpus", "names.txt"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, "No space left" in result.stderr.splitlines()[-1]) == (2, True)


def test_too_few_samples_are_printed_with_status_1(cli, names):
    status, out, err = cli("sample", names.folder, "--pattern", "xx[kt]")
    assert (status, sorted(out)) == (1, ["xxk", "xxt"])
    assert "Found 2 of 10" in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "nmes.txt"], "names.txt"),
        (["train", "names.txt", "-o", "."], "not empty"),
        (["train", "names.txt", "--recipe", "[bold]x"], "[bold]x"),
        (["train", "names.txt", "--steps", "-1"], "--steps"),
        (["train", "names.txt", "--rollouts", "2"], "pass --method seqgan with --feedback rollouts"),
        (["corpus", "names.txt", "--column", "a", "--column", "b"], "--column was given 2 times"),
        (["sample", "MODEL", "-n", "1", "-n", "2"], "-n was given 2 times"),
        (["plot", "MODEL", "-o", "curves.txt"], ".png"),
        (["plot", "MODEL", "-o", "names.txt/curves.png"], "Cannot write"),
        (["eval", "MODEL", "--data", "names.txt", "-n", "10", "-o", "names.txt/report"], "Cannot write"),
        (["sample", "./nowhere"], "no model at"),
        (["sample", "MODEL", "--top-p", "2"], "--top-p"),
        (["sample", "MODEL", "--like", "ren\udce9e"], "right encoding"),
        (["sample", "MODEL", "--about", "caf\udce9"], "right encoding"),
        (["score", "MODEL"], "nothing to score"),
        (["eval", "MODEL"], "--data"),
        (["corpus", "\x1b[2Jgone.txt"], "\\x1b[2J"),
    ],
)
def test_a_mistake_is_a_line_or_two_and_status_2(cli, here, names, words, cause):
    status, out, err = cli(*(names.folder if word == "MODEL" else word for word in words))
    assert (status, out) == (2, [])
    assert cause in err
    assert len(err.splitlines()) <= 2


@pytest.mark.parametrize(
    "words", [["--help"], ["--version"], ["train", "--help"], ["sample", "--nope"], ["sample", "x"]]
)
def test_help_and_mistakes_import_nothing_heavy(words):
    imports = run(sys.executable, "-X", "importtime", "-m", "hf_monkey", *words).stderr
    assert " typer\n" in imports
    assert not [name for name in ("torch", "transformers", "datasets") if f" {name}\n" in imports]


def test_output_is_utf_8_whatever_the_locale_and_a_terminal_gets_no_control_codes(here):
    text = "名前 [bold]é\x1b[2J"
    (here / "odd.txt").write_text(text, encoding="utf-8")
    command = [*COMMAND, "corpus", "odd.txt", "--encoding", "utf-8"]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert subprocess.run(command, env=environment, capture_output=True).stdout.decode() == text + "\n"
    screen, terminal = pty.openpty()
    subprocess.run(command, env=environment, stdout=terminal, check=True)
    assert os.read(screen, 999).decode().strip() == r"\u540d\u524d [bold]\xe9\x1b[2J"


def test_sampling_prints_as_it_goes_and_stops_with_its_reader(names):
    command = [*COMMAND, "sample", names.folder, "-n", str(10**12), "--allow-repeats"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip().isalpha()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")
