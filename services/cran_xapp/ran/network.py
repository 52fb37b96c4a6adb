"""The KPI kernel as Python calls it: users and a configuration in, KPIs out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from cran_xapp.ran.channel import Channel
from cran_xapp.ran.exact import kpis_of, new_rig, solve
from cran_xapp.ran.jit import entry
from cran_xapp.ran.links import Links, bands_of, join_tiles, new_demand
from cran_xapp.ran.model import CQI_LEVELS, Flags, Floats, Ints, PackedModel, Records, Singles, build_model
from cran_xapp.ran.radio import Mode, coordination, measure_sinr, total, weighted
from cran_xapp.ran.score import Kpis, goal_of, meets_sla, score
from cran_xapp.ran.service import compute_ms
from cran_xapp.ran.site import Config, Site

_RU_FIELDS = ("dl_load", "ul_load", "fronthaul_gbps", "fronthaul_utilisation", "connected", "dl_mbps")
_BY_RU = np.dtype([(name, np.float64) for name in _RU_FIELDS])
_BY_USER = np.dtype(
    [("group", np.int32), *((name, np.float64) for name in ("sinr", "rate_mbps", "latency_ms"))]
)
_NO_USERS = np.empty((0, 0), _BY_USER)


@dataclass(frozen=True, slots=True)
class Outcome:
    """Arrays have one value for each RU, in the site's order. Loads are not capped."""

    kpis: Kpis
    score: float
    sla_met: bool
    dl_load: Floats
    ul_load: Floats
    fronthaul_gbps: Floats
    fronthaul_utilisation: Floats
    connected: Floats
    dl_mbps: Floats


@dataclass(frozen=True, slots=True)
class UserDetail:
    """Arrays have one value for each user, but `jain`, which has one for each RU."""

    server: Ints  # -1 with no RU awake
    sinr_db: Floats
    cqi: Ints
    rate_mbps: Floats
    latency_ms: Floats
    jain: Floats


@entry
def _evaluate(
    packed: PackedModel,
    links: Links,
    awake: Flags,
    mode: Mode,
    mec_fraction: float,
    by_ru: Records,
    by_user: Records,
) -> tuple[float, ...]:
    model = packed[0]
    rig = new_rig(model, links, mode)
    solution = solve(model, rig, awake)
    for ru in range(model.n_rus):
        if awake[ru]:
            own, cell, serving = by_ru[ru], rig.air.cells[ru], rig.serving[ru]
            own.dl_load, own.ul_load, own.connected = cell.load, rig.ul_load[ru], total(serving.connected)
            own.fronthaul_gbps, own.fronthaul_utilisation = serving.fronthaul_gbps, serving.utilisation
            own.dl_mbps = mode.dl_demand_mbps * weighted(cell.dl, serving.share)
    shared_ms = compute_ms(model, solution.delivery.connected, mec_fraction)
    for tile in range(len(by_user)):
        measure_sinr(
            links, rig.air, rig.agenda, tile, np.float32(coordination(model, mode) * mode.far_activity)
        )
        for column, user in enumerate(by_user[tile]):
            user.group, user.sinr = rig.air.group[tile, column], rig.agenda.sinr[column]
            (ru, cqi), user.latency_ms, demand = (
                divmod(user.group, CQI_LEVELS),
                model.timeout_ms,
                links.demand[tile, column],
            )
            if cqi > 0:
                appetite = demand.dl / demand.users if demand.users > 0 else 1.0
                user.rate_mbps = mode.dl_demand_mbps * appetite * rig.serving[ru].share[cqi]
                user.latency_ms = min(rig.serving[ru].access_ms[cqi] + shared_ms, model.timeout_ms)
    return kpis_of(model, rig, solution, mec_fraction)[:]


def awake_flags(n_rus: int, asleep: frozenset[int]) -> Flags:
    awake = np.ones(n_rus, np.bool_)
    if asleep:
        awake[list(asleep)] = False
    return awake


def flagged(flags: Flags) -> frozenset[int]:
    return frozenset(flags.nonzero()[0].tolist())


