"""What a configuration is worth, given that the twin may be wrong.

A search finds the errors of a single twin, so each candidate is also scored on busier twins. How much
busier depends on how much load the candidate moves between RUs, since only the rest was measured.
"""

import math
from typing import NamedTuple

import numpy as np

from cran_xapp.control.twin.fit import Fit
from cran_xapp.ran.jit import inner
from cran_xapp.ran.model import CQI_LEVELS, Flags, Floats, Model
from cran_xapp.ran.radio import Mode, Radio
from cran_xapp.ran.score import Goal, Kpis, meets_sla, score
from cran_xapp.ran.service import (
    TAIL_SHARE,
    Ledger,
    Service,
    compute_ms,
    open_ledger,
    price,
    serve,
    weight_above,
)

# Twin k has every load k deviations higher, and stands for this share of what might be true.
TWIN_SHARES = (0.66, 0.25, 0.075, 0.015)
# Puts whatever the fitted twin expects to miss the SLA below whatever it expects to meet it.
SLA_PREFERENCE = 1.0


class Caution(NamedTuple):
    miss_cost: float
    drift: float  # a measured load's deviation, as a share of it
    late_drift: float
    lump: float
    moved: float
    uplink: float
    common: float
    cells: float


class Verdict(NamedTuple):
    value: float  # the mean score over the twins, less the price of missing the SLA
    sla_risk: float
    mec_fraction: float
    kpis: Kpis  # on the fitted twin


@inner
def poisson_exceeds(mean: float, allowed: float) -> float:
    """The chance that a Poisson count is above `allowed`."""
    if allowed < 0:
        return 1.0
    least = math.floor(allowed + 1e-6) + 1
    if least > 8:  # Wilson and Hilferty's cube root
        deviations = ((max(mean, 0.0) / least) ** (1 / 3) - 1 + 1 / (9 * least)) * 3 * math.sqrt(least)
        return math.erfc(-deviations / math.sqrt(2)) / 2
    term, below = math.exp(-mean), 0.0
    for count in range(least):
        below += term
        term *= mean / (count + 1)
    return max(1 - below, 0.0)


@inner
def _miss_chance(
    model: Model, ledger: Ledger, service: Service, kpis: Kpis, mec_fraction: float, lost: float, goal: Goal
) -> float:
    """Real users come whole and at random: a few unlucky ones can break an SLA that the mean meets."""
    if kpis.fronthaul_usd_h > goal.fronthaul_usd_h:
        return 1.0
    users = max(service.users, 1.0)
    starved = poisson_exceeds(lost, users * (kpis.served_fraction - goal.served_fraction) + 1e-9)
    limit_ms = goal.p95_latency_ms - compute_ms(model, service.connected, mec_fraction)
    late = weight_above(ledger, service.n_awake, limit_ms) + lost
    return 1 - (1 - starved) * (1 - poisson_exceeds(late, TAIL_SHARE * users))


@inner
def _handed_to_unmeasured(model: Model, fit: Fit, radio: Radio, unmeasured: Flags) -> float:
    total = 0.0
    for ru in range(model.n_rus):
        if unmeasured[ru]:
            users = 0.0
            for cqi in range(CQI_LEVELS):
                users += radio.users[CQI_LEVELS * ru + cqi]
            total += max(users - fit.users[ru], 0.0)
    return total


@inner
def _best_offload(
    model: Model, ledger: Ledger, service: Service, levels: Floats, goal: Goal
) -> tuple[float, float]:
    best_value, best_level = -np.inf, levels[0]
    for level in levels:
        kpis = price(model, ledger, service, level)
        value = score(kpis, goal) - (0.0 if meets_sla(kpis, goal) else SLA_PREFERENCE)
        if value > best_value:
            best_value, best_level = value, level
    return best_value, best_level


@inner
def assess(
    model: Model,
    fit: Fit,
    radio: Radio,
    mode: Mode,
    mec_fractions: Floats,
    hole_share: float,
    unmeasured: Flags,
    goal: Goal,
    caution: Caution,
    to_beat: float,
) -> Verdict:
    """Values a settled radio at its best offload level. Stops once it is sure to fall short of `to_beat`."""
    ledger = fit.ledger
    open_ledger(model, radio, mode, ledger)
    for ru in range(model.n_rus):
        ledger.ul_load[ru] += fit.extra_ul_load[ru]
    service = serve(model, radio, mode, ledger)
    value, mec_fraction = _best_offload(model, ledger, service, mec_fractions, goal)
    fitted = kpis = price(model, ledger, service, mec_fraction)
    lost = hole_share * max(service.users, 1.0) + _handed_to_unmeasured(model, fit, radio, unmeasured)
    # Cells err independently, so on a large site they are never all far out at once.
    together = math.sqrt(
        caution.common + (1 - caution.common) * min(1.0, caution.cells / max(service.n_awake, 1))
    )
    uplink_doubt = 0.0 if fit.uplink_measured else caution.uplink
    risk, left, last_worth, last_chance = 0.0, 1.0, score(fitted, goal), 0.0
    for twin in range(len(TWIN_SHARES)):
        if twin > 0:
            for ru in range(model.n_rus):
                load, moved = radio.load[ru], abs(radio.load[ru] - fit.load[ru])
                variance = (caution.drift * load) ** 2 + caution.lump * moved + (caution.moved * moved) ** 2
                busier = ledger.dl_load[ru] + together * math.sqrt(variance)
                if load > 0:
                    ledger.ul_load[ru] *= busier / ledger.dl_load[ru] * (1 + uplink_doubt)
                    ledger.dl_load[ru] = busier
            service = serve(model, radio, mode, ledger)
            kpis = price(model, ledger, service, mec_fraction)
        chance = _miss_chance(model, ledger, service, kpis, mec_fraction, lost, goal)
        worth = score(kpis, goal) - caution.miss_cost * chance
        # Each twin fares no better than the last, so what it loses, all that are left lose too.
        value += left * (worth - last_worth)
        risk += left * (chance - last_chance)
        left, last_worth, last_chance = left - TWIN_SHARES[twin], worth, chance
        if value <= to_beat:
            break
    return Verdict(value, min(max(risk, 0.0), 1.0), mec_fraction, fitted)
