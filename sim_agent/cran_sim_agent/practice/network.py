"""The practice RAN's cells and counters, as simulated time passes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from cran_xapp.ran.model import Floats
from cran_xapp.sim.world import Snapshot, World

# The last is no 3GPP counter: it is the share of a cell's demand that goes unserved.
MEASUREMENTS = ("RRU.PrbTotDl", "RRU.PrbTotUl", "RRC.ConnMean", "dl_mbps", "drop_pct")
JOULES_PER_KWH = 3_600_000


class Report(NamedTuple):
    end: datetime
    cells: dict[str, dict[str, float]]  # by cell and measurement; a lost counter is absent


@dataclass
class Totals:
    epochs: int = 0
    baseline_kwh: float = 0
    used_kwh: float = 0
    user_epochs: float = 0
    harmed_user_epochs: float = 0


class PracticeNetwork:
    """An order takes effect at once, so an epoch's counters are means over the states that it saw."""

    def __init__(self, world: World, off: Callable[[], frozenset[int]]) -> None:
        self._world, self._off, self._snapshots = world, off, iter(world)
        self._snapshot, self._into_epoch_s = next(self._snapshots), 0.0
        self._sums = np.zeros((len(MEASUREMENTS), len(world.site.rus)))
        self.totals, self._running = Totals(), Totals()
        opening = self._snapshot.previous or self._snapshot
        self.report = self._reported(self._counters(opening, frozenset())[0])

    @property
    def now(self) -> datetime:
        return self._snapshot.time + timedelta(seconds=self._into_epoch_s)

    def advance(self, seconds: float) -> list[Report]:
        """The reports of the epochs that end meanwhile."""
        epoch_s, reports = self._world.epoch_s, []
        while seconds > 0:
            step_s = min(seconds, epoch_s - self._into_epoch_s)
            counters, power_w, harmed_share = self._counters(self._snapshot, self._off())
            self._sums += counters * step_s / epoch_s
            self._running.used_kwh += power_w * step_s / JOULES_PER_KWH
            self._running.harmed_user_epochs += harmed_share * len(self._snapshot.users_m) * step_s / epoch_s
            seconds, self._into_epoch_s = seconds - step_s, self._into_epoch_s + step_s
            if self._into_epoch_s >= epoch_s * (1 - 1e-9):
                reports.append(self._close_epoch())
        return reports

    def _close_epoch(self) -> Report:
        running, baseline_w = self._running, self._counters(self._snapshot, frozenset())[1]
        running.epochs += 1
        running.baseline_kwh += baseline_w * self._world.epoch_s / JOULES_PER_KWH
        running.user_epochs += len(self._snapshot.users_m)
        self.totals = replace(running)
        self._snapshot, self._into_epoch_s = next(self._snapshots), 0.0
        self.report = self._reported(self._sums)
        self._sums[:] = 0
        return self.report

    def _counters(self, snapshot: Snapshot, off: frozenset[int]) -> tuple[Floats, float, float]:
        """Also the watts and the share of users harmed."""
        config = self._world.site.baseline_config._replace(asleep=off)
        truth = self._world.network.evaluate(snapshot.links, config, snapshot.demand_scale)
        dropped = 1 - 1 / np.maximum(truth.dl_load, 1)
        rows = 100 * truth.dl_load, 100 * truth.ul_load, truth.connected, truth.dl_mbps, 100 * dropped
        return np.array(rows), truth.kpis.power_w, truth.kpis.harmed_share

    def _reported(self, counters: Floats) -> Report:
        values = counters * self._snapshot.counter_error[[0, 2, 3, 1, 0]]
        values[:2] = np.minimum(values[:2], 100)
        cells = {
            ru_id: {name: value for name, value in zip(MEASUREMENTS, own, strict=True) if value == value}
            for ru_id, own in zip(self._world.site.ru_ids, values.T.round(4).tolist(), strict=True)
        }
        return Report(self._snapshot.time, cells)
