"""PCHAC's hierarchical search: which RUs sleep, then split and TDD, and always the best offload level."""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import Box, allocating, entry, inner
from cran_xapp.ran.model import Flags, Floats, Index, Ints, Model, Record, Records, Truth
from cran_xapp.ran.score import Goal, Kpis, meets_sla, sla_penalty, weighs_service
from cran_xapp.ran.sleep import Ties
from cran_xapp.ran.worklist import members
from cran_xapp.twin.bench import (
    AVAILABLE,
    KEPT,
    TRIAL,
    Bench,
    attempt,
    flip,
    go_to,
    keep,
    turn,
    uncovers,
    undo,
)

# Why an RU that PCHAC would rather sleep stays awake.
FREE, KEPT_AWAKE, TOO_MANY, NEEDED_FOR_COVER, TIED = range(5)
KNOB_CHANGE_COST = 0.001
MAX_SWEEPS = 5

MOVE = np.dtype(
    [
        ("switch_cost", np.float64),  # in score, of leaving the state that it was ordered into
        ("ordered_awake", np.bool_),
        ("keep_awake", np.bool_),
        ("tried", np.bool_),  # False for a cell that is not worth pricing, as it can never sleep
        ("awake", np.bool_),  # where the search starts, and where it ends
        ("obstacle", np.int32),  # a result
    ],
    align=True,
)


class Moves(NamedTuple):
    """What the search may change, and at what cost."""

    rus: Records  # of `MOVE`
    splits72: Flags
    tdd_ratios: Floats  # rising
    mec_fractions: Floats
    knobs: Ints  # positions in `splits72` and `tdd_ratios`: where the search starts, and where it ends
    id_order: Ints
    ties: Ties
    ordered_split72: bool
    ordered_tdd_dl: float
    max_asleep: int


class _Climb(NamedTuple):
    goal: Goal
    moves: Moves
    due: Flags  # (RUs + 1,): worth trying again
    value: Floats  # (1,): of the kept configuration
    shortfall: Floats  # (2,): the SLA's penalty if it is missed, for the kept configuration and the trial
    busy_load: float
    asleep: Ints  # (1,): how many, unavailable ones aside


@inner
def _shortfall(kpis: Kpis, goal: Goal) -> float:
    return 0.0 if meets_sla(kpis, goal) else sla_penalty(kpis, goal)


@inner
def _gain(model: Model, tuning: Record, bench: Bench, climb: _Climb, cost: float) -> float:
    """What the trial gains on the kept configuration, less the cost of going there."""
    goal, to_beat = climb.goal, climb.value[0] + cost + 1e-12
    verdict = attempt(model, tuning, bench, goal, climb.moves.mec_fractions, weighs_service(goal), to_beat)
    climb.shortfall[TRIAL] = _shortfall(verdict.kpis, goal)
    return float(verdict.value - to_beat)


@inner
def _keep(bench: Bench, climb: _Climb, rise: float) -> None:
    climb.value[0], climb.shortfall[KEPT] = climb.value[0] + rise, climb.shortfall[TRIAL]
    keep(bench)


@inner
def _flip(model: Model, bench: Bench, climb: _Climb, ru: Index) -> float:
    """Switches an RU in the trial. Returns what that costs; going back to its orders refunds it."""
    flip(model, bench, ru)
    move = climb.moves.rus[ru]
    return float(move.switch_cost * (-1 if bench.trial.cells[ru].awake == move.ordered_awake else 1))


@inner
def _touches_busy(bench: Bench, climb: _Climb) -> bool:
    busy = False
    for ru in members(bench.fit.agenda.touched_rus):
        busy |= bench.fitted[ru].load >= climb.busy_load
    return busy


@inner
def _obstacle(bench: Bench, climb: _Climb, ru: Index) -> int:
    """What forbids the RU's sleep, which the trial already holds."""
    moves = climb.moves
    if moves.rus[ru].keep_awake:
        return KEPT_AWAKE
    for other in moves.ties.rus[moves.ties.first[ru] : moves.ties.first[ru + 1]]:
        if bench.roles[AVAILABLE, other] and not bench.trial.cells[other].awake:
            return TIED
    if climb.asleep[0] >= moves.max_asleep:
        return TOO_MANY
    return NEEDED_FOR_COVER if uncovers(bench) else FREE


