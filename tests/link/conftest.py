import json
from contextlib import ExitStack

import pytest

import sectored
from links import CELL, CES, Link, Ran

QUIET = "--set", "night_users=15", "--set", "peak_users=15"


@pytest.fixture(scope="package")
def site_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "village.json"
    path.write_text(json.dumps(sectored.STATED | {"rus": sectored.cells()}))
    return path


@pytest.fixture(scope="package")
def _shared_ran(site_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ran")
    with Ran(folder, "--site", site_file, "--folder", folder / "pm", *QUIET) as ran:
        ran.folder = folder / "pm"
        yield ran


@pytest.fixture
def ran(_shared_ran):
    """A village at night with every cell on, no fault and a new period."""
    _shared_ran.fail()
    for cell in _shared_ran.off():
        _shared_ran.lock(cell, "UNLOCKED")
        _shared_ran.patch(CES, cell, "1", energySavingControl="TO_BE_NOT_ENERGY_SAVING")
    _shared_ran.step()
    _shared_ran.earlier_orders = 0
    _shared_ran.earlier_orders = len(_shared_ran.orders())
    return _shared_ran


@pytest.fixture
def start_link(ran, site_file, tmp_path):
    """Starts a live run on the RAN's records. Every run of a test has the same journal."""
    with ExitStack() as running:

        def start(*args, feed=None, lock=False, live=True, state="state"):
            o1 = ["--o1", ran.url + (CELL if lock else CES), "--o1-style", "lock" if lock else "ces"]
            options = ["--site", site_file, "--clock", f"{ran.url}/clock", "--wake-s", 0, *["--live"] * live]
            feed = feed or ["--records", f"{ran.url}/records"]
            return running.enter_context(Link(tmp_path / state, *options, *feed, *o1, *args))

        yield start
