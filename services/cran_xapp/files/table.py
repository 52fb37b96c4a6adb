"""A table of text from a file of any format, and how its header is found."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from cran_xapp.errors import InputError, listed, quoted, suggest
from cran_xapp.files.titles import UNDIRECTED

HEADER_WITHIN_LINES = 50
PLACES_A_FILE = 2**32
SAMPLE_FIELDS = 20_000
NOT_UTF8 = 'not UTF-8 text; save it as "CSV UTF-8", or name its encoding, as in --csv encoding=cp1252'
_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|count|average|avg|mean|median|(min|max)(imum)?|all cells"
    r"|summe|gesamt|合计|总计):?"
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_DIRECTION = "(?i:[du]l|(?:down|up)link)"
_MOST_DETAILS = 30  # fields in a line about the export
# A direction in brackets is no unit.
_UNIT = re.compile(rf"[(\[](?!{_DIRECTION}[)\]])([^()\[\]]*)[)\]]$")

# What `--csv KEY=VALUE` says about a file: mostly, which column holds what.
Hints = Mapping[str, str]


@lru_cache(100_000)
def fold(text: str) -> str:
    """`Cell Name`, `cell_name` and `CELLNAME` are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold().replace("%", "pct"))


def fold_unit(text: str) -> str:
    """Keeps `Mb` apart from `MB`, and `Mbit/s` from `Mbits`."""
    return fold(re.sub(r"(?<=\b[kKMGT])b\b", "bit", text).replace("/s", "ps"))


class Column(NamedTuple):
    at: int
    title: str
    name: str  # folded, without a unit in brackets
    unit: str  # folded

    @classmethod
    def of(cls, at: int, title: str) -> "Column":
        text = re.sub(rf"([(\[])({_DIRECTION})[ ,]+", r"\2 \1", title.strip())  # as in (DL, %)
        unit = _UNIT.search(text)
        name = re.sub(r"^\[([FT]DD|LTE|NR)\]", "", text[: unit.start()] if unit else text)
        return cls(at, title.strip(), fold(name), fold_unit(unit[1]) if unit else "")

    @property
    def text(self) -> pl.Expr:
        return pl.col(str(self.at))


class Wanted(NamedTuple):
    """What a reader looks for in a file."""

    is_header: Callable[[list[Column]], bool]
    header_needs: str
    is_counter: Callable[[str], bool] = bool  # for the formats that hold thousands
    several: bool = False  # whether it takes more than one table


