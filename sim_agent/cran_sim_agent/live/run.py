"""A run from start to end: wait for the kernel and the xApp, play at a pace, and print the result."""

import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import islice

from cran_sim_agent.live.agent import Agent
from cran_sim_agent.live.exporter import Exporter
from cran_sim_agent.live.record import Record
from cran_sim_agent.live.server import PageServer, listen, url_of
from cran_sim_agent.live.terminal import Terminal, print_result
from cran_xapp.errors import CranError
from cran_xapp.field.peer import RefusedError, UnavailableError
from cran_xapp.field.stop import Stop
from cran_xapp.field.xapp_client import XappClient
from cran_xapp.sim.world import World

POLL_S = 0.1
QUIET_S = 3  # a shorter wait goes without saying
COMPILE_LIMIT_S = 600
MAX_THREADS = 32


@dataclass(frozen=True)
class Plan:
    world: World
    scenario: str
    seed: int
    policies: Sequence[str]  # none for all that the xApp offers
    epochs: int | None  # None for no end
    interval_s: float
    wait_s: float  # for an xApp that is down at the start
    host: str
    port: int | None
    hold: bool
    as_json: bool


# Gives a client for as long as its xApp is needed, and a check that raises if that xApp is gone for good.
Connect = Callable[[Stop], AbstractContextManager[tuple[XappClient, Callable[[], None]]]]


class Run:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._stop, self._record = plan, Stop(), Record()
        self._terminal = Terminal(plan.world.site, self._record, plan.epochs)
        self._exporter = Exporter(plan.world, plan.scenario)
        self._kernel = threading.Thread(target=self._compile, daemon=True)

    def play(self, connect: Connect) -> int:
        """Returns the exit status."""
        try:
            self._serve_and_play(connect)
        except CranError as error:
            self._leave_if_compiling(2, f"error: {error}\n")
            raise
        cut_short = self._plan.epochs and self._record.view().epochs < self._plan.epochs
        status = self._stop.exit_status if cut_short else 0
        self._leave_if_compiling(status)
        return status

    def _compile(self) -> None:
        world = self._plan.world
        links = next(iter(world)).links
        world.network.evaluate(links, world.site.baseline_config)

    def _leave_if_compiling(self, status: int, message: str = "") -> None:
        """A compilation cannot be interrupted, and may crash an interpreter that shuts down around it."""
        if self._kernel.is_alive():
            with suppress(OSError):
                print(message, end="", file=sys.stderr, flush=True)
            os._exit(status)

    def _serve_and_play(self, connect: Connect) -> None:
        plan, record = self._plan, self._record
        with listen(plan.host, plan.port) as listener, connect(self._stop) as (client, check):
            page = PageServer(listener, plan.world, record, self._exporter)
            with page.running(), ThreadPoolExecutor(MAX_THREADS) as threads:
                agent, page_url = Agent(plan.world, client, plan.policies, threads), url_of(listener)
                self._kernel.start()
                self._get_ready(agent, client, check)
                if self._stop.signal:
                    return
                self._terminal.say(f"Live page: {page_url}/", "bold")
                self._terminal.say(f"Metrics:   {page_url}/metrics\nxApp:      {client.url}")
                with self._terminal.showing():
                    self._play_epochs(agent)
                record.finished = True
                self._conclude()

    def _get_ready(self, agent: Agent, client: XappClient, check: Callable[[], None]) -> None:
        started, said, xapp = time.monotonic(), "", "down"
        while not self._stop.signal:
            check()
            if xapp != "ready" and (xapp := _condition(client)) == "ready":
                with suppress(UnavailableError):
                    agent.introduce()
            waited_s = time.monotonic() - started
            awaited = waited_s < {"down": self._plan.wait_s, "starting": COMPILE_LIMIT_S, "ready": 0}[xapp]
            if not awaited and not self._kernel.is_alive():
                return
            news = "Loading the network model. A first start compiles it, for about a minute."
            if awaited and xapp == "down":
                news = f"Waiting up to {self._plan.wait_s:g} s for the xApp at {client.url}."
            if waited_s > QUIET_S and news != said:
                self._terminal.say(said := news)
            self._stop.wait(POLL_S)

    def _play_epochs(self, agent: Agent) -> None:
        due = time.monotonic()
        for snapshot in islice(self._plan.world, self._plan.epochs):
            if self._stop.wait(due - time.monotonic()):
                return
            epoch = agent.play(snapshot)
            for watcher in (self._exporter, self._record, self._terminal):
                watcher.add(epoch)
            # After a stall the pace resumes; lost time is not made up in a burst.
            due = max(due + self._plan.interval_s, time.monotonic())

    def _conclude(self) -> None:
        plan, view = self._plan, self._record.view()
        if view.epochs:
            about = {"site": plan.world.site.name, "scenario": plan.scenario, "seed": plan.seed}
            print_result(plan.world.site, view, about | {"epoch_s": plan.world.epoch_s}, plan.as_json)
        if plan.hold and not self._stop.signal:
            self._terminal.say("The page stays up until Ctrl-C.")
            while not self._stop.wait(1):
                pass


def _condition(client: XappClient) -> str:
    for path, failing in (("alive", "down"), ("ready", "starting")):
        try:
            client.get(f"/ric/v1/health/{path}")
        except UnavailableError:
            return failing
        except RefusedError:
            break  # whatever answers there, its other routes tell more
    return "ready"
