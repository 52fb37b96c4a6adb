"""The kernel's radio half: association, SINR, CQI and the load that they settle at (equations 1 and 2).

Users come in tiles, and a tile lists the RUs that it hears. The simulator has one tile that hears every
RU. The twin of a large site has many, so that switching one RU revisits only the tiles around it.
"""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.model import CQI_LEVELS, Flags, Floats, Ints, Model, Singles

# The load map is monotone over finitely many CQIs, so from zero it ends long before this.
EXACT_ROUNDS = 10_000


class Links(NamedTuple):
    snr: Singles  # (tiles, heard RUs, users): received power over noise
    ru: Ints  # (tiles, heard RUs): which RUs those are, from the smallest id up
    reach: Singles  # (tiles, heard RUs): how much each matters to the tile, up to 1
    far_snr: Singles  # (tiles, users): the sum over the RUs that the tile does not list
    weight: Floats  # (tiles, users)


class Mode(NamedTuple):
    """What the radio runs under, apart from which RUs are awake."""

    split72: bool
    tdd_dl: float
    dl_demand_mbps: float
    ul_demand_mbps: float
    far_activity: float


class Radio(NamedTuple):
    """The state of the air. A user's group is `16 * serving RU + CQI`; RU number N stands for none."""

    awake: Flags  # (RUs,)
    load: Floats  # (RUs,)
    coupling: Singles  # (RUs,): the interference weight that the tiles last saw
    users: Floats  # (16 * (RUs + 1),): the weight in each group
    server: Ints  # (tiles, users)
    signal: Singles  # (tiles, users)
    group: Ints  # (tiles, users)
    touched: Flags  # (tiles,): revisited since the flag was cleared
    handed_over: Flags  # (tiles,), scratch
    change: Singles  # (RUs,), scratch: how far each RU's interference weight has just moved
    sinr: Singles  # (users,), of the tile visited last
    regroup: Ints  # (users,), scratch
    movers: Ints  # (users,), scratch
    airtime: Floats  # (16,): one user's downlink load, by CQI


@allocating
def new_radio(model: Model, links: Links) -> Radio:
    """Every RU asleep and nobody served."""
    n_rus, (tiles, width) = model.n_rus, links.weight.shape
    radio = Radio(
        np.empty(n_rus, np.bool_),
        np.empty(n_rus, np.float64),
        np.empty(n_rus, np.float32),
        np.empty(CQI_LEVELS * (n_rus + 1), np.float64),
        np.empty((tiles, width), np.int32),
        np.empty((tiles, width), np.float32),
        np.empty((tiles, width), np.int32),
        np.empty(tiles, np.bool_),
        np.empty(tiles, np.bool_),
        np.empty(n_rus, np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.int32),
        np.empty(width, np.int32),
        np.empty(CQI_LEVELS, np.float64),
    )
    clear(model, links, radio)
    return radio


@inner
def clear(model: Model, links: Links, radio: Radio) -> None:
    n_rus = model.n_rus
    for ru in range(n_rus):
        radio.awake[ru], radio.load[ru], radio.coupling[ru] = False, 0.0, 0.0
    for group in range(len(radio.users)):
        radio.users[group] = 0.0
    total = 0.0
    for tile in range(len(links.weight)):
        radio.touched[tile] = False
        for user in range(links.weight.shape[1]):
            radio.server[tile, user], radio.signal[tile, user] = n_rus, 0.0
            radio.group[tile, user] = CQI_LEVELS * n_rus
            total += links.weight[tile, user]
    radio.users[CQI_LEVELS * n_rus] = total


@inner
def activity(model: Model, load: float) -> float:
    return float(model.idle_activity + (1 - model.idle_activity) * min(load, 1.0))


@inner
def airtime(model: Model, demand_mbps: float, peak_mbps: float) -> float:
    """The share of a cell that one user takes."""
    return float(min(demand_mbps / peak_mbps, model.max_user_share))


@inner
def set_airtime(model: Model, radio: Radio, mode: Mode) -> None:
    for cqi in range(CQI_LEVELS):
        radio.airtime[cqi] = airtime(model, mode.dl_demand_mbps, model.dl_mbps[cqi] * mode.tdd_dl)


@inner
def cell_sum(users: Floats, ru: int, per_user: Floats) -> float:
    """The sum over an RU's users of a value that depends on CQI alone."""
    total, first = 0.0, np.uint64(CQI_LEVELS * ru)
    for cqi in range(CQI_LEVELS):
        total += users[first + np.uint64(cqi)] * per_user[cqi]
    return max(total, 0.0)


@inner
def _hears_change(links: Links, radio: Radio, tile: int, tolerance: float) -> bool:
    heard, reach, limit = links.ru[tile], links.reach[tile], np.float32(tolerance)
    loud = False
    for slot in range(len(heard)):
        loud |= radio.change[np.uint32(heard[slot])] * reach[slot] > limit
    return loud


@inner
def _loses_or_gains_users(links: Links, radio: Radio, tile: int) -> bool:
    """Whether an RU that has just switched is, or was, the strongest for any user of the tile."""
    signal, moves = radio.signal[tile], False
    for slot in range(links.ru.shape[1]):
        if radio.change[np.uint32(links.ru[tile, slot])] > 0 and not moves:
            snr = links.snr[tile, slot]
            for user in range(len(signal)):
                moves |= snr[user] >= signal[user]
    return moves