@dataclass
class Table:
    """`rows` has a column of text named for each `Column.at`, and `more`, `line` and `place`.

    `more` is what a row holds past the header's last column. `place` numbers the file and the line.
    `notes` says what was skipped or assumed.
    """

    columns: list[Column]
    rows: pl.LazyFrame
    kind: str  # "text", "workbook", "parquet" or "3gpp"
    separator: str = ","
    counters: frozenset[str] = frozenset()  # those of a 3GPP file
    sheet: str = ""  # if a workbook gives several tables
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def sample(self) -> pl.DataFrame:
        return self.rows.head(1 + SAMPLE_FIELDS // len(self.columns)).collect(engine="in-memory")

    @cached_property
    def _places(self) -> pl.Series:
        return self.rows.select("place").collect(engine="streaming").to_series()

    def pick(self, rows: ArrayLike, *columns: pl.Expr) -> pl.DataFrame:
        """Reads these rows again, in the file's order."""
        chosen = pl.col("place").is_in(self._places.gather(np.asarray(rows)).implode())
        return self.rows.filter(chosen).select(*columns).collect(engine="streaming")

    def file_of(self, rows: pl.Series) -> pl.Series:
        return self._places.gather(rows) // PLACES_A_FILE

    def place(self, row: int) -> str:
        file, line = divmod(self._places[row], PLACES_A_FILE)
        where = "a record" if self.kind == "3gpp" else f"line {line}"
        return where if len(set(self.files)) == 1 else f"{Path(self.files[file]).name}, {where}"

    def column(self, key: str, names: Iterable[str], hints: Hints) -> Column | None:
        """The column that `hints` gives for `key`, or else the one with the earliest of `names`."""
        column = self.named(hints[key]) if key in hints else find(self.columns, names)
        if column and sum(fold(each.title) == fold(column.title) for each in self.columns if each.title) > 1:
            raise InputError(f"two columns are named {quoted(column.title)}; rename or remove one")
        return column

    def named(self, title: str) -> Column:
        if column := titled(self.columns, title):
            return column
        raise InputError(f"there is no column {quoted(title)}; its columns are {titles(self.columns)}")

    def too_wide(self, place: str) -> InputError:
        return InputError(
            f"{place} has more fields than the header's {len(self.columns)}; "
            "put quotes around a value that holds the separator, such as a decimal comma"
        )


class Header(NamedTuple):
    part: str  # the separator or the sheet that gave it
    lines: int  # up to the first row of data
    columns: list[Column]


def find_header(heads: Mapping[str, Sequence[Sequence[str]]], wanted: Wanted) -> Header:
    """The widest row that could be it, best with a known counter, as export details may also look like one.

    `heads` has the first rows of each sheet, or of a text as each separator splits it.
    """
    rows = [(sum(map(bool, row)), part, at) for part, head in heads.items() for at, row in enumerate(head)]
    rows.sort(key=lambda row: (-row[0], row[2]))
    if not rows or not rows[0][0]:
        raise InputError("the file is empty")
    splits = ((part, at, [Column.of(*each) for each in enumerate(heads[part][at])]) for _, part, at in rows)
    headers = (
        Header(part, at + 1, each) for part, at, each in splits if len(each) > 1 and wanted.is_header(each)
    )
    if widest := next(headers, None):
        rivals = chain([widest], headers if len(widest.columns) <= _MOST_DETAILS else ())
        counted = (each for each in rivals if any(wanted.is_counter(column.title) for column in each.columns))
        header = next(counted, widest)
        return _with_units(_with_groups(header, heads[header.part]), heads[header.part])
    found = listed(map(quoted, heads[rows[0][1]][rows[0][2]]))
    raise InputError(f"found no header with {wanted.header_needs}; the table starts with {found}")


def _with_groups(header: Header, head: Sequence[Sequence[str]]) -> Header:
    """A direction holds for a sheet that it names, or from above a title to the next word there."""
    above, group, columns = (
        dict(enumerate(head[header.lines - 2] if header.lines > 1 else ())),
        header.part,
        [],
    )
    above.pop(0, None)  # the report's title
    for column in header.columns:
        group = above.get(column.at) or group
        ways = re.findall(rf"\b{_DIRECTION}\b", group.replace("_", " "))
        directed = len(ways) == 1 and column.name.removesuffix("pct") in UNDIRECTED
        columns.append(Column.of(column.at, f"{ways[0]} {column.title}") if directed else column)
    return header._replace(columns=columns)


def _with_units(header: Header, head: Sequence[Sequence[str]]) -> Header:
    """A row with no digits under the header holds units."""
    units = next(iter(head[header.lines :]), [])
    if not any(units[1:]) or is_summary(units[0]) or re.search(r"\d", "".join(units)):
        return header
    columns = [*header.columns]
    for column, unit in zip(header.columns, units, strict=False):
        if re.fullmatch(_DIRECTION, unit):
            columns[column.at] = Column.of(column.at, f"{unit} {column.title}")
        elif not column.unit:
            columns[column.at] = column._replace(unit=fold_unit(unit))
    return Header(header.part, header.lines + 1, columns)


def find(columns: Sequence[Column], names: Iterable[str]) -> Column | None:
    """The column with the earliest of these folded names."""
    by_name = {column.name: column for column in reversed(columns)}
    return next((by_name[name] for name in names if name in by_name), None)


def titled(columns: Sequence[Column], title: str) -> Column | None:
    exact = (column for column in columns if fold(column.title) == fold(title))
    return next(exact, None) or find(columns, [fold(title)])


def titles(columns: Iterable[Column]) -> str:
    return listed(quoted(column.title) for column in columns if column.title)


def check_hints(hints: Hints, keys: Sequence[str]) -> None:
    known = (*keys, "encoding", "sheet", "decimal")
    for key in hints:
        if key not in known:
            raise InputError(f"there is no key {quoted(key)}; {suggest(key, known)}", "--csv")
    choice(hints, "decimal", (".", ","))


def choice(hints: Hints, key: str, choices: Sequence[str]) -> str | None:
    if key in hints and hints[key] not in choices:
        raise InputError(f"{key} is {quoted(hints[key])}; use {' or '.join(map(repr, choices))}", "--csv")
    return hints.get(key)


def is_summary(text: str) -> bool:
    return bool(_SUMMARY.fullmatch(text.strip()))


def label(text: str) -> str:
    """A field that names something, and so will be shown and compared."""
    text = unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))
    text = re.sub(r'^="(.*)"$', r"\1", text)  # how an export keeps a spreadsheet from dropping zeros
    if not text.isprintable() or "\N{REPLACEMENT CHARACTER}" in text:
        raise InputError(f"{quoted(text)} has a control character, or is {NOT_UTF8}")
    return text
