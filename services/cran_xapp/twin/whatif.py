"""What each cell of a fitted twin would show under another configuration."""

import numpy as np

from cran_xapp.ran.jit import Box, entry
from cran_xapp.ran.model import Flags, Floats, Records
from cran_xapp.ran.radio import Mode, settle, total, weighted
from cran_xapp.ran.service import power_w, serve, uplink_load
from cran_xapp.twin.bench import TRIAL, go_to, undo
from cran_xapp.twin.fit import ROUNDS
from cran_xapp.twin.tally import add_harm, load_deviation

# The first five are named as a request's counters, but no load stops at 1. `harmed` is in users, expected.
_FIELDS = ("ru_load", "fh_load", "ul_load", "connected", "dl_mbps", "power_w", "harmed")
SHOWN = np.dtype([(name, np.float64) for name in _FIELDS])


@entry
def what_if(
    box: Box,
    awake: Flags,
    split72: bool,
    tdd_dl: float,
    mec_fraction: float,
    shift: Floats,
    variance: Floats,
    shown: Records,
) -> None:
    """Fills in `shown`, which starts as zeros, and leaves the twin as it was.

    `shift` is added to each load, and `variance` to the doubt about it.
    """
    packed, tunings, bench = box.content
    model, tuning, fit, tally = packed[0], tunings[0], bench.fit, bench.tallies[TRIAL, 0]
    mode = Mode(split72, tdd_dl, fit.mode.dl_demand_mbps, fit.mode.ul_demand_mbps, fit.mode.far_activity)
    go_to(model, bench, awake, split72, tdd_dl, np.bool_(False))
    settle(model, fit.links, bench.trial, fit.agenda, mode, tuning.tolerance, ROUNDS)
    serving, nowhere, displaced = bench.serving[0], bench.trial.cells[model.n_rus], 1e-9
    for ru in range(model.n_rus):
        displaced += 0.0 if awake[ru] else total(bench.fitted[ru].users)
    for ru in range(model.n_rus):
        own, cell, rates = shown[ru], bench.trial.cells[ru], bench.trial.rates[model.carrier[ru]]
        if cell.awake:
            doubt = bench.doubt[ru]
            unrest, doubt.unrest = doubt.unrest, doubt.unrest + variance[ru]
            deviation = load_deviation(tuning, doubt, cell, bench.fitted[ru], rates, fit.links.cost[ru])
            doubt.unrest = unrest
            own.ru_load = cell.load = max(cell.load + shift[ru], 0.0)
            own.ul_load, tally.harmed = uplink_load(cell, rates), 0.0
            add_harm(tuning, cell, rates, deviation, 1.0, tally)
            serve(model, mode, ru, cell, rates, (cell.load, own.ul_load, fit.other_utilisation[ru]), serving)
            own.harmed, own.fh_load, own.connected = (
                tally.harmed,
                serving.utilisation,
                serving.connected.sum(),
            )
            own.dl_mbps = mode.dl_demand_mbps * weighted(cell.dl, serving.share)
        else:  # users who hear no awake cell at all count against the sleepers
            own.harmed = (
                max(total(nowhere.users) - nowhere.exposed, 0.0) * total(bench.fitted[ru].users) / displaced
            )
        users_w = own.connected * (model.user_w + model.user_mec_w * mec_fraction)
        own.power_w = power_w(model, mode, ru, cell) + users_w
    undo(bench)
