"""Received power by formula: path loss, antenna pattern, walls and shadowing. No fast fading.

Path loss is TR 38.901's UMa NLOS, a wall its low-loss O2I model (7.4.3.1), and a sector's pattern its table
7.3-1, with the narrow vertical beam of a whole panel (TR 36.814, table A.2.1.1-2).
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cran_xapp.ran.settings import Carrier, Radio
from cran_xapp.ran.site import Site

THERMAL_NOISE_DBM_HZ = -174.0
NEPERS_PER_DB = math.log(10) / 10
FRONT_TO_BACK_DB, SIDE_LOBE_DB = 30.0, 20.0
INSIDE_LOSS_DB = 4.0  # 0.5 dB a metre, at the mean depth
INDOOR_SYSTEM_LOSS_DB = 30.0  # splitters and inner walls, which confine it to about one building

_Singles = NDArray[np.float32]


def noise_dbm(bandwidth_mhz: float, radio: Radio) -> float:
    return THERMAL_NOISE_DBM_HZ + 10 * math.log10(bandwidth_mhz * 1e6) + radio.noise_figure_db


def snr_of_rsrp(rsrp_dbm: Any, carrier: Carrier, radio: Radio) -> Any:
    """RSRP is the power of one subcarrier: 30 kHz wide on a TDD carrier that LTE has no room for, else 15."""
    wide = carrier.duplex == "tdd" and carrier.bandwidth_mhz > 20
    return 10 ** ((rsrp_dbm - noise_dbm(0.03 if wide else 0.015, radio)) / 10)


def wall_loss_db(frequency_ghz: Any) -> Any:
    """Through a wall of 30% glass and 70% concrete, and on into the building."""
    glass_db, concrete_db = 2 + 0.2 * frequency_ghz, 5 + 4 * frequency_ghz
    return 5 - 10 * np.log10(0.3 * 10 ** (-glass_db / 10) + 0.7 * 10 ** (-concrete_db / 10)) + INSIDE_LOSS_DB


class Antennas(NamedTuple):
    """Some of a site's RUs. Each array is (..., RUs, 1), to broadcast over users."""

    east_m: _Singles
    north_m: _Singles
    rise_m: _Singles
    azimuth_deg: _Singles  # NaN for all round
    tilt_deg: _Singles
    loss_at_1m_db: _Singles
    tx_over_noise_db: _Singles
    wall_db: _Singles
    mast: NDArray[np.int32]


