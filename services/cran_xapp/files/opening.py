"""Files, folders and archives as tables. A file's first bytes tell its format."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO
from zipfile import BadZipFile, ZipFile

import polars as pl

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.delimited import read_delimited
from cran_xapp.files.pm_files import read_pm_file
from cran_xapp.files.table import PLACES_A_FILE, Column, Hints, Table, Wanted
from cran_xapp.files.workbook import check_size, read_workbook

MAX_FILE_BYTES = 4_000_000_000
MAX_UNPACKED_BYTES = 2_000_000_000  # of all files together, as they are held in memory
MAX_PARQUET_ROWS = 100_000_000
_MOST_DEFLATION = 1032
SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".parquet",
    ".xml",
    ".json",
    ".jsonl",
    ".gz",
    ".zip",
)


def open_tables(paths: Sequence[Path], hints: Hints, wanted: Wanted) -> list[Table]:
    """Files with the same header make one table. Sheets stay apart, as each may have its own period."""
    opener, notes = _Opener(hints, wanted, MAX_UNPACKED_BYTES), list[str]()
    alike: dict[object, list[Table]] = {}
    for path in (file for each in paths for file in _files(each, notes)):
        with naming(str(path)):
            for table in opener.tables(path):
                key = table.kind, table.separator, table.counters, table.sheet * wanted.several
                parts = alike.setdefault((*table.columns, key), [])
                place = pl.col("line").cast(pl.Int64) + len(parts) * PLACES_A_FILE
                more = pl.col("more") if table.kind == "text" else pl.lit(None, pl.String).alias("more")
                rows = table.rows.select(*(each.text for each in table.columns), more, "line", place=place)
                parts.append(
                    replace(table, rows=rows, files=[f"{path} [{table.sheet}]" if table.sheet else str(path)])
                )
    return [
        replace(
            parts[0],
            rows=pl.concat([part.rows for part in parts]),
            files=[part.files[0] for part in parts],
            notes=notes + [note for part in parts for note in part.notes],
        )
        for parts in alike.values()
    ]


@contextmanager
def naming(*files: str) -> Iterator[None]:
    """Errors raised within it gain the name of the file."""
    name = listed(dict.fromkeys(files), 1)
    try:
        yield
    except (gzip.BadGzipFile, BadZipFile, zlib.error, EOFError):
        raise InputError(f"{name}: the archive is damaged or cut short; fetch it again") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{name}: is damaged ({str(error).splitlines()[0][:100]}); export it again"
        ) from None
    except InputError as error:
        raise (error if error.field == "--csv" else InputError(f"{name}: {error}")) from None


def _files(path: Path, notes: list[str]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file for file in sorted(path.rglob("*")) if file.is_file() and not is_hidden(file.relative_to(path))
    ]
    usable = {file: file.suffix.lower() in SUFFIXES and file.stat().st_size > 0 for file in files}
    if others := [file.name for file in files if not usable[file]]:
        notes.append(f"these files are left out: {listed(others, 4)}")
    if len(others) == len(files):
        raise InputError(f"{path}: the folder has no file with content that ends in {listed(SUFFIXES)}")
    return [file for file in files if usable[file]]


def is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)


@dataclass
class _Opener:
    hints: Hints
    wanted: Wanted
    room_bytes: int

    def tables(self, source: Path | bytes, depth: int = 0) -> list[Table]:
        if isinstance(source, Path):
            if source.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"larger than the limit of {MAX_FILE_BYTES // 10**9} GB; split it")
            with source.open("rb") as file:
                if not source.is_file():  # a pipe, which can be read only once
                    return self.tables(self._held(file))
                start = file.read(512)
        else:
            start = source[:512]
        if start.startswith((b"\x1f\x8b", b"PK\x03\x04")):
            if depth > 1:
                raise InputError("holds archives within archives; unpack it")
            try:
                return self._packed(_content(source), depth + 1)
            except (ValueError, NotImplementedError):  # how zipfile meets some broken directories
                raise BadZipFile from None
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            return read_workbook(_content(source), self.wanted, self.hints.get("sheet"))
        if start.startswith(b"PAR1"):
            return [self._parquet(source)]
        if start[257:262] == b"ustar" or start.startswith(
            (b"7z\xbc", b"Rar!", b"BZh9", b"\xfd7z", b"(\xb5/")
        ):
            raise InputError("is an archive other than gzip or zip; unpack it, and give the folder")
        if encoding := self.hints.get("encoding"):
            try:
                source = _content(source).decode(encoding).encode()
            except (LookupError, UnicodeError):
                raise InputError(f"is not text in the encoding {quoted(encoding)}; name another") from None
            start = source[:512]
        if found := re.match(rb"(?:\xef\xbb\xbf)?\s*(?:(<)|(?:\[\s*)?\{)", start):
            return [read_pm_file(_content(source), self.wanted, bool(found[1]), is_utf8=bool(encoding))]
        return [read_delimited(source, self.wanted)]

    def _packed(self, content: bytes, depth: int) -> list[Table]:
        if not content.startswith(b"PK"):
            if (size_bytes := int.from_bytes(content[-4:], "little")) < _MOST_DEFLATION * len(content):
                self._check_room(size_bytes)  # as the file's end claims it, for a quick refusal
            return self.tables(self._held(gzip.GzipFile(fileobj=io.BytesIO(content))), depth)
        archive = ZipFile(io.BytesIO(content))
        names = archive.namelist()
        if any(each.flag_bits & 1 or each.compress_type not in (0, 8) for each in archive.infolist()):
            raise InputError("has a password or an unusual compression; unpack it, and give the folder")
        if "xl/workbook.xml" in names:
            check_size(archive)
            return read_workbook(content, self.wanted, self.hints.get("sheet"))
        names = [name for name in names if name.lower().endswith(SUFFIXES) and not is_hidden(PurePath(name))]
        if not names or {"content.xml", "[Content_Types].xml"} & set(names):
            raise InputError("holds no table that can be read; save it as .xlsx or CSV")
        self._check_room(sum(archive.getinfo(name).file_size for name in names))
        tables = []
        for name in sorted(names):
            with naming(quoted(name)):
                tables += self.tables(self._held(archive.open(name)), depth)
        return tables

    def _held(self, file: io.BufferedIOBase | IO[bytes]) -> bytes:
        content = io.BytesIO()
        while part := file.read(1 << 24):
            self._check_room(len(part))
            self.room_bytes -= content.write(part)
        return content.getvalue()

    def _check_room(self, size_bytes: int) -> None:
        if size_bytes > self.room_bytes:
            limit = f"{MAX_UNPACKED_BYTES // 10**9} GB"
            raise InputError(f"the files unpack to over the limit of {limit}; unpack them, or give fewer")

    def _parquet(self, source: Path | bytes) -> Table:
        # A folder such as `date=2026-03-14` stands for a column that its files lack.
        rows = pl.scan_parquet(source, glob=False, hive_partitioning=isinstance(source, Path))
        rows = rows.with_columns(
            pl.selectors.duration().dt.to_string("iso"),
            pl.selectors.binary().map_batches(_as_text, pl.String, is_elementwise=True),
        )
        if rows.select(pl.len()).collect().item() > MAX_PARQUET_ROWS:
            raise InputError(f"has over the limit of {MAX_PARQUET_ROWS:,} rows; split it")
        plain = [name for name, kind in rows.collect_schema().items() if not kind.is_nested()]
        columns = [Column.of(*each) for each in enumerate(plain)]
        if not columns or not self.wanted.is_header(columns):
            raise InputError(
                f"lacks {self.wanted.header_needs}; its columns are {listed(map(quoted, plain))}"
            )
        texts = (pl.selectors.by_name(name).cast(pl.String).alias(str(at)) for at, name in enumerate(plain))
        return Table(columns, rows.select(texts).with_row_index("line", 1), "parquet")


def _as_text(column: pl.Series) -> pl.Series:
    """Older writers do not mark text as text."""
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        return column.bin.encode("hex")


def _content(source: Path | bytes) -> bytes:
    return source.read_bytes() if isinstance(source, Path) else source
