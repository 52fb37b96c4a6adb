"""Reweights a site's test points until the kernel gives the loads and users of the coming interval."""

import math
from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.links import DEMAND, Links
from cran_xapp.ran.model import CQI_LEVELS, Flags, Floats, Model, Record, Records, Singles
from cran_xapp.ran.radio import (
    Agenda,
    Air,
    Mode,
    activity,
    listen,
    new_agenda,
    new_air,
    recount,
    reset,
    set_mode,
    settle,
    total,
)
from cran_xapp.ran.service import fronthaul_gbps, uplink_load
from cran_xapp.twin.cells import (
    SATURATED,
    SURVEY,
    implied_users,
    lean,
    share_users,
    smooth,
    survey,
    user_airtime,
)
from cran_xapp.twin.forecast import look_ahead
from cran_xapp.twin.learning import (
    LOG_COST,
    OWN_USERS,
    UNREST,
    gather_users,
    learn_capacity,
    learn_demand,
    spread_users,
    take_capacity,
)
from cran_xapp.twin.points import Points
from cran_xapp.twin.usual import Usual

# Rows of the counters array, in which NaN is "not measured".
LOAD, FRONTHAUL, UPLINK, USERS, VOLUME = range(5)
UNEXPLAINED_FRONTHAUL = 0.1  # below this, a gap between counter and model is noise
# A twin starts from a settled state, so a few loose rounds bring it close enough.
ROUNDS = 5


class Reading(NamedTuple):
    split72: bool
    tdd_dl: float
    connected: float
    age_epochs: float
    quarters: float  # the epoch in quarters of an hour, and at least 1
    log_demand: float  # the users' demand over the site file's, as believed so far
    log_demand_variance: float
    remembers: bool  # the belief is from earlier counters, not a guess
    long_run: bool  # the counters are a calibration's means
    measured_at: float  # places in the week of the measured and the coming interval; NaN for no forecast
    coming_at: float
    persistence: float  # of a surprise, from the one to the other


class Fit(NamedTuple):
    links: Links
    air: Air
    agenda: Agenda
    mode: Mode
    other_utilisation: Floats  # (RUs,): fronthaul use that the model does not explain
    connected: float
    uplink_measured: bool
    log_demand: float
    log_demand_variance: float


@allocating
def fit_twin(
    model: Model,
    tuning: Record,
    points: Points,
    usual: Usual,
    counters: Floats,
    awake: Flags,
    reading: Reading,
    belief: Singles,
) -> Fit:
    """Updates `belief` in place."""
    cost, cells = np.empty(model.n_rus), np.zeros(model.n_rus, SURVEY)
    for ru in range(model.n_rus):
        cost[ru] = usual.cells[ru].cost * math.exp(belief[LOG_COST, ru])
    blank = points.links
    links = Links(
        blank.tiling, blank.snr, blank.far_snr, np.empty(blank.demand.shape, DEMAND), cost, blank.place
    )
    air, agenda = new_air(model, links), new_agenda(model, links)
    spread_users(model, tuning, points, usual.cells, belief, links.demand)

    # The loads are known, so one round gives every point its server and CQI.
    far_activity = _take_loads(model, counters, awake, cells)
    mode = _mode(model, reading, reading.log_demand, model.uplink_share, far_activity)
    reset(model, links, air, agenda, awake, mode)
    for ru in range(model.n_rus):
        air.cells[ru].load = cells[ru].load
    listen(model, links, air, agenda, mode, 0.0)
    survey(model, air, cells)

    connected = _count_users(links, reading.connected, cells)
    shown = _read_volume(model, counters, mode, connected, cells) / mode.dl_demand_mbps
    before = reading.log_demand, reading.log_demand_variance
    log_demand, variance = (
        before if reading.long_run else learn_demand(tuning, links, cells, connected, shown, before)
    )
    mode = _mode(model, reading, log_demand, model.uplink_share, far_activity)
    set_mode(model, air, agenda, mode)
    survey(model, air, cells)
    _read_appetites(tuning, counters[VOLUME], mode, cells)
    if reading.long_run:
        take_capacity(links, cells, belief)
    elif tuning.capacity_gain > 0:
        learn_capacity(model, tuning, links, usual.cells, cells, belief)
    share_users(tuning, links, connected, cells)
    other_utilisation = _other_fronthaul(model, counters[FRONTHAUL], mode, cells)
    _reweight(model, tuning, links, air, cells, reading, belief[UNREST])
    gather_users(points, links.demand, belief)

    uplink_share = _fit_uplink(model, counters[UPLINK], links, air, agenda, mode)
    mode = _mode(
        model,
        reading,
        log_demand,
        model.uplink_share if math.isnan(uplink_share) else uplink_share,
        far_activity,
    )
    if reading.coming_at >= 0:
        _move_on(model, points, usual, reading, links, belief)
        recount(links, air)
        set_mode(model, air, agenda, mode)
    settle(model, links, air, agenda, mode, tuning.tolerance, ROUNDS)
    return Fit(
        links, air, agenda, mode, other_utilisation, connected, uplink_share >= 0, log_demand, variance
    )


