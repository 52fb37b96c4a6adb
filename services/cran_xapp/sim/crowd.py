"""The true users: where they are, how they move, and the shadowing of each of their links."""

import math

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.model import Floats, Singles
from cran_xapp.ran.network import Network

SHADOWING_DECORRELATION_M = 50  # TR 38.901, UMa NLOS


class Crowd:
    def __init__(self, network: Network, rng: np.random.Generator) -> None:
        self._network, self._rng = network, rng
        self.positions_m: Floats = np.empty((0, 2))
        self.shadowing_db: Singles = network.channel.draw_shadowing_db(0, rng)

    def __len__(self) -> int:
        return len(self.positions_m)

    def keep(self, users: NDArray[np.intp]) -> None:
        self.positions_m, self.shadowing_db = self.positions_m[users], self.shadowing_db.take(users, axis=1)

    def survivors(self, users: NDArray[np.intp], churn: float, most: int) -> NDArray[np.intp]:
        """Those of `users` who stay for another epoch."""
        return self._rng.permutation(users[self._rng.random(len(users)) >= churn])[:most]

    def add(self, positions_m: Floats) -> None:
        shadowing_db = self._network.channel.draw_shadowing_db(len(positions_m), self._rng)
        self.positions_m = np.concatenate([self.positions_m, positions_m])
        self.shadowing_db = np.concatenate([self.shadowing_db, shadowing_db], axis=1)

    def around(self, centres_m: Floats, deviation_m: float) -> Floats:
        return self._inside(self._rng.normal(centres_m, deviation_m))

    def walk(self, distance_m: float) -> None:
        """Each user goes the distance in a direction of its own, and its shadowing changes on the way."""
        heading = self._rng.uniform(0, 2 * math.pi, len(self))
        step_m = distance_m * np.column_stack([np.cos(heading), np.sin(heading)])
        self.positions_m = self._inside(self.positions_m + step_m)
        kept = math.exp(-distance_m / SHADOWING_DECORRELATION_M)
        fresh_db = self._network.channel.draw_shadowing_db(len(self), self._rng)
        self.shadowing_db = kept * self.shadowing_db + math.sqrt(1 - kept**2) * fresh_db

    def _inside(self, positions_m: Floats) -> Floats:
        """Reflects positions at the edges of the area."""
        low, high = self._network.site.bounds_m
        return np.asarray(high - np.abs((positions_m - low) % (2 * (high - low)) - (high - low)))
