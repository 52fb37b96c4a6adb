"""The kernel's service half: from loads to served shares, fronthaul, latency, watts and money.

Users with the same RU and CQI fare alike, so everything here runs over those groups, not over users.
"""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import inner
from cran_xapp.ran.model import CQI_LEVELS, Model, Record
from cran_xapp.ran.radio import Mode, activity, dl_share, weighted
from cran_xapp.ran.score import Kpis

TAIL_SHARE = 0.05

# How an awake cell's users fare. Access latency is the part that does not depend on offload.
SERVING = np.dtype(
    [
        *((name, np.float64, CQI_LEVELS) for name in ("connected", "share", "access_ms")),
        ("fronthaul_gbps", np.float64),
        ("utilisation", np.float64),
    ]
)


class Delivery(NamedTuple):
    """Sums over a site: all that `price` needs for any offload level."""

    users: float
    connected: float
    served: float  # the sum of served shares
    fronthaul_gbps: float
    ru_power_w: float
    n_awake: float
    harmed: float
    uncovered: float


@inner
def stretch(model: Model, load: float) -> float:
    """A queue's slowdown, continued along its tangent so that overload stays finite and ordered."""
    slowdown = 1 / (1 - min(load, model.stretch_knee))
    return float(slowdown + slowdown * slowdown * max(load - model.stretch_knee, 0.0))


@inner
def uplink_load(cell: Record, rates: Record) -> float:
    return weighted(cell.ul, rates.ul_airtime) if cell.awake else 0.0


@inner
def fronthaul_gbps(model: Model, mode: Mode, load: float, carried_users: float) -> float:
    if mode.split72:
        return float(model.split72_gbps * activity(model, load))
    return float(model.split2_overhead * mode.dl_demand_mbps * carried_users / 1000)


@inner
def power_w(model: Model, mode: Mode, ru: int, cell: Record) -> float:
    """Awake: idle + baseband + (full - idle) x load, scaled by the TDD ratio where that applies."""
    if not cell.awake:
        return float(model.sleep_w[ru])
    carrier = model.carrier[ru]
    on_air = 1.0 if model.fdd[carrier] else dl_share(model, carrier, mode) / model.full_load_tdd_dl
    traffic_w = (model.full_load_w[ru] - model.idle_w[ru]) * min(cell.load, 1.0) * on_air
    baseband_w = model.baseband_split72_w if mode.split72 else model.baseband_split2_w
    return float(model.idle_w[ru] + baseband_w + traffic_w)


@inner
def serve(
    model: Model,
    mode: Mode,
    ru: int,
    cell: Record,
    rates: Record,
    loads: tuple[float, float, float],
    serving: Record,
) -> None:
    """Fills in `serving` for an awake cell. `loads` are downlink, uplink and other use of its fronthaul."""
    dl_load, ul_load, other_utilisation = loads
    dl_room, ul_room = 1 / max(1.0, dl_load), 1 / max(1.0, ul_load)
    for cqi in range(CQI_LEVELS):
        serving.connected[cqi] = cell.users[cqi]
        serving.share[cqi] = min(rates.dl_reach[cqi] * dl_room, rates.ul_reach[cqi] * ul_room)
    serving.connected[0] = serving.share[0] = 0.0
    serving.fronthaul_gbps = fronthaul_gbps(model, mode, dl_load, weighted(cell.dl, serving.share))
    serving.utilisation = serving.fronthaul_gbps / model.fronthaul_gbps[ru] + other_utilisation
    slots = 2.0 if model.fdd[model.carrier[ru]] else 1 / mode.tdd_dl + 1 / (1 - mode.tdd_dl)
    cell_ms = model.slot_wait_ms * slots + (model.split72_ms if mode.split72 else model.split2_ms)
    cell_ms += model.fronthaul_queue_ms * stretch(model, serving.utilisation)
    dl_stretch, ul_stretch = stretch(model, dl_load), stretch(model, ul_load)
    link_room = 1 / max(1.0, serving.utilisation)
    for cqi in range(CQI_LEVELS):
        air_ms = rates.dl_burst_ms[cqi] * dl_stretch + rates.ul_burst_ms[cqi] * ul_stretch
        serving.access_ms[cqi] = cell_ms + air_ms
        serving.share[cqi] *= link_room


@inner
def served_ms(model: Model, serving: Record, shared_ms: float) -> float:
    """The sum over a cell's users of served share times latency."""
    found = 0.0
    for cqi in range(CQI_LEVELS):
        latency_ms = min(serving.access_ms[cqi] + shared_ms, model.timeout_ms)
        found += serving.connected[cqi] * serving.share[cqi] * latency_ms
    return found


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
def price(model: Model, delivery: Delivery, mec_fraction: float, p95_ms: float, all_served_ms: float) -> Kpis:
    """The KPIs at one offload level, given its p95 and the site's sum of `served_ms`."""
    revenue = model.revenue_usd_user_h * (delivery.served - model.revenue_loss_per_ms * all_served_ms)
    rent = model.du_usd_ru_h * delivery.n_awake + model.mec_usd_user_h * mec_fraction * delivery.connected
    watts = delivery.ru_power_w + delivery.connected * (model.user_w + model.user_mec_w * mec_fraction)
    anyone = delivery.users > 0
    return Kpis(
        revenue - model.fixed_usd_ru_h * model.n_rus - rent,
        p95_ms if anyone else 0.0,
        model.energy_usd_kwh * watts / 1000,
        model.fronthaul_usd_gbps_h * delivery.fronthaul_gbps,
        min(delivery.served / delivery.users, 1.0) if anyone else 1.0,
        delivery.connected,
        watts,
        min(delivery.harmed / delivery.users, 1.0) if anyone else 0.0,
        min(delivery.uncovered / delivery.users, 1.0) if anyone else 0.0,
    )
