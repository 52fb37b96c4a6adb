"""Counters from a folder into which measurement files drop: late, twice, half-written or out of order."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cran_xapp.control.counters import as_counters
from cran_xapp.control.situation import valid_for_s
from cran_xapp.errors import InputError
from cran_xapp.field.link.feed import NotYetError, Period
from cran_xapp.files.cells import RuFinder
from cran_xapp.files.counters import COUNTERS, as_request
from cran_xapp.files.matching import by_ru, match_cells
from cran_xapp.files.opening import SUFFIXES, is_hidden
from cran_xapp.files.series import HINT_KEYS, Series, read_series
from cran_xapp.files.table import check_hints
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

# Any other format shows by itself that it has been cut short.
_PLAIN_TEXT = (".csv", ".tsv", ".txt")


class _Version(NamedTuple):
    size: int
    changed_s: float


class _Name(NamedTuple):
    text: str
    is_kpi: bool = False


@dataclass
class _Gathering:
    """One period, from the files so far."""

    since_s: float = 0
    values: dict[_Name, Floats] = field(default_factory=dict)
    arrived: set[tuple[_Name, int]] = field(default_factory=set)  # by RU, with a value or stated to have none

    def add(self, other: "_Gathering") -> None:
        own = self.values
        own |= {name: np.where(row == row, row, own.get(name, row)) for name, row in other.values.items()}
        self.arrived |= other.arrived


class FolderFeed:
    """Only reads. A period is given once it has what the last one had, or `gather_s` after its first file."""

    def __init__(
        self,
        folder: Path,
        hints: Mapping[str, str],
        site: Site,
        epoch_s: float,
        gather_s: float,
        kpi_names: Sequence[str],
        show_notes: Callable[[list[str]], None],
    ) -> None:
        """`show_notes` is told how the first file with a load was read."""
        self._show_notes: Callable[[list[str]], None] | None = show_notes
        check_hints(hints, HINT_KEYS)
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder", "--folder")
        self._folder, self._hints, self._kpi_names = folder, hints, kpi_names
        self._site, self._finder = site.model_copy(update={"epoch_s": epoch_s}), RuFinder(site)
        self._gather_s, self._valid_s = gather_s, valid_for_s(epoch_s)
        self._done: dict[Path, _Version] = {}
        self._unended: dict[Path, tuple[_Version, float]] = {}  # and since when
        self._errors: dict[Path, str] = {}
        self._periods: dict[float, _Gathering] = {}  # by their end
        self._expected: set[tuple[_Name, int]] = set()

    def read(self, now_s: float, after_s: float, asleep: Collection[str]) -> Period:
        self._scan(now_s, after_s)
        since_s = max(after_s, now_s - self._valid_s)
        self._periods = {end_s: each for end_s, each in self._periods.items() if end_s > since_s}
        excused = {self._site.ru_index.get(cell) for cell in asleep}
        expected = self._expected | {(_Name("load"), ru) for ru in range(len(self._site.rus))}
        for end_s, period in sorted(self._periods.items(), reverse=True):
            is_whole = all(ru in excused for _, ru in expected - period.arrived)
            if _Name("load") in period.values and (
                is_whole or not 0 <= now_s - period.since_s < self._gather_s
            ):
                self._expected = period.arrived
                rows = {name.text: row for name, row in period.values.items() if not name.is_kpi}
                kpis = {name.text: as_counters(row) for name, row in period.values.items() if name.is_kpi}
                counters = {name: as_counters(row) for name, row in as_request(rows, self._site).items()}
                return Period(end_s, counters, kpis)
        state = "only a part of a new period" if self._periods else "no file for a new period"
        raise NotYetError("; ".join([f"{self._folder} has {state}", *list(self._errors.values())[-1:]]))

    def _scan(self, now_s: float, after_s: float) -> None:
        recent = {}
        for path in self._folder.rglob("*"):
            if path.suffix.lower() in SUFFIXES and not is_hidden(path.relative_to(self._folder)):
                with suppress(OSError):  # it has just been moved away
                    version = _version(path)
                    if (
                        version.size
                        and version.changed_s > time.time() - 2 * self._valid_s
                        and path.is_file()
                    ):
                        recent[path] = version
        for known in (self._done, self._unended, self._errors):
            for path in known.keys() - recent.keys():
                del known[path]
        for path in sorted(recent, key=lambda path: recent[path].changed_s):
            if self._done.get(path) != recent[path]:
                with suppress(OSError):
                    self._try(path, recent[path], now_s, after_s)

    def _try(self, path: Path, version: _Version, now_s: float, after_s: float) -> None:
        if path.suffix.lower() in _PLAIN_TEXT and not _ends_a_line(path):
            # Its last number may lack digits, unless it stays as it is.
            if path not in self._unended or self._unended[path][0] != version:
                self._unended[path] = version, now_s
            if 0 <= now_s - self._unended[path][1] < self._gather_s:
                return
        self._errors.pop(path, None)
        try:
            found = self._values(path)
        except InputError as error:
            self._errors[path], found = str(error), {}
        if _version(path) != version:
            return
        self._done[path] = version
        for end_s, part in found.items():
            if end_s > now_s + self._site.epoch_s / 2:
                self._errors[path] = f"{path} has a period that lies in the future; check its time zone"
            elif end_s > after_s:
                self._periods.setdefault(end_s, _Gathering(now_s)).add(part)

    def _values(self, path: Path) -> dict[float, _Gathering]:
        """By the end of each of the file's last periods."""
        read, failure = [], None
        # The reader takes any counter that it is told is the number of users.
        for kpi in (None, *self._kpi_names):
            hints, wanted = ({**self._hints, "users": kpi}, ("users",)) if kpi else (self._hints, COUNTERS)
            try:
                read.append((kpi, read_series(path, hints, self._site, wanted, is_part=True)))
            except InputError as error:
                failure = failure or error
        if failure and not read:
            raise failure
        found: defaultdict[float, _Gathering] = defaultdict(_Gathering)
        for kpi, series in read:
            if abs(series.interval_s / self._site.epoch_s - 1) > 0.1:
                raise InputError(
                    f"{path} has periods of {series.interval_s:g} s; run with --epoch-s {series.interval_s:g}"
                )
            if self._show_notes and "load" in series.values:
                self._show_notes(series.notes)
                self._show_notes = None
            cells = self._cells(series)
            # In a file of several periods, a cell may be known only from an earlier one.
            listed = map(self._finder, series.cells) if len(series.intervals) == 1 else ()
            stated = [ru for ru in listed if ru is not None]
            for measurement in series.values:
                name, rows = _Name(kpi or measurement, bool(kpi)), by_ru(series, measurement, cells)
                for interval, row in [*zip(series.intervals.tolist(), rows, strict=True)][-3:]:
                    if rus := {*np.flatnonzero(row == row).tolist(), *stated}:
                        part = found[series.time(interval + (not series.marks_end)).timestamp()]
                        part.add(_Gathering(0, {name: row}, {(name, ru) for ru in rus}))
        if not found:
            raise InputError(f"{path} has no cell of site {self._site.name}")
        return found

    def _cells(self, series: Series) -> list[list[int]]:
        if "load" in series.values:
            return match_cells(series, self._site, [])
        cells: list[list[int]] = [[] for _ in self._site.rus]
        for at, cell in enumerate(series.cells):
            if (ru := self._finder(cell)) is not None:
                cells[ru].append(at)
        return cells


def _version(path: Path) -> _Version:
    status = path.stat()
    return _Version(status.st_size, max(status.st_mtime, status.st_ctime))  # a copy may keep an old mtime


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2, 0))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 adds a zero
