"""Each cell's features, and whose turn it is to switch. Both take one pass over the site's table of heirs.

The counters are spread over the points that each cell served. Handing a point to its next heir then gives
the loads under a plan, and under that plan with any one cell switched. Every feature runs from 0 to 1.
"""

import math

import numpy as np

from cran_xapp.ran import jit
from cran_xapp.ran.model import CONGESTED_LOAD, Flags, Floats, Ints, Record, Records, Singles
from cran_xapp.ran.settings import MAX_CARRIERS
from cran_xapp.twin.points import NEIGHBOURS

TAKERS = 8
# A cell's features describe its choice between sleep and wake, with every other cell as planned.
CELL_FEATURES = (
    "ordered_asleep", "measured_asleep", "measured_load", "load", "users", "share_of_mean_users",
    "sleep_saving", "traffic_watts", "stays_on_carrier", "moved_load", "taker_load", "taker_load_asleep",
    "taker_users", "taker_user_airtime", "near_harm", "far_harm", "lost_share", "lost_of_site",
    "weak_of_site", "cover_load", "cover_load_alone", "cover_users", "neighbours_asleep",
    "neighbours_mean_load", "neighbours_top_load", "carrier_asleep", "carrier_users",
)  # fmt: skip
POOLED_FEATURES = (
    "users_per_cell", "mean_load", "top_load", "asleep", "lost", "weak", "airtime_over_model",
)  # fmt: skip
_N_CELL = len(CELL_FEATURES)
# What does not change about a cell. Watts are over the site's mean saving from a sleep.
FIXED = np.dtype(
    [
        *((name, np.int32) for name in ("carrier", "cover", "id_rank")),  # with no cover, -1
        ("neighbours", np.int32, NEIGHBOURS),
        *((name, np.float32) for name in ("saving", "full_load_watts")),
    ]
)
# Rows of the counters, in which NaN is "not measured", and of the states.
LOAD, USERS = range(2)
MEASURED_ASLEEP, PLANNED_ASLEEP, BARRED = range(3)

_CELL = np.dtype(
    [
        (name, np.float64)
        for name in (
            "prior", "prior_airtime", "seen_load", "crowd", "scale", "load", "users",
            "own_load", "own_users", "lost", "weak",
        )
    ]
)  # fmt: skip
_TAKEN = np.dtype([("load", np.float64), ("users", np.float64)])
# A carrier's capacity is half believed once it has this many users.
_MANY_USERS = 5.0
# A taker of less than this share of a cell's users does not make it wait for its turn.
_MINOR_SHARE = 0.08


@jit.inner
def _squash(value: float, middle: float) -> float:
    return max(value, 0.0) / (max(value, 0.0) + middle)


@jit.inner
def _next_awake(row: Records, asleep: Flags, start: int) -> int:
    """A place in the row, or -1."""
    for at in range(start, len(row)):
        if row[at].ru < 0:
            break
        if not asleep[row[at].ru]:
            return at
    return -1


@jit.allocating
def _fit(
    ranked: Records, prior: Singles, fixed: Records, counters: Floats, connected: float, asleep: Flags
) -> tuple[Records, Ints, float]:
    """Scales each cell's points to its users, and their airtime to its load; a sleeper's as its carrier's.

    Also returns each point's server, and the site's airtime over the model's.
    """
    cells, server = np.zeros(len(fixed), _CELL), np.empty(len(prior), np.int32)
    for point, row in enumerate(ranked):
        at = _next_awake(row, asleep, 0)
        server[point] = row[at].ru if at >= 0 else -1
        if at >= 0:
            cells[row[at].ru].prior += prior[point]
            cells[row[at].ru].prior_airtime += prior[point] * row[at].airtime
    loads = measured = implied = 0.0
    for ru in range(len(cells)):
        if not asleep[ru] and counters[LOAD, ru] >= 0:
            loads, measured = loads + counters[LOAD, ru], measured + 1
    for ru, cell in enumerate(cells):
        if not asleep[ru]:
            cell.seen_load = counters[LOAD, ru] if counters[LOAD, ru] >= 0 else loads / max(measured, 1.0)
        if cell.prior > 0:
            implied += cell.seen_load * cell.prior / cell.prior_airtime
    # By carrier: the measured load, the modelled load and the users.
    sums, seen, modelled = np.zeros((MAX_CARRIERS, 3)), 1e-3, 1e-3
    for ru, cell in enumerate(cells):
        if cell.prior > 0:
            # Without a count of its own, a cell's share of the users lies between its load's and its ground's.
            by_load = cell.seen_load / cell.prior_airtime / max(implied, 1e-9)
            guess = connected * (0.6 * by_load + 0.4)
            cell.crowd = max(counters[USERS, ru], 0.1) / cell.prior if counters[USERS, ru] >= 0 else guess
            own = sums[fixed[ru].carrier]
            own[0] += cell.seen_load
            own[1] += cell.crowd * cell.prior_airtime
            own[2] += cell.crowd * cell.prior
            seen, modelled = seen + cell.seen_load, modelled + cell.crowd * cell.prior_airtime
    for ru, cell in enumerate(cells):
        own = sums[fixed[ru].carrier]
        trust = own[2] / (own[2] + _MANY_USERS)
        cell.scale = trust * own[0] / max(own[1], 1e-9) + (1 - trust) * seen / modelled
    return cells, server, seen / modelled


