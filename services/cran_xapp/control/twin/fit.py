"""Reweights a site's test points until the kernel reproduces the reported loads and user count."""

import math
from typing import NamedTuple

import numpy as np

from cran_xapp.control.memory import MAX_LOG_DEMAND
from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.model import CQI_LEVELS, Flags, Floats, Model
from cran_xapp.ran.radio import Links, Mode, Radio, activity, cell_sum, listen, new_radio, set_airtime
from cran_xapp.ran.service import Ledger, fronthaul_gbps, new_ledger, open_ledger

# Rows of the counters array, in which NaN is "not measured".
LOAD, FRONTHAUL, UPLINK, USERS = range(4)

PRIOR_LOG_DEMAND_VARIANCE = 0.04
DEMAND_DRIFT_VARIANCE = 0.0005  # added each epoch
CROWDING_VARIANCE = 0.04  # of the log of load per user, from where users happen to gather
AIRTIME_SPREAD = 1.2  # the variance of one user's airtime, over its squared mean
CELL_CROWDING = 0.16  # the variance of a cell's user density, over its squared mean
MAX_TILT = 0.9
SATURATED = 0.999
SATURATED_AT_LEAST = 1.1
UNEXPLAINED_FRONTHAUL = 0.1  # below this, a gap between counter and model is noise


class Reading(NamedTuple):
    split72: bool
    tdd_dl: float
    connected: float
    age_epochs: float
    log_demand: float
    log_demand_variance: float


class Fit(NamedTuple):
    links: Links  # weighted in users
    radio: Radio  # as measured
    ledger: Ledger
    mode: Mode
    load: Floats  # (RUs,): as fitted, and kept while `radio` moves on
    users: Floats  # (RUs,), likewise
    extra_ul_load: Floats  # (RUs,): measured, and not explained by the model
    uplink_measured: bool
    log_demand: float
    log_demand_variance: float


class _Cells(NamedTuple):
    """For each RU, over the points that it serves."""

    load: Floats
    area: Floats
    reached: Floats  # the share of that area at CQI 1 or better
    cheap: Floats  # mean airtime, if users gather where it is low
    mean: Floats
    dear: Floats  # mean airtime, if users gather where it is high
    seen: Floats  # connected users, if a counter shows them, else NaN
    users: Floats


@allocating
def fit_twin(model: Model, points: Links, counters: Floats, awake: Flags, reading: Reading) -> Fit:
    rows = np.zeros((9, model.n_rus))
    cells = _Cells(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7])
    radio, ledger = new_radio(model, points), new_ledger(model)
    far_activity = _take_loads(model, counters[LOAD], awake, radio)
    # The loads are known, so one round gives every point its server and CQI.
    listen(model, points, radio, awake, _mode(model, reading, 0.0, far_activity), 0.0)

    _survey(model, radio, _mode(model, reading, reading.log_demand, far_activity), cells)
    connected = _read_users(model, counters, radio, reading, cells)
    log_demand, variance = _learn_demand(model, counters[LOAD], reading, connected, cells)
    mode = _mode(model, reading, log_demand, far_activity)
    _survey(model, radio, mode, cells)
    _share_users(model, counters[LOAD], connected, cells)
    links = Links(points.snr, points.ru, points.far_snr, np.empty(points.weight.shape, np.float64))
    _reweight(model, points, links, radio, cells, np.zeros(len(radio.users)))

    open_ledger(model, radio, mode, ledger)
    _note_other_fronthaul(model, counters[FRONTHAUL], radio, mode, cells, ledger)
    mode, uplink_measured = _fit_uplink(model, counters[UPLINK], radio, mode, ledger, rows[8])
    return Fit(
        links, radio, ledger, mode, cells.load, cells.users, rows[8], uplink_measured, log_demand, variance
    )


@inner
def _mode(model: Model, reading: Reading, log_demand: float, far_activity: float) -> Mode:
    dl_mbps = max(model.demand_mbps, 1e-3) * math.exp(log_demand)
    return Mode(reading.split72, reading.tdd_dl, dl_mbps, dl_mbps * model.uplink_share, far_activity)


