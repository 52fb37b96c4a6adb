"""Which columns of a table of counters hold the time, the cell and each measurement."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from cran_xapp.errors import InputError, quoted
from cran_xapp.files import titles as known
from cran_xapp.files.cells import RuFinder
from cran_xapp.files.sources import Source, find_sources, hinted, wide_sources
from cran_xapp.files.table import Column, Hints, Table, find, titled, titles

HEADER_NEEDS = "a time column, such as `time` or `timestamp` (or name it with --csv time=COLUMN)"
MAX_COUNTERS = 20_000
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}"
_LOOKS_LIKE_A_TIME = re.compile(rf"{_DATE}(\b|T)|\d\d?:\d\d\b")
_TIME_PARTS = {
    "date": known.DATE_NAMES,
    "hour": known.HOUR_NAMES,
    "minute": known.MINUTE_NAMES,
    "month": ("month", "monthid"),
    "year": ("year", "yearid"),
    "end": known.END_NAMES,
    "period": tuple(name + unit for name in known.PERIOD_NAMES for unit in ("", *known.SECONDS)),
    "zone": known.ZONE_NAMES,
}


@dataclass(frozen=True)
class Layout:
    table: Table
    times: dict[str, Column]  # "time", and any of `_TIME_PARTS`
    names: dict[str, list[Column]]  # the columns that may be each field of a `Cell`; none in a wide table
    flags: list[Column]
    sources: list[Source]
    counter: Column | None  # in a table with a row for each counter

    @property
    def cell_columns(self) -> list[Column]:
        return [*dict.fromkeys(column for columns in self.names.values() for column in columns)]


def is_header(columns: list[Column], hints: Hints) -> bool:
    if any(_LOOKS_LIKE_A_TIME.match(column.title) for column in columns):
        return False
    if "time" in hints:
        return bool(titled(columns, hints["time"]) or titled(columns, hints["time"].split("+")[-1]))
    unnamed_first = not columns[0].title and all(column.title for column in columns[1:])  # as pandas writes
    return unnamed_first or find(columns, known.TIME_NAMES) is not None


def read_layout(table: Table, hints: Hints, wanted: Collection[str], finder: RuFinder) -> Layout:
    """A table is long if it has a column of cells, and otherwise wide, with a column for each cell."""
    # An RU may have a name such as `station` or `end`, which otherwise says what a column is for.
    rus = {column for column in table.columns if finder.named(column.title) is not None}
    plain = [column for column in table.columns if column not in rus]
    times = _times(table, plain, hints)
    flags = [column for column in plain if column.name in known.FLAGS]
    counter, value = (
        table.column("counter", known.COUNTER_NAMES, hints),
        table.column("value", known.VALUE_NAMES, hints),
    )
    if not (counter and value) or any(titled([value], formula) for formula in hinted(hints).values()):
        counter = value = None
    taken = {*times.values(), *flags, counter, value}
    measured = _column_for_each_counter(table, counter, value) if counter and value else table
    sources = find_sources(measured, hints, wanted)
    taken |= {column for source in sources for column in source.columns}
    if "time" not in hints:
        _check_whole_time(table, times, [each for each in plain if each not in taken])
    has_load = any(source.measurement == "load" for source in sources)
    names = _names(
        table, [each for each in (table.columns if has_load else plain) if each not in taken], hints, finder
    )
    if names or counter or has_load:
        sources = [source._replace(cell=None if names else "cell") for source in sources]
    else:
        columns = [each for each in table.columns if each not in taken or each in rus - {times["time"]}]
        sources = [each for each in wide_sources(columns, rus, hints) if each.measurement in wanted]
        sources = _without_words(table, sources)
    return Layout(measured, times, names, flags, sources, counter)


def _times(table: Table, plain: list[Column], hints: Hints) -> dict[str, Column]:
    if "time" in hints and not titled(table.columns, hints["time"]):
        date, _, clock = hints["time"].rpartition("+")
        told = {"time": table.named(clock), "date": table.named(date)}
    else:
        told = {"time": table.column("time", known.TIME_NAMES, hints) or table.columns[0]}
    found = {part: find(plain, names) for part, names in _TIME_PARTS.items()}
    if find(plain, ["dst"]):  # then the zone's column gives only the winter's offset
        del found["zone"]
    return {part: each for part, each in found.items() if each and each not in told.values()} | told


def _check_whole_time(table: Table, times: dict[str, Column], free: list[Column]) -> None:
    """Without its hour a row would count as a day, and without its date as any day."""

    def holds(column: Column, pattern: str) -> bool:
        fits = table.sample[str(column.at)].str.strip_chars().str.contains(f"^({pattern})$")
        return 2 * fits.sum() > table.sample.height

    time, day, clock = times["time"], rf"{_DATE}( 00:00:00[.0]*)?", r"(1899-12-3. )?\d\d?:\d\d.*"
    hour, pairs = rf"{clock}|[012]?\d", []
    if "hour" not in times and holds(time, day):
        pairs = [
            (time, each) for each in free if holds(each, hour if re.search("hour(?!s)", each.name) else clock)
        ]
    elif "date" not in times and (time.name in known.HOUR_NAMES or holds(time, clock)):
        pairs = [(each, time) for each in free if holds(each, day)]
    if pairs:
        both = "+".join(column.title for column in pairs[0])
        raise InputError(
            f"{titles(pairs[0])} may be two parts of one time; add --csv {quoted(f'time={both}')}, "
            f"or else --csv {quoted(f'time={time.title}')}"
        )


def _names(table: Table, free: list[Column], hints: Hints, finder: RuFinder) -> dict[str, list[Column]]:
    def among(names: tuple[str, ...]) -> list[Column]:
        return sorted((each for each in free if each.name in names), key=lambda each: names.index(each.name))

    def holds_rus(column: Column) -> bool:
        texts = table.sample[str(column.at)].drop_nulls()
        words = texts.filter(texts.str.contains(r"\pL")).unique()
        return any(finder(finder.cell("", text, "", "")) is not None for text in words)

    names = {"nci": among(("nci",)), "eci": among(("eci",))}
    if "cell" in hints:
        whole = titled(table.columns, hints["cell"])
        *stations, own = [whole] if whole else map(table.named, hints["cell"].split("+"))
        names |= {"joined": stations, "own": [own]}
    else:
        stations, own_names = among(known.STATION_NAMES), among(known.CELL_NAMES)
        words = table.sample.select(pl.col(pl.String).str.contains(r"\pL").any()).row(0, named=True)
        others = [each for each in free if words[str(each.at)] and each not in stations + own_names]
        own_names += (
            each for each in others if not re.search(known.OTHER_CELL, each.name) and holds_rus(each)
        )
        names |= {"station": stations, "own": own_names or among(known.VAGUE_CELL_NAMES)}
        if (stations or names["own"]) and any("/" in ru_id for ru_id in finder.ids):
            names["layer"] = among(known.LAYER_NAMES)[:1]
    return {field: columns for field, columns in names.items() if columns}


def _column_for_each_counter(table: Table, counter: Column, value: Column) -> Table:
    """Each counter gains a column, which is empty in the rows of the others."""
    title, unit = counter.text, find(table.columns, ("unit", "units"))
    if unit:
        title = pl.coalesce(pl.format("{} ({})", title, unit.text), title)
    distinct = table.rows.select(title.drop_nulls().unique()).head(MAX_COUNTERS + 1)
    names = sorted(distinct.collect(engine="streaming").to_series())
    if len(names) > MAX_COUNTERS:
        raise InputError(f"column {quoted(counter.title)} names over {MAX_COUNTERS:,} counters; export fewer")
    columns = [Column.of(*each) for each in enumerate(names, len(table.columns))]
    texts = {
        str(column.at): pl.when(title == name).then(value.text)
        for column, name in zip(columns, names, strict=True)
    }
    return replace(table, columns=table.columns + columns, rows=table.rows.with_columns(**texts))


def _without_words(table: Table, sources: list[Source]) -> list[Source]:
    """A wide table may have a column of remarks."""
    texts = pl.col([str(source.over[0].at) for source in sources])
    words = texts.str.contains(r"^\s*\pL\D*$") & ~texts.str.contains(
        r"(?i)^\s*(inf|n/?a|nan|nil|null|none)\s*$"
    )
    first = (
        table.sample.head(1).select(words).row(0)
        if sources and table.sample.height
        else [False] * len(sources)
    )
    for source, remark in zip(sources, first, strict=True):
        if remark:
            table.notes.append(f"column {quoted(source.over[0].title)} holds words, and is left out")
    return [source for source, remark in zip(sources, first, strict=True) if not remark]
