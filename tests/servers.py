"""Real `cran-xapp serve` processes on loopback."""

import json
import os
import socket
import subprocess
import sys
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tools import require_tool

# The first start compiles the kernel.
START_TIMEOUT_S = 600
SNAPSHOT = {
    "ru_load": [0.21, 0.08, 0.33, 0.30, 0.12, 0.15, 0.11, 0.27, 0.19, 0.14],
    "connected": 180,
    "now": "2026-03-01T12:00:00Z",
}


def wait_for(condition, timeout_s=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Xapp:
    """Has `url`, `port`, an httpx `client` and its `process`. Its log and policy store are in `folder`."""

    def __init__(self, folder, *args, env=None, wait=True, verify=True):
        self.log_path = folder / "xapp.log"
        defaults = {"CRAN_XAPP_PORT": "0", "CRAN_XAPP_STORE": str(folder / "policies.sqlite")}
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "cran_xapp", "serve", *map(str, args)],
                env=os.environ | defaults | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.client = httpx.Client(timeout=60, trust_env=False, verify=verify)
        try:
            listening = wait_for(lambda: self._running() and self.events("listening"), START_TIMEOUT_S)[0]
            self.port = listening["port"]
            self.client.base_url = self.url = listening["url"].replace("0.0.0.0", "127.0.0.1")
            if wait:
                self.wait_until_ready()
        except BaseException:
            self.stop()
            raise

    def _running(self):
        assert self.process.poll() is None, self.log_path.read_text()
        return True

    def wait_until_ready(self):
        wait_for(
            lambda: self._running() and self.client.get("/ric/v1/health/ready").is_success, START_TIMEOUT_S
        )

    def events(self, name):
        lines = self.log_path.read_text().splitlines(keepends=True)
        entries = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]
        return [entry for entry in entries if entry["event"] == name]

    def decide(self, **fields):
        reply = self.client.post("/decide", json=SNAPSHOT | fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def send(self, data):
        """A new connection, on which these bytes are sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=20)
        connection.sendall(data)
        return connection

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.client.close()
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_nginx(launch, folder, site, port):
    uses = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{use}_temp_path {use};" for use in uses)
    main = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
    (folder / "nginx.conf").write_text(main)
    launch([require_tool("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "error.log"], port)


def self_signed(folder):
    """The paths of a certificate for 127.0.0.1 and of its key."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=xapp -addext subjectAltName=IP:127.0.0.1"
    command = [require_tool("openssl"), *request.split(), "-keyout", key, "-out", cert]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


def run_xapp(*args, stdin=b"", env=None):
    """A command that ends by itself."""
    command = [sys.executable, "-m", "cran_xapp", *map(str, args)]
    return subprocess.run(
        command, input=stdin, capture_output=True, env=os.environ | (env or {}), timeout=START_TIMEOUT_S
    )


def error_line(result):
    """The one line of a command that failed as it should."""
    (line,) = [line for line in result.stderr.decode().splitlines() if not line.startswith("{")]
    assert (result.returncode, result.stdout) == (2, b"")
    return line
