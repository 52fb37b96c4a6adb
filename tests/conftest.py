import os
from contextlib import ExitStack

import pytest

from servers import Xapp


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
