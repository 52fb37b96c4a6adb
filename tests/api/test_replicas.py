"""Two replicas behind nginx, sharing a Redis that keeps nothing on disk."""

import json
import re
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import redis as redis_py

from a1_policies import ALL, ENERGY, QUIET, keep, reasons
from cran_xapp.api.a1.redis_store import RedisStore
from cran_xapp.api.a1.store import StoreDownError
from servers import SNAPSHOT, free_port, listens, self_signed, start_nginx, wait_for
from tools import require_tool

SHIPPED = Path(__file__).parents[2] / "services/nginx/xapp.conf"
PASSWORD = "hunter2"


class Redis:
    def __init__(self, launch, folder):
        self.port, self._launch = free_port(), launch
        self.url = f"valkey://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self._command = [require_tool("redis-server", "valkey-server"), "--port", self.port, "--dir", folder]

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD, *more]
        self.process = self._launch([*self._command, *options], self.port, stdout=subprocess.DEVNULL)

    def run(self, *command):
        with redis_py.Redis("127.0.0.1", self.port, password=PASSWORD) as client:
            return client.execute_command(*command)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def redis(launch, tmp_path):
    return Redis(launch, tmp_path)


@pytest.fixture
def replicas(redis, start_xapp):
    redis.start()
    replicas = [start_xapp("--store", redis.url, wait=False) for _ in range(2)]
    for replica in replicas:
        replica.wait_until_ready()
    return replicas


@pytest.fixture
def front(replicas, launch, tmp_path):
    port, site = free_port(), SHIPPED.read_text()
    for old, new in {8080: port, 8081: replicas[0].port, 8082: replicas[1].port}.items():
        site = site.replace(f"127.0.0.1:{old};", f"127.0.0.1:{new};")
    start_nginx(launch, tmp_path, site, port)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30, trust_env=False) as client:
        yield client


def load_while_stopping(ask, xapp):
    """All that `ask` returns in 8 threads, from before a SIGTERM until after the exit."""
    results, stopped = [], threading.Event()

    def load():
        while not stopped.is_set():
            results.append(ask())

    with ThreadPoolExecutor(8) as pool:
        loads = [pool.submit(load) for _ in range(8)]
        try:
            wait_for(lambda: xapp.metric("cran_xapp_decisions_total") > 100)
            assert xapp.stop() == 0
        finally:
            stopped.set()
    assert [each.exception() for each in loads] == [None] * 8
    return results


def test_replicas_agree_and_a_stopped_one_loses_no_request(replicas, front, tmp_path):
    assert front.put(f"{ENERGY}/hospital", json=keep([1, 4])).status_code == 201
    wait_for(lambda: all("a1_policy" in reasons(replica.decide()) for replica in replicas))
    first, second = (replica.decide() for replica in replicas)
    assert first == second
    assert "hospital" in reasons(first)["a1_policy"]
    replies = load_while_stopping(lambda: front.post("/decide", json=SNAPSHOT), replicas[0])
    assert [reply.text for reply in replies if reply.json() != first] == []
    # nginx would have hidden a lost request by sending it again.
    failures = (tmp_path / "error.log").read_text().splitlines()
    assert [line for line in failures if "while reading" in line or "while sending" in line] == []