@inner
def _take_loads(model: Model, load: Floats, awake: Flags, radio: Radio) -> float:
    """Puts the measured loads on the air, with their mean for an unmeasured RU. Returns the mean activity."""
    total = count = busy = 0.0
    for ru in range(model.n_rus):
        if awake[ru] and load[ru] >= 0:
            total, count = total + load[ru], count + 1
    for ru in range(model.n_rus):
        if awake[ru]:
            radio.load[ru] = load[ru] if load[ru] >= 0 else total / max(count, 1.0)
            busy += activity(model, radio.load[ru])
    return float(busy / model.n_rus)


@inner
def _survey(model: Model, radio: Radio, mode: Mode, cells: _Cells) -> None:
    set_airtime(model, radio, mode)
    for ru in range(model.n_rus):
        area = first = second = inverse = 0.0
        for cqi in range(CQI_LEVELS):
            weight, cost = radio.users[CQI_LEVELS * ru + cqi], radio.airtime[cqi]
            area, first = area + weight, first + weight * cost
            second, inverse = second + weight * cost * cost, inverse + weight / cost
        cells.load[ru], cells.area[ru] = radio.load[ru], area
        if area > 0:
            cells.reached[ru] = max(1 - radio.users[CQI_LEVELS * ru] / area, 0.1)
            cells.cheap[ru], cells.mean[ru], cells.dear[ru] = area / inverse, first / area, second / first


@inner
def _read_users(model: Model, counters: Floats, radio: Radio, reading: Reading, cells: _Cells) -> float:
    """Notes each RU's users where a counter shows them. Returns the total, with uncounted RUs estimated."""
    counted = carried_mbps = uncounted = 0.0
    for ru in range(model.n_rus):
        cells.seen[ru] = counters[USERS, ru]
        if cells.area[ru] > 0:
            counted += cells.seen[ru] >= 0
            if not cells.seen[ru] >= 0:
                uncounted += cells.load[ru] / cells.mean[ru] * cells.reached[ru]
            carried_mbps += 1000 * counters[FRONTHAUL, ru] * model.fronthaul_gbps[ru] / model.split2_overhead
    if counted:
        return reading.connected + uncounted
    # On split 2, fronthaul follows the users, if it is of the size that they would cause.
    expected_mbps = reading.connected * model.demand_mbps * math.exp(reading.log_demand)
    if not reading.split72 and 0.4 * expected_mbps < carried_mbps < 2.5 * expected_mbps:
        for ru in range(model.n_rus):
            if cells.area[ru] > 0 and radio.load[ru] < SATURATED:
                mbps = 1000 * counters[FRONTHAUL, ru] * model.fronthaul_gbps[ru] / model.split2_overhead
                cells.seen[ru] = reading.connected * mbps / carried_mbps
    return reading.connected


@inner
def _learn_demand(
    model: Model, load: Floats, reading: Reading, connected: float, cells: _Cells
) -> tuple[float, float]:
    """A Kalman step on the log of demand, from the load that each user seems to cause."""
    implied, saturated = 0.0, False
    for ru in range(model.n_rus):
        if cells.area[ru] > 0:
            implied += cells.load[ru] / cells.mean[ru] * cells.reached[ru]
            saturated |= load[ru] >= SATURATED
    variance = min(reading.log_demand_variance + DEMAND_DRIFT_VARIANCE, PRIOR_LOG_DEMAND_VARIANCE)
    if implied <= 0 or connected <= 0:
        return reading.log_demand, variance
    surprise = math.log(implied / connected)
    if saturated and surprise < 0:  # a full cell hides the rest of its load
        return reading.log_demand, variance
    noise = AIRTIME_SPREAD / connected + CROWDING_VARIANCE
    gain = variance / (variance + noise)
    # What chance cannot explain is demand, however far from the site file's that is.
    chance = math.copysign(min(abs((1 - gain) * surprise), 2.5 * math.sqrt(noise)), surprise)
    log_demand = reading.log_demand + surprise - chance
    return min(max(log_demand, -MAX_LOG_DEMAND), MAX_LOG_DEMAND), (1 - gain) * variance


