"""The shapes of the report's pictures. The page draws them as SVG and HTML, with no script."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cran_xapp.field.logbook import Logbook
from cran_xapp.ran.masts import typical_spacing_m
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

SHADES = 5  # of sleep, above none
MAP_SIDE, NAME_WIDTH, NAME_HEIGHT = 600, 90, 18
DISTRICT_MASTS = 40
WEDGE_DEG = 84
MAX_ROWS, GROUPS = 80, 30
CHART_WIDTH, CHART_HEIGHT = 350, 190  # of the plotting area


def shade(share: float) -> int:
    return min(math.ceil(share * SHADES - 1e-9), SHADES)


class Map(NamedTuple):
    height: float
    paths: dict[str, str]  # by CSS class
    masts: list[tuple[float, float, str]]  # where to write each name
    bar: float
    bar_m: float


def maps(logbook: Logbook) -> list[Map]:
    """The site, and for a large one also the district around the mast that saves most."""
    site, share = logbook.site, logbook.asleep_s.sum(axis=1) / logbook.judged_s.sum()
    mast, everything = site.layout.mast, np.arange(len(site.rus))
    found = [_map(site, everything, share)]
    if mast.max() >= 4 * DISTRICT_MASTS:
        _, first = np.unique(mast, return_index=True)
        best = np.bincount(mast, logbook.saved_kwh).argmax()
        _, near = KDTree(site.positions_m[first]).query(site.positions_m[first[best]], DISTRICT_MASTS)
        found.append(_map(site, everything[np.isin(mast, near)], share))
    return found


def _map(site: Site, rus: np.ndarray, share: Floats) -> Map:
    """A sector is a wedge, and its carriers are rings from the lowest outward."""
    rus = rus[np.argsort(-share[rus], kind="stable")]  # where names would collide, a sleeper's wins
    places_m = site.positions_m[rus]
    low, side_m = places_m.min(axis=0), max(float(np.ptp(places_m, axis=0).max()), 100.0)
    radius = float(np.clip(0.42 * typical_spacing_m(places_m) * MAP_SIDE / side_m, 6, 44))
    margin = radius + 26
    scale = (MAP_SIDE - 2 * margin) / side_m
    width, height = np.ptp(places_m, axis=0) * scale
    places = (places_m - low) * (scale, -scale) + ((MAP_SIDE - width) / 2, height + margin)
    paths, names = defaultdict[str, str](str), list[tuple[float, float, str]]()
    rings = max(len(site.layout.sector[ru]) for ru in rus)
    for ru, (x, y) in zip(rus.tolist(), places.tolist(), strict=True):
        ring, step = site.layout.sector[ru].index(ru), radius / min(rings, 3)
        step = min(step, radius / len(site.layout.sector[ru]))
        kind = "fixed" if ru in site.sleep_rule.never else f"s{shade(share[ru])}"
        paths[kind] += _wedge(x, y, ring * step, (ring + 1) * step, site.azimuths_deg[ru])
        below = round(y + radius + 13)
        clear = all(abs(x - left) > NAME_WIDTH or abs(below - top) > NAME_HEIGHT for left, top, _ in names)
        if radius > NAME_HEIGHT and clear:
            names.append((round(x), below, site.rus[ru].mast or site.ru_ids[ru]))
    bar_m = _round_step(side_m / 5)
    return Map(round(height + 2 * margin + 20), dict(sorted(paths.items())), names, bar_m * scale, bar_m)


def _wedge(x: float, y: float, inner: float, outer: float, azimuth_deg: float) -> str:
    def point(reach: float, bearing_deg: float) -> str:
        bearing = math.radians(bearing_deg)
        return f"{x + reach * math.sin(bearing):.1f} {y - reach * math.cos(bearing):.1f}"

    def arc(reach: float, to_deg: float, clockwise: bool) -> str:
        return f"A{reach:.1f} {reach:.1f} 0 0 {clockwise:d} {point(reach, to_deg)}"

    if math.isnan(azimuth_deg):
        return "".join(
            f"M{point(reach, 0)}{arc(reach, 180, way)}{arc(reach, 0, way)}Z"
            for reach, way in ((outer, True), (inner, False))
        )
    left, right = azimuth_deg - WEDGE_DEG / 2, azimuth_deg + WEDGE_DEG / 2
    return f"M{point(outer, left)}{arc(outer, right, True)}L{point(inner, right)}{arc(inner, left, False)}Z"


class Row(NamedTuple):
    label: str
    shades: list[int | None]  # for each hour of the day; None if it was never judged


def sleep_rows(logbook: Logbook) -> list[Row]:
    """The cells that slept, the longest first. Too many for a page are averaged in groups."""
    total_s = logbook.asleep_s.sum(axis=1)
    order = np.argsort(-total_s, kind="stable")[: np.count_nonzero(total_s)]
    if len(order) <= MAX_ROWS:
        groups = {logbook.site.ru_ids[ru]: [ru] for ru in order}
    else:
        ranks = np.array_split(np.arange(len(order)), GROUPS)
        groups = {f"{own[0] + 1:,} to {own[-1] + 1:,}": order[own].tolist() for own in ranks}
    return [
        Row(
            label,
            [
                shade(asleep_s / judged_s) if judged_s else None
                for asleep_s, judged_s in zip(
                    logbook.asleep_s[rus].mean(axis=0), logbook.judged_s, strict=True
                )
            ],
        )
        for label, rus in groups.items()
    ]


class Axis(NamedTuple):
    ticks: list[float]  # from 0
    length: float

    def at(self, value: float) -> float:
        return round(max(value, 0) / self.ticks[-1] * self.length, 1)


def axis(values: Sequence[float], least: float, length: float) -> Axis:
    most = max(least, *values)
    step = _round_step(most / 2.5)
    return Axis([step * at for at in range(math.ceil(most / step) + 1)], length)


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(factor * power for factor in (1, 2, 5) if factor * power <= most * (1 + 1e-9))
