"""Prices every setting of the knobs on the true users, for a few given sets of sleeping RUs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cran_xapp.ran.exact import kpis_of, new_rig, solve
from cran_xapp.ran.jit import entry, inner
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import Flags, Floats, PackedModel
from cran_xapp.ran.network import Network, awake_flags
from cran_xapp.ran.radio import Mode
from cran_xapp.ran.score import Goal, Kpis, meets_sla, objectives, score, sla_penalty
from cran_xapp.ran.site import Config

# The columns that `write_row` fills.
_N_KPIS = len(Kpis._fields)
KPIS, OBJECTIVES = slice(0, _N_KPIS), slice(_N_KPIS, _N_KPIS + 4)
PENALTY, SCORE, SLA_MET, COLUMNS = range(_N_KPIS + 4, _N_KPIS + 8)


@dataclass(frozen=True, slots=True)
class Survey:
    """Each array has one row for each configuration."""

    kpis: Floats  # in the order of `Kpis`
    objectives: Floats
    score: Floats
    sla_met: Flags


@inner
def write_row(kpis: Kpis, goal: Goal, row: Floats) -> None:
    for column, value in enumerate(kpis[:] + objectives(kpis, goal)):
        row[column] = value
    row[PENALTY], row[SCORE], row[SLA_MET] = sla_penalty(kpis, goal), score(kpis, goal), meets_sla(kpis, goal)


@entry
def _price_levels(
    packed: PackedModel, links: Links, awake: Flags, mode: Mode, levels: Floats, goal: Goal, rows: Floats
) -> None:
    model = packed[0]
    rig = new_rig(model, links, mode)
    solution = solve(model, rig, awake)
    for at, level in enumerate(levels):
        write_row(kpis_of(model, rig, solution, level), goal, rows[at])


def survey(
    network: Network,
    links: Links,
    radios: Sequence[Config],
    mec_fractions: Sequence[float],
    demand_scale: float = 1.0,
) -> Survey:
    """Each of `radios` at each offload level in turn. The radio is solved once for all levels."""
    levels, n_rus = np.array(mec_fractions, float), len(network.site.rus)
    table = np.empty((len(radios), len(levels), COLUMNS))
    for config, rows in zip(radios, table, strict=True):
        awake, mode = awake_flags(n_rus, config.asleep), network.mode(config, demand_scale)
        _price_levels(network.model, links, awake, mode, levels, network.goal, rows)
    flat = table.reshape(-1, COLUMNS)
    return Survey(flat[:, KPIS], flat[:, OBJECTIVES], flat[:, SCORE], flat[:, SLA_MET] > 0)
