import json
import socket
import sqlite3
import time
from contextlib import closing

import httpx
import psutil
import pytest
import typer.main

from a1_policies import ENERGY, keep
from cran_xapp.cli.main import app
from servers import SNAPSHOT, error_line, listens, run_xapp, wait_for


def test_every_option_is_a_variable():
    options = typer.main.get_command(app).commands["serve"].params
    assert [each.envvar for each in options] == [f"CRAN_XAPP_{each.name.upper()}" for each in options]


def test_logs_are_json_and_quiet(xapp):
    xapp.decide()
    events = [json.loads(line)["event"] for line in xapp.log_path.read_text().splitlines()]
    assert events[:2] == ["listening", "ready"]
    assert "request" not in events


def test_metrics_count_requests_decisions_and_interventions(xapp):
    series = [
        ("cran_xapp_http_requests_total", {"route": "/decide", "status": "200"}, 2),
        ("cran_xapp_http_requests_total", {"route": "/decide", "status": "404"}, 1),
        ("cran_xapp_http_requests_total", {"route": "/A1-P/v2/policytypes/{policyTypeId}"}, 1),
        ("cran_xapp_decisions_total", {"site": "reference", "policy": "threshold"}, 5),
        ("cran_xapp_decision_duration_seconds_count", {"policy": "threshold"}, 2),
        ("cran_xapp_guard_interventions_total", {"code": "stale_telemetry"}, 4),
        ("cran_xapp_fallbacks_total", {"policy": "threshold", "code": "stale_telemetry"}, 4),
    ]
    before, started = [xapp.metric(name, **labels) for name, labels, _ in series], time.time()
    stale = {"policy": "threshold", "measured_at": "2026-03-01T11:00:00Z"}
    xapp.decide(policy="threshold")
    xapp.decide(**stale)
    xapp.client.post("/decide/batch", json={"requests": [SNAPSHOT | stale] * 3})
    xapp.client.post("/decide", json=SNAPSHOT | {"policy": "callers-text"})
    xapp.client.get("/A1-P/v2/policytypes/callers-text")
    for (name, labels, step), old in zip(series, before, strict=True):
        assert xapp.metric(name, **labels) - old == step, name
    assert xapp.metric("cran_xapp_last_decision_timestamp_seconds", site="reference") >= started
    exposition = xapp.client.get("/ric/v1/metrics").text
    assert 'le="5e-05"' in exposition
    assert "callers-text" not in exposition


def test_workers_share_totals_and_policies_and_clean_up(start_xapp, tmp_path):
    xapp = start_xapp("--workers", "2", env={"TMPDIR": str(tmp_path)})
    assert xapp.client.put(f"{ENERGY}/all", json=keep(range(10))).status_code == 201
    workers = [psutil.Process(event["pid"]) for event in wait_for(lambda: xapp.events("ready")[1:])]
    workers.append(psutil.Process(xapp.events("ready")[0]["pid"]))
    with httpx.Client(base_url=xapp.url, headers={"connection": "close"}, trust_env=False) as client:
        for paused in workers:
            paused.suspend()
            try:
                assert client.get(ENERGY).json() == ["all"]  # a read brings its worker up to date
                for _ in range(5):
                    assert client.post("/decide", json=SNAPSHOT).json()["config"]["asleep"] == []
            finally:
                paused.resume()
    assert xapp.metric("cran_xapp_decisions_total") == 10
    assert len(list(tmp_path.glob("cran-xapp-*"))) == 1
    assert xapp.stop() == 0
    assert not list(tmp_path.glob("cran-xapp-*"))
    assert not any(worker.is_running() for worker in workers)


def test_workers_follow_a_killed_supervisor(start_xapp, tmp_path):
    xapp = start_xapp("--workers", "2", env={"TMPDIR": str(tmp_path)})
    xapp.kill()
    wait_for(lambda: not listens(xapp.port))
    assert not list(tmp_path.glob("cran-xapp-*"))


def test_a_taken_port_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = error_line(run_xapp("serve", "--port", taken.getsockname()[1]))
    assert "already in use; choose another --host or --port" in line


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--site", "text"], "nme: unknown field; did you mean name"),
        (["--site", "site", "--site", "site"], "two site files are named a"),
        (["--site", "site", "--site", "site", "--workers=2"], "two site files are named a"),
        (["--tls-cert", "text"], "PEM certificate"),
        (["--token-file", "empty"], "one word"),
        (["--store", "text"], "not a database"),
        (["--store", "foreign"], "another program's database"),
        (["--store=redis://:hunter2@127.0.0.1/prod"], "ends in a database's number"),
        (["--store=mysql://u:hunter2@localhost"], "redis://"),
    ],
)
def test_a_bad_start_names_its_cause(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    for name, text in {"text": "nme: a", "site": "name: a\nextends: reference", "empty": "\n"}.items():
        (tmp_path / name).write_text(text)
    with closing(sqlite3.connect("foreign")) as db:
        db.execute("CREATE TABLE mine (x)")
    result = run_xapp("serve", "--port=0", *options)
    assert result.returncode == 2
    assert cause.encode() in result.stderr
    assert b"Traceback" not in result.stderr
    assert b"hunter2" not in result.stderr
    assert (tmp_path / "text").read_text() == "nme: a"


def test_a_first_start_is_alive_while_it_compiles_and_can_be_stopped(start_xapp, tmp_path):
    xapp = start_xapp(env={"NUMBA_CACHE_DIR": str(tmp_path)}, wait=False)
    assert xapp.client.get("/ric/v1/health/alive").status_code == 200
    assert xapp.client.get("/ric/v1/health/ready").status_code == 503
    assert xapp.stop() == 0
    assert not xapp.events("ready")
