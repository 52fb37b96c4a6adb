"""What the per-cell learners practise on: generated towns and omni sites, or one site of the user's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from cran_xapp.control.controller import Controller
from cran_xapp.errors import InputError
from cran_xapp.ran.settings import Weights
from cran_xapp.ran.site import Site
from cran_xapp.ran.site_file import make_site, reference_site
from cran_xapp.ran.town import town_data
from cran_xapp.sim.oracle import MAX_ORACLE_RUS
from cran_xapp.sim.random_site import random_site
from cran_xapp.sim.scenario import Scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.world import DAY_S, World

EPISODE_EPOCHS = 72
TOWNS, OMNI_SITES = 40, 36
# One site is run in as many copies as make up about this many cells.
CELLS_PER_STEP, MAX_COPIES = 1200, 96
# Seeds below this are left for evaluation.
FIRST_SEED = 2**32

# The bands that a generated town draws from, lowest first: MHz, the widths on offer, dBm and idle watts.
_BANDS = (
    (750, (10, 10, 15, 20), 44, 140),
    (1850, (10, 15, 20, 20), 46, 190),
    (2600, (15, 20, 20, 40), 46, 220),
    (3600, (40, 60, 80, 100), 50, 460),
)
_BAND_SETS = ((0, 1, 3), (0, 1, 3), (0, 2, 3), (0, 1, 2, 3), (0, 1, 2), (0, 1), (1, 3))
_GRIDS = ((2, 1), (2, 2), (2, 2), (3, 2), (3, 2), (3, 3))


class Course(NamedTuple):
    """A site, and a way to draw a run on it: a world, and the epoch at which to enter it."""

    controller: Controller
    draw: Callable[[Generator], tuple[World, int]]


def own_courses(site: Site, scenario: Scenario | None = None, trace: Trace | None = None) -> list[Course]:
    """Copies of one site, under *day* unless a scenario is given."""
    if len(site.rus) > MAX_ORACLE_RUS:
        raise InputError(
            f"training takes up to {MAX_ORACLE_RUS} RUs, not {len(site.rus):,}; "
            "train on one district, as the model then serves the whole site",
            "site",
        )

    def draw(rng: Generator) -> tuple[World, int]:
        world = World(site, scenario or Scenario(), _seed(rng), trace)
        return world, int(rng.integers(world.epochs))

    copies = min(max(CELLS_PER_STEP // len(site.rus), 1), MAX_COPIES)
    return [Course(Controller(site, guard=False), draw)] * copies


def mixed_courses(seed: int, towns: int = TOWNS, omni_sites: int = OMNI_SITES) -> list[Course]:
    """A third of the omni sites are the reference site."""
    rng = np.random.default_rng([FIRST_SEED, seed])
    sites = [generated_town(rng) for _ in range(towns)]
    sites += [generated_omni(rng) if at % 3 else reference_site() for at in range(omni_sites)]
    return [
        Course(Controller(site, guard=False), partial(town_run if site.is_sectored else omni_run, site))
        for site in sites
    ]


def _seed(rng: Generator) -> int:
    return FIRST_SEED + int(rng.integers(2**62))


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def generated_town(rng: Generator, grid: tuple[int, int] | None = None) -> Site:
    """The built-in town's kind of masts, with other spacings, bands, radios and users."""
    data = town_data(*(grid or _GRIDS[rng.integers(len(_GRIDS))]), int(rng.integers(2**31)))
    stretch, bands = _log_uniform(rng, 0.65, 1.7), _BAND_SETS[rng.integers(len(_BAND_SETS))]
    carriers = {
        f"b{at}": {
            "frequency_mhz": _BANDS[at][0],
            "bandwidth_mhz": int(rng.choice(_BANDS[at][1])),
            "duplex": "tdd" if _BANDS[at][0] > 3000 else "fdd",
        }
        for at in bands
    }
    idle_w = [_BANDS[at][3] * _log_uniform(rng, 0.6, 1.7) for at in bands]
    sleep_share, full_share = rng.uniform(0.15, 0.6, len(bands)), rng.uniform(1.4, 2.8, len(bands))
    sectors = [ru for ru in data["rus"] if ru["carrier"] == next(iter(data["carriers"]))]
    built = {ru["mast"]: rng.random(len(bands)) < 0.87 for ru in sectors}
    rus = []
    for sector in sectors:
        antenna = {key: sector[key] for key in ("mast", "height_m", "azimuth_deg", "tilt_deg")}
        antenna |= {key: stretch * sector[key] for key in ("x_m", "y_m")}
        for at, band in enumerate(bands):
            if at == 0 or built[sector["mast"]][at] or sector is sectors[0]:
                watts = idle_w[at] * rng.uniform(0.85, 1.15)
                rus.append(
                    antenna
                    | {"id": f"{sector['id']}-{band}", "carrier": f"b{band}", "tx_power_dbm": _BANDS[band][2]}
                    | {
                        "idle_w": watts,
                        "sleep_w": sleep_share[at] * watts,
                        "full_load_w": full_share[at] * watts,
                    }
                )
    data |= {"carriers": carriers, "rus": rus, "area_m": [stretch * side for side in data["area_m"]]}
    data |= {"sla": {"harm_penalty": _log_uniform(rng, 20, 60)}, "time_zone": None}
    if rng.random() < 0.12:
        data["limits"] = {"tdd_dl": [0.5, 0.6, 0.7, 0.8]}
    return make_site(data)


