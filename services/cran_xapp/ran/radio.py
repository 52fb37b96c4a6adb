"""The kernel's radio half: association, SINR, CQI and the load that they settle at (equations 1 and 2).

It revisits only what a change reaches, so switching one RU costs the same in a village and in a city.
"""

from typing import NamedTuple

import numpy as np

from cran_xapp.ran.jit import allocating, inner
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import CQI_LEVELS, Flags, Floats, Index, Ints, Model, Record, Records, Singles
from cran_xapp.ran.worklist import Worklist, empty, members, new_worklist, push

# The load map is monotone over finitely many CQIs, so from zero it ends long before this.
EXACT_ROUNDS = 10_000

# An RU's state, with the sums of `links.DEMAND` over its users by CQI.
CELL = np.dtype(
    [
        *((name, np.float64, CQI_LEVELS) for name in ("users", "dl", "ul")),
        ("exposed", np.float64),
        ("load", np.float64),
        ("coupling", np.float32),  # the interference weight that the tiles last saw
        ("awake", np.bool_),
    ],
    align=True,
)
# What one typical user takes and gets on a carrier, by CQI. Its reach is the share of its demand that it
# gets in a cell with room.
_BY_CQI = ("dl_airtime", "ul_airtime", "dl_reach", "ul_reach", "dl_burst_ms", "ul_burst_ms")
RATES = np.dtype([(name, np.float64, CQI_LEVELS) for name in _BY_CQI])


class Mode(NamedTuple):
    """What the radio runs under, apart from which RUs are awake."""

    split72: bool
    tdd_dl: float
    dl_demand_mbps: float
    ul_demand_mbps: float
    far_activity: float


class Air(NamedTuple):
    """The state of the radio. A user's group is `16 * serving RU + CQI`; RU number N stands for none."""

    cells: Records  # (RUs + 1,) of `CELL`
    rates: Records  # (carriers,) of `RATES`
    server: Ints  # (tiles, columns), as are the next three
    signal: Singles
    band: Ints
    group: Ints
    in_use: Flags  # (bands,): some user of the tile is on it


class Agenda(NamedTuple):
    """What is still to be brought up to date, and what has changed since the lists were last emptied."""

    stale_rus: Worklist
    stale_tiles: Worklist
    handovers: Flags  # (tiles,)
    touched_rus: Worklist
    touched_tiles: Worklist
    sinr: Singles  # (columns,), of the tile visited last
    power: Singles  # (columns,), scratch, as are the next two
    choice: Ints
    movers: Ints


@allocating
def new_air(model: Model, links: Links) -> Air:
    """It holds nothing until `reset` or `copy_air`."""
    shape = links.demand.shape
    return Air(
        np.empty(model.n_rus + 1, CELL),
        np.empty(model.n_carriers, RATES),
        np.empty(shape, np.int32),
        np.empty(shape, np.float32),
        np.empty(shape, np.int32),
        np.empty(shape, np.int32),
        np.empty(len(links.far_snr), np.bool_),
    )


@allocating
def new_agenda(model: Model, links: Links) -> Agenda:
    n_tiles, width = links.demand.shape
    return Agenda(
        new_worklist(model.n_rus + 1),
        new_worklist(n_tiles),
        np.zeros(n_tiles, np.bool_),
        new_worklist(model.n_rus + 1),
        new_worklist(n_tiles),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.int32),
        np.empty(width, np.int32),
    )


@inner
def _add(cell: Record, cqi: Index, demand: Record, sign: float) -> None:
    cell.users[cqi] += sign * demand.users
    cell.dl[cqi] += sign * demand.dl
    cell.ul[cqi] += sign * demand.ul
    cell.exposed += sign * demand.exposed


@inner
def recount(links: Links, air: Air) -> None:
    """Sums the users of each group afresh."""
    for cell in air.cells:
        cell.exposed = 0.0
        for cqi in range(CQI_LEVELS):
            cell.users[cqi] = cell.dl[cqi] = cell.ul[cqi] = 0.0
    for tile in range(len(air.group)):
        for user in range(air.group.shape[1]):
            group = np.uint32(air.group[tile, user])
            _add(air.cells[group >> 4], group & 15, links.demand[tile, user], 1.0)


