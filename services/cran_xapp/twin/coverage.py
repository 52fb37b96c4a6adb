"""The share of a site's area that has no RU at CQI 1 or better, interference aside.

Shadowing is independent for each link, so a spot is uncovered with the product of its links' chances of
being too weak. That gives rare holes exactly, which a sample of test points would miss.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.model import Flags, Ints
from cran_xapp.ran.network import Network
from cran_xapp.twin.crowding import grid_shape

AS_MODELLED, WITH_MARGIN = 0, 1
SPOTS_PER_RU = 16
MIN_SPOTS = 512
# Logarithms are whole numbers of this step, so adding and removing an RU leaves no rounding behind.
_STEP = 1 / 1024
_CERTAIN_COVER = -24.0


class Cover(NamedTuple):
    log_weak: NDArray[np.int16]  # (2, RUs, spots): the log chance that a link is too weak
    log_hole: Ints  # (2, spots): the sum over the counted RUs
    counted: Flags  # (RUs,)


def build_log_weak(network: Network) -> NDArray[np.int16]:
    site, radio = network.site, network.site.radio
    low, high = site.bounds_m
    shape = grid_shape(site, max(MIN_SPOTS, SPOTS_PER_RU * len(site.rus)))
    axes = [(np.arange(count) + 0.5) / count for count in shape]
    spots_m = low + np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2) * (high - low)
    room_db = network.channel.mean_snr_db(spots_m)[np.argsort(site.id_order)] - radio.cqi_thresholds_db[0]
    margins_db = np.array([0, site.pchac.coverage_margin_db])[:, None, None]
    deviations = np.linspace(-6.5, 6.5, 1301)
    log_tail = np.log([math.erfc(each / math.sqrt(2)) / 2 for each in deviations])
    log_weak = np.interp((room_db - margins_db) / max(radio.shadowing_db, 0.01), deviations, log_tail)
    return np.ascontiguousarray(np.round(log_weak / _STEP), np.int16)


@allocating
def new_cover(log_weak: NDArray[np.int16]) -> Cover:
    return Cover(log_weak, np.zeros((2, log_weak.shape[2]), np.int32), np.zeros(log_weak.shape[1], np.bool_))


@inner
def count_on(cover: Cover, awake: Flags, excluded: Flags) -> None:
    """Counts on exactly the awake RUs that are not excluded."""
    for ru in range(len(awake)):
        wanted = awake[ru] and not excluded[ru]
        if wanted != cover.counted[ru]:
            cover.counted[ru] = wanted
            sign = np.int32(1 if wanted else -1)
            for table in range(2):
                log_hole, log_weak = cover.log_hole[table], cover.log_weak[table, ru]
                for spot in range(len(log_hole)):
                    log_hole[spot] += sign * log_weak[spot]


@inner
def uncovered(cover: Cover, table: int) -> float:
    total, log_hole = np.float32(0), cover.log_hole[table]
    for spot in range(len(log_hole)):
        # exp(x) as exp(x / 64) ** 64, which vectorises.
        x = np.float32(max(log_hole[spot], np.int32(_CERTAIN_COVER / _STEP))) * np.float32(_STEP / 64)
        chance = np.float32(1) + x * (np.float32(1) + x * (np.float32(1 / 2) + x * np.float32(1 / 6)))
        for _ in range(6):
            chance *= chance
        total += chance
    return float(total / len(log_hole))
