"""The commands of docs/going-live.md as they stand, and the promises of its client."""

import argparse
import json
import re
import runpy
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from commands import cran_xapp
from servers import free_port

ROOT = Path(__file__).parents[2]
WAKE, SLEEP = "TO_BE_NOT_ENERGY_SAVING", "TO_BE_ENERGY_SAVING"


def test_the_guide(tmp_path, start_xapp, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/going-live.md").read_text(), re.DOTALL))
    blocks = blocks.replace("\\\n", "").replace("8080", str(free_port())).replace("8091", str(free_port()))
    site, calibrate, replay, serve, ran, shadow, live = (shlex.split(line)[1:] for line in blocks.splitlines())
    cran_xapp(*site)
    cran_xapp(*calibrate)
    assert 15 < float(re.search(r"kWh \((\S+)%\)", cran_xapp(*replay).stdout)[1]) < 35
    # The example's meters have 2% of noise, and calibration finds the watts that the inventory rounds.
    assert float(re.search(r"off by (\S+)%", Path("report/index.html").read_text())[1]) < 2
    start_xapp(*serve[1:])

    with subprocess.Popen([sys.executable, *ran], stdout=subprocess.PIPE, text=True) as network:
        try:
            assert network.stdout.readline().startswith("Listening")
            printed = [subprocess.check_output([sys.executable, *args], text=True) for args in (shadow, live)]
            endless = [sys.executable, *live, "--epochs", "0"]
            with subprocess.Popen(endless, stdout=subprocess.PIPE, text=True) as client:
                assert client.stdout.readline().startswith("asleep: ['")
                client.send_signal(signal.SIGHUP)  # its terminal closes while cells sleep
        finally:
            network.terminate()
        patches = [line.split() for line in network.stdout]
    assert all(text.count("asleep: ['") == 3 for text in printed), printed
    # Nothing came from the shadow run: the first patches are the live run's waking of all 36 cells.
    assert [control for _, control in patches[:37]] == [WAKE] * 36 + [SLEEP]
    assert set(dict(patches).values()) == {WAKE}
    assert ["M1-A-L700", SLEEP] not in patches


def decision(wake=(), sleep=()):
    orders = [(ru, WAKE) for ru in wake] + [(ru, SLEEP) for ru in sleep]
    o1 = [{"id": ru, "patch": {"attributes": {"energySavingControl": control}}} for ru, control in orders]
    reply = {"o1": o1, "wake": wake, "sleep": sleep, "state": "s", "config": {"asleep": sleep}, "reasons": []}
    return httpx.Response(200, json=reply)


def patches_for(replies, broken_patch=None):
    """What the RAN is sent after the opening wake-up, with a `|` before each epoch."""
    urls = {"xapp": "http://127.0.0.1", "records": "http://127.0.0.1/", "o1": "http://127.0.0.1/{id}"}
    args = argparse.Namespace(
        **urls, site=None, live=True, epoch_s=0.001, wake_s=0, timeout_s=1, epochs=len(replies)
    )
    client, seen = runpy.run_path(str(ROOT / "examples/live_client.py"))["Client"](args), []

    def ran(request):
        if request.method == "GET":
            seen.append("|")
            return httpx.Response(200, json={"cells": [], "measured_at": None})
        awake = json.loads(request.content)["attributes"]["energySavingControl"] == WAKE
        seen.append(("wake " if awake else "sleep ") + request.url.path[1:])
        return httpx.Response(500 if len(seen) - 10 == broken_patch else 200)

    def xapp(request):
        if isinstance(reply := replies.pop(0), Exception):
            raise reply
        return reply

    client.ran = httpx.Client(transport=httpx.MockTransport(ran))
    client.xapp = httpx.Client(base_url=args.xapp, transport=httpx.MockTransport(xapp))
    client.run()
    return " ".join(seen[10:])


@pytest.mark.parametrize(
    "failure", [httpx.ReadTimeout("late"), httpx.Response(503), httpx.Response(200, text="<html>")]
)
def test_any_failure_of_the_xapp_wakes_every_cell(failure):
    assert patches_for([decision(sleep=["ru-1"]), failure, decision()]) == "| sleep ru-1 | wake ru-1 |"


def test_a_failed_wake_stops_the_sleeps_and_is_tried_again():
    replies = [decision(sleep=["ru-1"]), decision(["ru-1"], ["ru-2"]), decision()]
    assert patches_for(replies, broken_patch=4) == "| sleep ru-1 | wake ru-1 wake ru-1 |"