def test_the_agent_and_the_policies_outlive_a_replica_and_redis(replicas, redis, front, launch, start_xapp):
    def start_agent(*options):
        run = [
            "run",
            "--url",
            front.base_url,
            "--policy=pchac",
            "--epochs=96",
            "--port=0",
            "--json",
            *options,
        ]
        return launch([sys.executable, "-m", "cran_sim_agent", *run], stdout=subprocess.PIPE)

    def result(agent):
        return json.loads(agent.communicate(timeout=600)[0])["policies"]

    assert front.put(f"{ENERGY}/hospital", json=keep([1, 4])).status_code == 201
    wait_for(lambda: all("a1_policy" in reasons(replica.decide()) for replica in replicas))
    undisturbed = result(start_agent("--interval=0"))
    decided = replicas[0].metric("cran_xapp_decisions_total")
    agent = start_agent("--interval=0.04", "--timeout=20")
    wait_for(lambda: replicas[0].metric("cran_xapp_decisions_total") > decided + 10, 120)
    replicas[0].kill()
    redis.kill()
    assert front.put(f"{ENERGY}/refused", json=keep(ALL)).status_code == 503
    assert front.get(ENERGY).json() == ["hospital"]
    wait_for(lambda: replicas[1].metric("cran_xapp_store_up") == 0)
    redis.start()
    assert result(agent) == undisturbed
    assert undisturbed["pchac"]["unanswered_epochs"] == 0
    assert undisturbed["pchac"]["sla_met"] > undisturbed["baseline"]["sla_met"] + 0.1

    wait_for(lambda: replicas[1].events("store_restored"))
    replicas[1].kill()
    assert start_xapp("--store", redis.url).client.get(f"{ENERGY}/hospital").json() == keep([1, 4])
    assert PASSWORD not in replicas[1].log_path.read_text()


def test_a_replica_waits_for_its_store_once_and_never_again(redis, start_xapp):
    xapp = start_xapp("--store", redis.url, wait=False)
    assert xapp.client.get("/ric/v1/health/alive").status_code == 200
    assert xapp.client.get("/ric/v1/health/ready").status_code == 503
    assert "policy store" in xapp.client.post("/decide", json=SNAPSHOT).json()["detail"]
    redis.start()
    xapp.wait_until_ready()
    xapp.client.put(f"{ENERGY}/all", json=keep(ALL))
    redis.process.send_signal(signal.SIGSTOP)
    try:
        assert xapp.client.delete(f"{ENERGY}/all").status_code == 503
        assert xapp.decide(**QUIET)["config"]["asleep"] == []
        assert xapp.client.get("/ric/v1/health/ready").status_code == 200
    finally:
        redis.kill()


@contextmanager
def losing_replies_to_exec(port):
    """The port of a relay to Redis, through which a transaction commits but is never acknowledged."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
                peers, committed = {self.request: upstream, upstream: self.request}, False
                while data := (source := select.select(peers, [], [])[0][0]).recv(1 << 16):
                    committed |= b"EXEC" in data
                    if source is self.request or not committed:
                        peers[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


def test_a_write_that_times_out_gets_503_whether_or_not_it_landed(redis, start_xapp):
    redis.start()
    with losing_replies_to_exec(redis.port) as port:
        xapp = start_xapp("--store", redis.url.replace(str(redis.port), str(port)))
        assert xapp.client.put(f"{ENERGY}/late", json=keep([1])).status_code == 503
        wait_for(lambda: xapp.client.get(ENERGY).json() == ["late"])
        assert xapp.client.delete(f"{ENERGY}/late").status_code == 503
        wait_for(lambda: xapp.events("a1_forbid_removed"))
        redis.run("CLIENT", "PAUSE", 600_000, "WRITE")
        paused = xapp.client.put(f"{ENERGY}/paused", json=keep([1]))
        assert (paused.status_code, "Timeout" in paused.json()["detail"]) == (503, True)
        redis.kill()


def test_redis_says_why_it_cannot_be_used(redis, tmp_path):
    (cert, key), port = self_signed(tmp_path), free_port()
    redis.start(
        "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no"
    )
    secure = f"rediss://:{PASSWORD}@127.0.0.1:{port}/0"
    wait_for(lambda: listens(port))
    assert RedisStore(f"{secure}?ssl_ca_certs={cert}").write(None, {"revision": "r"})
    redis.run("CONFIG", "SET", "maxmemory", 1)
    for url, cause in {
        secure: "self.signed certificate.*ssl_ca_certs=FILE",
        redis.url.replace(PASSWORD, "mistyped"): "invalid username-password pair",
        redis.url.replace("/0", "/99"): "DB index is out of range",
        redis.url: "maxmemory",
    }.items():
        with pytest.raises(StoreDownError, match=cause) as trouble:
            RedisStore(url).write("r", {"revision": "private"})
        assert not re.search(f"{PASSWORD}|mistyped|private", str(trouble.value))
