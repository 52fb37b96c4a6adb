"""What a load test found, and whether the generator can be believed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cran_sim_agent.evaluation.tables import Column, Table
from cran_sim_agent.loadtest.generator import Load, Samples

PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99, "p99.9": 0.999, "max": 1}
BUSY_SHARE = 0.8
LATE_TIMER_MS = 2.0

Percentiles = dict[str, float]


@dataclass(frozen=True)
class Result:
    policy: str
    distinct_bodies: int
    requests: int
    decisions_per_s: float
    errors: int
    errors_by_kind: dict[str, int]
    over_budget_fraction: float
    round_trip_ms: Percentiles | None
    server_ms: Percentiles | None
    generator_busy_fraction: float
    generator_lag_ms: Percentiles | None
    generator_was_bottleneck: bool
    warnings: list[str]

    def meets(self, percentile: float) -> bool:
        return self.over_budget_fraction <= 1 - percentile / 100 + 1e-12


def _percentiles(values_ms: Sequence[float]) -> Percentiles | None:
    """Each is a time that some request really took."""
    known = np.asarray(values_ms, float)
    known = known[~np.isnan(known)]
    if not known.size:
        return None
    found = np.quantile(known, list(PERCENTILES.values()), method="inverted_cdf")
    return dict(zip(PERCENTILES, found.round(3).tolist(), strict=True))


def summarise(policy: str, bodies: Sequence[bytes], load: Load, samples: Samples) -> Result:
    busy_share, lag_ms = min(samples.busy_s / samples.elapsed_s, 1), _percentiles(samples.timer_lag_ms)
    errors, requests = samples.errors.total(), max(samples.requests, 1)
    round_trip_ms, limit = _percentiles(samples.latency_ms), None
    if busy_share > BUSY_SHARE:
        limit = f"it was busy {busy_share:.0%} of the time, so the xApp may be faster; run several at once"
    elif lag_ms and round_trip_ms and lag_ms["p99"] > max(LATE_TIMER_MS, round_trip_ms["p99"] / 4):
        limit = (
            f"it sent 1% of requests {lag_ms['p99']:.1f} ms late or more, which the round trip includes; "
            "give it a core of its own, or lower --rate"
        )
    warnings = [f"the generator was the bottleneck: {limit}"] if limit else []
    if samples.queued > 0.01 * requests:
        warnings.append(
            f"{samples.queued / requests:.0%} of requests were due while all {load.connections} connections "
            "were busy, and the wait counts in their round trip"
        )
    if errors:
        warnings.append("errors: " + ", ".join(f"{n:,} {kind}" for kind, n in samples.errors.most_common()))
    return Result(
        policy,
        len(set(bodies)),
        samples.requests,
        round((samples.requests - errors) / samples.elapsed_s, 1),
        errors,
        dict(samples.errors),
        samples.over_budget / requests,
        round_trip_ms,
        _percentiles(samples.server_ms),
        round(busy_share, 3),
        lag_ms,
        limit is not None,
        warnings,
    )


def tables(results: Sequence[Result], budget_ms: float) -> list[Table]:
    policy = Column("policy", "Policy")
    times = [Column(name, name, ",.2f") for name in PERCENTILES]
    totals = [
        Column("decisions_per_s", "Per s", ",.0f"),
        Column("requests", "Requests", ",.0f"),
        Column("errors", "Errors", ",.0f"),
        Column("over_budget_fraction", f"Over {budget_ms:g} ms", ".2%"),
    ]

    def row(found: Percentiles | None) -> list[float | None]:
        return [found[name] if found else None for name in PERCENTILES]

    round_trips = [
        [each.policy, *row(each.round_trip_ms), *(getattr(each, column.key) for column in totals)]
        for each in results
    ]
    own_times = [[each.policy, *row(each.server_ms)] for each in results]
    return [
        Table("round_trip", "Round trip, ms", [policy, *times, *totals], round_trips),
        Table("server", "The xApp's own time, ms", [policy, *times], own_times),
    ]
