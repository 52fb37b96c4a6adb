"""Plays every policy on the same users, an epoch at a time."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass

from cran_sim_agent.live.offer import policies_to_play
from cran_sim_agent.live.seat import Seat, Turn
from cran_xapp.control.controller import BUILT_IN
from cran_xapp.field.peer import UnavailableError
from cran_xapp.field.xapp_client import XappClient
from cran_xapp.sim.world import Snapshot, World

# Policies ask one after another, so that round trips are not queued. After this long the next goes ahead.
PATIENCE_S = 0.05


@dataclass(frozen=True, slots=True)
class Epoch:
    snapshot: Snapshot
    turns: dict[str, Turn]  # by policy, the baseline first

    @property
    def problem(self) -> str | None:
        """Why some policy had no decision."""
        return next((turn.call.problem for turn in self.turns.values() if turn.call.problem), None)


class Agent:
    def __init__(self, world: World, client: XappClient, wanted: Sequence[str], threads: Executor) -> None:
        """With no `wanted` policies, plays the built-in ones until the xApp says what it offers."""
        self._world, self._client, self._wanted, self._threads = world, client, wanted, threads
        self._seats: dict[str, Seat] = {}
        self._introduced = False

    def introduce(self) -> None:
        """Checks the site and policies against the xApp's. Raises `UnavailableError` while it cannot."""
        self._seat(policies_to_play(self._client, self._world.site, self._wanted))
        self._introduced = True

    def play(self, snapshot: Snapshot) -> Epoch:
        if not self._introduced:
            try:
                self.introduce()
            except UnavailableError:
                self._seat(self._wanted or BUILT_IN)
        turns: dict[str, Future[Turn]] = {}
        for policy, seat in self._seats.items():
            turns[policy] = self._threads.submit(seat.play, snapshot)
            wait([turns[policy]], PATIENCE_S)
        return Epoch(snapshot, {policy: turn.result() for policy, turn in turns.items()})

    def _seat(self, policies: Sequence[str]) -> None:
        self._seats = {
            policy: self._seats.get(policy) or Seat(self._world, policy, self._client)
            for policy in ("baseline", *policies)
        }
