"""When to look at the feed, which periods to take, and when the feed counts as dead."""

import math
from collections.abc import Collection, Sequence

from cran_xapp.control.situation import MAX_GRACE_S, valid_for_s
from cran_xapp.errors import InputError
from cran_xapp.field.link.clock import Clock, stamp
from cran_xapp.field.link.errand import Errand
from cran_xapp.field.link.feed import Feed, NotYetError, Period


class Intake:
    def __init__(
        self,
        feed: Feed,
        errand: Errand,
        clock: Clock,
        epoch_s: float,
        late_s: float,
        kpi_names: Sequence[str],
    ) -> None:
        self._feed, self._errand, self._clock, self._kpi_names = feed, errand, clock, kpi_names
        self._epoch_s, self._late_s, self._valid_s = epoch_s, late_s, valid_for_s(epoch_s)
        self._started_s, self.last_end_s = clock.now_s(), -math.inf
        self._due_s = clock.steady_s()
        self._dead_at_s = self._due_s + epoch_s + late_s
        self._is_failing = False

    @property
    def is_due(self) -> bool:
        return self._clock.steady_s() >= self._due_s

    @property
    def age_s(self) -> float:
        return self._clock.now_s() - (self.last_end_s if self.last_end_s > -math.inf else self._started_s)

    def take(self, asleep: Collection[str]) -> Period:
        """A new period, or an error that says why there is none."""
        try:
            period = self._read(asleep)
        except NotYetError:
            raise
        except Exception:
            if not self._is_failing:
                self._dead_at_s = min(self._dead_at_s, self._clock.steady_s() + self._late_s)
            self._is_failing = True
            raise
        steady_s, self.last_end_s, self._is_failing = self._clock.steady_s(), period.end_s, False
        self._due_s = steady_s + min(period.end_s - self._clock.now_s(), 0) + self._epoch_s
        self._dead_at_s = steady_s + self._epoch_s + self._late_s
        return period

    def has_died(self) -> bool:
        """True once an epoch, for as long as a period is more than `late_s` overdue."""
        steady_s = self._clock.steady_s()
        if steady_s < self._dead_at_s:
            return False
        self._dead_at_s, self._is_failing = steady_s + self._epoch_s, True
        return True

    def _read(self, asleep: Collection[str]) -> Period:
        now_s = self._clock.now_s()
        if self.last_end_s > now_s + self._valid_s:  # the clock has been set back
            self.last_end_s = -math.inf
        after_s = self.last_end_s + self._epoch_s / 2
        period = self._errand(lambda: self._feed.read(now_s, after_s, asleep))
        age_s = self._clock.now_s() - period.end_s
        if not -min(self._valid_s, MAX_GRACE_S) <= age_s <= self._valid_s:
            side = "ago" if age_s > 0 else "from now"
            raise NotYetError(
                f"the newest period ends {abs(age_s):,.0f} s {side}; if it is new, check the clocks"
            )
        if period.end_s <= after_s:
            raise NotYetError(f"there is no period after the one that ended at {stamp(self.last_end_s)}")
        if all(load is None for load in period.counters.get("ru_load", ())):
            raise InputError("no cell of the site has a load in the feed; check the ids in the site file")
        for name in self._kpi_names:
            if all(value is None for value in period.kpis.get(name, ())):
                raise InputError(
                    f"no cell of the site has {name} in the feed, so it cannot be watched", "--limit"
                )
        return period
