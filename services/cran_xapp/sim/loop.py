"""The closed loop: measure under the configuration in force, ask, apply, score."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from cran_xapp.control.messages import DecideReply
from cran_xapp.control.reply import named
from cran_xapp.control.situation import named_rus
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import Floats
from cran_xapp.ran.network import Outcome
from cran_xapp.ran.score import score
from cran_xapp.ran.site import Config
from cran_xapp.sim.world import Snapshot, World

Request = dict[str, Any]
# Takes a `/decide` body. Gives None if no reply came in time.
Decide = Callable[[Request], DecideReply | None]


@dataclass(frozen=True, slots=True)
class Step:
    request: Request
    reply: DecideReply | None
    config: Config  # in force for this epoch
    outcome: Outcome
    switches: int  # RUs ordered to wake or to sleep
    users: int  # with coverage or without


class Loop:
    """One policy's copy of the network."""

    def __init__(self, world: World, policy: str, decide: Decide) -> None:
        self._world, self._policy, self._decide = world, policy, decide
        self._ordered = self._in_force = world.site.baseline_config
        self._ready_at: dict[int, int] = {}  # for each RU that is waking, the epoch in which it serves
        self._state: str | None = None
        self._expires: datetime | None = None
        self._pipeline: deque[Request] = deque(maxlen=world.scenario.telemetry_delay_epochs + 1)
        self._solved: tuple[Links, Config, Outcome] | None = None

    def step(self, snapshot: Snapshot) -> Step:
        request = self.measure(snapshot)
        return self.apply(snapshot, request, self._decide(request))

    def measure(self, snapshot: Snapshot) -> Request:
        """The first half of a step, for a caller that decides by itself."""
        until_now = self._in_force
        self._advance(snapshot.epoch)
        seen, config = (snapshot.previous, until_now) if snapshot.previous else (snapshot, self._in_force)
        self._pipeline.append(self._telemetry(snapshot, self._outcome(seen, config), config))
        request = self._pipeline[0] | {"now": snapshot.time.isoformat()}
        if self._state:
            request["state"] = self._state
        return request

    def apply(self, snapshot: Snapshot, request: Request, reply: DecideReply | None) -> Step:
        before = self._ordered
        self._ordered = self._order(reply, snapshot.time)
        for ru in (before.asleep - self._ordered.asleep) & self._in_force.asleep:
            self._ready_at[ru] = snapshot.epoch + self._world.scenario.wake_delay_epochs
        self._advance(snapshot.epoch)
        switches = len(before.asleep ^ self._ordered.asleep)
        outcome = self._with_switching(self._outcome(snapshot, self._in_force), switches)
        return Step(request, reply, self._in_force, outcome, switches, len(snapshot.users_m))

    @property
    def out_of_service(self) -> frozenset[int]:
        return self._in_force.asleep

    def _outcome(self, snapshot: Snapshot, config: Config) -> Outcome:
        """Keeps the last one: what an epoch is scored on is often what is measured next, or just was."""
        if not (self._solved and self._solved[0] is snapshot.links and self._solved[1] == config):
            outcome = self._world.network.evaluate(snapshot.links, config, snapshot.demand_scale)
            self._solved = snapshot.links, config, outcome
        return self._solved[2]

    def _order(self, reply: DecideReply | None, now: datetime) -> Config:
        if reply is None:
            expired = self._expires is None or now >= self._expires
            return self._ordered._replace(asleep=frozenset()) if expired else self._ordered
        self._state, self._expires = reply["state"], now + timedelta(seconds=reply["valid_for_s"])
        config = reply["config"]
        asleep = named_rus(self._world.site, "config.asleep", config["asleep"])
        return Config(config["split"], config["tdd_dl"], config["mec_fraction"], asleep)

    def _advance(self, epoch: int) -> None:
        """Brings the orders into force. While any RU is still waking, no other goes to sleep."""
        ordered = self._ordered
        self._ready_at = {
            ru: at for ru, at in self._ready_at.items() if at > epoch and ru not in ordered.asleep
        }
        if self._ready_at:
            ordered = ordered._replace(asleep=(self._in_force.asleep & ordered.asleep).union(self._ready_at))
        self._in_force = ordered

    def _with_switching(self, outcome: Outcome, switches: int) -> Outcome:
        """Adds the energy of each switch, and the idle power of RUs that are still waking."""
        world = self._world
        extra_w = switches * world.scenario.switch_wh * 3600 / world.epoch_s
        if self._ready_at:
            extra_w += float(
                (world.site.per_ru("idle_w") - world.site.per_ru("sleep_w"))[list(self._ready_at)].sum()
            )
        if not extra_w:
            return outcome
        power_w = outcome.kpis.power_w + extra_w
        kpis = outcome.kpis._replace(
            power_w=power_w, energy_usd_h=power_w / 1000 * world.site.prices.energy_usd_kwh
        )
        return replace(outcome, kpis=kpis, score=score(kpis, world.network.goal))

    def _telemetry(self, snapshot: Snapshot, measured: Outcome, config: Config) -> Request:
        world, error = self._world, snapshot.counter_error
        request: Request = {
            "policy": self._policy,
            "site": world.site.name,
            "ru_load": _counter(measured.dl_load * error[0], 1),
            "connected": round(float(measured.connected @ np.nan_to_num(error[3], nan=1)), 4),
            "current": named(world.site, config),
            "measured_at": snapshot.time.isoformat(),
            "epoch_s": world.epoch_s,
        }
        if world.site.fronthaul.limited:
            request["fh_load"] = _counter(measured.fronthaul_utilisation * error[1], 1)
        if world.scenario.counters == "full":
            request["ul_load"] = _counter(measured.ul_load * error[2], 1)
            request["dl_mbps"] = _counter(measured.dl_mbps * error[1], math.inf)
        if world.scenario.counters == "full" or world.site.is_sectored:
            request["connected"] = _counter(measured.connected * error[3], math.inf)
        return request


def _counter(values: Floats, cap: float) -> list[float | None]:
    return [None if math.isnan(value) else value for value in np.minimum(values, cap).round(6).tolist()]
