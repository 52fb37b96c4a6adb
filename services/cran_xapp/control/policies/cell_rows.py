"""Each cell's row of features, from one pass over the site's table of heirs.

Handing each point to its first heir that is awake gives the loads under a plan, and under that plan with any
one cell switched. So a row describes the cell's own choice, with every other cell as planned.
"""

import math

import numpy as np

from cran_xapp.control.policies.cell_traffic import next_awake
from cran_xapp.ran.jit import entry, inner
from cran_xapp.ran.model import CONGESTED_LOAD, Flags, Ints, Record, Records, Singles
from cran_xapp.ran.settings import MAX_CARRIERS
from cran_xapp.twin.points import NEIGHBOURS

TAKERS = 8  # the cells that would take a cell's users
# Every feature runs from 0 to 1. `taker` is the fullest one.
CELL_FEATURES = (
    "planned_asleep", "measured_asleep", "measured_load", "load", "users", "share_of_mean_users",
    "sleep_saving", "traffic_watts", "stays_on_carrier", "moved_load", "taker_load", "taker_load_asleep",
    "taker_users", "taker_doubt", "taker_surprise", "likely_harm", "possible_harm", "lost_share",
    "lost_of_site", "weak_of_site", "cover_load", "cover_load_alone", "cover_measured_load",
    "neighbours_asleep", "neighbours_mean_load", "neighbours_top_load", "carrier_asleep", "carrier_users",
)  # fmt: skip
POOLED_FEATURES = ("mean_load", "top_load", "asleep", "lost", "weak")
_ROW = np.dtype([(name, np.float32) for name in CELL_FEATURES])
_N_CELL = len(CELL_FEATURES)
# What does not change about a cell. Watts are over the site's mean saving from a sleep.
FIXED = np.dtype(
    [
        *((name, np.int32) for name in ("carrier", "cover", "id_rank")),  # with no cover, -1
        ("neighbours", np.int32, NEIGHBOURS),
        *((name, np.float32) for name in ("saving", "full_load_watts")),
    ]
)
# Rows of the states.
MEASURED_ASLEEP, PLANNED_ASLEEP, BARRED = range(3)

_PLANNED = np.dtype(
    [
        *((name, np.float64) for name in ("load", "users")),  # under the plan
        *((name, np.float64) for name in ("awake_load", "awake_users")),  # if it were awake
        *((name, np.float64) for name in ("lost", "weak")),  # the users whom its sleep makes so
        *((name, np.float64, TAKERS) for name in ("taken_load", "taken_users")),
    ]
)
# A taker of less than this share of a cell's users does not make it wait for its turn.
_MINOR_SHARE = 0.08


@inner
def _squash(value: float, middle: float) -> float:
    """From 0 up, onto 0 to 1."""
    return max(value, 0.0) / (max(value, 0.0) + middle)


