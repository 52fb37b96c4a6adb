"""The record of `cran-xapp run`, read back for `cran-xapp replay`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import AwareDatetime, BaseModel, ValidationError

from cran_xapp.control.controller import GUARD, Controller
from cran_xapp.control.messages import (
    Configuration,
    DecideReply,
    DecideRequest,
    Order,
    Predicted,
    Reason,
)
from cran_xapp.control.reply import named
from cran_xapp.errors import InputError, listed
from cran_xapp.field.link.lines import read_lines
from cran_xapp.field.link.record import RECORD_VERSION
from cran_xapp.field.recording import Measured, Recording, as_fields
from cran_xapp.field.replay import Decision
from cran_xapp.field.stand_in import StandIn
from cran_xapp.files.opening import naming
from cran_xapp.files.series import span_s
from cran_xapp.ran.model import Floats
from cran_xapp.ran.settings import EpochS
from cran_xapp.ran.site import Site

_FIRST_LINE = re.compile(rb'(\xef\xbb\xbf)?\s*\{"time": ?"[^"]*", ?"event": ?"')


class _PeriodLine(BaseModel):
    site: str
    live: bool
    measured_at: AwareDatetime
    epoch_s: EpochS
    cells: list[str]
    asleep: list[str]
    unavailable: list[str]
    counters: dict[str, list[float | None]]


class _DecisionLine(BaseModel):
    policy: str
    config: Configuration
    sla_met: bool | None = None
    predicted: Predicted | None = None
    reasons: list[Reason] = []
    orders: list[Order] = []


class _Round(NamedTuple):
    live: bool
    epoch_s: float
    asleep: frozenset[int]
    unavailable: Floats
    counters: dict[str, Floats]
    decision: _DecisionLine


@dataclass(frozen=True)
class LiveRecording(Recording):
    """Its counters were measured with the run's own cells asleep."""

    asleep: list[frozenset[int]]
    decisions: list[_DecisionLine]

    @property
    def policy(self) -> str:
        return next((each.policy for each in self.decisions if each.policy != GUARD), GUARD)

    def __iter__(self) -> Iterator[Measured]:
        for measured, asleep in zip(super().__iter__(), self.asleep, strict=True):
            yield measured._replace(config=self.config._replace(asleep=asleep))

    def taken(self, controller: Controller) -> Iterator[Decision]:
        """Each recorded decision, judged on what was really asleep in the period after it."""
        site, last = controller.site, None
        for scene, line in zip(map(StandIn(controller.twin).scene, self), self.decisions, strict=True):
            measured = scene.measured
            if last:
                yield last._replace(judgement=scene.judge(measured.config))
            fields = {
                "current": named(site, measured.config),
                "unavailable": site.names(scene.off),
                "now": measured.end,
                "epoch_s": measured.interval_s,
            }
            reply: DecideReply = {
                "site": site.name,
                "policy": line.policy,
                "config": line.config,
                "wake": [],
                "sleep": [],
                "valid_for_s": measured.interval_s,
                "state": "",
                "sla_met": line.sla_met,
                "predicted": line.predicted if scene.trusted else None,
                "reasons": line.reasons,
                "orders": line.orders,
            }
            last = Decision(DecideRequest.model_validate(fields | as_fields(measured.counters)), reply, None)
        if last:
            yield last


def is_run_record(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_FIRST_LINE.match(file.read(200)))
    return False


def read_run_record(
    paths: Sequence[Path], site: Site, span: tuple[str | None, str | None], notes: list[str]
) -> Recording:
    """A shadow run's is a plain recording. Of two lines for one period, the later counts."""
    if others := [str(path) for path in paths if not is_run_record(path)]:
        raise InputError(
            f"{listed(others, 1)} is no record of cran-xapp run; give records or counters, not both"
        )
    (from_s, to_s), rounds = span_s(span, {}, site), dict[datetime, _Round]()
    for path in paths:
        with naming(str(path)):
            rounds |= _rounds(path, site, notes)
    times = sorted(end for end, each in rounds.items() if from_s <= end.timestamp() - each.epoch_s < to_s)
    if not times:
        raise InputError(f"the record has no period{' between --from and --to' if rounds else ''}")
    kept = [rounds[end] for end in times]
    if len({(each.live, each.epoch_s) for each in kept}) > 1:
        raise InputError("the runs differ in their mode or their epoch; choose one with --from and --to")
    blank, epoch_s = np.full(len(site.rus), np.nan), kept[0].epoch_s
    names = dict.fromkeys(name for each in kept for name in each.counters)
    counters = {name: np.array([each.counters.get(name, blank) for each in kept]) for name in names}
    off = np.array([each.unavailable for each in kept])
    if off.any():
        notes.append("a cell that was off by no order of the run is counted as under the vendor's own saving")
    if not kept[0].live:
        return Recording(times, True, epoch_s, site.baseline_config, counters, off, [])
    asleep, decisions = [each.asleep for each in kept], [each.decision for each in kept]
    return LiveRecording(times, True, epoch_s, site.baseline_config, counters, off, [], asleep, decisions)


def _rounds(path: Path, site: Site, notes: list[str]) -> dict[datetime, _Round]:
    rounds, end, damaged = dict[datetime, _Round](), None, 0
    for line in read_lines(path):
        event = line.get("event") if isinstance(line, dict) else None
        try:
            if event == "period":
                end = None
                if line.get("version") != RECORD_VERSION:
                    raise InputError("is from another release of cran-xapp; upgrade this one")
                period = _PeriodLine.model_validate(line)
                rounds[period.measured_at], end = _round(period, site), period.measured_at
            elif event == "decision" and end:
                rounds[end] = rounds[end]._replace(decision=_DecisionLine.model_validate(line))
            elif event is None:
                end, damaged = None, damaged + 1
        except (ValidationError, ValueError, LookupError):
            damaged += 1
    if damaged:
        notes.append(f"{path.name}: damaged lines are left out: {damaged:,}")
    return rounds


def _round(period: _PeriodLine, site: Site) -> _Round:
    """With the decision of a round that failed: every cell awake."""
    if unknown := [cell for cell in period.cells if cell not in site.ru_index]:
        raise InputError(
            f"is of site {period.site}, and site {site.name} lacks {listed(unknown, 3)}; check --site"
        )
    rus, counters = [site.ru_index[cell] for cell in period.cells], {}
    for name, values in period.counters.items():
        counters[name] = np.full(len(site.rus), np.nan)
        counters[name][rus] = np.array(values, float)
    DecideRequest.model_validate(as_fields(counters))
    asleep = frozenset(site.ru_index[cell] for cell in period.asleep)
    awake = _DecisionLine(policy=GUARD, config=named(site, site.baseline_config))
    unavailable = np.isin(site.ru_ids, period.unavailable).astype(float)
    return _Round(period.live, period.epoch_s, asleep, unavailable, counters, awake)
