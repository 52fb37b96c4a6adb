"""PCHAC's hierarchical search: which RUs sleep, then split and TDD, and always the best offload level."""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import entry, inlined, inner
from cran_xapp.ran.model import Flags, Floats, Ints, Model
from cran_xapp.ran.score import Goal, meets_sla
from cran_xapp.twin.bench import (
    AVAILABLE,
    Bench,
    Ground,
    attempt,
    coverage_shortfall,
    keep,
    new_bench,
    report,
    restore_coverage,
)
from cran_xapp.twin.fit import Reading

# Why an RU that PCHAC would rather sleep stays awake.
FREE, KEPT, TOO_MANY, NEEDED_FOR_COVER = range(4)
KNOB_CHANGE_COST = 0.001
SWAP_TRIES = 3
# A large site gets fewer sweeps, as they gain little there: the next epoch's search goes on from here.
MAX_SWEEPS, RU_SWEEPS = 5, 240
SMALL_SITE_RUS = 48


class Moves(NamedTuple):
    """What the search may change, and at what cost."""

    splits72: Flags
    tdd_ratios: Floats  # rising
    mec_fractions: Floats
    switch_cost: Floats  # (RUs,)
    neighbours: Ints  # (RUs, a few), nearest first
    id_order: Ints
    ordered_awake: Flags
    keep_awake: Flags
    ordered_split72: bool
    ordered_tdd_dl: float
    max_asleep: int


class _Climb(NamedTuple):
    awake: Flags
    knobs: Ints  # positions in `splits72` and `tdd_ratios`
    value: Floats  # (1,)
    gain: Floats  # (RUs,): from flipping each, when it was last tried
    due: Flags  # (RUs,): worth trying again
    blocked: Ints
    available: Flags


@inner
def _value(model: Model, bench: Bench, moves: Moves, climb: _Climb, to_beat: float) -> float:
    """The worth of what `climb` now holds, less the cost of switching to it."""
    split72, tdd_dl = moves.splits72[climb.knobs[0]], moves.tdd_ratios[climb.knobs[1]]
    cost = KNOB_CHANGE_COST * ((split72 != moves.ordered_split72) + (tdd_dl != moves.ordered_tdd_dl))
    for ru in range(len(climb.awake)):
        cost += moves.switch_cost[ru] * (climb.awake[ru] != moves.ordered_awake[ru])
    verdict = attempt(model, bench, climb.awake, split72, tdd_dl, moves.mec_fractions, to_beat + cost)
    return float(verdict.value - cost)


@inlined
def _take_if_better(model: Model, bench: Bench, moves: Moves, climb: _Climb) -> bool:
    value = _value(model, bench, moves, climb, climb.value[0])
    if not value > climb.value[0] + 1e-9:
        return False
    climb.value[0] = value
    keep(bench)
    return True


@inner
def _obstacle(bench: Bench, moves: Moves, climb: _Climb, ru: int) -> int:
    """What forbids the RU's sleep, which `climb` already holds."""
    if moves.keep_awake[ru]:
        return KEPT
    asleep = 0
    for other in range(len(climb.awake)):
        asleep += climb.available[other] and not climb.awake[other]
    if asleep > moves.max_asleep:
        return TOO_MANY
    return NEEDED_FOR_COVER if coverage_shortfall(bench, climb.awake) > 0 else FREE


@inner
def _stir(moves: Moves, climb: _Climb, ru: int) -> None:
    for other in moves.neighbours[ru]:
        climb.due[other] = True


@inlined
def _flip(model: Model, bench: Bench, moves: Moves, climb: _Climb, ru: int) -> bool:
    """Switches one RU, if that is allowed and better."""
    climb.awake[ru] = not climb.awake[ru]
    allowed = climb.awake[ru] or _obstacle(bench, moves, climb, ru) == FREE
    if allowed and _take_if_better(model, bench, moves, climb):
        _stir(moves, climb, ru)
        climb.gain[ru] = -np.inf
        return True
    climb.awake[ru] = not climb.awake[ru]
    return False


@inner
def _most_promising(moves: Moves, climb: _Climb) -> int:
    best = moves.id_order[0]
    for ru in moves.id_order:
        if climb.gain[ru] > climb.gain[best]:
            best = ru
    return int(best)