@jit.inner
def _hand_on(cell: Record, takers: Ints, taken: Records, users: float, own: Record, heir: Record,
             heir_scale: float) -> None:  # fmt: skip
    """Notes that a point is the cell's while it is awake, and the heir's while it sleeps."""
    cell.lost += users * (heir.lost - own.lost)
    cell.weak += users * (heir.weak - own.weak)
    at = 0
    while at < TAKERS - 1 and takers[at] >= 0 and takers[at] != heir.ru:
        at += 1
    if takers[at] < 0:
        takers[at] = heir.ru
    if takers[at] == heir.ru:
        taken[at].users += users
        taken[at].load += users * heir.airtime * heir_scale


@jit.inner
def _harm(users: float, load: float, blur: float) -> float:
    return users / (1 + math.exp(min((CONGESTED_LOAD - load) / blur, 50.0)))


@jit.entry
def describe(
    ranked: Records,
    prior: Singles,
    fixed: Records,
    counters: Floats,
    connected: float,
    states: Flags,
    site: Singles,
    features: Singles,
    claims: Ints,
) -> None:
    """Fills the start of `site` with the pooled features, and a row of `features` with a cell's own and then
    all of `site`. A row of `claims` gets the cells that the cell's sleep counts on, or -1."""
    n_rus, asleep = len(fixed), states[PLANNED_ASLEEP]
    cells, server, airtime_over_model = _fit(
        ranked, prior, fixed, counters, connected, states[MEASURED_ASLEEP]
    )
    taken, all_users, lost, weak = np.zeros((n_rus, TAKERS), _TAKEN), 1e-3, 0.0, 0.0
    for ru, cell in enumerate(cells):
        cell.load, cell.users = cell.seen_load, cell.crowd * cell.prior
        for at in range(TAKERS):
            claims[ru, at] = -1
    for point, row in enumerate(ranked):
        was, first = server[point], _next_awake(row, asleep, 0)
        users = prior[point] * (cells[was].crowd if was >= 0 else connected)
        all_users += users
        lost += users * (row[first].lost if first >= 0 else 1.0)
        weak += users * (row[first].weak if first >= 0 else 1.0)
        passed_server = was < 0
        for at in range(len(row)):
            own = row[at]
            if own.ru < 0:
                break
            cell = cells[own.ru]
            if own.ru == was:
                load = cell.seen_load * prior[point] * own.airtime / cell.prior_airtime
                if at != first:
                    cell.load, cell.users = cell.load - load, cell.users - users
            else:
                load = users * own.airtime * cell.scale
                if at == first:
                    cell.load, cell.users = cell.load + load, cell.users + users
            if first < 0 or at <= first:
                cell.own_load, cell.own_users = cell.own_load + load, cell.own_users + users
                heir = _next_awake(row, asleep, at + 1) if at == first else first
                if heir >= 0:
                    scale = cells[row[heir].ru].scale
                    _hand_on(cell, claims[own.ru], taken[own.ru], users, own, row[heir], scale)
                else:
                    cell.lost, cell.weak = cell.lost + users, cell.weak + users
            passed_server |= own.ru == was
            if passed_server and 0 <= first <= at:
                break

    # By carrier: its cells, those asleep, and its users.
    carriers, mean_load, top_load, n_asleep = np.zeros((MAX_CARRIERS, 3)), 0.0, 0.0, 0
    for ru, cell in enumerate(cells):
        if asleep[ru]:
            cell.load = cell.users = 0.0
        own = carriers[fixed[ru].carrier]
        own[0], own[1], own[2] = own[0] + 1, own[1] + asleep[ru], own[2] + cell.users
        mean_load, top_load, n_asleep = mean_load + cell.load, max(top_load, cell.load), n_asleep + asleep[ru]
    per_cell = max(connected, 1.0) / n_rus
    site[0] = _squash(connected / n_rus, 20.0)
    site[1] = _squash(mean_load / max(n_rus - n_asleep, 1), 0.3)
    # In a city some cell is always full, which says nothing about the rest.
    site[2] = _squash(top_load, 0.8) * min(16 / n_rus, 1.0)
    site[3] = n_asleep / n_rus
    site[4] = _squash(lost / all_users, 0.02)
    site[5] = _squash(weak / all_users, 0.15)
    site[6] = _squash(airtime_over_model, 1.0)
    for ru in range(n_rus):
        out, cell, own = features[ru], cells[ru], carriers[fixed[ru].carrier]
        out[0], out[1], out[2] = asleep[ru], states[MEASURED_ASLEEP, ru], _squash(cell.seen_load, 0.25)
        if not asleep[ru]:
            cell.own_load, cell.own_users = cell.load, cell.users
        out[3], out[4] = _squash(cell.own_load, 0.25), _squash(cell.own_users, 15.0)
        out[5], out[6] = _squash(cell.own_users / per_cell, 1.0), _squash(fixed[ru].saving, 1.0)
        _describe_takers(cells, fixed, ru, asleep[ru], per_cell, claims[ru], taken[ru], out)
        out[16] = _squash(cell.lost / max(cell.own_users, 1e-6), 0.05)
        # An SLA is a share of the site's users, and harm has its price however large the site is.
        part = per_cell * min(n_rus, 32)
        out[17], out[18] = _squash(cell.lost / part, 0.01), _squash(cell.weak / part, 0.05)
        _describe_around(cells, fixed[ru], asleep, ru, out)
        out[25], out[26] = own[1] / own[0], _squash(own[2] / own[0] / per_cell, 1.0)
        for at in range(len(site)):
            out[_N_CELL + at] = site[at]


