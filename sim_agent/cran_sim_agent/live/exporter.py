"""The simulator's true KPIs as Prometheus metrics, in base units."""

import time
from collections.abc import Callable, Iterator
from typing import get_args

import prometheus_client as prom
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from cran_sim_agent.live.agent import Epoch
from cran_sim_agent.live.seat import Result
from cran_xapp.ran.settings import SplitName
from cran_xapp.sim.loop import Step
from cran_xapp.sim.measure import row_of
from cran_xapp.sim.world import World

PREFIX = "cran_sim_"
HOUR_S = 3600
ROUND_TRIP_BUCKETS_S = (5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5)

# Each has a series for every policy.
_GAUGES: dict[str, tuple[str, Callable[[Step], float]]] = {
    "net_utility_dollars_per_second": (
        "Profit less the energy and fronthaul costs.",
        lambda step: step.outcome.kpis.net_utility_usd_h / HOUR_S,
    ),
    "profit_dollars_per_second": (
        "Profit before the energy and fronthaul costs.",
        lambda step: step.outcome.kpis.profit_usd_h / HOUR_S,
    ),
    "energy_cost_dollars_per_second": ("Energy cost.", lambda step: step.outcome.kpis.energy_usd_h / HOUR_S),
    "fronthaul_cost_dollars_per_second": (
        "Fronthaul cost.",
        lambda step: step.outcome.kpis.fronthaul_usd_h / HOUR_S,
    ),
    "p95_latency_seconds": ("The users' p95 latency.", lambda step: step.outcome.kpis.p95_latency_ms / 1000),
    "power_watts": ("Power drawn by the site.", lambda step: step.outcome.kpis.power_w),
    "served_ratio": ("The share of demand that is served.", lambda step: step.outcome.kpis.served_fraction),
    "harmed_ratio": (
        "The share of users who are uncovered or congested, and would not be with every cell awake.",
        lambda step: step.outcome.kpis.harmed_share,
    ),
    "uncovered_ratio": (
        "The share of users who lose coverage, and would not with every cell awake.",
        lambda step: step.outcome.kpis.uncovered_share,
    ),
    "connected_users": ("Users with coverage.", lambda step: step.outcome.kpis.connected),
    "score": ("The weighted objective, less SLA penalties.", lambda step: step.outcome.score),
    "sla_met": ("1 if the epoch met the SLA.", lambda step: step.outcome.sla_met),
    "tdd_downlink_ratio": ("The TDD downlink share in force.", lambda step: step.config.tdd_dl),
    "offload_ratio": ("The share of tasks run at the edge.", lambda step: step.config.mec_fraction),
    "sleeping_rus": ("RUs asleep.", lambda step: len(step.config.asleep)),
}
# The predicted KPI behind each, and what turns it into base units.
_PREDICTION_ERRORS = {
    "p95_latency_prediction_error_seconds": ("p95_latency_ms", 1 / 1000),
    "profit_prediction_error_dollars_per_second": ("profit_usd_h", 1 / HOUR_S),
    "power_prediction_error_watts": ("power_w", 1),
    "served_prediction_error_ratio": ("served_fraction", 1),
}


def _gauge(name: str, text: str, *labels: str, value: float | None = None) -> GaugeMetricFamily:
    return GaugeMetricFamily(PREFIX + name, text, value, labels or None)


