"""The sheets of an Excel workbook as tables."""

import re
from contextlib import suppress
from zipfile import ZipFile

import fastexcel

from cran_xapp.errors import InputError, quoted, suggest
from cran_xapp.files.table import HEADER_WITHIN_LINES, Header, Table, Wanted, find_header

MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_SHEET_FIELDS = 50_000_000


def check_size(archive: ZipFile) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out could exhaust the memory."""
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError(f"unpacks to over the limit of {MAX_WORKBOOK_BYTES // 10**6} MB; export it as CSV")
    for member in archive.infolist():
        content = archive.read(member)  # which also fails if it is larger than it claims
        height = max(map(int, re.findall(rb'row r="(\d{1,9})"', content)), default=0)
        far = {b"Z", *re.findall(rb'c r="([A-Z]{2,3})\d', content)}
        width = max(sum((letter - 64) * 26**at for at, letter in enumerate(name[::-1])) for name in far)
        if height * width > MAX_SHEET_FIELDS:
            raise InputError(
                f"a sheet spans {height:,} rows by {width:,} columns, over the limit of {MAX_SHEET_FIELDS:,} "
                "fields; delete any stray cells far out, or export it as CSV"
            )


def read_workbook(content: bytes, wanted: Wanted, only: str | None) -> list[Table]:
    """The sheet with the widest header, those that continue it, and those with only other counters."""
    try:
        book = fastexcel.read_excel(content)
        if only is not None and only not in book.sheet_names:
            raise InputError(f"there is no sheet {quoted(only)}; {suggest(only, book.sheet_names)}")
        names = [only] if only else book.sheet_names
        loaded = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        sheets = {sheet.name: sheet.to_polars() for sheet in loaded if only or sheet.visible == "visible"}
    except fastexcel.FastExcelError:
        raise InputError("is damaged, or has a password; save it again as a plain .xlsx") from None
    heads = {name: rows.head(HEADER_WITHIN_LINES + 1).fill_null("").rows() for name, rows in sheets.items()}
    best, tables = find_header(heads, wanted), []
    counters = {column.name for column in best.columns if wanted.is_counter(column.title)}
    for name, rows in sheets.items():
        with suppress(InputError):
            header = find_header({name: heads[name]}, wanted)
            own = {column.name for column in header.columns if wanted.is_counter(column.title)}
            continues = _meanings(header) == _meanings(best)
            if continues or (wanted.several and own and not own & counters):
                rows.columns = [str(at) for at in range(rows.width)]
                body = rows.lazy().with_row_index("line", 1).slice(header.lines)
                tables.append(
                    Table((header if wanted.several else best).columns, body, "workbook", sheet=name)
                )
    read = [table.sheet for table in tables]
    if len(tables) == 1:
        tables[0].sheet = ""
    if others := [name for name in names if name not in read]:
        tables[0].notes.append(
            f"read the sheet {', '.join(map(quoted, read))}, and not {', '.join(map(quoted, others))}; "
            "--csv sheet=NAME chooses another"
        )
    return tables


def _meanings(header: Header) -> list[tuple[str, str]]:
    """Titles may differ in what changes nothing, such as [FDD] and [TDD]."""
    return [(column.name, column.unit) for column in header.columns]
