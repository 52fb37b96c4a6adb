"""Checks a request's counters against each other."""

from collections.abc import Iterable

import numpy as np

from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Config, Site

Counters = list[float | None]

# What a counter must reach to prove a load. Less can be signalling, or round to no load at all.
USERS_THAT_SHOW = 5
LOAD_THAT_SHOWS = 0.2
MBPS_THAT_SHOW_PER_MHZ = 0.05  # about 1% of a cell
USERS_THAT_SHOW_PER_MHZ = 0.25  # on a sectored site, whose wide carriers hold many users who are nearly idle
SPLIT72_SLACK = 1.25  # on split 7.2 an idle link is not empty, and this much of its modelled use is no proof
LEAST_FRONTHAUL = 0.01
MAX_MBPS_PER_MHZ = 50  # beyond any cell, with many MIMO layers
LOAD_ROUNDING = 0.005  # of a counter in whole percent


def as_counters(values: Floats) -> Counters:
    """With None for NaN."""
    return [None if value != value else value for value in values.tolist()]


class CrossCheck:
    """A counter that reads 0 while another proves traffic is stuck, as is a load too low for its volume.

    For a single RU, that counter is taken as not measured. For the whole site, nothing can be trusted.
    """

    def __init__(self, site: Site) -> None:
        width_mhz = np.array([carrier.bandwidth_mhz for carrier in site.carrier_list])[site.carrier_of]
        link_mbps, mbps = 1000 * site.per_ru("fronthaul_gbps"), MBPS_THAT_SHOW_PER_MHZ * width_mhz
        split2 = np.maximum(2 * mbps / link_mbps, LEAST_FRONTHAUL)
        idle72 = SPLIT72_SLACK * 1000 * site.fronthaul.split72_gbps * site.radio.idle_activity / link_mbps
        shared = {
            "ru_load": np.full(len(mbps), LOAD_THAT_SHOWS),
            "ul_load": np.full(len(mbps), LOAD_THAT_SHOWS),
            "dl_mbps": mbps,
            "connected": np.maximum(USERS_THAT_SHOW_PER_MHZ * width_mhz * site.is_sectored, USERS_THAT_SHOW),
        }
        self._peak_mbps: list[float] = (MAX_MBPS_PER_MHZ * width_mhz).tolist()
        self._least_total = max(USERS_THAT_SHOW, float(shared["connected"].sum()) / 4 * site.is_sectored)
        self._least: dict[str, dict[str, list[float]]] = {
            split: {name: least.tolist() for name, least in (shared | {"fh_load": fronthaul}).items()}
            for split, fronthaul in (("2", split2), ("7.2", split2 + idle72))
        }

    def run(self, counters: dict[str, Counters], total: float | None, current: Config) -> str | None:
        """Replaces stuck values in `counters` with None, or says how they contradict each other.

        `total` is the site's users, if the request has that in place of a count for each RU.
        """
        silent = [name for name, values in counters.items() if not any(values) and _speaks(values, current)]
        for name in silent + ["connected"] * (total == 0):
            if name == "ru_load" and (total or 0) >= self._least_total:
                return f"ru_load reads 0 everywhere with {total:g} users connected"
            for witness in self._witnesses(name, counters):
                if self._proven(witness, range(len(counters[witness])), counters, current):
                    return f"{name} reads 0 everywhere while {witness} shows traffic"
        # Whatever is scheduled is for some user, so a cell has at least as many users as load.
        loads = counters["ru_load"]
        if total is not None and 2 * total < sum(filter(None, loads)) - LOAD_THAT_SHOWS * len(loads):
            return f"ru_load shows far more traffic than {total:g} users can cause"
        stuck: dict[str, set[int]] = {}
        for name in ("ru_load", "connected", "dl_mbps"):
            if 0 in counters.get(name, ()):
                zeros = [ru for ru, value in enumerate(counters[name]) if value == 0]
                proofs = (
                    self._proven(each, zeros, counters, current) for each in self._witnesses(name, counters)
                )
                stuck[name] = set().union(*proofs)
        for ru, mbps in enumerate(counters.get("dl_mbps", ())):
            if mbps and (load := loads[ru]) and mbps > (load + LOAD_ROUNDING) * self._peak_mbps[ru]:
                stuck.setdefault("ru_load", set()).add(ru)
        for name, rus in stuck.items():
            if rus:
                counters[name] = [None if ru in rus else value for ru, value in enumerate(counters[name])]
        return None

    @staticmethod
    def _witnesses(name: str, counters: Iterable[str]) -> list[str]:
        """The counters that can contradict its 0. Light traffic rounds some to 0, so only a load can."""
        return (
            [each for each in counters if each != name] if name in ("ru_load", "connected") else ["ru_load"]
        )

    def _proven(
        self, name: str, rus: Iterable[int], counters: dict[str, Counters], current: Config
    ) -> list[int]:
        """Those of `rus` on which a counter proves traffic. A sleeping RU may keep its link up."""
        values, least, excused = (
            counters[name],
            self._least[current.split][name],
            current.asleep if name == "fh_load" else (),
        )
        return [ru for ru in rus if (values[ru] or 0) >= least[ru] and ru not in excused]


def _speaks(values: Counters, current: Config) -> bool:
    """Whether it reads 0 on most awake RUs: a few zeros among nulls say nothing about the site."""
    zeros = sum(value == 0 and ru not in current.asleep for ru, value in enumerate(values))
    return zeros > 0 and 2 * zeros >= len(values) - len(current.asleep)