@inner
def reset(model: Model, links: Links, air: Air, agenda: Agenda, awake: Flags, mode: Mode) -> None:
    """These RUs awake with no load, and every user still to be served."""
    for ru in range(model.n_rus + 1):
        cell = air.cells[ru]
        cell.awake, cell.load, cell.coupling = ru < model.n_rus and awake[ru], 0.0, 0.0
    for tile in range(len(air.group)):
        agenda.handovers[tile] = True
        push(agenda.stale_tiles, tile)
        for user in range(air.group.shape[1]):
            air.group[tile, user] = CQI_LEVELS * model.n_rus
    for band in range(len(air.in_use)):
        air.in_use[band] = False
    recount(links, air)
    set_mode(model, air, agenda, mode)


@inner
def dl_share(model: Model, carrier: int, mode: Mode) -> float:
    """Of the time. An FDD carrier has all of it in each direction."""
    return 1.0 if model.fdd[carrier] else mode.tdd_dl


@inner
def set_mode(model: Model, air: Air, agenda: Agenda, mode: Mode) -> None:
    """Equation 2. No user gets more than `max_user_share` of a cell."""
    for carrier in range(model.n_carriers):
        rates, most = air.rates[carrier], model.max_user_share
        ul_share = 1.0 if model.fdd[carrier] else 1 - mode.tdd_dl
        for cqi in range(CQI_LEVELS):
            dl_mbps = model.dl_mbps[carrier, cqi] * dl_share(model, carrier, mode)
            ul_mbps = model.ul_mbps[carrier, cqi] * ul_share
            rates.dl_airtime[cqi] = min(mode.dl_demand_mbps / dl_mbps, most)
            rates.ul_airtime[cqi] = min(mode.ul_demand_mbps / ul_mbps, most)
            rates.dl_reach[cqi] = min(1.0, most * dl_mbps / mode.dl_demand_mbps)
            rates.ul_reach[cqi] = min(1.0, most * ul_mbps / mode.ul_demand_mbps)
            rates.dl_burst_ms[cqi] = model.burst_kbit / dl_mbps
            rates.ul_burst_ms[cqi] = model.uplink_share * model.burst_kbit / ul_mbps
    for ru in range(model.n_rus):
        push(agenda.stale_rus, ru)


@inner
def activity(model: Model, load: float) -> float:
    return float(model.idle_activity + (1 - model.idle_activity) * min(load, 1.0))


@inner
def total(by_cqi: Floats) -> float:
    found = 0.0
    for cqi in range(CQI_LEVELS):
        found += by_cqi[cqi]
    return max(found, 0.0)


@inner
def weighted(by_cqi: Floats, each: Floats) -> float:
    """The sum over a cell's users of a value that depends on CQI alone."""
    found = 0.0
    for cqi in range(CQI_LEVELS):
        found += by_cqi[cqi] * each[cqi]
    return max(found, 0.0)


@inner
def switch(model: Model, links: Links, air: Air, agenda: Agenda, ru: Index) -> None:
    """Wakes an RU or puts it to sleep. `settle` then finds what follows."""
    tiling, cell = links.tiling, air.cells[ru]
    cell.awake = not cell.awake
    push(agenda.stale_rus, ru)
    for at in tiling.by_ru[tiling.first_by_ru[ru] : tiling.first_by_ru[ru + 1]]:
        slot = tiling.slots[at]
        snr, signal, band, server = (
            links.snr[at],
            air.signal[slot.tile],
            air.band[slot.tile],
            air.server[slot.tile],
        )
        moves = False
        if cell.awake:
            reach = model.reach_snr[model.carrier[ru]]
            for user in range(len(snr)):
                # Only an RU that is stronger, or in reach on another band, can win a user.
                moves |= (snr[user] >= signal[user]) | ((snr[user] >= reach) & (band[user] != slot.band))
        else:
            for user in range(len(snr)):
                moves |= server[user] == ru
        if moves:
            agenda.handovers[slot.tile] = True
            push(agenda.stale_tiles, slot.tile)


