"""Shadow mode: what a controller would have decided for recorded counters."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypedDict

from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import Configuration, Current, DecideRequest, Order, Predicted, Reason
from cran_xapp.control.reply import named
from cran_xapp.files.series import Series
from cran_xapp.ran.model import Floats


class Interval(TypedDict):
    """Estimates are None where the counters could not be trusted, and every RU stays awake."""

    time: str
    policy: str
    config: Configuration
    wake: list[str]
    sleep: list[str]
    baseline_kwh: float | None
    saved_kwh: float | None
    users: float | None
    harmed_share: float | None
    sla_met: bool | None
    sla_risk: float | None
    baseline_sla_risk: float | None
    predicted: Predicted | None
    reasons: list[Reason]
    orders: list[Order]


def replay(
    controller: Controller, policy: str, series: Series, counters: dict[str, Floats]
) -> Iterator[Interval]:
    """`current` is the baseline, under which the counters were measured; `state` carries the decisions."""
    state, asleep, current = None, list[str](), Current(asleep=[])
    baseline = named(controller.site, controller.site.baseline_config)
    kwh_per_w = series.interval_s / 3_600_000
    for row, interval in enumerate(series.intervals.tolist()):
        end = series.time(interval + (not series.marks_end))
        fields = {"current": current, "state": state, "now": end, "measured_at": end}
        values = {
            name: [None if math.isnan(value) else value for value in grid[row].tolist()]
            for name, grid in counters.items()
        }
        request = DecideRequest.model_validate(
            {**fields, **values, "policy": policy, "epoch_s": series.interval_s}
        )
        reply = controller.decide(request)
        ours = theirs = reply["predicted"]
        if ours and reply["config"] != baseline:
            theirs = controller.decide(request.model_copy(update={"policy": "baseline"}))["predicted"]
        before, asleep, state = asleep, reply["config"]["asleep"], reply["state"]
        slept = set(asleep).difference(before)
        yield {
            "time": series.time(interval).isoformat().replace("+00:00", "Z"),
            "policy": reply["policy"],
            "config": reply["config"],
            "wake": _only_in(before, asleep),
            "sleep": _only_in(asleep, before),
            "baseline_kwh": theirs["power_w"] * kwh_per_w if theirs else None,
            "saved_kwh": (theirs["power_w"] - ours["power_w"]) * kwh_per_w if ours and theirs else None,
            "users": sum(filter(None, values["connected"])) if ours else None,
            "harmed_share": ours["harmed_share"] if ours else None,
            "sla_met": reply["sla_met"],
            "sla_risk": ours["sla_risk"] if ours else None,
            "baseline_sla_risk": theirs["sla_risk"] if theirs else None,
            "predicted": ours,
            "reasons": reply["reasons"],
            # The counters show every cell awake, so a reply repeats the orders to sleep that still stand.
            "orders": [each for each in reply.get("orders", []) if each["id"] in slept],
        }


def _only_in(these: list[str], those: list[str]) -> list[str]:
    others = set(those)
    return [ru_id for ru_id in these if ru_id not in others]


@dataclass
class Tally:
    """The sums of a replay. A sum of risks is the number of SLA misses to expect."""

    intervals: int = 0
    intervals_without_estimate: int = 0
    baseline_kwh: float = 0
    saved_kwh: float = 0
    saved_fraction: float = 0
    user_intervals: float = 0
    harmed_user_intervals: float = 0
    harmed_share: float = 0
    switches: int = 0
    most_asleep: int = 0
    intervals_missing_sla: int = 0
    expected_sla_misses: float = 0
    baseline_expected_sla_misses: float = 0
    reasons: Counter[str] = field(default_factory=Counter)

    def add(self, interval: Interval) -> Interval:
        self.intervals += 1
        self.intervals_without_estimate += interval["saved_kwh"] is None
        self.baseline_kwh += interval["baseline_kwh"] or 0
        self.saved_kwh += interval["saved_kwh"] or 0
        self.saved_fraction = self.saved_kwh / self.baseline_kwh if self.baseline_kwh else 0
        self.user_intervals += interval["users"] or 0
        self.harmed_user_intervals += (interval["users"] or 0) * (interval["harmed_share"] or 0)
        self.harmed_share = self.harmed_user_intervals / self.user_intervals if self.user_intervals else 0
        self.switches += len(interval["wake"]) + len(interval["sleep"])
        self.most_asleep = max(self.most_asleep, len(interval["config"]["asleep"]))
        self.intervals_missing_sla += interval["sla_met"] is False
        self.expected_sla_misses += interval["sla_risk"] or 0
        self.baseline_expected_sla_misses += interval["baseline_sla_risk"] or 0
        self.reasons.update({reason["code"] for reason in interval["reasons"]})
        return interval
