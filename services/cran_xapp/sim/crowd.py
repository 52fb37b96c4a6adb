"""The true users: where they are, how they move, and what sets each of them apart."""

import math

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.model import Floats, Singles
from cran_xapp.sim.terrain import Terrain

SHADOWING_DECORRELATION_M = 50  # TR 38.901, UMa NLOS


def inside(positions_m: Floats, bounds_m: Floats) -> Floats:
    """Reflects positions at the edges of the area."""
    low, high = bounds_m
    return np.asarray(high - np.abs((positions_m - low) % (2 * (high - low)) - (high - low)))


class Crowd:
    def __init__(self, terrain: Terrain, bounds_m: Floats, rng: np.random.Generator) -> None:
        self._terrain, self._bounds_m, self._rng = terrain, bounds_m, rng
        self.positions_m: Floats = np.empty((0, 2))
        self.traits: Singles = terrain.draw_traits(0, rng)

    def __len__(self) -> int:
        return len(self.positions_m)

    def keep(self, users: NDArray[np.intp]) -> None:
        self.positions_m, self.traits = self.positions_m[users], self.traits.take(users, axis=1)

    def survivors(self, users: NDArray[np.intp], churn: float, most: int) -> NDArray[np.intp]:
        """Those of `users` who stay for another epoch."""
        return self._rng.permutation(users[self._rng.random(len(users)) >= churn])[:most]

    def add(self, positions_m: Floats) -> None:
        traits = self._terrain.draw_traits(len(positions_m), self._rng)
        self.positions_m = np.concatenate([self.positions_m, positions_m])
        self.traits = np.concatenate([self.traits, traits], axis=1)

    def around(self, centres_m: Floats, deviation_m: float) -> Floats:
        return inside(self._rng.normal(centres_m, deviation_m), self._bounds_m)

    def walk(self, distance_m: float) -> None:
        """Each user goes the distance in a direction of its own, and its traits change on the way."""
        heading = self._rng.uniform(0, 2 * math.pi, len(self))
        step_m = distance_m * np.column_stack([np.cos(heading), np.sin(heading)])
        self.positions_m = inside(self.positions_m + step_m, self._bounds_m)
        kept = math.exp(-distance_m / SHADOWING_DECORRELATION_M)
        self.traits = kept * self.traits + math.sqrt(1 - kept**2) * self._terrain.draw_traits(
            len(self), self._rng
        )
