"""What a run has seen so far, in memory that does not grow: totals, and the latest epochs."""

import threading
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cran_sim_agent.live.agent import Epoch
from cran_sim_agent.live.seat import Turn
from cran_xapp.ran.model import Floats
from cran_xapp.sim.measure import row_of

HISTORY_EPOCHS = 192


class Point(NamedTuple):
    """One policy's epoch, or a sum or mean of them."""

    net_utility_usd_h: float
    p95_latency_ms: float
    power_w: float
    sla_met: float
    asleep: float
    switches: float
    overruled: float
    unanswered: float
    users: float
    harmed_users: float
    uncovered_users: float


def point_of(turn: Turn) -> Point:
    row = row_of(turn.step)
    kpis = (row.kpis.net_utility_usd_h, row.kpis.p95_latency_ms, row.kpis.power_w)
    counts = (row.sla_met, len(row.asleep), row.switches, row.overruled, turn.step.reply is None)
    users = (row.users, row.users * row.kpis.harmed_share, row.users * row.kpis.uncovered_share)
    return Point(*map(float, kpis + counts + users))


class Moment(NamedTuple):
    time_s: float  # simulated
    points: dict[str, Point]


@dataclass(frozen=True)
class Standing:
    """A policy's means, and its gains on the baseline over the same epochs. Shares run from 0 to 1."""

    epochs: int
    net_utility_usd_h: float
    net_utility_gain_usd_h: float
    p95_latency_ms: float
    p95_latency_saved: float | None
    power_w: float
    energy_saved: float | None
    harmed_share: float  # of all users in all epochs, as is the next
    uncovered_share: float
    sla_met: float
    asleep: float
    switches: float
    overruled: float
    unanswered_epochs: int


@dataclass
class _Totals:
    """Has the baseline's too, as a policy may join late."""

    epochs: int = 0
    sums: Floats = field(default_factory=lambda: np.zeros((2, len(Point._fields))))

    def standing(self) -> Standing:
        own, baseline = (Point(*row) for row in (self.sums / self.epochs).tolist())
        return Standing(
            epochs=self.epochs,
            net_utility_usd_h=own.net_utility_usd_h,
            net_utility_gain_usd_h=own.net_utility_usd_h - baseline.net_utility_usd_h,
            p95_latency_ms=own.p95_latency_ms,
            p95_latency_saved=_saved(own.p95_latency_ms, baseline.p95_latency_ms),
            power_w=own.power_w,
            energy_saved=_saved(own.power_w, baseline.power_w),
            harmed_share=own.harmed_users / (own.users or 1),
            uncovered_share=own.uncovered_users / (own.users or 1),
            sla_met=own.sla_met,
            asleep=own.asleep,
            switches=own.switches,
            overruled=own.overruled,
            unanswered_epochs=round(own.unanswered * self.epochs),
        )


def _saved(own: float, baseline: float) -> float | None:
    return 1 - own / baseline if baseline else None


class View(NamedTuple):
    """A record at one instant."""

    epochs: int
    latest: Epoch | None
    standings: dict[str, Standing]
    history: list[Moment]
    finished: bool


class Record:
    """One thread adds, and any may view."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: Epoch | None = None
        self._totals: dict[str, _Totals] = {}
        self._history: deque[Moment] = deque(maxlen=HISTORY_EPOCHS)
        self.finished = False

    def add(self, epoch: Epoch) -> None:
        points = {policy: point_of(turn) for policy, turn in epoch.turns.items()}
        with self._lock:
            self._latest = epoch
            self._history.append(Moment(epoch.snapshot.time.timestamp(), points))
            for policy, point in points.items():
                totals = self._totals.setdefault(policy, _Totals())
                totals.epochs += 1
                totals.sums += (point, points["baseline"])

    def view(self) -> View:
        with self._lock:
            latest = self._latest
            if latest is None:
                return View(0, None, {}, [], self.finished)
            standings = {policy: self._totals[policy].standing() for policy in latest.turns}
            return View(latest.snapshot.epoch + 1, latest, standings, list(self._history), self.finished)
