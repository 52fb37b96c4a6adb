"""A site's constants as one record, which compiled code takes as an argument."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.channel import snr_of_rsrp
from cran_xapp.ran.settings import MAX_CARRIERS, MAX_RUS, Latency, Prices, Traffic
from cran_xapp.ran.site import Site

CQI_LEVELS = 16
# A user in a cell above this load is harmed, unless it would be in one anyway.
CONGESTED_LOAD = 0.8

Model: TypeAlias = Any  # a NumPy record of `_FIELDS`
PackedModel: TypeAlias = NDArray[Any]  # the record in an array of one, which numba takes far faster
Record: TypeAlias = Any  # one element of an array with named fields
Records: TypeAlias = Any  # such an array
# numba compiles a function anew for each literal that it is given, so callers pass NumPy scalars.
Index: TypeAlias = int | np.integer[Any]
Truth: TypeAlias = bool | np.bool_
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int32]
Flags: TypeAlias = NDArray[np.bool_]

_SCALARS = {
    "radio": ("idle_activity", "split72_interference", "max_user_share"),
    "traffic": tuple(Traffic.model_fields),
    "fronthaul": ("split2_overhead", "split72_gbps"),
    "latency": tuple(Latency.model_fields),
    "power": ("baseband_split2_w", "baseband_split72_w", "user_w", "user_mec_w"),
    "prices": tuple(Prices.model_fields),
}
_PER_RU = ("fronthaul_gbps", "idle_w", "full_load_w", "sleep_w")
_FIELDS = np.dtype(
    [
        ("n_rus", np.int64),
        ("n_carriers", np.int64),
        *((name, np.float64) for names in _SCALARS.values() for name in names),
        ("full_load_tdd_dl", np.float64),  # the TDD ratio at which an RU draws `full_load_w`
        ("cqi_sinr", np.float32, CQI_LEVELS - 1),
        # By carrier. Peak rates are by CQI, if every slot went that way.
        ("dl_mbps", np.float64, (MAX_CARRIERS, CQI_LEVELS)),
        ("ul_mbps", np.float64, (MAX_CARRIERS, CQI_LEVELS)),
        ("reach_snr", np.float32, MAX_CARRIERS),
        ("fdd", np.uint8, MAX_CARRIERS),
        ("carrier", np.int32, MAX_RUS),
        *((name, np.float64, MAX_RUS) for name in _PER_RU),
    ],
    align=True,
)


def build_model(site: Site) -> PackedModel:
    packed, n_rus, radio = np.zeros(1, _FIELDS), len(site.rus), site.radio
    model: Model = packed[0]
    model["n_rus"], model["n_carriers"] = n_rus, len(site.carrier_list)
    for section, names in _SCALARS.items():
        for name in names:
            model[name] = getattr(getattr(site, section), name)
    for name in _PER_RU:
        model[name][:n_rus] = site.per_ru(name)
    if not site.fronthaul.limited:
        model["fronthaul_gbps"][:n_rus] = np.inf
    model["full_load_tdd_dl"] = 1.0 if site.extends else site.baseline.tdd_dl
    model["carrier"][:n_rus] = site.carrier_of
    # A user at CQI 0 loads the cell as at CQI 1, by retrying.
    efficiency = np.array([radio.cqi_efficiency[0], *radio.cqi_efficiency]) * (1 - radio.bler)
    for at, carrier in enumerate(site.carrier_list):
        mbps = carrier.bandwidth_mhz * efficiency
        model["dl_mbps"][at] = mbps * radio.dl_payload_share
        model["ul_mbps"][at] = mbps * radio.ul_efficiency_share * radio.ul_payload_share
        model["fdd"][at] = carrier.duplex == "fdd"
        model["reach_snr"][at] = snr_of_rsrp(carrier.reach_dbm, carrier, radio)
    model["cqi_sinr"] = 10 ** (np.array(radio.cqi_thresholds_db) / 10)
    return packed
