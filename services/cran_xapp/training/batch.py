"""The KPI kernel over many crowds in one call."""

import numpy as np

from cran_xapp.ran.jit import entry
from cran_xapp.ran.model import Flags, Floats, Ints, PackedModel, Singles
from cran_xapp.ran.network import solve
from cran_xapp.ran.radio import Links, Mode, new_radio
from cran_xapp.ran.score import Goal, meets_sla, objectives, sla_penalty
from cran_xapp.ran.service import new_ledger, price

# The columns of `results`.
KPIS, OBJECTIVES, PENALTY, SLA_MET = slice(0, 7), slice(7, 11), 11, 12
RESULT_COLUMNS = 13


@entry
def evaluate_crowds(
    packed: PackedModel,
    goal: Goal,
    heard: Ints,
    snr: Singles,
    spans: Ints,
    awake: Flags,
    knobs: Floats,
    results: Floats,
    counters: Floats,
) -> None:
    """Crowd i is the columns `spans[i, 0]` up to `spans[i, 1]` of `snr`, whose rows are the RUs in `heard`.

    Its row of `knobs` is split 7.2 or not, TDD and offload. `counters[i]` gets each RU's load and
    fronthaul utilisation, uncapped.
    """
    model = packed[0]
    ledger, demand_mbps = new_ledger(model), model.demand_mbps
    for at in range(len(spans)):
        first, n_users = spans[at, 0], spans[at, 1] - spans[at, 0]
        own = np.empty((1, model.n_rus, n_users), np.float32)
        for slot in range(model.n_rus):
            source, target = snr[slot, first:], own[0, slot]
            for user in range(n_users):
                target[user] = source[user]
        links = Links(
            own,
            heard,
            np.ones(heard.shape, np.float32),
            np.zeros((1, n_users), np.float32),
            np.ones((1, n_users)),
        )
        mode = Mode(knobs[at, 0] > 0, knobs[at, 1], demand_mbps, demand_mbps * model.uplink_share, 0.0)
        service = solve(model, links, new_radio(model, links), ledger, awake[at], mode)
        kpis = price(model, ledger, service, knobs[at, 2])
        for column, value in enumerate(kpis[:] + objectives(kpis, goal)):
            results[at, column] = value
        results[at, PENALTY], results[at, SLA_MET] = sla_penalty(kpis, goal), meets_sla(kpis, goal)
        for ru in range(model.n_rus):
            counters[at, 0, ru] = ledger.dl_load[ru]
            counters[at, 1, ru] = ledger.fronthaul_gbps[ru] / model.fronthaul_gbps[ru]
