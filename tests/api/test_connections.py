"""Clients that hang up, half-close or pipeline, and bodies that are no plain JSON."""

import gzip
import json
import os
import socket
import struct
import sys

import pytest

from a1_policies import ENERGY, keep
from cran_xapp.control import messages
from cran_xapp.errors import InputError
from cran_xapp.oran.kpm import KpmRequest
from servers import SNAPSHOT, wait_for

SLOW_BATCH = {"requests": [SNAPSHOT | {"explain": True}] * 4096}
JUNK = {f"k{at:x}": 7 for at in range(60_000)}
FAULT = """
from cran_xapp.api.service import Service
Service.intent = lambda *_: print("ran", flush=True) or 1 / 0
"""


@pytest.fixture(scope="module")
def own_xapp(start_module_xapp):
    return start_module_xapp()


def request(method, path, message):
    body = json.dumps(message).encode()
    return f"{method} {path} HTTP/1.1\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def errors(xapp):
    return [
        line for line in xapp.log_path.read_text().splitlines() if "Traceback" in line or '"error"' in line
    ]


@pytest.mark.parametrize("hang_up", [socket.socket.close, reset])
def test_the_work_of_callers_who_hung_up_is_dropped(own_xapp, hang_up):
    def dropped():
        return own_xapp.metric("cran_xapp_http_requests_total", route="/decide/batch", status="499")

    decided, before = own_xapp.metric("cran_xapp_decisions_total"), dropped()
    callers = [own_xapp.send(request("POST", "/decide/batch", SLOW_BATCH)) for _ in range(4)]
    wait_for(lambda: own_xapp.metric("cran_xapp_decisions_total") > decided)
    for caller in callers:
        hang_up(caller)
    wait_for(lambda: dropped() == before + 4)
    # Two were under way and two waited. This one gets a thread before any could have run to its end.
    assert own_xapp.client.post("/decide/batch", json={"requests": [SNAPSHOT]}).is_success
    assert own_xapp.metric("cran_xapp_decisions_total") - decided < 4096
    assert errors(own_xapp) == []


def test_a_reset_in_a_pipeline_is_no_error(own_xapp):
    def answered():
        return own_xapp.metric("cran_xapp_http_requests_total", route="/decide/batch")

    decided, before = own_xapp.metric("cran_xapp_decisions_total"), answered()
    batch = request("POST", "/decide/batch", {"requests": SLOW_BATCH["requests"][:1000]})
    caller = own_xapp.send(batch + request("POST", "/decide", SNAPSHOT) * 3)
    wait_for(lambda: own_xapp.metric("cran_xapp_decisions_total") > decided)
    reset(caller)
    wait_for(lambda: answered() > before)
    assert errors(own_xapp) == []


def test_a_client_that_half_closes_gets_every_reply(own_xapp):
    batch = request("POST", "/decide/batch", {"requests": SLOW_BATCH["requests"][:100]})
    put, delete = (request(method, f"{ENERGY}/half", keep([1])) for method in ("PUT", "DELETE"))
    for stream, statuses in {put: [201], batch + delete + batch: [200, 204, 200], put[:-5]: []}.items():
        with own_xapp.send(stream) as connection, connection.makefile("rb") as replies:
            connection.shutdown(socket.SHUT_WR)
            before, *each = replies.read().split(b"HTTP/1.1 ")
        assert (before, [int(reply[:3]) for reply in each]) == (b"", statuses)
        assert all(json.loads(reply.partition(b"\r\n\r\n")[2] or "1") for reply in each)
    assert errors(own_xapp) == []


@pytest.mark.parametrize(
    "call", [("POST", "/decide"), ("POST", "/decide/batch"), ("PUT", f"{ENERGY}/zipped")]
)
def test_a_compressed_body_is_called_so(xapp, call):
    body = gzip.compress(json.dumps(SNAPSHOT).encode())
    announced = xapp.client.request(*call, content=body, headers={"content-encoding": "gzip"})
    assert (announced.status_code, announced.headers["accept-encoding"]) == (415, "identity")
    assert "compressed with gzip" in xapp.client.request(*call, content=body).json()["detail"]


def test_a_fault_in_a_small_decision_is_logged_and_not_run_again(start_xapp, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULT)
    xapp = start_xapp(env={"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    reply = xapp.client.post("/decide", json=SNAPSHOT)
    assert (reply.status_code, reply.json()["detail"]) == (500, "the service failed; its log has the cause")
    log = xapp.log_path.read_text()
    assert (log.splitlines().count("ran"), log.count("ZeroDivisionError")) == (1, 1)
    assert xapp.metric("cran_xapp_http_requests_total", route="/decide", status="500") == 1


@pytest.mark.parametrize(
    ("shape", "message", "field"),
    [
        (messages.DecideRequest, JUNK | SNAPSHOT, "k0"),
        (messages.DecideRequest, SNAPSHOT | {"current": JUNK}, "current.k0"),
        (
            messages.DecideRequest,
            SNAPSHOT | {"ru_load": dict.fromkeys(map(str, range(99)), 0) | JUNK},
            "ru_load.k0",
        ),
        (KpmRequest, {"cells": [{"id": "a", "measurements": JUNK}, JUNK]}, "cells[1].k0"),
    ],
)
def test_a_body_of_wrong_keys_is_refused_without_listing_them_all(shape, message, field):
    with pytest.raises(InputError) as refusal:
        messages.parse(shape, json.dumps(message).encode())
    assert refusal.value.field == field
    assert refusal.value.__context__.error_count() < 100
