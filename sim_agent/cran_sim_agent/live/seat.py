"""One policy's closed loop, with its decisions fetched over HTTP."""

import time
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from cran_xapp.control.messages import Current, DecideReply
from cran_xapp.errors import CranError
from cran_xapp.field.peer import LateError, RefusedError, UnavailableError
from cran_xapp.field.xapp_client import XappClient
from cran_xapp.sim.loop import Loop, Request, Step
from cran_xapp.sim.world import Snapshot, World

Result = Literal["answered", "late", "unavailable", "refused"]
MAX_VALID_S = 365 * 86_400


@dataclass(frozen=True, slots=True)
class Call:
    result: Result
    round_trip_s: float
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """One policy's epoch."""

    step: Step
    call: Call


class Seat:
    def __init__(self, world: World, policy: str, client: XappClient) -> None:
        self._client, self._ru_index = client, world.site.ru_index
        self._loop = Loop(world, policy, self._decide)
        self._ever_answered = False
        self._call: Call

    def play(self, snapshot: Snapshot) -> Turn:
        step = self._loop.step(snapshot)
        return Turn(step, self._call)

    def _decide(self, request: Request) -> DecideReply | None:
        started = time.perf_counter()
        try:
            reply = self._client.decide(request)
            round_trip_s = time.perf_counter() - started
            self._check(reply)
        except (UnavailableError, RefusedError) as error:
            # A refusal from the start is a wrong option. A later one may be a deployment under way.
            if isinstance(error, RefusedError) and not self._ever_answered:
                raise
            self._call = Call(_result_of(error), time.perf_counter() - started, str(error))
            return None
        self._ever_answered, self._call = True, Call("answered", round_trip_s)
        return reply

    def _check(self, reply: DecideReply) -> None:
        try:
            Current.model_validate(reply["config"])
            usable = all(ru in self._ru_index for ru in reply["config"]["asleep"])
        except ValidationError:
            usable = False
        if not (usable and 0 <= reply["valid_for_s"] <= MAX_VALID_S):
            raise UnavailableError(f"{self._client.url} sent a decision that this site cannot apply")


def _result_of(error: CranError) -> Result:
    if isinstance(error, LateError):
        return "late"
    return "refused" if isinstance(error, RefusedError) else "unavailable"