@entry
def describe(
    ranked: Records,
    fixed: Records,
    traffic: Records,
    server: Ints,
    users: Singles,
    states: Flags,
    site: Singles,
    features: Singles,
    takers: Ints,
) -> None:
    """Fills the start of `site` with the pooled features, and each row of `features` with a cell's own and
    then all of `site`. A row of `takers` gets the cells that the cell's sleep counts on, or -1."""
    n_rus, asleep = len(fixed), states[PLANNED_ASLEEP]
    cells: Records = np.zeros(n_rus, _PLANNED)
    all_users, lost, weak = _follow_plan(ranked, traffic, server, users, asleep, cells, takers)
    counts, sleepers, crowds = np.zeros(MAX_CARRIERS), np.zeros(MAX_CARRIERS), np.zeros(MAX_CARRIERS)
    loads, top_load, n_asleep, per_cell = 0.0, 0.0, 0, max(all_users, 1.0) / n_rus
    for ru, cell in enumerate(cells):
        own = fixed[ru].carrier
        counts[own], sleepers[own], crowds[own] = (
            counts[own] + 1,
            sleepers[own] + asleep[ru],
            crowds[own] + cell.users,
        )
        loads, top_load, n_asleep = loads + cell.load, max(top_load, cell.load), n_asleep + asleep[ru]
    site[0] = _squash(loads / max(n_rus - n_asleep, 1), 0.3)
    # In a city some cell is always full, which says nothing about the rest.
    site[1] = _squash(top_load, 0.8) * min(16 / n_rus, 1.0)
    site[2], site[3], site[4] = (
        n_asleep / n_rus,
        _squash(lost / all_users, 0.02),
        _squash(weak / all_users, 0.15),
    )
    # An SLA is a share of the site's users, but harm has its price however large the site is.
    site_users = per_cell * min(n_rus, 32)
    values = np.empty(_N_CELL, np.float32)
    row = values.view(_ROW)[0]
    for ru, cell in enumerate(cells):
        own = fixed[ru].carrier
        row.planned_asleep, row.measured_asleep = asleep[ru], states[MEASURED_ASLEEP, ru]
        row.measured_load, row.load = _squash(traffic[ru].seen_load, 0.25), _squash(cell.awake_load, 0.25)
        row.users, row.share_of_mean_users = (
            _squash(cell.awake_users, 15.0),
            _squash(cell.awake_users, per_cell),
        )
        row.sleep_saving, row.lost_share = (
            _squash(fixed[ru].saving, 1.0),
            _squash(cell.lost / max(cell.awake_users, 1e-6), 0.05),
        )
        row.lost_of_site, row.weak_of_site = (
            _squash(cell.lost, 0.01 * site_users),
            _squash(cell.weak, 0.05 * site_users),
        )
        row.carrier_asleep, row.carrier_users = (
            sleepers[own] / counts[own],
            _squash(crowds[own] / counts[own], per_cell),
        )
        _describe_takers(cells, traffic, fixed, ru, asleep[ru], per_cell, takers[ru], row)
        _describe_around(cells, traffic, fixed[ru], asleep, cell.awake_users, row)
        for at in range(features.shape[1]):
            features[ru, at] = values[at] if at < _N_CELL else site[at - _N_CELL]


@inner
def _follow_plan(
    ranked: Records,
    traffic: Records,
    server: Ints,
    users: Singles,
    asleep: Flags,
    cells: Records,
    takers: Ints,
) -> tuple[float, float, float]:
    """Returns the site's users, and those of them with no coverage and with a weak signal."""
    all_users, lost, weak = 1e-3, 0.0, 0.0
    for ru, cell in enumerate(cells):
        cell.load, cell.users = traffic[ru].load, traffic[ru].users
        for at in range(TAKERS):
            takers[ru, at] = -1
    for point, heirs in enumerate(ranked):
        was, first, crowd = server[point], next_awake(heirs, asleep, 0), users[point]
        all_users += crowd
        lost += crowd * (heirs[first].lost if first >= 0 else 1.0)
        weak += crowd * (heirs[first].weak if first >= 0 else 1.0)
        left_server = was < 0
        for at, own in enumerate(heirs):
            if own.ru < 0 or (left_server and 0 <= first < at):
                break
            cell, seen, moves = cells[own.ru], traffic[own.ru], int(at == first) - int(own.ru == was)
            scale = seen.scale
            if own.ru == was:
                left_server, scale = True, seen.load * seen.share / max(seen.users * seen.share_airtime, 1e-9)
            load = crowd * own.airtime * scale
            cell.load, cell.users = cell.load + moves * load, cell.users + moves * crowd
            if first < 0 or at <= first:
                cell.awake_load, cell.awake_users = cell.awake_load + load, cell.awake_users + crowd
                heir = next_awake(heirs, asleep, at + 1) if at == first else first
                if heir >= 0:
                    _hand_on(cell, takers[own.ru], crowd, own, heirs[heir], traffic[heirs[heir].ru].scale)
                else:
                    cell.lost, cell.weak = cell.lost + crowd, cell.weak + crowd
    for ru, cell in enumerate(cells):
        if asleep[ru]:
            cell.load = cell.users = 0.0
        else:
            cell.awake_load, cell.awake_users = cell.load, cell.users
    return all_users, lost, weak


@inner
def _hand_on(cell: Record, takers: Ints, users: float, own: Record, heir: Record, heir_scale: float) -> None:
    """Notes that a point is the cell's while it is awake, and the heir's while it sleeps."""
    cell.lost += users * (heir.lost - own.lost)
    cell.weak += users * (heir.weak - own.weak)
    for at in range(TAKERS):
        if takers[at] < 0 or takers[at] == heir.ru:
            takers[at] = heir.ru
            cell.taken_users[at] += users
            cell.taken_load[at] += users * heir.airtime * heir_scale
            break


