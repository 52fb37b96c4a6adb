"""Reweights a site's test points until the kernel reproduces the reported loads and user count."""

import math
from typing import NamedTuple

import numpy as np

from cran_xapp.control.memory import MAX_LOG_DEMAND, PRIOR_LOG_DEMAND_VARIANCE
from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.model import Flags, Floats, Model
from cran_xapp.ran.radio import Links, Mode, Radio, activity, cell_sum, listen, new_radio, set_airtime
from cran_xapp.ran.service import TAIL_SHARE, Ledger, fronthaul_gbps, new_ledger, open_ledger
from cran_xapp.twin.cells import (
    AIRTIME_SPREAD,
    Cells,
    implied_users,
    new_cells,
    reweight,
    share_users,
    survey,
)
from cran_xapp.twin.crowding import SATURATED, CrowdMap, Zones, learn_crowding

# Rows of the counters array, in which NaN is "not measured".
LOAD, FRONTHAUL, UPLINK, USERS = range(4)

# Variances of the log of demand.
DEMAND_DRIFT = 0.0005  # added each epoch
DEMAND_FROM_LOAD = 0.04  # where users happen to gather also sets the load that each causes
DEMAND_FROM_FRONTHAUL = 0.01
UNEXPLAINED_FRONTHAUL = 0.1  # below this, a gap between counter and model is noise


class Reading(NamedTuple):
    split72: bool
    tdd_dl: float
    connected: float
    age_epochs: float
    log_demand: float
    log_demand_variance: float
    crowd: CrowdMap  # the fit updates it in place


class Fit(NamedTuple):
    links: Links  # weighted in users
    radio: Radio
    ledger: Ledger
    mode: Mode
    # As measured, while `radio` moves on to other configurations.
    load: Floats
    users: Floats
    groups: Floats
    extra_ul_load: Floats  # what the model does not explain
    connected: float
    uplink_measured: bool
    age_epochs: float
    log_demand: float
    log_demand_variance: float


@allocating
def fit_twin(
    model: Model, points: Links, zones: Zones, counters: Floats, awake: Flags, reading: Reading
) -> Fit:
    cells, radio, ledger = new_cells(model), new_radio(model, points), new_ledger(model)
    far_activity = _take_loads(model, counters[LOAD], awake, radio)
    mode = _mode(model, reading, reading.log_demand, far_activity)
    # The loads are known, so one round gives every point its server and CQI.
    listen(model, points, radio, awake, mode, 0.0)
    set_airtime(model, radio, mode)
    weight = learn_crowding(model, points, zones, counters[LOAD], reading.connected, radio, reading.crowd)

    survey(model, radio, mode, cells)
    connected = _read_users(model, counters[USERS], reading.connected, cells)
    shown = _read_fronthaul(model, counters, mode, connected, cells) / mode.dl_demand_mbps
    log_demand, variance = _learn_demand(model, reading, connected, shown, cells)
    mode = _mode(model, reading, log_demand, far_activity)
    survey(model, radio, mode, cells)
    share_users(model, connected, cells)
    reweight(model, weight, radio, cells)

    # The number of users in the tail varies as a count does.
    ledger.tail_doubt[0] = min(math.sqrt(TAIL_SHARE * connected), 0.8 * TAIL_SHARE * connected)
    open_ledger(model, radio, mode, ledger)
    _note_other_fronthaul(model, counters[FRONTHAUL], radio, mode, cells, ledger)
    extra_ul_load = np.zeros(model.n_rus)
    mode, uplink_measured = _fit_uplink(model, counters[UPLINK], radio, mode, ledger, extra_ul_load)
    return Fit(
        Links(points.snr, points.ru, points.reach, points.far_snr, weight), radio, ledger, mode,
        cells.load, cells.users, radio.users.copy(), extra_ul_load,
        connected, uplink_measured, reading.age_epochs, log_demand, variance,
    )  # fmt: skip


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
def _read_users(model: Model, users: Floats, reported: float, cells: Cells) -> float:
    """Notes each RU's users where a counter shows them. Returns the total, with uncounted RUs estimated."""
    counted, uncounted = False, 0.0
    for ru in range(model.n_rus):
        cells.seen[ru] = users[ru]
        if users[ru] >= 0:
            counted = True
        else:
            uncounted += implied_users(cells, ru)
    return reported + uncounted if counted else reported


@inner
def _carried_mbps(model: Model, counters: Floats, ru: int) -> float:
    return float(1000 * counters[FRONTHAUL, ru] * model.fronthaul_gbps[ru] / model.split2_overhead)


@inner
def _read_fronthaul(model: Model, counters: Floats, mode: Mode, connected: float, cells: Cells) -> float:
    """On split 2, fronthaul follows the users. Returns the demand that it shows, or NaN."""
    carried_mbps, saturated = 0.0, False
    for ru in range(model.n_rus):
        if cells.area[ru] > 0:
            carried_mbps += _carried_mbps(model, counters, ru)
            saturated |= cells.load[ru] >= SATURATED
    # Far from what the users would cause, it counts something else.
    if mode.split72 or not 0.3 < carried_mbps / (connected * mode.dl_demand_mbps) < 2.5:
        return np.nan
    demand_mbps = mode.dl_demand_mbps if saturated else carried_mbps / connected
    for ru in range(model.n_rus):
        if cells.area[ru] > 0 and cells.load[ru] < SATURATED and not cells.seen[ru] >= 0:
            cells.seen[ru] = _carried_mbps(model, counters, ru) / demand_mbps
    return np.nan if saturated else demand_mbps


@inner
def _learn_demand(
    model: Model, reading: Reading, connected: float, shown: float, cells: Cells
) -> tuple[float, float]:
    """A Kalman step on the log of demand. `shown` is the fronthaul's demand over the expected, or NaN."""
    implied, saturated = 0.0, False
    for ru in range(model.n_rus):
        implied += implied_users(cells, ru)
        saturated |= cells.load[ru] >= SATURATED
    variance = min(reading.log_demand_variance + DEMAND_DRIFT, PRIOR_LOG_DEMAND_VARIANCE)
    if implied <= 0 or connected <= 0:
        return reading.log_demand, variance
    surprise = math.log(min(max(implied / connected, 1e-6), 1e6))
    noise = AIRTIME_SPREAD / max(connected, 0.5) + DEMAND_FROM_LOAD
    if shown > 0 and abs(math.log(shown) - surprise) < 2.5 * math.sqrt(noise):
        surprise, noise = math.log(shown), DEMAND_FROM_FRONTHAUL
    elif saturated and surprise < 0.3:  # a full cell hides the rest of its load
        return reading.log_demand, variance
    gain = variance / (variance + noise)
    # What chance cannot explain is demand, however far from the site file's that is.
    chance = math.copysign(min(abs((1 - gain) * surprise), 2.5 * math.sqrt(noise)), surprise)
    log_demand = reading.log_demand + surprise - chance
    return min(max(log_demand, -MAX_LOG_DEMAND), MAX_LOG_DEMAND), (1 - gain) * variance


@inner
def _note_other_fronthaul(
    model: Model, measured: Floats, radio: Radio, mode: Mode, cells: Cells, ledger: Ledger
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
