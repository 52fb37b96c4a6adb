"""How many users each RU has, and how far out they are, given its load."""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.model import CQI_LEVELS, Floats, Model
from cran_xapp.ran.radio import Mode, Radio, set_airtime
from cran_xapp.twin.crowding import SATURATED

AIRTIME_SPREAD = 1.2  # the variance of one user's airtime, over its squared mean
DENSITY_SPREAD = 0.16  # the same for a cell's user density, beyond what the crowd map knows
MAX_LEAN = 0.9
MIN_SATURATED_LOAD = 1.1


class Cells(NamedTuple):
    """For each RU, over the test points that it serves."""

    load: Floats
    area: Floats  # weighted by the crowd map
    reached: Floats  # the share of that area at CQI 1 or better
    cheap: Floats  # mean airtime, if users gather where it is low
    mean: Floats
    dear: Floats  # mean airtime, if users gather where it is high
    seen: Floats  # connected users, if a counter shows them, else NaN
    users: Floats


@allocating
def new_cells(model: Model) -> Cells:
    rows = np.zeros((8, model.n_rus))
    return Cells(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7])


@inner
def survey(model: Model, radio: Radio, mode: Mode, cells: Cells) -> None:
    set_airtime(model, radio, mode)
    for ru in range(model.n_rus):
        area = first = second = inverse = 0.0
        for cqi in range(CQI_LEVELS):
            weight, cost = radio.users[np.uint64(CQI_LEVELS * ru + cqi)], radio.airtime[cqi]
            area, first = area + weight, first + weight * cost
            second, inverse = second + weight * cost * cost, inverse + weight / cost
        cells.load[ru], cells.area[ru] = radio.load[ru], area
        if area > 0:
            cells.reached[ru] = max(1 - radio.users[CQI_LEVELS * ru] / area, 0.1)
            cells.cheap[ru], cells.mean[ru], cells.dear[ru] = area / inverse, first / area, second / first


@inner
def implied_users(cells: Cells, ru: int) -> float:
    """The connected users that would cause an RU's load, if they were spread as the map has it."""
    return float(cells.load[ru] / cells.mean[ru] * cells.reached[ru]) if cells.area[ru] > 0 else 0.0


@inner
def share_users(model: Model, connected: float, cells: Cells) -> None:
    """Splits the users among the RUs, by their loads and their areas."""
    unplaced, total_area, full_area = connected, 0.0, 0.0
    for ru in range(model.n_rus):
        total_area += cells.area[ru]
    for ru in range(model.n_rus):
        if cells.area[ru] > 0 and cells.seen[ru] >= 0:
            cells.users[ru] = cells.seen[ru] / cells.reached[ru]
            unplaced -= cells.seen[ru]
        elif cells.load[ru] >= SATURATED:
            full_area += cells.area[ru]
        elif cells.area[ru] > 0:
            by_area, by_load = connected * cells.area[ru] / total_area, cells.load[ru] / cells.mean[ru]
            spread = 1 + DENSITY_SPREAD * by_area
            cells.users[ru] = by_area + spread / (spread + AIRTIME_SPREAD) * (by_load - by_area)
            unplaced -= implied_users(cells, ru)
    for ru in range(model.n_rus):
        if cells.area[ru] > 0 and cells.load[ru] >= SATURATED:
            # A load of 1 means at least 1: the users that no other load accounts for are here.
            if not cells.seen[ru] >= 0:
                cells.users[ru] = max(
                    unplaced * cells.area[ru] / full_area, MIN_SATURATED_LOAD / cells.mean[ru]
                )
            cells.load[ru] = max(MIN_SATURATED_LOAD, cells.users[ru] * cells.mean[ru])
    _match_total(model, connected, cells)


@inner
def _match_total(model: Model, connected: float, cells: Cells) -> None:
    """Scales the counts to the total, each within what could cause its RU's load."""
    scale = 1.0
    for _ in range(5):
        placed = 0.0
        for ru in range(model.n_rus):
            if cells.area[ru] > 0:
                fewest = cells.load[ru] / (cells.mean[ru] + MAX_LEAN * (cells.dear[ru] - cells.mean[ru]))
                most = cells.load[ru] / (cells.mean[ru] + MAX_LEAN * (cells.cheap[ru] - cells.mean[ru]))
                cells.users[ru] = min(max(scale * cells.users[ru], fewest), most)
                placed += cells.users[ru] * cells.reached[ru]
        scale = connected / placed if placed > 0 else 1.0


@allocating
def reweight(model: Model, weight: Floats, radio: Radio, cells: Cells) -> None:
    """Within each cell, leans the users toward its centre or its edge until they cause its load."""
    factor = np.zeros(len(radio.users))
    for ru in range(model.n_rus):
        radio.load[ru] = cells.load[ru]
        if cells.area[ru] > 0 and cells.users[ru] > 0:
            mean, cheap, wanted = cells.mean[ru], cells.cheap[ru], cells.load[ru] / cells.users[ru]
            to_dear = (wanted - mean) / (cells.dear[ru] - mean) if wanted > mean * (1 + 1e-9) else 0.0
            to_cheap = (wanted - mean) / (cheap - mean) if wanted < mean * (1 - 1e-9) else 0.0
            density = cells.users[ru] / cells.area[ru]
            for cqi in range(CQI_LEVELS):
                cost = radio.airtime[cqi]
                lean = 1 - to_dear - to_cheap + to_dear / mean * cost + to_cheap * cheap / cost
                factor[np.uint64(CQI_LEVELS * ru + cqi)] = density * lean
    for group in range(len(factor)):
        radio.users[group] *= factor[group]
    for tile in range(len(weight)):
        for point in range(weight.shape[1]):
            weight[tile, point] *= factor[np.uint32(radio.group[tile, point])]
