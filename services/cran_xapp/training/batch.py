"""The KPI kernel over many crowds in one call."""

import numpy as np

from cran_xapp.ran.exact import kpis_of, new_rig, solve
from cran_xapp.ran.jit import entry
from cran_xapp.ran.links import DEMAND, Links
from cran_xapp.ran.model import Flags, Floats, Ints, PackedModel, Singles
from cran_xapp.ran.radio import Mode
from cran_xapp.ran.score import Goal
from cran_xapp.sim.survey import write_row


@entry
def evaluate_crowds(
    packed: PackedModel,
    goal: Goal,
    tile: Links,
    snr: Singles,
    spans: Ints,
    awake: Flags,
    knobs: Floats,
    results: Floats,
    counters: Floats,
) -> None:
    """Crowd i is the columns `spans[i, 0]` up to `spans[i, 1]` of `snr`, whose rows are the slots of `tile`.

    Its row of `knobs` is split 7.2 or not, TDD and offload, and of `results` as in a survey.
    `counters[i]` gets each RU's load and fronthaul utilisation, uncapped.
    """
    model = packed[0]
    for at in range(len(spans)):
        first, n_users = spans[at, 0], spans[at, 1] - spans[at, 0]
        own, demand = np.empty((model.n_rus, n_users), np.float32), np.zeros((1, n_users), DEMAND)
        for slot in range(model.n_rus):
            source, target = snr[slot, first:], own[slot]
            for user in range(n_users):
                target[user] = source[user]
        for one in demand[0]:
            one.users = one.dl = one.ul = 1.0
        links = Links(
            tile.tiling,
            own,
            np.zeros((len(tile.far_snr), n_users), np.float32),
            demand,
            tile.cost,
            tile.place,
        )
        mode = Mode(
            knobs[at, 0] > 0, knobs[at, 1], model.demand_mbps, model.demand_mbps * model.uplink_share, 0.0
        )
        rig = new_rig(model, links, mode)
        write_row(kpis_of(model, rig, solve(model, rig, awake[at]), knobs[at, 2]), goal, results[at])
        for ru in range(model.n_rus):
            counters[at, 0, ru] = rig.air.cells[ru].load
            counters[at, 1, ru] = rig.serving[ru].utilisation if awake[at, ru] else 0.0
