"""The observation that a learned policy sees, in training and in service."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from cran_xapp.control.counters import Counters
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Flags, Floats, Singles
from cran_xapp.ran.settings import Weights
from cran_xapp.ran.site import Config, Site

FeatureSet = Literal["default", "paper"]
# Training covers this many, and a larger count is read as this.
MAX_USERS_PER_RU = 40
_WEIGHTS = struct.Struct("4f")


class Encoder:
    """Values are unscaled, and RUs run from the smallest id up, so their order in the file changes nothing.

    default: each RU's load; connected users; 1 for each sleeping RU; 1 on split 7.2; TDD ratio; offload.
    paper: each RU's load; each RU's fronthaul load; connected users.
    With `preferences`, the profit, latency, energy and fronthaul weights follow.
    """

    def __init__(self, site: Site, layout: FeatureSet = "default", preferences: bool = False) -> None:
        self.layout, self.preferences = layout, preferences
        self._order = list(site.id_order)
        self._reordered = self._order != sorted(self._order)
        ids = [site.ru_ids[ru] for ru in self._order]
        self._paper = layout == "paper"
        counters = ("ru_load", "fh_load") if self._paper else ("ru_load",)
        self.names = [f"{counter}.{ru_id}" for counter in counters for ru_id in ids] + ["connected"]
        self._pack_counters = struct.Struct(f"{len(self.names)}f").pack
        if not self._paper:
            self.names += [*(f"asleep.{ru_id}" for ru_id in ids), "split72", "tdd_dl", "mec_fraction"]
        if preferences:
            self.names += [f"weights.{name}" for name in Weights.model_fields]
        self.max_users = float(MAX_USERS_PER_RU * len(ids))
        self.high = np.array([self.max_users if name == "connected" else 1 for name in self.names], "f4")
        self._packed_config = lru_cache(maxsize=1024)(self._pack_config)
        self._site_weights, self._packed_site_weights = site.weights, _WEIGHTS.pack(*site.weights.shares())

    def encode(self, situations: Sequence[Situation]) -> Singles:
        """Shape (situations, features), read-only. Packing bytes is several times faster than `np.array`."""
        return np.ndarray((len(situations), len(self.names)), "f4", b"".join(map(self._row, situations)))

    def stack(self, loads: Floats, users: Floats, awake: Flags, knobs: Floats, weights: Floats) -> Singles:
        """The same from a simulator's arrays. `loads` is (crowds, 2, RUs): radio, then fronthaul."""
        loads, users = np.minimum(loads[:, :, self._order], 1), np.minimum(users, self.max_users)
        parts: list[Floats | Flags] = [loads[:, 0]]
        parts += [loads[:, 1], users] if self._paper else [users, ~awake[:, self._order], knobs]
        return np.column_stack([*parts, weights] if self.preferences else parts).astype(np.float32)

    def _row(self, situation: Situation) -> bytes:
        users = situation.connected if situation.connected < self.max_users else self.max_users
        if self._paper:
            fronthaul = self._complete(situation.fh_load or [None] * len(self._order), situation)
            row = self._pack_counters(*self._complete(situation.ru_load, situation), *fronthaul, users)
        else:
            load = situation.ru_load
            if self._reordered or situation.unmeasured:
                load = self._complete(load, situation)
            try:
                row = self._pack_counters(*load, users)
            except struct.error:  # a sleeping RU reported null
                row = self._pack_counters(*self._complete(load, situation), users)
            row += self._packed_config(situation.current)
        if self.preferences:
            weights = situation.weights
            row += (
                self._packed_site_weights
                if weights is self._site_weights
                else _WEIGHTS.pack(*weights.shares())
            )
        return row

    def _complete(self, counters: Counters, situation: Situation) -> Counters:
        """In id order. A null is 0 for a sleeping RU, and the mean of the measured ones for an awake RU."""
        if None in counters:
            asleep = situation.current.asleep
            known = [value for ru, value in enumerate(counters) if value is not None and ru not in asleep]
            mean = sum(known) / max(len(known), 1)
            counters = [
                (0.0 if ru in asleep else mean) if value is None else value
                for ru, value in enumerate(counters)
            ]
        return [counters[ru] for ru in self._order] if self._reordered else counters

    def _pack_config(self, config: Config) -> bytes:
        asleep = [ru in config.asleep for ru in self._order]
        return np.array([*asleep, config.split == "7.2", config.tdd_dl, config.mec_fraction], "f4").tobytes()
