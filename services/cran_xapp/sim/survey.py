"""Prices every setting of the knobs on the true users, for a few given sets of sleeping RUs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cran_xapp.ran.jit import entry
from cran_xapp.ran.model import Flags, Floats, PackedModel
from cran_xapp.ran.network import Network, awake_flags, solve
from cran_xapp.ran.radio import Links, Mode, new_radio
from cran_xapp.ran.score import Goal, meets_sla, objectives, score
from cran_xapp.ran.service import new_ledger, price
from cran_xapp.ran.site import Config

_COLUMNS = 13


@dataclass(frozen=True, slots=True)
class Survey:
    """Each array has one row for each configuration."""

    kpis: Floats  # in the order of `Kpis`
    objectives: Floats
    score: Floats
    sla_met: Flags


@entry
def _price_levels(
    packed: PackedModel, links: Links, awake: Flags, mode: Mode, levels: Floats, goal: Goal, rows: Floats
) -> None:
    model = packed[0]
    ledger = new_ledger(model)
    service = solve(model, links, new_radio(model, links), ledger, awake, mode)
    for at, level in enumerate(levels):
        kpis = price(model, ledger, service, level)
        for column, value in enumerate(kpis[:] + objectives(kpis, goal)):
            rows[at, column] = value
        rows[at, -2], rows[at, -1] = score(kpis, goal), meets_sla(kpis, goal)


def survey(
    network: Network,
    links: Links,
    radios: Sequence[Config],
    mec_fractions: Sequence[float],
    demand_scale: float = 1.0,
) -> Survey:
    """Each of `radios` at each offload level in turn. The radio is solved once for all levels."""
    levels, n_rus = np.array(mec_fractions, float), len(network.site.rus)
    table = np.empty((len(radios), len(levels), _COLUMNS))
    for config, rows in zip(radios, table, strict=True):
        awake, mode = awake_flags(n_rus, config.asleep), network.mode(config, demand_scale)
        _price_levels(network.model, links, awake, mode, levels, network.goal, rows)
    flat = table.reshape(-1, _COLUMNS)
    return Survey(flat[:, :7], flat[:, 7:11], flat[:, -2], flat[:, -1] > 0)
