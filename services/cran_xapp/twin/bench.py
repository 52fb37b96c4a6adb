"""Tries changes on a fitted twin. Each starts from the configuration that was kept last."""

import math
from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import Box, allocating, entry, inner
from cran_xapp.ran.model import Flags, Floats, Index, Model, PackedModel, Record, Records, Singles, Truth
from cran_xapp.ran.radio import (
    CELL,
    Air,
    Mode,
    copy_air,
    new_air,
    recount,
    set_mode,
    settle,
    switch,
    total,
    touch_all,
)
from cran_xapp.ran.score import Goal, Kpis, meets_sla, score, weighs_service
from cran_xapp.ran.service import SERVING, power_w, uplink_load
from cran_xapp.ran.worklist import members
from cran_xapp.twin.coverage import AS_MODELLED, WITH_MARGIN, Cover, count_on, new_cover
from cran_xapp.twin.fit import ROUNDS, Fit, Reading, fit_twin
from cran_xapp.twin.forecast import usual_users
from cran_xapp.twin.learning import OWN_USERS, UNREST, tile_users
from cran_xapp.twin.points import Points
from cran_xapp.twin.risk import (
    LATE_USER_DRIFT,
    SLA_PREFERENCE,
    USER_DRIFT,
    best_offload,
    harm_chance,
    kpis_at,
    miss_chance,
    outlook_of,
)
from cran_xapp.twin.tally import (
    BINS,
    DOUBT,
    TALLY,
    add_harm,
    add_power,
    add_service,
    congestion_chance,
    load_deviation,
)
from cran_xapp.twin.usual import Usual

# Rows of the roles array.
MEASURED_AWAKE, UNMEASURED, AVAILABLE = range(3)
KEPT, TRIAL = range(2)
# A search finds the errors of a single twin, so service is also priced on twins whose loads are one, two
# and three deviations higher. Each, with the busier ones, stands for this share of what may be true.
TWIN_SHARES = (1.0, 0.34, 0.09, 0.015)
TWINS = len(TWIN_SHARES)
MAX_RAMP_QUARTERS = 7  # traffic follows the day, so a longer epoch brings no more change
KNOBS = np.dtype([("tdd_dl", np.float64), ("split72", np.bool_)], align=True)


class Ground(NamedTuple):
    """What a site's twin needs that no request changes."""

    model: PackedModel
    tuning: Records
    points: Points
    usual: Usual
    miss_cost: float


class Bench(NamedTuple):
    fit: Fit  # its air is that of the kept configuration
    trial: Air
    knobs: Records  # (2,) of `KNOBS`: kept and trial
    tallies: Records  # (2, twins) of `TALLY`, the same
    fitted: Records  # (RUs + 1,) of `CELL`, as the fit left them
    serving: Records  # (1,), scratch
    cover: Cover
    roles: Flags
    doubt: Records  # (RUs,) of `DOUBT`
    uplink_doubt: float  # relative, on top of the downlink's
    users: float
    user_drift: float
    max_hole_m2: float
    lost_anyway: float  # users in holes that no available RU covers
    miss_cost: float


class Verdict(NamedTuple):
    value: float  # the mean score over the twins, less the prices of risk
    sla_risk: float
    mec_fraction: float
    kpis: Kpis  # on the fitted twin


@entry
def open_ground(ground: Ground) -> Box:
    return Box(ground)


@entry
def open_bench(
    box: Box, counters: Floats, roles: Flags, reading: Reading, belief: Singles, min_coverage: float
) -> tuple[Box, float, float]:
    """Fits the twin, and updates `belief`. Also returns the log of demand and its variance."""
    ground = box.content
    model, tuning, points = ground.model[0], ground.tuning[0], ground.points
    fit = fit_twin(model, tuning, points, ground.usual, counters, roles[MEASURED_AWAKE], reading, belief)
    trial, fitted = new_air(model, fit.links), np.empty(model.n_rus + 1, CELL)
    touch_all(fit.air, fit.agenda)
    copy_air(fit.links, fit.air, trial, fit.agenda)
    users = 0.0
    for ru, cell in enumerate(fit.air.cells):
        fitted[ru], users = cell, users + total(cell.users)
    # A site file that is wrong about demand is likely wrong about the uplink, which no other counter shows.
    belied = abs(fit.log_demand) - 1.5 * math.sqrt(fit.log_demand_variance)
    uplink_doubt = tuning.uplink_doubt + tuning.uplink_distrust * max(belied, 0.0)
    uplink_doubt *= not fit.uplink_measured
    doubt = _doubts(tuning, ground.usual, reading, belief)
    _note_exposure(model, tuning, fit, trial, fitted, roles[AVAILABLE], doubt)
    cover, max_hole_m2, lost_anyway = _open_cover(points, fit, roles, min_coverage)
    knobs: Records = np.empty(2, KNOBS)
    for own in knobs:
        own.split72, own.tdd_dl = reading.split72, reading.tdd_dl
    user_drift = USER_DRIFT + math.sqrt(reading.age_epochs) * LATE_USER_DRIFT
    bench = Bench(
        fit, trial, knobs, np.zeros((2, TWINS), TALLY), fitted, np.empty(1, SERVING), cover, roles, doubt,
        uplink_doubt, users, user_drift, max_hole_m2, lost_anyway, ground.miss_cost,
    )  # fmt: skip
    return (
        Box((ground.model, ground.tuning, bench)),
        fit.log_demand,
        fit.log_demand_variance,
    )