@jit.inner
def _describe_takers(
    cells: Records, fixed: Records, ru: int, asleep: bool, per_cell: float, takers: Ints, taken: Records,
    out: Singles,
) -> None:  # fmt: skip
    """What the cells that take a cell's users come to, with it awake and with it asleep."""
    cell, same = cells[ru], 0.0
    moved = near = far = worst_before = worst_after = worst_users = worst_airtime = 0.0
    watts, own_users = fixed[ru].full_load_watts * cell.own_load, max(cell.own_users, 1e-6)
    for at in range(TAKERS):
        if takers[at] >= 0:
            taker, part = cells[takers[at]], taken[at]
            load = max(taker.load - (part.load if asleep else 0.0), 0.0)
            users = max(taker.users - (part.users if asleep else 0.0), 0.0)
            more_load = taker.load if asleep else load + part.load
            more_users = users + part.users
            near += _harm(more_users, more_load, 0.07) - _harm(users, load, 0.07)
            far += _harm(more_users, more_load, 0.2) - _harm(users, load, 0.2)
            moved, watts = moved + part.load, watts - fixed[takers[at]].full_load_watts * part.load
            same += part.users * (fixed[takers[at]].carrier == fixed[ru].carrier)
            if part.users < _MINOR_SHARE * own_users:
                takers[at] = -1
            elif more_load > worst_after:
                worst_before, worst_after, worst_users = load, more_load, more_users
                worst_airtime = more_load / max(more_users, 1.0)
    out[7], out[8], out[9] = 0.5 + 0.5 * watts / (1 + abs(watts)), same / own_users, _squash(moved, 0.2)
    out[8] = min(out[8], 1.0)
    out[10], out[11] = _squash(worst_before, 0.5), _squash(worst_after, 0.5)
    out[12], out[13] = _squash(worst_users, 25.0), _squash(worst_airtime, 0.025)
    out[14], out[15] = math.sqrt(_squash(near / per_cell, 0.5)), math.sqrt(_squash(far / per_cell, 0.5))


