"""Real `cran-sim ran`, `cran-xapp run` and Prometheus processes on loopback."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from servers import START_TIMEOUT_S, free_port, wait_for
from tools import require_tool

CES, CELL = "/o1/NRCellCU={id}/CESManagementFunction=1", "/o1/NRCellDU={id}"
QUERIES = {
    "time": "ran_period_end_timestamp_seconds",
    "RRU.PrbTotDl": "ran_prb_dl_percent",
    "RRU.PrbTotUl": "ran_prb_ul_percent",
    "RRC.ConnMean": "ran_connected_users",
    "dl_mbps": "ran_dl_mbps",
}


class _Command:
    def __init__(self, log, module, *args, env=None):
        self._log = log
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, *map(str, args)],
                env=os.environ | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return self._log.read_text()

    def until(self, condition, timeout_s=60):
        def met():
            has_ended = self.process.poll() is not None
            value = condition()
            assert value or not has_ended, self.output
            return value

        return wait_for(met, timeout_s)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Ran(_Command):
    """Its time stands still until `step`, unless it is given an `--interval`."""

    earlier_orders = 0

    def __init__(self, folder, *args, verify=True, env=None):
        options = "--port", 0, "--interval", 0, *args
        super().__init__(folder / "ran.log", "cran_sim_agent", "ran", *options, env=env)
        self.client = httpx.Client(timeout=60, trust_env=False, verify=verify)
        try:
            self.url = self.client.base_url = self.until(
                lambda: re.search(r"on (http\S+)\n", self.output), START_TIMEOUT_S
            )[1]
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def step(self, seconds=900):
        self.client.put("/clock", json={"seconds": seconds}).raise_for_status()

    def fail(self, **faults):
        self.client.put("/faults", json=faults).raise_for_status()

    def summary(self):
        return self.client.get("/summary").json()

    def off(self):
        return set(self.summary()["off"])

    def orders(self):
        return [(each["cell"], each["action"]) for each in self.summary()["orders"][self.earlier_orders :]]

    def patch(self, path, cell, object_id, **attributes):
        body = json.dumps({"id": object_id, "attributes": attributes})
        headers = {"content-type": "application/merge-patch+json"}
        return self.client.patch(path.format(id=cell), content=body, headers=headers)

    def lock(self, cell, state="LOCKED"):
        """As someone else would."""
        self.patch(CELL, cell, cell, administrativeState=state).raise_for_status()


class Link(_Command):
    """`cran-xapp run`, with its journal and record in `state`."""

    def __init__(self, state, *args, env=None):
        state.mkdir(exist_ok=True)
        self.state, self._record = state, "record" if "--live" in args else "shadow"
        self._earlier = len(self.lines(self._record))
        options = "--state", state, "--metrics-port", 0, *args
        super().__init__(state / "run.log", "cran_xapp", "run", *options, env=env)

    def lines(self, name):
        path = self.state / f"{name}.jsonl"
        lines = path.read_text().splitlines(keepends=True) if path.is_file() else []
        return [json.loads(line) for line in lines if line.endswith("}\n")]

    def events(self, name):
        return [line for line in self.lines(self._record)[self._earlier :] if line["event"] == name]

    def wait(self, name, count=1):
        """The last of its events, once there are this many."""
        self.until(lambda: self.events("start"), START_TIMEOUT_S)
        return self.until(lambda: self.events(name)[count - 1 :])[-1]

    def round(self, ran):
        """Plays the next epoch, and returns its decision once that is applied."""
        done = len(self.events("applied"))
        ran.step()
        self.wait("applied", done + 1)
        return self.events("decision")[-1]

    def slept(self):
        """The cells that its first decision put to sleep."""
        self.wait("applied")
        cells = self.events("decision")[0]["sleep"]
        assert len(cells) > 2
        return cells

    def journalled(self):
        return [
            (line["cell"], line["step"])
            for line in self.lines("journal")
            if line["step"] in ("sleep", "wake")
        ]

    @property
    def metrics_url(self):
        return "http://127.0.0.1:" + self.until(lambda: re.search(r"on port (\d+)", self.output))[1]

    def metrics_page(self):
        return httpx.get(self.metrics_url, trust_env=False, verify=False).text

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.metrics_page())
        samples = [each for family in families for each in family.samples if each.name == f"cran_link_{name}"]
        return sum(each.value for each in samples if labels.items() <= each.labels.items())


@contextmanager
def prometheus_of(ran, folder):
    """Gives the options that make it a run's source."""
    target, port = {"targets": [httpx.URL(ran.url).netloc.decode()]}, free_port()
    job = {"job_name": "ran", "scrape_interval": "200ms", "static_configs": [target]}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    options = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"]
    command, url = [require_tool("prometheus"), *options], f"http://127.0.0.1:{port}"

    def scraped():
        with suppress(httpx.TransportError, ValueError):  # while it starts
            reply = httpx.get(f"{url}/api/v1/query", params={"query": QUERIES["time"]}, trust_env=False)
            return reply.json()["data"]["result"]

    with subprocess.Popen(
        [*command, f"--web.listen-address=127.0.0.1:{port}"], stderr=subprocess.DEVNULL
    ) as process:
        try:
            wait_for(scraped, 120)
            yield ["--prometheus", url, *(f"--query={name}={query}" for name, query in QUERIES.items())]
        finally:
            process.kill()
