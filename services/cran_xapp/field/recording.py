"""An operator's record, in the order of a site's RUs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from cran_xapp.control.counters import as_counters
from cran_xapp.files.counters import Meter, cells_of_rus, site_counters, site_meters
from cran_xapp.files.matching import by_ru
from cran_xapp.files.series import Series
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Config, Site


class Measured(NamedTuple):
    """One interval. Arrays have a value for each RU."""

    start: datetime
    interval_s: float
    config: Config  # in force at the time
    counters: Mapping[str, Floats]  # by the field of a request; NaN where not measured
    vendor_share: Floats  # of the interval in which the vendor's own saving was on

    @property
    def end(self) -> datetime:
        return self.start + timedelta(seconds=self.interval_s)


def as_fields(counters: Mapping[str, Floats]) -> dict[str, Any]:
    """Counters as a request has them."""
    return {name: as_counters(values) for name, values in counters.items()}


@dataclass(frozen=True)
class Recording:
    """Arrays are (intervals, RUs). Only intervals that have rows are in it."""

    times: list[datetime]  # as the file has them
    marks_end: bool
    interval_s: float
    config: Config
    counters: dict[str, Floats]
    vendor_share: Floats
    meters: list[Meter]

    @property
    def starts(self) -> list[datetime]:
        return [time - timedelta(seconds=self.interval_s * self.marks_end) for time in self.times]

    def __iter__(self) -> Iterator[Measured]:
        for row, start in enumerate(self.starts):
            counters = {name: grid[row] for name, grid in self.counters.items()}
            yield Measured(start, self.interval_s, self.config, counters, self.vendor_share[row])


def recording_of(
    series: Series,
    site: Site,
    notes: list[str],
    pair_cells: bool = False,
    users_per_load: float | None = None,
) -> Recording:
    """The network is taken to have run the site's baseline."""
    counters = site_counters(series, site, notes, pair_cells, users_per_load)
    vendor_share = np.broadcast_to(0.0, counters["ru_load"].shape)
    if "sleep_share" in series.values:
        cells = cells_of_rus(series, site, [], pair_cells)
        vendor_share = np.nan_to_num(by_ru(series, "sleep_share", cells))
    return Recording(
        [series.time(interval) for interval in series.intervals.tolist()],
        series.marks_end,
        series.interval_s,
        site.baseline_config,
        counters,
        vendor_share,
        site_meters(series, site, notes),
    )
