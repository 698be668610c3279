import os
import sys
import tempfile

import small_dictionaries
from fake_hub import WRITER, FakeHub

# Set before huggingface_hub is imported: no test may reach the real Hub, or the user's token and cache.
_HOME, _HUB = tempfile.TemporaryDirectory(), FakeHub()
os.environ |= {"HF_ENDPOINT": _HUB.url, "HF_HOME": _HOME.name, "HF_HUB_DISABLE_XET": "1"}
os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1,localhost"}
os.environ["NLTK_DATA"] = small_dictionaries.write_nltk_data(_HOME.name)  # so NLTK never has to download
os.environ["OMP_NUM_THREADS"] = "1"  # the tests run in several processes
for name in ("HF_TOKEN", "HF_HUB_OFFLINE"):
    os.environ.pop(name, None)

import pytest  # noqa: E402
from support import LINES, NAMES, QUICK  # noqa: E402

import hf_monkey  # noqa: E402
from hf_monkey.cli import main  # noqa: E402


@pytest.fixture(scope="session")
def names(tmp_path_factory):
    """An LSTM of invented names. Tests must not change it."""
    return hf_monkey.train(NAMES, tmp_path_factory.mktemp("names") / "model", epochs=12, **QUICK)


@pytest.fixture(scope="session")
def markov(tmp_path_factory):
    return hf_monkey.train(NAMES, tmp_path_factory.mktemp("markov") / "model", architecture="markov", order=3)


@pytest.fixture(scope="session")
def gan(tmp_path_factory):
    """A SeqGAN run on invented lines, after too little MLE to spell."""
    folder = tmp_path_factory.mktemp("gan") / "model"
    return hf_monkey.train(LINES[:800], folder, method="seqgan", epochs=3, steps=30, discriminator_steps=30, **QUICK)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny stand-in for the sentence encoder, fetched from the Hub under its name."""
    from hf_monkey.language.meanings import ENCODER, load_encoder

    _HUB.repos[ENCODER], _HUB.private[ENCODER] = (
        small_dictionaries.encoder_files(tmp_path_factory.mktemp("bert")),
        False,
    )
    return load_encoder()


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", WRITER)
    monkeypatch.setattr(_HUB, "refuses_commits", None)
    for table in (_HUB.repos, _HUB.private, _HUB.downloads):
        table.clear()
    return _HUB


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, but for names.txt."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.txt").write_text("\n".join(NAMES), encoding="utf-8")
    return tmp_path


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process. Gives its exit status, its lines of output and its standard error."""

    def cli(*words):
        monkeypatch.setattr(sys, "argv", ["hf-monkey", *map(str, words)])
        with pytest.raises(SystemExit) as caught:
            main()
        out, err = capsys.readouterr()
        return caught.value.code, out.splitlines(), err

    return cli
