"""The kernel's service half: from loads to served shares, fronthaul, latency, watts and money.

Users with the same RU and CQI fare alike, so everything here runs over those groups, not over users.
"""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.model import CQI_LEVELS, Floats, Model
from cran_xapp.ran.radio import Mode, Radio, activity, airtime, cell_sum
from cran_xapp.ran.score import Kpis

TAIL_SHARE = 0.05
TAIL_SLACK = 1e-9


class Ledger(NamedTuple):
    """Working arrays. The group arrays have 16 entries for each awake RU, in the site's order."""

    dl_load: Floats  # (RUs,), an input
    ul_load: Floats  # (RUs,), an input
    other_utilisation: Floats  # (RUs,), an input: fronthaul use that the model does not explain
    tail_doubt: Floats  # (1,), an input: by how many users the 95th percentile could be off; 0 if exact
    fronthaul_gbps: Floats  # (RUs,)
    weight: Floats  # by group, 0 at CQI 0
    share: Floats  # by group
    access_ms: Floats  # by group: the latency that does not depend on offload
    ul_airtime: Floats  # by CQI, as are the rest
    dl_reach: Floats  # the share of its demand that a user gets in a cell with room
    ul_reach: Floats
    dl_burst_ms: Floats
    ul_burst_ms: Floats


class Service(NamedTuple):
    """The totals of a ledger: all that `price` needs for any offload level."""

    users: float
    connected: float
    served: float  # the sum of served shares
    served_access_ms: float  # the sum of served share times access latency
    tail_access_ms: float
    worst_access_ms: float
    fronthaul_gbps: float
    ru_power_w: float
    n_awake: int


@allocating
def new_ledger(model: Model) -> Ledger:
    by_ru = np.zeros((4, model.n_rus))
    by_group = np.empty((3, CQI_LEVELS * model.n_rus), np.float64)
    by_cqi = np.empty((5, CQI_LEVELS), np.float64)
    return Ledger(
        by_ru[0], by_ru[1], by_ru[2], np.zeros(1), by_ru[3],
        by_group[0], by_group[1], by_group[2],
        by_cqi[0], by_cqi[1], by_cqi[2], by_cqi[3], by_cqi[4],
    )  # fmt: skip


@inner
def stretch(model: Model, load: float) -> float:
    """A queue's slowdown, continued along its tangent so that overload stays finite and ordered."""
    slowdown = 1 / (1 - min(load, model.stretch_knee))
    return float(slowdown + slowdown * slowdown * max(load - model.stretch_knee, 0.0))


@inner
def open_ledger(model: Model, radio: Radio, mode: Mode, ledger: Ledger) -> None:
    """Fills in what depends on CQI alone, and the loads of a settled radio."""
    for cqi in range(CQI_LEVELS):
        dl_mbps, ul_mbps = model.dl_mbps[cqi] * mode.tdd_dl, model.ul_mbps[cqi] * (1 - mode.tdd_dl)
        ledger.ul_airtime[cqi] = airtime(model, mode.ul_demand_mbps, ul_mbps)
        ledger.dl_reach[cqi] = min(1.0, model.max_user_share * dl_mbps / mode.dl_demand_mbps)
        ledger.ul_reach[cqi] = min(1.0, model.max_user_share * ul_mbps / mode.ul_demand_mbps)
        ledger.dl_burst_ms[cqi] = model.burst_kbit / dl_mbps
        ledger.ul_burst_ms[cqi] = model.uplink_share * model.burst_kbit / ul_mbps
    for ru in range(model.n_rus):
        ledger.dl_load[ru] = radio.load[ru]
        ledger.ul_load[ru] = cell_sum(radio.users, ru, ledger.ul_airtime) if radio.awake[ru] else 0.0


@inner
def fronthaul_gbps(model: Model, mode: Mode, load: float, carried_users: float) -> float:
    if mode.split72:
        return float(model.split72_gbps * activity(model, load))
    return float(model.split2_overhead * mode.dl_demand_mbps * carried_users / 1000)