@inner
def _associate(model: Model, links: Links, air: Air, agenda: Agenda, tile: int) -> None:
    """A user takes the strongest awake RU of the first band that is in reach; with none, the strongest RU."""
    server, signal, own_band = air.server[tile], air.signal[tile], air.band[tile]
    best, best_ru, settled = agenda.power, agenda.choice, agenda.movers
    nobody, bands = (
        np.int32(model.n_rus),
        range(links.tiling.first_band[tile], links.tiling.first_band[tile + 1]),
    )
    for user in range(len(server)):
        server[user], signal[user], own_band[user], settled[user] = nobody, -1.0, len(air.in_use), 0
    for at in bands:
        band = links.tiling.bands[at]
        for user in range(len(server)):
            best[user], best_ru[user] = -1.0, nobody
        for slot in range(band.first_slot, band.end_slot):
            ru, snr = links.tiling.slots[slot].ru, links.snr[slot]
            if air.cells[ru].awake:
                for user in range(len(server)):
                    held, holder, heard = best[user], best_ru[user], snr[user]
                    best_ru[user] = ru if heard > held else holder
                    best[user] = max(held, heard)
        reach, n_settled = model.reach_snr[band.carrier], 0
        for user in range(len(server)):
            offer, offer_ru, held, holder, held_band = (
                best[user],
                best_ru[user],
                signal[user],
                server[user],
                own_band[user],
            )
            takes = (settled[user] == 0) & ((offer >= reach) | (offer > held))
            signal[user], server[user] = offer if takes else held, offer_ru if takes else holder
            own_band[user] = np.int32(at) if takes else held_band
            settled[user] |= offer >= reach
            n_settled += settled[user]
        if n_settled == len(server):
            break
    for at in bands:
        used = False
        for user in range(len(server)):
            used |= own_band[user] == at
        air.in_use[at] = used


@inner
def measure_sinr(links: Links, air: Air, agenda: Agenda, tile: int, far_coupling: np.float32) -> None:
    """Equation 1, in units of the noise power. Only the RUs of a user's own carrier interfere."""
    sinr, noise, server, signal, own_band = (
        agenda.sinr,
        agenda.power,
        air.server[tile],
        air.signal[tile],
        air.band[tile],
    )
    for user in range(len(sinr)):
        sinr[user] = 0.0
    for at in range(links.tiling.first_band[tile], links.tiling.first_band[tile + 1]):
        if not air.in_use[at]:
            continue
        band, far_snr = links.tiling.bands[at], links.far_snr[at]
        for user in range(len(sinr)):
            noise[user] = np.float32(1) + far_coupling * far_snr[user]
        for slot in range(band.first_slot, band.end_slot):
            ru, snr = links.tiling.slots[slot].ru, links.snr[slot]
            coupling = air.cells[ru].coupling
            if coupling > 0:
                for user in range(len(sinr)):
                    noise[user] += snr[user] * (np.float32(0) if server[user] == ru else coupling)
        for user in range(len(sinr)):
            sinr[user] += signal[user] / noise[user] * np.float32(own_band[user] == at)


@inner
def _grade(model: Model, links: Links, air: Air, agenda: Agenda, tile: int) -> None:
    """Gives each user a CQI, and moves the demand of those whose group has changed."""
    sinr, regroup, server, group = agenda.sinr, agenda.choice, air.server[tile], air.group[tile]
    thresholds, demand = model.cqi_sinr, links.demand[tile]
    for user in range(len(sinr)):
        value, new = sinr[user], np.int32(CQI_LEVELS * server[user])
        for level in range(CQI_LEVELS - 1):
            new = np.int32(new + (value >= thresholds[level]))
        regroup[user] = new
    # Listing the movers first keeps an unpredictable branch out of the loop.
    movers, count = agenda.movers, np.uint64(0)
    for user in range(len(sinr)):
        movers[count] = user
        count += np.uint64(regroup[user] != group[user])
    for at in range(count):
        mover = np.uint32(movers[at])
        old, now = np.uint32(group[mover]), np.uint32(regroup[mover])
        _add(air.cells[old >> 4], old & 15, demand[mover], -1.0)
        _add(air.cells[now >> 4], now & 15, demand[mover], 1.0)
        push(agenda.stale_rus, old >> 4)
        push(agenda.stale_rus, now >> 4)
        group[mover] = regroup[mover]


