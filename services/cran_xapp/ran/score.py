"""KPIs, the SLA and the score (equations 12 to 14). Python and compiled code share these functions."""

import math
from typing import NamedTuple

from cran_xapp.ran.jit import shared
from cran_xapp.ran.settings import Sla, Weights
from cran_xapp.ran.site import Site

# Latency is weighed on this scale where the SLA has no target for it.
USUAL_P95_MS = 40.0


class Kpis(NamedTuple):
    profit_usd_h: float  # before the energy and fronthaul costs
    p95_latency_ms: float
    energy_usd_h: float
    fronthaul_usd_h: float
    served_fraction: float
    connected: float
    power_w: float
    # Of all users: those who lose coverage or land in a congested cell, and would not with every cell awake.
    harmed_share: float = 0.0
    uncovered_share: float = 0.0  # the part of those who lose coverage

    @property
    def net_utility_usd_h(self) -> float:
        return self.profit_usd_h - self.energy_usd_h - self.fronthaul_usd_h


class Goal(NamedTuple):
    """The weights and SLA of one decision. A target that the SLA lacks is one that nothing can miss."""

    profit_weight: float
    latency_weight: float
    energy_weight: float
    fronthaul_weight: float
    p95_latency_ms: float
    fronthaul_usd_h: float
    served_fraction: float
    harmed_share: float
    latency_penalty: float
    fronthaul_penalty: float
    served_penalty: float
    harm_price: float  # in score, for harming every user
    latency_scale_ms: float
    n_rus: float


def goal_of(site: Site, weights: Weights | None = None, sla: Sla | None = None) -> Goal:
    sla, n_rus = sla or site.sla, len(site.rus)
    # Latency stops at the timeout, so a target at or above it would be met in any overload.
    p95_ms = sla.p95_latency_ms and min(sla.p95_latency_ms, math.nextafter(site.latency.timeout_ms, 0))
    targets = (
        p95_ms or math.inf,
        (sla.fronthaul_usd_ru_h or math.inf) * n_rus,
        sla.served_fraction or 0,
        1 if sla.harmed_share is None else sla.harmed_share,
    )
    idle_usd_ru_h = site.prices.energy_usd_kwh * site.mean_idle_w / 1000
    penalties = (
        sla.latency_penalty,
        sla.fronthaul_penalty,
        sla.served_penalty,
        sla.harm_penalty * idle_usd_ru_h,
    )
    shares = (weights or site.weights).shares()
    return Goal(*map(float, (*shares, *targets, *penalties, p95_ms or USUAL_P95_MS, n_rus)))


@shared
def weighs_service(goal: Goal) -> bool:
    """Whether the score depends on anything but watts and harm."""
    targets = goal.p95_latency_ms < math.inf or goal.fronthaul_usd_h < math.inf or goal.served_fraction > 0
    return targets or goal.energy_weight < 1


@shared
def objectives(kpis: Kpis, goal: Goal) -> tuple[float, float, float, float]:
    """Profit, latency, energy and fronthaul on fixed scales, signed so that more is better."""
    return (
        kpis.profit_usd_h / goal.n_rus,
        -kpis.p95_latency_ms / goal.latency_scale_ms,
        -kpis.energy_usd_h / goal.n_rus,
        -kpis.fronthaul_usd_h / goal.n_rus,
    )


@shared
def sla_penalty(kpis: Kpis, goal: Goal) -> float:
    """Each target's relative shortfall times its penalty, and the price of all harm."""
    unserved = 1 - kpis.served_fraction / goal.served_fraction if goal.served_fraction > 0 else 0.0
    return (
        goal.latency_penalty * max(0.0, kpis.p95_latency_ms / goal.p95_latency_ms - 1)
        + goal.fronthaul_penalty * max(0.0, kpis.fronthaul_usd_h / goal.fronthaul_usd_h - 1)
        + goal.served_penalty * max(0.0, unserved)
        + goal.harm_price * kpis.harmed_share
    )


@shared
def score(kpis: Kpis, goal: Goal) -> float:
    profit, latency, energy, fronthaul = objectives(kpis, goal)
    money = goal.profit_weight * profit + goal.energy_weight * energy + goal.fronthaul_weight * fronthaul
    return money + goal.latency_weight * latency - sla_penalty(kpis, goal)


@shared
def meets_sla(kpis: Kpis, goal: Goal) -> bool:
    return (
        kpis.p95_latency_ms <= goal.p95_latency_ms
        and kpis.fronthaul_usd_h <= goal.fronthaul_usd_h
        # A sum's rounding is no miss.
        and kpis.served_fraction >= goal.served_fraction - 1e-12
        and kpis.harmed_share <= goal.harmed_share + 1e-12
    )