@inner
def serve(model: Model, radio: Radio, mode: Mode, ledger: Ledger) -> Service:
    """Each group's served share and access latency, under the ledger's loads."""
    weight, share, access_ms = ledger.weight, ledger.share, ledger.access_ms
    fixed_ms = model.slot_wait_ms / mode.tdd_dl + model.slot_wait_ms / (1 - mode.tdd_dl)
    fixed_ms += model.split72_ms if mode.split72 else model.split2_ms
    baseband_w = model.baseband_split72_w if mode.split72 else model.baseband_split2_w
    lost = radio.users[CQI_LEVELS * model.n_rus]
    total_gbps = power_w = worst_ms = 0.0
    n_awake = 0
    for ru in range(model.n_rus):
        if not radio.awake[ru]:
            ledger.fronthaul_gbps[ru] = 0.0
            power_w += model.sleep_w[ru]
            continue
        dl_load, ul_load = ledger.dl_load[ru], ledger.ul_load[ru]
        source, row = np.uint64(CQI_LEVELS * ru), np.uint64(CQI_LEVELS * n_awake)
        dl_room, ul_room = 1 / max(1.0, dl_load), 1 / max(1.0, ul_load)
        for cqi in range(CQI_LEVELS):
            weight[row + np.uint64(cqi)] = radio.users[source + np.uint64(cqi)]
            share[row + np.uint64(cqi)] = min(ledger.dl_reach[cqi] * dl_room, ledger.ul_reach[cqi] * ul_room)
        lost += weight[row]
        weight[row] = share[row] = 0.0
        carried = 0.0
        for cqi in range(CQI_LEVELS):
            carried += weight[row + np.uint64(cqi)] * share[row + np.uint64(cqi)]
        gbps = fronthaul_gbps(model, mode, dl_load, max(carried, 0.0))
        utilisation = gbps / model.fronthaul_gbps[ru] + ledger.other_utilisation[ru]
        cell_ms = fixed_ms + model.fronthaul_queue_ms * stretch(model, utilisation)
        dl_stretch, ul_stretch = stretch(model, dl_load), stretch(model, ul_load)
        link_room = 1 / max(1.0, utilisation)
        for cqi in range(CQI_LEVELS):
            air_ms = ledger.dl_burst_ms[cqi] * dl_stretch + ledger.ul_burst_ms[cqi] * ul_stretch
            access_ms[row + np.uint64(cqi)] = cell_ms + air_ms
            share[row + np.uint64(cqi)] *= link_room
        worst_ms = max(worst_ms, access_ms[row])
        ledger.fronthaul_gbps[ru] = gbps
        total_gbps += gbps
        traffic_w = (model.full_load_w[ru] - model.idle_w[ru]) * min(dl_load, 1.0) * mode.tdd_dl
        power_w += model.idle_w[ru] + baseband_w + traffic_w
        n_awake += 1
    connected = served = served_ms = 0.0
    for group in range(CQI_LEVELS * n_awake):
        connected += weight[group]
        served += weight[group] * share[group]
        served_ms += weight[group] * share[group] * access_ms[group]
    connected, users = max(connected, 0.0), max(connected + lost, 0.0)
    spare = users * (TAIL_SHARE + TAIL_SLACK * (1 - TAIL_SHARE)) - lost
    if ledger.tail_doubt[0] > 0:
        tail_ms = _mean_tail_ms(model, ledger, n_awake, spare, ledger.tail_doubt[0], fixed_ms, worst_ms)
    else:
        tail_ms = _tail_ms(ledger, n_awake, spare, fixed_ms, worst_ms) if spare >= 0 else np.inf
    return Service(
        users, connected, max(served, 0.0), served_ms, tail_ms, worst_ms, total_gbps, power_w, n_awake
    )


@inner
def weight_above(ledger: Ledger, n_awake: int, limit_ms: float) -> float:
    """The connected users whose access latency exceeds a limit."""
    total = 0.0
    for group in range(CQI_LEVELS * n_awake):
        weight = ledger.weight[group]
        total += weight if ledger.access_ms[group] > limit_ms else 0.0
    return total