@inner
def _associate(model: Model, links: Links, radio: Radio, tile: int) -> None:
    """The strongest awake RU serves; of equals, the first."""
    server, signal = radio.server[tile], radio.signal[tile]
    nobody = np.int32(model.n_rus)
    for user in range(len(server)):
        server[user], signal[user] = nobody, -1.0
    for slot in range(links.ru.shape[1]):
        ru, snr = links.ru[tile, slot], links.snr[tile, slot]
        if radio.awake[ru]:
            for user in range(len(server)):
                best, holder, heard = signal[user], server[user], snr[user]
                server[user] = ru if heard > best else holder
                signal[user] = max(best, heard)


@inner
def _measure_sinr(links: Links, radio: Radio, tile: int, far_coupling: np.float32) -> None:
    """Equation 1, in units of the noise power."""
    sinr, server, signal, far_snr = radio.sinr, radio.server[tile], radio.signal[tile], links.far_snr[tile]
    for user in range(len(sinr)):
        sinr[user] = np.float32(1) + far_coupling * far_snr[user]
    for slot in range(links.ru.shape[1]):
        ru, snr = links.ru[tile, slot], links.snr[tile, slot]
        coupling = radio.coupling[ru]
        if coupling > 0:
            for user in range(len(sinr)):
                sinr[user] += snr[user] * (np.float32(0) if server[user] == ru else coupling)
    for user in range(len(sinr)):
        sinr[user] = signal[user] / sinr[user]


@inner
def _grade(model: Model, links: Links, radio: Radio, tile: int) -> None:
    """Gives each user a CQI, and moves the weight of those whose group has changed."""
    sinr, regroup, server, group = radio.sinr, radio.regroup, radio.server[tile], radio.group[tile]
    thresholds, weight, users = model.cqi_sinr, links.weight[tile], radio.users
    for user in range(len(sinr)):
        value, new = sinr[user], np.int32(CQI_LEVELS * server[user])
        for level in range(CQI_LEVELS - 1):
            new = np.int32(new + (value >= thresholds[level]))
        regroup[user] = new
    # Listing the movers first keeps an unpredictable branch out of the loop.
    movers, count = radio.movers, np.uint64(0)
    for user in range(len(sinr)):
        movers[count] = user
        count += np.uint64(regroup[user] != group[user])
    for at in range(count):
        mover = np.uint32(movers[at])
        users[np.uint32(group[mover])] -= weight[mover]
        users[np.uint32(regroup[mover])] += weight[mover]
        group[mover] = regroup[mover]


@inner
def listen(model: Model, links: Links, radio: Radio, awake: Flags, mode: Mode, tolerance: float) -> bool:
    """One round: serves and grades users under `radio.load`. False if no RU's interference has changed."""
    switched = False
    for ru in range(model.n_rus):
        radio.change[ru] = awake[ru] != radio.awake[ru]
        switched |= awake[ru] != radio.awake[ru]
        radio.awake[ru] = awake[ru]
    for tile in range(len(links.ru)):
        radio.handed_over[tile] = switched and _loses_or_gains_users(links, radio, tile)
    coordination = model.split72_interference if mode.split72 else 1.0
    moved = switched
    for ru in range(model.n_rus):
        coupling = np.float32(coordination * activity(model, radio.load[ru]) if awake[ru] else 0.0)
        if radio.change[ru] > 0 or abs(coupling - radio.coupling[ru]) > tolerance:
            radio.change[ru], radio.coupling[ru], moved = abs(coupling - radio.coupling[ru]), coupling, True
    if moved:
        for tile in range(len(links.ru)):
            if radio.handed_over[tile]:
                _associate(model, links, radio, tile)
            if radio.handed_over[tile] or _hears_change(links, radio, tile, tolerance / 2):
                _measure_sinr(links, radio, tile, np.float32(coordination * mode.far_activity))
                _grade(model, links, radio, tile)
                radio.touched[tile] = True
    return moved


@inner
def settle(
    model: Model, links: Links, radio: Radio, awake: Flags, mode: Mode, tolerance: float, rounds: int
) -> None:
    """Iterates load and interference until no RU's interference weight moves by more than `tolerance`."""
    set_airtime(model, radio, mode)
    for _ in range(rounds):
        _update_load(model, radio)
        if not listen(model, links, radio, awake, mode, tolerance):
            return
    _update_load(model, radio)


@inner
def _update_load(model: Model, radio: Radio) -> None:
    for ru in range(model.n_rus):
        radio.load[ru] = cell_sum(radio.users, ru, radio.airtime) if radio.awake[ru] else 0.0


@inner
def copy_radio(source: Radio, target: Radio, tiles: Flags) -> None:
    """Makes `target` equal `source`, given that only the flagged tiles differ. Clears the flags."""
    for ru in range(len(source.awake)):
        target.awake[ru], target.load[ru] = source.awake[ru], source.load[ru]
        target.coupling[ru] = source.coupling[ru]
    for group in range(len(source.users)):
        target.users[group] = source.users[group]
    for tile in range(len(tiles)):
        if tiles[tile]:
            for user in range(source.server.shape[1]):
                target.server[tile, user] = source.server[tile, user]
            for user in range(source.server.shape[1]):
                target.signal[tile, user] = source.signal[tile, user]
            for user in range(source.server.shape[1]):
                target.group[tile, user] = source.group[tile, user]
            tiles[tile] = False
