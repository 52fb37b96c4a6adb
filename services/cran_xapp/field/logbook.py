"""What a report needs from a run of decisions, whether they were replayed or really taken."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from cran_xapp.control.messages import DecideRequest
from cran_xapp.field.replay import Decision
from cran_xapp.field.stand_in import J_PER_KWH, Judgement
from cran_xapp.files.counters import Meter
from cran_xapp.ran.model import Floats
from cran_xapp.twin.twin import Twin

DAY_S, HOUR_S = 86_400, 3600
RISKIEST = 10


class Entry(NamedTuple):
    """One judged interval, summed over the cells."""

    start: datetime
    interval_s: float
    asleep: int
    switches: int
    baseline_kwh: float
    saved_kwh: float
    unclaimed_kwh: float
    users: float
    harmed_users: float


@dataclass
class Totals:
    entries: list[Entry] = field(default_factory=list)
    _asleep: frozenset[int] = frozenset()

    def add(self, judged: Judgement) -> None:
        switches, self._asleep = len(judged.asleep ^ self._asleep), judged.asleep
        kwh = float(judged.baseline_kwh.sum()), float(judged.saved_kwh.sum()), judged.unclaimed_kwh
        users = judged.users, judged.users * judged.harmed_share
        self.entries.append(
            Entry(judged.start, judged.interval_s, len(judged.asleep), switches, *kwh, *users)
        )

    def sum(self, name: str) -> float:
        return float(sum(getattr(entry, name) for entry in self.entries))

    @property
    def saved_fraction(self) -> float:
        return self.sum("saved_kwh") / (self.sum("baseline_kwh") or 1)

    @property
    def harmed_share(self) -> float:
        return self.sum("harmed_users") / (self.sum("users") or 1)

    @property
    def power_w(self) -> float:
        return (self.sum("baseline_kwh") - self.sum("saved_kwh")) * J_PER_KWH / (self.sum("interval_s") or 1)


class Risk(NamedTuple):
    """An interval's harm, and the cell in which most of it falls."""

    harmed_users: float
    harmed_share: float
    start: datetime
    cell: str
    baseline_load: float
    load: float
    asleep_beside: list[str]  # the busiest first


class MeterCheck:
    """The model's watts beside the meters', where all of a meter's cells were measured and no vendor's saving
    was on."""

    def __init__(self, meters: Sequence[Meter], starts: Sequence[datetime]) -> None:
        """`starts` are those of the meters' intervals."""
        self.meters, self._row = meters, {start: row for row, start in enumerate(starts)}
        self._rus = np.array([ru for meter in meters for ru in meter.rus], int)
        self._meter_of = np.arange(len(meters)).repeat([len(meter.rus) for meter in meters])
        self.metered_kwh, self.modelled_kwh, self.missed_kwh = np.zeros((3, len(meters)))

    def add(self, judged: Judgement) -> None:
        if self.meters and (row := self._row.get(judged.start)) is not None:
            metered_w = np.array([meter.power_w[row] for meter in self.meters])
            modelled_w = np.bincount(self._meter_of, judged.modelled_w[self._rus])
            known = (metered_w > 0) & ~np.isnan(modelled_w)
            metered, modelled = np.where(known, [metered_w, modelled_w], 0) * judged.interval_s / J_PER_KWH
            self.metered_kwh += metered
            self.modelled_kwh += modelled
            self.missed_kwh += abs(modelled - metered)

    @property
    def error(self) -> float | None:
        """The mean error of a reading, over the mean reading. None with nothing to compare."""
        return float(self.missed_kwh.sum() / self.metered_kwh.sum()) if self.metered_kwh.any() else None

    @property
    def bias(self) -> float:
        return float(self.modelled_kwh.sum() / (self.metered_kwh.sum() or 1) - 1)

    @property
    def n_rus(self) -> int:
        return len(set(self._rus[self.metered_kwh[self._meter_of] > 0].tolist()))


class Logbook:
    """Hours are those of the site's clock. It grows with the intervals or the cells, never with both."""

    def __init__(self, twin: Twin, meters: MeterCheck | None = None) -> None:
        self.site, self._twin, self.meters = twin.site, twin, meters or MeterCheck((), ())
        self.zone, n_rus = ZoneInfo(self.site.time_zone or "UTC"), len(self.site.rus)
        self.totals, self.unjudged, self.riskiest = Totals(), 0, list[Risk]()
        self.saved_kwh, self.harmed_users = np.zeros((2, n_rus))
        self.asleep_s, self.judged_s = np.zeros((n_rus, 24)), np.zeros(24)  # by the hour of the day
        # The request that led to the most sleep, on which to ask why other cells stayed awake.
        self.deepest: tuple[DecideRequest, frozenset[int]] | None = None
        self._depth = (-1, 0.0)

    def add(self, decision: Decision) -> Decision:
        if (judged := decision.judgement) is None:
            self.unjudged += 1
            return decision
        self.totals.add(judged)
        self.meters.add(judged)
        self.saved_kwh += judged.saved_kwh
        self.harmed_users += judged.harmed
        seconds = seconds_by_hour(judged.start.astimezone(self.zone), judged.interval_s)
        self.judged_s += seconds
        self.asleep_s[list(judged.asleep)] += seconds
        if decision.reply["predicted"] and (depth := (len(judged.asleep), -judged.users)) > self._depth:
            self.deepest, self._depth = (decision.request, judged.asleep), depth
        if judged.harmed.sum() >= 1:
            self.riskiest = heapq.nlargest(RISKIEST, [*self.riskiest, self._risk(judged)])
        return decision

    def _risk(self, judged: Judgement) -> Risk:
        ru, site = int(judged.harmed.argmax()), self.site
        loads = float(judged.baseline_load[ru]), float(judged.load[ru])
        near = {each for other in {ru, *self._twin.beside([ru])} for each in site.layout.sector[other]}
        sleepers = sorted(near & judged.asleep, key=lambda each: (-judged.baseline_load[each], each))
        beside = [site.ru_ids[each] for each in sleepers]
        harmed = judged.users * judged.harmed_share, judged.harmed_share
        return Risk(*harmed, judged.start, site.ru_ids[ru], *loads, beside)


def seconds_by_hour(start: datetime, interval_s: float) -> Floats:
    """How much of an interval falls in each hour of the day."""
    first_s = start.hour * HOUR_S + start.minute * 60 + start.second
    edges_s = (HOUR_S * np.arange(49.0)).clip(first_s, first_s + interval_s)
    return np.asarray(np.diff(edges_s).reshape(2, 24).sum(axis=0))
