"""The twin as Python calls it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cran_xapp.control.memory import NO_BELIEF, Belief
from cran_xapp.control.messages import Predicted
from cran_xapp.control.situation import VALID_EPOCHS, Situation
from cran_xapp.ran.model import Flags, Floats
from cran_xapp.ran.network import Network, awake_flags
from cran_xapp.ran.score import Goal, Kpis, meets_sla
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin.bench import VERDICT_COLUMNS, Ground, appraise
from cran_xapp.twin.coverage import build_log_weak
from cran_xapp.twin.crowding import zone_grid, zones_of
from cran_xapp.twin.fit import Reading
from cran_xapp.twin.points import build_points

POINTS_PER_RU = 64
MIN_POINTS = 512
# Near overload a few edge users decide the SLA, so a finer twin of up to this many points takes over.
BUSY_LOAD = 0.55
BUSY_POINTS, BUSY_POINTS_PER_RU = 3840, 256

# The leading arguments of the compiled `appraise` and `search`.
Evidence = tuple[Ground, Floats, Flags, Reading, Goal]


class Appraisal(NamedTuple):
    config: Config
    kpis: Kpis
    sla_met: bool
    value: float  # the mean score over the twins, less the price of missing the SLA
    sla_risk: float
    covers_area: bool
    belief: Belief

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


def read_verdict(config: Config, row: list[float], evidence: Evidence) -> Appraisal:
    """A row that `bench.report` wrote, for `config` at the offload level that the row names."""
    kpis = Kpis._make(row[:7])
    if config.mec_fraction != row[9]:
        config = Config(config.split, config.tdd_dl, row[9], config.asleep)
    reading, goal = evidence[3:]
    belief = Belief(row[11], row[12], reading.crowd.tobytes())
    return Appraisal(config, kpis, meets_sla(kpis, goal), row[7], row[8], row[10] <= 0, belief)


def sleepers(awake: Flags) -> frozenset[int]:
    return frozenset([ru for ru, is_awake in enumerate(awake.tolist()) if not is_awake])


@lru_cache(maxsize=1024)
def _roles(
    n_rus: int, asleep: frozenset[int], unmeasured: frozenset[int], unavailable: frozenset[int]
) -> Flags:
    return np.array(
        [awake_flags(n_rus, asleep), ~awake_flags(n_rus, unmeasured), awake_flags(n_rus, unavailable)]
    )


def _pack(n_rus: int, configs: tuple[Config, ...], mec_fractions: tuple[float, ...]) -> tuple[Flags, Floats]:
    knobs = [(each.split == "7.2", each.tdd_dl, *(mec_fractions or (each.mec_fraction,))) for each in configs]
    return np.array([awake_flags(n_rus, config.asleep) for config in configs]), np.array(knobs, float)


# A policy proposes the same few configurations again and again.
_pack_one = lru_cache(maxsize=1024)(_pack)


class Twin:
    def __init__(self, site: Site) -> None:
        network, n_rus = Network(site), len(site.rus)
        log_weak = build_log_weak(network)

        def ground(per_ru: int) -> Ground:
            points, points_m = build_points(network, per_ru)
            settings = float(site.limits.min_coverage), float(site.pchac.miss_cost)
            return Ground(network.model, points, zones_of(site, points_m), log_weak, *settings)

        usual = POINTS_PER_RU * math.ceil(MIN_POINTS / POINTS_PER_RU / n_rus)
        busy = min(BUSY_POINTS_PER_RU, BUSY_POINTS // n_rus // POINTS_PER_RU * POINTS_PER_RU)
        self.site = site
        self._usual = ground(usual)
        self._busy = ground(busy) if busy > usual else self._usual
        self._n_rus = n_rus
        self._n_zones = math.prod(zone_grid(site))
        self._not_sent = [math.nan] * n_rus

    def evidence(self, situation: Situation, goal: Goal, keep_coverage: bool = True) -> Evidence:
        current, not_sent = situation.current, self._not_sent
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
        log_demand, variance, crowd = situation.memory.belief if situation.memory else NO_BELIEF
        reading = Reading(
            current.split == "7.2",
            float(current.tdd_dl),
            situation.connected,
            min(max(age_s / situation.epoch_s, 0.0), float(VALID_EPOCHS)),
            log_demand,
            variance,
            # A map of another size is from before the site's area changed.
            np.frombuffer(
                bytearray(crowd) if len(crowd) == self._n_zones else bytearray(self._n_zones), np.int8
            ),
        )
        roles = _roles(self._n_rus, current.asleep, situation.unmeasured, situation.unavailable)
        ground = self._busy if max(filter(None, situation.ru_load), default=0) > BUSY_LOAD else self._usual
        return ground if keep_coverage else ground._replace(min_coverage=0.0), counters, roles, reading, goal

    def appraise(
        self,
        situation: Situation,
        configs: Sequence[Config],
        goal: Goal,
        mec_fractions: tuple[float, ...] = (),
        restore_coverage: bool = False,
    ) -> list[Appraisal]:
        """Each configuration's worth: at the best of `mec_fractions`, or without them at its own level."""
        pack = _pack_one if len(configs) == 1 else _pack
        asked, knobs = pack(self._n_rus, tuple(configs), mec_fractions)
        awake, verdicts = asked.copy(), np.empty((len(configs), VERDICT_COLUMNS))
        evidence = self.evidence(situation, goal)
        appraise(*evidence, awake, knobs, restore_coverage, verdicts)
        if awake.tobytes() != asked.tobytes():
            configs = [Config(*config[:3], sleepers(row)) for config, row in zip(configs, awake, strict=True)]
        return [
            read_verdict(config, row, evidence)
            for config, row in zip(configs, verdicts.tolist(), strict=True)
        ]
