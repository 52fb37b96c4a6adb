"""Who serves whom as cells sleep: a table made once for a site, from the points of its gains table."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cran_xapp.ran.model import Model, Records, Singles
from cran_xapp.twin.twin import Twin

HEIRS = 16
POINTS_PER_TILE, MIN_POINTS = 16, 640
# The activity of the weaker cells of a carrier. The stronger ones sleep, or they would serve the point.
USUAL_ACTIVITY = 0.15
# A point stands for the ground around it, so each limit is blurred by this much.
BLUR_DB = 1.2
WEAK_SINR_DB = 0.0

# One cell that could serve a point: the airtime of a typical user there, and that user's chance of having no
# coverage, and of having a weak signal.
HEIR = np.dtype([("ru", np.int32), *((name, np.float32) for name in ("airtime", "lost", "weak"))])
# The cell whose ground a point is, and its share of the site's users, were nothing known.
POINT = np.dtype([("home", np.int32), ("users", np.float32)])


class Heirs(NamedTuple):
    ranked: Records  # (points, `HEIRS`) of `HEIR`: a point takes the first that is awake. RU -1 ends a row.
    points: Records  # of `POINT`


def heirs_of(twin: Twin) -> Heirs:
    site, points = twin.site, twin.points
    links, homes = points.links, points.homes["ru"]
    n_tiles, width = links.demand.shape
    stride = max(width // max(POINTS_PER_TILE, MIN_POINTS // n_tiles), 1)
    columns = slice(stride // 2, None, stride)
    users = links.demand["users"][:, columns]
    users = users / users.sum(axis=1, keepdims=True) * (points.usual_users / np.bincount(homes))[homes, None]
    stays = np.zeros(len(site.rus), np.bool_)
    stays[list(site.sleep_rule.never)] = True
    ranked = np.zeros((*users.shape, HEIRS), HEIR)
    ranked["ru"] = -1
    for tile, rows in enumerate(ranked):
        bands = links.tiling.bands[links.tiling.first_band[tile] : links.tiling.first_band[tile + 1]]
        slots = slice(bands["first_slot"][0], bands["end_slot"][-1])
        heard, snr = links.tiling.slots[slots], links.snr[slots, columns].T + np.float32(1e-9)
        order, sinr = _association(twin.model[0], site.carrier_of[heard["ru"]], heard["band"], snr)
        if order.shape[1] > HEIRS:
            # However many sleep, the row still holds a cell that cannot.
            first = stays[heard["ru"][order]].argmax(axis=1)
            order[:, HEIRS - 1] = order[np.arange(len(order)), np.maximum(first, HEIRS - 1)]
        order = order[:, :HEIRS]
        own = rows[:, : order.shape[1]]
        own["ru"], own["airtime"] = heard["ru"][order], np.take_along_axis(sinr, order, axis=1)
    _rate(twin, ranked.reshape(-1, HEIRS))
    listed = np.empty(users.shape, POINT)
    listed["home"], listed["users"] = homes[:, None], users / users.sum()
    return Heirs(ranked.reshape(-1, HEIRS), listed.ravel())


def _association(
    model: Model, carriers: np.ndarray, bands: np.ndarray, snr: Singles
) -> tuple[np.ndarray, Singles]:
    """For each point, its slots in the order in which it would take them, and its SINR on each slot.

    Those in reach come first, by their band and then by strength. The others follow by strength.
    """
    in_reach = snr >= model["reach_snr"][carriers]
    order = np.lexsort((-snr, np.where(in_reach, bands, bands.max() + 1)))
    weaker = (snr[:, None, :] < snr[:, :, None]) & (bands == bands[:, None])
    return order, snr / (1 + np.float32(USUAL_ACTIVITY) * (weaker @ snr[:, :, None])[..., 0])


def _rate(twin: Twin, ranked: Records) -> None:
    """Turns the SINR that `airtime` holds so far into the fields of `HEIR`."""
    model, site, sinr = twin.model[0], twin.site, np.maximum(ranked["airtime"], 1e-9)
    carrier, sinr_db = site.carrier_of[ranked["ru"]], 10 * np.log10(sinr)
    peak_mbps = model["dl_mbps"][carrier, np.searchsorted(model["cqi_sinr"], sinr, "right")]
    peak_mbps *= np.where(model["fdd"][carrier], 1, site.baseline.tdd_dl)
    ranked["airtime"] = np.minimum(max(model["demand_mbps"], 1e-3) / peak_mbps, model["max_user_share"])
    ranked["lost"] = expit((site.radio.cqi_thresholds_db[0] - sinr_db) / BLUR_DB)
    ranked["weak"] = expit((WEAK_SINR_DB - sinr_db) / BLUR_DB)
