import json
import signal
import socket
from contextlib import ExitStack, suppress

import psutil
import pytest

from agents import Sim, cran_sim, result_of
from cran_sim_agent.live.server import USUAL_PORT
from servers import wait_for


def test_pchac_beats_the_baseline_over_a_day(tmp_path):
    own_store = tmp_path / "policies.sqlite"
    users_settings = {"CRAN_XAPP_STORE": str(own_store), "CRAN_XAPP_TOKEN": "secret"}
    with ExitStack() as held:
        with suppress(OSError):  # taken already
            held.enter_context(socket.create_server(("127.0.0.1", USUAL_PORT)))
        result = result_of("demo", env=users_settings | {"CRAN_SIM_PORT": "", "XDG_DATA_HOME": str(tmp_path)})

    baseline, pchac = result["policies"]["baseline"], result["policies"]["pchac"]
    assert (result["epochs"], pchac["unanswered_epochs"]) == (96, 0)
    assert pchac["net_utility_usd_h"] > baseline["net_utility_usd_h"]
    assert pchac["p95_latency_ms"] < baseline["p95_latency_ms"]
    assert pchac["power_w"] < baseline["power_w"]
    assert list(tmp_path.iterdir()) == []


def test_the_result_says_simulated_and_keeps_names_as_text(tmp_path):
    site = tmp_path / "site.yaml"
    site.write_text('{name: "[/red]:smile:", extends: reference}')
    done = cran_sim("demo", "--epochs", 2, "--site", site, "--policy", "pchac")
    assert "Simulated: site [/red]:smile:" in done.stdout
    assert [line.split()[0] for line in done.stdout.splitlines()[-2:]] == ["baseline", "pchac"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_process_is_left(tmp_path, ending):
    with Sim(tmp_path, "demo", "--json", env={"TMPDIR": str(tmp_path)}) as sim:
        (xapp,) = psutil.Process(sim.process.pid).children(recursive=True)
        sim.process.send_signal(ending)
        status = sim.process.wait(30)
    wait_for(lambda: has_ended(xapp))
    if ending != signal.SIGKILL:
        assert status == 128 + ending
        assert 0 < json.loads(sim.stdout)["epochs"] < 96
        assert not list(tmp_path.glob("cran-sim-*"))


def test_a_first_start_says_what_it_waits_for_and_can_be_interrupted(tmp_path):
    with Sim(tmp_path, "demo", env={"NUMBA_CACHE_DIR": str(tmp_path)}, wait=False) as sim:
        sim.wait_to_say("A first start compiles")
        (xapp,) = psutil.Process(sim.process.pid).children(recursive=True)
        sim.process.send_signal(signal.SIGINT)
        assert sim.process.wait(30) == 130
    assert has_ended(xapp)
    assert "Traceback" not in sim.stderr
