"""What each cell's sleep is worth on the true users: the site with it asleep, less the site with it awake.

A site's score hides one cell's part in the noise of all the others. This difference reward (Wolpert and
Tumer, 2001) does not, and a cell that raises it raises the score. Only training sees it.
"""

import math

import numpy as np

from cran_xapp.ran.exact import Rig, kpis_of, new_rig, solve
from cran_xapp.ran.jit import entry, inner
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import CONGESTED_LOAD, Flags, Floats, Model, PackedModel
from cran_xapp.ran.radio import Mode
from cran_xapp.ran.score import Goal, Kpis, meets_sla, objectives, sla_penalty

# The columns of a row of parts: the four objectives, minus the penalty for service, 1 for a missed service
# target, and the price of harm.
N_OBJECTIVES = 4
PENALTY, MISSED, HARM = range(N_OBJECTIVES, N_OBJECTIVES + 3)
# Harm is rare and comes a whole cell at a time. Counting a near miss in part shows the same risk far sooner.
LOAD_BLUR = 0.03


@inner
def _note_plights(model: Model, rig: Rig, congested: Floats, plights: Floats) -> None:
    for ru in range(model.n_rus):
        load = max(rig.air.cells[ru].load, rig.ul_load[ru])
        congested[ru] = 1 / (1 + math.exp((CONGESTED_LOAD - load) / LOAD_BLUR))
    for tile in range(len(plights)):
        for user in range(plights.shape[1]):
            group = np.uint32(rig.air.group[tile, user])
            plights[tile, user] = congested[group >> 4] if group & 15 else 2.0


@inner
def _write_parts(kpis: Kpis, goal: Goal, demand: np.ndarray, plights: Floats, row: Floats) -> None:
    """`plights` has the users' with every cell awake, then their present ones."""
    users, harmed = 1e-9, 0.0
    for tile in range(len(demand)):
        for user in range(demand.shape[1]):
            worse = min(max(plights[1, tile, user] - plights[0, tile, user], 0.0), 1.0)
            users, harmed = users + demand[tile, user].users, harmed + demand[tile, user].users * worse
    profit, p95_ms, energy, fronthaul, served, connected, power_w = kpis[:7]
    unharmed = Kpis(profit, p95_ms, energy, fronthaul, served, connected, power_w, 0.0, 0.0)
    for column, value in enumerate(objectives(kpis, goal)):
        row[column] = value
    row[PENALTY] = -sla_penalty(unharmed, goal)
    row[HARM] = goal.harm_price * harmed / users
    row[MISSED] = not meets_sla(unharmed, goal)


@entry
def credit_sleeps(
    packed: PackedModel,
    goal: Goal,
    links: Links,
    mode: Mode,
    mec_fraction: float,
    awake: Flags,
    asked: Flags,
    parts: Floats,
) -> None:
    """Gives each asked RU its row of `parts`, with every other RU as in `awake`."""
    model = packed[0]
    rig, congested, base = new_rig(model, links, mode), np.empty(model.n_rus), np.empty(parts.shape[1])
    plights = np.empty((2, *links.demand.shape))
    _note_plights(model, rig, congested, plights[0])
    for ru in range(-1, model.n_rus):
        if ru < 0 or asked[ru]:
            awake[ru] ^= ru >= 0
            kpis = kpis_of(model, rig, solve(model, rig, awake), mec_fraction)
            _note_plights(model, rig, congested, plights[1])
            _write_parts(kpis, goal, links.demand, plights, base if ru < 0 else parts[ru])
            awake[ru] ^= ru >= 0
            for column in range(len(base) if ru >= 0 else 0):
                parts[ru, column] = (parts[ru, column] - base[column]) * (1 if awake[ru] else -1)
