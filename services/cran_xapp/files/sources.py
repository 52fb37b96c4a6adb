"""Which columns give each measurement, and in what unit."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files import titles as known
from cran_xapp.files.table import Column, Hints, Table, fold, fold_unit, is_summary, label, titled, titles

_KEYS = {name: name for name in known.UNITS} | known.ALIASES
HINT_KEYS = (*_KEYS, "unit", *(f"{key}_unit" for key in _KEYS))
_TITLES = (
    *known.VENDORS,
    *(
        (measurement, name, "" if measurement == "fh_mbps" else known.USUAL_UNITS.get(measurement, ""))
        for measurement, names in known.EVERYDAY.items()
        for name in names
    ),
    *((measurement, name, "") for measurement, names in known.VAGUE.items() for name in names),
)
_STANDARD_IN_TITLE = re.compile(r"(?i)RRU[._ ]PrbTot[DU]l|RRC[._ ]ConnMean")
_DIRECTION_IN_TITLE = re.compile(r"(?i)(?<![^\W_])\(?([du]l|(?:down|up)link)\)?(?![^\W_])")
_SHOWN = {"pct": "percent", known.KBIT_OR_MBIT: "kbit or Mbit"}


class Source(NamedTuple):
    """The sum of the columns `over`, divided by the sum of any `under`."""

    measurement: str
    over: tuple[Column, ...]
    under: tuple[Column, ...]
    unit: str
    cell: str | None = None  # in a wide table; in a long one, each row names its cell

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.over + self.under

    def __str__(self) -> str:
        sums = (
            " + ".join(quoted(column.title) for column in part) for part in (self.over, self.under) if part
        )
        unit = "" if self.under or self.unit == "users" else f" ({_SHOWN.get(self.unit, self.unit)})"
        return f"{self.measurement} = {' over '.join(sums)}{unit}"


def hinted(hints: Hints) -> dict[str, str]:
    """The formula that the options give for each measurement."""
    return {_KEYS[key]: formula for key, formula in hints.items() if key in _KEYS}


def counter_names(hints: Hints) -> set[str]:
    """The folded names of every counter that may be read."""
    formulas = [*hinted(hints).values(), *(each[1] for each in (*_TITLES, *known.NS_O_RAN))]
    return {fold(term) for formula in formulas for term in (formula, *re.split("[+/]", formula))}


def find_sources(table: Table, hints: Hints, wanted: Collection[str]) -> list[Source]:
    formulas, sources = hinted(hints), []
    for measurement in wanted:
        if measurement in formulas:
            source = _as_told(table, measurement, formulas[measurement], hints)
        else:
            source = next(_by_title(table, measurement, hints), None)
        if source and source.unit == known.KBIT_OR_MBIT and table.kind == "3gpp":
            source = source._replace(unit="mbit")
        if source and source.unit:
            sources.append(source)
        elif source:
            units = listed(known.UNITS[measurement], 8)
            doubt = (
                f"{titles(source.over)} has no known unit; add --csv {measurement}_unit= with one of {units}"
            )
            if measurement in formulas:
                raise InputError(doubt)
            table.notes.append(f"{measurement} is not read, as {doubt}")
    return sources


def _as_told(table: Table, measurement: str, formula: str, hints: Hints) -> Source | None:
    """None if the table lacks a column, since another file may have it."""
    parts = (
        [[formula]] if titled(table.columns, formula) else [each.split("+") for each in formula.split("/", 1)]
    )
    if not all(titled(table.columns, term) for part in parts for term in part):
        return None
    over, *under = (tuple(map(table.named, part)) for part in parts)
    first, units = over[0], known.UNITS[measurement]
    vendors = (
        unit for each, title, unit in known.VENDORS if (each, fold(title)) == (measurement, first.name)
    )
    suffixes = (
        unit for unit in units if re.search(rf"[\W_]{unit}$", first.title.lower().replace("%", " pct"))
    )
    unit = (
        first.unit if first.unit in units else next(suffixes, next(vendors, _usual_unit(measurement, first)))
    )
    return _source(measurement, over, under[0] if under else (), unit, hints)


def _usual_unit(measurement: str, column: Column) -> str:
    exact = (unit for each, title, unit in known.NS_O_RAN if (each, title) == (measurement, column.title))
    return next(exact, known.USUAL_UNITS.get(measurement, ""))


def _by_title(table: Table, measurement: str, hints: Hints) -> Iterator[Source]:
    units = known.UNITS[measurement]
    suffix = re.compile(f"(.+?)({'|'.join(units)})")
    by_name: defaultdict[str, list[tuple[Column, str]]] = defaultdict(list)
    for column in table.columns:
        if column.unit in units or re.fullmatch(known.NO_UNIT, column.unit):
            by_name[column.name].append((column, column.unit if column.unit in units else ""))
            if found := suffix.fullmatch(column.name):
                by_name[found[1]].append((column, found[2]))
    for _, formula, usual in (each for each in _TITLES if each[0] == measurement):
        parts = [[by_name[fold(term)] for term in part.split("+")] for part in formula.split("/")]
        if all(alike for part in parts for alike in part):
            if alike := next((alike for part in parts for alike in part if len(alike) > 1), None):
                table.column(measurement, [alike[0][0].name], {})  # refuses two of one title
                choices = titles(column for column, _ in alike)
                raise InputError(f"any of {choices} may be meant; choose with --csv {measurement}=COLUMN")
            over, *under = (tuple(alike[0][0] for alike in part) for part in parts)
            unit = parts[0][0][0][1] or (_usual_unit(measurement, over[0]) if usual == "fraction" else usual)
            yield _source(measurement, over, under[0] if under else (), unit, hints)


def _source(
    measurement: str, over: tuple[Column, ...], under: tuple[Column, ...], unit: str, hints: Hints
) -> Source:
    units = known.UNITS[measurement]
    if under and (measurement in known.SHARES or measurement == "users"):
        return Source(measurement, over, under, next(iter(units)))
    key = unit_key(measurement, hints)
    if key and (unit := fold_unit(hints[key])) not in units:
        raise InputError(f"{key} is {quoted(hints[key])}; use one of {listed(units, 40)}", "--csv")
    return Source(measurement, over, under, unit)


def unit_key(measurement: str, hints: Hints) -> str | None:
    """The key of the option that states this measurement's unit, if one does."""
    keys = [f"{key}_unit" for key, each in _KEYS.items() if each == measurement]
    return next((key for key in keys + ["unit"] * measurement.endswith("load") if key in hints), None)


