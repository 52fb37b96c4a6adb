"""From the users that were just measured to those of the coming interval."""

import math

import numpy as np

from cran_xapp.ran.jit import allocating, entry, inner
from cran_xapp.ran.model import Floats, Ints, Singles

CHANCE_DEVIATIONS = 2.5  # a surprise past this many is no chance
FEW_USUAL_USERS = 1e-3


@inner
def follow(gain: float, quarters: float, expected: float, seen: float, variance: float) -> float:
    """Moves from the expected toward the seen: by `gain` each quarter, and by all that is beyond chance."""
    kept = (1 - gain) ** quarters
    doubted = kept * min(abs(seen - expected), CHANCE_DEVIATIONS * math.sqrt(variance))
    return float(seen - math.copysign(doubted, seen - expected))


@inner
def usual_users(by_time: Singles, place: float, ru: int) -> float:
    """A cell's profile between two knots; NaN if it has none."""
    knot = int(place)
    before, after = by_time[knot % len(by_time), ru], by_time[(knot + 1) % len(by_time), ru]
    return float(before + (place - knot) * (after - before) + FEW_USUAL_USERS)


@allocating
def look_ahead(
    carrier: Ints, by_time: Singles, measured_at: float, coming_at: float, persistence: float, users: Floats
) -> None:
    """Moves each cell's users along its profile, between two places in the week.

    The profile is first scaled to its carrier's users now, so a holiday or a year's growth is believed in
    full. What a cell has beyond that fades to `persistence`, unless it is too much to be the usual noise.
    """
    n_carriers = carrier.max() + 1
    found, usual, own = np.zeros(n_carriers), np.zeros(n_carriers), np.empty(len(users))
    for ru in range(len(users)):
        own[ru] = usual_users(by_time, measured_at, ru)
        if own[ru] > 0:
            found[carrier[ru]] += users[ru]
            usual[carrier[ru]] += own[ru]
    for ru in range(len(users)):
        if own[ru] > 0:
            level = found[carrier[ru]] / usual[carrier[ru]]
            surprise = users[ru] - level * own[ru]
            # It fades up to what chance gives, and ever less from there to twice that.
            chance = CHANCE_DEVIATIONS * math.sqrt(level * own[ru] + 1)
            fading = (1 - persistence) * min(surprise, max(2 * chance - surprise, 0.0))
            users[ru] = max(level * usual_users(by_time, coming_at, ru) + surprise - fading, 0.0)


@entry
def backtest(
    carrier: Ints,
    by_time: Singles,
    places: Floats,
    seen: Floats,
    gain: float,
    quarters: float,
    persistence: float,
) -> Floats:
    """The twin's forecast of each interval of `seen`, which is (intervals, RUs), from those before it."""
    forecasts, users = np.full(seen.shape, np.nan), np.empty(seen.shape[1])
    for ru in range(len(users)):
        users[ru] = usual_users(by_time, places[0], ru)
    for at in range(len(seen) - 1):
        for ru, expected in enumerate(users):
            if seen[at, ru] >= 0:
                users[ru] = follow(gain if at else 1.0, quarters, expected, seen[at, ru], expected + 1)
        look_ahead(carrier, by_time, places[at], places[at + 1], persistence, users)
        for ru in range(len(users)):
            forecasts[at + 1, ru] = users[ru]
    return forecasts
