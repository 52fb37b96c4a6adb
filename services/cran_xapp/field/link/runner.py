"""One round for each period: read, roll back, decide, wake, confirm, sleep. Any failure wakes every cell."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from cran_xapp.control.messages import DecideReply
from cran_xapp.control.reply import named
from cran_xapp.control.situation import named_rus
from cran_xapp.errors import CranError, listed
from cran_xapp.field.link.clock import Clock, stamp
from cran_xapp.field.link.errand import Errand, StoppedError
from cran_xapp.field.link.feed import Feed, NotYetError, Period, assumed_users
from cran_xapp.field.link.intake import Intake
from cran_xapp.field.link.naps import Nap, Naps
from cran_xapp.field.link.provisioning import Target
from cran_xapp.field.link.record import RECORD_VERSION, Record
from cran_xapp.field.link.rollback import Breach, Limit, Watch, hold_s
from cran_xapp.field.link.switchboard import Failures, Survey, Switchboard
from cran_xapp.field.stop import Stop
from cran_xapp.ran.site import Site

FaultCause = Literal["feed", "decision", "o1", "link"]
Decide = Callable[[dict[str, Any]], DecideReply]


@dataclass(frozen=True)
class Plan:
    """The options of a run. `epoch_s`, `late_s` and `hold_s` are by its clock, and other times are real."""

    policy: str
    epochs: int  # 0 for no end
    epoch_s: float
    late_s: float
    hold_s: float
    wake_s: float
    settle_s: float
    timeout_s: float
    poll_s: float
    limits: Sequence[Limit]
    max_load: float
    users_per_load: float | None

    @property
    def kpi_names(self) -> list[str]:
        return [*dict.fromkeys(name for limit in self.limits for name in limit.names)]


class _FaultError(Exception):
    def __init__(self, cause: FaultCause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Runner:
    """With no `board` it is in shadow mode, and `asleep` is only what it would have slept."""

    def __init__(
        self,
        site: Site,
        plan: Plan,
        feed: Feed,
        decide: Decide,
        board: Switchboard | None,
        targets: Mapping[str, Target],
        record: Record,
        clock: Clock,
        stop: Stop,
    ) -> None:
        self.site, self.plan, self.board, self._targets = site, plan, board, targets
        self._decide, self._record, self._clock, self._stop = decide, record, clock, stop
        patience_s = max(plan.epoch_s / 2, 2 * plan.timeout_s)
        reading, self._deciding = (Errand(what, stop, patience_s) for what in ("the feed", "the decision"))
        self._intake = Intake(feed, reading, clock, plan.epoch_s, plan.late_s, plan.kpi_names)
        self._watch, self._naps = Watch(site, plan.limits, plan.max_load), Naps(site, plan.epoch_s)
        self._confirm_s = plan.wake_s + min(plan.settle_s, plan.epoch_s / 2)
        self.asleep: set[str] = set()
        self.survey = Survey(set(), {}, set())
        self.on_saving: Callable[[float], None] = lambda joules: None
        self._state: str | None = None
        self._rounds, self._saving_w, self._counted_to_s = 0, 0.0, clock.steady_s()
        self._complained = False

    @property
    def held(self) -> set[str]:
        return self.board.journal.held(self._clock.now_s()) if self.board else set()

    @property
    def feed_age_s(self) -> float:
        return self._intake.age_s

    def run(self) -> None:
        """Until a stop signal, or the end of the last epoch. The caller then wakes what still sleeps."""
        while True:
            try:
                self._clock.sync()
                self._count_saving()
                if self.board and self.board.waking:
                    self.board.wake(self.board.waking, 0)
                if self._intake.is_due:
                    if 0 < self.plan.epochs <= self._rounds:
                        return
                    self._look()
            except StoppedError:
                return
            except _FaultError as fault:
                self._fall_back(fault.cause, str(fault))
            except Exception as error:  # whatever went wrong, awake is safe
                self._fall_back("link", _worded(error))
            if self._stop.wait(self.plan.poll_s):
                return

    def _look(self) -> None:
        try:
            period = self._intake.take(frozenset(self.asleep if self.board else ()))
        except StoppedError:
            raise
        except Exception as error:
            if self._intake.has_died():
                self._rounds += 1
                raise _FaultError("feed", _worded(error)) from None
            if not self._complained and not (self._rounds and isinstance(error, NotYetError)):
                self._complained = True
                self._record.say(f"waiting for the feed: {_worded(error)}")
            return
        self._rounds, self._complained = self._rounds + 1, False
        self._round(period)

    def _round(self, period: Period) -> None:
        was_asleep = self._naps.during(period)
        breaches = self._watch.breaches(period, was_asleep)
        if self.board:
            self._inspect(self.board, period, breaches)
        keep_awake = {*self.held, *self.survey.unread, *(self.board.waking if self.board else ())}
        request = self._request(period, was_asleep, keep_awake & self.site.ru_index.keys())
        self._record.write(
            "period",
            version=RECORD_VERSION,
            site=self.site.name,
            live=self.board is not None,
            measured_at=request["measured_at"],
            epoch_s=self.plan.epoch_s,
            cells=self.site.ru_ids,
            asleep=was_asleep,
            unavailable=request["unavailable"],
            counters={name: request[name] for name in (*period.counters, "connected")},
        )
        with _blaming("decision"):
            reply, baseline = self._deciding(lambda: self._ask(request))
        orders = {each["id"]: each for each in reply.get("orders", [])}
        wanted = set(reply["config"]["asleep"]) - self.survey.off - keep_awake
        watched = {
            cell: self._watch.cells(cell, orders[cell].get("users_go_to", ()) if cell in orders else ())
            for cell in wanted - self.asleep
        }
        # Such a sleep would only be rolled back.
        withheld = sorted(cell for cell in watched if breaches.keys() & watched[cell])
        wanted.difference_update(withheld)
        ours, saved_w = reply["predicted"], None
        if ours and (theirs := baseline["predicted"]):
            lost_w = sum(orders[cell].get("saved_w", 0) for cell in withheld if cell in orders)
            saved_w = theirs["power_w"] - ours["power_w"] - lost_w
        wake, sleep = sorted(self.asleep - wanted), sorted(wanted - self.asleep)
        self._record.write(
            "decision",
            policy=reply["policy"],
            config=reply["config"] | {"asleep": sorted(wanted)},
            wake=wake,
            sleep=sleep,
            withheld=withheld,
            saved_w=saved_w,
            sla_met=reply["sla_met"],
            predicted=ours,
            reasons=reply["reasons"],
            orders=[orders[cell] for cell in (*wake, *sleep) if cell in orders],
        )
        if self._record.failure:
            raise _FaultError("link", self._record.failure)
        self._state = reply["state"]
        if self.board:
            self._apply(self.board, wake, {cell: watched[cell] for cell in sleep})
        else:
            self.asleep = wanted
        self._saving_w = saved_w or 0
        self._record.write("applied", asleep=len(self.asleep))
        changes = [
            f"{verb} {listed(cells, 4)}" for verb, cells in (("wake", wake), ("sleep", sleep)) if cells
        ]
        notes = [each["message"] for each in reply["reasons"] if reply["policy"] == "guard"]
        summary = f"{len(self.asleep)} asleep, saving {self._saving_w / 1000:,.1f} kW"
        self._record.say("; ".join([summary + ("" if self.board else " (shadow)"), *changes, *notes]))

    def _inspect(self, board: Switchboard, period: Period, breaches: Mapping[str, Breach]) -> None:
        """Reads each cell's state, and rolls back the sleeps that went wrong."""
        now_s = self._clock.now_s()
        wrong = {
            cell: Breach("ignored", "it still carries traffic")
            for cell in self._naps.ignored(period, self.plan.wake_s)
        }
        for cell, nap in self._naps.going_on.items():
            if found := [breaches[each] for each in nap.watched if each in breaches]:
                wrong[cell] = found[0]
            elif cell not in wrong and board.journal[cell].strikes and now_s - nap.from_s >= self.plan.hold_s:
                board.journal.write("forgive", cell, strikes=0)
        self._roll_back(board, wrong)
        self._wake(board, list(board.stuck))
        earlier, self.survey = (
            self.survey,
            board.survey(self._targets, max(self.plan.epoch_s / 4, self.plan.settle_s)),
        )
        if self._stop.signal:
            raise StoppedError
        unread = self.survey.unread
        if unread.keys() & self.asleep or len(unread) >= len(self._targets.keys() - board.waking):
            _check({cell: unread[cell] for cell in unread.keys() & self.asleep} or unread, "read")
        if new := {cell: unread[cell] for cell in unread.keys() - earlier.unread.keys()}:
            self._record.say(f"kept awake: {_told(new, 'read')}")
        self._roll_back(board, dict.fromkeys(self.survey.up_again, Breach("overridden", "O1 shows it awake")))

    def _roll_back(self, board: Switchboard, wrong: Mapping[str, Breach]) -> None:
        for cell in sorted(wrong):
            self._hold(board, cell, wrong[cell])
        self._wake(board, list(wrong))

    def _hold(self, board: Switchboard, cell: str, breach: Breach) -> None:
        strikes = board.journal[cell].strikes + 1
        length_s = hold_s(self.plan.hold_s, strikes)
        board.journal.write("hold", cell, strikes=strikes, held_until_s=self._clock.now_s() + length_s)
        self._record.write("rollback", cell=cell, cause=breach.cause, message=breach.message, hold_s=length_s)
        self._record.say(f"rollback of {cell}, which stays awake for {length_s:,g} s: {breach.message}")

    def _request(self, period: Period, was_asleep: list[str], keep_awake: set[str]) -> dict[str, Any]:
        users = period.counters.get("connected")
        return {
            **period.counters,
            "connected": users or assumed_users(self.site, period.counters, self.plan.users_per_load),
            "site": self.site.name,
            "policy": self.plan.policy,
            "current": {"asleep": was_asleep},
            "unavailable": sorted(self.survey.off),
            "keep_awake": sorted(keep_awake),
            "state": self._state,
            "now": stamp(self._clock.now_s()),
            "measured_at": stamp(period.end_s),
            "epoch_s": self.plan.epoch_s,
        }

    def _ask(self, request: dict[str, Any]) -> tuple[DecideReply, DecideReply]:
        """The decision, and the baseline's under the same traffic."""
        reply, site = self._decide(request), self.site
        asleep = named_rus(site, "the reply's asleep", reply["config"]["asleep"])
        if barred := set(site.names(asleep & site.sleep_rule.never.keys())) - set(request["unavailable"]):
            raise CranError(f"the xApp would sleep {listed(sorted(barred), 3)}, which the site file forbids")
        if reply["predicted"] is None or reply["config"] == named(site, site.baseline_config):
            return reply, reply
        return reply, self._decide(request | {"policy": "baseline"})

    def _apply(self, board: Switchboard, wake: list[str], watched: Mapping[str, list[str]]) -> None:
        self._wake(board, wake)
        # Users can move only to a cell that is on the air.
        if self._stop.wait(board.last_wake_s + self.plan.wake_s - time.monotonic() if watched else 0):
            raise StoppedError
        failures = board.sleep({cell: self._targets[cell] for cell in watched})
        self._clock.sync()  # a nap dated too early would look like an order that was ignored
        for cell in board.asleep & watched.keys() - failures.keys():
            self._naps.going_on[cell] = Nap(cell, watched[cell], self._clock.now_s())
        self.asleep = board.asleep
        for cell, failure in failures.items():
            self._hold(board, cell, Breach("order_failed", failure))
        _check(failures, "sleep")

    def _wake(self, board: Switchboard, cells: list[str]) -> None:
        self._count_saving()
        failures = board.wake(cells, self._confirm_s)
        self.asleep = board.asleep
        self._naps.keep_only(self.asleep, self._clock.now_s())
        if self._stop.signal:
            raise StoppedError
        _check(failures, "wake")

    def _fall_back(self, cause: FaultCause, message: str) -> None:
        self._record.write("fault", cause=cause, message=message)
        self._record.say(f"{'waking every cell' if self.board else 'no decision'}: {message}")
        self.asleep, self._saving_w = set(), 0
        self._naps.keep_only((), self._clock.now_s())
        if self.board:
            self.board.wake_all(0)

    def _count_saving(self) -> None:
        steady_s = self._clock.steady_s()
        self.on_saving(max(self._saving_w, 0) * (steady_s - self._counted_to_s))
        self._counted_to_s = steady_s


@contextmanager
def _blaming(cause: FaultCause) -> Iterator[None]:
    try:
        yield
    except StoppedError:
        raise
    except Exception as error:
        raise _FaultError(cause, _worded(error)) from None


def _worded(error: Exception) -> str:
    return str(error) if isinstance(error, CranError) else repr(error)[:500]


def _check(failures: Failures, verb: str) -> None:
    if failures:
        raise _FaultError("o1", _told(failures, verb))


def _told(failures: Failures, verb: str) -> str:
    return f"could not {verb} {listed(sorted(failures), 3)}: {failures[min(failures)]}"
