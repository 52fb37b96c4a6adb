"""All that the paper plots, from one snapshot under one configuration."""

import numpy as np
from numpy.typing import ArrayLike

from cran_sim_agent.evaluation.paper.printed import PERCENTILES, SINR_THRESHOLDS_DB
from cran_xapp.ran.model import CQI_LEVELS
from cran_xapp.ran.network import Outcome, UserDetail

CDF_LATENCIES_MS = np.arange(0, 100.5, 0.5)
HIGH_CQI = 10


def measures(outcome: Outcome, users: UserDetail) -> dict[str, ArrayLike]:
    connected, latency_ms = users.cqi > 0, np.sort(users.latency_ms)
    percentiles = np.percentile(latency_ms, PERCENTILES, method="inverted_cdf")
    # An RU with nobody on it is perfectly fair, which would reward sleep.
    jain = np.where(outcome.connected > 0, users.jain, np.nan)
    return {
        **{f"p{rank}_latency_ms": value for rank, value in zip(PERCENTILES, percentiles, strict=True)},
        **outcome.kpis._asdict(),
        **{f"sinr_{db}_db": np.mean(users.sinr_db[connected] >= db) for db in SINR_THRESHOLDS_DB},
        "net_utility_usd_h": outcome.kpis.net_utility_usd_h,
        "score": outcome.score,
        "sla_met": outcome.sla_met,
        "latency_cdf": np.searchsorted(latency_ms, CDF_LATENCIES_MS, "right") / len(latency_ms),
        "cqi_users": np.bincount(users.cqi, minlength=CQI_LEVELS),
        "high_cqi_share": np.mean(users.cqi >= HIGH_CQI),
        "fronthaul_gbps": outcome.fronthaul_gbps,
        "total_fronthaul_gbps": outcome.fronthaul_gbps.sum(),
        "jain": jain,
        "mean_jain": np.nanmean(jain),
    }
