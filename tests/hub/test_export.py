import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from huggingface_hub import SpaceCard
from playwright.sync_api import expect, sync_playwright
from support import FINGERPRINTS, NAMES, cased, distance, every_text, exact, run, tiny
from xxhash import xxh3_64_intdigest

from hf_monkey.hub.export import module

NODE, CHROMIUM = shutil.which("node"), shutil.which("chromium")
pytestmark = pytest.mark.skipif(not (NODE and CHROMIUM) and not os.environ.get("CI"), reason="needs node and chromium")
MARKUP = "</script><!--<script><img src=x onerror=document.title='ran'>\"${1+1}`\u2028{{x}}\\"


def node(script):
    result = run(NODE, "--input-type=module", input=script, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def ask(folder, expression):
    """The value of a JavaScript `expression`, in which `failure(() => ...)` gives the message and texts of an error."""
    return node(f"""
        import {{ sample, score, labels }} from {json.dumps((folder / "monkey.mjs").absolute().as_uri())};
        const failure = (act) => {{ try {{ act(); }} catch (error) {{ return [error.message, error.texts]; }} }};
        console.log(JSON.stringify({expression}));
    """)


def exported(monkey, folder, **options):
    monkey.export(folder, **options)
    return folder


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    """A model with two labels, whose texts are capitalised under the first and in lower case under the second."""
    labels = ["Elf", MARKUP]
    monkey = cased(tiny("abж"), ["Abж", "Bab", "Жa", "aжb"] * 300, labels, ["Elf", "Elf", "Elf", MARKUP] * 300)
    monkey.model.config.label_counts = [900, 300]
    with torch.no_grad():
        for weights in monkey.model.model.labels.parameters():
            weights.normal_(std=0.3)
    return monkey, exported(monkey, tmp_path_factory.mktemp("kinds"))


@pytest.fixture(scope="module")
def revealed(names, tmp_path_factory):
    return exported(names, tmp_path_factory.mktemp("revealed"), reveal_corpus=True)


def test_scores_are_within_a_hundredth_of_pythons(names, revealed, kinds):
    texts = [*NAMES[:100], "", " Bako ", "xxxxxx", "ba9ko"]
    assert ask(revealed, f"{json.dumps(texts)}.map((text) => score(text))") == pytest.approx(
        [score.nats for score in names.score(texts)], rel=0.01
    )
    monkey, folder = kinds
    texts, labels = ["Abж", "abж", "ЖЖ", "bAba"], [None, *monkey.model.config.labels]
    found = ask(folder, f"{json.dumps(labels)}.map((label) => {json.dumps(texts)}.map((t) => score(t, {{ label }})))")
    assert found == [pytest.approx([s.nats for s in monkey.score(texts, label)], rel=0.01) for label in labels]


def test_weights_are_rounded_more_coarsely_to_fit_but_never_past_the_scores_accuracy(
    names, revealed, here, monkeypatch
):
    size, texts = (revealed / "monkey.mjs").stat().st_size, names.sample(100, seed=0)
    for limit, fits in ((size - 500, True), (size // 3, False)):
        monkeypatch.setattr(module, "SIZE", limit)
        names.export(here, reveal_corpus=True, overwrite=True)
        assert ((here / "monkey.mjs").stat().st_size <= limit) == fits
        found = ask(here, f"{json.dumps(texts)}.map((text) => score(text))")
        assert found == pytest.approx([score.nats for score in names.score(texts)], rel=0.01)


@pytest.mark.parametrize(
    "config", [{}, {"embedding_size": 0, "dense_sizes": [], "longest_text": 4, "ends_at_longest": True}]
)
def test_samples_follow_the_models_distribution(tmp_path, config):
    monkey = tiny(**config)
    wishes = {"prefix": "b", "suffix": "a", "minLength": 3, "maxLength": 4, "temperature": 1.5}
    draws = f"Array.from({{ length: 4000 }}, (_, seed) => sample(1, {{ ...{json.dumps(wishes)}, seed }})[0])"
    samples, nats = ask(exported(monkey, tmp_path), f"[{draws}, score('abca')]")
    allowed = [text for text in every_text("abc", 4) if re.fullmatch("b..?a", text)]
    assert distance(samples, exact(monkey, allowed, temperature=1.5)) < 0.04
    assert nats == pytest.approx(monkey.score("abca")[0].nats, rel=0.01)


def test_samples_of_a_label_follow_the_engines_and_get_their_letter_case(kinds):
    monkey, folder = kinds
    draws = "Array.from({ length: 4000 }, (_, seed) => sample(1, { label, maxLength: 2, seed })[0])"
    prefixed = "sample(3, { label: 'elf', prefix: 'жa' })"
    *samples, completed = ask(folder, f"[...labels.map((label) => {draws}), {prefixed}]")
    for label, texts in zip(monkey.model.config.labels, samples, strict=True):
        engines = monkey.sample(20_000, label=label, max_length=2, allow_repeats=True, seed=0)
        assert distance(texts, {text: engines.count(text) / len(engines) for text in set(engines)}) < 0.05
    assert {text[:2] for text in completed} == {"Жa"}


@pytest.mark.parametrize("style", [str.title, str.upper, str.lower])
def test_typed_text_is_respelled_as_in_python(tmp_path, style):
    monkey = cased(tiny("abж "), [style("ab жa"), style("ba b")] * 300)
    typed = ["ab ж", "AB", "жA"]
    calls = "[sample(1, { prefix, seed: 0 })[0].slice(0, prefix.length), score(prefix)]"
    found = ask(exported(monkey, tmp_path), f"{json.dumps(typed)}.map((prefix) => {calls})")
    for prefix, (start, nats) in zip(typed, found, strict=True):
        assert start == monkey.sample(1, prefix=prefix, seed=0)[0][: len(prefix)]
        assert nats == pytest.approx(monkey.score(prefix)[0].nats, rel=0.01)


def test_samples_are_distinct_new_and_the_same_for_a_seed(revealed):
    texts, again, other = ask(revealed, "[1, 1, 2].map((seed) => sample(300, { seed }))")
    assert texts == again != other
    assert len(set(texts).difference(NAMES)) == 300


def test_a_private_corpus_stays_out(names, revealed, here, cli):
    status, _, said = cli("export", names.folder, "-o", "site")
    assert status == 0
    assert "--reveal-corpus" in said
    assert set(ask(here / "site", "sample(300, { seed: 1 })")) & set(NAMES)
    replace(names, fingerprints=None, record=replace(names.record, samples=[]), visit=None).export("bare")
    for path in (here / "site").iterdir():
        assert path.read_bytes() == (here / "bare" / path.name).read_bytes()


@pytest.mark.parametrize("fingerprints", FINGERPRINTS.values(), ids=FINGERPRINTS)
def test_it_leaves_out_what_python_does_and_gives_up_with_what_it_found(tmp_path, fingerprints):
    monkey = tiny("fúkAsa", sharpness=0.0)
    monkey.fingerprints = fingerprints(["Af", "ú"])
    wishes = "{ maxLength: 3, temperature: 50, seed: 0 }"
    message, texts = ask(exported(monkey, tmp_path, reveal_corpus=True), f"failure(() => sample(999, {wishes}))")
    assert f"Found only {len(texts)} of 999" in message
    assert set(texts) == set(monkey.preview(999, max_length=3, temperature=50))
    assert {"af", "Af", "ú", "fúk", "Ass"}.isdisjoint(texts)


def test_the_hash_is_xxh3_at_every_length():
    texts = [("aж€😀 the quick brown fox" * 200)[:size] for size in [*range(1, 300), 900, 1024, 2500]]
    texts += ["abcdefghijk"[: size % 11 + 1].ljust(size, "z") for size in (*range(1, 260), 1024, 1025, 2048)]
    script = Path(module.__file__).with_name("xxh3.js").read_text()
    found = node(f"{script}\nconsole.log(JSON.stringify({json.dumps(texts)}.map((text) => String(xxh3(text)))))")
    assert found == [str(xxh3_64_intdigest(text.encode())) for text in texts]


def test_the_module_names_what_is_wrong_with_a_call(kinds):
    calls = {
        "sample(-1)": "n must be",
        "sample(1, { temperature: NaN })": "temperature must be",
        "sample(1, { min_length: 3 })": "no option",
        "sample(1, { label: 'orc' })": "It has: Elf",
        "sample(1, { suffix: 'é' })": "lacks the character",
        "sample(1, { prefix: 'aba', maxLength: 2 })": "need 3 characters",
        "score(7)": "must be a string",
    }
    failures = ask(kinds[1], f"[{', '.join(f'failure(() => {call})' for call in calls)}]")
    for cause, (message, _) in zip(calls.values(), failures, strict=True):
        assert cause in message


def test_the_graph_steps_as_the_model_reads(names, revealed, kinds):
    for monkey, folder in ((names, revealed), kinds):
        graph, about = onnx.load(folder / "model.onnx"), json.loads((folder / "monkey.json").read_bytes())
        onnx.checker.check_model(graph, full_check=True)
        plain = {"Gather", "MatMul", "Add", "Mul", "Split", "Sigmoid", "Tanh", "Relu"}
        assert {node.op_type for node in graph.graph.node} <= plain
        assert about["tokens"] == monkey.tokenizer.convert_ids_to_tokens(list(range(len(about["tokens"]))))

        labels, step = [*about["labels"], None], onnxruntime.InferenceSession(folder / "model.onnx")
        tokens = torch.randint(4, len(about["tokens"]), (12, len(labels)), generator=torch.Generator().manual_seed(0))
        tokens[[0, 7]] = torch.tensor([monkey.model.config.start_token(label) for label in labels])
        expected = monkey.model.read(tokens)[0].detach().numpy()
        tokens[[0, 7]] = about["start"]
        h = c = np.zeros((len(labels), about["hidden_size"]), np.float32)
        label = {"label": np.arange(len(labels))} if about["labels"] else {}
        for token, wanted in zip(tokens.numpy(), expected, strict=True):
            logits, h, c = step.run(["logits", "next_h", "next_c"], {"token": token, "h": h, "c": c, **label})
            np.testing.assert_allclose(logits, wanted, atol=1e-4, rtol=1e-6)  # tokens never written are at -10,000


def test_the_readme_is_a_static_spaces_and_its_examples_run(kinds, monkeypatch):
    monkey, folder = kinds
    monkeypatch.chdir(folder)
    card, printed = SpaceCard.load("README.md"), []
    assert (card.data.sdk, card.data.app_file) == ("static", "index.html")
    blocks = dict(re.findall(r"^```(js|python)\n(.*?)^```", card.text, re.DOTALL | re.MULTILINE))
    exec(blocks["python"], {"print": printed.append})
    assert set(printed[0]) <= set(monkey.alphabet.chars)
    assert len(node(blocks["js"].replace("console.log(texts,", "console.log(JSON.stringify(texts)); void ("))) == 10


def test_the_page_works_as_a_file_and_text_stays_text(kinds, tmp_path):
    marked = tiny(sorted(set(MARKUP)))
    marked.record.corpora = [MARKUP]
    pages = [(folder / "index.html").as_uri() for folder in (kinds[1], exported(marked, tmp_path))]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        texts, status = page.get_by_role("listitem"), page.get_by_role("status")

        page.goto(pages[0])
        expect(texts).to_have_count(12)
        assert page.locator("option").all_text_contents() == ["Any", MARKUP, "Elf"]
        page.get_by_label("Kind").select_option(index=1)
        page.get_by_label("Ends with").fill("b")
        page.get_by_text("More wishes").click()
        page.get_by_label("Seed").fill("3")
        page.get_by_label("Seed").press("Enter")
        expect(texts).to_have_text(ask(kinds[1], "sample(12, { label: labels[1], suffix: 'b', seed: 3 })"))
        page.get_by_label("Ends with").fill("ЖЖЖЖЖЖ")
        page.get_by_role("button", name="Invent").click()
        expect(status).to_contain_text("Found only 0 of 12", timeout=60_000)

        page.goto(pages[1])
        page.get_by_label("Starts with").fill(MARKUP)
        page.get_by_role("button", name="Invent").click()
        expect(texts).to_have_count(12)
        assert {text[: len(MARKUP)] for text in texts.all_text_contents()} == {MARKUP}
        assert page.locator("h1").text_content().endswith(MARKUP)
        assert (requests, errors, page.locator("img").count()) == (pages, [], 0)


@pytest.mark.parametrize(("chars", "separator"), [("abc", "\n"), ("ab\n", "\n\n")])
def test_the_page_copies_a_text_a_line_and_parts_passages_by_a_blank_one(tmp_path, chars, separator):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.add_init_script("navigator.clipboard.writeText = async (text) => (window.copied = text)")
        page.goto((exported(tiny(chars), tmp_path) / "index.html").as_uri())
        expect(texts := page.get_by_role("listitem")).to_have_count(12)
        page.get_by_role("button", name="Copy all").click()
        assert page.evaluate("copied").split(separator) == texts.all_text_contents()


def test_what_cannot_be_exported_is_refused_and_nothing_is_lost(names, markov, gan, here, cli):
    (here / "site").mkdir()
    (here / "site" / "index.html").write_text("mine")
    replace(names, record=replace(names.record, unfinished=True)).save_pretrained("early")
    for words, cause in (
        ((markov.folder, "-o", "out"), "Markov model"),
        ((gan.folder / "discriminator", "-o", "out"), "is a discriminator"),
        (("early", "-o", "out"), "--allow-unfinished"),
        ((names.folder, "-o", "site"), "--overwrite"),
        ((names.folder, "-o", "early", "--overwrite"), "holds a model"),
        ((names.folder, "-o", "names.txt"), "Cannot write"),
    ):
        status, _, said = cli("export", *words)
        assert (status, cause in said) == (2, True), said
    assert not (here / "out").exists()
    assert [path.read_text() for path in (here / "site").iterdir()] == ["mine"]
