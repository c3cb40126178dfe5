"""Real servers on loopback, and a real Chromium to visit them."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
PATIENCE = 150_000  # ms; a first fit compiles, perhaps on a busy machine


@dataclass
class Server:
    port: int
    folder: Path


@contextlib.contextmanager
def serve(folder, *arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, *(argument.format(port=port) for argument in arguments)]
    environment = os.environ | {"FRACCORE_CACHE_DIR": str(folder / "cache"), "TMPDIR": str(folder)}
    process = subprocess.Popen(command, cwd=folder, env=environment)
    try:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield Server(port, folder)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def private_server(browser, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("private"), "-m", "fraccore", "app", "--no-browser", "--port={port}") as server:
        yield server


@pytest.fixture(scope="module")
def hosted_server(browser, tmp_path_factory):
    arguments = "-m", "streamlit", "run", str(ROOT / "app.py"), "--server.headless=true", "--server.port={port}"
    with serve(tmp_path_factory.mktemp("hosted"), *arguments) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


class Visitor:
    def __init__(self, page):
        self.page, self.text = page, page.get_by_text
        self.result = page.locator(".st-key-outcome")
        self.requests = []
        page.on("request", lambda request: self.requests.append(request.url))

    def upload(self, name, content):
        self.page.locator("input[type=file]").first.set_input_files({"name": name, "mimeType": "", "buffer": content})
        self.page.get_by_text("Or try a sample").wait_for(state="detached")

    def press(self, name):
        self.page.locator("[data-test-script-state=notRunning]").wait_for()
        self.page.get_by_role("button", name=name, exact=name == "Fit").first.click()

    def open(self, name):
        self.page.get_by_role("link", name=name).first.click()
        self.page.get_by_role("heading", name=name, exact=True).wait_for()

    def value(self, parameter):
        row = self.page.get_by_role("row").filter(has=self.page.get_by_text(parameter, exact=True))
        return float(row.first.locator("td").nth(1).inner_text())


@pytest.fixture
def visit(browser):
    def visit(server, path):
        page = browser.new_page(viewport={"width": 1300, "height": 900})
        page.set_default_timeout(PATIENCE)
        visitor = Visitor(page)
        page.goto(f"http://127.0.0.1:{server.port}/{path}")
        page.get_by_test_id("stFileUploaderDropzone").first.wait_for()
        return visitor

    yield visit
    for context in browser.contexts:
        context.close()
