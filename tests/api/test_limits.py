import json
from contextlib import closing

import psutil
import pytest

from a1_policies import ENERGY
from servers import SNAPSHOT, wait_for

BODY = json.dumps(SNAPSHOT).encode()
REQUEST = b"POST /decide HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n%b" % (len(BODY), BODY)


@pytest.fixture(scope="module")
def impatient(start_module_xapp):
    return start_module_xapp("--read-timeout", "1", "--keep-alive", "2")


def until_closed(connection):
    with connection, connection.makefile("rb") as stream:
        return stream.read()


@pytest.mark.parametrize("headers", [{}, {"content-length": "200000000"}], ids=["chunked", "announced"])
@pytest.mark.parametrize("call", [("POST", "/decide"), ("POST", "/decide/batch"), ("PUT", f"{ENERGY}/big")])
def test_a_200_mb_body_is_refused_and_not_kept(xapp, call, headers):
    process, sizes = psutil.Process(xapp.process.pid), []

    def body():
        for _ in range(200):
            sizes.append(process.memory_info().rss)
            yield b" " * 1_000_000

    reply = xapp.client.request(*call, content=body(), headers=headers)
    assert (reply.status_code, reply.json()["status"]) == (413, 413)
    assert max(sizes) - sizes[0] < 20e6


def test_a_large_body_is_refused_before_it_is_sent(xapp):
    with closing(xapp.send(b"POST /decide HTTP/1.1\r\ncontent-length: 200000000\r\n\r\n")) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_batch_has_a_limit(xapp):
    reply = xapp.client.post("/decide/batch", json={"requests": [SNAPSHOT] * 4097})
    assert reply.status_code == 422
    assert "at most 4096 items" in reply.json()["detail"]


def test_endless_headers_and_garbage_are_refused(xapp):
    assert until_closed(xapp.send(b"GET /sites HTTP/1.1\r\nx: " + b"a" * 65_520)).startswith(b"HTTP/1.1 431")
    assert b"application/problem+json" in until_closed(xapp.send(b"hello\r\n\r\n"))


def test_no_slow_client_keeps_its_connection(impatient):
    half_batch = REQUEST.replace(b"/decide", b"/decide/batch")[:-5]
    slow = [impatient.send(data) for data in (b"", REQUEST[:20], REQUEST[:-5], half_batch, REQUEST)]
    assert [until_closed(each)[9:12] for each in slow] == [b"", b"408", b"408", b"408", b"200"]
    assert impatient.metric("cran_xapp_http_requests_total", status="408") == 3


def test_a_client_that_never_reads_is_dropped(impatient):
    with closing(impatient.send(b"GET /openapi.json HTTP/1.1\r\n\r\n" * 500)) as connection:
        port, process = connection.getsockname()[1], psutil.Process(impatient.process.pid)

        def is_held():
            return any(each.raddr and each.raddr.port == port for each in process.net_connections())

        wait_for(is_held)
        wait_for(lambda: not is_held())


def test_pipelined_and_old_style_requests_are_answered_in_order(xapp):
    stream = REQUEST * 2 + b"GET /nowhere HTTP/1.1\r\n\r\n" + REQUEST.replace(b"HTTP/1.1", b"HTTP/1.0")
    replies = until_closed(xapp.send(stream)).split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"200", b"200", b"404", b"200"]
    assert b"connection: close" in until_closed(xapp.send(REQUEST.replace(b"HTTP/1.1", b"HTTP/1.0")))


def test_small_requests_overtake_a_long_batch(impatient):
    def batched():
        return impatient.metric("cran_xapp_decisions_total", policy="threshold")

    body = json.dumps({"requests": [SNAPSHOT | {"explain": True, "policy": "threshold"}] * 4096}).encode()
    with impatient.send(b"POST /decide/batch HTTP/1.1\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)):
        wait_for(batched)
        impatient.decide()
        impatient.decide(explain=True)
        assert batched() < 4096


def test_a_stop_answers_what_arrives_and_waits_for_no_slow_client(start_xapp):
    xapp = start_xapp("--read-timeout", "600", "--shutdown-timeout", "600")
    finishing, stuck, idle = (xapp.send(data) for data in (REQUEST[:-5], REQUEST[:-5], b""))
    xapp.decide()
    xapp.process.terminate()
    wait_for(lambda: xapp.events("stopping"))
    finishing.sendall(REQUEST[-5:])
    assert [until_closed(each)[9:12] for each in (finishing, stuck, idle)] == [b"200", b"408", b""]
    assert xapp.process.wait(20) == 0