class Exporter(Collector):
    """Gauges are read from the latest epoch at each scrape, so one scrape never mixes two epochs."""

    def __init__(self, world: World, scenario: str) -> None:
        self._world, self._scenario = world, scenario
        self._latest: tuple[Epoch, float] | None = None
        prom.disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = prom.CollectorRegistry()
        self.registry.register(self)
        prom.ProcessCollector(registry=self.registry)
        self._epochs = self._counter("epochs", "Epochs played.", "policy")
        self._misses = self._counter("sla_misses", "Epochs that missed the SLA.", "policy")
        self._energy = self._counter("energy_joules", "Energy used, in simulated time.", "policy")
        self._switches = self._counter("ru_switches", "Orders to wake or to sleep.", "policy")
        self._fallbacks = self._counter("fallbacks", "Replies from PCHAC or the guard instead.", "policy")
        self._requests = self._counter("requests", "Requests to the xApp.", "policy", "result")
        self._round_trip = prom.Histogram(
            PREFIX + "round_trip_seconds",
            "From sending a request to having its decision.",
            ["policy"],
            buckets=ROUND_TRIP_BUCKETS_S,
            registry=self.registry,
        )

    def _counter(self, name: str, text: str, *labels: str) -> prom.Counter:
        return prom.Counter(PREFIX + name, text, labels, registry=self.registry)

    def add(self, epoch: Epoch) -> None:
        self._latest = epoch, time.time()
        for policy, turn in epoch.turns.items():
            row = row_of(turn.step)
            self._epochs.labels(policy).inc()
            self._misses.labels(policy).inc(not row.sla_met)
            self._energy.labels(policy).inc(row.kpis.power_w * self._world.epoch_s)
            self._switches.labels(policy).inc(row.switches)
            self._fallbacks.labels(policy).inc(row.overruled)
            for result in get_args(Result):
                self._requests.labels(policy, result).inc(result == turn.call.result)
            if turn.step.reply:
                self._round_trip.labels(policy).observe(turn.call.round_trip_s)

    def collect(self) -> Iterator[Metric]:
        site = self._world.site
        info = _gauge("info", "What is simulated.", "site", "scenario")
        info.add_metric([site.name, self._scenario], 1)
        yield info
        if site.sla.p95_latency_ms is not None:
            yield _gauge("p95_latency_target_seconds", "The SLA's p95.", value=site.sla.p95_latency_ms / 1000)
        if self._latest is None:
            return
        epoch, played_at_s = self._latest
        steps = {policy: turn.step for policy, turn in epoch.turns.items()}
        answered = any(step.reply for step in steps.values())
        yield _gauge("xapp_up", "1 if the xApp answered in the latest epoch.", value=answered)
        yield _gauge("users", "Users in the area.", value=len(epoch.snapshot.users_m))
        yield _gauge("clock_timestamp_seconds", "Simulated time.", value=epoch.snapshot.time.timestamp())
        yield _gauge("last_epoch_timestamp_seconds", "When the latest epoch was played.", value=played_at_s)
        yield from _by_policy(steps)
        yield from _prediction_errors(steps)
        yield from _by_ru(steps, site.ru_ids)


def _by_policy(steps: dict[str, Step]) -> Iterator[Metric]:
    for name, (text, read) in _GAUGES.items():
        gauge = _gauge(name, text, "policy")
        for policy, step in steps.items():
            gauge.add_metric([policy], read(step))
        yield gauge
    split = _gauge("split", "1 for the functional split in force.", "policy", "split")
    for policy, step in steps.items():
        for name in get_args(SplitName):
            split.add_metric([policy, name], step.config.split == name)
    yield split


def _prediction_errors(steps: dict[str, Step]) -> Iterator[Metric]:
    for name, (kpi, scale) in _PREDICTION_ERRORS.items():
        gauge = _gauge(name, "The xApp's prediction less the truth.", "policy")
        for policy, step in steps.items():
            if step.reply and (predicted := step.reply["predicted"]):
                error = predicted[kpi] - getattr(step.outcome.kpis, kpi)  # type: ignore[literal-required]
                gauge.add_metric([policy], error * scale)
        yield gauge


def _by_ru(steps: dict[str, Step], ru_ids: tuple[str, ...]) -> Iterator[Metric]:
    load = _gauge("ru_load_ratio", "Downlink load. Above 1, demand goes unserved.", "policy", "ru")
    asleep = _gauge("ru_asleep", "1 while the RU sleeps.", "policy", "ru")
    for policy, step in steps.items():
        for ru, ru_id in enumerate(ru_ids):
            load.add_metric([policy, ru_id], step.outcome.dl_load[ru])
            asleep.add_metric([policy, ru_id], ru in step.config.asleep)
    yield from (load, asleep)
