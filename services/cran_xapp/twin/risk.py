"""What a configuration is worth, given that the twin may be wrong.

A search finds the errors of a single twin, so each candidate is also scored on busier twins. How much
busier depends on how much load the candidate moves between RUs, since only the rest was measured.
"""

import math
from typing import NamedTuple

import numpy as np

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
from cran_xapp.twin.fit import Fit

# Twin k has every load k deviations higher. It and the busier ones stand for this share of what may be true.
TWIN_SHARES = (1.0, 0.34, 0.09, 0.015)
# Puts whatever the fitted twin expects to miss the SLA below whatever it expects to meet it.
SLA_PREFERENCE = 1.0

# Relative deviations of a measured load and of the user count. The late ones grow with the telemetry's age.
LOAD_DRIFT, LATE_LOAD_DRIFT = 0.015, 0.12
USER_DRIFT, LATE_USER_DRIFT = 0.01, 0.08
HOLE_SHARE = 0.2  # the coverage margin overstates holes
UPLINK_DOUBT = 0.1  # without an uplink counter
# With demand this far off, as a log, the uplink's deviation grows by the second, and holes by the third.
WRONG_LOG_DEMAND, DISTRUSTED_UPLINK, DISTRUSTED_HOLES = 0.17, 0.45, 5.0
# Load that changes hands comes in whole users of about this airtime, and is misjudged by this share.
LUMP, MOVED_DOUBT = 0.03, 0.2
# This share of the variance is common to all cells. The rest averages out past this many.
COMMON_VARIANCE, FEW_CELLS = 0.3, 5


class Verdict(NamedTuple):
    value: float  # the mean score over the twins, less the price of missing the SLA
    sla_risk: float
    mec_fraction: float
    kpis: Kpis  # on the fitted twin


@inner
def distrust(fit: Fit) -> float:
    """From 0 to 1. A site file that is wrong about demand is likely wrong about what no counter shows."""
    beyond_chance = abs(fit.log_demand) - 1.5 * math.sqrt(fit.log_demand_variance)
    return min(max(beyond_chance / WRONG_LOG_DEMAND, 0.0), 1.0)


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
def handed_to_unmeasured(model: Model, fit: Fit, radio: Radio, unmeasured: Flags) -> float:
    total = 0.0
    for ru in range(model.n_rus):
        if unmeasured[ru]:
            users = 0.0
            for cqi in range(CQI_LEVELS):
                users += radio.users[CQI_LEVELS * ru + cqi]
            total += max(users - fit.users[ru], 0.0)
    return total


@inner
def _with_p95(kpis: Kpis, p95_latency_ms: float) -> Kpis:
    return Kpis(kpis[0], p95_latency_ms, kpis[2], kpis[3], kpis[4], kpis[5], kpis[6])


@inner
def _expected_score(
    model: Model, service: Service, kpis: Kpis, mec_fraction: float, more_users: float, goal: Goal
) -> float:
    """The score with the compute queues of a share more users, and with the timeout's corner rounded off.

    An uncertain p95 near the timeout may well be under it, so getting nearer is worth something.
    """
    if service.users <= 0:
        return score(kpis, goal)
    p95_ms = service.tail_access_ms + compute_ms(model, service.connected * (1 + more_users), mec_fraction)
    rounded_ms = 1 / math.sqrt(math.sqrt(math.sqrt(1 / p95_ms**8 + 1 / model.timeout_ms**8)))
    return score(_with_p95(kpis, max(rounded_ms, min(kpis.p95_latency_ms, goal.p95_latency_ms))), goal)


@inner
def _best_offload(
    model: Model, ledger: Ledger, service: Service, levels: Floats, drift: float, goal: Goal
) -> float:
    best_value, best_level = -np.inf, levels[0]
    for level in levels:
        kpis = price(model, ledger, service, level)
        # The MEC queue is a cliff, so an unlikely rise in users counts too.
        value = 0.95 * _expected_score(model, service, kpis, level, 0.0, goal)
        value += 0.05 * _expected_score(model, service, kpis, level, 2.5 * drift, goal)
        value -= 0.0 if meets_sla(kpis, goal) else SLA_PREFERENCE
        if value > best_value:
            best_value, best_level = value, level
    return float(best_level)


