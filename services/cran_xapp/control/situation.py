"""A request, checked against its site and put in the site's order."""

import time
from dataclasses import dataclass

from cran_xapp.control.memory import Memory, MemoryCodec
from cran_xapp.control.messages import DecideRequest, Reason
from cran_xapp.control.reasons import about_rus, reason
from cran_xapp.errors import InputError, quoted, suggest
from cran_xapp.ran.settings import Weights
from cran_xapp.ran.site import Config, Site

VALID_EPOCHS = 3
# A few users can round to no load at all; this many cannot.
USERS_THAT_SHOW = 5
NOBODY: frozenset[int] = frozenset()

Counters = list[float | None]


@dataclass(slots=True)
class Situation:
    """All that a policy may know. Lists have one value for each RU, and None is "not measured"."""

    site: Site
    ru_load: Counters
    fh_load: Counters | None
    ul_load: Counters | None
    ru_users: Counters | None
    connected: float
    current: Config  # in force during the measurement, corrected by what the counters show
    unmeasured: frozenset[int]  # awake, with no usable load
    possibly_asleep: frozenset[int]  # in `current.asleep` only because they were silent
    unavailable: frozenset[int]
    weights: Weights
    now_s: float
    measured_at_s: float | None
    epoch_s: float
    memory: Memory | None
    reasons: list[Reason]

    @property
    def ordered(self) -> Config:
        """What the network is headed for: the last reply while it is valid, else `current`."""
        last = self.memory
        if last is None or self.now_s - last.decided_at_s > VALID_EPOCHS * self.epoch_s:
            return self.current
        return Config(last.split, last.tdd_dl, self.current.mec_fraction, last.asleep)


def read_situation(request: DecideRequest, site: Site, codec: MemoryCodec) -> Situation:
    reasons: list[Reason] = []
    ru_load = per_ru(site, "ru_load", request.ru_load)
    fh_load = None if request.fh_load is None else per_ru(site, "fh_load", request.fh_load)
    ul_load = None if request.ul_load is None else per_ru(site, "ul_load", request.ul_load)
    if isinstance(request.connected, float):
        ru_users, connected = None, request.connected
    else:
        ru_users = per_ru(site, "connected", request.connected)
        connected = float(sum(filter(None, ru_users)))
    unavailable = named_rus(site, "unavailable", request.unavailable) if request.unavailable else NOBODY

    split, tdd_dl, mec_fraction, asleep = site.baseline_config
    possibly_asleep = NOBODY
    if (sent := request.current) is None:
        reasons.append(reason("baseline_assumed"))
        # If all are silent, some must be awake to say so, and no better guess exists.
        if 0 in ru_load and any(ru_load):
            silent = {ru for ru, load in enumerate(ru_load) if load == 0} - unavailable
            others = [counters for counters in (fh_load, ul_load, ru_users) if counters]
            asleep = possibly_asleep = frozenset(ru for ru in silent if not any(each[ru] for each in others))
            if asleep:
                reasons.append(about_rus("possibly_asleep", site, asleep))
    else:
        split, tdd_dl = sent.split or split, sent.tdd_dl or tdd_dl
        mec_fraction = mec_fraction if sent.mec_fraction is None else sent.mec_fraction
        if sent.asleep:
            asleep = named_rus(site, "current.asleep", sent.asleep)
            if busy := [ru for ru in asleep if ru_load[ru]]:
                asleep = asleep.difference(busy)
                reasons.append(about_rus("sleep_ignored", site, busy))
    if unavailable:
        asleep = asleep.union(ru for ru in unavailable if not ru_load[ru])

    if ru_users:
        stuck = [
            ru for ru, users in enumerate(ru_users) if (users or 0) >= USERS_THAT_SHOW and ru_load[ru] == 0
        ]
        if stuck and any(ru_load):
            ru_load = [None if ru in stuck else load for ru, load in enumerate(ru_load)]
    unmeasured = NOBODY
    if None in ru_load:
        unmeasured = frozenset(ru for ru, load in enumerate(ru_load) if load is None) - asleep

    now_s = time.time() if request.now is None else request.now.timestamp()
    epoch_s = request.epoch_s or site.epoch_s
    memory = codec.decode(request.state) if request.state else None
    if request.state and memory is None:
        reasons.append(reason("state_dropped", "it is unreadable or belongs to another site"))
    elif memory and memory.decided_at_s > now_s + VALID_EPOCHS * epoch_s:
        memory = None
        reasons.append(reason("state_dropped", "it comes from after `now`"))
    return Situation(
        site,
        ru_load,
        fh_load,
        ul_load,
        ru_users,
        connected,
        Config(split, tdd_dl, mec_fraction, asleep),
        unmeasured,
        possibly_asleep,
        unavailable,
        request.weights or site.weights,
        now_s,
        None if request.measured_at is None else request.measured_at.timestamp(),
        epoch_s,
        memory,
        reasons,
    )


def per_ru(site: Site, field: str, values: Counters | dict[str, float | None]) -> Counters:
    """Values in the site's order. An RU that an object leaves out was not measured."""
    if isinstance(values, dict):
        named_rus(site, field, list(values))
        return [values.get(ru_id) for ru_id in site.ru_ids]
    if len(values) != len(site.rus):
        raise InputError(
            f"has {len(values)} values, but site {site.name} has {len(site.rus)} RUs; "
            "send one for each RU, in the site's order, with null for one that was not measured",
            field,
        )
    return values


def named_rus(site: Site, field: str, ru_ids: list[str]) -> frozenset[int]:
    try:
        return frozenset(map(site.ru_index.__getitem__, ru_ids))
    except KeyError as error:
        unknown = error.args[0]
        raise InputError(
            f"site {site.name} has no RU {quoted(unknown)}; {suggest(unknown, site.ru_ids)}", field
        ) from None