@inner
def _try_switch(model: Model, tuning: Record, bench: Bench, climb: _Climb, ru: Index, take: Truth) -> float:
    """The gain from switching an RU. `take` keeps a gain."""
    cost = _flip(model, bench, climb, ru)
    sleeps = not bench.trial.cells[ru].awake
    gain = _gain(model, tuning, bench, climb, cost)
    # The twin's error grows with an overload, so a sleep beside it must gain more.
    if sleeps and 0 < gain <= tuning.miss_doubt * climb.shortfall[KEPT] and _touches_busy(bench, climb):
        gain = 0.0
    obstacle = _obstacle(bench, climb, ru) if sleeps and gain > 0 else FREE
    climb.moves.rus[ru].obstacle = obstacle
    if take and gain > 0 and obstacle == FREE:
        climb.asleep[0] += 1 if sleeps else -1
        for other in members(bench.fit.agenda.touched_rus):
            climb.due[other] = True
        _keep(bench, climb, gain + cost)
    else:
        undo(bench)
    return gain if obstacle == FREE else -np.inf


@allocating
def _improve_sleep(model: Model, tuning: Record, bench: Bench, climb: _Climb) -> bool:
    """Prices each single switch, then makes the good ones, best first, while they stay good."""
    order, improved = climb.moves.id_order, False
    loss = np.zeros(len(order))
    for at, ru in enumerate(order):
        if climb.due[ru] and climb.moves.rus[ru].tried:
            climb.due[ru] = False
            loss[at] = -_try_switch(model, tuning, bench, climb, ru, np.bool_(False))
    for at in np.argsort(loss, kind="mergesort"):
        if loss[at] < 0:
            climb.due[order[at]] = True
            improved |= _try_switch(model, tuning, bench, climb, order[at], np.bool_(True)) > 0
    return improved


@inner
def _knob_cost(moves: Moves) -> float:
    split72, tdd_dl = moves.splits72[moves.knobs[0]], moves.tdd_ratios[moves.knobs[1]]
    return KNOB_CHANGE_COST * float((split72 != moves.ordered_split72) + (tdd_dl != moves.ordered_tdd_dl))


@inner
def _improve_knobs(model: Model, tuning: Record, bench: Bench, climb: _Climb) -> bool:
    """Steps the split and the TDD ratio for as long as that pays."""
    moves, improved = climb.moves, False
    for knob in range(2):
        levels = len(moves.tdd_ratios) if knob else len(moves.splits72)
        for step in (1, -1):
            stepped = False
            while 0 <= moves.knobs[knob] + step < levels:
                cost = -_knob_cost(moves)
                moves.knobs[knob] += step
                cost += _knob_cost(moves)
                turn(model, bench, moves.splits72[moves.knobs[0]], moves.tdd_ratios[moves.knobs[1]])
                gain = _gain(model, tuning, bench, climb, cost)
                if not gain > 0:
                    moves.knobs[knob] -= step
                    undo(bench)
                    break
                _keep(bench, climb, gain + cost)
                improved = stepped = True
            if stepped:
                break
    return improved


@entry
def search(box: Box, goal: Goal, moves: Moves) -> float:
    """Climbs from the start in `moves`, and leaves the result there. Returns its offload level."""
    packed, tunings, bench = box.content
    model, tuning = packed[0], tunings[0]
    awake, asleep = np.empty(model.n_rus, np.bool_), np.zeros(1, np.int32)
    for ru in range(model.n_rus):
        awake[ru] = moves.rus[ru].awake
    go_to(
        model, bench, awake, moves.splits72[moves.knobs[0]], moves.tdd_ratios[moves.knobs[1]], np.bool_(True)
    )
    for ru in range(model.n_rus):
        asleep[0] += bench.roles[AVAILABLE, ru] and not awake[ru]
    busiest = 0.0
    for cell in bench.fitted:
        busiest = max(busiest, cell.load)
    due = np.ones(model.n_rus + 1, np.bool_)
    climb = _Climb(goal, moves, due, np.zeros(1), np.zeros(2), busiest / 2, asleep)
    start = attempt(model, tuning, bench, goal, moves.mec_fractions, weighs_service(goal), -np.inf)
    climb.value[0], climb.shortfall[KEPT] = start.value, _shortfall(start.kpis, goal)
    keep(bench)
    for _ in range(MAX_SWEEPS):
        if _improve_knobs(model, tuning, bench, climb):
            climb.due[:] = True
        if not _improve_sleep(model, tuning, bench, climb):
            break
    for ru in range(model.n_rus):
        moves.rus[ru].awake = bench.trial.cells[ru].awake
    return attempt(model, tuning, bench, goal, moves.mec_fractions, weighs_service(goal), np.inf).mec_fraction
