"""The model for known users: the least fixed point of the loads, the service that it gives, and its harm."""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import CONGESTED_LOAD, CQI_LEVELS, Flags, Floats, Ints, Model, Records
from cran_xapp.ran.radio import (
    EXACT_ROUNDS,
    Agenda,
    Air,
    Mode,
    new_agenda,
    new_air,
    reset,
    settle,
    total,
    weighted,
)
from cran_xapp.ran.score import Kpis
from cran_xapp.ran.service import (
    SERVING,
    TAIL_SHARE,
    Delivery,
    compute_ms,
    power_w,
    price,
    serve,
    served_ms,
    uplink_load,
)

TAIL_SLACK = 1e-9
# A user's plight. One whose plight is worse than with every cell awake is harmed.
_FINE, _CONGESTED, _UNCOVERED = range(3)


class Rig(NamedTuple):
    """Solves any set of sleeping RUs, for one crowd under one mode."""

    links: Links
    mode: Mode
    air: Air
    agenda: Agenda
    serving: Records  # (RUs,) of `SERVING`, valid for the awake ones
    ul_load: Floats  # (RUs + 1,)
    plight: Ints  # (tiles, columns), with every cell awake
    tail_users: Floats  # (16 RUs,), scratch, as is the next
    tail_ms: Floats


class Solution(NamedTuple):
    delivery: Delivery
    tail_access_ms: float  # at the 95th percentile of all users; infinite if that one is not connected


@allocating
def new_rig(model: Model, links: Links, mode: Mode) -> Rig:
    n_rus = model.n_rus
    rig = Rig(
        links, mode, new_air(model, links), new_agenda(model, links),
        np.empty(n_rus, SERVING), np.zeros(n_rus + 1), np.empty(links.demand.shape, np.int32),
        np.empty(CQI_LEVELS * n_rus), np.empty(CQI_LEVELS * n_rus),
    )  # fmt: skip
    _settle(model, rig, np.ones(n_rus, np.bool_))
    for tile in range(len(rig.plight)):
        for user in range(rig.plight.shape[1]):
            rig.plight[tile, user] = _plight(rig.air.cells, rig.ul_load, rig.air.group[tile, user])
    return rig


@inner
def _settle(model: Model, rig: Rig, awake: Flags) -> None:
    reset(model, rig.links, rig.air, rig.agenda, awake, rig.mode)
    settle(model, rig.links, rig.air, rig.agenda, rig.mode, 0.0, EXACT_ROUNDS)
    for ru in range(model.n_rus):
        rig.ul_load[ru] = uplink_load(rig.air.cells[ru], rig.air.rates[model.carrier[ru]])


@inner
def _plight(cells: Records, ul_load: Floats, group: int) -> int:
    ru, cqi = np.uint32(group) >> 4, group & 15
    congested = _CONGESTED if max(cells[ru].load, ul_load[ru]) > CONGESTED_LOAD else _FINE
    return _UNCOVERED if cqi == 0 else congested


@inner
def _harm(rig: Rig) -> tuple[float, float]:
    harmed = uncovered = 0.0
    for tile in range(len(rig.plight)):
        for user in range(rig.plight.shape[1]):
            plight = _plight(rig.air.cells, rig.ul_load, rig.air.group[tile, user])
            if plight > rig.plight[tile, user]:
                harmed += rig.links.demand[tile, user].users
                uncovered += rig.links.demand[tile, user].users * (plight == _UNCOVERED)
    return harmed, uncovered


@inner
def solve(model: Model, rig: Rig, awake: Flags) -> Solution:
    cells, same = rig.air.cells, True
    for ru in range(model.n_rus):
        same &= cells[ru].awake == awake[ru]
    if not same:
        _settle(model, rig, awake)
    lost, connected, served, gbps, watts, n_awake = total(cells[model.n_rus].users), 0.0, 0.0, 0.0, 0.0, 0
    for ru in range(model.n_rus):
        cell, serving = cells[ru], rig.serving[ru]
        watts += power_w(model, rig.mode, ru, cell)
        if cell.awake:
            loads = (cell.load, rig.ul_load[ru], 0.0)
            serve(model, rig.mode, ru, cell, rig.air.rates[model.carrier[ru]], loads, serving)
            lost, connected = lost + cell.users[0], connected + total(serving.connected)
            served, gbps = served + weighted(serving.connected, serving.share), gbps + serving.fronthaul_gbps
            for cqi in range(CQI_LEVELS):
                at = np.uint64(CQI_LEVELS * n_awake + cqi)
                rig.tail_users[at], rig.tail_ms[at] = serving.connected[cqi], serving.access_ms[cqi]
            n_awake += 1
    users, (harmed, uncovered) = max(connected + lost, 0.0), _harm(rig)
    spare, groups = users * (TAIL_SHARE + TAIL_SLACK * (1 - TAIL_SHARE)) - lost, CQI_LEVELS * n_awake
    tail_ms = _tail_ms(rig.tail_users[:groups], rig.tail_ms[:groups], spare) if spare >= 0 else np.inf
    return Solution(
        Delivery(users, connected, served, gbps, watts, float(n_awake), harmed, uncovered), tail_ms
    )


@inner
def _tail_ms(users: Floats, latency_ms: Floats, spare: float) -> float:
    """The smallest latency with at most `spare` users above it: a bisection that snaps to real values."""
    # Positive floats order as their bits do, and integer minima vectorise.
    bits, low, high = latency_ms.view(np.int64), np.int64(0), np.float64(np.inf).view(np.int64)
    while low < high:
        middle = low + (high - low) // 2
        above, step_up, step_down = 0.0, np.uint64(high - middle - 1), np.uint64(middle - low)
        for group in range(len(bits)):
            value, weight = bits[group], users[group]
            above += weight if value > middle else 0.0
            # A step the wrong way wraps round to a huge one.
            step_up = min(step_up, np.uint64(value - middle - 1))
            step_down = min(step_down, np.uint64(middle - value))
        if above > spare:
            low = middle + 1 + np.int64(step_up)
        else:
            high = middle - np.int64(step_down)
    return float(np.int64(high).view(np.float64))


@inner
def kpis_of(model: Model, rig: Rig, solution: Solution, mec_fraction: float) -> Kpis:
    """Of the last solution, at one offload level."""
    shared_ms, all_served_ms = compute_ms(model, solution.delivery.connected, mec_fraction), 0.0
    for ru in range(model.n_rus):
        if rig.air.cells[ru].awake:
            all_served_ms += served_ms(model, rig.serving[ru], shared_ms)
    p95_ms = min(solution.tail_access_ms + shared_ms, model.timeout_ms)
    return price(model, solution.delivery, mec_fraction, p95_ms, all_served_ms)
