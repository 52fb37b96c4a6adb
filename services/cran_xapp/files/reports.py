"""Measurement reports, drive-test samples or a map's pixels: what each of them heard of each cell."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csc_array, csr_array, vstack

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.cells import RuFinder
from cran_xapp.files.opening import naming, open_tables
from cran_xapp.files.rsrp_columns import MAX_VALUES, cell_columns, fault, read_texts, rsrp_of
from cran_xapp.files.table import Column, Hints, Table, Wanted, check_hints, find, label, titled, titles
from cran_xapp.files.titles import CELL_NAMES
from cran_xapp.ran.site import Site

OPTION = "--reports-csv"
MOST_MEDIAN_DBM = -44  # the most that an LTE device reports
_RSRP = ("rsrp", "rsrpdbm", "ssrsrp", "ssrsrpdbm", "ssbrsrp", "dbm")
_CELL = (*CELL_NAMES, "nci", "eci")
# In the long form, the rows of one report agree in all of these that the file has.
_REPORT = (
    *(stem + end for stem in ("report", "mr", "sample", "point", "pixel", "ue") for end in ("", "id", "no")),
    *(
        "time",
        "timestamp",
        "datetime",
        "date",
        "x",
        "xm",
        "y",
        "ym",
        "lat",
        "latitude",
        "lon",
        "lng",
        "longitude",
    ),
)
_NEEDS = "a column for each cell, titled with its id, or columns for report, cell and rsrp"


def read_reports(paths: Sequence[Path], site: Site, hints: Hints, notes: list[str]) -> csr_array:
    """RSRP in dBm as (reports, RUs), with no entry where a cell was not heard."""
    try:
        check_hints(hints, ("report", "cell", "rsrp"))
        wanted = Wanted(partial(_is_header, site=site, hints=hints), _NEEDS)
        parts = [_read(table, site, hints, notes) for table in open_tables(paths, hints, wanted)]
    except InputError as error:
        raise InputError(str(error).replace("--csv", OPTION)) from None
    reports = vstack(parts, format="csr")
    reports = reports[np.flatnonzero(np.diff(reports.indptr))]
    if not reports.nnz:
        raise InputError(f"no cell of the site is heard in {listed(map(str, paths), 2)}; fill in RSRP in dBm")
    return reports


def _is_header(columns: list[Column], site: Site, hints: Hints) -> bool:
    rsrp = titled(columns, hints["rsrp"]) if "rsrp" in hints else find(columns, _RSRP)
    return bool(rsrp or cell_columns(list({each.title: each for each in columns}.values()), site))


def _read(table: Table, site: Site, hints: Hints, notes: list[str]) -> csr_array:
    with naming(*table.files):
        cells = cell_columns(table.columns, site)
        rsrp = table.column("rsrp", _RSRP, hints)
        if rsrp and (not cells or "rsrp" in hints):
            reports, used, how = _long(table, site, hints, rsrp, notes)
        else:
            reports, used, how = _wide(table, site, cells), list(cells.values()), "a column for each cell"
        if reports.nnz and (middle_dbm := np.median(reports.data)) > MOST_MEDIAN_DBM:
            raise InputError(f"half its values are above {middle_dbm:g}, as RSRQ is; give RSRP in dBm")
    unused = [each for each in table.columns if each.title and each not in used]
    notes.append(
        f"{listed((Path(file).name for file in table.files), 1)}: {reports.shape[0]:,} reports; {how}; "
        f"{len(np.unique(reports.indices)):,} of the site's {len(site.rus):,} cells are heard, "
        f"{reports.nnz / reports.shape[0]:.1f} in the mean report"
        + (f"; not used: {listed((quoted(each.title) for each in unused), 6)}" if unused else "")
    )
    notes += table.notes
    return reports


def _wide(table: Table, site: Site, cells: dict[int, Column]) -> csr_array:
    limit = f"reports for {len(cells):,} cells; give fewer, or a row for each report and cell"
    rows = read_texts(table, list(cells.values()), MAX_VALUES // len(cells), limit)
    heard = csc_array(np.nan_to_num([rsrp_of(table, rows, column) for column in cells.values()]).T).tocoo()
    return csr_array((heard.data, (heard.row, np.take(list(cells), heard.col))), (len(rows), len(site.rus)))


def _long(
    table: Table, site: Site, hints: Hints, rsrp: Column, notes: list[str]
) -> tuple[csr_array, list[Column], str]:
    cell = table.column("cell", _CELL, hints)
    keys = (
        [table.named(hints["report"])]
        if "report" in hints
        else [each for each in table.columns if each.name in _REPORT]
    )
    if cell is None or not keys:
        key, what = ("report", "tells one report from the next") if cell else ("cell", "names the cell")
        raise InputError(f"none of {titles(table.columns)} {what}; name the column with --csv {key}=COLUMN")
    used = list(dict.fromkeys([*keys, cell, rsrp]))
    rows = read_texts(table, used, MAX_VALUES, "rows; give a sample of the reports")
    rsrp_dbm, names = rsrp_of(table, rows, rsrp), rows[str(cell.at)].fill_null("")
    finder, found = RuFinder(site), {}
    for text in names.unique(maintain_order=True):
        name = label(text)
        found[text] = finder(finder.cell("", name, *(name * (cell.name == key) for key in ("nci", "eci"))))
    if strangers := [name for name, ru in found.items() if ru is None and name]:
        notes.append(f"these cells of the reports are not the site's: {listed(map(quoted, strangers), 6)}")
    rus = names.replace_strict(found, return_dtype=pl.Int32).fill_null(-1).to_numpy()
    heard = np.flatnonzero((rus >= 0) & np.isfinite(rsrp_dbm))
    fields = [each.text for each in keys]
    if len(
        blank := np.flatnonzero(
            rows.select(pl.all_horizontal(each.is_null() for each in fields))[heard].to_series()
        )
    ):
        raise fault(table, rows, heard[blank[0]], keys[0], "is empty; name the report in each of its rows")
    # Each file may number its reports from 1.
    file = table.file_of(rows["row"]).alias("file")
    report = rows.select(pl.struct(*fields, file).rank("dense") - 1).to_series().to_numpy().astype(np.int64)
    if len(
        again := np.flatnonzero(~pl.Series(report[heard] * len(site.rus) + rus[heard]).is_first_distinct())
    ):
        why = f"comes twice for the same {titles(keys)}; tell reports apart with --csv report=COLUMN"
        raise fault(table, rows, heard[again[0]], cell, why)
    reports = csr_array((rsrp_dbm[heard], (report[heard], rus[heard])), (report.max() + 1, len(site.rus)))
    return reports, used, f"report = {titles(keys)}; cell = {titles([cell])}; RSRP = {titles([rsrp])}"
