"""Which columns of a table of counters hold the time, the cell and each measurement."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from cran_xapp.errors import InputError, quoted
from cran_xapp.files.table import SUMMARIES, Column, Hints, Table, find, fold, label, titled, titles
from cran_xapp.files.times import ELAPSED_UNITS_S

# Folded names, the best first.
END_NAMES = ("endtime", "periodendtime", "ropendtime", "intervalend", "end", "measuredat")
TIME_NAMES = (
    *("timestamp", "datetime", "starttime", "periodstarttime", "ropstarttime", "begintime", "intervalstart"),
    *("time", "timeutc", "timestamputc", "collecttime", "colletstarttime", "start", "ts", "zeit", "uhrzeit"),
    *END_NAMES,
    *("hour", "date", "day", "datum", "unixtime", "epoch", "t", "times", "elapseds", "seconds", "minute"),
    *("minutes", "hours", "timemin", "timeh"),
)
DATE_NAMES = ("date", "day", "datum")
STATION_NAMES = (
    *("bs", "basestation", "station", "stationid", "siteid", "site", "sitename"),
    *("gnb", "gnbid", "gnbname", "enb", "enbid", "node", "nodeid", "ne", "nename", "managedelement"),
)
CELL_NAMES = (
    *("ru", "ruid", "runame", "cell", "cellid", "cellname", "nrcelldu", "nrcell", "nrcellcu"),
    *("measobjldn", "object", "sector", "sectorid", "id", "name"),
)
# The standard counter of TS 28.552, which is in percent for the loads, and then everyday names.
MEASUREMENTS = {
    "load": ("rruprbtotdl", "load", "ruload", "dlload", "cellload", "prbutil", "dlprbutil", "prbutilization",
             "prbutilisation", "prbusage", "dlprbusage", "utilization", "utilisation"),
    "ul_load": ("rruprbtotul", "ulload", "ulprbutil", "ulprbusage"),
    "users": ("rrcconnmean", "connected", "users", "connectedusers", "ues"),
    "fh_load": ("fhload",),
    "fh_mbps": ("fhmbps", "fronthaulmbps"),
}  # fmt: skip
HINT_KEYS = ("time", "cell", *MEASUREMENTS, "unit", "date_order")
EXPECTED = "a time column, such as `time` or `timestamp` (or name it with --csv time=COLUMN)"
_PERCENT = ("pct", "percent")
_SUFFIXES = ("", *_PERCENT)
_STANDARD_IN_TITLE = re.compile(r"(?i)RRU[._ ]PrbTot[DU]l|RRC[._ ]ConnMean")
_LOOKS_LIKE_A_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d\b")


class Source(NamedTuple):
    column: Column
    measurement: str
    percent: bool
    cell: str | None  # in a wide table; in a long one, each row names its cell


@dataclass(frozen=True)
class Layout:
    date: Column | None  # where the date stands apart from the time of day
    time: Column
    cell: list[Column]  # none in a wide table
    sources: list[Source]

    @property
    def time_unit(self) -> str:
        return self.time.unit if self.time.unit in ELAPSED_UNITS_S else self.time.name


def is_header(columns: list[Column], hints: Hints) -> bool:
    if any(_LOOKS_LIKE_A_TIME.match(column.title) for column in columns):
        return False
    if "time" in hints:
        return titled(columns, hints["time"]) is not None
    return find(columns, TIME_NAMES) is not None or (
        not columns[0].title and all(c.title for c in columns[1:])
    )


def read_layout(table: Table, hints: Hints, wanted: tuple[str, ...], ru_ids: Iterable[str]) -> Layout:
    """A table is long if it has a column of cells, and otherwise wide, with a column for each cell."""
    if hints.get("unit", "percent") not in ("percent", "fraction"):
        raise InputError(f"unit is {quoted(hints['unit'])}; use percent or fraction", "--csv")
    # pandas leaves the time column of a wide table without a name.
    time = table.column("time", TIME_NAMES, hints) or table.columns[0]
    date = find(table.columns, DATE_NAMES)
    if "cell" in hints:
        cell = [table.named(title) for title in hints["cell"].split("+")]
    else:
        found = (find(table.columns, names) for names in (STATION_NAMES, CELL_NAMES, ["nci"]))
        cell = [column for column in found if column]
    sources = [
        Source(column, measurement, _in_percent(column, hints), None if cell else "cell")
        for measurement in wanted
        if (column := _measured(table, measurement, hints))
    ]
    # An RU may have a name such as `station` or `end`, which otherwise says what a column is for.
    ru_names = set(map(fold, ru_ids))
    rus = {column for column in table.columns if fold(column.title) in ru_names}
    if rus.issuperset(cell) and not any(source.measurement == "load" for source in sources):
        cell = []
        sources = [each for each in _wide_sources(table, time, rus, hints) if each.measurement in wanted]
    if not any(source.measurement == "load" for source in sources):
        counts = any(column.name.startswith("rruprb") for column in table.columns)
        raise InputError(
            f"no column of {titles(table.columns)} is the load; name it RRU.PrbTotDl (percent) or load "
            "(0 to 1), or add --csv load=COLUMN" + ("; PRB counts do not give the load" if counts else "")
        )
    return Layout(None if date == time else date, time, cell, sources)


def _measured(table: Table, measurement: str, hints: Hints) -> Column | None:
    names = [name + suffix for name in MEASUREMENTS[measurement] for suffix in _SUFFIXES]
    column = table.column(measurement, names, hints)
    alike = [other for other in table.columns if column and other.name == column.name]
    if len(alike) > 1 and measurement not in hints:
        raise InputError(f"any of {titles(alike)} may be meant; choose with --csv {measurement}=COLUMN")
    return column


def _in_percent(column: Column, hints: Hints) -> bool:
    if "unit" in hints:
        return hints["unit"] == "percent"
    return "rruprbtot" in fold(column.title) or column.unit in _PERCENT or column.name.endswith(_PERCENT)


def _wide_sources(table: Table, time: Column, rus: set[Column], hints: Hints) -> list[Source]:
    """Titles are cells, or cells with a standard counter's name, as in `ru-1 RRU.PrbTotDl`."""
    no_cells = ("", *TIME_NAMES, *SUMMARIES, *MEASUREMENTS["users"], "unnamed0")
    columns = [each for each in table.columns if each != time and (each in rus or each.name not in no_cells)]
    by_standard_name = {names[0]: measurement for measurement, names in MEASUREMENTS.items()}
    standard = {column: match for column in columns if (match := _STANDARD_IN_TITLE.search(column.title))}
    sources = []
    for column in standard or columns:
        measurement, cell = "load", re.sub(r"(?i)[(\[](%|percent|load)[)\]]$|%$", "", column.title)
        if match := standard.get(column):
            measurement, cell = (
                by_standard_name[fold(match[0])],
                cell.replace(match[0], "").strip(" .:/_|()[]"),
            )
        elif column not in rus:
            cell = re.sub(r"(?i)^load[ _.]|[ _.]load ?$", "", cell)
        sources.append(Source(column, measurement, _in_percent(column, hints), label(cell, 1)))
    return sources
