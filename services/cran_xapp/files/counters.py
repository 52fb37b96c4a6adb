"""A series as the counters and the meters of a site's RUs."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from cran_xapp.errors import InputError, listed
from cran_xapp.files.cells import RuFinder, loose
from cran_xapp.files.grid import MAX_AMOUNT
from cran_xapp.files.matching import CellsOfRus, by_ru, match_cells, measurements, pair_the_rest
from cran_xapp.files.series import Series
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

COUNTERS = ("load", "ul_load", "users", "dl_mbps", "fh_load", "fh_mbps")  # what a decision takes


class Meter(NamedTuple):
    rus: tuple[int, ...]  # those that it feeds
    power_w: Floats  # for each interval; NaN if not measured


def cells_of_rus(series: Series, site: Site, notes: list[str], pair_cells: bool) -> CellsOfRus:
    cells = match_cells(series, site, notes)
    if pair_cells:
        return pair_the_rest(series, site, cells, notes)
    if not any(cells):
        raise InputError(
            f"no cell ({listed((cell.name for cell in series.cells), 4)}) has the id, nci or eci of an RU "
            f"of site {site.name} ({listed(site.ru_ids, 4)}); rename them, name their column with "
            "--csv cell=COLUMN, or add --pair-cells to try them on this site anyway"
        )
    return cells


def site_counters(
    series: Series, site: Site, notes: list[str], pair_cells: bool, users_per_load: float | None
) -> dict[str, Floats]:
    """By the field of a request: (intervals, RUs), with NaN for what was not measured."""
    cells = cells_of_rus(series, site, notes, pair_cells)
    if silent := [ru_id for ru_id, own in zip(site.ru_ids, cells, strict=True) if not own]:
        notes.append(f"these RUs have no counters, so they stay awake: {listed(silent)}")
    used, has_load = {at for own in cells for at in own}, measurements(series) > 0
    if spare := [cell.name for at, cell in enumerate(series.cells) if at not in used and has_load[at]]:
        notes.append(f"these cells are left out: {listed(spare, 6)}")
    if missing := int(series.intervals[-1]) + 1 - len(series.intervals):
        notes.append(f"{missing:,} intervals have no rows, so they get no decision and count no saving")
    measured = {name: by_ru(series, name, cells) for name in COUNTERS if name in series.values}
    counters = as_request(measured, site)
    if "connected" in counters:
        return counters
    if users_per_load is None:
        raise InputError(
            "the file has no user counts; export RRC.ConnMean too, name its column with --csv users=COLUMN, "
            "or assume them with an option such as --users-per-load 60"
        )
    notes.append(f"the file has no user counts, so {users_per_load:g} are assumed for each unit of load")
    return counters | {"connected": users_per_load * measured["load"]}


def as_request(measured: dict[str, Floats], site: Site) -> dict[str, Floats]:
    """The measurements of each RU, by the field of a request."""
    counters = {"ru_load": measured["load"]} | {
        name: measured[name] for name in ("ul_load", "fh_load", "dl_mbps") if name in measured
    }
    if "fh_mbps" in measured:
        counters["fh_load"] = np.minimum(measured["fh_mbps"] / (1000 * site.per_ru("fronthaul_gbps")), 1)
    if "users" in measured and not np.isnan(measured["users"]).all():
        counters["connected"] = np.minimum(measured["users"], MAX_AMOUNT)
    return counters


def site_meters(series: Series, site: Site, notes: list[str]) -> list[Meter]:
    """A meter names an RU, a mast of the site, or a station whose cells are in the series.

    The units of one station add up, unless the station has a meter of its own.
    """
    if "power_w" not in series.values:
        return []
    power_w, finder = series.values["power_w"], RuFinder(site)
    masts: defaultdict[str, set[int]] = defaultdict(set)
    stations: defaultdict[str, set[int]] = defaultdict(set)
    for at, ru in enumerate(site.rus):
        masts[loose(ru.mast or "")].add(at)
    for cell in series.cells:
        if cell.station and (own := finder(cell)) is not None:
            stations[loose(cell.station)].add(own)
    groups = {name: rus for name, rus in (stations | masts).items() if name}
    meters: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    spare = []
    for at in np.flatnonzero(~np.isnan(power_w).all(axis=0)).tolist():
        cell = series.cells[at]
        own = finder(cell._replace(station="")) if finder.named(cell.name) is None else finder(cell)
        whole = groups.get(loose(cell.name))
        if rus := whole or ({own} if own is not None else groups.get(loose(cell.station))):
            meters[tuple(sorted(rus))].append(at)
        else:
            spare.append(cell.name)
    if spare:
        notes.append(
            f"these meters name no RU, mast or station of the site, and are left out: {listed(spare, 6)}"
        )
    wholes = {
        rus: [at for at in own if loose(series.cells[at].name) in groups] for rus, own in meters.items()
    }
    return [Meter(rus, power_w[:, wholes[rus][:1] or own].sum(axis=1)) for rus, own in sorted(meters.items())]
