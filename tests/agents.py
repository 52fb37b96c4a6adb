"""Real `cran-sim run` and `cran-sim demo` processes on loopback."""

import json
import os
import re
import subprocess
import sys

import httpx
from prometheus_client.parser import text_string_to_metric_families

from servers import START_TIMEOUT_S, wait_for


def cran_sim(*args, env=None):
    """Runs a command to its end, with its page on a free port."""
    return subprocess.run(
        [sys.executable, "-m", "cran_sim_agent", *map(str, args)],
        env=os.environ | {"CRAN_SIM_PORT": "0", "CRAN_SIM_INTERVAL": "0"} | (env or {}),
        capture_output=True,
        text=True,
        timeout=START_TIMEOUT_S,
    )


def result_of(*args, env=None):
    done = cran_sim(*args, "--json", env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Sim:
    """A command in the background, from its first epoch on. Has a `url`, a `client` and `process`."""

    def __init__(self, folder, *args, env=None, wait=True):
        self._out, self._err = folder / "sim.out", folder / "sim.err"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "cran_sim_agent", *map(str, args)],
                env=os.environ | {"CRAN_SIM_PORT": "0"} | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self.client = httpx.Client(timeout=60, trust_env=False)
        try:
            if wait:
                self.client.base_url = self.url = self.wait_to_say(r"Live page: (\S+)")[1]
                wait_for(lambda: self.client.get("/health").is_success)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def wait_to_say(self, pattern):
        def said():
            assert self.process.poll() is None, self.stderr
            return re.search(pattern, self.stderr)

        return wait_for(said, START_TIMEOUT_S)

    def metrics(self):
        """Keyed by name and label values, as in `("cran_sim_ru_asleep", "pchac", "ru-1")`."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        return {
            (each.name, *each.labels.values()): each.value for family in families for each in family.samples
        }
