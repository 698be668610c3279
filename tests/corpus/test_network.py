import gzip
import hashlib
import json
import os
import socket
import subprocess
import sys

import pytest

from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError

COMMIT = "a" * 40


def run(script, home, endpoint, *arguments):
    """Run a fresh interpreter, since the Hub clients read their settings on import, and parse what it prints."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": endpoint, "HF_HOME": str(home), "HF_HUB_DISABLE_XET": "1", "TMPDIR": str(home)}
    home.mkdir(exist_ok=True)
    # Records each attempt to reach a host, and lets only loopback through.
    guard = """
import json, sys
hosts = []
def audit(event, args):
    if event == "socket.getaddrinfo":
        hosts.append(args[0])
        if args[0] != "127.0.0.1":
            raise OSError("only loopback")
sys.addaudithook(audit)
"""
    command = [sys.executable, "-c", guard + script, *arguments]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_url(server):
    server.routes["/mes prénoms.csv.gz"] = (gzip.compress(b"id,name\n1,NA\n"), {})
    corpus = load_corpus(f"{server.url}/mes prénoms.csv.gz?key=secret")
    assert (corpus.texts, corpus.name, corpus.builtins) == (["NA"], "mes-prénoms", None)
    assert "secret" not in corpus.summary


def test_bad_urls(server):
    server.routes["/page.txt"] = (b"<html>", {"Content-Type": "text/html; charset=utf-8"})
    with pytest.raises(MonkeyError, match="web page"):
        load_corpus(f"{server.url}/page.txt")
    with pytest.raises(MonkeyError, match="404"):
        load_corpus(f"{server.url}/gone.txt")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(MonkeyError, match="Cannot download"):
            load_corpus(f"http://127.0.0.1:{deaf.getsockname()[1]}/a.txt")


def test_a_password_in_a_url_is_neither_shown_nor_sent(monkeypatch):
    monkeypatch.setattr("urllib.request.urlopen", lambda *_, **__: pytest.fail("a request was made"))
    with pytest.raises(MonkeyError, match="cannot hold a user name") as caught:
        load_corpus("http://me:secret@127.0.0.1/a.txt")
    assert "secret" not in str(caught.value)


HUB_SCRIPT = """
from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError
results = []
for name in sys.argv[1:]:
    try:
        corpus = load_corpus(name)
        results.append([corpus.texts, corpus.name, corpus.builtins, corpus.summary])
    except MonkeyError as error:
        results.append(str(error))
print(json.dumps([results, len(hosts)]))
"""


def test_a_hub_dataset(server, tmp_path):
    files = {"train.csv": b"id,name\n1,NA\n2,Bo\n", "test.csv": b"id,name\n3,007\n"}
    info = {"id": "me/guests", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
    tree = [{"type": "file", "path": name, "size": len(body), "oid": COMMIT} for name, body in files.items()]
    server.repos.append("me/guests")
    for route, value in {"": info, f"/revision/{COMMIT}": info, f"/tree/{COMMIT}": tree}.items():
        server.routes[f"/api/datasets/me/guests{route}"] = (json.dumps(value).encode(), {})
    for name, body in files.items():
        headers = {"ETag": f'"{hashlib.sha1(body).hexdigest()}"', "X-Repo-Commit": COMMIT}
        server.routes[f"/datasets/me/guests/resolve/{COMMIT}/{name}"] = (body, headers)

    names = ["me/guests", "me/guests:test", "me/guests:dev", "me/guests:big:train", "me/nothing"]
    (train, test, no_split, no_config, no_repo), _ = run(HUB_SCRIPT, tmp_path / "home", server.url, *names)
    assert train[:3] == [["NA", "Bo"], "guests", None]
    assert "split train (test left out)" in train[3]
    assert test[0] == ["007"]
    assert "one of: train, test" in no_split
    assert "'big' not found" in no_config
    assert "neither a local path nor a Hub dataset" in no_repo

    offline = "import os; os.environ['HF_HUB_OFFLINE'] = '1'"
    (cached,), _ = run(offline + HUB_SCRIPT, tmp_path / "home", server.url, "me/guests")
    assert cached[0] == ["NA", "Bo"]
    (tmp_path / "file").touch()
    blocked = f"import os; os.environ['HF_DATASETS_CACHE'] = {str(tmp_path / 'file' / 'cache')!r}"
    (refusal,), _ = run(blocked + HUB_SCRIPT, tmp_path / "home", server.url, "me/guests")
    assert "Set HF_HOME" in refusal


def test_a_hub_out_of_reach_is_not_retried(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        (typo, hub), attempts = run(HUB_SCRIPT, tmp_path / "home", endpoint, "data/nmes.txt", "me/guests")
    assert "no file or folder" in typo
    assert "loading it from the Hub failed" in hub
    assert attempts <= 2  # ours, and one that the client may make for its user agent


def test_local_files_load_late_and_leave_no_trace(server, write, tmp_path):
    script = """
from hf_monkey.corpus import load_corpus
early = sorted({"datasets", "pandas", "pyarrow", "chardet", "numpy"} & set(sys.modules))
texts = load_corpus(*sys.argv[1:]).texts
print(json.dumps([texts, early, sorted({"torch", "datasets", "pyarrow"} & set(sys.modules)), hosts]))
"""
    home = tmp_path / "home"
    assert run(script, home, server.url, write("a.txt", "a"), write("b.csv", "name\nb")) == [["a", "b"], [], [], []]
    assert [path for path in home.rglob("*") if path.is_file()] == []
