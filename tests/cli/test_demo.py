import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from support import COMMAND, QUICK

import hf_monkey
from hf_monkey.runs.launch import free_port

CHROMIUM = shutil.which("chromium")
MARKUP = "<img src=x onerror=document.title='ran'>${1+1}{{x}}"


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on the PATH")
def test_the_page_samples_downloads_and_shows_surprise_and_markup_stays_text(tmp_path):
    texts = [f"{MARKUP}{number}" for number in range(100, 400, 2)]
    hf_monkey.train(texts, tmp_path / "model", method="reinforce", steps=1, **QUICK)
    port = free_port()
    server = subprocess.Popen(
        [*COMMAND, "demo", tmp_path / "model", "--port", str(port)], stderr=subprocess.PIPE, text=True
    )
    try:
        assert any(f"http://127.0.0.1:{port}" in line for line in server.stderr)
        assert {link.laddr.ip for link in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
            outside = []
            page.route(
                lambda url: "127.0.0.1" not in url, lambda route: (outside.append(route.request.url), route.abort())
            )
            page.goto(f"http://127.0.0.1:{port}")
            page.get_by_label("Prefix").fill(MARKUP)
            page.get_by_label("Suffix").fill("7")
            page.get_by_role("button", name="Invent").click()
            for label in ("Before the second stage", "After the second stage"):
                expect(page.get_by_label(label)).not_to_be_empty(timeout=30_000)
                lines = page.get_by_label(label).input_value().splitlines()
                assert len(lines) == 10
                assert all(line.startswith(MARKUP) and line.endswith("7") for line in lines)
            with page.expect_download() as download:
                page.get_by_text("Download").click()
            assert Path(download.value.path()).read_text().splitlines() == lines

            page.get_by_label("Type a text").fill(MARKUP)
            expect(page.locator("#surprise")).to_contain_text(MARKUP + "¶", timeout=30_000)
            assert page.locator("#surprise span[title$=bits]").count() == len(MARKUP) + 1
            assert (page.title(), page.locator("img[src=x]").count(), outside) == ("hf-monkey", 0, [])
    finally:
        server.kill()
