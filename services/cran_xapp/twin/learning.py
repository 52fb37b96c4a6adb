"""What the twin carries from one decision to the next: demand, each cell's users, and its real capacity."""

import math

import numpy as np

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import Model, Record, Records, Singles
from cran_xapp.twin.cells import SATURATED, implied_users, user_airtime
from cran_xapp.twin.forecast import CHANCE_DEVIATIONS
from cran_xapp.twin.points import ZONE_RUS, Points

# Rows of a belief's array. A cell's own users are those who take it while it is awake.
# Its unrest is the running mean square of how far its load came out above what was expected.
OWN_USERS, LOG_COST, UNREST = range(3)
MAX_LOG = 12.0
# Variances of the log of demand: at the start, added each epoch, and as loads or a volume counter show it.
PRIOR_LOG_DEMAND_VARIANCE, DEMAND_DRIFT, LOAD_NOISE, VOLUME_NOISE = 0.04, 0.0005, 0.06, 0.01
# A cell's capacity is taken to stray from the usual by at most this log more than its carrier's does.
# Past it, its users are the heavy ones.
MAX_OWN_LOG_COST = 0.7
FEW_USERS = 0.3  # users turn up everywhere
MANY_USERS = 10.0  # with this many, a count is half believed


@allocating
def spread_users(
    model: Model, tuning: Record, points: Points, usual: Records, belief: Singles, demand: Records
) -> None:
    """Gives each cell's own users to its points.

    Those who could fall back on either of two carriers choose as was measured, or else as the site's users
    do. A point weighs more where the cells that serve its zone are busy, as a crowd does not stop at a
    cell's border.
    """
    users, cells = np.zeros(model.n_carriers), np.zeros(model.n_carriers)
    log_density, density = np.empty(model.n_rus), np.empty(len(points.zones))
    for ru in range(model.n_rus):
        users[model.carrier[ru]] += belief[OWN_USERS, ru]
        cells[model.carrier[ru]] += 1
        log_density[ru] = math.log(belief[OWN_USERS, ru] / points.usual_users[ru])
    for at, zone in enumerate(points.zones):
        mean = 0.0
        for place in range(ZONE_RUS):
            mean += zone.share[place] * log_density[zone.ru[place]]
        density[at] = math.exp(tuning.spill * mean)
    for tile, home in enumerate(points.homes):
        own, found = belief[OWN_USERS, home.ru] * 1.0, 0.0
        if home.share >= 0:
            own *= home.share
        elif home.rival >= 0:
            liked = users[home.fallback] / cells[home.fallback]
            own *= liked / (liked + users[home.rival] / cells[home.rival])
        for at, point in enumerate(demand[tile]):
            point.users = points.links.demand[tile, at].users * density[np.uint32(points.zone_of[tile, at])]
            found += point.users
        for point in demand[tile]:
            point.users *= own / found
            point.dl = point.ul = point.users * usual[home.ru].appetite
            point.exposed = 0.0


@inner
def gather_users(points: Points, demand: Records, belief: Singles) -> None:
    for ru in range(belief.shape[1]):
        belief[OWN_USERS, ru] = 0.0
    for tile, home in enumerate(points.homes):
        belief[OWN_USERS, home.ru] += tile_users(demand, tile)
    for ru in range(belief.shape[1]):
        belief[OWN_USERS, ru] = min(max(belief[OWN_USERS, ru], FEW_USERS * points.usual_users[ru]), 60_000.0)


@inner
def tile_users(demand: Records, tile: int) -> float:
    found = 0.0
    for point in demand[tile]:
        found += point.users
    return found


@inner
def learn_demand(
    tuning: Record, links: Links, cells: Records, connected: float, shown: float, before: tuple[float, float]
) -> tuple[float, float]:
    """A Kalman step on the log of demand and its variance. `shown` is a volume counter's demand over the
    expected, or NaN; without it the loads show demand, mixed with where the users happen to be."""
    log_demand, variance = before[0], min(before[1] + DEMAND_DRIFT, PRIOR_LOG_DEMAND_VARIANCE)
    implied, saturated = 0.0, False
    for ru, cell in enumerate(cells):
        implied += implied_users(cell, links.cost[ru])
        saturated |= cell.load >= SATURATED
    if implied <= 0 or connected <= 0:
        return log_demand, variance
    surprise = math.log(min(max(implied / connected, 1e-6), 1e6))
    noise = tuning.airtime_spread / max(connected, 0.5) + LOAD_NOISE
    if shown > 0:
        surprise, noise = math.log(shown), VOLUME_NOISE
    elif saturated and surprise < 0.3:  # a full cell hides the rest of its load
        return log_demand, variance
    gain = variance / (variance + noise)
    # What chance cannot explain is demand, however far from the site file's that is.
    chance = math.copysign(min(abs((1 - gain) * surprise), CHANCE_DEVIATIONS * math.sqrt(noise)), surprise)
    return min(max(log_demand + surprise - chance, -MAX_LOG), MAX_LOG), (1 - gain) * variance


@inner
def _tells_capacity(cell: Record) -> bool:
    return bool(cell.expected > 0 and cell.seen > 0 and 0 < cell.load < SATURATED)


@inner
def take_capacity(links: Links, cells: Records, belief: Singles) -> None:
    """For counters that are means over a long time, and so show each cell's capacity as it is."""
    for ru, cell in enumerate(cells):
        if _tells_capacity(cell):
            links.cost[ru] = cell.load / (cell.seen / cell.reached * user_airtime(cell, 1.0))
            belief[LOG_COST, ru] = min(max(math.log(links.cost[ru]), -MAX_LOG), MAX_LOG)


@allocating
def learn_capacity(
    model: Model, tuning: Record, links: Links, usual: Records, cells: Records, belief: Singles
) -> None:
    """Scales each carrier's airtime to its measured load at once, and each cell's a little at a time."""
    # By carrier: the measured load, the modelled load, the users, the sum of log costs, and the cells.
    sums = np.zeros((5, model.n_carriers))
    for ru, cell in enumerate(cells):
        own = sums[:, model.carrier[ru]]
        own[3], own[4] = own[3] + belief[LOG_COST, ru], own[4] + 1
        if _tells_capacity(cell):
            own[0], own[2] = own[0] + cell.load, own[2] + cell.seen
            own[1] += cell.seen / cell.reached * user_airtime(cell, links.cost[ru])
    for ru, cell in enumerate(cells):
        load, modelled, users, log_costs, count = sums[:, model.carrier[ru]]
        step = users / (users + MANY_USERS) * math.log(load / modelled) if users > 0 else 0.0
        log_cost, common = belief[LOG_COST, ru] + step, log_costs / count + step
        links.cost[ru] = usual[ru].cost * math.exp(log_cost)
        if _tells_capacity(cell):
            surprise = cell.load / (cell.seen / cell.reached * user_airtime(cell, links.cost[ru])) - 1
            log_cost += tuning.capacity_gain * cell.seen / (cell.seen + MANY_USERS) * min(surprise, 1.0)
        log_cost = min(max(log_cost, common - MAX_OWN_LOG_COST), common + MAX_OWN_LOG_COST)
        belief[LOG_COST, ru] = min(max(log_cost, -MAX_LOG), MAX_LOG)