class Network:
    """The model of one site."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.model = build_model(site)
        self.channel = Channel(site)
        self.goal = goal_of(site)
        self._corner_m: Floats = site.bounds_m[0][:, None]
        self._size_m: Floats = site.bounds_m[1][:, None] - self._corner_m

    def scatter_users(self, n_users: int, rng: np.random.Generator) -> Floats:
        """Uniform positions in metres, of shape (users, 2)."""
        # Drawn as two rows, since NumPy is slow along an axis of two.
        return (self._corner_m + self._size_m * rng.random((2, n_users))).T

    def draw_links(self, users_m: Floats, rng: np.random.Generator) -> Links:
        return self.links(self.channel.snr(users_m, self.channel.draw_shadowing_db(len(users_m), rng)))

    @cached_property
    def one_tile(self) -> Links:
        """Of users who hear every RU, in the order of `Channel`, and prefer the highest carrier."""
        n_rus, carriers = len(self.site.rus), range(len(self.site.carrier_list))
        listed = dict.fromkeys(reversed(carriers), n_rus)
        bands = bands_of(self.site, self.channel.order, np.ones((n_rus, 1), np.float32), listed)
        return join_tiles(n_rus, [bands], new_demand(np.ones((1, 1))), np.zeros(1, np.int32))

    def links(self, snr: Singles, weights: ArrayLike | None = None) -> Links:
        """From `Channel.snr`. Every user weighs 1 unless `weights` says otherwise."""
        n_users, tile = snr.shape[1], self.one_tile
        users = np.ones((1, n_users)) if weights is None else np.array(weights, float).reshape(1, n_users)
        far_snr, place = (
            np.zeros((len(tile.far_snr), n_users), np.float32),
            np.arange(n_users, dtype=np.int32),
        )
        return Links(tile.tiling, np.ascontiguousarray(snr), far_snr, new_demand(users), tile.cost, place)

    def links_from_dbm(self, rx_dbm: ArrayLike, weights: ArrayLike | None = None) -> Links:
        """From received powers of shape (users, RUs), in the site's order."""
        snr_db = (np.reshape(rx_dbm, (-1, len(self.site.rus))) - self.channel.noise_dbm).T[self.channel.order]
        return self.links((10 ** (snr_db / 10)).astype(np.float32), weights)

    def mode(self, config: Config, demand_scale: float = 1.0) -> Mode:
        """The RUs that a tile does not list are too far to matter, and are taken as idle."""
        traffic, far_activity = self.site.traffic, float(self.site.radio.idle_activity)
        dl_mbps = float(traffic.demand_mbps * demand_scale)
        ul_mbps = dl_mbps * traffic.uplink_share
        return Mode(config.split == "7.2", float(config.tdd_dl), dl_mbps, ul_mbps, far_activity)

    def evaluate(self, links: Links, config: Config, demand_scale: float = 1.0) -> Outcome:
        by_ru = np.zeros(len(self.site.rus), _BY_RU)
        kpis = self._run(links, config, demand_scale, by_ru, _NO_USERS)
        return Outcome(
            kpis, score(kpis, self.goal), meets_sla(kpis, self.goal), *(by_ru[k] for k in _RU_FIELDS)
        )

    def user_detail(self, links: Links, config: Config, demand_scale: float = 1.0) -> UserDetail:
        n_rus, by_user = len(self.site.rus), np.zeros(links.demand.shape, _BY_USER)
        self._run(links, config, demand_scale, np.zeros(n_rus, _BY_RU), by_user)
        users, weight = by_user.ravel()[links.place], links.demand["users"].ravel()[links.place]
        server, cqi = np.divmod(users["group"], CQI_LEVELS)
        on = cqi > 0
        peak = self.model[0]["dl_mbps"][self.site.carrier_of[server[on]], cqi[on]]
        count, sums, squares = (np.bincount(server[on], weight[on] * peak**k, n_rus) for k in range(3))
        jain = np.divide(sums**2, count * squares, out=np.ones(n_rus), where=count * squares > 0)
        with np.errstate(divide="ignore"):
            sinr_db = 10 * np.log10(users["sinr"])
        server[server == n_rus] = -1
        return UserDetail(server, sinr_db, cqi, users["rate_mbps"], users["latency_ms"], jain)

    def _run(
        self, links: Links, config: Config, demand_scale: float, by_ru: Records, by_user: Records
    ) -> Kpis:
        awake, mode = awake_flags(len(self.site.rus), config.asleep), self.mode(config, demand_scale)
        return Kpis(*_evaluate(self.model, links, awake, mode, float(config.mec_fraction), by_ru, by_user))
