"""What a site's sums are worth: the score, less the price of the risks that the score does not show."""

import math
from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import inner
from cran_xapp.ran.model import Floats, Model, Record, Truth
from cran_xapp.ran.score import Goal, Kpis, meets_sla, score
from cran_xapp.ran.service import TAIL_SHARE, Delivery, compute_ms, price
from cran_xapp.twin.tally import mean_tail_ms, users_above

# Puts whatever the fitted twin expects to miss the SLA below whatever it expects to meet it.
SLA_PREFERENCE = 1.0
# The relative deviation of the user count, and what it grows by with the telemetry's age.
USER_DRIFT, LATE_USER_DRIFT = 0.01, 0.08


class Outlook(NamedTuple):
    """One twin's view of a configuration, before an offload level is chosen."""

    delivery: Delivery
    tail_access_ms: float
    served_access_ms: float


@inner
def outlook_of(
    model: Model, fitted: Record, tally: Record, users: float, lost: float, detailed: Truth
) -> Outlook:
    """`fitted` has the watts and harm, `tally` this twin's service, and `lost` the users in holes."""
    connected, tail_ms = max(fitted.connected, 0.0), 0.0
    if detailed and users > 0:
        # The number of users in the tail varies as a count does.
        doubt = max(min(math.sqrt(TAIL_SHARE * users), 0.8 * TAIL_SHARE * users), 1e-9)
        tail_ms = mean_tail_ms(
            tally.latency, TAIL_SHARE * users - (users - connected), doubt, model.timeout_ms
        )
    harmed, served = max(fitted.harmed, 0.0) + lost, max(tally.served, 0.0)
    delivery = Delivery(
        users, connected, served, tally.fronthaul_gbps, fitted.power_w, fitted.n_awake, harmed, lost
    )
    return Outlook(delivery, tail_ms, tally.served_ms)


@inner
def _past_timeout(latency_ms: float, timeout_ms: float) -> float:
    return latency_ms if latency_ms <= timeout_ms else timeout_ms * (1 + math.log(latency_ms / timeout_ms))


@inner
def kpis_at(model: Model, outlook: Outlook, mec_fraction: float, more_users: float) -> Kpis:
    """With the compute queues of a share more users.

    Its p95 keeps rising past the timeout, if ever more slowly: were it flat, any sleep would look free there.
    """
    delivery, timeout_ms = outlook.delivery, model.timeout_ms
    shared_ms = compute_ms(model, delivery.connected * (1 + more_users), mec_fraction)
    all_served_ms = min(outlook.served_access_ms + delivery.served * shared_ms, delivery.served * timeout_ms)
    p95_ms = _past_timeout(outlook.tail_access_ms, timeout_ms) + _past_timeout(shared_ms, timeout_ms)
    return price(model, delivery, mec_fraction, p95_ms, all_served_ms)


@inner
def best_offload(model: Model, outlook: Outlook, levels: Floats, drift: float, goal: Goal) -> float:
    best_value, best_level = -np.inf, levels[0]
    for level in levels[: len(levels) if len(levels) > 1 else 0]:
        kpis = kpis_at(model, outlook, level, 0.0)
        # The MEC queue is a cliff, so an unlikely rise in users counts too.
        value = 0.95 * score(kpis, goal) + 0.05 * score(kpis_at(model, outlook, level, 2.5 * drift), goal)
        value -= 0.0 if meets_sla(kpis, goal) else SLA_PREFERENCE
        if value > best_value:
            best_value, best_level = value, level
    return float(best_level)


@inner
def poisson_exceeds(mean: float, allowed: float) -> float:
    """The chance that a Poisson count is above `allowed`."""
    if allowed < 0:
        return 1.0
    least = np.floor(allowed + 1e-6) + 1
    if least > 8:  # Wilson and Hilferty's cube root
        deviations = ((max(mean, 0.0) / least) ** (1 / 3) - 1 + 1 / (9 * least)) * 3 * math.sqrt(least)
        return math.erfc(-deviations / math.sqrt(2)) / 2
    term, below = math.exp(-mean), 0.0
    for count in range(int(least)):
        below += term
        term *= mean / (count + 1)
    return max(1 - below, 0.0)


@inner
def miss_chance(
    model: Model, tally: Record, delivery: Delivery, kpis: Kpis, mec_fraction: float, goal: Goal
) -> float:
    """Of missing a target for latency, fronthaul or served share.

    Real users come whole and at random: a few unlucky ones can break an SLA that the mean meets.
    """
    if kpis.fronthaul_usd_h > goal.fronthaul_usd_h:
        return 1.0
    users, lost, late = max(delivery.users, 1.0), delivery.uncovered, 0.0
    starved = poisson_exceeds(lost, users * (kpis.served_fraction - goal.served_fraction) + 1e-9)
    if goal.p95_latency_ms < np.inf:
        limit_ms = goal.p95_latency_ms - compute_ms(model, delivery.connected, mec_fraction)
        late = poisson_exceeds(users_above(tally.latency, limit_ms) + lost, TAIL_SHARE * users)
    return 1 - (1 - starved * (goal.served_fraction > 0)) * (1 - late)


@inner
def harm_chance(tally: Record, delivery: Delivery, goal: Goal) -> float:
    """Of harming more users than the SLA allows. Harm comes a whole cell at a time."""
    if goal.harmed_share >= 1 or delivery.harmed <= 1e-9:
        return 0.0
    lump = max(tally.harmed_squares / delivery.harmed, 1.0)
    return poisson_exceeds(delivery.harmed / lump, goal.harmed_share * delivery.users / lump)
