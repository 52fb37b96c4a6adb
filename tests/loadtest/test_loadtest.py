import json
import ssl
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

from commands import cran_sim
from cran_sim_agent.loadtest.generator import Load, Samples, Target, generate
from cran_sim_agent.loadtest.results import summarise
from cran_sim_agent.palette import colour
from servers import free_port

SHORT = ("--duration", 0.5, "--warm-up", 0, "--bodies", 24)


@contextmanager
def stand_in(behave):
    """A server on loopback. `behave` gets the number of a request, and gives its status."""
    numbers, bodies = count(), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            if status := behave(next(numbers)):
                self.send_response(status)
                self.send_header("Server-Timing", "proxy;dur=9, decide;dur=0.25")
                self.end_headers()
                self.wfile.write(b'{"config": {}}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/decide"
            yield Target(url, {}, ssl.create_default_context(), False), bodies
        finally:
            server.shutdown()


def measure(behave, timeout_s=30, connections=1):
    load = Load(100, connections, 0.4, 0, timeout_s)
    with stand_in(behave) as (target, bodies):
        return summarise("p", [b"1", b"2"], load, generate(target, [b"1", b"2"], load, 10)), bodies


def test_a_stall_shows_in_every_request_that_it_held_up():
    result, bodies = measure(lambda number: time.sleep(0.5 * (number == 0)) or 200)
    assert Counter(bodies) == {b"1": 20, b"2": 20}
    # Timed from sending, one request in forty would have been slow. The median one was due at 0.2 s.
    assert result.round_trip_ms["p50"] >= 290
    assert result.over_budget_fraction == 1
    assert result.server_ms["max"] == 0.25
    assert any("connections were busy" in warning for warning in result.warnings)


def test_errors_count_against_the_budget():
    result, _ = measure(lambda number: {0: 503, 1: None, 2: 302}.get(number % 10, 200))
    assert result.errors_by_kind == {"HTTP 503": 4, "connection failed": 4, "HTTP 302": 4}
    assert result.over_budget_fraction >= 0.3
    assert not result.meets(99)


def test_timeouts_stay_in_the_percentiles():
    over = threading.Event()
    result, _ = measure(lambda _: over.wait(60) and None, timeout_s=0.05, connections=4)
    over.set()
    assert result.errors == result.requests == 40
    assert result.round_trip_ms["p50"] >= 50


@pytest.mark.parametrize(
    ("busy_s", "lag_ms", "limited"), [(0.3, 0.1, False), (0.95, 0.1, True), (0.3, 400, True)]
)
def test_percentiles_and_the_generators_own_limit(busy_s, lag_ms, limited):
    samples = Samples(requests=1000, over_budget=10, elapsed_s=1, busy_s=busy_s)
    samples.latency_ms.extend(range(1, 1001))
    samples.timer_lag_ms.extend([lag_ms] * 1000)
    result = summarise("p", [b""], Load(1000, 16, 1, 0, 5), samples)
    assert result.round_trip_ms == {"p50": 500, "p95": 950, "p99": 990, "p99.9": 999, "max": 1000}
    assert result.generator_was_bottleneck is limited
    assert (result.meets(99), result.meets(99.9)) == (True, False)


def test_every_policy_of_a_real_xapp(xapp, tmp_path):
    plot = tmp_path / "latency.html"
    args = ("--rate", 100, "--budget-ms", 5000, "--plot", plot, "--json")
    report = json.loads(cran_sim("loadtest", "--url", xapp.url, *SHORT, *args).stdout)
    offered = [policy["name"] for policy in xapp.client.get("/policies").json()["policies"]]
    assert [result["policy"] for result in report["results"]] == offered
    assert report["budget_met"] is True
    for result in report["results"]:
        assert (result["requests"], result["errors"], result["distinct_bodies"]) == (50, 0, 24)
        assert 0 < result["server_ms"]["p50"] < result["round_trip_ms"]["p50"]
    page = plot.read_text("utf-8")
    assert colour("pchac") in page
    assert "<script src" not in page


def test_a_missed_budget_fails_and_a_token_is_sent(start_xapp):
    args = (
        "loadtest",
        "--url",
        start_xapp("--token", "secret").url,
        *SHORT,
        "--policy",
        "pchac",
        "--saturate",
    )
    assert "needs a token" in cran_sim(*args, status=2).stderr
    done = cran_sim(*args, "--token", "secret", "--budget-ms", 0.001, status=1)
    assert done.stdout.split("pchac")[1].split()[7:9] == ["0", "100.00%"]  # errors, and over budget
    assert "missed the budget of 0.001 ms at p99: pchac" in done.stderr


def test_an_xapp_that_is_down_is_one_line(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    error = cran_sim("loadtest", "--url", url, "--plot", tmp_path / "plot.html", status=2).stderr
    assert error.startswith(f"error: cannot reach {url}")
    assert not list(tmp_path.iterdir())
