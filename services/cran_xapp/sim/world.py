"""Plays a scenario: the truth of each epoch, which no configuration affects and no controller sees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

import numpy as np

from cran_xapp.ran.model import Floats
from cran_xapp.ran.network import Network
from cran_xapp.ran.radio import Links
from cran_xapp.ran.site import Site
from cran_xapp.sim.crowd import Crowd
from cran_xapp.sim.scenario import Scenario
from cran_xapp.sim.trace import Trace

DAY_S = 86_400
SCENARIO_RUS = 10


@dataclass(frozen=True, slots=True)
class Snapshot:
    epoch: int
    time: datetime
    users_m: Floats
    links: Links
    demand_scale: float
    # (counters, RUs): what each counter is multiplied by, NaN if it is lost. The same for every policy.
    counter_error: Floats


class World:
    """Iterating gives snapshots without end, day after day; `epochs` is the length of one run."""

    def __init__(self, site: Site, scenario: Scenario, seed: int, trace: Trace | None = None) -> None:
        self.site, self.scenario, self._trace = site, scenario, trace
        self.epoch_s = trace.epoch_s if trace else scenario.epoch_s
        self.start = trace.start if trace else scenario.start
        self.epochs = (
            len(trace.load) if trace and "epochs" not in scenario.model_fields_set else scenario.epochs
        )
        # Separate streams, so that turning one setting on leaves the other draws as they were.
        truth, *self._seeds = np.random.SeedSequence(seed).spawn(4)
        self.network = Network(_true_site(site, scenario, np.random.default_rng(truth)))

    def __iter__(self) -> Iterator[Snapshot]:
        users_rng, events_rng, counters_rng = map(np.random.default_rng, self._seeds)
        network, scenario, n_rus = self.network, self.scenario, len(self.site.rus)
        crowd, flash = Crowd(network, users_rng), Crowd(network, events_rng)
        low, high = self.site.bounds_m
        hotspot_phase = users_rng.uniform(0, 2 * math.pi, (scenario.hotspots, 2))
        flash_centre_m = low + (high - low) * events_rng.uniform(0.15, 0.85, 2)
        areas = _nearest_areas(network, users_rng) if self._trace else []
        for epoch in count():
            day = epoch * self.epoch_s / DAY_S
            if scenario.speed_m_s:
                crowd.walk(scenario.speed_m_s * self.epoch_s)
            if self._trace:
                self._follow_trace(crowd, self._trace.load[epoch % len(self._trace.load)], areas, users_rng)
            else:
                # Each hotspot crosses the middle 60% of the area and returns within a day.
                hotspots_m = low + (high - low) * (0.5 + 0.3 * np.sin(2 * math.pi * day + hotspot_phase))
                self._follow_day(crowd, day, hotspots_m, users_rng)
            users_m, shadowing_db = crowd.positions_m, crowd.shadowing_db
            if (
                scenario.flash_users
                and 0 <= epoch % self.epochs - scenario.flash_epoch < scenario.flash_epochs
            ):
                if not len(flash):
                    centres_m = np.tile(flash_centre_m, (round(scenario.flash_users), 1))
                    flash.add(flash.around(centres_m, scenario.hotspot_deviation_m))
                users_m = np.concatenate([users_m, flash.positions_m])
                shadowing_db = np.concatenate([shadowing_db, flash.shadowing_db], axis=1)
            error = np.maximum(counters_rng.normal(1, scenario.counter_noise, (4, n_rus)), 0)
            error[:, counters_rng.random(n_rus) < scenario.missing_counters] = np.nan
            yield Snapshot(
                epoch,
                self.start + timedelta(seconds=epoch * self.epoch_s),
                users_m,
                network.links(network.channel.snr(users_m, shadowing_db)),
                scenario.burst_factor if events_rng.random() < scenario.burst_chance else 1.0,
                error,
            )

    def _follow_day(self, crowd: Crowd, day: float, hotspots_m: Floats, rng: np.random.Generator) -> None:
        scenario = self.scenario
        mean = (
            scenario.night_users + (scenario.peak_users - scenario.night_users) * math.sin(math.pi * day) ** 2
        )
        wanted = round(
            mean * len(self.site.rus) / SCENARIO_RUS * (1 + scenario.user_jitter * rng.uniform(-1, 1))
        )
        crowd.keep(crowd.survivors(np.arange(len(crowd)), scenario.churn, wanted))
        arrivals_m = self.network.scatter_users(wanted - len(crowd), rng)
        drawn = rng.random(len(arrivals_m)) < scenario.hotspot_share
        centres_m = hotspots_m[rng.integers(len(hotspots_m), size=drawn.sum())]
        arrivals_m[drawn] = crowd.around(centres_m, scenario.hotspot_deviation_m)
        crowd.add(arrivals_m)

    def _follow_trace(
        self, crowd: Crowd, load: Floats, areas: list[Floats], rng: np.random.Generator
    ) -> None:
        """Each RU's nearest area holds one user, and more in proportion to its recorded load."""
        wanted = np.round(1 + self.scenario.trace_users_per_load * load).astype(int)
        home = _nearest_ru(self.site, crowd.positions_m, rng)
        stay = [
            crowd.survivors(np.flatnonzero(home == ru), self.scenario.churn, n) for ru, n in enumerate(wanted)
        ]
        crowd.keep(np.concatenate(stay))
        arrivals_m = [
            area[rng.integers(len(area), size=n - len(kept))]
            for area, n, kept in zip(areas, wanted, stay, strict=True)
        ]
        crowd.add(np.concatenate(arrivals_m))


def _true_site(site: Site, scenario: Scenario, rng: np.random.Generator) -> Site:
    pathloss, shadowing, demand, uplink = rng.uniform(-1, 1, 4).tolist()
    return site.with_settings(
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


def _nearest_ru(site: Site, users_m: Floats, rng: np.random.Generator) -> np.ndarray:
    masts_m, users_m = site.positions_m - site.bounds_m[0], users_m - site.bounds_m[0]
    # The jitter shares an area among sectors on one mast.
    jitter = rng.random((len(users_m), len(masts_m)), np.float32)
    return np.asarray(((masts_m**2).sum(axis=1) - 2 * users_m @ masts_m.T + jitter).argmin(axis=1))


def _nearest_areas(network: Network, rng: np.random.Generator) -> list[Floats]:
    """For each RU, uniform positions that are nearer to it than to any other."""
    site = network.site
    batches = [network.scatter_users(4096, rng) for _ in range(8 + len(site.rus) // 4)]
    homes = np.concatenate([_nearest_ru(site, batch, rng) for batch in batches])
    spots_m = np.concatenate(batches)
    return [np.vstack([spots_m[homes == ru], site.positions_m[ru]]) for ru in range(len(site.rus))]
