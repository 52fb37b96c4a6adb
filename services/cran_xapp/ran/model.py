"""A site's constants as one record, which compiled code takes as an argument."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cran_xapp.ran.settings import MAX_RUS, Latency, Prices, Sla, Traffic
from cran_xapp.ran.site import Site

CQI_LEVELS = 16

Model: TypeAlias = Any  # a NumPy record of `_FIELDS`
PackedModel: TypeAlias = NDArray[Any]  # the record in an array of one, which numba takes far faster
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
    "sla": tuple(name for name in Sla.model_fields if name.endswith("_penalty")),
}
_PER_RU = ("fronthaul_gbps", "idle_w", "full_load_w", "sleep_w")
_FIELDS = np.dtype(
    [
        ("n_rus", np.int64),
        *((name, np.float64) for names in _SCALARS.values() for name in names),
        *((name, np.float64, MAX_RUS) for name in _PER_RU),
        ("dl_mbps", np.float64, CQI_LEVELS),  # peak rate by CQI, if every slot went that way
        ("ul_mbps", np.float64, CQI_LEVELS),
        ("cqi_sinr", np.float32, CQI_LEVELS - 1),
    ],
    align=True,
)


def build_model(site: Site) -> PackedModel:
    packed = np.zeros(1, _FIELDS)
    model: Model = packed[0]
    model["n_rus"] = len(site.rus)
    for section, names in _SCALARS.items():
        for name in names:
            model[name] = getattr(getattr(site, section), name)
    for name in _PER_RU:
        model[name][: len(site.rus)] = site.per_ru(name)
    radio = site.radio
    # A user at CQI 0 loads the cell as at CQI 1, by retrying.
    efficiency = np.array([radio.cqi_efficiency[0], *radio.cqi_efficiency])
    mbps = radio.bandwidth_mhz * efficiency * (1 - radio.bler)
    model["dl_mbps"] = mbps * radio.dl_payload_share
    model["ul_mbps"] = mbps * radio.ul_efficiency_share * radio.ul_payload_share
    model["cqi_sinr"] = 10 ** (np.array(radio.cqi_thresholds_db) / 10)
    return packed
