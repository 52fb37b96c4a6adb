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


def full_load_mbps(dl_mbps: Floats, load: Floats) -> float:
    """Over all cells; NaN if too little was measured."""
    both = (dl_mbps > 0) & (load > 0)
    return float(dl_mbps.sum(where=both) / load.sum(where=both)) if both.sum() >= MIN_VALUES else np.nan


def is_likely(full_mbps: float, site: Site) -> bool:
    bandwidth_mhz = np.mean([site.carrier_list[at].bandwidth_mhz for at in site.carrier_of])
    return bool(LEAST_BPS_HZ <= full_mbps / bandwidth_mhz <= MOST_BPS_HZ)


def settle_volume(values: dict[str, Floats], sources: list[Source], site: Site | None) -> list[str]:
    """Scales `dl_mbps` to the unit that the loads allow, or removes it. Returns a note on any doubt."""
    doubted = [source for source in sources if source.unit == KBIT_OR_MBIT]
    if not doubted:
        return []
    as_kbit, load, title = values.pop("dl_mbps"), values.get("load"), titles(doubted[0].over)
    if site and doubted == sources and load is not None:
        for unit, scale in (("kbit", 1), ("Mbit", 1000)):
            if is_likely(full_mbps := scale * full_load_mbps(as_kbit, load), site):
                values["dl_mbps"] = scale * as_kbit
                return [
                    f"{title} is in {unit}: only that gives a likely {full_mbps:,.0f} Mbit/s at full load"
                ]
    return [f"dl_mbps is not read, as {title} may be kbit or Mbit; add --csv dl_mbps_unit=kbit or =Mbit"]
