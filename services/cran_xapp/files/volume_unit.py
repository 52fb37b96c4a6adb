"""The unit of a volume counter that one specification gives in kbit and another in Mbit."""

import numpy as np

from cran_xapp.files.sources import Source
from cran_xapp.files.table import titles
from cran_xapp.files.titles import KBIT_OR_MBIT
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site

# What real cells carry at full load. It spans less than a thousandfold, so at most one unit fits.
LEAST_BPS_HZ, MOST_BPS_HZ = 0.1, 30.0
MIN_VALUES = 24


def settle_volume(values: dict[str, Floats], sources: list[Source], site: Site | None) -> list[str]:
    """Scales `dl_mbps` to the unit that the loads allow, or removes it. Returns a note on any doubt."""
    doubted = [source for source in sources if source.unit == KBIT_OR_MBIT]
    if not doubted:
        return []
    as_kbit, title = values.pop("dl_mbps"), titles(doubted[0].over)
    load = values.get("load", np.zeros_like(as_kbit))  # a part of an export may have none
    both = (as_kbit > 0) & (load > 0)
    if site and doubted == sources and both.sum() >= MIN_VALUES:
        bandwidth_mhz = np.mean([site.carrier_list[at].bandwidth_mhz for at in site.carrier_of])
        for unit, scale in (("kbit", 1), ("Mbit", 1000)):
            full_mbps = scale * as_kbit.sum(where=both) / load.sum(where=both)
            if LEAST_BPS_HZ <= full_mbps / bandwidth_mhz <= MOST_BPS_HZ:
                values["dl_mbps"] = scale * as_kbit
                return [
                    f"{title} is in {unit}: only that gives a likely {full_mbps:,.0f} Mbit/s at full load"
                ]
    return [f"dl_mbps is not read, as {title} may be kbit or Mbit; add --csv dl_mbps_unit=kbit or =Mbit"]
