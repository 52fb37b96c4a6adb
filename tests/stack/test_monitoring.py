"""The shipped Prometheus configuration, alerts and dashboards, against a real Prometheus."""

import json
import math
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from ruamel.yaml import YAML

from agents import Sim
from links import CES, Link, Ran
from servers import free_port, wait_for
from tools import require_tool

ROOT = Path(__file__).parents[2]
PROMETHEUS, GRAFANA = ROOT / "services/prometheus", ROOT / "services/grafana"
DASHBOARDS = {path.name: json.loads(path.read_text()) for path in sorted(GRAFANA.glob("dashboards/*.json"))}
PANELS = [panel for board in DASHBOARDS.values() for panel in board["panels"] if panel["type"] != "row"]
VARIABLES = {"$__rate_interval": "1m", "$__range": "10m", "$policy": "pchac"}


def promtool(*args, stdin=None):
    done = subprocess.run([require_tool("promtool"), *args], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def agent(xapp, tmp_path_factory):
    with Sim(tmp_path_factory.mktemp("agent"), "run", "--url", xapp.url, "--interval", 0.2) as sim:
        yield sim


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    folder = tmp_path_factory.mktemp("link")
    with Ran(folder, "--site", "reference") as ran:
        options = "--records", f"{ran.url}/records", "--o1", ran.url + CES, "--clock", f"{ran.url}/clock"
        with Link(folder / "state", *options, "--live") as running:
            running.wait("applied")
            yield running


@pytest.fixture(scope="module")
def prometheus(xapp, agent, link, tmp_path_factory):
    """Gives a function from PromQL to series. Only the targets' addresses differ from Compose."""
    program, folder, port = require_tool("prometheus"), tmp_path_factory.mktemp("prometheus"), free_port()
    config = Path(shutil.copytree(PROMETHEUS, folder / "config"), "prometheus.yml")
    text = config.read_text()
    for name, url in (("xapp:8080", xapp.url), ("agent:8090", agent.url), ("link:9091", link.metrics_url)):
        assert name in text
        text = text.replace(name, httpx.URL(url).netloc.decode())
    config.write_text(text)
    options = [f"--config.file={config}", f"--storage.tsdb.path={folder}/data"]
    command = [program, *options, f"--web.listen-address=127.0.0.1:{port}"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False)

    def query(expr):
        reply = client.get("/query", params={"query": expr})
        assert reply.is_success, reply.text
        return reply.json()["data"]["result"]

    def scraped():
        with suppress(httpx.TransportError, AssertionError):  # while it starts
            return len(query("sum_over_time(up[1m]) >= 3")) == 3

    with client, subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(scraped, 120)
            yield query
        finally:
            process.kill()


@pytest.fixture
def pages(xapp, agent, link):
    return [xapp.client.get("/metrics").text, agent.client.get("/metrics").text, link.metrics_page()]


def test_promtool_accepts_the_configuration():
    assert "12 rules found" in promtool("check", "config", PROMETHEUS / "prometheus.yml")


def test_each_alert_fires():
    cases = Path(__file__).with_name("alerts_test.yml")
    assert "SUCCESS" in promtool("test", "rules", cases)
    for alert in re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text()):
        assert f"alertname: {alert}" in cases.read_text()


def test_promtool_accepts_the_metrics_pages(pages):
    for page in pages:
        assert promtool("check", "metrics", stdin=page) == ""


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_query_of_a_panel_returns_data(prometheus, panel):
    assert panel["fieldConfig"]["defaults"]["unit"]
    for target in panel["targets"]:
        series = prometheus(re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], target["expr"]))
        assert any(math.isfinite(float(each["value"][1])) for each in series), target["expr"]
        for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
            assert all(label in each["metric"] for each in series)


def test_alerts_and_dashboards_name_only_metrics_that_exist(prometheus):
    """A fallback such as `or vector(0)` would hide a misspelt name from the test above."""
    text = (PROMETHEUS / "alerts.yml").read_text() + json.dumps(DASHBOARDS)
    assert [
        name for name in set(re.findall(r"cran_(?:sim|xapp|link)_\w+", text)) if not prometheus(name)
    ] == []


def test_every_metric_is_documented(pages):
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [
        name for name in re.findall(r"# TYPE (cran_\w+)", "".join(pages)) if f"`{name}`" not in manual
    ] == []


def test_the_committed_dashboards_are_the_generated_ones(tmp_path):
    subprocess.run([sys.executable, GRAFANA / "generate.py", tmp_path], check=True)
    generated = {path.name: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    assert generated == DASHBOARDS, "run python services/grafana/generate.py"


def test_dashboards_start_on_the_provisioned_datasource():
    (source,) = YAML().load(GRAFANA / "provisioning/datasources/prometheus.yml")["datasources"]
    scrape_interval = YAML().load(PROMETHEUS / "prometheus.yml")["global"]["scrape_interval"]
    assert source["jsonData"]["timeInterval"] == scrape_interval
    for board in DASHBOARDS.values():
        assert board["templating"]["list"][0]["current"]["value"] == source["uid"]
