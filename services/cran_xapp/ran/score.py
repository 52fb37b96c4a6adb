"""KPIs, the SLA and the score (equations 12 to 14). Python and compiled code share these functions."""

from typing import NamedTuple

from cran_xapp.ran.jit import shared
from cran_xapp.ran.settings import Sla, Weights
from cran_xapp.ran.site import Site


class Kpis(NamedTuple):
    profit_usd_h: float  # before the energy and fronthaul costs
    p95_latency_ms: float
    energy_usd_h: float
    fronthaul_usd_h: float
    served_fraction: float
    connected: float
    power_w: float

    @property
    def net_utility_usd_h(self) -> float:
        return self.profit_usd_h - self.energy_usd_h - self.fronthaul_usd_h


class Goal(NamedTuple):
    """The weights and SLA of one decision."""

    profit_weight: float
    latency_weight: float
    energy_weight: float
    fronthaul_weight: float
    p95_latency_ms: float
    fronthaul_usd_h: float
    served_fraction: float
    latency_penalty: float
    fronthaul_penalty: float
    served_penalty: float
    n_rus: float


def goal_of(site: Site, weights: Weights | None = None, sla: Sla | None = None) -> Goal:
    sla, n_rus = sla or site.sla, len(site.rus)
    targets = (
        sla.p95_latency_ms or 1e6,
        (sla.fronthaul_usd_ru_h or 1e6) * n_rus,
        sla.served_fraction or 1e-3,
    )
    penalties = (sla.latency_penalty, sla.fronthaul_penalty, sla.served_penalty)
    return Goal(*map(float, (*(weights or site.weights).shares(), *targets, *penalties, n_rus)))


@shared
def objectives(kpis: Kpis, goal: Goal) -> tuple[float, float, float, float]:
    """Profit, latency, energy and fronthaul on fixed scales, signed so that more is better."""
    return (
        kpis.profit_usd_h / goal.n_rus,
        -kpis.p95_latency_ms / goal.p95_latency_ms,
        -kpis.energy_usd_h / goal.n_rus,
        -kpis.fronthaul_usd_h / goal.n_rus,
    )


@shared
def sla_penalty(kpis: Kpis, goal: Goal) -> float:
    return (
        goal.latency_penalty * max(0.0, kpis.p95_latency_ms / goal.p95_latency_ms - 1)
        + goal.fronthaul_penalty * max(0.0, kpis.fronthaul_usd_h / goal.fronthaul_usd_h - 1)
        + goal.served_penalty * max(0.0, 1 - kpis.served_fraction / goal.served_fraction)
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
        and kpis.served_fraction >= goal.served_fraction - 1e-12  # a sum's rounding is no miss
    )
