"""One run: every server that the chosen rows need, measured in turn, round after round."""

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from cran_xapp.errors import CranError
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.random_site import random_site

from . import servers, workload
from .environments import install
from .servers import Launch, Server
from .targets import SUBJECTS, Subject, Target

LARGE_SITES = (100, 256)
BODIES, LARGE_BODIES = 4 * 96, 96  # whole days
Rounds = dict[str, dict[str, list[float]]]  # by subject and figure


class Session(ExitStack):
    def __init__(self, folder: Path, cores: Sequence[int], versions: dict[str, str], seed: int) -> None:
        super().__init__()
        self._folder, self._cores, self._versions, self._seed = folder, cores, versions, seed
        self._servers: dict[str, Server] = {}
        self._bodies = cache(self._make_bodies)
        workload.write_spec(folder / "spec.json")

    def measure(self, targets: Sequence[Target], rounds: int, seconds: int) -> Rounds:
        needed = {name for target in targets for name in (target.ours, *target.peers)}
        subjects = {name: subject for name, subject in SUBJECTS.items() if name in needed}
        restarted = {name for t in targets if t.figure == "ready_s" for name in (t.ours, *t.peers)}
        for name, subject in subjects.items():
            print(f"Warming up {name}", file=sys.stderr)
            self._prepare(name, subject)
        found: Rounds = {name: defaultdict(list) for name in subjects}
        for number in range(rounds):
            print(f"Round {number + 1} of {rounds}", file=sys.stderr)
            # Back and forth, so that a drift in the machine's speed favours nobody.
            for name in list(subjects)[:: -1 if number % 2 else 1]:
                for figure, value in self._figures(subjects[name], seconds).items():
                    found[name][figure].append(value)
        for _ in range(rounds):
            for name in sorted(restarted):
                server = self._servers[subjects[name].server]
                server.stop()
                found[name]["ready_s"].append(server.start())
        return found

    def _prepare(self, name: str, subject: Subject) -> None:
        bodies = self._bodies(subject.bodies)
        (self._folder / subject.bodies).write_bytes(b"\n".join(bodies))
        if subject.server not in self._servers:
            probe = bodies[0] if subject.path == "/decide" else self._bodies("bare")[0]
            server = Server(subject.server, self._launch(subject.server), self._folder, self._cores[0], probe)
            self._servers[subject.server] = server
            self.callback(server.stop)
            server.start()
        if subject.bodies in ("bare", "batches"):
            self._check_decisions(name, subject)
        self._wrk(subject, subject.connections or 1, 1)

    def _check_decisions(self, name: str, subject: Subject) -> None:
        """Only servers that do the same job can be compared."""
        server, expected = self._servers[subject.server], self._bodies("bare")
        if subject.bodies == "batches":
            replies = server.post(subject.path, self._bodies("batches")[0])["results"]
        else:
            replies = [server.post(subject.path, body) for body in expected[:96]]
        if [reply.get("config") for reply in replies] != workload.bare_decisions(expected[: len(replies)]):
            raise CranError(f"{name} decides otherwise than the model does; see apps/network.py")

    def _figures(self, subject: Subject, seconds: int) -> dict[str, float]:
        figures = {}
        if subject.connections:
            busy = self._wrk(subject, subject.connections, seconds)
            figures["decisions_per_s"] = subject.decisions_per_request * busy["requests"] / busy["seconds"]
            figures |= {"busy_p50_us": busy["p50_us"], "busy_p99_us": busy["p99_us"]}
        if subject.latency:
            alone = self._wrk(subject, 1, seconds)
            figures |= {"p50_us": alone["p50_us"], "p99_us": alone["p99_us"]}
        return figures | {"memory_mb": self._servers[subject.server].memory_mb()}

    def _wrk(self, subject: Subject, connections: int, seconds: int) -> dict[str, float]:
        bodies = self._folder / subject.bodies
        return self._servers[subject.server].wrk(subject.path, bodies, connections, seconds, self._cores[1])

    def _make_bodies(self, name: str) -> list[bytes]:
        if name == "batches":
            return workload.batches(self._bodies("bare"))
        if name.startswith("pchac-"):
            site = random_site(int(name.removeprefix("pchac-")), self._seed)
            return workload.closed_loop(site, "pchac", True, LARGE_BODIES, self._seed)
        policy = "pchac" if name == "pchac" else "dqn"
        return workload.closed_loop(reference_site(), policy, name != "bare", BODIES, self._seed)

    def _launch(self, server: str) -> Launch:
        match server.split("-"):
            case ["mosec", batch]:
                return servers.mosec(install("mosec", self._versions), int(batch))
            case ["mlserver"]:
                return servers.mlserver(install("mlserver", self._versions))
            case ["fastapi"]:
                return servers.fastapi(install("fastapi", self._versions))
            case ["large"]:
                for rus in LARGE_SITES:
                    site = random_site(rus, self._seed).model_dump(exclude_none=True)
                    (self._folder / f"{rus}.json").write_text(json.dumps(site))
                return servers.ours(*(f"--site={rus}.json" for rus in LARGE_SITES))
        return (
            servers.ours("--no-guard", f"--models={workload.MODELS}")
            if server == "no-guard"
            else servers.ours()
        )
