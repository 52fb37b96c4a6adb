"""`cran-xapp calibrate`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from cran_xapp.cli.frame import JsonOption
from cran_xapp.cli.options import (
    CountersArgument,
    CsvOption,
    ForceOption,
    FromOption,
    PairCellsOption,
    ToOption,
    check_out,
    key_values,
    show_notes,
)
from cran_xapp.cli.progress import tracked
from cran_xapp.errors import InputError


def calibrate(
    files: CountersArgument,
    site: Annotated[Path, typer.Option(metavar="FILE", help="The site file.")],
    out: Annotated[
        Path,
        typer.Option(
            "--out", "-o", metavar="FILE", help="The calibrated site file. Its calibration goes beside it."
        ),
    ],
    reports: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="RSRP by cell, from measurement reports, a drive test or a map. Repeatable."
        ),
    ] = None,
    csv: CsvOption = None,
    reports_csv: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="How to read the reports: report=, cell= or rsrp=COLUMN, encoding=, sheet=.",
        ),
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
    pair_cells: PairCellsOption = False,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Learn each cell's capacity, daily traffic and watts from two days of counters or more."""
    from cran_xapp.field.calibrate import fit, summary
    from cran_xapp.field.calibrate.history import MEASUREMENTS, history_of
    from cran_xapp.field.calibrate.survey import names_neighbours
    from cran_xapp.files.reports import read_reports
    from cran_xapp.files.series import read_series
    from cran_xapp.files.site_text import site_text, stated_data
    from cran_xapp.output import new_file
    from cran_xapp.ran.site_file import load_site, make_site, site_content
    from cran_xapp.twin.calibration import load_calibration, save_calibration

    beside = out.parent / f"{out.stem}.calibration.npz"
    check_out(out, *files, site, *reports or ())
    loaded, hints = load_site(site), key_values(csv, "--csv", "date_order=dmy")
    if loaded.calibration and loaded.calibration.resolve() == beside.resolve():
        raise InputError(f"{beside} is the calibration of {site}; choose another name", "--out")
    with new_file(out, force) as site_target, new_file(beside, force) as target:
        series = read_series(files, hints, loaded, MEASUREMENTS, (start, end))
        notes, heard, earlier = [*loaded.notes, *series.notes], None, None
        history = history_of(series, loaded, notes, pair_cells)
        if reports:
            heard = read_reports(
                reports, loaded, key_values(reports_csv, "--reports-csv", "cell=Name"), notes
            )
        else:
            try:
                earlier = load_calibration(loaded)
            except InputError:
                notes.append(f"{loaded.calibration} cannot be read, so no gains table is kept from it")
        if heard is not None and not names_neighbours(loaded, heard):
            notes.append(
                "the reports give no gains table, as hardly any names two cells of one carrier; "
                "export the neighbours too, in the same report as the serving cell"
            )
        if earlier and earlier.rsrp_dbm.nnz:
            notes.append(f"the gains table is kept from {loaded.calibration}")
        if earlier and earlier.mismatch:
            notes.append(f"{loaded.calibration} no longer fits the whole site ({earlier.mismatch})")
        if not (time_zone := loaded.time_zone or hints.get("time_zone")):
            notes.append(
                "traffic is learnt by UTC; give the site its time_zone, so that it follows the local clock"
            )
        show_notes(notes)
        found = fit.calibrate(loaded, history, heard, time_zone or "UTC", earlier, tracked)
        data = stated_data(site_content(site), loaded)
        data["calibration"] = beside.name
        for name, values in found.watts.watts._asdict().items():
            for ru, watts in zip(data["rus"], values.tolist(), strict=True):
                ru |= {} if math.isnan(watts) else {name: round(watts, 2)}
        calibrated = make_site(data)
        save_calibration(found.calibration, calibrated, target.buffer)
        if out.suffix.lower() == ".json":
            # The site reader takes no escaped surrogate pairs.
            site_target.write(json.dumps(data, indent=2, ensure_ascii=False) + "\n")
        else:
            site_target.write(site_text(data, calibrated))
        site_target.flush()  # a full disk must show before either file is replaced
    result = summary.summarise(loaded, history, found)
    typer.echo(json.dumps(result | {"notes": notes}) if as_json else "\n".join(summary.in_words(result)))
    show_notes([f"wrote {out} and {beside}; keep them together"])
