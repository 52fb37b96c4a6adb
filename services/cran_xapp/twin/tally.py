"""What each cell adds to a site's sums, given that the twin may be wrong about its load.

Everything that a decision is priced on is a sum over cells, latency too, as a histogram. So a switch is
priced by taking out what the cells around it added before, and putting in what they add now.
"""

import math

import numpy as np

from cran_xapp.ran.jit import inner
from cran_xapp.ran.model import CONGESTED_LOAD, CQI_LEVELS, Floats, Model, Record
from cran_xapp.ran.radio import Mode, total, weighted
from cran_xapp.ran.service import power_w, serve, served_ms, uplink_load

# Access latency is binned from 0.5 to 1,024 ms. A float's bits rise in even steps through each octave.
_BIN_BITS, _FIRST_BITS = 2.0**48, int(np.float64(0.5).view(np.int64))
BINS = 16 * 11 + 1

TALLY = np.dtype(
    [
        *(
            (name, np.float64)
            for name in ("power_w", "n_awake", "connected", "served", "served_ms", "fronthaul_gbps")
        ),
        ("harmed", np.float64),  # users, expected
        ("harmed_squares", np.float64),  # the same, each weighted by the size of the cell that harms them
        ("stranded", np.float64),  # users handed to cells that were not measured
        ("latency", np.float64, BINS),  # connected users by access latency
    ]
)


# How far off a cell's load may be: as a share of it, and as a variance.
DOUBT = np.dtype([(name, np.float64) for name in ("drift_squared", "unrest")])


@inner
def load_deviation(
    tuning: Record, doubt: Record, cell: Record, fitted: Record, rates: Record, cost: float
) -> float:
    """sqrt((drift x load)² + (moved_doubt x moved)² + unrest + lump x (moved + load replaced)).

    `moved` is the load that changed hands since the fit, and `lump` the airtime of one of the cell's users.
    """
    gross = squares = 0.0
    for cqi in range(CQI_LEVELS):
        gross += abs(cell.dl[cqi] - fitted.dl[cqi]) * rates.dl_airtime[cqi]
        squares += cell.dl[cqi] * rates.dl_airtime[cqi] ** 2
    # The net change hides users who swap; the gross one counts those who only change CQI.
    moved, lump = (abs(cell.load - fitted.load) + cost * gross) / 2, cost**2 * squares / max(cell.load, 1e-9)
    variance = doubt.drift_squared * cell.load**2 + (tuning.moved_doubt * moved) ** 2 + doubt.unrest
    return math.sqrt(
        max(variance + lump * (tuning.moved_lumps * moved + tuning.turnover_lumps * cell.load), 1e-12)
    )


@inner
def congestion_chance(tuning: Record, cell: Record, rates: Record, deviation: float) -> float:
    """That either load passes the limit. The logistic curve stands for errors with long tails."""
    load = max(cell.load, uplink_load(cell, rates))
    deviation *= min(load / max(cell.load, 1e-6), 10.0) if load > 1e-6 else 1.0
    return 1 / (1 + math.exp(min(1.7 * (CONGESTED_LOAD - load) / deviation, 50.0)))


@inner
def add_harm(
    tuning: Record, cell: Record, rates: Record, deviation: float, sign: float, tally: Record
) -> None:
    """Its users who are congested or unconnected, less those of them who would be with every cell awake."""
    users, unconnected = total(cell.users), cell.users[0]
    if cell.awake:
        chance = congestion_chance(tuning, cell, rates, deviation)
        harmed = max(unconnected + (users - unconnected) * chance - cell.exposed, 0.0)
    else:
        harmed = max(users - cell.exposed, 0.0)
    tally.harmed += sign * harmed
    tally.harmed_squares += sign * harmed * users


@inner
def add_power(model: Model, mode: Mode, ru: int, cell: Record, sign: float, tally: Record) -> None:
    tally.power_w += sign * power_w(model, mode, ru, cell)
    tally.n_awake += sign * cell.awake
    tally.connected += sign * (total(cell.users) - cell.users[0])


@inner
def add_service(
    model: Model,
    mode: Mode,
    ru: int,
    cell: Record,
    rates: Record,
    loads: tuple[float, float, float],
    serving: Record,
    sign: float,
    tally: Record,
) -> None:
    serve(model, mode, ru, cell, rates, loads, serving)
    tally.served += sign * weighted(serving.connected, serving.share)
    tally.served_ms += sign * served_ms(model, serving, 0.0)
    tally.fronthaul_gbps += sign * serving.fronthaul_gbps
    for cqi in range(1, CQI_LEVELS):
        place = _bin_of(serving.access_ms[cqi])
        below, users = np.uint32(place), sign * serving.connected[cqi]
        tally.latency[below] += users * (below + 1 - place)
        tally.latency[below + np.uint32(1)] += users * (place - below)


@inner
def _bin_of(latency_ms: float) -> float:
    place = (np.float64(max(latency_ms, 0.5)).view(np.int64) - _FIRST_BITS) / _BIN_BITS
    return float(min(max(place, 0.0), BINS - 1.000001))  # whatever the bits, as it indexes an array


@inner
def _latency_ms(at: int) -> float:
    return float(np.int64(_FIRST_BITS + at * int(_BIN_BITS)).view(np.float64))


@inner
def users_above(latency: Floats, limit_ms: float) -> float:
    place = _bin_of(limit_ms) + 0.5
    found = latency[int(place)] * (int(place) + 1 - place)
    for users in latency[int(place) + 1 :]:
        found += users
    return float(max(found, 0.0))


@inner
def mean_tail_ms(latency: Floats, spare: float, doubt: float, timeout_ms: float) -> float:
    """The latency with `spare` users above it, averaged from `spare - doubt` to `spare + doubt`.

    Where that is below zero, the percentile falls on users who are not connected: they fare worst of all.
    """
    fewest, most = spare - doubt, spare + doubt
    above = area = 0.0
    for at in range(BINS - 1, -1, -1):
        if latency[at] > 1e-9:
            timeout_ms = max(timeout_ms, _latency_ms(at))
            area += _latency_ms(at) * max(min(above + latency[at], most) - max(above, fewest), 0.0)
            above += latency[at]
            if above >= most:
                break
    return (area + timeout_ms * (min(most, 0.0) - min(fewest, 0.0))) / (2 * doubt)
