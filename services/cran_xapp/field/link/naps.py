"""When each cell slept, to tell what was in force during a period that is reported later."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from cran_xapp.field.link.feed import Period
from cran_xapp.ran.site import Site


@dataclass
class Nap:
    cell: str
    watched: list[str]
    from_s: float
    to_s: float = math.inf


class Naps:
    def __init__(self, site: Site, epoch_s: float) -> None:
        self._site, self._epoch_s = site, epoch_s
        self.going_on: dict[str, Nap] = {}
        self._over: list[Nap] = []

    def keep_only(self, asleep: Collection[str], now_s: float) -> None:
        """Ends the naps of the other cells."""
        for cell in self.going_on.keys() - set(asleep):
            self._over.append(nap := self.going_on.pop(cell))
            nap.to_s = now_s

    def during(self, period: Period) -> list[str]:
        """The cells that slept through most of it and carried nothing.

        One that carried something counts as awake, so that its traffic is not lost to the decision.
        """
        start_s, asleep_s = period.end_s - self._epoch_s, defaultdict[str, float](float)
        self._over = [nap for nap in self._over if nap.to_s > start_s]
        for nap in (*self._over, *self.going_on.values()):
            asleep_s[nap.cell] += max(min(nap.to_s, period.end_s) - max(nap.from_s, start_s), 0)
        mostly = (cell for cell, length_s in asleep_s.items() if length_s >= self._epoch_s / 2)
        return sorted(cell for cell in mostly if not self._load(cell, period))

    def ignored(self, period: Period, grace_s: float) -> list[str]:
        """The cells that carried traffic in a period that began over `grace_s` after their order."""
        before_s = period.end_s - self._epoch_s - grace_s
        return [
            cell for cell, nap in self.going_on.items() if nap.from_s <= before_s and self._load(cell, period)
        ]

    def _load(self, cell: str, period: Period) -> float | None:
        return period.counters["ru_load"][self._site.ru_index[cell]]
