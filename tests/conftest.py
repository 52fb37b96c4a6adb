import os
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from servers import Xapp, listens, wait_for
from tools import require_tool


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keeps every process that a test starts away from the user's settings and stored policies."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("CRAN_XAPP_", "CRAN_SIM_"))]:
            patch.delenv(name)
        data = tmp_path_factory.mktemp("data")
        patch.setenv("XDG_DATA_HOME", str(data))
        patch.setenv("CRAN_XAPP_STORE", str(data / "policies.sqlite"))
        yield


@pytest.fixture(scope="session")
def xapp(tmp_path_factory):
    """One ready service with the defaults, for all tests. Leave it running, and with no A1 policy."""
    server = Xapp(tmp_path_factory.mktemp("xapp"))
    yield server
    server.stop()


def _starter(tmp_path_factory):
    with ExitStack() as running:

        def start(*args, **options):
            server = Xapp(tmp_path_factory.mktemp("xapp"), *args, **options)
            running.callback(server.stop)
            return server

        yield start


@pytest.fixture
def start_xapp(tmp_path_factory):
    """`start_xapp("--site", path, env={...})` gives a ready service that is stopped after the test."""
    yield from _starter(tmp_path_factory)


@pytest.fixture(scope="module")
def start_module_xapp(tmp_path_factory):
    """As `start_xapp`, for a service that a module's tests share."""
    yield from _starter(tmp_path_factory)


@pytest.fixture
def launch():
    """`launch(command, port)` gives a process that listens there, and is stopped after the test."""
    with ExitStack() as running:

        def start(command, port=None, **options):
            process = running.enter_context(subprocess.Popen([*map(str, command)], **options))
            running.callback(process.terminate)
            wait_for(lambda: port is None or listens(port))
            return process

        yield start


@pytest.fixture(scope="module")
def browser():
    chromium = require_tool("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
