"""A request, checked against its site and put in the site's order."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cran_xapp.control.counters import USERS_THAT_SHOW, Counters, CrossCheck
from cran_xapp.control.memory import Memory, MemoryCodec
from cran_xapp.control.messages import DecideRequest, Reason
from cran_xapp.control.reasons import about_rus, reason
from cran_xapp.errors import InputError, quoted, suggest
from cran_xapp.ran.score import Goal
from cran_xapp.ran.settings import SplitName, Weights
from cran_xapp.ran.site import Config, Site
from cran_xapp.ran.sleep import NO_TROUBLES, Troubles
from cran_xapp.twin.twin import Evidence, Fitted, Twin

# A measurement or a reply is valid for this many epochs, but at most for one epoch and this long.
VALID_EPOCHS, MAX_GRACE_S = 3, 900
CACHED_CONFIG_RUS = 10_000
NOBODY: frozenset[int] = frozenset()
_COUNTERS = ("ru_load", "fh_load", "ul_load", "connected", "dl_mbps")


def valid_for_s(epoch_s: float) -> float:
    return min(VALID_EPOCHS * epoch_s, epoch_s + MAX_GRACE_S)


@dataclass(slots=True)
class Bounds:
    """What one decision is allowed to do."""

    splits: tuple[SplitName, ...]
    tdd_ratios: tuple[float, ...]
    mec_fractions: tuple[float, ...]
    max_asleep: int  # not counting unavailable RUs
    keep_awake: dict[int, str]  # by RU, the code of the reason
    guarded: bool
    knobs_held: bool = False  # the split and the TDD ratio changed a moment ago, so each has one value
    troubles: Troubles = NO_TROUBLES


class Case(NamedTuple):
    """What a decision is judged by."""

    bounds: Bounds
    goal: Goal
    twin: Fitted


@dataclass
class Situation:
    """All that a policy may know. Lists have one value for each RU, and None is "not measured"."""

    site: Site
    ru_load: Counters
    fh_load: Counters | None
    ul_load: Counters | None
    ru_users: Counters | None
    dl_mbps: Counters | None
    connected: float
    current: Config  # in force during the measurement, corrected by what the counters show
    ordered: Config  # what the network is headed for: the last reply while it is valid, else `current`
    unmeasured: frozenset[int]  # awake, with no usable load
    possibly_asleep: frozenset[int]  # in `current.asleep` only because they were silent
    unconfirmed: frozenset[int]  # showed no downlink load, and `current` does not settle whether they sleep
    unavailable: frozenset[int]
    contradiction: str | None  # how the counters contradict each other, across the whole site
    weights: Weights
    now: datetime | None
    measured_at: datetime | None
    epoch_s: float
    memory: Memory | None
    reasons: list[Reason]
    held: frozenset[int] = NOBODY  # the request's `keep_awake`
    twin: Twin | None = None  # the site's, before any fit
    notes: bytes = b""  # what the policy hands to its next decision, in `memory`
    case: Case | None = None  # there once the twin is fitted, which a bare model does without

    # Converting a time costs as much as a bare model's share of a batch, so it waits until it is needed.
    @cached_property
    def now_s(self) -> float:
        return time.time() if self.now is None else self.now.timestamp()

    @cached_property
    def measured_at_s(self) -> float | None:
        return None if self.measured_at is None else self.measured_at.timestamp()

    @property
    def valid_s(self) -> float:
        return valid_for_s(self.epoch_s)

    def higher_load(self, ru: int) -> float:
        """Of downlink and uplink, as measured."""
        return max(self.ru_load[ru] or 0.0, (self.ul_load and self.ul_load[ru]) or 0.0)

    def evidence(self) -> Evidence:
        not_sent = [math.nan] * len(self.ru_load)
        rows = (self.ru_load, self.fh_load, self.ul_load, self.ru_users, self.dl_mbps)
        age_s = 0.0 if self.measured_at_s is None else self.now_s - self.measured_at_s
        age_epochs = min(max(age_s / self.epoch_s, 0.0), float(VALID_EPOCHS))
        counters = np.array([row or not_sent for row in rows], float)
        return Evidence(
            counters,
            self.connected,
            self.current,
            self.unmeasured,
            self.unavailable,
            age_epochs,
            self.epoch_s,
            self.now_s if self.site.calibration else None,
        )


class Reader:
    """Reads one site's requests. It is on every request's path, so the usual case skips what it can."""

    def __init__(self, site: Site, checked: bool) -> None:
        """Unless `checked`, counters that contradict each other are taken as they are."""
        self.site, self._codec, self._n_rus = site, MemoryCodec(site), len(site.rus)
        self._cross_check = CrossCheck(site) if checked else None
        self._config = lru_cache(maxsize=CACHED_CONFIG_RUS // self._n_rus)(self._resolve)

    def read(self, request: DecideRequest) -> Situation:
        site, n_rus = self.site, self._n_rus
        reasons: list[Reason] = []
        counters: dict[str, Counters] = {}
        for name in _COUNTERS:
            if (values := getattr(request, name)) is not None and not isinstance(values, float):
                fits = isinstance(values, list) and len(values) == n_rus
                counters[name] = values if fits else per_ru(site, name, values)
        total = request.connected if isinstance(request.connected, float) else None
        connected = float(sum(filter(None, counters["connected"]))) if total is None else total
        unavailable = named_rus(site, "unavailable", request.unavailable) if request.unavailable else NOBODY
        sent, current = request.current, site.baseline_config
        if sent is not None:
            current = self._config(sent.split, sent.tdd_dl, sent.mec_fraction, *sent.asleep or ())
        contradiction = self._cross_check.run(counters, total, current) if self._cross_check else None
        ru_load, fh_load, ul_load, ru_users, dl_mbps = counters["ru_load"], *map(counters.get, _COUNTERS[1:])

        possibly_asleep = unconfirmed = unmeasured = NOBODY
        if sent is None:
            reasons.append(reason("baseline_assumed"))
            if possibly_asleep := _silent(ru_load, fh_load, ul_load, ru_users, dl_mbps) - unavailable:
                current = current._replace(asleep=possibly_asleep)
                reasons.append(about_rus("possibly_asleep", site, possibly_asleep))
            if not all(ru_load):
                unconfirmed = frozenset(ru for ru, load in enumerate(ru_load) if not load)
        elif busy := _carrying(current.asleep, ru_users, ru_load, ul_load, dl_mbps):
            current = current._replace(asleep=current.asleep.difference(busy))
            unconfirmed = frozenset(ru for ru in busy if not ru_load[ru])
            reasons.append(about_rus("sleep_ignored", site, set(busy)))
        if unavailable:
            current = current._replace(
                asleep=current.asleep.union(ru for ru in unavailable if not ru_load[ru])
            )
        if None in ru_load:
            unmeasured = frozenset(ru for ru, load in enumerate(ru_load) if load is None) - current.asleep

        situation = Situation(
            site, ru_load, fh_load, ul_load, ru_users, dl_mbps, connected,
            current, current, unmeasured, possibly_asleep, unconfirmed, unavailable, contradiction,
            request.weights or site.weights, request.now, request.measured_at,
            request.epoch_s or site.epoch_s, None, reasons,
        )  # fmt: skip
        if request.keep_awake:
            situation.held = named_rus(site, "keep_awake", request.keep_awake)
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
        memory, valid_s = self._codec.decode(state), situation.valid_s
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


def _carrying(rus: frozenset[int], ru_users: Counters | None, *loads: Counters | None) -> list[int]:
    """Those with traffic. Fronthaul is no proof, as a sleeping RU may keep its link up."""
    busy = [ru for counters in loads if counters for ru in rus if counters[ru]]
    return busy + [ru for ru in rus if (ru_users[ru] or 0) >= USERS_THAT_SHOW] if ru_users else busy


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