@inner
def _share_users(model: Model, load: Floats, connected: float, cells: _Cells) -> None:
    """Splits the users among the RUs, by their loads and their areas, within what the loads allow."""
    unplaced, full = connected, 0
    for ru in range(model.n_rus):
        if cells.area[ru] > 0:
            by_area, by_load = connected * cells.area[ru], cells.load[ru] / cells.mean[ru]
            spread = 1 + CELL_CROWDING * by_area
            cells.users[ru] = by_area + spread / (spread + AIRTIME_SPREAD) * (by_load - by_area)
            if cells.seen[ru] >= 0:
                cells.users[ru] = cells.seen[ru] / cells.reached[ru]
            unplaced -= cells.users[ru] * cells.reached[ru]
            full += load[ru] >= SATURATED
    for ru in range(model.n_rus):
        if cells.area[ru] > 0 and load[ru] >= SATURATED:
            # A load of 1 means at least 1: the users that no other load accounts for are here.
            cells.users[ru] += max(unplaced, 0.0) / full
            cells.load[ru] = max(SATURATED_AT_LEAST, cells.users[ru] * cells.mean[ru])
    scale = 1.0
    for _ in range(5):
        placed = 0.0
        for ru in range(model.n_rus):
            if cells.area[ru] > 0:
                fewest = cells.load[ru] / (cells.mean[ru] + MAX_TILT * (cells.dear[ru] - cells.mean[ru]))
                most = cells.load[ru] / (cells.mean[ru] + MAX_TILT * (cells.cheap[ru] - cells.mean[ru]))
                cells.users[ru] = min(max(scale * cells.users[ru], fewest), most)
                placed += cells.users[ru] * cells.reached[ru]
        scale = connected / placed if placed > 0 else 1.0


@inner
def _reweight(model: Model, points: Links, links: Links, radio: Radio, cells: _Cells, factor: Floats) -> None:
    """Within each cell, leans the users toward its centre or its edge until they cause its load."""
    for ru in range(model.n_rus):
        if cells.area[ru] > 0 and cells.users[ru] > 0:
            mean, wanted = cells.mean[ru], cells.load[ru] / cells.users[ru]
            to_dear = (wanted - mean) / (cells.dear[ru] - mean) if wanted > mean * (1 + 1e-9) else 0.0
            to_cheap = (wanted - mean) / (cells.cheap[ru] - mean) if wanted < mean * (1 - 1e-9) else 0.0
            density = cells.users[ru] / cells.area[ru]
            for cqi in range(CQI_LEVELS):
                cost = radio.airtime[cqi]
                lean = 1 - to_dear - to_cheap + to_dear * cost / mean + to_cheap * cells.cheap[ru] / cost
                factor[CQI_LEVELS * ru + cqi] = density * lean
    for group in range(len(factor)):
        radio.users[group] *= factor[group]
    for tile in range(len(links.weight)):
        for point in range(links.weight.shape[1]):
            links.weight[tile, point] = (
                points.weight[tile, point] * factor[np.uint32(radio.group[tile, point])]
            )
    for ru in range(model.n_rus):
        radio.load[ru] = cells.load[ru]


@inner
def _note_other_fronthaul(
    model: Model, measured: Floats, radio: Radio, mode: Mode, cells: _Cells, ledger: Ledger
) -> None:
    for ru in range(model.n_rus):
        if radio.awake[ru]:
            modelled = fronthaul_gbps(model, mode, radio.load[ru], cells.users[ru]) / model.fronthaul_gbps[ru]
            if measured[ru] - modelled > UNEXPLAINED_FRONTHAUL * (1 + modelled):
                ledger.other_utilisation[ru] = measured[ru] - modelled


@inner
def _fit_uplink(
    model: Model, measured: Floats, radio: Radio, mode: Mode, ledger: Ledger, extra: Floats
) -> tuple[Mode, bool]:
    reported = modelled = 0.0
    for ru in range(model.n_rus):
        if radio.awake[ru] and measured[ru] >= 0:
            reported, modelled = reported + measured[ru], modelled + ledger.ul_load[ru]
    if modelled > 0:
        ul_mbps = mode.ul_demand_mbps * min(reported / modelled, 100.0)
        mode = Mode(mode.split72, mode.tdd_dl, mode.dl_demand_mbps, ul_mbps, mode.far_activity)
        open_ledger(model, radio, mode, ledger)
    for ru in range(model.n_rus):
        if radio.awake[ru] and measured[ru] >= 0:
            extra[ru] = max(measured[ru] - cell_sum(radio.users, ru, ledger.ul_airtime), 0.0)
    return mode, modelled > 0