@allocating
def _doubts(tuning: Record, usual: Usual, reading: Reading, belief: Singles) -> Records:
    """A cell that has a profile drifts by as much as its forecasts were off, beyond the chance in a count."""
    doubts: Records = np.empty(len(usual.cells), DOUBT)
    drift = tuning.drift + tuning.ramp * min(reading.quarters - 1, MAX_RAMP_QUARTERS)
    for ru, doubt in enumerate(doubts):
        own = usual.cells[ru]
        doubt.drift_squared = drift**2
        if reading.coming_at >= 0 and own.spread >= 0:
            off = own.spread**2 / max(usual_users(usual.users_by_time, reading.coming_at, ru), 1.0)
            beyond = min(max(off - 1 / belief[OWN_USERS, ru], 0.0), 1.0)
            doubt.drift_squared = tuning.spread_weight * beyond
        doubt.drift_squared += reading.age_epochs * tuning.late_drift**2
        doubt.unrest = belief[UNREST, ru]
    return doubts


@allocating
def _note_exposure(
    model: Model, tuning: Record, fit: Fit, trial: Air, fitted: Records, available: Flags, doubt: Records
) -> None:
    """Marks the users who would be congested or unconnected with every available cell awake."""
    links, agenda, chance = fit.links, fit.agenda, np.ones(model.n_rus + 1)
    for ru in range(model.n_rus):
        if trial.cells[ru].awake != available[ru]:
            switch(model, links, trial, agenda, ru)
    settle(model, links, trial, agenda, fit.mode, tuning.tolerance, ROUNDS)
    for ru in range(model.n_rus):
        cell, rates = trial.cells[ru], trial.rates[model.carrier[ru]]
        chance[ru] = congestion_chance(
            tuning,
            cell,
            rates,
            load_deviation(tuning, doubt[ru], cell, fitted[ru], rates, links.cost[ru]),
        )
    for tile in range(len(trial.group)):
        for at, point in enumerate(links.demand[tile]):
            point.exposed = point.users * (
                chance[trial.server[tile, at]] if trial.group[tile, at] & 15 else 1.0
            )
    recount(links, fit.air)
    touch_all(fit.air, agenda)
    copy_air(links, fit.air, trial, agenda)


@allocating
def _open_cover(points: Points, fit: Fit, roles: Flags, min_coverage: float) -> tuple[Cover, float, float]:
    users, counted, area_m2 = np.empty(len(points.homes)), np.empty(roles.shape[1], np.bool_), 0.0
    for tile in range(len(users)):
        # However quiet a cell is now, someone may turn up.
        users[tile] = max(tile_users(fit.links.demand, tile), 1.0)
        area_m2 += points.patches.tile_area_m2[tile]
    for ru in range(len(counted)):
        counted[ru] = roles[AVAILABLE, ru] and not roles[UNMEASURED, ru]
    cover = new_cover(points.patches, fit.links.tiling, counted, users)
    # With RUs out, the most that can be asked is all that the others can give.
    max_hole_m2 = max((1 - min_coverage) * area_m2, cover.sums[AS_MODELLED] + 1e-5 * area_m2)
    lost_anyway = cover.sums[WITH_MARGIN]
    for ru in range(len(counted)):
        count_on(cover, fit.links.tiling, ru, fit.air.cells[ru].awake and not roles[UNMEASURED, ru])
    return cover, max_hole_m2, lost_anyway


@inner
def _mode(bench: Bench, side: int) -> Mode:
    knobs, mode = bench.knobs[side], bench.fit.mode
    return Mode(knobs.split72, knobs.tdd_dl, mode.dl_demand_mbps, mode.ul_demand_mbps, mode.far_activity)


@inner
def flip(model: Model, bench: Bench, ru: Index) -> None:
    """Wakes an RU in the trial, or puts it to sleep."""
    switch(model, bench.fit.links, bench.trial, bench.fit.agenda, ru)
    count_on(
        bench.cover,
        bench.fit.links.tiling,
        ru,
        bench.trial.cells[ru].awake and not bench.roles[UNMEASURED, ru],
    )


