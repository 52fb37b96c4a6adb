"""How many users each RU has and what each of them costs it: as measured, and as forecast."""

import numpy as np

from cran_xapp.ran.jit import inner
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import CQI_LEVELS, Model, Record, Records
from cran_xapp.ran.radio import Air, total
from cran_xapp.twin.forecast import follow

SATURATED = 0.999
MIN_SATURATED_LOAD = 1.1

# For each RU, over the test points that it serves.
SURVEY = np.dtype(
    [
        ("expected", np.float64),  # users, from what was believed before these counters
        ("reached", np.float64),  # the share of those at CQI 1 or better
        ("cheap", np.float64),  # a typical user's mean airtime, if users gather where it is low
        ("mean", np.float64),
        ("dear", np.float64),  # the same if they gather where it is high
        ("appetite", np.float64),  # what its users ask for, over the site's typical user
        ("usual_appetite", np.float64),  # the same, before these counters
        ("seen", np.float64),  # connected users if a counter shows them, else NaN
        ("fewest", np.float64),  # users that its uplink load needs
        ("users", np.float64),
        ("load", np.float64),
        ("user_factor", np.float64, CQI_LEVELS),  # what its points' users are to be multiplied by
    ]
)


@inner
def survey(model: Model, air: Air, cells: Records) -> None:
    for ru in range(model.n_rus):
        own, users, airtime = cells[ru], air.cells[ru].users, air.rates[model.carrier[ru]].dl_airtime
        count = first = second = inverse = 0.0
        for cqi in range(CQI_LEVELS):
            count, first = count + users[cqi], first + users[cqi] * airtime[cqi]
            second, inverse = second + users[cqi] * airtime[cqi] ** 2, inverse + users[cqi] / airtime[cqi]
        own.expected = count if count > 1e-9 else 0.0
        own.appetite = own.usual_appetite = total(air.cells[ru].dl) / count if own.expected > 0 else 1.0
        if own.expected > 0:
            own.reached = max(1 - users[0] / count, 0.1)
            own.cheap, own.mean, own.dear = count / inverse, first / count, second / first


@inner
def user_airtime(cell: Record, cost: float) -> float:
    """Of the cell's mean user, if they were spread as its points are."""
    return float(cell.mean * cell.appetite * cost)


@inner
def implied_users(cell: Record, cost: float) -> float:
    """The connected users that would cause an RU's load."""
    return float(cell.load / user_airtime(cell, cost) * cell.reached) if cell.expected > 0 else 0.0


@inner
def share_users(tuning: Record, links: Links, connected: float, cells: Records) -> None:
    """Splits the users among the RUs. Without a count of its own, an RU gets a mean of what was expected
    and what its load implies, weighted by how well each is known."""
    unplaced, all_expected, full_expected = connected, 0.0, 0.0
    for cell in cells:
        all_expected += cell.expected
    for ru, cell in enumerate(cells):
        if cell.expected > 0 and cell.seen >= 0:
            cell.users, unplaced = cell.seen / cell.reached, unplaced - cell.seen
        elif cell.load >= SATURATED:
            full_expected += cell.expected
        elif cell.expected > 0:
            before, by_load = (
                connected * cell.expected / all_expected,
                cell.load / user_airtime(cell, links.cost[ru]),
            )
            spread = 1 + tuning.density_spread * before
            cell.users = before + spread / (spread + tuning.airtime_spread) * (by_load - before)
            unplaced -= implied_users(cell, links.cost[ru])
    for ru, cell in enumerate(cells):
        if cell.expected > 0 and cell.load >= SATURATED:
            # A load of 1 means at least 1: the users that no other load accounts for are here.
            airtime = user_airtime(cell, links.cost[ru])
            if not cell.seen >= 0:
                cell.users = max(unplaced * cell.expected / full_expected, MIN_SATURATED_LOAD / airtime)
            cell.load = max(MIN_SATURATED_LOAD, cell.users * airtime)
    _match_total(tuning, links, connected, cells)


@inner
def _match_total(tuning: Record, links: Links, connected: float, cells: Records) -> None:
    """Scales the estimated counts to the total: first within what could cause each load, then freely."""
    scale, passes = 1.0, 5
    for left in range(passes, -1, -1):
        rest, placed = connected, 0.0
        for ru, cell in enumerate(cells):
            if cell.expected > 0 and cell.seen >= 0:
                rest -= cell.seen
            elif cell.expected > 0:
                load = cell.load / (cell.appetite * links.cost[ru])
                fewest = load / (cell.mean + tuning.max_lean * (cell.dear - cell.mean))
                most = load / (cell.mean + tuning.max_lean * (cell.cheap - cell.mean))
                cell.users = min(max(scale * cell.users, fewest), most) if left else scale * cell.users
                placed += cell.users * cell.reached
        scale = max(rest, 0.0) / placed if placed > 0 else 1.0


@inner
def smooth(tuning: Record, cell: Record, cost: float, trend: float, quarters: float) -> None:
    """Replaces a cell's measured users and load with what they are believed to be but for chance.

    One interval's counters are a noisy sample, so they are blended with what was believed before, which
    `trend` first scales to the site's total.
    """
    expected, airtime = trend * cell.expected, user_airtime(cell, cost)
    users = follow(tuning.user_gain, quarters, expected, cell.users, expected + 1)
    if cell.users >= 1:
        variance = tuning.airtime_spread / cell.users * airtime**2
        cell.load = users * follow(tuning.airtime_gain, quarters, airtime, cell.load / cell.users, variance)
    else:
        cell.load += max(users - cell.users, 0.0) * airtime
    cell.users = users


@inner
def lean(tuning: Record, cell: Record, airtime: np.ndarray, cost: float) -> None:
    """Moves a cell's users toward its centre or its edge until they cause its load, as far as is plausible.

    Sets `user_factor`, and leaves the rest of the load to `appetite`.
    """
    cell.users = max(cell.users, cell.load, cell.fewest)  # a load needs someone to cause it
    wanted = cell.load / max(cell.users * cell.appetite * cost, 1e-30)
    to_dear, to_cheap = (
        _way(tuning, cell.mean, cell.dear, wanted),
        _way(tuning, cell.mean, cell.cheap, wanted),
    )
    for cqi in range(CQI_LEVELS):
        tilt = to_dear * (airtime[cqi] / cell.mean - 1) + to_cheap * (cell.cheap / airtime[cqi] - 1)
        cell.user_factor[cqi] = cell.users / cell.expected * (1 + tilt)
    leaned = cell.mean + to_dear * (cell.dear - cell.mean) + to_cheap * (cell.cheap - cell.mean)
    cell.appetite *= wanted / leaned


@inner
def _way(tuning: Record, start: float, end: float, wanted: float) -> float:
    """How far to go from `start` toward `end`, as a share of the way."""
    room = abs(end - start) > 1e-6 * start
    return float(min(max((wanted - start) / (end - start), 0.0), tuning.max_lean)) if room else 0.0