@jit.inner
def _describe_around(cells: Records, fixed: Record, asleep: Flags, ru: int, out: Singles) -> None:
    """The cover and the neighbours, which hold whether or not the table is right about the takers."""
    out[19] = out[20] = out[21] = 0.0
    if fixed.cover >= 0:
        cover = cells[fixed.cover]
        airtime = (cover.load + cover.scale * cover.prior_airtime / max(cover.prior, 1e-9)) / (cover.users + 1)
        out[19], out[21] = _squash(cover.load, 0.5), _squash(cover.users, 15.0)
        out[20] = _squash(cover.load + airtime * cells[ru].own_users, 0.8)
    count = sleeping = loads = top = 0.0
    for other in fixed.neighbours:
        if other >= 0:
            count, sleeping = count + 1, sleeping + asleep[other]
            loads, top = loads + cells[other].load, max(top, cells[other].load)
    out[22] = sleeping / count if count else 1.0
    out[23], out[24] = _squash(loads / max(count - sleeping, 1.0), 0.3), _squash(top, 0.5)


@jit.entry
def take_turns(
    urge: Singles, fixed: Records, claims: Ints, ties: Ints, first_tie: Ints, room: int, states: Flags
) -> bool:
    """Switches the cells whose urge, for sleep if above 0 and else for waking, is the strongest around.

    A cell claims itself, its takers and the cells that it is tied to, and switches only if no stronger urge
    claims one of them. So two cells never sleep at once while counting on each other or on the same taker.
    A cell that has switched is barred from switching back. At most `room` more may sleep.
    Returns whether any cell is still waiting for its turn.
    """
    asleep, barred, n_rus = states[PLANNED_ASLEEP], states[BARRED], len(urge)
    holder, wishes, waiting = np.full(n_rus, -1, np.int32), np.zeros(n_rus, np.bool_), False
    for ru in range(n_rus):
        wishes[ru] = not barred[ru] and (urge[ru] > 0) != asleep[ru] and (asleep[ru] or room > 0)
        for other in ties[first_tie[ru] : first_tie[ru + 1]]:
            wishes[ru] &= asleep[ru] or not asleep[other]
        if wishes[ru]:
            _claim(urge, fixed, holder, ru, ru)
            for other in claims[ru]:
                _claim(urge, fixed, holder, ru, other)
            for other in ties[first_tie[ru] : first_tie[ru + 1]]:
                _claim(urge, fixed, holder, ru, other)
    sleepers = 0
    for ru in range(n_rus):
        if wishes[ru]:
            wishes[ru] = holder[ru] == ru
            for other in claims[ru]:
                wishes[ru] &= other < 0 or holder[other] == ru
            waiting |= not wishes[ru]
            sleepers += wishes[ru] and not asleep[ru]
    for _ in range(sleepers - room):
        weakest = -1
        for ru in range(n_rus):
            if wishes[ru] and not asleep[ru] and (weakest < 0 or _stronger(urge, fixed, weakest, ru)):
                weakest = ru
        wishes[weakest] = False
    for ru in range(n_rus):
        if wishes[ru]:
            asleep[ru], barred[ru] = not asleep[ru], True
    return waiting


@jit.inner
def _stronger(urge: Singles, fixed: Records, one: int, other: int) -> bool:
    own, rival = abs(urge[one]), abs(urge[other])
    return bool(own > rival or (own == rival and fixed[one].id_rank < fixed[other].id_rank))


@jit.inner
def _claim(urge: Singles, fixed: Records, holder: Ints, ru: int, wanted: int) -> None:
    if wanted >= 0 and (holder[wanted] < 0 or _stronger(urge, fixed, ru, holder[wanted])):
        holder[wanted] = ru