@inner
def turn(model: Model, bench: Bench, split72: bool, tdd_dl: float) -> None:
    """Sets the trial's split and TDD ratio, which touches every RU."""
    bench.knobs[TRIAL].split72, bench.knobs[TRIAL].tdd_dl = split72, tdd_dl
    set_mode(model, bench.trial, bench.fit.agenda, _mode(bench, TRIAL))


@inner
def higher_load(model: Model, air: Air, ru: Index) -> float:
    """Of downlink and uplink."""
    return float(max(air.cells[ru].load, uplink_load(air.cells[ru], air.rates[model.carrier[ru]])))


@inner
def uncovers(bench: Bench) -> bool:
    """Whether the trial's RUs cover too little of the area."""
    return bool(bench.cover.sums[AS_MODELLED] > bench.max_hole_m2)


@inner
def keep(bench: Bench) -> None:
    """Makes the last attempt, which must have run to its end, the one that later ones start from."""
    copy_air(bench.fit.links, bench.trial, bench.fit.air, bench.fit.agenda)
    bench.knobs[KEPT] = bench.knobs[TRIAL]
    for twin in range(TWINS):
        _copy_tally(bench.tallies[TRIAL, twin], bench.tallies[KEPT, twin], 1.0)


@inner
def undo(bench: Bench) -> None:
    """Takes back the last attempt."""
    fit = bench.fit
    for ru in members(fit.agenda.touched_rus):
        if ru < len(bench.cover.counted):
            count_on(
                bench.cover, fit.links.tiling, ru, fit.air.cells[ru].awake and not bench.roles[UNMEASURED, ru]
            )
    copy_air(fit.links, fit.air, bench.trial, fit.agenda)
    bench.knobs[TRIAL] = bench.knobs[KEPT]


@inner
def _copy_tally(source: Record, target: Record, scale: float) -> None:
    target.power_w, target.n_awake = scale * source.power_w, scale * source.n_awake
    target.connected, target.served = scale * source.connected, scale * source.served
    target.served_ms, target.fronthaul_gbps = scale * source.served_ms, scale * source.fronthaul_gbps
    target.harmed, target.harmed_squares = scale * source.harmed, scale * source.harmed_squares
    target.stranded = scale * source.stranded
    for at in range(BINS):
        target.latency[at] = scale * source.latency[at]


@inner
def _count(model: Model, tuning: Record, bench: Bench, twin: int, detailed: Truth) -> None:
    """Brings one twin's trial tally up to date: from the kept one, unless most RUs have changed."""
    fit, tally, touched = bench.fit, bench.tallies[TRIAL, twin], members(bench.fit.agenda.touched_rus)
    afresh = 2 * len(touched) > model.n_rus
    _copy_tally(bench.tallies[KEPT, twin], tally, 0.0 if afresh else 1.0)
    for side in range(TRIAL if afresh else KEPT, TRIAL + 1):
        cells, by_carrier = (
            (bench.trial.cells, bench.trial.rates) if side == TRIAL else (fit.air.cells, fit.air.rates)
        )
        mode, sign = _mode(bench, side), 1.0 if side == TRIAL else -1.0
        for at in range(model.n_rus + 1 if afresh else len(touched)):
            ru = at if afresh else touched[at]
            cell, rates, deviation = cells[ru], by_carrier[model.carrier[ru % model.n_rus]], 0.0
            if cell.awake:
                deviation = load_deviation(
                    tuning,
                    bench.doubt[ru],
                    cell,
                    bench.fitted[ru],
                    rates,
                    fit.links.cost[ru],
                )
            if twin == 0:
                add_harm(tuning, cell, rates, deviation, sign, tally)
            if twin == 0 and ru < model.n_rus:
                add_power(model, mode, ru, cell, sign, tally)
                if bench.roles[UNMEASURED, ru]:
                    tally.stranded += sign * max(total(cell.users) - total(bench.fitted[ru].users), 0.0)
            if detailed and cell.awake:
                load = cell.load + twin * deviation
                busier = load / cell.load if cell.load > 0.01 else 1.0
                ul_load = uplink_load(cell, rates) * busier * (1 + twin * bench.uplink_doubt)
                loads = (load, ul_load, fit.other_utilisation[ru])
                add_service(model, mode, ru, cell, rates, loads, bench.serving[0], sign, tally)