class Channel:
    """Arrays are (..., RUs, users). Without `antennas` they hold every RU, in `order`."""

    def __init__(self, site: Site) -> None:
        radio, carriers = site.radio, site.carrier_list
        self._radio, self._directional = radio, not np.isnan(site.azimuths_deg).all()
        self._shares_masts = site.layout.mast.max() + 1 < len(site.rus)
        # From the highest carrier down and then by id, so that the order in the file changes nothing.
        self.order = np.array(sorted(site.id_order, key=lambda ru: -site.carrier_of[ru]), np.int32)
        self.noise_dbm = np.array([noise_dbm(each.bandwidth_mhz, radio) for each in carriers])[
            site.carrier_of
        ]
        # Relative to a corner, so that map coordinates survive single precision.
        self._corner_m = site.bounds_m[0]
        ghz = np.array([each.frequency_mhz / 1000 for each in carriers])[site.carrier_of]
        columns = (
            *(site.positions_m - self._corner_m).T,
            site.per_ru("height_m") - radio.user_height_m,
            site.azimuths_deg,
            site.per_ru("tilt_deg"),
            radio.pathloss_intercept_db + 20 * np.log10(ghz),
            site.per_ru("tx_power_dbm") - self.noise_dbm - INDOOR_SYSTEM_LOSS_DB * site.indoors,
            wall_loss_db(ghz) * ~site.indoors,
        )
        self._columns = [*(column.astype(np.float32) for column in columns), site.layout.mast]

    def antennas(self, rus: NDArray[np.int32]) -> Antennas:
        return Antennas._make(column[rus][..., None] for column in self._columns)

    @cached_property
    def _all(self) -> Antennas:
        return self.antennas(self.order)

    def _offsets_m(self, users_m: ArrayLike, antennas: Antennas) -> tuple[_Singles, _Singles]:
        east_m, north_m = np.moveaxis(np.asarray(users_m), -1, 0)[..., None, :]
        return (
            (east_m - self._corner_m[0]).astype(np.float32) - antennas.east_m,
            (north_m - self._corner_m[1]).astype(np.float32) - antennas.north_m,
        )

    def pathloss_db(self, users_m: ArrayLike, antennas: Antennas | None = None) -> _Singles:
        """`users_m` has shape (..., users, 2)."""
        radio, antennas = self._radio, antennas or self._all
        # Each step is in place: a large snapshot is bound by memory.
        loss, north_m = self._offsets_m(users_m, antennas)
        loss *= loss
        north_m *= north_m
        loss += north_m
        np.maximum(loss, radio.min_distance_m**2, out=loss)
        loss += antennas.rise_m**2
        np.log(loss, out=loss)
        loss *= radio.pathloss_slope_db / 2 / math.log(10)
        loss += antennas.loss_at_1m_db
        return loss

    def antenna_gain_db(self, users_m: ArrayLike, antennas: Antennas | None = None) -> _Singles:
        """The peak gain less 12 (angle / beamwidth)² in each plane. 0 for an antenna with no azimuth."""
        radio, antennas = self._radio, antennas or self._all
        east_m, north_m = self._offsets_m(users_m, antennas)
        aside_deg = np.degrees(np.arctan2(east_m, north_m)) - np.nan_to_num(antennas.azimuth_deg)
        aside_deg -= 360 * np.rint(aside_deg / 360)
        below_deg = (
            np.degrees(np.arctan2(antennas.rise_m, np.sqrt(east_m**2 + north_m**2))) - antennas.tilt_deg
        )
        off_db = np.minimum(12 * (below_deg / radio.vertical_beamwidth_deg) ** 2, SIDE_LOBE_DB)
        off_db += 12 * (aside_deg / radio.beamwidth_deg) ** 2
        gain_db = radio.antenna_gain_dbi - np.minimum(off_db, FRONT_TO_BACK_DB)
        return np.asarray(gain_db * ~np.isnan(antennas.azimuth_deg))

    def mean_snr_db(self, users_m: ArrayLike, antennas: Antennas | None = None) -> _Singles:
        """Outdoors, with no shadowing."""
        antennas = antennas or self._all
        snr_db = self.pathloss_db(users_m, antennas)
        np.subtract(antennas.tx_over_noise_db, snr_db, out=snr_db)
        if self._directional:
            snr_db += self.antenna_gain_db(users_m, antennas)
        return snr_db

    def draw_shadowing_db(
        self, n_users: int, rng: np.random.Generator, antennas: Antennas | None = None
    ) -> _Singles:
        """Normal, and shared by the cells of a mast; less a wall, for the users who are indoors."""
        antennas = antennas or self._all
        shape = (*antennas.mast.shape[:-1], n_users)
        # The Box-Muller transform, which NumPy vectorises: twice as fast as its own normal sampler.
        pairs = rng.random((2, (math.prod(shape) + 1) // 2), np.float32)
        radius_db = np.sqrt(np.log(1 - pairs[0]) * (-2 * self._radio.shadowing_db**2))
        angle = pairs[1] * (2 * math.pi)
        np.cos(angle, out=pairs[0])
        np.sin(angle, out=pairs[1])
        pairs *= radius_db
        shadowing_db = pairs.ravel()[: math.prod(shape)].reshape(shape)
        if self._shares_masts:
            first_of_mast = (antennas.mast == antennas.mast.swapaxes(-1, -2)).argmax(axis=-1)
            shadowing_db = np.take_along_axis(shadowing_db, first_of_mast[..., None], axis=-2)
        if self._radio.indoor_share:
            shadowing_db -= antennas.wall_db * (
                rng.random((*shape[:-2], 1, n_users)) < self._radio.indoor_share
            )
        return shadowing_db

    def snr(self, users_m: ArrayLike, shadowing_db: _Singles, antennas: Antennas | None = None) -> _Singles:
        """Received power over noise, as a ratio."""
        snr = self.mean_snr_db(users_m, antennas)
        snr += shadowing_db
        snr *= NEPERS_PER_DB
        return np.exp(snr, out=snr)
