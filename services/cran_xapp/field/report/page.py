"""Writes the report into a folder."""

import csv
import math
from collections import defaultdict
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import jinja2

from cran_xapp.control.rule_grid import pair_name
from cran_xapp.errors import InputError, listed
from cran_xapp.field.report import pictures, savings
from cran_xapp.field.report.findings import Findings
from cran_xapp.field.report.tables import TABLES, site_line
from cran_xapp.output import csv_field, new_file

PAGE = "index.html"


def prepare_folder(folder: Path, force: bool) -> list[Path]:
    """Makes the folder, and returns the files that will be written. Call it before a long run."""
    paths = [folder / name for name in (PAGE, *TABLES)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}", "--report") from None
    if not force and (there := [path for path in paths if path.exists()]):
        raise InputError(
            f"{there[0]} exists; choose another folder, or add --force to replace it", "--report"
        )
    return paths


def write_report(folder: Path, found: Findings, force: bool = False) -> Path:
    """No file is replaced until all are written. Returns the page."""
    page, *tables = prepare_folder(folder, force)
    with ExitStack() as files:
        files.enter_context(new_file(page, force)).write(_page(found))
        for path in tables:
            writer = csv.writer(files.enter_context(new_file(path, force)), lineterminator="\n")
            writer.writerows(map(csv_field, row) for row in TABLES[path.name](found))
    return page


def _page(found: Findings) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"round3": _rounded, "percent": _percent, "listed": listed}
    templates.filters |= {"site_line": site_line, "pair_name": pair_name}
    logbook, entries = found.logbook, found.logbook.totals.entries
    plotted = [logbook.totals, *(each.totals for each in found.penalties)]
    harm = pictures.axis([1.2 * each.harmed_share for each in plotted], 0.002, pictures.CHART_WIDTH)
    # The rule's line joins those of its pairs that no other beats on both counts.
    front = [
        each.totals
        for each in sorted(found.rules, key=lambda each: each.harmed_share)
        if each is found.rule_within(each.harmed_share) and each.harmed_share <= harm.ticks[-1]
    ]
    by_cause = defaultdict(list)
    for ru, cause in found.causes.items():
        name = logbook.site.ru_ids[ru]
        by_cause[cause.text].append(f"{name} ({cause.detail})" if cause.detail else name)
    return templates.get_template("page.html.j2").render(
        found=found,
        site=logbook.site,
        logbook=logbook,
        first=entries[0].start.astimezone(logbook.zone),
        last=(entries[-1].start + timedelta(seconds=entries[-1].interval_s)).astimezone(logbook.zone),
        maps=pictures.maps(logbook),
        rows=pictures.sleep_rows(logbook),
        x=harm,
        y=pictures.axis([each.saved_fraction for each in plotted + front], 0.01, pictures.CHART_HEIGHT),
        front=front,
        by_cause=sorted(by_cause.items(), key=lambda each: -len(each[1])),
        method=savings,
        tables=TABLES,
    )


def _rounded(value: float) -> str:
    """To three figures, as more would claim a precision that no estimate has."""
    if abs(value) < 0.005:
        return "0"
    places = min(2 - math.floor(math.log10(abs(value))), 2)
    return f"{round(value, places):,.{max(places, 0)}f}"


def _percent(share: float, places: int = 1) -> str:
    if 0 < share < 0.5 * 10 ** -(places + 2):
        return f"<{10 ** -(places + 2):.{places}%}"
    return f"{round(share, places + 2) + 0:.{places}%}"
