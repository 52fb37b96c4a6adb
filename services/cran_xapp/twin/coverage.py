"""The ground that has no RU at CQI 1 or better, interference aside.

Users who lose coverage vanish from the counters, so coverage is guarded by area. Holes are rare, so this uses
every point of the gains table: those that the same RUs cover are one patch, with a bit for each such RU.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.links import Tiling, offsets
from cran_xapp.ran.model import Flags, Floats, Index, Ints, Model, Singles
from cran_xapp.ran.site import Site

AS_MODELLED, WITH_MARGIN = 0, 1
MAX_SLOTS = 64

_Masks = NDArray[np.uint64]


class TilePatches(NamedTuple):
    """Four runs: as modelled and with the margin, each split into what the tile's own RU misses and covers.

    While that RU is up, as it mostly is, only the few that it misses can be holes.
    """

    runs: list[tuple[_Masks, Floats]]
    own_bit: int


class Patches(NamedTuple):
    masks: _Masks  # a bit for each of the tile's slots that covers the patch
    area_m2: Singles
    first: Ints  # (4 tiles + 1,): where each run of `TilePatches` starts
    own_bit: _Masks  # (tiles,)
    tile_area_m2: Floats


class Cover(NamedTuple):
    patches: Patches
    counted: Flags  # (RUs,)
    bits: _Masks  # (tiles,): the slots of the counted RUs
    hole_m2: Floats  # (tiles, 2)
    users_per_m2: Floats  # (tiles,)
    sums: Floats  # the uncovered area as modelled, and the users on it with the margin


def patches_of(site: Site, model: Model, snr: Singles, own_slot: int, area_m2: Floats) -> TilePatches:
    """`snr` is (the tile's slots, points)."""
    runs, bits = [], np.uint64(1) << np.arange(len(snr), dtype=np.uint64)
    for margin_db in (0, site.pchac.coverage_margin_db):
        masks, patch = np.unique(
            bits @ (snr >= model["cqi_sinr"][0] * 10 ** (margin_db / 10)), return_inverse=True
        )
        areas_m2, covered = np.bincount(patch, area_m2).astype(float), masks & bits[own_slot] > 0
        runs += [(masks[part], areas_m2[part]) for part in (~covered, covered)]
    return TilePatches(runs, int(bits[own_slot]))


def join_patches(tiles: Sequence[TilePatches | None]) -> Patches:
    nothing = TilePatches([(np.empty(0, np.uint64), np.empty(0))] * 4, 0)
    masks, areas = zip(*(run for tile in tiles for run in (tile or nothing).runs), strict=True)
    return Patches(
        np.concatenate(masks),
        np.concatenate(areas).astype(np.float32),
        offsets([len(each) for each in masks]),
        np.array([(tile or nothing).own_bit for tile in tiles], np.uint64),
        np.array(
            [missed.sum() + covered.sum() for missed, covered in zip(areas[::4], areas[1::4], strict=True)]
        ),
    )


@allocating
def new_cover(patches: Patches, tiling: Tiling, counted: Flags, users: Floats) -> Cover:
    """`users` are those of each tile."""
    n_tiles = len(users)
    cover = Cover(patches, counted, np.zeros(n_tiles, np.uint64), np.zeros((n_tiles, 2)), users, np.zeros(2))
    for at in range(len(tiling.slots)):
        if counted[tiling.slots[at].ru]:
            cover.bits[tiling.slots[at].tile] ^= _bit(tiling, at)
    for tile in range(n_tiles):
        cover.users_per_m2[tile] /= max(patches.tile_area_m2[tile], 1e-9)
        _find_holes(cover, tile)
    return cover


@inner
def _bit(tiling: Tiling, slot: int) -> np.uint64:
    place = slot - tiling.bands[tiling.first_band[tiling.slots[slot].tile]].first_slot
    return np.uint64(1) << np.uint64(place) if place < MAX_SLOTS else np.uint64(0)


@inner
def _find_holes(cover: Cover, tile: int) -> None:
    patches, bits = cover.patches, cover.bits[tile]
    for table in range(2):
        run = 4 * tile + 2 * table
        first, end = patches.first[run], patches.first[run + (1 if bits & patches.own_bit[tile] else 2)]
        masks, area_m2, hole_m2 = patches.masks[first:end], patches.area_m2[first:end], np.float32(0)
        for at in range(len(masks)):
            hole_m2 += area_m2[at] * np.float32(masks[at] & bits == 0)
        scale = cover.users_per_m2[tile] if table == WITH_MARGIN else 1.0
        cover.sums[table] += scale * (hole_m2 - cover.hole_m2[tile, table])
        cover.hole_m2[tile, table] = hole_m2


@inner
def count_on(cover: Cover, tiling: Tiling, ru: Index, wanted: bool) -> None:
    if cover.counted[ru] != wanted:
        cover.counted[ru] = wanted
        for slot in tiling.by_ru[tiling.first_by_ru[ru] : tiling.first_by_ru[ru + 1]]:
            tile = tiling.slots[slot].tile
            if cover.patches.tile_area_m2[tile] > 0:
                cover.bits[tile] ^= _bit(tiling, slot)
                _find_holes(cover, tile)
