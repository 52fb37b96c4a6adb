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
        self._corner_m = site.bounds_m[0][:, None]
        self._ru_m = (site.positions_m[order, :, None] - self._corner_m).astype(np.float32)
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
        east_north_m = np.ascontiguousarray(np.transpose(users_m)) - self._corner_m
        # Each step is in place: a large snapshot is bound by memory.
        squares = east_north_m.astype(np.float32) - self._ru_m
        squares *= squares
        loss: Singles = squares[:, 0] + squares[:, 1]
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
        """By the Box-Muller transform, which NumPy vectorises: twice as fast as its own normal sampler."""
        n_links = len(self._ru_m) * n_users
        pairs = rng.random((2, (n_links + 1) // 2), np.float32)
        radius_db = np.sqrt(np.log(1 - pairs[0]) * (-2 * self._radio.shadowing_db**2))
        angle = pairs[1] * (2 * math.pi)
        np.cos(angle, out=pairs[0])
        np.sin(angle, out=pairs[1])
        pairs *= radius_db
        return pairs.ravel()[:n_links].reshape(len(self._ru_m), n_users)

    def snr(self, users_m: Floats, shadowing_db: Singles) -> Singles:
        """Received power over noise, as a ratio."""
        snr = self.mean_snr_db(users_m)
        snr += shadowing_db
        snr *= NEPERS_PER_DB
        return np.exp(snr, out=snr)
