"""`cran-xapp replay`."""

import sys
from collections import deque
from contextlib import nullcontext
from itertools import chain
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
    check_users_per_load,
    key_values,
    show_notes,
)
from cran_xapp.cli.progress import tracked
from cran_xapp.cli.serve import ModelsOption
from cran_xapp.errors import InputError

_PAIRED = "Any cell with no counters borrowed another cell's, so take this as a rehearsal."
_NO_USERS = "Where the counters have no users, these were assumed from the load."


def replay(
    files: CountersArgument,
    site: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The site file. [default: the reference site]")
    ] = None,
    policy: Annotated[str, typer.Option(help="The policy that decides.")] = "pchac",
    models: ModelsOption = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A .csv or .json file for the decisions. [default: print]"),
    ] = None,
    csv: CsvOption = None,
    start: FromOption = None,
    end: ToOption = None,
    pair_cells: PairCellsOption = False,
    users_per_load: Annotated[
        float | None, typer.Option(help="For a file with no user counts: the users of a fully loaded RU.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also try other settings, and write a page and its tables here."),
    ] = None,
    price_per_kwh: Annotated[
        float | None, typer.Option(help="For the report. [default: the site's prices.energy_usd_kwh]")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="That of --price-per-kwh. [default: USD]")] = None,
    co2_kg_per_kwh: Annotated[float | None, typer.Option(help="For the report. [default: 0.45]")] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Try a controller on recorded counters, and estimate the kWh saved and the users harmed."""
    from cran_xapp.field.recording import recording_of
    from cran_xapp.field.run_record import LiveRecording, is_run_record, read_run_record
    from cran_xapp.files.counters import COUNTERS
    from cran_xapp.files.series import read_series
    from cran_xapp.ran.site_file import load_site

    check_users_per_load(users_per_load)
    check_out(out, *files, site)
    loaded = load_site(site)
    notes: list[str] = []
    if any(map(is_run_record, files)):
        recording = read_run_record(files, loaded, (start, end), notes)
    else:
        hints = key_values(csv, "--csv", "date_order=dmy")
        wanted = (*COUNTERS, "sleep_share", *(["power_w"] if report else []))
        series = read_series(files, hints, loaded, wanted, (start, end))
        notes += series.notes
        recording = recording_of(series, loaded, notes, pair_cells, users_per_load)
    live = recording if isinstance(recording, LiveRecording) else None

    from cran_xapp.control.catalog import Catalog
    from cran_xapp.control.messages import DecideRequest
    from cran_xapp.field import comparison, replay_output
    from cran_xapp.field import replay as trial
    from cran_xapp.field.logbook import Logbook, MeterCheck
    from cran_xapp.field.report.findings import Findings
    from cran_xapp.field.report.page import prepare_folder, write_report
    from cran_xapp.field.report.savings import rates_for
    from cran_xapp.output import new_file

    rates = rates_for(loaded, price_per_kwh, currency, co2_kg_per_kwh)
    for path in prepare_folder(report, force) if report else ():
        check_out(path, *files, site, option="--report")
        if out and out.resolve() == path.resolve():
            raise InputError(f"{out} is one of the report's files; choose another name", "--out")
    notes += loaded.sleep_rule.describe()
    controller = Catalog([loaded], models).controller(None)
    controller.read(DecideRequest(ru_load={}, connected={}, policy=policy))  # an unknown policy fails here
    logbook, tally = Logbook(controller.twin, MeterCheck(recording.meters, recording.starts)), trial.Tally()
    printed = out is None and (as_json or report is None)
    with new_file(out, force) if out else nullcontext(sys.stdout) as target:
        show_notes(notes)
        policy = live.policy if live else policy
        made = live.taken(controller) if live else trial.replay(controller, policy, recording)
        decisions = tracked(made, len(recording.times), "Replaying")
        logged = map(logbook.add, decisions) if report else decisions
        intervals = map(tally.add, trial.intervals(controller, recording.times, logged))
        if as_json or (out and out.suffix.lower() == ".json"):
            about = {
                "site": loaded.name,
                "policy": policy,
                "interval_s": recording.interval_s,
                "notes": notes,
            }
            replay_output.write_json(target, intervals, tally, about)
        elif out or printed:
            replay_output.write_csv(target, intervals)
        else:
            deque(intervals, maxlen=0)
        target.flush()
    typer.echo(replay_output.summary(tally, recording.interval_s), err=printed or as_json)
    if report:
        if not logbook.totals.entries:
            raise InputError(
                "no decision could be judged; it takes two usable intervals in a row", "--report"
            )
        work = [] if live else comparison.jobs(loaded, policy)
        done = tracked(comparison.run(controller.twin, recording, work), len(work), "Trying other settings")
        warnings = [_PAIRED] * pair_cells + [_NO_USERS] * (users_per_load is not None)
        found = Findings(
            controller, policy, logbook, rates, list(chain.from_iterable(done)), notes, warnings, bool(live)
        )
        typer.echo(f"{'Report':<14}{write_report(report, found, force)}", err=as_json)