def town_run(site: Site, rng: Generator, epochs: int = EPISODE_EPOCHS) -> tuple[World, int]:
    """The truth is further from the site file than the simulator's usual, as a real town's is."""
    shift_m = rng.normal(0, rng.uniform(0, 60), (len(site.rus), 2))[site.layout.mast]
    places_m = np.clip(site.positions_m + shift_m, *site.bounds_m).tolist()
    demand_mbps = _log_uniform(rng, 0.2, 1.2)
    truth: dict[str, Any] = site.model_dump(exclude={"rus"}) | {
        "rus": [
            ru.model_copy(update={"x_m": x, "y_m": y}) for ru, (x, y) in zip(site.rus, places_m, strict=True)
        ]
    }
    for carrier in truth["carriers"].values():
        carrier["reach_dbm"] += rng.uniform(-10, 6)
    truth["traffic"]["demand_mbps"] = demand_mbps
    truth["radio"] |= {
        "shadowing_db": rng.uniform(5, 10),
        "pathloss_intercept_db": site.radio.pathloss_intercept_db + rng.uniform(-10, 3),
        "max_user_share": _log_uniform(rng, 0.06, 0.25),
        "idle_activity": rng.uniform(0.05, 0.2),
    }
    # Operators build for their traffic, so it is drawn in step with the bandwidth below the widest band.
    width_mhz = np.mean([min(site.carrier_list[at].bandwidth_mhz, 30) for at in site.carrier_of])
    peak_users = min(_log_uniform(rng, 0.12, 0.55) * width_mhz / demand_mbps, 40)
    settings = _mishaps(rng) | {"epochs": epochs, "habits": "wide", "churn": rng.uniform(0.25, 1)}
    settings["counters"] = "full" if rng.random() < 0.2 else "basic"
    trace = Trace(Scenario().start, site.epoch_s, _sector_loads(site, epochs + 1, rng))
    scenario = Scenario(**settings, trace_users_per_load=peak_users)
    return World(Site.model_validate(truth), scenario, _seed(rng), trace), 1


