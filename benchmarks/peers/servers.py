"""Starts each server on loopback and on one core, and measures it with wrk from another."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from cran_xapp.errors import CranError

HERE = Path(__file__).parent
HOST = "127.0.0.1"
START_TIMEOUT_S = 600  # the first start of cran-xapp compiles its kernel
STILL_STARTING = (404, 408, 503)  # no route yet, no worker yet, not warm yet
# Nothing reports usage, and no library starts a pool of threads.
QUIET = {
    "ORT_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}

Launch = tuple[list[str | Path], dict[str, str]]  # a command and its environment, with {port} to fill in


def ours(*options: str) -> Launch:
    command = [sys.executable, "-m", "cran_xapp", "serve", "--port={port}", "--store=policies.sqlite"]
    return [*command, *options], {}


def mosec(programs: Path, batch: int) -> Launch:
    options = ["--address", HOST, "--port", "{port}", "--log-level", "warning"]
    return [programs / "python", HERE / "apps/mosec_app.py", *options], {"BENCH_BATCH": str(batch)}


def mlserver(programs: Path) -> Launch:
    """Its fastest settings for one core: inference in the server's process, no access log, no gzip."""
    settings = {
        "HOST": HOST,
        "HTTP_PORT": "{port}",
        "GRPC_PORT": "0",
        "METRICS_PORT": "0",
        "PARALLEL_WORKERS": "0",
        "DEBUG": "false",
        "GZIP_ENABLED": "false",
    }
    return [programs / "mlserver", "start", HERE / "apps"], {f"MLSERVER_{k}": v for k, v in settings.items()}


def fastapi(programs: Path) -> Launch:
    options = ["--app-dir", HERE / "apps", "--host", HOST, "--port", "{port}"]
    return [programs / "uvicorn", "fastapi_app:app", *options], {}


class Server:
    """Ready, for ours and the peers alike, is the first good answer to `probe`."""

    def __init__(self, name: str, launch: Launch, folder: Path, core: int, probe: bytes) -> None:
        self.name, self._launch, self._folder, self._core, self._probe = name, launch, folder, core, probe
        self._log = folder / f"{name}.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._client = httpx.Client(trust_env=False, timeout=30, headers={"content-type": "application/json"})

    def start(self) -> float:
        """Returns the seconds until it was ready."""
        with socket.create_server((HOST, 0)) as free:
            port = str(free.getsockname()[1])
        command, settings = self._launch
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("CRAN_XAPP_", "MLSERVER_", "MOSEC_"))
        }
        own = {key: value.replace("{port}", port) for key, value in settings.items()}
        self.url, started_s = f"http://{HOST}:{port}", time.perf_counter()
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["taskset", "-c", str(self._core), *(str(part).replace("{port}", port) for part in command)],
                cwd=self._folder,
                env=inherited | QUIET | own | {"BENCH_SPEC": str(self._folder / "spec.json")},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        while self._process.poll() is None and time.perf_counter() < started_s + START_TIMEOUT_S:
            try:
                self.post("/decide", self._probe)
                return time.perf_counter() - started_s
            except httpx.HTTPStatusError as error:
                if error.response.status_code not in STILL_STARTING:
                    break
            except httpx.TransportError:
                pass
            time.sleep(0.01)
        raise CranError(f"{self.name} did not start:\n{self._log.read_text()[-2000:]}")

    def stop(self) -> None:
        if self._process:
            # SIGTERM first, so that mosec removes its sockets.
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def post(self, path: str, body: bytes) -> dict:
        return self._client.post(self.url + path, content=body).raise_for_status().json()

    def memory_mb(self) -> float:
        main = psutil.Process(self._process.pid)
        return sum(each.memory_info().rss for each in (main, *main.children(recursive=True))) / 1e6

    def wrk(self, path: str, bodies: Path, connections: int, seconds: int, core: int) -> dict[str, float]:
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", HERE / "bodies.lua"]
        command = ["taskset", "-c", str(core), "wrk", *options, self.url + path, "--", bodies]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise CranError(f"wrk failed on {self.name}: {run.stderr.strip()}")
        result = json.loads(run.stdout.splitlines()[-1])
        if result["errors"] or not result["requests"]:
            raise CranError(f"{self.name} failed {result['errors']} of {result['requests']} requests")
        # It may still be at work on requests that wrk left behind, on the core that the next server needs.
        self.post("/decide", self._probe)
        return result