@inner
def _add_deviation(model: Model, fit: Fit, radio: Radio, n_awake: int) -> None:
    """Makes every load in the ledger one deviation higher."""
    ledger, drift_squared = fit.ledger, LOAD_DRIFT**2 + fit.age_epochs * LATE_LOAD_DRIFT**2
    uplink_doubt = UPLINK_DOUBT + DISTRUSTED_UPLINK * distrust(fit)
    together = COMMON_VARIANCE + (1 - COMMON_VARIANCE) * min(1.0, FEW_CELLS / max(n_awake, 1))
    for ru in range(model.n_rus):
        load = radio.load[ru]
        if load > 0:
            gross, first = 0.0, np.uint64(CQI_LEVELS * ru)
            for cqi in range(CQI_LEVELS):
                group = first + np.uint64(cqi)
                gross += abs(radio.users[group] - fit.groups[group]) * radio.airtime[cqi]
            # The net change hides users who swap; the gross one counts those who only change CQI.
            moved = (abs(load - fit.load[ru]) + gross) / 2
            variance = drift_squared * load**2 + LUMP * moved + (MOVED_DOUBT * moved) ** 2
            busier = ledger.dl_load[ru] + math.sqrt(together * variance)
            ledger.ul_load[ru] *= (
                busier / ledger.dl_load[ru] * (1 if fit.uplink_measured else 1 + uplink_doubt)
            )
            ledger.dl_load[ru] = busier


@inner
def assess(
    model: Model,
    fit: Fit,
    radio: Radio,
    mode: Mode,
    mec_fractions: Floats,
    lost_users: float,
    goal: Goal,
    miss_cost: float,
    to_beat: float,
) -> Verdict:
    """Values a settled radio at its best offload level. Stops once it is sure to fall short of `to_beat`."""
    ledger, user_drift = fit.ledger, USER_DRIFT + math.sqrt(fit.age_epochs) * LATE_USER_DRIFT
    open_ledger(model, radio, mode, ledger)
    for ru in range(model.n_rus):
        ledger.ul_load[ru] += fit.extra_ul_load[ru]
    service = serve(model, radio, mode, ledger)
    mec_fraction = _best_offload(model, ledger, service, mec_fractions, user_drift, goal)
    fitted = kpis = price(model, ledger, service, mec_fraction)
    value = 0.0 if meets_sla(fitted, goal) else -SLA_PREFERENCE
    if service.users > 0:
        # Among a handful of users, one in a coverage hole takes p95 to the timeout.
        loss = score(fitted, goal) - score(_with_p95(fitted, model.timeout_ms), goal)
        value -= HOLE_SHARE * poisson_exceeds(lost_users, TAIL_SHARE * service.users) * loss
    risk = last_worth = last_chance = 0.0
    for twin in range(len(TWIN_SHARES)):
        if twin > 0:
            _add_deviation(model, fit, radio, service.n_awake)
            service = serve(model, radio, mode, ledger)
            kpis = price(model, ledger, service, mec_fraction)
        chance = _miss_chance(model, ledger, service, kpis, mec_fraction, lost_users, goal)
        worth = (
            _expected_score(model, service, kpis, mec_fraction, twin * user_drift, goal) - miss_cost * chance
        )
        # No twin fares better than the one before, so the value only falls from here.
        value += TWIN_SHARES[twin] * (worth - last_worth)
        risk += TWIN_SHARES[twin] * (chance - last_chance)
        last_worth, last_chance = worth, chance
        if value <= to_beat:
            break
    return Verdict(value, min(max(risk, 0.0), 1.0), mec_fraction, fitted)
