"""Each cell's traffic, as a per-cell policy estimates it from the counters and from its notes.

The counters are spread over the points that each cell served. One interval is a noisy sample, and a sleeper
has no counters at all, so the estimate is blended with notes that travel in the reply's `state`.
"""

import math

import numpy as np

from cran_xapp.ran.jit import allocating, entry, inner
from cran_xapp.ran.model import Flags, Floats, Ints, Records, Singles
from cran_xapp.ran.settings import MAX_CARRIERS

# Rows of the counters, in which NaN is "not measured".
LOAD, USERS = range(2)
# Rows of the notes: a cell's own users over those guessed from its ground, their airtime over its carrier's,
# and the running mean square of how far its load came out above the estimate.
CROWDING, DEARNESS, UNREST = range(3)
FIRST_NOTES, LEAST_NOTES, MOST_NOTES = (1.0, 1.0, 0.0), (0.02, 0.2, 0.0), (50.0, 5.0, 1.0)

TRAFFIC = np.dtype(
    [
        ("share", np.float64),  # of the site's users, as the notes have it, on the points that it served
        ("share_airtime", np.float64),  # the same, each weighed by the model's airtime
        ("seen_load", np.float64),
        ("seen_users", np.float64),
        ("load", np.float64),  # as estimated, as is the next
        ("users", np.float64),
        ("scale", np.float64),  # the airtime of a user who moves in, over the model's
        ("unrest", np.float64),
    ]
)
# A carrier's capacity is half believed once it has this many users, and a cell's load in full at this many.
_CARRIER_USERS, _CELL_USERS = 5.0, 4.0
# Without a count of its own, a cell's share of the users is this far from its ground's toward its load's.
_BY_LOAD = 0.6
_CHANCE_DEVIATIONS = 3.0  # a surprise past this many is no chance
_UNREST_GAIN = 0.125


@inner
def next_awake(heirs: Records, asleep: Flags, start: int) -> int:
    """A place in a point's row of heirs, or -1."""
    for at in range(start, len(heirs)):
        if heirs[at].ru < 0:
            break
        if not asleep[heirs[at].ru]:
            return at
    return -1


@entry
def estimate(
    ranked: Records,
    points: Records,
    carriers: Ints,
    counters: Floats,
    connected: float,
    asleep: Flags,
    gain: float,
    notes: Singles,
    cells: Records,
    server: Ints,
    users: Singles,
) -> float:
    """Fills in `cells`, of `TRAFFIC`, and each point's server and users, and updates `notes`.

    `gain` is the share of a change that is believed at once. Returns the site's airtime over the model's.
    """
    total = 0.0
    for at, point in enumerate(points):
        users[at] = point.users * notes[CROWDING, point.home]
        total += users[at]
    for at, heirs in enumerate(ranked):
        place, users[at] = next_awake(heirs, asleep, 0), users[at] / total
        server[at] = heirs[place].ru if place >= 0 else -1
        if place >= 0:
            cells[server[at]].share += users[at]
            cells[server[at]].share_airtime += users[at] * heirs[place].airtime
    connected = _read_counters(counters, connected, asleep, cells)
    over_model = _scale_carriers(carriers, notes[DEARNESS], cells)
    _blend(connected, gain, notes, cells)

    own = np.zeros((len(cells), 2))
    for at, point in enumerate(points):
        users[at] *= cells[server[at]].users / cells[server[at]].share if server[at] >= 0 else connected
        own[point.home, 0] += users[at]
        own[point.home, 1] += point.users * connected
    for ru in range(len(cells)):
        crowding = (own[ru, 0] + 0.01) / (own[ru, 1] + 0.01)
        notes[CROWDING, ru] = min(max(crowding, LEAST_NOTES[CROWDING]), MOST_NOTES[CROWDING])
    return over_model


@inner
def _read_counters(counters: Floats, connected: float, asleep: Flags, cells: Records) -> float:
    """An unmeasured cell gets the mean load. Returns the site's users, with those that no cell counted."""
    loads = measured = implied = counted_share = 0.0
    for ru, cell in enumerate(cells):
        if not asleep[ru] and counters[LOAD, ru] >= 0:
            loads, measured = loads + counters[LOAD, ru], measured + 1
        counted_share += cell.share * (counters[USERS, ru] >= 0)
    for ru, cell in enumerate(cells):
        if not asleep[ru]:
            cell.seen_load = counters[LOAD, ru] if counters[LOAD, ru] >= 0 else loads / max(measured, 1.0)
        if cell.share > 0:
            implied += cell.seen_load * cell.share / cell.share_airtime
    connected /= counted_share if counted_share > 0 else 1.0
    for ru, cell in enumerate(cells):
        if counters[USERS, ru] >= 0 and not asleep[ru]:
            cell.seen_users = counters[USERS, ru]
        elif cell.share > 0:
            by_load = cell.seen_load / cell.share_airtime / max(implied, 1e-9)
            cell.seen_users = connected * cell.share * (1 + _BY_LOAD * (by_load - 1))
    return connected


@allocating
def _scale_carriers(carriers: Ints, dearness: Singles, cells: Records) -> float:
    """Sets each cell's `scale` to its carrier's measured load over the modelled. Returns the site's."""
    seen, modelled, users = np.zeros(MAX_CARRIERS), np.zeros(MAX_CARRIERS), np.zeros(MAX_CARRIERS)
    all_seen = all_modelled = 1e-3
    for ru, cell in enumerate(cells):
        if cell.share > 0:
            load, own = cell.seen_users * cell.share_airtime / cell.share * dearness[ru], carriers[ru]
            seen[own], modelled[own] = seen[own] + cell.seen_load, modelled[own] + load
            all_seen, all_modelled = all_seen + cell.seen_load, all_modelled + load
            users[own] += cell.seen_users
    for ru, cell in enumerate(cells):
        own = carriers[ru]
        trust = users[own] / (users[own] + _CARRIER_USERS)
        cell.scale = trust * seen[own] / max(modelled[own], 1e-9) + (1 - trust) * all_seen / all_modelled
    return all_seen / all_modelled


@inner
def _blend(connected: float, gain: float, notes: Singles, cells: Records) -> None:
    """Moves each cell's users and their airtime from what the notes expect toward what was seen."""
    for ru, cell in enumerate(cells):
        dearness, cell.load, cell.users = notes[DEARNESS, ru], cell.seen_load, cell.seen_users
        if cell.share > 0 and gain < 1:
            expected, airtime = connected * cell.share, cell.scale * cell.share_airtime / cell.share
            surprise = max(cell.seen_load - expected * airtime * dearness, 0.0)
            notes[UNREST, ru] += _UNREST_GAIN * (min(surprise, 1.0) ** 2 - notes[UNREST, ru])
            change = cell.seen_users - expected
            chance = min(abs(change), _CHANCE_DEVIATIONS * math.sqrt(expected + 1))
            cell.users -= (1 - gain) * math.copysign(chance, change)
            if cell.seen_users > 0:
                believed = gain * min(cell.seen_users / _CELL_USERS, 1.0)
                dearness += believed * (cell.seen_load / (cell.seen_users * airtime) - dearness)
            cell.load = (
                cell.users * airtime * dearness
                if cell.seen_users > 0
                else max(cell.users * airtime * dearness, cell.seen_load)
            )
            notes[DEARNESS, ru] = min(max(dearness, LEAST_NOTES[DEARNESS]), MOST_NOTES[DEARNESS])
        cell.scale, cell.unrest = cell.scale * notes[DEARNESS, ru], notes[UNREST, ru]
