"""The page in Chromium. One server and one page serve all tests, in order; each sets what it needs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from support import COMMAND, MARKUP

from hf_monkey import Monkey
from hf_monkey.runs.launch import free_port

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on the PATH")
AFTER, BEFORE = "After SeqGAN", "Before SeqGAN"
PHONE, LAPTOP = {"width": 390, "height": 720}, {"width": 1366, "height": 625}
SLOW = {"Min length": "9000", "How many": "1000"}


@pytest.fixture(scope="module")
def served(staged):
    port, outside = free_port(), []
    with subprocess.Popen([*COMMAND, "demo", staged, "--port", str(port)], stderr=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM)
                page = browser.new_page(viewport=LAPTOP, permissions=["clipboard-read", "clipboard-write"])
                page.route(
                    re.compile(r"^(?!http://127\.0\.0\.1:)"),
                    lambda route: (outside.append(route.request.url), route.abort()),
                )
                assert any(f"http://127.0.0.1:{port}" in line for line in server.stderr)
                expect.set_options(timeout=60_000)
                page.goto(f"http://127.0.0.1:{port}")
                unfold(page)
                yield page
            assert outside == []
            assert {link.laddr.ip for link in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
        finally:
            server.kill()


@pytest.fixture
def page(served):
    """The page with its form as it first was."""
    served.set_viewport_size(LAPTOP)
    for field in served.locator("#wishes input[type=text]").all():
        if field.input_value():
            field.clear()
    served.get_by_label("How many").fill("10")
    return served


def unfold(page):
    expect(page.locator("#message p")).to_have_text("Found 20 texts.")
    page.get_by_text("More wishes").click()


def invent(page, fields, message=None):
    """Fill in the fields, press Enter in the last, and wait for this search's message."""
    last = page.locator(".lists").get_attribute("data-search")
    for label, value in fields.items():
        page.get_by_label(label).fill(value)
    page.keyboard.press("Enter")
    expect(page.locator(".lists")).not_to_have_attribute("data-search", last)
    expect(page.locator("#message p")).to_contain_text(message or re.compile(r"^Found \d+ texts\.$"))


def items(page, title):
    return page.get_by_role("region", name=title).get_by_role("listitem").get_by_role("button")


def downloaded(page, title):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download {title}").click()
    return download.value.suggested_filename, Path(download.value.path()).read_text("utf-8").splitlines()


def test_a_first_visit_shows_the_model_samples_and_what_things_mean(page):
    expect(page.get_by_role("heading", level=1)).to_contain_text("<b>model")
    assert (items(page, AFTER).count(), items(page, BEFORE).count()) == (10, 10)
    for hint in ("A character Markov model", "Low is safe", "A regular expression", "The redder a character"):
        expect(page.get_by_text(hint)).to_be_visible()
    fields = page.locator("#panes :is(input, textarea)").all()
    assert {field.get_attribute("autocapitalize") for field in fields} == {"off"}


def test_each_list_is_downloaded_and_copied_with_no_file_on_the_server_that_could_expire(page):
    invent(page, {"Ends with": "x"})
    page.context.set_offline(True)
    try:
        for title, name in [(AFTER, "after-seqgan.txt"), (BEFORE, "before-seqgan.txt")]:
            texts = items(page, title).all_text_contents()
            assert [text[-1] for text in texts] == ["x"] * 10
            assert downloaded(page, title) == (name, texts)
            page.get_by_role("button", name=f"Copy {title}").click()
            assert page.evaluate("navigator.clipboard.readText()").splitlines() == texts
    finally:
        page.context.set_offline(False)


def test_the_keyboard_alone_reads_and_stars_a_long_list(page):
    page.set_viewport_size(PHONE)
    invent(page, {"How many": "25"}, "Found 50 texts.")
    page.get_by_role("button", name=f"Download {AFTER}").focus()
    page.keyboard.press("Tab")
    for _ in range(24):
        page.keyboard.press("ArrowDown")
    last = items(page, AFTER).nth(24)
    expect(last).to_be_focused()
    expect(last).to_be_in_viewport(ratio=0.9)
    page.keyboard.press("Space")
    expect(last).to_have_attribute("aria-pressed", "true")
    expect(items(page, "Starred")).to_have_text([last.text_content()])
    page.keyboard.press("Space")
    expect(items(page, "Starred")).to_have_count(0)
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name=f"Copy {BEFORE}")).to_be_focused()


def test_a_new_request_replaces_a_slow_one_and_stop_ends_one(page):
    invent(page, SLOW, "Inventing")
    invent(page, {"Min length": "", "How many": "3", "Starts with": "bo"}, "Found 6 texts.")
    expect(items(page, AFTER)).to_have_text([re.compile("^bo")] * 3)
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    invent(page, SLOW, "Inventing")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#message p")).to_contain_text("Stopped")


@pytest.mark.parametrize("size", [PHONE, LAPTOP])
def test_a_mistake_is_told_beside_the_button_wherever_the_page_is_scrolled(page, size):
    page.set_viewport_size(size)
    invent(page, {"Pattern": "[a-"}, "The pattern is not valid")
    expect(page.get_by_label("Pattern")).to_be_in_viewport()
    page.locator("#legend").scroll_into_view_if_needed()
    expect(page.locator("#message p")).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_role("button", name="Invent")).to_be_in_viewport(ratio=0.99)
    invent(page, {"Pattern": "b.+"})
    expect(items(page, AFTER).first).to_be_in_viewport()


def test_long_texts_reflow_at_a_phones_width(page):
    invent(page, {"Starts with": "bada" * 20, "How many": "2"})
    page.set_viewport_size(PHONE)
    for title in (AFTER, BEFORE):
        item = items(page, title).first
        box = item.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"]
        assert box["width"] > 0.8 * PHONE["width"]
        assert item.evaluate("item => item.scrollWidth <= item.clientWidth && item.scrollHeight <= item.clientHeight")


def test_two_typed_texts_are_both_scored(page, staged):
    page.get_by_label("Compare").fill("bada\nxxz")
    expect(page.locator(".surprise")).to_have_text(["bada¶", "xxz¶"])
    scores = Monkey.from_pretrained(staged).score(["bada", "xxz"])
    expect(page.locator("#scores b")).to_have_text([f"{one.bits_per_char:.2f} bits a character" for one in scores])


def test_markup_stays_text_and_stars_outlast_a_reload(page, staged):
    page.get_by_label("Kind").click()
    page.get_by_role("option", name=MARKUP).click()
    expect(page.locator(".caption")).to_contain_text("Kind: <img src=x")
    invent(page, {"Starts with": MARKUP, "Temperature": "0.8", "Seed": "0"})
    texts = Monkey.from_pretrained(staged).sample(label=MARKUP, prefix=MARKUP, temperature=0.8, seed=0)
    expect(items(page, AFTER)).to_have_text(texts)
    items(page, AFTER).first.click()
    page.get_by_label("Compare").fill(MARKUP)
    expect(page.locator(".surprise")).to_have_text([MARKUP + "¶"])
    invent(page, {"Starts with": "", "Ends with": "<img src=x>§"}, "'<img src=x>§'")
    assert (page.title(), page.locator("img[src=x]").count()) == ("hf-monkey", 0)

    page.reload()
    unfold(page)
    assert downloaded(page, "Starred") == ("starred.txt", texts[:1])
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Clear").click()
    expect(items(page, "Starred")).to_have_count(0)