def _sector_loads(site: Site, epochs: int, rng: Generator) -> np.ndarray:
    """Each sector has its own size, busy hour and depth of night, and its traffic wanders and surges."""
    sectors, own = np.unique([sector[0] for sector in site.layout.sector], return_inverse=True)
    days = (
        rng.random() + np.arange(epochs)[:, None] * site.epoch_s / DAY_S + rng.normal(0, 0.06, len(sectors))
    )
    night = np.clip(rng.uniform(0.05, 0.35) * rng.lognormal(0, 0.4, len(sectors)), 0, 1)
    load = night + (1 - night) * np.abs(np.sin(math.pi * days)) ** rng.uniform(1.2, 3)
    kept, noise = rng.uniform(0.4, 0.9), rng.standard_normal((epochs, len(sectors)))
    for epoch in range(1, epochs):
        noise[epoch] = kept * noise[epoch - 1] + math.sqrt(1 - kept**2) * noise[epoch]
    surges = rng.exponential(0.6, load.shape) * (rng.random(load.shape) < rng.uniform(0, 0.03))
    size = rng.lognormal(0, rng.uniform(0.2, 0.7), len(sectors))
    load *= size / size.mean() * np.exp(rng.uniform(0.08, 0.35) * noise) * (1 + surges)
    return np.asarray(load[:, own])


def generated_omni(rng: Generator) -> Site:
    """Most are scored as the paper's network is, and some on watts and harm alone."""
    site = random_site(round(_log_uniform(rng, 3, 26)), _seed(rng))
    stretch = _log_uniform(rng, 0.75, 1.2)
    data: dict[str, Any] = {
        "name": site.name,
        "area_m": (stretch * site.bounds_m[1]).tolist(),
        "rus": [
            {"id": ru.id, "mast": ru.id, "x_m": x, "y_m": y}
            for ru, (x, y) in zip(site.rus, (stretch * site.positions_m).tolist(), strict=True)
        ],
    }
    if rng.random() < 0.2:
        radio = site.radio.model_dump(include={"tx_power_dbm", "carrier_ghz", "bandwidth_mhz"})
        power = site.power.model_dump(include={"idle_w", "full_load_w", "sleep_w"})
        return make_site(data | {"epoch_s": 900, "radio": radio, "power": power})
    if rng.random() < 0.4:
        data["sla"] = {"p95_latency_ms": rng.uniform(30, 60)}
        data["fronthaul"] = {"capacity_gbps": _log_uniform(rng, 0.8, 4)}
    if rng.random() < 0.15:
        data["limits"] = {"splits": ["2"], "tdd_dl": [0.7], "mec_fractions": [0.4]}
    return make_site(data | {"extends": "reference"})


def omni_run(site: Site, rng: Generator, epochs: int = EPISODE_EPOCHS) -> tuple[World, int]:
    settings = _mishaps(rng) | {
        "epochs": epochs,
        "night_users": rng.uniform(5, 45),
        "peak_users": rng.uniform(170, 340),
        "hotspot_share": rng.uniform(0.1, 0.5),
    }
    if rng.random() < 0.25:
        settings |= {"pathloss_error_db": 4, "shadowing_error_db": 2, "demand_error": 0.4}
    scenario = Scenario(**settings)
    return World(site, scenario, _seed(rng)), int(rng.integers(round(DAY_S / scenario.epoch_s)))


def _mishaps(rng: Generator) -> dict[str, Any]:
    chances = (
        (0.15, {"wake_delay_epochs": 1}),
        (0.3, {"switch_wh": rng.uniform(0, 15)}),
        (0.08, {"telemetry_delay_epochs": 1}),
        (0.2, {"counter_noise": 0.05}),
        (0.1, {"missing_counters": 0.02}),
    )
    return {key: value for chance, each in chances if rng.random() < chance for key, value in each.items()}


def drawn_weights(site: Site, rng: Generator) -> Weights:
    """The site's own half of the time. The others are drawn mostly near the corners, where trade-offs are."""
    if rng.random() < (0.5 if site.extends else 0.8):
        return site.weights
    return Weights(**dict(zip(Weights.model_fields, rng.dirichlet([0.7] * 4).tolist(), strict=True)))
