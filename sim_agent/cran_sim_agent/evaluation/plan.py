"""Everything that decides an evaluation's numbers."""

from typing import Literal

import numpy as np
from pydantic import AwareDatetime, Field

from cran_xapp.ran.settings import MAX_RUS, EpochS, Fraction, Section
from cran_xapp.ran.site import Site
from cran_xapp.sim.random_site import random_site
from cran_xapp.sim.scenario import Scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.world import World

MAX_SEEDS = 1000


class StoredTrace(Section):
    start: AwareDatetime
    epoch_s: EpochS
    load: list[list[Fraction]] = Field(min_length=1, repr=False)


class Plan(Section):
    version: Literal[1] = 1
    seeds: tuple[int, ...] = Field(min_length=1, max_length=MAX_SEEDS)
    policies: tuple[str, ...]
    pin_knobs: bool = False
    random_site_rus: int | None = Field(None, ge=1, le=MAX_RUS)  # replaces `site`, anew for each seed
    scenario: Scenario
    site: Site
    trace: StoredTrace | None = None

    def site_for(self, seed: int) -> Site:
        site = random_site(self.random_site_rus, seed) if self.random_site_rus else self.site
        if not self.pin_knobs:
            return site
        split, tdd_dl, mec_fraction, _ = site.baseline_config
        return site.with_settings(
            limits={"splits": [split], "tdd_dl": [tdd_dl], "mec_fractions": [mec_fraction]}
        )

    def world(self, seed: int) -> World:
        stored = self.trace
        trace = Trace(stored.start, stored.epoch_s, np.array(stored.load)) if stored else None
        return World(self.site_for(seed), self.scenario, seed, trace)
