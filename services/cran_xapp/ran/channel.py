"""Received power: TR 38.901 UMa NLOS path loss with log-normal shadowing. No fading or antenna pattern."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cran_xapp.ran.model import Floats, Singles
from cran_xapp.ran.site import Site

THERMAL_NOISE_DBM_HZ = -174.0
NEPERS_PER_DB = math.log(10) / 10


class Channel:
    """Arrays are (RUs, users), with the RUs in `site.id_order`, so the order in the file changes nothing."""

    def __init__(self, site: Site) -> None:
        radio, order = site.radio, list(site.id_order)
        self._radio = radio
        # Relative to a corner, so that map coordinates survive single precision.
        self._corner_m = site.bounds_m[0]
        self._ru_m = (site.positions_m[order] - self._corner_m).astype(np.float32)
        rise_m = site.per_ru("height_m")[order, None] - radio.user_height_m
        self._rise_m2 = (rise_m**2).astype(np.float32)
        self.noise_dbm = THERMAL_NOISE_DBM_HZ + 10 * math.log10(radio.bandwidth_mhz * 1e6)
        self.noise_dbm += radio.noise_figure_db
        self._tx_over_noise_db = (site.per_ru("tx_power_dbm")[order, None] - self.noise_dbm).astype(
            np.float32
        )

    def pathloss_db(self, users_m: ArrayLike) -> Singles:
        """`users_m` has shape (users, 2)."""
        radio = self._radio
        x_m, y_m = (np.asarray(users_m) - self._corner_m).T.astype(np.float32, order="C")
        # Each step is in place: a large snapshot is bound by memory.
        loss: Singles = x_m - self._ru_m[:, :1]
        north_m = y_m - self._ru_m[:, 1:]
        loss *= loss
        loss += np.square(north_m, out=north_m)
        np.maximum(loss, radio.min_distance_m**2, out=loss)
        loss += self._rise_m2
        np.log(loss, out=loss)
        loss *= radio.pathloss_slope_db / 2 / math.log(10)
        loss += radio.pathloss_intercept_db + 20 * math.log10(radio.carrier_ghz)
        return loss

    def mean_snr_db(self, users_m: ArrayLike) -> Singles:
        loss = self.pathloss_db(users_m)
        return np.subtract(self._tx_over_noise_db, loss, out=loss)

    def draw_shadowing_db(self, n_users: int, rng: np.random.Generator) -> Singles:
        shadowing = rng.standard_normal((len(self._ru_m), n_users), np.float32)
        shadowing *= self._radio.shadowing_db
        return shadowing

    def snr(self, users_m: Floats, shadowing_db: Singles) -> Singles:
        """Received power over noise, as a ratio."""
        snr = self.mean_snr_db(users_m)
        snr += shadowing_db
        snr *= NEPERS_PER_DB
        return np.exp(snr, out=snr)
