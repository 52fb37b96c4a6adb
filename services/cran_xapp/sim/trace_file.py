"""A trace for a site, from a file or folder of load per cell over time."""

from pathlib import Path

import numpy as np

from cran_xapp.errors import InputError
from cran_xapp.files.matching import by_ru, match_cells, pair_the_rest
from cran_xapp.files.series import MAX_GRID, read_series
from cran_xapp.files.table import Hints
from cran_xapp.files.times import DAY_S
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site
from cran_xapp.sim.scenario import MAX_EPOCHS
from cran_xapp.sim.trace import Trace

# Over a longer gap, a straight line would flatten the daily cycle.
SHORT_GAP_S = 3 * 3600
MAX_EPOCHS_PER_MEASURED = 50


def read_trace(path: Path, site: Site, hints: Hints | None = None) -> Trace:
    """The trace's `notes` say how cells were paired and gaps filled: show them to the user."""
    series = read_series(path, hints or {}, site, ("load",))
    notes = list(series.notes)
    cells = pair_the_rest(series, site, match_cells(series, site, notes), notes)
    measured = by_ru(series, "load", cells)
    rows = np.flatnonzero(~np.isnan(measured).all(axis=1))
    intervals = series.intervals[rows]
    start, end = series.time(int(intervals[0])), series.time(int(intervals[-1]))
    epochs = int(intervals[-1] - intervals[0]) + 1
    most = min(MAX_EPOCHS, MAX_GRID // len(site.rus), MAX_EPOCHS_PER_MEASURED * len(rows))
    if epochs > most:
        raise InputError(
            f"{path}: {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} is {epochs:,} intervals, of which "
            f"{len(rows):,} are measured and {most:,} are allowed; look for a mistyped date, or split it"
        )
    load = np.full((epochs, len(site.rus)), np.nan)
    load[intervals - intervals[0]] = measured[rows]
    if gaps := int(np.isnan(load).sum()):
        notes.append(
            f"{gaps:,} of {load.size:,} loads are missing, and are filled from the cell's other values"
        )
        for own in load.T:
            _fill(own, series.interval_s)
    return Trace(start, series.interval_s, load, tuple(notes))


def _fill(load: Floats, epoch_s: float) -> None:
    """A short gap becomes a straight line, and a long one the cell's mean for that time of day."""
    known, missing = np.flatnonzero(~np.isnan(load)), np.flatnonzero(np.isnan(load))
    edges = np.concatenate([[-1], known, [len(load)]])
    gap_epochs = (np.diff(edges) - 1)[np.searchsorted(known, missing)]
    day = min(max(round(DAY_S / epoch_s), 1), len(load))
    totals = np.bincount(known % day, load[known], day)[missing % day]
    counts = np.bincount(known % day, minlength=day)[missing % day]
    by_day = (gap_epochs * epoch_s > SHORT_GAP_S) & (gap_epochs > 1) & (counts > 0)
    load[missing] = np.where(by_day, totals / np.maximum(counts, 1), np.interp(missing, known, load[known]))
