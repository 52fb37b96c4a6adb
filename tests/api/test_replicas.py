"""Two replicas behind nginx, sharing a Redis that keeps nothing on disk."""

import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from a1_policies import ALL, ENERGY, QUIET, keep, reasons
from servers import SNAPSHOT, free_port, listens, wait_for
from tools import require_tool

SHIPPED = Path(__file__).parents[2] / "services/nginx/xapp.conf"
PASSWORD = "hunter2"


@pytest.fixture
def launch():
    with ExitStack() as running:

        def start(command, port=None, **options):
            process = running.enter_context(subprocess.Popen([*map(str, command)], **options))
            running.callback(process.terminate)
            wait_for(lambda: port is None or listens(port))
            return process

        yield start


class Redis:
    def __init__(self, launch, folder):
        self.port, self._launch = free_port(), launch
        self.url = f"valkey://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self._command = [require_tool("redis-server", "valkey-server"), "--port", self.port, "--dir", folder]

    def start(self):
        options = ["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD]
        self.process = self._launch([*self._command, *options], self.port, stdout=subprocess.DEVNULL)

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
    folders = "".join(
        f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    main = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
    (tmp_path / "nginx.conf").write_text(main)
    launch([require_tool("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"], port)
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
    time.sleep(1)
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
    time.sleep(1)
    undisturbed = result(start_agent("--interval=0"))
    decided = replicas[0].metric("cran_xapp_decisions_total")
    agent = start_agent("--interval=0.04", "--timeout=20")
    wait_for(lambda: replicas[0].metric("cran_xapp_decisions_total") > decided + 10, 120)
    replicas[0].kill()
    redis.kill()
    assert front.put(f"{ENERGY}/refused", json=keep(ALL)).status_code == 503
    assert front.get(ENERGY).json() == ["hospital"]
    time.sleep(1)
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