@inner
def _tail_ms(ledger: Ledger, n_awake: int, spare: float, low_ms: float, high_ms: float) -> float:
    """The smallest latency with at most `spare` weight above it: a bisection that snaps to real values."""
    # Positive floats order as their bits do, and integer minima vectorise.
    bits = ledger.access_ms.view(np.int64)
    low, high = np.float64(low_ms).view(np.int64), np.float64(high_ms).view(np.int64)
    while low < high:
        middle = low + (high - low) // 2
        above, step_up, step_down = 0.0, np.uint64(high - middle - 1), np.uint64(middle - low)
        for group in range(CQI_LEVELS * n_awake):
            value, weight = bits[group], ledger.weight[group]
            above += weight if value > middle else 0.0
            # A step the wrong way wraps round to a huge one.
            step_up = min(step_up, np.uint64(value - middle - 1))
            step_down = min(step_down, np.uint64(middle - value))
        if above > spare:
            low = middle + 1 + np.int64(step_up)
        else:
            high = middle - np.int64(step_down)
    return float(np.int64(high).view(np.float64))


@inner
def _mean_tail_ms(
    model: Model, ledger: Ledger, n_awake: int, spare: float, doubt: float, low_ms: float, high_ms: float
) -> float:
    """`_tail_ms` averaged from `spare - doubt` to `spare + doubt`, with the timeout below zero."""
    if spare + doubt <= 0:
        return np.inf
    fewest, most = max(spare - doubt, 0.0), spare + doubt
    low_ms = _tail_ms(ledger, n_awake, most, low_ms, high_ms)
    high_ms = _tail_ms(ledger, n_awake, fewest, low_ms, high_ms)
    area = most * low_ms - fewest * high_ms + max(doubt - spare, 0.0) * model.timeout_ms
    for group in range(CQI_LEVELS * n_awake):
        area += ledger.weight[group] * (min(max(ledger.access_ms[group], low_ms), high_ms) - low_ms)
    return float(area / (2 * doubt))


@inner
def compute_ms(model: Model, connected: float, mec_fraction: float) -> float:
    """The latency that all connected users share: cloud, edge, the MEC queue (equation 3) and the core."""
    tasks, cloud_share = model.tasks_per_s * connected, 1 - mec_fraction
    cloud_load = cloud_share * tasks / (model.cloud_tasks_per_ru_s * model.n_rus)
    arrivals, capacity = mec_fraction * tasks, model.mec_tasks_per_ru_s * model.n_rus
    queue_ms = (
        1000 * arrivals / (capacity * (capacity - arrivals)) if arrivals < capacity else model.timeout_ms
    )
    cloud_ms = cloud_share * model.cloud_ms * stretch(model, cloud_load)
    return float(cloud_ms + model.edge_ms * mec_fraction + queue_ms + model.mec_ms + model.core_ms)


@inner
def price(model: Model, ledger: Ledger, service: Service, mec_fraction: float) -> Kpis:
    """The KPIs of a served network at one offload level."""
    shared_ms = compute_ms(model, service.connected, mec_fraction)
    served_ms = service.served_access_ms + service.served * shared_ms
    if service.worst_access_ms + shared_ms > model.timeout_ms:
        served_ms, timeout_ms = 0.0, model.timeout_ms
        for group in range(CQI_LEVELS * service.n_awake):
            latency_ms = min(ledger.access_ms[group] + shared_ms, timeout_ms)
            served_ms += ledger.weight[group] * ledger.share[group] * latency_ms
    revenue = model.revenue_usd_user_h * (service.served - model.revenue_loss_per_ms * served_ms)
    rent = model.du_usd_ru_h * service.n_awake + model.mec_usd_user_h * mec_fraction * service.connected
    power_w = service.ru_power_w + service.connected * (model.user_w + model.user_mec_w * mec_fraction)
    anyone = service.users > 0
    return Kpis(
        revenue - model.fixed_usd_ru_h * model.n_rus - rent,
        min(service.tail_access_ms + shared_ms, model.timeout_ms) if anyone else 0.0,
        model.energy_usd_kwh * power_w / 1000,
        model.fronthaul_usd_gbps_h * service.fronthaul_gbps,
        min(service.served / service.users, 1.0) if anyone else 1.0,
        service.connected,
        power_w,
    )