def wide_sources(columns: list[Column], rus: Collection[Column], hints: Hints) -> list[Source]:
    """Titles are cells, or cells with a standard counter's name, as in `ru-1 RRU.PrbTotDl`."""
    no_cells = {"", "unnamed0", *known.TIME_NAMES}
    columns = [
        each for each in columns if each in rus or not (each.name in no_cells or is_summary(each.title))
    ]
    standard = {column: match[0] for column in columns if (match := _STANDARD_IN_TITLE.search(column.title))}
    sources = []
    for column in standard or columns:
        cell = re.sub(r"(?i)[(\[](%|percent|load)[)\]]$|%$", "", column.title)
        measurement, unit = "load", "percent" if "pct" in fold(column.title[-3:]) else "fraction"
        if name := standard.get(column):
            measurement, _, unit = next(each for each in known.VENDORS if fold(each[1]) == fold(name))
            cell = cell.replace(name, "").strip(" .:/_|()[]")
        elif column not in rus and (users := re.fullmatch(r"(?i)(.+)[ _.](users|connected)", cell)):
            measurement, unit, cell = "users", "users", users[1]
        elif column not in rus:
            if way := _DIRECTION_IN_TITLE.search(cell):
                measurement = "ul_load" if way[1][0] in "uU" else "load"
                cell = cell.replace(way[0], " ").strip(" _.")
            cell = re.sub(r"(?i)^load[ _.]|[ _.](load ?|pct|percent)$", "", cell)
        if measurement != "users" and (column.unit in ("pct", "percent") or column.name.endswith("percent")):
            unit = "percent"
        sources.append(_source(measurement, (column,), (), unit, hints)._replace(cell=label(cell)))
    return sources
