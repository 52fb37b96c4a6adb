"""Plays a scenario: the truth of each epoch, which no configuration affects and no controller sees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.gains import Gains, gains_by_formula
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import Floats
from cran_xapp.ran.network import Network
from cran_xapp.ran.site import Site
from cran_xapp.sim.crowd import Crowd
from cran_xapp.sim.scenario import Scenario
from cran_xapp.sim.terrain import DENSE_RUS, MappedGround, OpenGround, Terrain
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.truth import true_site

DAY_S = 86_400
# A scenario's user counts are for this many RUs. A sector's cell is smaller than the paper's 100 MHz RU: with
# as many users, a town would be congested at noon with every cell awake.
SCENARIO_RUS, SCENARIO_SECTORED_RUS = 10, 20
MAP_POINTS_PER_MAST, MIN_MAP_POINTS = 128, 16_384


@dataclass(frozen=True, slots=True)
class Snapshot:
    epoch: int
    time: datetime
    users_m: Floats
    links: Links
    demand_scale: float
    # (counters, RUs): what each counter is multiplied by, NaN if it is lost. The same for every policy.
    counter_error: Floats
    # The interval before, whose counters this one's decision gets. None where it gets this one's own.
    previous: "Snapshot | None" = None


class World:
    """Iterating gives snapshots without end, day after day; `epochs` is the length of one run.

    `rsrp_map` replaces the formula as the truth of what users receive.
    """

    def __init__(
        self,
        site: Site,
        scenario: Scenario,
        seed: int,
        trace: Trace | None = None,
        rsrp_map: Gains | None = None,
    ) -> None:
        self.site, self.scenario, self._trace = site, scenario, trace
        self.epoch_s = trace.epoch_s if trace else scenario.epoch_s
        self.start = trace.start if trace else scenario.start
        self.epochs = (
            len(trace.load) if trace and "epochs" not in scenario.model_fields_set else scenario.epochs
        )
        # Separate streams, so that turning one setting on leaves the other draws as they were.
        truth, *self._seeds = np.random.SeedSequence(seed).spawn(4)
        rng = np.random.default_rng(truth)
        self.network = Network(true_site(site, scenario, rng))
        self._masts = int(site.layout.mast.max()) + 1
        self._mapped = bool(
            rsrp_map or site.is_sectored or site.radio.indoor_share or len(site.rus) > DENSE_RUS
        )
        self._terrain: Terrain = OpenGround(self.network)
        if self._mapped:
            n_points = max(MIN_MAP_POINTS, MAP_POINTS_PER_MAST * self._masts)
            self._terrain = MappedGround(
                self.network, rsrp_map or gains_by_formula(self.network.site, n_points, rng), scenario, rng
            )

    def __iter__(self) -> Iterator[Snapshot]:
        return self.starting_at(0)

    def starting_at(self, epoch: int) -> Iterator[Snapshot]:
        if self.site.follows_paper:
            return self._snapshots(epoch)
        return (replace(now, previous=before) for before, now in pairwise(self._snapshots(epoch - 1)))

    def _snapshots(self, first_epoch: int) -> Iterator[Snapshot]:
        users_rng, events_rng, counters_rng = map(np.random.default_rng, self._seeds)
        terrain, scenario, n_rus = self._terrain, self.scenario, len(self.site.rus)
        low, high = bounds_m = self.site.bounds_m
        crowd, flash = Crowd(terrain, bounds_m, users_rng), Crowd(terrain, bounds_m, events_rng)
        hotspot_phase = users_rng.uniform(
            0, 2 * math.pi, (scenario.hotspots or (self._masts if self._mapped else 1), 2)
        )
        flash_centre_m = low + (high - low) * events_rng.uniform(0.15, 0.85, 2)
        districts_m = terrain.scatter(len(hotspot_phase), users_rng) if self._mapped else None
        areas, home = terrain.areas(users_rng) if self._trace else [], np.empty(0, np.intp)
        for epoch in count(first_epoch):
            day = epoch * self.epoch_s / DAY_S
            if scenario.speed_m_s:
                crowd.walk(scenario.speed_m_s * self.epoch_s)
            swing = np.sin(2 * math.pi * day + hotspot_phase)
            if self._trace:
                load = self._trace.load[max(epoch, 0) % len(self._trace.load)]
                home = self._follow_trace(crowd, home, load, areas, users_rng)
            elif districts_m is None:
                # Each hotspot crosses the middle 60% of the area and returns within a day.
                self._follow_day(crowd, day, low + (high - low) * (0.5 + 0.3 * swing), None, users_rng)
            else:
                # A town's hotspots stay put, and each has its own busy hour.
                pull = (1.1 + swing[:, 0]) ** 2
                self._follow_day(crowd, day, districts_m, pull / pull.sum(), users_rng)
            users_m, traits = crowd.positions_m, crowd.traits
            if (
                scenario.flash_users
                and 0 <= max(epoch, 0) % self.epochs - scenario.flash_epoch < scenario.flash_epochs
            ):
                if not len(flash):
                    centres_m = np.tile(flash_centre_m, (round(scenario.flash_users), 1))
                    flash.add(flash.around(centres_m, scenario.hotspot_deviation_m))
                users_m = np.concatenate([users_m, flash.positions_m])
                traits = np.concatenate([traits, flash.traits], axis=1)
            error = np.maximum(counters_rng.normal(1, scenario.counter_noise, (4, n_rus)), 0)
            error[:, counters_rng.random(n_rus) < scenario.missing_counters] = np.nan
            yield Snapshot(
                epoch,
                self.start + timedelta(seconds=epoch * self.epoch_s),
                users_m,
                terrain.links(users_m, traits),
                scenario.burst_factor if events_rng.random() < scenario.burst_chance else 1.0,
                error,
            )

    def _follow_day(
        self, crowd: Crowd, day: float, hotspots_m: Floats, pull: Floats | None, rng: np.random.Generator
    ) -> None:
        scenario = self.scenario
        mean = (
            scenario.night_users + (scenario.peak_users - scenario.night_users) * math.sin(math.pi * day) ** 2
        )
        per_rus = SCENARIO_SECTORED_RUS if self.site.is_sectored else SCENARIO_RUS
        wanted = round(mean * len(self.site.rus) / per_rus * (1 + scenario.user_jitter * rng.uniform(-1, 1)))
        crowd.keep(crowd.survivors(np.arange(len(crowd)), scenario.churn, wanted))
        arrivals_m = self._terrain.scatter(wanted - len(crowd), rng)
        drawn = rng.random(len(arrivals_m)) < scenario.hotspot_share
        centres_m = hotspots_m[rng.choice(len(hotspots_m), drawn.sum(), p=pull)]
        arrivals_m[drawn] = crowd.around(centres_m, scenario.hotspot_deviation_m)
        crowd.add(arrivals_m)

    def _follow_trace(
        self,
        crowd: Crowd,
        home: NDArray[np.intp],
        load: Floats,
        areas: list[Floats],
        rng: np.random.Generator,
    ) -> NDArray[np.intp]:
        """Each RU's area holds one user, and more in step with its recorded load. Returns each user's RU."""
        wanted = np.round(1 + self.scenario.trace_users_per_load * load).astype(int)
        by_home = np.split(
            np.argsort(home, kind="stable"), np.cumsum(np.bincount(home, minlength=len(load)))[:-1]
        )
        stay = [crowd.survivors(own, self.scenario.churn, n) for own, n in zip(by_home, wanted, strict=True)]
        crowd.keep(np.concatenate(stay))
        arriving = wanted - [len(kept) for kept in stay]
        crowd.add(
            np.concatenate(
                [area[rng.integers(len(area), size=n)] for area, n in zip(areas, arriving, strict=True)]
            )
        )
        return np.concatenate([home[np.concatenate(stay)], np.arange(len(load)).repeat(arriving)])