@inner
def attempt(
    model: Model, tuning: Record, bench: Bench, goal: Goal, levels: Floats, detailed: Truth, to_beat: float
) -> Verdict:
    """Settles the trial and values it, at the best of the offload `levels`.

    Stops once it is sure to fall short of `to_beat`. Service is priced only if `detailed`, which must be as
    it was for the kept configuration, unless `turn` was called.
    """
    fit, fitted = bench.fit, bench.tallies[TRIAL, 0]
    settle(model, fit.links, bench.trial, fit.agenda, _mode(bench, TRIAL), tuning.tolerance, ROUNDS)
    value = risk = last_worth = last_chance = level = 0.0
    kpis = Kpis(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for twin in range(TWINS if weighs_service(goal) else 1):
        _count(model, tuning, bench, twin, detailed)
        tally, lost = (
            bench.tallies[TRIAL, twin],
            max(bench.cover.sums[WITH_MARGIN] - bench.lost_anyway + fitted.stranded, 0.0),
        )
        outlook = outlook_of(model, fitted, tally, bench.users, lost, detailed)
        if twin == 0:
            level = best_offload(model, outlook, levels, bench.user_drift, goal)
        own = kpis_at(model, outlook, level, twin * bench.user_drift)
        if twin == 0:
            kpis, risk = own, harm_chance(fitted, outlook.delivery, goal)
            value -= goal.harm_price * tuning.hole_weight * lost / max(bench.users, 1.0)
            value -= 0.0 if meets_sla(kpis, goal) else SLA_PREFERENCE
        chance = (
            miss_chance(model, tally, outlook.delivery, own, level, goal) if weighs_service(goal) else 0.0
        )
        worth = score(own, goal) - bench.miss_cost * chance
        # No twin fares better than the one before, so the value only falls from here.
        share = TWIN_SHARES[twin]
        value, risk = value + share * (worth - last_worth), risk + share * (chance - last_chance)
        last_worth, last_chance = worth, chance
        if value <= to_beat:
            break
    return Verdict(value, min(max(risk, 0.0), 1.0), level, kpis)


@allocating
def restore_coverage(model: Model, bench: Bench) -> None:
    """Wakes the RUs that cover the most, until enough of the area is covered."""
    cover, tiling, gain_m2 = bench.cover, bench.fit.links.tiling, np.zeros(model.n_rus)
    for _ in range(model.n_rus):
        if not uncovers(bench):
            return
        hole_m2, most_m2 = cover.sums[AS_MODELLED], 0.0
        for ru in range(model.n_rus):
            gain_m2[ru] = 0.0
            if (
                bench.roles[AVAILABLE, ru]
                and not bench.trial.cells[ru].awake
                and not bench.roles[UNMEASURED, ru]
            ):
                count_on(cover, tiling, ru, True)
                gain_m2[ru] = hole_m2 - cover.sums[AS_MODELLED]
                count_on(cover, tiling, ru, False)
                most_m2 = max(most_m2, gain_m2[ru])
        # Holes far apart are closed in one pass: each by an RU that still gains nearly as much as the best.
        for ru in range(model.n_rus):
            if uncovers(bench) and gain_m2[ru] > 0.8 * most_m2:
                hole_m2 = cover.sums[AS_MODELLED]
                count_on(cover, tiling, ru, True)
                if hole_m2 - cover.sums[AS_MODELLED] > 0.8 * most_m2:
                    flip(model, bench, ru)
                else:
                    count_on(cover, tiling, ru, False)
        if most_m2 <= 0:
            return


@allocating
def go_to(model: Model, bench: Bench, awake: Flags, split72: bool, tdd_dl: float, repair: Truth) -> None:
    """Makes the trial this configuration. With `repair`, wakes what coverage needs, in `awake` too."""
    turn(model, bench, split72, tdd_dl)
    for ru in range(model.n_rus):
        if bench.trial.cells[ru].awake != awake[ru]:
            flip(model, bench, ru)
    if repair:
        restore_coverage(model, bench)
    for ru in range(model.n_rus):
        awake[ru] = bench.trial.cells[ru].awake


@entry
def appraise(
    box: Box, goal: Goal, awake: Flags, split72: bool, tdd_dl: float, levels: Floats, repair: bool
) -> tuple[Verdict, float, bool]:
    """Goes to a configuration and keeps it. Also returns its busiest load, and whether it covers the area."""
    packed, tuning, bench = box.content
    go_to(packed[0], bench, awake, split72, tdd_dl, repair)
    verdict, busiest = attempt(packed[0], tuning[0], bench, goal, levels, np.bool_(True), -np.inf), 0.0
    keep(bench)
    for ru in range(packed[0].n_rus):
        busiest = max(busiest, higher_load(packed[0], bench.trial, ru))
    return verdict, busiest, not uncovers(bench)


@entry
def cell_power(box: Box, powers_w: Floats) -> None:
    """Fills in what each RU draws in the kept configuration."""
    packed, _, bench = box.content
    for ru in range(len(powers_w)):
        powers_w[ru] = power_w(packed[0], _mode(bench, KEPT), ru, bench.fit.air.cells[ru])
