"""How the simulated network differs from what its site file says."""

import numpy as np

from cran_xapp.ran.site import Site
from cran_xapp.sim.scenario import Scenario

# Deviations of what surveys get wrong: where an antenna points, and how much its surroundings cost it.
AZIMUTH_ERROR_DEG, TILT_ERROR_DEG, MAST_ERROR_DB = 10.0, 1.5, 3.0
REACH_ERROR_DB = 6.0  # the most


def true_site(site: Site, scenario: Scenario, rng: np.random.Generator) -> Site:
    pathloss, shadowing, demand, uplink = rng.uniform(-1, 1, 4).tolist()
    site = site.with_settings(
        radio={
            "pathloss_intercept_db": max(
                site.radio.pathloss_intercept_db + pathloss * scenario.pathloss_error_db, 0
            ),
            "shadowing_db": max(site.radio.shadowing_db + shadowing * scenario.shadowing_error_db, 0),
        },
        traffic={
            "demand_mbps": site.traffic.demand_mbps * (1 + demand * scenario.demand_error),
            "uplink_share": site.traffic.uplink_share * (1 + uplink * scenario.uplink_share_error),
        },
    )
    return _as_built(site, rng) if site.is_sectored else site


def _as_built(site: Site, rng: np.random.Generator) -> Site:
    """A sectored site is never as surveyed: antennas, clutter, walls and each carrier's reach all differ."""
    n_rus, first_of_sector = len(site.rus), [sector[0] for sector in site.layout.sector]
    turn_deg, tip_deg = rng.normal(0, [[AZIMUTH_ERROR_DEG], [TILT_ERROR_DEG]], (2, n_rus))[:, first_of_sector]
    tx_power_dbm = site.per_ru("tx_power_dbm") + rng.normal(0, MAST_ERROR_DB, n_rus)[site.layout.mast]
    tilt_deg = site.per_ru("tilt_deg") + tip_deg
    rus = [
        ru.model_copy(
            update={
                "azimuth_deg": None if ru.azimuth_deg is None else (ru.azimuth_deg + turn_deg[at]) % 360,
                "tilt_deg": tilt_deg[at],
                "tx_power_dbm": tx_power_dbm[at],
            }
        )
        for at, ru in enumerate(site.rus)
    ]
    carriers = {
        name: each.model_copy(
            update={"reach_dbm": each.reach_dbm + rng.uniform(-REACH_ERROR_DB, REACH_ERROR_DB)}
        )
        for name, each in site.carriers.items()
    }
    radio = site.radio.model_copy(
        update={
            "pathloss_slope_db": site.radio.pathloss_slope_db - rng.uniform(0, 2),
            "indoor_share": site.radio.indoor_share * rng.uniform(0.7, 1),
        }
    )
    return Site.model_construct(**{**dict(site), "rus": tuple(rus), "carriers": carriers, "radio": radio})
