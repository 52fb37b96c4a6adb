"""What may sleep. The guard, the oracle and the trainers all ask here."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.hours import within_hours
from cran_xapp.ran.masts import Role

if TYPE_CHECKING:
    from cran_xapp.ran.site import Site

# Below this share of the cells, an operator will wonder why so little is saved.
FEW_MAY_SLEEP = 0.2


class Troubles(NamedTuple):
    """What the counters say of some RUs."""

    unavailable: Collection[int] = ()
    unmeasured: Collection[int] = ()
    asleep: Collection[int] = ()  # in the measurement, or in a proposal
    silent: Collection[int] = ()  # covers that were well used and now carry nothing, so may have failed
    busy: Collection[int] = ()
    congested: Collection[int] = ()
    beside_congested: Collection[int] = ()

    def by_code(self) -> dict[str, Collection[int]]:
        """The RUs that are no use as a cover, by the code of the reason; the gravest last."""
        return {
            "cover_asleep": self.asleep,
            "cover_silent": self.silent,
            "cover_congested": self.congested,
            "cover_unmeasured": self.unmeasured,
            "cover_unavailable": self.unavailable,
        }


NO_TROUBLES = Troubles()


class Ties(NamedTuple):
    """`SleepRule.ties` for compiled code: those of RU n are `rus[first[n] : first[n + 1]]`."""

    rus: NDArray[np.int32]
    first: NDArray[np.int32]


class SleepRule:
    def __init__(self, site: "Site") -> None:
        self._site, layout = site, site.layout
        codes = {Role.COVERAGE: "coverage_cell", Role.INDOOR: "indoor_cell"}
        self.never = {ru: codes[role] for ru, role in enumerate(layout.role) if role in codes}
        self.never |= dict.fromkeys(site.always_on, "always_on")
        self.candidates = tuple(ru for ru in site.id_order if ru not in self.never)
        self._dependants: dict[int, list[int]] = {}  # for each cover, the cells that count on it
        for ru in self.candidates:
            for cover in layout.cover[ru]:
                self._dependants.setdefault(cover, []).append(ru)
        self.covers = tuple(self._dependants)
        self.has_ties = any(cover not in self.never for cover in self._dependants)

    def ties(self, ru: int) -> list[int]:
        """The cells that could sleep, but not together with this one: its cover, and those that it covers."""
        if not self.has_ties or ru in self.never:
            return []
        return [
            each
            for each in (*self._site.layout.cover[ru], *self._dependants.get(ru, ()))
            if each not in self.never
        ]

    @cached_property
    def tie_table(self) -> Ties:
        ties = [self.ties(ru) for ru in range(len(self._site.rus))]
        first = np.cumsum([0, *map(len, ties)], dtype=np.int32)
        return Ties(np.array([other for own in ties for other in own], np.int32), first)

    def must_wake(
        self, interval_s: tuple[float, float] | None = None, seen: Troubles = NO_TROUBLES
    ) -> dict[int, str]:
        """The RUs that may not sleep, each with the code of the reason. An unavailable RU is never listed.

        `interval_s` is the start and length of the time in question.
        """
        site, awake = self._site, {}
        hours, zone = site.sleep_hours, site.time_zone
        if interval_s and hours and zone and not within_hours(hours, zone, *interval_s):
            awake = dict.fromkeys(self.candidates, "sleep_hours")
        # A congested cell may hold the users of any sleeper around it, and no counter tells whose they are.
        awake |= dict.fromkeys(seen.beside_congested, "neighbour_congested")
        for ru in seen.congested:
            awake |= dict.fromkeys(site.layout.sector[ru], "cover_congested")
        for code, covers in seen.by_code().items() if self._dependants else ():
            for cover in covers:
                dependants = self._dependants.get(cover, [])
                if code == "cover_silent":
                    # A cover is often idle under a layer that is up, so then that layer is enough.
                    dependants = [ru for ru in dependants if ru not in seen.asleep][:1] or dependants
                awake |= dict.fromkeys(dependants, code)
        awake |= (
            dict.fromkeys(seen.busy, "busy") | self.never | dict.fromkeys(seen.unmeasured, "not_measured")
        )
        for ru in seen.unavailable:
            awake.pop(ru, None)
        return awake

    def describe(self) -> list[str]:
        """How many cells may sleep and, where they are few, why and what would change that."""
        counts, total = Counter(self.never.values()), len(self._site.rus)
        lines = [f"{len(self.candidates):,} of {total:,} cells may sleep"]
        if len(self.candidates) < FEW_MAY_SLEEP * total:
            lines += [text.format(f"{counts[code]:,}") for code, text in _MENDS.items() if counts[code]]
        return lines


_MENDS: Mapping[str, str] = {
    "coverage_cell": "{} stay awake as the lowest or only carrier of a sector. A second carrier on the same "
    "mast and azimuth may sleep, and so may a cell whose covered_by names the cells that take its users",
    "indoor_cell": "{} stay awake as indoor cells, unless covered_by names a cell that reaches inside",
    "always_on": "{} stay awake as the site file marks them always_on",
}
