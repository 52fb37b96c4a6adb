"""Sleeps and wakes cells over O1, so that no crash and no lost reply leaves one asleep unknown to us.

A cell is ours from the journal's line before its sleep order until it has been read awake. A sleep order
with no clear answer may still land, so such a cell stays ours for `settle_s` even if it reads awake.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import httpx

from cran_xapp.errors import CranError
from cran_xapp.field.link.journal import Journal
from cran_xapp.field.link.provisioning import Provisioning, Sighting, State, Target
from cran_xapp.field.link.record import Record
from cran_xapp.field.peer import Answer
from cran_xapp.field.stop import Stop

CALLS_AT_ONCE = 16
CONFIRM_PAUSE_S, RETRY_PAUSE_S = 0.2, 1.0

Result = TypeVar("Result")
Failures = dict[str, str]  # by cell, what went wrong


class Survey(NamedTuple):
    off: set[str]  # asleep, locked or out of service, and not by our order
    unread: Failures
    up_again: set[str]  # ours, but awake


class Switchboard:
    def __init__(
        self,
        o1: Provisioning,
        journal: Journal,
        record: Record,
        stop: Stop,
        settle_s: float,
        trust_etag: bool,
    ) -> None:
        self.journal, self._o1, self._record, self._stop = journal, o1, record, stop
        self._settle_s, self._trust_etag = settle_s, trust_etag
        self._waking: set[str] = set()
        self.stuck: Failures = {}  # ordered to wake, and not confirmed awake
        self.last_wake_s = -float("inf")  # by `time.monotonic`

    @property
    def waking(self) -> set[str]:
        """Those that are still ours though we want them awake: stuck, or with a sleep order at large."""
        return self._waking & self.journal.ours().keys()

    @property
    def asleep(self) -> set[str]:
        return self.journal.ours().keys() - self._waking

    def survey(self, targets: Mapping[str, Target], within_s: float) -> Survey:
        """Reads every cell, ours first. Once one of those cannot be read, no other is tried."""
        ours, until_s, halts = self.journal.ours(), time.monotonic() + within_s, list[str]()

        def sight(cell: str) -> Sighting | str:
            if halts or self._stop.signal or time.monotonic() > until_s:
                return halts[0] if halts else "the O1 server is too slow for every cell to be read"
            seen = self._read(ours.get(cell) or targets[cell])
            if isinstance(seen, str) and cell in ours:
                halts.append(seen)
            return seen

        seen = _each(sight, self.asleep) | _each(sight, targets.keys() - ours.keys())
        states = {cell: each.state for cell, each in seen.items() if isinstance(each, Sighting)}
        return Survey(
            {cell for cell in states.keys() - ours.keys() if states[cell] in (State.ASLEEP, State.DOWN)},
            {cell: each for cell, each in seen.items() if isinstance(each, str)},
            {cell for cell in states.keys() & ours.keys() if states[cell] in (State.AWAKE, State.DOWN)},
        )

    def sleep(self, targets: Mapping[str, Target]) -> Failures:
        """No further order leaves after a failure or a stop signal."""
        failed = threading.Event()

        def attempt(cell: str) -> str | None:
            failure = None if failed.is_set() else self._sleep(cell, targets[cell])
            if failure:
                failed.set()
            return failure

        return {cell: failure for cell, failure in _each(attempt, targets).items() if failure}

    def wake(self, cells: Collection[str], confirm_s: float) -> Failures:
        """Orders those of `cells` that are ours, then reads each until it serves or `confirm_s` is up."""
        targets = {cell: target for cell, target in self.journal.ours().items() if cell in cells}
        self._waking |= targets.keys()
        ordered = _each(lambda cell: self._wake(cell, targets[cell]), targets)
        failures = {cell: each for cell, each in ordered.items() if isinstance(each, str)}
        # An order whose reply was lost may have worked, so those cells are read too, but only once.
        waiting, until_s = {cell for cell in ordered if ordered[cell]}, time.monotonic() + confirm_s
        taken = {cell for cell in waiting if cell not in failures}
        while waiting:
            for cell, doubt in _each(
                lambda cell: self._confirm(cell, targets[cell], cell in taken), waiting
            ).items():
                if doubt is None:
                    failures.pop(cell, None)
                elif cell in taken:
                    failures[cell] = doubt
            waiting = taken & failures.keys()
            if waiting and (time.monotonic() >= until_s or self._stop.wait(CONFIRM_PAUSE_S)):
                break
        ours = self.journal.ours()
        earlier = {cell: failure for cell, failure in self.stuck.items() if cell not in targets}
        self.stuck = {cell: failure for cell, failure in (earlier | failures).items() if cell in ours}
        return failures

    def wake_all(self, confirm_s: float) -> Failures:
        return self.wake(self.journal.ours(), confirm_s)

    def finish(self) -> Failures:
        """Keeps trying for `settle_s`, whatever signal comes. Returns the cells that may still be asleep."""
        until_s = time.monotonic() + self._settle_s
        while True:
            is_last = time.monotonic() >= until_s
            self.wake_all(0)
            if is_last or not self.journal.ours():
                return {
                    cell: self.stuck.get(cell, "a sleep order got no reply") for cell in self.journal.ours()
                }
            time.sleep(min(RETRY_PAUSE_S, self._settle_s))

    def _sleep(self, cell: str, target: Target) -> str | None:
        if self._stop.signal:
            return None
        # The survey is a decision old, and someone may have locked the cell since.
        seen = self._read(target)
        if isinstance(seen, str):
            return seen
        if seen.state not in (State.AWAKE, State.UNTOLD) or self._stop.signal:
            return None
        if self._trust_etag and seen.etag is None:
            return "the O1 server gives no ETag, which --trust-etag needs"
        try:
            self.journal.write("sleep", cell, target=target, unanswered_since_s=time.time())
        except CranError as error:
            return str(error)
        self._waking.discard(cell)
        answer, failure = self._order(cell, target, True, seen.etag if self._trust_etag else None)
        if answer and answer.is_success:
            etag = answer.headers.get("etag") if self._trust_etag else None
            if self._trust_etag and etag is None and isinstance(after := self._read(target), Sighting):
                etag = after.etag
            self.journal.write("asleep", cell, unanswered_since_s=None, etag=etag)
        elif answer and httpx.codes.is_client_error(answer.status):  # only these say that nothing was done
            self._release(cell)
        return failure

    def _wake(self, cell: str, target: Target) -> str | bool:
        """True if the server took an order, False if none was needed, and otherwise what went wrong."""
        entry = self.journal[cell]
        if entry.unanswered_since_s is not None:
            settled = not 0 <= time.time() - entry.unanswered_since_s < self._settle_s
            seen = self._read(target)
            state = None if isinstance(seen, str) else seen.state
            if state in (State.AWAKE, State.DOWN):
                if settled:
                    self._release(cell)
                    self._record.write("awake", cell=cell)
                return False
            if settled or state is State.ASLEEP:
                self.journal.write("asleep", cell, unanswered_since_s=None)
        self.journal.write("wake", cell)
        answer, failure = self._order(cell, target, False, entry.etag)
        self.last_wake_s = time.monotonic()
        if answer and answer.status == httpx.codes.PRECONDITION_FAILED:
            seen = self._read(target)
            if isinstance(seen, Sighting) and seen.state is State.ASLEEP:
                self._release(cell)
                self._record.write("taken", cell=cell)
                self._record.say(f"{cell} was changed by someone else while it slept, and is left to them")
        return failure or True

    def _confirm(self, cell: str, target: Target, was_taken: bool) -> str | None:
        """None if the cell is in service, and otherwise why not."""
        seen = self._read(target)
        if isinstance(seen, str):
            return seen
        if seen.state is State.ASLEEP or (seen.state is State.UNTOLD and not was_taken):
            return "it still reads as asleep"
        entry = self.journal[cell]
        if entry.target and entry.unanswered_since_s is None:
            self._release(cell)
            self._record.write("awake", cell=cell)
        return "it is unlocked, but not in service" if seen.state is State.DOWN else None

    def _release(self, cell: str) -> None:
        self.journal.write("release", cell, target=None, unanswered_since_s=None, etag=None)

    def _read(self, target: Target) -> Sighting | str:
        try:
            return self._o1.read(target)
        except CranError as error:
            return str(error)

    def _order(
        self, cell: str, target: Target, to_sleep: bool, etag: str | None
    ) -> tuple[Answer | None, str | None]:
        """The answer if one came, and what went wrong if anything did."""
        action = "sleep" if to_sleep else "wake"
        self._record.write("order", cell=cell, action=action, url=target.url)
        try:
            answer = self._o1.order(target, to_sleep, etag)
            failure = None if answer.is_success else self._o1.refusal(answer)
        except CranError as error:
            answer, failure = None, str(error)
        self._record.write("reply", cell=cell, action=action, status=answer and answer.status, error=failure)
        return answer, failure


def _each(task: Callable[[str], Result], cells: Iterable[str]) -> dict[str, Result]:
    cells = sorted(cells)
    with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        return dict(zip(cells, pool.map(task, cells), strict=True))
