"""Watches the cells that took a sleeper's users, and says when it must wake and for how long."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from cran_xapp.control.counters import Counters
from cran_xapp.errors import InputError, quoted
from cran_xapp.field.link.feed import Period
from cran_xapp.ran.site import Site

MAX_HOLD_S = 86_400
_LIMIT = re.compile(r"([^<>/]+?)(?:\s*/\s*([^<>/]+?))?\s*([<>])=?\s*(-?\d*\.?\d+(?:e-?\d+)?)")

Cause = Literal["load", "kpi", "ignored", "overridden", "order_failed"]


class Breach(NamedTuple):
    cause: Cause
    message: str


class Limit(NamedTuple):
    """A KPI, or the ratio of two, that must stay at or below `bound`, or else at or above it."""

    over: str
    under: str | None
    is_ceiling: bool
    bound: float

    @property
    def names(self) -> tuple[str, ...]:
        return (self.over, self.under) if self.under else (self.over,)

    def values(self, period: Period) -> Counters:
        over = period.kpis[self.over]
        if self.under is None:
            return over
        pairs = zip(over, period.kpis[self.under], strict=True)
        return [top / bottom if top is not None and bottom else None for top, bottom in pairs]


def parse_limit(text: str) -> Limit:
    if not (match := _LIMIT.fullmatch(text.strip())):
        raise InputError(
            f"{quoted(text)} is no limit; write what must hold, in quotes, as in 'drop_pct<2' "
            "or 'RRC.ConnEstabSucc/RRC.ConnEstabAtt>0.98'",
            "--limit",
        )
    return Limit(match[1], match[2], match[3] == "<", float(match[4]))


def hold_s(first_s: float, strikes: int) -> float:
    """Doubles with each strike, up to a day."""
    return max(min(first_s * 2.0 ** min(strikes - 1, 64), MAX_HOLD_S), first_s)


class Watch:
    def __init__(self, site: Site, limits: Sequence[Limit], max_load: float) -> None:
        self._site, self._limits, self._max_load = site, limits, max_load

    def cells(self, sleeper: str, takers: Iterable[str]) -> list[str]:
        """Its cover, and the cells to which the twin expects its users to go."""
        cover = self._site.names(self._site.layout.cover[self._site.ru_index[sleeper]])
        return [*dict.fromkeys([*cover, *takers])]

    def breaches(self, period: Period, asleep: Collection[str]) -> dict[str, Breach]:
        """By the awake cell that is past a limit."""
        found = {}
        loads = [
            Limit(name, None, True, self._max_load)
            for name in ("ru_load", "ul_load")
            if name in period.counters
        ]
        for limit in (*loads, *self._limits):
            is_load = limit in loads
            values = period.counters[limit.over] if is_load else limit.values(period)
            for cell, value in zip(self._site.ru_ids, values, strict=True):
                if value is not None and (value > limit.bound if limit.is_ceiling else value < limit.bound):
                    side = "above" if limit.is_ceiling else "below"
                    message = f"{'/'.join(limit.names)} of {cell} is {value:.4g}, {side} {limit.bound:g}"
                    found[cell] = Breach("load" if is_load else "kpi", message)
        return {cell: breach for cell, breach in found.items() if cell not in asleep}
