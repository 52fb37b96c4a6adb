"""The twin as Python calls it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cran_xapp.control.messages import Predicted
from cran_xapp.control.situation import VALID_EPOCHS, Situation
from cran_xapp.control.twin.bench import VERDICT_COLUMNS, Ground, appraise
from cran_xapp.control.twin.coverage import build_log_weak
from cran_xapp.control.twin.fit import PRIOR_LOG_DEMAND_VARIANCE, Reading
from cran_xapp.control.twin.points import build_points
from cran_xapp.control.twin.risk import Caution
from cran_xapp.ran.model import Flags, Floats
from cran_xapp.ran.network import Network, awake_flags
from cran_xapp.ran.score import Goal, Kpis, meets_sla
from cran_xapp.ran.site import Config, Site

TUNE = {
    "drift": 0.05,
    "late_drift": 0.1,
    "lump": 0.02,
    "moved": 0.15,
    "uplink": 0.1,
    "common": 0.3,
    "cells": 5.0,
}


class Appraisal(NamedTuple):
    config: Config
    kpis: Kpis
    sla_met: bool
    value: float  # the mean score over the twins, less the price of missing the SLA
    sla_risk: float
    covers_area: bool
    log_demand: float
    log_demand_variance: float

    def predicted(self) -> Predicted:
        kpis = self.kpis
        return {
            "profit_usd_h": kpis.profit_usd_h,
            "p95_latency_ms": kpis.p95_latency_ms,
            "energy_usd_h": kpis.energy_usd_h,
            "fronthaul_usd_h": kpis.fronthaul_usd_h,
            "served_fraction": kpis.served_fraction,
            "power_w": kpis.power_w,
            "sla_risk": self.sla_risk,
        }


def read_verdict(config: Config, row: list[float], goal: Goal) -> Appraisal:
    """A row that `bench.report` wrote, for `config` at the offload level that the row names."""
    kpis = Kpis._make(row[:7])
    config = Config(config.split, config.tdd_dl, row[9], config.asleep)
    return Appraisal(config, kpis, meets_sla(kpis, goal), row[7], row[8], row[10] <= 0, row[11], row[12])


def sleepers(awake: Flags) -> frozenset[int]:
    return frozenset([ru for ru, is_awake in enumerate(awake.tolist()) if not is_awake])


@lru_cache(maxsize=4096)
def _roles(
    n_rus: int, asleep: frozenset[int], unmeasured: frozenset[int], unavailable: frozenset[int]
) -> Flags:
    return np.array(
        [awake_flags(n_rus, asleep), ~awake_flags(n_rus, unmeasured), awake_flags(n_rus, unavailable)]
    )


class Twin:
    def __init__(self, site: Site) -> None:
        network = Network(site)
        self.site = site
        self._n_rus = len(site.rus)
        self._ground = Ground(
            network.model, build_points(network), build_log_weak(network), float(site.limits.min_coverage)
        )
        self._not_sent = [np.nan] * self._n_rus

    def evidence(
        self, situation: Situation, goal: Goal, keep_coverage: bool = True
    ) -> tuple[Ground, Floats, Flags, Reading, Goal, Caution]:
        """The leading arguments of the compiled `appraise` and `search`."""
        current, memory, not_sent = situation.current, situation.memory, self._not_sent
        counters = np.array(
            [
                situation.ru_load,
                situation.fh_load or not_sent,
                situation.ul_load or not_sent,
                situation.ru_users or not_sent,
            ],
            float,
        )
        age_s = 0.0 if situation.measured_at_s is None else situation.now_s - situation.measured_at_s
        age = min(max(age_s / situation.epoch_s, 0.0), float(VALID_EPOCHS))
        reading = Reading(
            current.split == "7.2",
            float(current.tdd_dl),
            situation.connected,
            age,
            memory.log_demand if memory else 0.0,
            memory.log_demand_variance if memory else PRIOR_LOG_DEMAND_VARIANCE,
        )
        roles = _roles(self._n_rus, current.asleep, situation.unmeasured, situation.unavailable)
        caution = Caution(float(self.site.pchac.miss_cost), **TUNE)
        caution = caution._replace(drift=(caution.drift**2 + age * caution.late_drift**2) ** 0.5)
        ground = self._ground if keep_coverage else self._ground._replace(min_coverage=0.0)
        return ground, counters, roles, reading, goal, caution

    def appraise(
        self,
        situation: Situation,
        configs: Sequence[Config],
        goal: Goal,
        mec_fractions: Sequence[float] = (),
        restore_coverage: bool = False,
    ) -> list[Appraisal]:
        """Each configuration's worth: at the best of `mec_fractions`, or without them at its own level."""
        awake = np.array([awake_flags(self._n_rus, config.asleep) for config in configs])
        knobs = np.array(
            [
                (each.split == "7.2", each.tdd_dl, *(mec_fractions or (each.mec_fraction,)))
                for each in configs
            ],
            float,
        )
        verdicts = np.empty((len(configs), VERDICT_COLUMNS))
        appraise(*self.evidence(situation, goal), awake, knobs, restore_coverage, verdicts)
        if restore_coverage:
            configs = [Config(*config[:3], sleepers(row)) for config, row in zip(configs, awake, strict=True)]
        return [
            read_verdict(config, row, goal) for config, row in zip(configs, verdicts.tolist(), strict=True)
        ]
