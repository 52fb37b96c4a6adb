"""A site's test points: a fixed, stratified sample of where users could be and what they would receive."""

import numpy as np

from cran_xapp.ran.channel import NEPERS_PER_DB
from cran_xapp.ran.model import Floats, Singles
from cran_xapp.ran.network import Network
from cran_xapp.ran.radio import Links

# Points are denser, and lighter, where users take more airtime: load and p95 are decided there.
EDGE_BIAS = 0.4
POOL_PER_POINT = 8
MIN_POOL = 32_768
HEARD_RUS = 24
_SEED = 0x5EED
_CHUNK = 4096


def build_points(network: Network, per_ru: int) -> tuple[Links, Floats]:
    """The same number of points for each RU's own cell, weighted by area, and their positions."""
    site, rng = network.site, np.random.default_rng(_SEED)
    n_rus = len(site.rus)
    pool, pool_m, (cell, heir, quality_db) = _draw_pool(
        network, max(MIN_POOL, POOL_PER_POINT * per_ru * n_rus), rng
    )
    snr, area = np.empty((n_rus, n_rus, per_ru), np.float32), np.empty((n_rus, per_ru))
    points_m = np.empty((n_rus, per_ru, 2))
    for row, ru in enumerate(site.id_order):
        members = np.flatnonzero(cell == row)
        if len(members):
            members = members[np.lexsort((quality_db[members], heir[members]))]
            need = np.log1p(np.exp(np.clip(quality_db[members], -4, 20) * NEPERS_PER_DB)) ** -EDGE_BIAS
            picks = np.searchsorted(np.cumsum(need), (rng.permutation(per_ru) + 0.5) * need.sum() / per_ru)
            chosen = members[picks]
            area[row] = len(members) / need[picks] / (1 / need[picks]).sum()
            snr[row], points_m[row] = pool[:, chosen], pool_m[chosen]
        else:
            points_m[row] = site.positions_m[ru]
            snr[row] = _at_the_mast(network, row, site.positions_m[ru], per_ru, rng)
            area[row] = 0.5 / per_ru
    area /= area.sum()
    if n_rus <= HEARD_RUS:
        return network.links(snr.transpose(1, 0, 2).reshape(n_rus, -1), area), points_m.reshape(1, -1, 2)
    return _tiles(snr, area, np.array(site.id_order, np.int32)), points_m


def _draw_pool(network: Network, size: int, rng: np.random.Generator) -> tuple[Singles, Floats, Floats]:
    """Candidate points, and to stratify by: who serves each (-1 for none), who would next, and its SINR."""
    channel, threshold = network.channel, network.model[0]["cqi_sinr"][0]
    pool = np.empty((len(network.site.rus), size), np.float32)
    pool_m, strata = network.scatter_users(size, rng), np.empty((3, size))
    for start in range(0, size, _CHUNK):
        part = slice(start, min(start + _CHUNK, size))
        columns = np.arange(part.stop - start)
        snr = channel.snr(pool_m[part], channel.draw_shadowing_db(len(columns), rng))
        pool[:, part] = snr
        best = snr.argmax(axis=0)
        signal = snr[best, columns]
        snr[best, columns] = 0
        quality_db = np.log(signal / (1 + 0.2 * snr.sum(axis=0)) + 1e-30) / NEPERS_PER_DB
        strata[:, part] = np.where(signal >= threshold, best, -1), snr.argmax(axis=0), quality_db
    return pool, pool_m, strata


def _at_the_mast(network: Network, row: int, mast_m: Floats, count: int, rng: np.random.Generator) -> Singles:
    """Points for an RU that is hardly ever the strongest, so that its load can still be explained."""
    channel = network.channel
    snr = channel.snr(mast_m + rng.normal(0, 20, (count, 2)), channel.draw_shadowing_db(count, rng))
    snr[row] = 1.01 * snr.max(axis=0)
    return snr


def _tiles(snr: Singles, area: Floats, ru_of_row: np.ndarray) -> Links:
    """One tile for each cell, which lists its strongest RUs and folds the others into one sum."""
    strength = np.sqrt(snr / snr.max(axis=1, keepdims=True)).mean(axis=2)
    heard = np.sort(np.argsort(-strength, axis=1, kind="stable")[:, :HEARD_RUS], axis=1)
    near = np.take_along_axis(snr, heard[:, :, None], axis=1)
    np.put_along_axis(snr, heard[:, :, None], 0, axis=1)
    return Links(near, ru_of_row[heard], np.take_along_axis(strength, heard, axis=1), snr.sum(axis=1), area)
