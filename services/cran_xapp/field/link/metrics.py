"""The link's Prometheus metrics."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple, get_args

import prometheus_client as prom

from cran_xapp.errors import InputError
from cran_xapp.field.link.rollback import Cause
from cran_xapp.field.link.runner import FaultCause, Runner


class _Gauge(NamedTuple):
    about: str
    read: Callable[[Runner], float]


_GAUGES = {
    "live": _Gauge("1 if it sends orders, and 0 in shadow mode.", lambda run: run.board is not None),
    "epoch_seconds": _Gauge("The decision period.", lambda run: run.plan.epoch_s),
    "feed_age_seconds": _Gauge("Since the end of the last period that was read.", lambda run: run.feed_age_s),
    "cells_asleep": _Gauge("Cells that we have put to sleep, or would have.", lambda run: len(run.asleep)),
    "cells_held": _Gauge("Cells that are left alone after a rollback.", lambda run: len(run.held)),
    "cells_unavailable": _Gauge("Cells that are off by no order of ours.", lambda run: len(run.survey.off)),
    "cells_unread": _Gauge("Cells whose state O1 did not give.", lambda run: len(run.survey.unread)),
    "cells_stuck": _Gauge(
        "Cells that were ordered to wake and are not confirmed awake.",
        lambda run: len(run.board.stuck) if run.board else 0,
    ),
}


class Metrics:
    """Counts the record's events. Every series is there from the start, so that a first event shows."""

    def __init__(self, runner: Runner) -> None:
        self.registry, self._site = prom.CollectorRegistry(), runner.site.name
        prom.disable_created_metrics()  # type: ignore[no-untyped-call]
        prom.ProcessCollector(registry=self.registry)
        for name, (about, read) in _GAUGES.items():
            gauge = prom.Gauge(f"cran_link_{name}", about, ["site"], registry=self.registry)
            gauge.labels(self._site).set_function(partial(read, runner))
        runner.on_saving = self._counter("saved_joules", "The twin's estimate of energy saved.")[()].inc
        self._decisions = self._counter("decisions", "Decisions.")[()]
        self._orders = self._counter(
            "orders", "O1 orders.", action=("sleep", "wake"), result=("ok", "failed")
        )
        self._rollbacks = self._counter("rollbacks", "Cells woken and held.", cause=get_args(Cause))
        self._faults = self._counter("faults", "Times that every cell was woken.", cause=get_args(FaultCause))

    def count(self, line: dict[str, Any]) -> None:
        match line["event"]:
            case "decision":
                self._decisions.inc()
            case "reply":
                self._orders[line["action"], "failed" if line["error"] else "ok"].inc()
            case "rollback":
                self._rollbacks[line["cause"],].inc()
            case "fault":
                self._faults[line["cause"],].inc()

    def serve(self, host: str, port: int) -> int:
        """Returns the port."""
        try:
            server, _ = prom.start_http_server(port, host, self.registry)
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}", "--metrics-port") from None
        return server.server_port

    def _counter(
        self, name: str, about: str, **labels: tuple[str, ...]
    ) -> dict[tuple[str, ...], prom.Counter]:
        counter = prom.Counter(f"cran_link_{name}", about, ["site", *labels], registry=self.registry)
        return {values: counter.labels(self._site, *values) for values in product(*labels.values())}
