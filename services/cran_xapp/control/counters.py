"""Checks a request's counters against each other."""

from cran_xapp.ran.site import Config, Site

Counters = list[float | None]

# What a counter must pass to prove traffic. A few users can round to no load, and signalling alone fills
# some of a cell, of its link and of its volume.
USERS_THAT_SHOW = 5
LOAD_THAT_SHOWS = 0.2
MBPS_THAT_SHOW = 1.0
SPLIT72_SLACK = 1.25  # on split 7.2 an idle link is not empty, and this much of its modelled use is no proof


class CrossCheck:
    """A counter that reads 0 while another proves traffic is stuck.

    For a single RU, that counter is taken as not measured. For the whole site, nothing can be trusted.
    """

    def __init__(self, site: Site) -> None:
        link, capacities_gbps = site.fronthaul, site.per_ru("fronthaul_gbps")
        idle = SPLIT72_SLACK * link.split72_gbps * site.radio.idle_activity / capacities_gbps
        # A link of unstated size, or its housekeeping, must not be taken for traffic.
        least = (10 * MBPS_THAT_SHOW / 1000 / capacities_gbps).clip(min=0.01)
        self._fronthaul = {"2": least.tolist(), "7.2": (idle + least).tolist()}
        n_rus = len(site.rus)
        loads = [LOAD_THAT_SHOWS] * n_rus
        self._limits = {"ru_load": loads, "ul_load": loads, "dl_mbps": [MBPS_THAT_SHOW] * n_rus}
        self._limits["connected"] = [USERS_THAT_SHOW - 1e-9] * n_rus

    def run(self, counters: dict[str, Counters], connected: float | None, current: Config) -> str | None:
        """Replaces stuck values in `counters` with None, or says how they contradict each other.

        `connected` is the site's total, if the request has that in place of a count for each RU.
        """
        zeros = {name: values for name, values in counters.items() if 0 in values}
        if not zeros and connected != 0:
            return None
        limits = self._limits | {"fh_load": self._fronthaul[current.split]}
        # For each RU with traffic, the counter that proves it. A sleeping RU may keep its link up.
        proofs = {
            ru: name
            for name, values in counters.items()
            for ru, (value, limit) in enumerate(zip(values, limits[name], strict=True))
            if value and value > limit and not (name == "fh_load" and ru in current.asleep)
        }
        proof = next(iter(proofs.values()), "connected" if (connected or 0) >= USERS_THAT_SHOW else None)
        for name in ["connected"] * (connected == 0) + [
            name for name, values in zeros.items() if _all_zero(values, current)
        ]:
            # Light traffic can round these two to 0, so only a real load contradicts them.
            witness = proof if name in ("ru_load", "connected") else "ru_load" * _busy(counters["ru_load"])
            if witness:
                return f"{name} reads 0 everywhere while {witness} shows traffic"
        for name in zeros.keys() & {"ru_load", "connected", "dl_mbps"}:
            stuck = {
                ru
                for ru in proofs
                if counters[name][ru] == 0 and (name == "ru_load" or _busy([counters["ru_load"][ru]]))
            }
            if stuck:
                counters[name] = [None if ru in stuck else value for ru, value in enumerate(counters[name])]
        return None


def _all_zero(values: Counters, current: Config) -> bool:
    """Of most awake RUs, at least: a few zeros among nulls are no statement about the site."""
    return not any(values) and 2 * sum(
        value == 0 and ru not in current.asleep for ru, value in enumerate(values)
    ) >= len(values) - len(current.asleep)


def _busy(loads: Counters) -> bool:
    return max(filter(None, loads), default=0) > LOAD_THAT_SHOWS
