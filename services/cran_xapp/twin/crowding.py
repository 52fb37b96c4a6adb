"""Where users gather: a smooth map of log density on a grid of zones, learnt from the loads.

A cell's load says how many users it has, not where they are, yet that decides who inherits them. A crowd
shows in the loads of all the RUs around it, and differently under each configuration, so the map is
carried from one decision to the next.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.model import CQI_LEVELS, Floats, Ints, Model
from cran_xapp.ran.radio import Links, Radio, cell_sum
from cran_xapp.ran.site import Site

CrowdMap: TypeAlias = NDArray[np.int8]  # by zone, in steps of `_STEP`; all zeros is an even spread

ZONES_PER_RU = 9
SATURATED = 0.999
RETAINED = 0.8  # of the map, from one epoch to the next
LEARNING_RATE = 1.3
# One step an epoch follows a drifting crowd. A load still this far above the map, as a log, takes more.
SUDDEN, MAX_STEPS = 0.4, 4
LOAD_NOISE = 0.07  # a load of this size is a handful of users, and says little about density
SATURATED_LOAD = 1.3  # the least that a full cell is taken to hide, here
MIN_LOG_DENSITY = -1.0  # users turn up everywhere
_STEP = 1 / 20
_DENSITY = np.exp(np.arange(256, dtype=np.uint8).view(np.int8) * _STEP)


class Zones(NamedTuple):
    of_point: Ints  # (tiles, points), counted along rows
    columns: int


def grid_shape(site: Site, n_cells: int) -> tuple[int, int]:
    """Columns and rows of about `n_cells` near-square cells over the site."""
    width_m, height_m = site.bounds_m[1] - site.bounds_m[0]
    columns = min(max(round(math.sqrt(n_cells * width_m / height_m)), 1), n_cells)
    return columns, n_cells // columns


def zone_grid(site: Site) -> tuple[int, int]:
    return grid_shape(site, ZONES_PER_RU * len(site.rus))


def zones_of(site: Site, points_m: Floats) -> Zones:
    shape, (low, high) = np.array(zone_grid(site)), site.bounds_m
    place = np.clip((points_m - low) / (high - low) * shape, 0, shape - 1).astype(np.int32)
    return Zones((place[..., 1] * shape[0] + place[..., 0]).astype(np.int32), int(shape[0]))


@allocating
def learn_crowding(
    model: Model, points: Links, zones: Zones, load: Floats, connected: float, radio: Radio, crowd: CrowdMap
) -> Floats:
    """Moves the map toward the measured loads. Returns the points' new weights, which `radio` then counts."""
    weight, by_zone = np.empty_like(points.weight), np.empty((3, len(crowd)), np.float64)
    surprise = np.zeros(model.n_rus + 1)
    for zone in range(len(crowd)):
        crowd[zone] = int(RETAINED * crowd[zone] + math.copysign(0.3, crowd[zone]))
    _spread(points, zones, crowd, radio, weight, by_zone[0])
    for step in range(MAX_STEPS):
        if _find_surprise(model, load, connected, radio, surprise) <= (SUDDEN if step else 0.0):
            break
        _follow(points, zones, radio, surprise, crowd, by_zone)
        _spread(points, zones, crowd, radio, weight, by_zone[0])
    return weight


@inner
def _follow(
    points: Links, zones: Zones, radio: Radio, surprise: Floats, crowd: CrowdMap, by_zone: Floats
) -> None:
    """Raises each zone by the mean surprise of the RUs that serve it and its surroundings."""
    pull, area, spare = by_zone[0], by_zone[1], by_zone[2]
    for zone in range(len(crowd)):
        pull[zone] = area[zone] = 0.0
    for tile in range(len(points.weight)):
        for point in range(points.weight.shape[1]):
            home = np.uint32(zones.of_point[tile, point])
            pull[home] += points.weight[tile, point] * surprise[np.uint32(radio.server[tile, point])]
            area[home] += points.weight[tile, point]
    _blur(pull, zones.columns, spare)
    _blur(area, zones.columns, spare)
    total = 0.0
    for zone in range(len(crowd)):
        step = LEARNING_RATE * pull[zone] / max(area[zone], 1e-30)
        pull[zone] = max(crowd[zone] * _STEP + step, MIN_LOG_DENSITY)
        total += pull[zone]
    for zone in range(len(crowd)):
        crowd[zone] = np.rint(min(max((pull[zone] - total / len(crowd)) / _STEP, -127.0), 127.0))


@inner
def _spread(
    points: Links, zones: Zones, crowd: CrowdMap, radio: Radio, weight: Floats, density: Floats
) -> None:
    """Weights the points by the map, and recounts the radio's groups."""
    for zone in range(len(crowd)):
        density[zone] = _DENSITY[np.uint8(crowd[zone])]
    for group in range(len(radio.users)):
        radio.users[group] = 0.0
    for tile in range(len(weight)):
        for point in range(weight.shape[1]):
            share = points.weight[tile, point] * density[np.uint32(zones.of_point[tile, point])]
            weight[tile, point] = share
            radio.users[np.uint32(radio.group[tile, point])] += share


@inner
def _find_surprise(model: Model, load: Floats, connected: float, radio: Radio, surprise: Floats) -> float:
    """For each RU, the log of its measured load over what the map expects. Returns the highest."""
    measured = expected = open_weight = full_weight = 0.0
    for ru in range(model.n_rus):
        surprise[ru], weight = cell_sum(radio.users, ru, radio.airtime), 0.0
        for cqi in range(CQI_LEVELS):
            weight += radio.users[CQI_LEVELS * ru + cqi]
        if load[ru] >= SATURATED:
            full_weight += weight
        else:
            open_weight += weight
            if radio.awake[ru] and load[ru] >= 0:
                measured, expected = measured + load[ru], expected + surprise[ru]
    if measured <= 0 or expected <= 0:
        return 0.0
    users_per_weight, highest = measured / expected, 0.0
    # Full cells hold the users that the others do not account for.
    hidden_per_weight = (connected - open_weight * users_per_weight) / max(full_weight, 1e-12)
    for ru in range(model.n_rus):
        seen = max(SATURATED_LOAD, hidden_per_weight * surprise[ru]) if load[ru] >= SATURATED else load[ru]
        ratio = (seen + LOAD_NOISE) / (surprise[ru] * users_per_weight + LOAD_NOISE)
        surprise[ru] = math.log(ratio) if radio.awake[ru] and load[ru] >= 0 else 0.0
        highest = max(highest, surprise[ru])
    return highest


@inner
def _blur(values: Floats, columns: int, spare: Floats) -> None:
    """Spreads each zone's value over its neighbours, along rows and then along columns."""
    for row in range(0, len(values), columns):
        for zone in range(row, row + columns):
            left, right = max(zone - 1, row), min(zone + 1, row + columns - 1)
            spare[zone] = 2 * values[zone] + values[left] + values[right]
    for zone in range(len(values)):
        below = zone - columns if zone >= columns else zone
        above = zone + columns if zone + columns < len(values) else zone
        values[zone] = 2 * spare[zone] + spare[below] + spare[above]
