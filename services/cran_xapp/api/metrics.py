"""What the service tells Prometheus. No label holds a caller's text."""

import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import prometheus_client as prometheus
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.multiprocess import MultiProcessCollector

from cran_xapp.control.messages import DecideReply
from cran_xapp.control.reasons import INTERVENTIONS
from cran_xapp.ran.site import Site

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
LATENCY_BUCKETS_S = (
    0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0,
)  # fmt: skip
# The interventions after which the policy that was asked for had no say.
FALLBACKS = ("sla_fallback", "model_fallback", "a1_weights", "stale_telemetry", "implausible_telemetry")


class Metrics:
    def __init__(self, workers_dir: Path | None) -> None:
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        own = None if workers_dir else self._registry
        if workers_dir:
            MultiProcessCollector(self._registry, str(workers_dir))  # type: ignore[no-untyped-call]
        else:
            ProcessCollector(registry=self._registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "cran_xapp", registry=own)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "cran_xapp", registry=own, multiprocess_mode="mostrecent")

        # `labels` takes microseconds, so each child is looked up once.
        self.requests = cache(counter("http_requests_total", "HTTP requests.", "route", "status").labels)
        self.duration = cache(
            Histogram(
                "cran_xapp_decision_duration_seconds",
                "Time to make one decision outside a batch, by the policy asked for.",
                ["policy"],
                registry=own,
                buckets=LATENCY_BUCKETS_S,
            ).labels
        )
        self._decisions = cache(
            counter("decisions_total", "Decisions, by the policy asked for.", "site", "policy").labels
        )
        self._fallbacks = cache(
            counter("fallbacks_total", "Decisions taken from the policy asked for.", "policy", "code").labels
        )
        interventions = counter("guard_interventions_total", "Interventions of the guard.", "code")
        self._interventions = {code: interventions.labels(code) for code in INTERVENTIONS}
        self._last_decision = cache(
            Gauge(
                "cran_xapp_last_decision_timestamp_seconds",
                "Time of the last decision, or 0.",
                ["site"],
                registry=own,
                multiprocess_mode="max",
            ).labels
        )
        self._epoch = gauge("site_epoch_seconds", "The site's decision period.", "site")
        self.a1_policies = gauge("a1_policies", "Stored A1 policies.")
        self.a1_unreadable = gauge("a1_unreadable_policies", "Stored A1 policies that keep every cell awake.")
        self.a1_forbids_removed = counter(
            "a1_forbids_removed_total", "A1 deletions and updates that lifted a FORBID, in each worker."
        )
        self.store_up = gauge("store_up", "1 while the policy store answers.")

    def announce(self, site: Site, policies: Iterable[str]) -> None:
        """Starts a site's series at 0, so that a rate sees their first step."""
        self._epoch.labels(site.name).set(site.epoch_s)
        self._last_decision(site.name)
        for policy in policies:
            self._decisions(site.name, policy)
            self.duration(policy)
            for code in FALLBACKS:
                self._fallbacks(policy, code)

    def decided(self, site: str, policy: str, replies: list[DecideReply]) -> None:
        self._decisions(site, policy).inc(len(replies))
        self._last_decision(site).set(time.time())
        for reply in replies:
            for reason in reply["reasons"]:
                if (code := reason["code"]) in INTERVENTIONS:
                    self._interventions[code].inc()
                    if code in FALLBACKS:
                        self._fallbacks(policy, code).inc()

    def render(self) -> bytes:
        return prometheus.generate_latest(self._registry)
