"""What each single switch of a configuration is worth, and which cells it trades users with."""

import numpy as np

from cran_xapp.ran.jit import Box, entry, inner
from cran_xapp.ran.model import Floats, Ints, Model, Record, Records
from cran_xapp.ran.radio import total
from cran_xapp.ran.score import Goal, meets_sla
from cran_xapp.ran.worklist import members
from cran_xapp.twin.bench import Bench, attempt, flip, higher_load, uncovers, undo

TAKERS = 3
LEAST_RISE = 0.01
LEAST_TAKEN = 0.05  # of the RU's users, for a cell to be named

# What would follow from switching one RU of a configuration.
ACCOUNT = np.dtype(
    [
        *((name, np.float64) for name in ("value", "power_w", "busiest_load")),
        ("busiest_ru", np.int32),  # of those whose load would rise, in either direction; or -1
        ("takers", np.int32, TAKERS),  # the RUs that exchange most users with it; -1 past the last
        ("sla_met", np.bool_),
        ("covers_area", np.bool_),
    ],
    align=True,
)


@entry
def account(box: Box, goal: Goal, levels: Floats, rus: Ints, accounts: Records) -> None:
    """Switches each of `rus` in turn, from the configuration that `appraise` kept, and takes it back."""
    packed, tunings, bench = box.content
    for ru, own in zip(rus, accounts):  # noqa: B905 (numba's zip takes no `strict`)
        flip(packed[0], bench, ru)
        verdict = attempt(packed[0], tunings[0], bench, goal, levels, np.bool_(True), -np.inf)
        own.value, own.power_w = verdict.value, verdict.kpis.power_w
        own.sla_met, own.covers_area = meets_sla(verdict.kpis, goal), not uncovers(bench)
        _find_takers(bench, ru, own)
        _find_busiest(packed[0], bench, own)
        undo(bench)


@inner
def _find_takers(bench: Bench, ru: int, own: Record) -> None:
    kept, trial, touched = bench.fit.air.cells, bench.trial.cells, members(bench.fit.agenda.touched_rus)
    moved, ceiling = abs(total(trial[ru].users) - total(kept[ru].users)), np.inf
    for place in range(TAKERS):
        own.takers[place], most = -1, LEAST_TAKEN * moved
        for other in touched:
            change = abs(total(trial[other].users) - total(kept[other].users))
            if other != ru and other < len(kept) - 1 and most < change < ceiling:
                own.takers[place], most = other, change
        ceiling = most


@inner
def _find_busiest(model: Model, bench: Bench, own: Record) -> None:
    own.busiest_ru, own.busiest_load = -1, 0.0
    for ru in members(bench.fit.agenda.touched_rus):
        load = higher_load(model, bench.trial, ru) if ru < model.n_rus else 0.0
        if load > own.busiest_load and load > higher_load(model, bench.fit.air, ru) + LEAST_RISE:
            own.busiest_ru, own.busiest_load = ru, load