@inner
def _mode(
    model: Model, reading: Reading, log_demand: float, uplink_share: float, far_activity: float
) -> Mode:
    dl_mbps = max(model.demand_mbps, 1e-3) * math.exp(log_demand)
    return Mode(reading.split72, reading.tdd_dl, dl_mbps, dl_mbps * max(uplink_share, 1e-6), far_activity)


@inner
def _take_loads(model: Model, counters: Floats, awake: Flags, cells: Records) -> float:
    """An unmeasured RU gets the mean load. Returns the mean activity."""
    found = count = busy = 0.0
    for ru, load in enumerate(counters[LOAD]):
        if awake[ru] and load >= 0:
            found, count = found + load, count + 1
    for ru, cell in enumerate(cells):
        cell.seen = counters[USERS, ru]
        cell.fewest = counters[UPLINK, ru] if counters[UPLINK, ru] >= 0 else 0.0
        if awake[ru]:
            cell.load = counters[LOAD, ru] if counters[LOAD, ru] >= 0 else found / max(count, 1.0)
            busy += activity(model, cell.load)
    return float(busy / model.n_rus)


@inner
def _count_users(links: Links, reported: float, cells: Records) -> float:
    """The total. If it is the sum of the RUs' counts, those that have none are estimated."""
    counted, uncounted = False, 0.0
    for ru, cell in enumerate(cells):
        counted |= cell.seen >= 0
        uncounted += 0.0 if cell.seen >= 0 else implied_users(cell, links.cost[ru])
    return reported + uncounted if counted else reported


@inner
def _carried_mbps(model: Model, counters: Floats, mode: Mode, ru: int) -> float:
    """On split 2, fronthaul follows the traffic, and so stands in for a volume counter."""
    if counters[VOLUME, ru] >= 0 or mode.split72 or model.fronthaul_gbps[ru] == np.inf:
        return float(counters[VOLUME, ru])
    return float(1000 * counters[FRONTHAUL, ru] * model.fronthaul_gbps[ru] / model.split2_overhead)


@inner
def _read_volume(model: Model, counters: Floats, mode: Mode, connected: float, cells: Records) -> float:
    """The demand that the carried traffic shows, or NaN. It also tells the users of RUs that count none."""
    carried_mbps, saturated, direct = 0.0, False, False
    for ru, cell in enumerate(cells):
        if cell.expected > 0:
            carried_mbps += _carried_mbps(model, counters, mode, ru)
            saturated, direct = saturated | (cell.load >= SATURATED), direct | (counters[VOLUME, ru] >= 0)
    ratio = carried_mbps / (connected * mode.dl_demand_mbps)
    # Fronthaul that is far from what the users would cause counts something else.
    if not (0 < ratio < np.inf if direct else 0.3 < ratio < 2.5):
        return np.nan
    # A full cell carries less than its users ask for.
    demand_mbps = max(carried_mbps / connected, mode.dl_demand_mbps if saturated else 0.0)
    for ru, cell in enumerate(cells):
        if cell.expected > 0 and cell.load < SATURATED and not cell.seen >= 0:
            cell.seen = _carried_mbps(model, counters, mode, ru) / demand_mbps
    return np.nan if saturated else demand_mbps


@inner
def _read_appetites(tuning: Record, dl_mbps: Floats, mode: Mode, cells: Records) -> None:
    for ru, cell in enumerate(cells):
        if dl_mbps[ru] >= 0 and cell.seen > 0 and cell.load < SATURATED:
            asked = dl_mbps[ru] / mode.dl_demand_mbps + tuning.appetite_users * cell.usual_appetite
            cell.appetite = asked / (cell.seen + tuning.appetite_users)


