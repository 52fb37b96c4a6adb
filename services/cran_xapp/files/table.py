"""Finds the table in a CSV file: its separator, its header and its rows of data."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from cran_xapp.errors import InputError, listed, quoted, suggest

MAX_FILE_BYTES = 500_000_000
MAX_LINE_CHARS = 1_000_000
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t|"
SUMMARIES = frozenset({"total", "totals", "grand total", "subtotal", "sum", "average", "avg", "mean"})
SAVE_AS_UTF8 = 'not UTF-8 text; save or export it as "CSV UTF-8"'
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")
_DIGIT = re.compile(r"\d")

# What `--csv KEY=VALUE` says about a file: mostly, which column holds what.
Hints = Mapping[str, str]


def fold(text: str) -> str:
    """`Cell Name`, `cell_name` and `CELLNAME` are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold().replace("%", "pct"))


class Column(NamedTuple):
    at: int
    title: str
    name: str  # folded, without a unit in brackets
    unit: str  # folded


def _column(at: int, title: str) -> Column:
    title = title.strip()
    unit = _BRACKETED.search(title)
    return Column(at, title, fold(title[: unit.start()] if unit else title), fold(unit[1]) if unit else "")


def find(columns: Sequence[Column], names: Iterable[str]) -> Column | None:
    """The column with the earliest of these folded names."""
    by_name = {column.name: column for column in reversed(columns)}
    return next((by_name[name] for name in names if name in by_name), None)


def titled(columns: Sequence[Column], title: str) -> Column | None:
    exact = (column for column in columns if fold(column.title) == fold(title))
    return next(exact, None) or find(columns, [fold(title)])


def check_hints(hints: Hints, keys: Sequence[str]) -> None:
    for key in hints:
        if key not in keys:
            raise InputError(f"there is no key {quoted(key)}; {suggest(key, keys)}", "--csv")


class Table:
    """Iterate once, for each row's line number and fields. `notes` says what was skipped or assumed."""

    def __init__(self, file: TextIO, is_header: Callable[[list[Column]], bool], expected: str) -> None:
        lines = _lines(file)
        head = list(islice(lines, HEADER_WITHIN_LINES))
        self._skipped, self.separator, self.columns = _find_header(head, is_header, expected)
        self.notes: list[str] = []
        self._reader = csv.reader(
            chain(head[self._skipped :], lines), delimiter=self.separator, skipinitialspace=True
        )
        self._rows = self._data_rows()
        first = next(self._rows, None)
        if first and any(first[1][1:]) and not _DIGIT.search("".join(first[1])):
            self.notes.append(f"line {first[0]} has no digits, and is taken as a row of units")
            units = zip(self.columns, first[1], strict=False)
            self.columns = [column._replace(unit=column.unit or fold(unit)) for column, unit in units]
            first = next(self._rows, None)
        if first is None:
            raise InputError("has a header but no rows of data")
        self._first, self.first_line = first, first[0]

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        return chain([self._first], self._rows)

    def column(self, key: str, names: Iterable[str], hints: Hints) -> Column | None:
        """The column that `hints` gives for `key`, or else the one with the earliest of `names`."""
        column = self.named(hints[key]) if key in hints else find(self.columns, names)
        if (
            column
            and sum(fold(other.title) == fold(column.title) for other in self.columns if other.title) > 1
        ):
            raise InputError(f"two columns are named {quoted(column.title)}; rename or remove one")
        return column

    def named(self, title: str) -> Column:
        if column := titled(self.columns, title):
            return column
        raise InputError(f"there is no column {quoted(title)}; its columns are {titles(self.columns)}")

    def _data_rows(self) -> Iterator[tuple[int, list[str]]]:
        reader, width, line = self._reader, len(self.columns), self._skipped
        header = [column.title for column in self.columns]
        try:
            for row in reader:
                line += 1
                if self._skipped + reader.line_num != line:
                    self._check_quotes(row, line)
                    line = self._skipped + reader.line_num
                first = row[0].strip() if row else ""
                if not (first or "".join(row).strip()) or first.startswith(("# ", "```")):
                    continue
                if first.lower() in SUMMARIES:
                    if (note := f"summary rows are left out: {first}") not in self.notes:
                        self.notes.append(note)
                    continue
                if len(row) != width:
                    row = _fitted(row, width, line)
                if first != header[0] or [field.strip() for field in row] != header:  # joined exports
                    yield line, row
        except csv.Error as error:
            raise InputError(f"line {line + 1}: {error}; look for a quote that is never closed") from None

    def _check_quotes(self, row: list[str], line: int) -> None:
        """A quoted remark may span lines, but one that holds whole rows has swallowed them."""
        for field in row:
            if any(part.count(self.separator) >= len(self.columns) - 1 for part in field.splitlines()[1:]):
                raise InputError(f"line {line}: a quote is opened and not closed; remove or close it")


@contextmanager
def open_table(path: Path, is_header: Callable[[list[Column]], bool], expected: str) -> Iterator[Table]:
    """Errors raised within it gain the file's name. `expected` says what a header needs."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB; split it")
        # Bytes that are not UTF-8 matter only in a field that is used.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            yield Table(file, is_header, expected)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def titles(columns: Iterable[Column]) -> str:
    return listed(quoted(column.title) for column in columns if column.title)


def label(text: str, line: int) -> str:
    """A field that names something, and so will be shown and compared."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if not text.isprintable():
        raise InputError(f"line {line}: {quoted(text)} has a control character or is {SAVE_AS_UTF8}")
    return text


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARS):
        if len(line) == MAX_LINE_CHARS:
            raise InputError(f"a line is longer than the limit of {MAX_LINE_CHARS:,} characters")
        yield line


def _find_header(
    head: list[str], is_header: Callable[[list[Column]], bool], expected: str
) -> tuple[int, str, list[Column]]:
    """The widest line that could be the header, since a line of export details may also look like one."""
    if not "".join(head).strip():
        raise InputError("the file is empty")
    if "\0" in head[0]:
        raise InputError(SAVE_AS_UTF8)
    splits = [
        (number, separator, _split(line, separator))
        for number, line in enumerate(head, 1)
        for separator in SEPARATORS
        if separator in line
    ]
    splits.sort(key=lambda split: -sum(map(bool, split[2])))
    for number, separator, fields in splits:
        if is_header(columns := [_column(at, title) for at, title in enumerate(fields)]):
            return number, separator, columns
    found = listed(map(quoted, splits[0][2])) if splits else "one column"
    raise InputError(f"found no header with {expected}; the table starts with {found}")


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _fitted(row: list[str], width: int, line: int) -> list[str]:
    if "".join(row[width:]).strip():
        raise InputError(
            f"line {line} has {len(row)} fields, but the header has {width}; "
            "put quotes around a value that holds the separator, such as a decimal comma"
        )
    return row[:width] + [""] * (width - len(row))
