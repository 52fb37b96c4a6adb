"""What every source of counters gives: the newest period that has been measured."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

import numpy as np

from cran_xapp.control.counters import Counters, as_counters
from cran_xapp.errors import CranError
from cran_xapp.ran.site import Site

# What a busy cell carries in bit/s/Hz: live LTE cells of 15 to 20 MHz average 22 Mbit/s at full load.
USUAL_EFFICIENCY = 1.3


class Period(NamedTuple):
    """Each list has a value for each RU, in the site's order."""

    end_s: float
    counters: dict[str, Counters]  # by the field of a request
    kpis: dict[str, Counters]  # by the names in the operator's limits


class NotYetError(CranError):
    """The feed works, but has no new period."""


class Feed(Protocol):
    def read(self, now_s: float, after_s: float, asleep: Collection[str]) -> Period:
        """The newest. One that ends by `after_s` is of no use, and cells `asleep` may report nothing."""


def assumed_users(site: Site, counters: dict[str, Counters], users_per_load: float | None) -> Counters:
    """For a feed that counts none: traffic / `demand_mbps`, with the traffic measured or from the load."""
    size_mhz = np.array(
        [
            each.bandwidth_mhz * (site.baseline.tdd_dl if each.duplex == "tdd" else 1)
            for each in site.carrier_list
        ]
    )
    load = np.array(counters["ru_load"], float)
    by_load_mbps = USUAL_EFFICIENCY * size_mhz[site.carrier_of] * load
    mbps = np.array(counters.get("dl_mbps", by_load_mbps), float)
    users = np.where(mbps > 0, mbps, by_load_mbps) / max(site.traffic.demand_mbps, 1e-3)
    return as_counters(users if users_per_load is None else users_per_load * load)
