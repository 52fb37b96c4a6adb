"""Tries configurations on a fitted twin, each from the last one that was kept."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.jit import entry, inlined, inner
from cran_xapp.ran.model import Flags, Floats, Model, PackedModel
from cran_xapp.ran.radio import Links, Mode, Radio, copy_radio, new_radio, settle
from cran_xapp.ran.score import Goal
from cran_xapp.twin.coverage import AS_MODELLED, WITH_MARGIN, Cover, count_on, new_cover, uncovered
from cran_xapp.twin.crowding import Zones
from cran_xapp.twin.fit import Fit, Reading, fit_twin
from cran_xapp.twin.risk import DISTRUSTED_HOLES, Verdict, assess, distrust, handed_to_unmeasured

# Rows of the roles array.
MEASURED_AWAKE, UNMEASURED, AVAILABLE = range(3)
# A candidate starts from a settled neighbour, so a few loose rounds bring it close enough.
TOLERANCE = 0.01
ROUNDS = 5
VERDICT_COLUMNS = 13


class Ground(NamedTuple):
    """What a site's twin needs that no request changes."""

    model: PackedModel
    points: Links
    zones: Zones
    log_weak: NDArray[np.int16]
    min_coverage: float
    miss_cost: float


class Bench(NamedTuple):
    fit: Fit  # its radio holds the configuration that was kept last
    trial: Radio
    cover: Cover
    unmeasured: Flags
    max_uncovered: float
    unavoidable_hole: float
    goal: Goal
    miss_cost: float


@inlined
def new_bench(ground: Ground, counters: Floats, roles: Flags, reading: Reading, goal: Goal) -> Bench:
    model = ground.model[0]
    fit = fit_twin(model, ground.points, ground.zones, counters, roles[MEASURED_AWAKE], reading)
    trial = new_radio(model, fit.links)
    copy_radio(fit.radio, trial, np.ones(len(trial.touched), np.bool_))
    cover = new_cover(ground.log_weak)
    count_on(cover, np.ones(model.n_rus, np.bool_), np.zeros(model.n_rus, np.bool_))
    max_uncovered = 1 - ground.min_coverage * (1 - uncovered(cover, AS_MODELLED))
    count_on(cover, roles[AVAILABLE], roles[UNMEASURED])
    # With RUs out, the most that can be asked is all that the others can give.
    max_uncovered = max(max_uncovered, uncovered(cover, AS_MODELLED) + 1e-5)
    hole = uncovered(cover, WITH_MARGIN)
    return Bench(fit, trial, cover, roles[UNMEASURED], max_uncovered, hole, goal, ground.miss_cost)


@inner
def coverage_shortfall(bench: Bench, awake: Flags) -> float:
    """Above 0 if these RUs cover too little of the area."""
    count_on(bench.cover, awake, bench.unmeasured)
    return uncovered(bench.cover, AS_MODELLED) - bench.max_uncovered


@inner
def attempt(
    model: Model,
    bench: Bench,
    awake: Flags,
    split72: bool,
    tdd_dl: float,
    mec_fractions: Floats,
    to_beat: float,
) -> Verdict:
    fit, trial = bench.fit, bench.trial
    copy_radio(fit.radio, trial, trial.touched)
    mode = Mode(split72, tdd_dl, fit.mode.dl_demand_mbps, fit.mode.ul_demand_mbps, fit.mode.far_activity)
    settle(model, fit.links, trial, awake, mode, TOLERANCE, ROUNDS)
    count_on(bench.cover, awake, bench.unmeasured)
    hole = max(uncovered(bench.cover, WITH_MARGIN) - bench.unavoidable_hole, 0.0)
    hole *= 1 + DISTRUSTED_HOLES * distrust(fit)
    lost = hole * max(fit.connected, 1.0) + handed_to_unmeasured(model, fit, trial, bench.unmeasured)
    return assess(model, fit, trial, mode, mec_fractions, lost, bench.goal, bench.miss_cost, to_beat)


@inner
def keep(bench: Bench) -> None:
    """Makes the last attempt the one that later attempts start from."""
    copy_radio(bench.trial, bench.fit.radio, bench.trial.touched)


@inner
def restore_coverage(bench: Bench, awake: Flags, available: Flags) -> None:
    """Wakes the RU that covers the most, until enough of the area is covered."""
    while coverage_shortfall(bench, awake) > 0:
        best, least = -1, np.inf
        for ru in range(len(awake)):
            if available[ru] and not awake[ru]:
                awake[ru] = True
                shortfall = coverage_shortfall(bench, awake)
                awake[ru] = False
                if shortfall < least:
                    best, least = ru, shortfall
        if best < 0:
            return
        awake[best] = True


@inner
def report(bench: Bench, verdict: Verdict, awake: Flags, row: Floats) -> None:
    """Writes a verdict in the order that `Appraisal` reads it."""
    for column in range(len(verdict.kpis)):
        row[column] = verdict.kpis[column]
    row[7], row[8], row[9] = verdict.value, verdict.sla_risk, verdict.mec_fraction
    row[10] = coverage_shortfall(bench, awake)
    row[11], row[12] = bench.fit.log_demand, bench.fit.log_demand_variance


@entry
def appraise(
    ground: Ground,
    counters: Floats,
    roles: Flags,
    reading: Reading,
    goal: Goal,
    awake: Flags,
    knobs: Floats,
    repair: bool,
    verdicts: Floats,
) -> None:
    """Values each row of `awake`. Its row of `knobs` is split 7.2 or not, TDD, and offload levels to try."""
    bench = new_bench(ground, counters, roles, reading, goal)
    for at in range(len(awake)):
        if repair:
            restore_coverage(bench, awake[at], roles[AVAILABLE])
        verdict = attempt(
            ground.model[0], bench, awake[at], knobs[at, 0] > 0, knobs[at, 1], knobs[at, 2:], -np.inf
        )
        report(bench, verdict, awake[at], verdicts[at])