@inlined
def _improve_sleep(model: Model, bench: Bench, moves: Moves, climb: _Climb) -> bool:
    """Prices each single switch, then makes the good ones, best first, while they stay good."""
    for ru in range(len(climb.awake)):
        if climb.due[ru] and climb.available[ru]:
            climb.due[ru], climb.awake[ru] = False, not climb.awake[ru]
            gain = _value(model, bench, moves, climb, climb.value[0]) - climb.value[0]
            climb.blocked[ru] = (
                _obstacle(bench, moves, climb, ru) if gain > 0 and not climb.awake[ru] else FREE
            )
            climb.gain[ru] = gain if climb.blocked[ru] == FREE else -np.inf
            climb.awake[ru] = not climb.awake[ru]
    improved = False
    while True:
        ru = _most_promising(moves, climb)
        if not climb.gain[ru] > 0:
            return improved
        climb.gain[ru], climb.due[ru] = -np.inf, True
        improved |= _flip(model, bench, moves, climb, ru)


@inlined
def _improve_by_swap(model: Model, bench: Bench, moves: Moves, climb: _Climb) -> bool:
    """Wakes the sleeper that came closest to paying, to see whether a neighbour can then sleep."""
    for ru in range(len(climb.awake)):
        if climb.awake[ru]:
            climb.gain[ru] = -np.inf
    sleeper = _most_promising(moves, climb)
    if climb.gain[sleeper] == -np.inf:
        return False
    climb.gain[sleeper], climb.awake[sleeper] = -np.inf, True
    tries, swapped = 0, False
    for other in moves.neighbours[sleeper]:
        if other != sleeper and climb.awake[other] and tries < SWAP_TRIES and not swapped:
            tries, swapped = tries + 1, _flip(model, bench, moves, climb, int(other))
    climb.awake[sleeper] = swapped
    return swapped


@inlined
def _improve_knobs(model: Model, bench: Bench, moves: Moves, climb: _Climb) -> bool:
    """Steps the split and the TDD ratio for as long as that pays."""
    improved = False
    for knob in range(2):
        levels = len(moves.tdd_ratios) if knob else len(moves.splits72)
        for step in (1, -1):
            stepped = False
            while 0 <= climb.knobs[knob] + step < levels:
                climb.knobs[knob] += step
                if not _take_if_better(model, bench, moves, climb):
                    climb.knobs[knob] -= step
                    break
                improved = stepped = True
            if stepped:
                break
    return improved


@inner
def _ascend(model: Model, bench: Bench, moves: Moves, climb: _Climb) -> None:
    climb.value[0] = _value(model, bench, moves, climb, -np.inf)
    keep(bench)
    for ru in range(len(climb.due)):
        climb.due[ru], climb.gain[ru] = True, -np.inf
    _improve_knobs(model, bench, moves, climb)
    for _ in range(min(max(RU_SWEEPS // model.n_rus, 1), MAX_SWEEPS)):
        if not (_improve_sleep(model, bench, moves, climb) or _improve_by_swap(model, bench, moves, climb)):
            return
        if _improve_knobs(model, bench, moves, climb):
            for ru in range(len(climb.due)):
                climb.due[ru] = True


@entry
def search(
    ground: Ground,
    counters: Floats,
    roles: Flags,
    reading: Reading,
    goal: Goal,
    moves: Moves,
    awake: Flags,
    knobs: Ints,
    blocked: Ints,
    row: Floats,
) -> None:
    """Improves `awake` and `knobs` in place, and writes the result's verdict to `row`."""
    model, available = ground.model[0], roles[AVAILABLE]
    bench = new_bench(ground, counters, roles, reading, goal)
    restore_coverage(bench, awake, available)
    climb = _Climb(awake, knobs, np.zeros(1), np.zeros(len(awake)), available.copy(), blocked, available)
    _ascend(model, bench, moves, climb)
    split72, tdd_dl = moves.splits72[knobs[0]], moves.tdd_ratios[knobs[1]]
    verdict = attempt(model, bench, awake, split72, tdd_dl, moves.mec_fractions, -np.inf)
    if not meets_sla(verdict.kpis, goal):
        # Overload is flat, as latency stops at the timeout: climb once more, from every RU awake.
        again = _Climb(
            available.copy(), knobs.copy(), np.zeros(1), climb.gain, climb.due, blocked.copy(), available
        )
        again.value[0] = _value(model, bench, moves, again, -np.inf)
        if again.value[0] > climb.value[0] or model.n_rus <= SMALL_SITE_RUS:
            _ascend(model, bench, moves, again)
        if again.value[0] > climb.value[0]:
            for ru in range(len(awake)):
                awake[ru], blocked[ru] = again.awake[ru], again.blocked[ru]
            knobs[0], knobs[1] = again.knobs[0], again.knobs[1]
            split72, tdd_dl = moves.splits72[knobs[0]], moves.tdd_ratios[knobs[1]]
            verdict = attempt(model, bench, awake, split72, tdd_dl, moves.mec_fractions, -np.inf)
    report(bench, verdict, awake, row)