@inner
def _doubt(load: float, users: float, unrest: float) -> float:
    """A load's deviation: its users come whole and at random, and it has surprised before."""
    return math.sqrt(0.002 + load**2 * (0.01 + 2 / max(users, 1.0)) + unrest)


@inner
def _congested(load: float, users: float, deviation: float) -> float:
    """The users to expect in congestion."""
    return users / (1 + math.exp(min(1.7 * (CONGESTED_LOAD - load) / deviation, 50.0)))


@inner
def _describe_takers(
    cells: Records, traffic: Records, fixed: Records, ru: int, asleep: bool, per_cell: float, takers: Ints,
    row: Record,
) -> None:  # fmt: skip
    """What the cells that take a cell's users come to, with it awake and with it asleep."""
    cell, own_users = cells[ru], max(cells[ru].awake_users, 1e-6)
    same = moved = likely = possible = fullest = 0.0
    watts = fixed[ru].full_load_watts * cell.awake_load
    row.taker_load = row.taker_load_asleep = row.taker_users = row.taker_doubt = row.taker_surprise = 0.0
    for at, other in enumerate(takers):
        if other >= 0:
            taken_load, taken_users, seen = cell.taken_load[at], cell.taken_users[at], traffic[other]
            load = max(cells[other].load - asleep * taken_load, 0.0)
            users = max(cells[other].users - asleep * taken_users, 0.0)
            more_load, more_users = cells[other].load if asleep else load + taken_load, users + taken_users
            doubt, more_doubt = _doubt(load, users, seen.unrest), _doubt(more_load, more_users, seen.unrest)
            likely += _congested(more_load, more_users, more_doubt) - _congested(load, users, doubt)
            possible += _congested(more_load, more_users, more_doubt + 0.15) - _congested(
                load, users, doubt + 0.15
            )
            moved, watts = moved + taken_load, watts - fixed[other].full_load_watts * taken_load
            same += taken_users * (fixed[other].carrier == fixed[ru].carrier)
            if taken_users < _MINOR_SHARE * own_users:
                takers[at] = -1
            elif more_load > fullest:
                fullest, row.taker_load, row.taker_load_asleep = (
                    more_load,
                    _squash(load, 0.5),
                    _squash(more_load, 0.5),
                )
                row.taker_users, row.taker_doubt = _squash(more_users, 25.0), _squash(more_doubt, 0.2)
                row.taker_surprise = _squash(seen.seen_load - seen.load, 0.1)
    row.traffic_watts, row.moved_load = 0.5 + 0.5 * watts / (1 + abs(watts)), _squash(moved, 0.2)
    row.stays_on_carrier = min(same / own_users, 1.0)
    row.likely_harm = math.sqrt(_squash(likely, 0.2 * per_cell))
    row.possible_harm = math.sqrt(_squash(possible, 0.2 * per_cell))


@inner
def _describe_around(
    cells: Records, traffic: Records, fixed: Record, asleep: Flags, own_users: float, row: Record
) -> None:
    """The cover and the neighbours, which hold whether or not the table is right about the takers."""
    row.cover_load = row.cover_load_alone = row.cover_measured_load = 0.0
    if fixed.cover >= 0:
        cover, seen = cells[fixed.cover], traffic[fixed.cover]
        airtime = (cover.load + seen.scale * seen.share_airtime / max(seen.share, 1e-9)) / (cover.users + 1)
        row.cover_load, row.cover_measured_load = _squash(cover.load, 0.5), _squash(seen.seen_load, 0.5)
        row.cover_load_alone = _squash(cover.load + airtime * own_users, 0.8)
    count = sleeping = loads = top = 0.0
    for other in fixed.neighbours:
        if other >= 0:
            count, sleeping = count + 1, sleeping + asleep[other]
            loads, top = loads + cells[other].load, max(top, cells[other].load)
    row.neighbours_asleep = sleeping / count if count else 1.0
    row.neighbours_mean_load = _squash(loads / max(count - sleeping, 1.0), 0.3)
    row.neighbours_top_load = _squash(top, 0.5)
