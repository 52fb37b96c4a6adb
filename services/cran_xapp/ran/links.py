"""Users and what they receive, in the blocks that the kernel works on.

Users come in tiles. A tile has a band for each carrier that its users' devices have, the most preferred
first, and a band has a slot for each RU that the tile hears on that carrier. So switching an RU revisits only
the tiles that hear it, and each slot is one vectorised loop over a tile's users.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cran_xapp.ran.model import Floats, Ints, Records, Singles
from cran_xapp.ran.site import Site

# `sway` is how much the RU matters to the tile, up to 1.
SLOT = np.dtype([("ru", np.int32), ("band", np.int32), ("tile", np.int32), ("sway", np.float32)])
BAND = np.dtype([("first_slot", np.int32), ("end_slot", np.int32), ("carrier", np.int32)])
# One column of a tile stands for `users`. They ask for as much as `dl` and `ul` typical users do, and
# `exposed` of them would be congested or uncovered with every cell awake.
DEMAND = np.dtype([(name, np.float64) for name in ("users", "dl", "ul", "exposed")])


class Tiling(NamedTuple):
    slots: Records  # of `SLOT`; within a band, from the smallest id up
    bands: Records  # of `BAND`
    first_band: Ints  # (tiles + 1,)
    by_ru: Ints  # (slots,): the slots, grouped by their RU
    first_by_ru: Ints  # (RUs + 1,)


class Links(NamedTuple):
    tiling: Tiling
    snr: Singles  # (slots, columns): received power over noise
    far_snr: Singles  # (bands, columns): the sum over the RUs that the band does not list
    demand: Records  # (tiles, columns) of `DEMAND`
    cost: Floats  # (RUs,): the airtime that an RU needs, over what the model's peak rates say
    place: Ints  # (users,): where each user is in the flattened `demand`


class Band(NamedTuple):
    carrier: int
    rus: Ints
    sway: Singles
    snr: Singles  # (RUs, columns)
    far_snr: Singles


def bands_of(site: Site, rus: Ints, snr: Singles, listed: dict[int, int]) -> list[Band]:
    """A tile's bands, from `Gains.heard_at`. `listed` has the carriers by preference, with their slots."""
    bands = []
    for carrier, most in listed.items():
        rows = np.flatnonzero(site.carrier_of[rus] == carrier)
        if len(rows):
            own = snr[rows]
            sway = np.sqrt(own / (own.max(axis=0) + np.float32(1e-30))).mean(axis=1)
            ranked = np.argsort(-sway, kind="stable")
            kept = ranked[:most][np.argsort(site.id_rank[rus[rows[ranked[:most]]]])]
            bands.append(
                Band(carrier, rus[rows[kept]], sway[kept], own[kept], own[ranked[most:]].sum(axis=0))
            )
    return bands


def join_tiles(n_rus: int, tiles: Sequence[Sequence[Band]], demand: Records, place: Ints) -> Links:
    bands = [band for tile in tiles for band in tile]
    n_slots, n_bands = [len(band.rus) for band in bands], [len(tile) for tile in tiles]
    band_table, slots = np.empty(len(bands), BAND), np.empty(sum(n_slots), SLOT)
    band_table["end_slot"] = np.cumsum(n_slots)
    band_table["first_slot"] = band_table["end_slot"] - n_slots
    band_table["carrier"] = [band.carrier for band in bands]
    slots["ru"] = np.concatenate([band.rus for band in bands])
    slots["sway"] = np.concatenate([band.sway for band in bands])
    slots["band"] = np.arange(len(bands)).repeat(n_slots)
    slots["tile"] = np.arange(len(tiles)).repeat(n_bands)[slots["band"]]
    by_ru = np.argsort(slots["ru"], kind="stable").astype(np.int32)
    tiling = Tiling(
        slots, band_table, offsets(n_bands), by_ru, offsets(np.bincount(slots["ru"], minlength=n_rus))
    )
    snr, far_snr = np.concatenate([band.snr for band in bands]), np.array([band.far_snr for band in bands])
    return Links(tiling, snr, far_snr, demand, np.ones(n_rus), place)


def offsets(lengths: Sequence[int] | np.ndarray) -> Ints:
    """Where each of several runs starts when they are joined, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def new_demand(users: Floats, appetite: Floats | float = 1.0) -> Records:
    demand = np.zeros(users.shape, DEMAND)
    demand["users"] = users
    demand["dl"] = demand["ul"] = users * appetite
    return demand