@allocating
def _other_fronthaul(model: Model, measured: Floats, mode: Mode, cells: Records) -> Floats:
    other = np.zeros(model.n_rus)
    for ru, cell in enumerate(cells):
        if cell.expected > 0 and model.fronthaul_gbps[ru] < np.inf:
            modelled = (
                fronthaul_gbps(model, mode, cell.load, cell.users * cell.appetite) / model.fronthaul_gbps[ru]
            )
            if measured[ru] - modelled > UNEXPLAINED_FRONTHAUL * (1 + modelled):
                other[ru] = measured[ru] - modelled
    return other


@inner
def _reweight(
    model: Model, tuning: Record, links: Links, air: Air, cells: Records, reading: Reading, unrest: Singles
) -> None:
    """Gives each cell's points its smoothed users and load. Points that no RU serves follow the site."""
    users = expected = 0.0
    for cell in cells:
        users, expected = users + cell.users, expected + cell.expected
    trend = users / max(expected, 1e-9)
    for ru, cell in enumerate(cells):
        if cell.expected > 0:
            if reading.remembers:
                surprise = min(cell.load, 1.0) - trend * cell.expected * user_airtime(cell, links.cost[ru])
                unrest[ru] += tuning.unrest_gain * (max(surprise, 0.0) ** 2 - unrest[ru])
                smooth(tuning, cell, links.cost[ru], trend, reading.quarters)
            lean(tuning, cell, air.rates[model.carrier[ru]].dl_airtime, links.cost[ru])
    for tile in range(len(air.group)):
        for at, point in enumerate(links.demand[tile]):
            ru, cqi = divmod(air.group[tile, at], CQI_LEVELS)
            factor = cells[ru].user_factor[cqi] if ru < model.n_rus else trend
            point.users *= factor
            point.dl *= factor * (cells[ru].appetite / cells[ru].usual_appetite if ru < model.n_rus else 1.0)
            point.ul = point.dl
    recount(links, air)


@allocating
def _move_on(
    model: Model, points: Points, usual: Usual, reading: Reading, links: Links, belief: Singles
) -> None:
    """Gives each cell's own users, asleep or not, the course of its profile."""
    users, carrier = belief[OWN_USERS].astype(np.float64), model.carrier[: model.n_rus]
    look_ahead(
        carrier, usual.users_by_time, reading.measured_at, reading.coming_at, reading.persistence, users
    )
    for tile, home in enumerate(points.homes):
        factor = users[home.ru] / belief[OWN_USERS, home.ru]
        for point in links.demand[tile]:
            point.users, point.dl, point.ul = factor * point.users, factor * point.dl, factor * point.ul
    gather_users(points, links.demand, belief)


@allocating
def _fit_uplink(model: Model, measured: Floats, links: Links, air: Air, agenda: Agenda, mode: Mode) -> float:
    """Gives each measured uplink load to the cell's users, so that it moves with them.

    Returns the site's uplink demand over its downlink demand, or NaN with no counter.
    """
    reported = modelled = 0.0
    if not (measured >= 0).any():
        return np.nan
    for tile in range(len(air.group)):
        for point in links.demand[tile]:
            point.ul = point.users
    recount(links, air)
    for ru in range(model.n_rus):
        if measured[ru] >= 0 and total(air.cells[ru].ul) > 0:
            reported += measured[ru]
            modelled += uplink_load(air.cells[ru], air.rates[model.carrier[ru]])
    if modelled <= 1e-12:
        return np.nan
    ul_mbps = mode.ul_demand_mbps * min(max(reported / modelled, 1e-3), 1e3)
    set_mode(
        model, air, agenda, Mode(mode.split72, mode.tdd_dl, mode.dl_demand_mbps, ul_mbps, mode.far_activity)
    )
    factor = np.ones(model.n_rus + 1)
    for ru in range(model.n_rus):
        load = uplink_load(air.cells[ru], air.rates[model.carrier[ru]])
        if measured[ru] >= 0 and load > 1e-12:
            factor[ru] = measured[ru] / load
    for tile in range(len(air.group)):
        for at, point in enumerate(links.demand[tile]):
            point.ul *= factor[np.uint32(air.server[tile, at])]
    recount(links, air)
    return ul_mbps / mode.dl_demand_mbps