@inner
def coordination(model: Model, mode: Mode) -> float:
    return float(model.split72_interference if mode.split72 else 1.0)


@inner
def listen(model: Model, links: Links, air: Air, agenda: Agenda, mode: Mode, tolerance: float) -> bool:
    """One round: serves and grades the users whom the stale RUs' loads reach. False if there are none."""
    tiling = links.tiling
    for ru in members(agenda.stale_rus):
        push(agenda.touched_rus, ru)
        cell = air.cells[ru]
        coupling = np.float32(coordination(model, mode) * activity(model, cell.load) if cell.awake else 0.0)
        change = abs(coupling - cell.coupling)
        if change > tolerance or (change > 0 and coupling * cell.coupling == 0):
            cell.coupling = coupling
            for at in tiling.by_ru[tiling.first_by_ru[ru] : tiling.first_by_ru[ru + 1]]:
                slot = tiling.slots[at]
                if air.in_use[slot.band] and change * slot.sway >= tolerance / 2:
                    push(agenda.stale_tiles, slot.tile)
    empty(agenda.stale_rus)
    tiles = members(agenda.stale_tiles)
    for tile in tiles:
        if agenda.handovers[tile]:
            agenda.handovers[tile] = False
            _associate(model, links, air, agenda, tile)
        measure_sinr(links, air, agenda, tile, np.float32(coordination(model, mode) * mode.far_activity))
        _grade(model, links, air, agenda, tile)
        push(agenda.touched_tiles, tile)
    empty(agenda.stale_tiles)
    return len(tiles) > 0


@inner
def settle(
    model: Model, links: Links, air: Air, agenda: Agenda, mode: Mode, tolerance: float, rounds: int
) -> None:
    """Iterates load and interference until no RU's interference weight moves by more than `tolerance`."""
    for left in range(rounds, -1, -1):
        for ru in members(agenda.stale_rus):
            push(agenda.touched_rus, ru)
            cell = air.cells[ru]
            cell.load = 0.0
            if cell.awake:
                cell.load = links.cost[ru] * weighted(cell.dl, air.rates[model.carrier[ru]].dl_airtime)
        if left == 0 or not listen(model, links, air, agenda, mode, tolerance):
            break
    empty(agenda.stale_rus)


@inner
def copy_air(links: Links, source: Air, target: Air, agenda: Agenda) -> None:
    """Makes `target` equal `source`, given that only the touched RUs and tiles differ, and forgets those."""
    for carrier in range(len(source.rates)):
        target.rates[carrier] = source.rates[carrier]
    for ru in members(agenda.touched_rus):
        target.cells[ru] = source.cells[ru]
    for tile in members(agenda.touched_tiles):
        _copy(source.server[tile], target.server[tile])
        _copy(source.signal[tile], target.signal[tile])
        _copy(source.band[tile], target.band[tile])
        _copy(source.group[tile], target.group[tile])
        for band in range(links.tiling.first_band[tile], links.tiling.first_band[tile + 1]):
            target.in_use[band] = source.in_use[band]
    empty(agenda.touched_rus)
    empty(agenda.touched_tiles)


@inner
def touch_all(air: Air, agenda: Agenda) -> None:
    for ru in range(len(air.cells)):
        push(agenda.touched_rus, ru)
    for tile in range(len(air.group)):
        push(agenda.touched_tiles, tile)


@inner
def _copy(source: Ints | Singles, target: Ints | Singles) -> None:
    for at in range(len(source)):
        target[at] = source[at]
