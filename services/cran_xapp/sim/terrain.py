"""The true radio: where users can stand, and what they receive there."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import ndtr

from cran_xapp.ran.gains import Gains
from cran_xapp.ran.links import Links, bands_of, join_tiles, new_demand
from cran_xapp.ran.model import Floats, Singles
from cran_xapp.ran.network import Network
from cran_xapp.sim.scenario import Scenario

# Up to this size every user hears every RU. A larger site's users hear those around them.
DENSE_RUS = 256
HEARD_PER_CARRIER = 32
APPETITE_DEVIATION = 0.6  # of the log of a user's demand


class HabitRanges(NamedTuple):
    with_highest: tuple[float, float]  # the share of devices that have the highest carrier
    kept_low: tuple[float, float]  # the share of users that the network keeps on the lowest
    airtime: tuple[float, float]  # what a carrier needs, over what its peak rates say


USUAL_HABITS = HabitRanges((0.5, 0.85), (0.05, 0.25), (0.55, 0.95))
WIDE_HABITS = HabitRanges((0.25, 0.95), (0.0, 0.45), (0.4, 1.3))


class Terrain(Protocol):
    """A user has a position, and a column of normally distributed traits that last while it stands still."""

    def scatter(self, n_users: int, rng: np.random.Generator) -> Floats: ...

    def draw_traits(self, n_users: int, rng: np.random.Generator) -> Singles: ...

    def links(self, users_m: Floats, traits: Singles) -> Links: ...

    def areas(self, rng: np.random.Generator) -> list[Floats]:
        """For each RU, some positions that are its own."""


class OpenGround:
    """The paper's: users stand anywhere, and their traits are the shadowing of each link."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.scatter, self.draw_traits = network.scatter_users, network.channel.draw_shadowing_db

    def links(self, users_m: Floats, traits: Singles) -> Links:
        return self._network.links(self._network.channel.snr(users_m, traits))

    def areas(self, rng: np.random.Generator) -> list[Floats]:
        site = self._network.site
        spots_m = self.scatter(4096 * (8 + len(site.rus) // 4), rng)
        masts_m, mast_of = np.unique(site.positions_m, axis=0, return_inverse=True)
        _, nearest = KDTree(masts_m).query(spots_m)
        return [np.vstack([spots_m[nearest == mast], masts_m[mast]]) for mast in mast_of.ravel()]


class MappedGround:
    """Users stand at the points of a gains table, and differ in their devices and in their demand.

    Each seed draws what no inventory says: how many devices have the highest carrier, how many users the
    network keeps on the lowest, and how much airtime each carrier really needs, as MIMO is not modelled.
    """

    def __init__(self, network: Network, gains: Gains, scenario: Scenario, rng: np.random.Generator) -> None:
        self._site, self._gains, self._points = network.site, gains, KDTree(gains.positions_m)
        home, snr = gains.strongest(np.ones(len(self._site.rus), np.bool_))
        self._mast = self._site.layout.mast[home]
        # Masts stand where people are: each draws as many users as any other, to the ground that it covers.
        covered = gains.area_m2 * (snr >= network.model[0]["cqi_sinr"][0])
        chances = covered / np.maximum(np.bincount(self._mast, covered), 1e-9)[self._mast]
        self._cumulative = np.cumsum(chances if chances.any() else gains.area_m2)
        n_carriers = len(self._site.carrier_list)
        ranges = WIDE_HABITS if scenario.habits == "wide" else USUAL_HABITS
        self._with_highest, self._kept_low = rng.uniform(*ranges.with_highest), rng.uniform(*ranges.kept_low)
        self._cost = rng.uniform(*ranges.airtime, n_carriers)[self._site.carrier_of]
        falling = list(range(n_carriers))[::-1]
        low_first = [*falling[:1], *falling[1:][-1:], *falling[1:-1]]
        # By whether a device lacks the highest carrier, then by whether it is kept low.
        self._preferences = [falling, low_first, falling[1:] or falling, low_first[1:] or falling]

    def scatter(self, n_users: int, rng: np.random.Generator) -> Floats:
        return self._gains.positions_m[self._draw_points(n_users, rng)]

    def _draw_points(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        return np.searchsorted(self._cumulative, float(self._cumulative[-1]) * rng.random(count))

    def draw_traits(self, n_users: int, rng: np.random.Generator) -> Singles:
        return rng.standard_normal((3, n_users), np.float32)

    def links(self, users_m: Floats, traits: Singles) -> Links:
        site, (_, points) = self._site, self._points.query(users_m)
        kind = 2 * (ndtr(traits[0]) > self._with_highest) + (ndtr(traits[1]) < self._kept_low)
        small = len(site.rus) <= DENSE_RUS
        groups = kind if small else 4 * self._mast[points] + kind
        columns = _in_tiles(groups, 128 if small else 16)
        tiles = []
        for users in columns:
            heard = self._gains.heard_at(points[users] if len(points) else np.zeros_like(users))
            most = DENSE_RUS if small else HEARD_PER_CARRIER
            preferred = dict.fromkeys(self._preferences[kind[users[0]] if len(points) else 0], most)
            tiles.append(
                bands_of(site, *heard, preferred)
                or bands_of(site, *heard, dict.fromkeys(self._preferences[0], most))
            )
        _, place = np.unique(columns.ravel() if len(points) else [], return_index=True)
        weight, appetite = np.zeros(columns.size), np.ones(columns.size)
        weight[place], appetite[place] = 1, np.exp(APPETITE_DEVIATION * traits[2] - APPETITE_DEVIATION**2 / 2)
        demand = new_demand(weight, appetite).reshape(columns.shape)
        return join_tiles(len(site.rus), tiles, demand, place.astype(np.int32))._replace(cost=self._cost)

    def areas(self, rng: np.random.Generator) -> list[Floats]:
        site, spots_m = self._site, self._gains.positions_m
        points = np.sort(self._draw_points(len(spots_m), rng))
        areas = [position_m[None] for position_m in site.positions_m]
        for carrier in np.unique(site.carrier_of):
            home, snr = (each[points] for each in self._gains.strongest(site.carrier_of == carrier))
            order = np.flatnonzero(snr >= 1)[np.argsort(home[snr >= 1], kind="stable")]
            rus, starts = np.unique(home[order], return_index=True)
            for ru, own in zip(rus, np.split(points[order], starts[1:]), strict=False):
                areas[ru] = spots_m[own]
        return areas


def _in_tiles(groups: NDArray[np.int64], width: int) -> NDArray[np.intp]:
    """Rows of users, each from one group. A row that is not full repeats its users."""
    order = np.argsort(groups, kind="stable")
    runs = np.split(order, np.unique(groups[order], return_index=True)[1][1:])
    parts = (part for run in runs for part in np.array_split(run, math.ceil(len(run) / width) or 1))
    return np.array([np.resize(part, width) for part in parts])
