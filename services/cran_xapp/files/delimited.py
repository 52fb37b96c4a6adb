"""CSV, and text with another separator, as a table."""

import csv
import io
import mmap
from codecs import BOM_UTF8
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from cran_xapp.errors import InputError
from cran_xapp.files.table import HEADER_WITHIN_LINES, NOT_UTF8, Header, Table, Wanted, find_header

MAX_LINE_CHARS = 1_000_000
SEPARATORS = ",;\t|"


def read_delimited(source: Path | bytes, wanted: Wanted) -> Table:
    with _text(source) as text:
        head = list(islice(iter(lambda: text.readline(MAX_LINE_CHARS), ""), HEADER_WITHIN_LINES + 1))
    if any(len(line) == MAX_LINE_CHARS for line in head):
        raise InputError(f"a line is longer than the limit of {MAX_LINE_CHARS:,} characters")
    if head and "\0" in head[0]:
        raise InputError(NOT_UTF8.replace("cp1252", "utf-16"))
    used = [separator for separator in SEPARATORS if any(separator in line for line in head)] or [","]
    header = find_header({each: [_split(line, each) for line in head] for each in used}, wanted)
    schema = dict.fromkeys([*map(str, range(len(header.columns))), "more"], pl.String)
    has_quotes, is_ascii = _survey(source)
    rows = pl.scan_csv(
        source,
        has_header=False,
        schema=schema,
        separator=header.part,
        skip_lines=header.lines,
        encoding="utf8" if is_ascii else "utf8-lossy",  # slower, but bad bytes then matter only where used
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
        glob=False,
    ).with_row_index("line", header.lines + 1)
    if any(line.endswith("\r") or f'{header.part} "' in line for line in head) or (
        has_quotes and not _splits(rows)
    ):
        rows = pl.LazyFrame(_loose_rows(source, header), {"line": pl.UInt32} | schema, orient="row")
    return Table(header.columns, rows, "text", header.part)


def _text(source: Path | bytes) -> io.TextIOWrapper:
    file = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    return io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")


def _split(line: str, separator: str) -> list[str]:
    try:
        return [
            field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error:
        return []


def _survey(source: Path | bytes) -> tuple[bool, bool]:
    """Whether it has any quotes, and whether it is all ASCII."""
    with ExitStack() as stack:
        if isinstance(source, Path):
            file = stack.enter_context(source.open("rb"))
            content: mmap.mmap | bytes = stack.enter_context(
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            )
        else:
            content = source
        start = len(BOM_UTF8) * (content[:3] == BOM_UTF8)
        with ThreadPoolExecutor(1) as pool:
            is_ascii = pool.submit(lambda: bool(np.frombuffer(content, np.uint8, offset=start).max() < 128))
            return content.find(b'"') >= 0, is_ascii.result()


def _splits(rows: pl.LazyFrame) -> bool:
    """Whether polars can split it: quotes enclose whole fields, and no field spans lines."""
    breaks = pl.any_horizontal(pl.col(pl.String).str.contains("\n", literal=True))
    try:
        return not rows.select(breaks.any()).collect(engine="streaming").item()
    except pl.exceptions.ComputeError:
        return False


def _loose_rows(source: Path | bytes, header: Header) -> Iterator[list[int | str | None]]:
    """The slow way, for stray quotes, remarks that span lines, and lines that end in a carriage return."""
    width, line = len(header.columns), header.lines + 1
    with _text(source) as text:
        reader = csv.reader(islice(text, header.lines, None), delimiter=header.part, skipinitialspace=True)
        try:
            for row in reader:
                if any(
                    part.count(header.part) >= width - 1 for each in row for part in each.splitlines()[1:]
                ):
                    raise csv.Error
                row += [""] * (width - len(row))
                yield [line, *(each or None for each in row[:width]), "".join(row[width:]) or None]
                line = header.lines + reader.line_num + 1
        except csv.Error:
            raise InputError(f"line {line}: a quote is opened and not closed; remove or close it") from None
