"""The KPI kernel as Python calls it: users and a configuration in, KPIs out."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cran_xapp.ran.channel import Channel
from cran_xapp.ran.jit import entry, inner
from cran_xapp.ran.model import CQI_LEVELS, Flags, Floats, Ints, Model, PackedModel, Singles, build_model
from cran_xapp.ran.radio import EXACT_ROUNDS, Links, Mode, Radio, clear, new_radio, settle
from cran_xapp.ran.score import Kpis, goal_of, meets_sla, score
from cran_xapp.ran.service import Ledger, Service, compute_ms, new_ledger, open_ledger, price, serve
from cran_xapp.ran.site import Config, Site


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


@dataclass(frozen=True, slots=True)
class UserDetail:
    """Arrays have one value for each user, but `jain`, which has one for each RU."""

    server: Ints  # -1 with no RU awake
    sinr_db: Floats
    cqi: Ints
    rate_mbps: Floats
    latency_ms: Floats
    jain: Floats


@inner
def solve(model: Model, links: Links, radio: Radio, ledger: Ledger, awake: Flags, mode: Mode) -> Service:
    """The exact model: the least fixed point of the loads, and the service that it gives."""
    clear(model, links, radio)
    settle(model, links, radio, awake, mode, 0.0, EXACT_ROUNDS)
    open_ledger(model, radio, mode, ledger)
    return serve(model, radio, mode, ledger)


@entry
def _evaluate(
    packed: PackedModel,
    links: Links,
    awake: Flags,
    mode: Mode,
    mec_fraction: float,
    by_ru: Floats,
    by_user: Floats,
) -> tuple[float, ...]:
    model = packed[0]
    radio, ledger = new_radio(model, links), new_ledger(model)
    service = solve(model, links, radio, ledger, awake, mode)
    row, n_rows = np.empty(model.n_rus + 1, np.int64), 0
    for ru in range(model.n_rus):
        connected = 0.0
        if awake[ru]:
            row[ru], n_rows = CQI_LEVELS * n_rows, n_rows + 1
            for cqi in range(CQI_LEVELS):
                connected += ledger.weight[row[ru] + cqi]
        by_ru[0, ru], by_ru[1, ru] = ledger.dl_load[ru], ledger.ul_load[ru]
        by_ru[2, ru] = ledger.fronthaul_gbps[ru]
        by_ru[3, ru] = ledger.fronthaul_gbps[ru] / model.fronthaul_gbps[ru]
        by_ru[4, ru] = max(connected, 0.0)
    shared_ms = compute_ms(model, service.connected, mec_fraction)
    for user in range(by_user.shape[1]):
        ru, cqi = divmod(radio.group[0, user], CQI_LEVELS)
        by_user[0, user], by_user[1, user] = (ru, radio.sinr[user]) if n_rows else (-1, 0.0)
        by_user[2, user], by_user[3, user], by_user[4, user] = cqi, 0.0, model.timeout_ms
        if cqi > 0:
            by_user[3, user] = mode.dl_demand_mbps * ledger.share[row[ru] + cqi]
            by_user[4, user] = min(ledger.access_ms[row[ru] + cqi] + shared_ms, model.timeout_ms)
    return price(model, ledger, service, mec_fraction)[:]


@lru_cache(maxsize=4096)
def awake_flags(n_rus: int, asleep: frozenset[int]) -> Flags:
    """The result is shared between callers: do not write to it."""
    awake = np.ones(n_rus, np.bool_)
    awake[list(asleep)] = False
    return awake


_NO_USERS = np.empty((5, 0))


class Network:
    """The model of one site."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.model = build_model(site)
        self.channel = Channel(site)
        self.goal = goal_of(site)
        self._corner_m: Floats = site.bounds_m[0][:, None]
        self._size_m: Floats = site.bounds_m[1][:, None] - self._corner_m
        self._heard = np.array([site.id_order], np.int32)
        self._reach = np.ones(self._heard.shape, np.float32)

    def scatter_users(self, n_users: int, rng: np.random.Generator) -> Floats:
        """Uniform positions in metres, of shape (users, 2)."""
        # Drawn as two rows, since NumPy is slow along an axis of two.
        return (self._corner_m + self._size_m * rng.random((2, n_users))).T

    def draw_links(self, users_m: Floats, rng: np.random.Generator) -> Links:
        return self.links(self.channel.snr(users_m, self.channel.draw_shadowing_db(len(users_m), rng)))

    def links(self, snr: Singles, weights: ArrayLike | None = None) -> Links:
        """From `Channel.snr`. Every user weighs 1 unless `weights` says otherwise."""
        shape = (1, snr.shape[1])
        weight = np.ones(shape) if weights is None else np.array(weights, float).reshape(shape)
        return Links(
            np.ascontiguousarray(snr)[None], self._heard, self._reach, np.zeros(shape, np.float32), weight
        )

    def links_from_dbm(self, rx_dbm: ArrayLike, weights: ArrayLike | None = None) -> Links:
        """From received powers of shape (users, RUs), in the site's order."""
        snr_db = np.reshape(rx_dbm, (-1, len(self.site.rus))).T[self._heard[0]] - self.channel.noise_dbm
        return self.links((10 ** (snr_db / 10)).astype(np.float32), weights)

    def mode(self, config: Config, demand_scale: float = 1.0) -> Mode:
        traffic = self.site.traffic
        dl_mbps = float(traffic.demand_mbps * demand_scale)
        return Mode(config.split == "7.2", float(config.tdd_dl), dl_mbps, dl_mbps * traffic.uplink_share, 0.0)

    def evaluate(self, links: Links, config: Config, demand_scale: float = 1.0) -> Outcome:
        by_ru = np.empty((5, len(self.site.rus)))
        kpis = self._run(links, config, demand_scale, by_ru, _NO_USERS)
        return Outcome(kpis, score(kpis, self.goal), meets_sla(kpis, self.goal), *by_ru)

    def user_detail(self, links: Links, config: Config, demand_scale: float = 1.0) -> UserDetail:
        n_rus, weight = len(self.site.rus), links.weight[0]
        by_user = np.empty((5, len(weight)))
        self._run(links, config, demand_scale, np.empty((5, n_rus)), by_user)
        server, cqi = by_user[0].astype(np.int32), by_user[2].astype(np.int32)
        on = cqi > 0
        peak = self.model[0]["dl_mbps"][cqi[on]]
        count, total, squares = (np.bincount(server[on], weight[on] * peak**k, n_rus) for k in range(3))
        jain = np.divide(total**2, count * squares, out=np.ones(n_rus), where=count * squares > 0)
        with np.errstate(divide="ignore"):
            sinr_db = 10 * np.log10(by_user[1])
        return UserDetail(server, sinr_db, cqi, by_user[3], by_user[4], jain)

    def _run(self, links: Links, config: Config, demand_scale: float, by_ru: Floats, by_user: Floats) -> Kpis:
        awake, mode = awake_flags(len(self.site.rus), config.asleep), self.mode(config, demand_scale)
        return Kpis(*_evaluate(self.model, links, awake, mode, float(config.mec_fraction), by_ru, by_user))
