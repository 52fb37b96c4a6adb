"""The agent against an xApp that misbehaves on cue."""

import gc
import json
import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx
import pytest

from cran_sim_agent.live.agent import Agent
from cran_sim_agent.live.exporter import Exporter
from cran_sim_agent.live.record import HISTORY_EPOCHS, Record
from cran_xapp.field.peer import LateError, RefusedError
from cran_xapp.field.xapp_client import XappClient
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World

CONFIG = {"split": "2", "tdd_dl": 0.7, "mec_fraction": 0.4, "asleep": []}
REPLY = {"wake": [], "sleep": [], "valid_for_s": 2700, "state": "", "site": "reference", "reasons": []}


def decision(policy="pchac", **config):
    unknown = {"sla_met": None, "predicted": None}
    return httpx.Response(200, json=REPLY | unknown | {"policy": policy, "config": CONFIG | config})


class Stage:
    """Offers `mine` too. Every policy but the baseline puts ru-1 to sleep, until `fault` is set."""

    def __init__(self, threads):
        self.fault = None
        self.world = World(reference_site(), make_scenario("day", {"peak_users": 25}), 0)
        self.client = XappClient("127.0.0.1", transport=httpx.MockTransport(self._answer))
        self._agent, self._snapshots = Agent(self.world, self.client, [], threads), iter(self.world)

    def _answer(self, request):
        if isinstance(self.fault, Exception):
            raise self.fault
        if self.fault:
            return self.fault
        if request.url.path == "/sites":
            offer = {"name": "reference", "rus": self.world.site.ru_ids, "policies": ["pchac", "mine"]}
            return httpx.Response(200, json={"sites": [offer]})
        policy = json.loads(request.content)["policy"]
        return decision(policy, asleep=[] if policy == "baseline" else ["ru-1"])

    def epochs(self, count):
        return map(self._agent.play, islice(self._snapshots, count))


@pytest.fixture
def stage():
    with ThreadPoolExecutor(4) as threads:
        stage = Stage(threads)
        with stage.client:
            yield stage


@pytest.mark.parametrize(
    ("fault", "result"),
    [
        (httpx.ConnectError("refused"), "unavailable"),
        (httpx.ReadTimeout(""), "late"),
        (httpx.Response(503, json={"detail": "warming up"}), "unavailable"),
        (httpx.Response(200, text="<html>"), "unavailable"),
        (decision(asleep=["ru-99"]), "unavailable"),
        (decision(tdd_dl=80), "unavailable"),
        (httpx.Response(404, text="no such upstream"), "refused"),
    ],
)
def test_a_decision_holds_for_three_epochs_and_the_next_one_is_taken(stage, fault, result):
    played = list(stage.epochs(1))
    stage.fault = fault
    played += stage.epochs(4)
    stage.fault = None
    played += stage.epochs(1)
    turns = [epoch.turns["pchac"] for epoch in played]
    assert [len(turn.step.config.asleep) for turn in turns] == [1, 1, 1, 0, 0, 1]
    assert [turn.call.result for turn in turns] == ["answered", *[result] * 4, "answered"]


def test_a_refusal_before_any_answer_ends_the_run(stage):
    stage.fault = httpx.ConnectError("refused")
    list(stage.epochs(2))
    stage.fault = httpx.Response(401)
    with pytest.raises(RefusedError, match="needs a token"):
        list(stage.epochs(1))


def test_a_policy_that_joins_late_is_compared_over_its_own_epochs(stage):
    record = Record()
    stage.fault = httpx.ConnectError("refused")
    for epoch in stage.epochs(3):
        record.add(epoch)
    stage.fault = None
    (last,) = stage.epochs(1)
    record.add(last)

    standings = record.view().standings
    assert {name: each.epochs for name, each in standings.items()} == {"baseline": 4, "pchac": 4, "mine": 1}
    assert standings["pchac"].unanswered_epochs == 3
    own_w, baseline_w = (last.turns[name].step.outcome.kpis.power_w for name in ("mine", "baseline"))
    assert standings["mine"].energy_saved == pytest.approx(1 - own_w / baseline_w)


def test_a_silent_server_is_late():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = XappClient(f"127.0.0.1:{silent.getsockname()[1]}", timeout_s=0.05)
        with client, pytest.raises(LateError, match=r"within 0\.05 s"):
            client.decide({})


def test_memory_stays_flat(stage):
    record, exporter = Record(), Exporter(stage.world, "day")

    def bytes_after(epochs):
        for epoch in stage.epochs(epochs):
            record.add(epoch)
            exporter.add(epoch)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    bytes_after(1)  # loads the kernel, which is slow while traced
    tracemalloc.start()
    try:
        before, after = bytes_after(HISTORY_EPOCHS + 20), bytes_after(300)
    finally:
        tracemalloc.stop()
    assert after - before < 100_000  # keeping each epoch's figures would add 400,000
