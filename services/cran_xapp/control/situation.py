"""A request, checked against its site and put in the site's order."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache

from cran_xapp.control.memory import Memory, MemoryCodec
from cran_xapp.control.messages import DecideRequest, Reason
from cran_xapp.control.reasons import about_rus, reason
from cran_xapp.errors import InputError, quoted, suggest
from cran_xapp.ran.settings import SplitName, Weights
from cran_xapp.ran.site import Config, Site

VALID_EPOCHS = 3
# A few users can round to no load at all; this many cannot.
USERS_THAT_SHOW = 5
NOBODY: frozenset[int] = frozenset()

Counters = list[float | None]


@dataclass
class Situation:
    """All that a policy may know. Lists have one value for each RU, and None is "not measured"."""

    site: Site
    ru_load: Counters
    fh_load: Counters | None
    ul_load: Counters | None
    ru_users: Counters | None
    connected: float
    current: Config  # in force during the measurement, corrected by what the counters show
    ordered: Config  # what the network is headed for: the last reply while it is valid, else `current`
    unmeasured: frozenset[int]  # awake, with no usable load
    possibly_asleep: frozenset[int]  # in `current.asleep` only because they were silent
    unconfirmed: frozenset[int]  # showed no downlink load, and `current` does not settle whether they sleep
    unavailable: frozenset[int]
    weights: Weights
    now: datetime | None
    measured_at: datetime | None
    epoch_s: float
    memory: Memory | None
    reasons: list[Reason]

    # Converting a time costs as much as a bare model's share of a batch, so it waits until it is needed.
    @cached_property
    def now_s(self) -> float:
        return time.time() if self.now is None else self.now.timestamp()

    @cached_property
    def measured_at_s(self) -> float | None:
        return None if self.measured_at is None else self.measured_at.timestamp()


class Reader:
    """Reads one site's requests. It is on every request's path, so the usual case skips what it can."""

    def __init__(self, site: Site) -> None:
        self.site, self.codec = site, MemoryCodec(site)
        self._n_rus = len(site.rus)
        self._config = lru_cache(maxsize=1024)(self._resolve)

    def read(self, request: DecideRequest) -> Situation:
        site, n_rus = self.site, self._n_rus
        reasons: list[Reason] = []
        ru_load, fh_load, ul_load = request.ru_load, request.fh_load, request.ul_load
        if not isinstance(ru_load, list) or len(ru_load) != n_rus:
            ru_load = per_ru(site, "ru_load", ru_load)
        if fh_load is not None and (not isinstance(fh_load, list) or len(fh_load) != n_rus):
            fh_load = per_ru(site, "fh_load", fh_load)
        if ul_load is not None:
            ul_load = per_ru(site, "ul_load", ul_load)
        connected, ru_users = request.connected, None
        if not isinstance(connected, float):
            ru_users = per_ru(site, "connected", connected)
            connected, ru_load = float(sum(filter(None, ru_users))), _without_stuck(ru_load, ru_users)
        unavailable = named_rus(site, "unavailable", request.unavailable) if request.unavailable else NOBODY

        possibly_asleep = unconfirmed = unmeasured = NOBODY
        if (sent := request.current) is None:
            reasons.append(reason("baseline_assumed"))
            current = site.baseline_config
            if possibly_asleep := _silent(ru_load, fh_load, ul_load, ru_users) - unavailable:
                current = current._replace(asleep=possibly_asleep)
                reasons.append(about_rus("possibly_asleep", site, possibly_asleep))
            if not all(ru_load):
                unconfirmed = frozenset(ru for ru, load in enumerate(ru_load) if not load)
        else:
            current = self._config(sent.split, sent.tdd_dl, sent.mec_fraction, *sent.asleep or ())
            if ul_load or ru_users or any(map(ru_load.__getitem__, current.asleep)):
                busy = _carrying(current.asleep, ru_load, ul_load, ru_users)
            else:
                busy = NOBODY
            if busy:
                current = current._replace(asleep=current.asleep.difference(busy))
                unconfirmed = frozenset(ru for ru in busy if not ru_load[ru])
                reasons.append(about_rus("sleep_ignored", site, busy))
        if unavailable:
            current = current._replace(
                asleep=current.asleep.union(ru for ru in unavailable if not ru_load[ru])
            )
        if None in ru_load:
            unmeasured = frozenset(ru for ru, load in enumerate(ru_load) if load is None) - current.asleep

        situation = Situation(
            site, ru_load, fh_load, ul_load, ru_users, connected,
            current, current, unmeasured, possibly_asleep, unconfirmed, unavailable,
            request.weights or site.weights, request.now, request.measured_at,
            request.epoch_s or site.epoch_s, None, reasons,
        )  # fmt: skip
        if request.state:
            self._recall(request.state, situation)
        return situation

    def _resolve(
        self, split: SplitName | None, tdd_dl: float | None, mec_fraction: float | None, *asleep: str
    ) -> Config:
        baseline = self.site.baseline
        return Config(
            split or baseline.split,
            tdd_dl or baseline.tdd_dl,
            baseline.mec_fraction if mec_fraction is None else abs(mec_fraction),
            named_rus(self.site, "current.asleep", asleep),
        )

    def _recall(self, state: str, situation: Situation) -> None:
        memory, valid_s = self.codec.decode(state), VALID_EPOCHS * situation.epoch_s
        if memory is None:
            situation.reasons.append(reason("state_dropped", "it is unreadable or belongs to another site"))
        elif not memory.decided_at_s <= situation.now_s + valid_s:
            situation.reasons.append(reason("state_dropped", "it comes from after `now`"))
        else:
            situation.memory = memory
            if situation.now_s - memory.decided_at_s <= valid_s:
                mec_fraction = situation.current.mec_fraction
                situation.ordered = Config(memory.split, memory.tdd_dl, mec_fraction, memory.asleep)


def _silent(ru_load: Counters, *others: Counters | None) -> frozenset[int]:
    """The RUs that report nothing but zeros. If all do, some must be awake to say so."""
    if 0 not in ru_load or not any(ru_load):
        return NOBODY
    zero = (ru for ru, load in enumerate(ru_load) if load == 0)
    return frozenset(ru for ru in zero if not any(counters and counters[ru] for counters in others))


def _carrying(
    rus: frozenset[int], ru_load: Counters, ul_load: Counters | None, ru_users: Counters | None
) -> frozenset[int]:
    """Those with traffic. Fronthaul is no proof, as a sleeping RU may keep its link up."""
    return frozenset(
        ru
        for ru in rus
        if ru_load[ru] or (ul_load and ul_load[ru]) or (ru_users and (ru_users[ru] or 0) >= USERS_THAT_SHOW)
    )


def _without_stuck(ru_load: Counters, ru_users: Counters) -> Counters:
    """A load of 0 beside an RU's own users is no measurement. If every load is 0, the guard deals with it."""
    if 0 not in ru_load or not any(ru_load):
        return ru_load
    pairs = zip(ru_load, ru_users, strict=True)
    return [None if load == 0 and (users or 0) >= USERS_THAT_SHOW else load for load, users in pairs]


def per_ru(site: Site, field: str, values: Counters | dict[str, float | None]) -> Counters:
    """Values in the site's order. An RU that an object leaves out was not measured."""
    if isinstance(values, dict):
        named_rus(site, field, values)
        return [values.get(ru_id) for ru_id in site.ru_ids]
    if len(values) != len(site.rus):
        raise InputError(
            f"has {len(values)} values, but site {site.name} has {len(site.rus)} RUs; "
            "send one for each RU, in the site's order, with null for one that was not measured",
            field,
        )
    return values


def named_rus(site: Site, field: str, ru_ids: Iterable[str]) -> frozenset[int]:
    try:
        return frozenset(map(site.ru_index.__getitem__, ru_ids))
    except KeyError as error:
        unknown = error.args[0]
        raise InputError(
            f"site {site.name} has no RU {quoted(unknown)}; {suggest(unknown, site.ru_ids)}", field
        ) from None
