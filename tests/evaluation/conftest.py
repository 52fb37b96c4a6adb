import json
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from tools import require_tool


@pytest.fixture(scope="session")
def evaluate():
    """Runs the real command in a folder, and gives its JSON."""

    def run(folder, *args):
        command = [sys.executable, "-m", "cran_sim_agent", "evaluate", "--json", *map(str, args)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def open_report():
    """Opens a page offline. It may log no error, and fetch nothing."""
    chromium, faults = require_tool("chromium", "chromium-browser"), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))

        def visit(path):
            page.goto(path.as_uri())
            page.wait_for_function(
                "[...document.querySelectorAll('.plot')].every(p => p.querySelector('svg'))"
            )
            return page

        yield visit
        browser.close()
    assert not faults
