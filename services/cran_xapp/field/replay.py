"""A trial on recorded counters. The controller sees what it would have seen with its own cells asleep, and
each decision is judged on the traffic of the interval after."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypedDict

from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import Configuration, DecideReply, DecideRequest, Order, Predicted, Reason
from cran_xapp.control.reply import named
from cran_xapp.control.situation import named_rus
from cran_xapp.field.recording import Recording, as_fields
from cran_xapp.field.stand_in import Judgement, Scene, StandIn
from cran_xapp.ran.score import goal_of, weighs_service
from cran_xapp.ran.site import Config


class Decision(NamedTuple):
    request: DecideRequest
    reply: DecideReply
    judgement: Judgement | None  # None if no trusted interval follows


class Player:
    """One policy's copy of the network."""

    def __init__(self, controller: Controller, policy: str) -> None:
        self._controller, self._policy, self._site = controller, policy, controller.site
        self._config, self._expires_s, self._state = self._site.baseline_config, -math.inf, ""

    def _holds(self, scene: Scene) -> bool:
        """A gap in the record outlasts the last reply, and then the cells wake as they would live."""
        return scene.measured.end.timestamp() <= self._expires_s

    def judge(self, scene: Scene) -> Judgement | None:
        """The last decision, on this interval."""
        return scene.judge(self._config) if self._holds(scene) else None

    def decide(self, scene: Scene) -> Decision:
        site, end = self._site, scene.measured.end
        current = self._config if self._holds(scene) else self._config._replace(asleep=frozenset())
        fields = {
            "policy": self._policy,
            "current": named(site, current),
            "unavailable": site.names(scene.off),
            "state": self._state,
            "now": end,
            "measured_at": end,
            "epoch_s": scene.measured.interval_s,
        }
        request = DecideRequest.model_validate(fields | as_fields(scene.counters(current)))
        reply = self._controller.decide(request)
        config = reply["config"]
        asleep = named_rus(site, "config.asleep", config["asleep"]) - scene.off
        config["asleep"] = site.names(asleep)
        self._config = Config(config["split"], config["tdd_dl"], config["mec_fraction"], asleep)
        self._expires_s, self._state = end.timestamp() + reply["valid_for_s"], reply["state"]
        return Decision(request, reply, None)


def replay(controller: Controller, policy: str, recording: Recording) -> Iterator[Decision]:
    """One decision for each interval of the recording."""
    player, last = Player(controller, policy), None
    for scene in map(StandIn(controller.twin).scene, recording):
        if last:
            yield last._replace(judgement=player.judge(scene))
        last = player.decide(scene)
    if last:
        yield last


class Interval(TypedDict):
    """A decision as it is written. The five values from `baseline_kwh` on are those of the next interval, and
    None if that is missing or cannot be trusted."""

    time: str
    policy: str
    config: Configuration
    wake: list[str]
    sleep: list[str]
    baseline_kwh: float | None
    saved_kwh: float | None
    unclaimed_kwh: float | None
    users: float | None
    harmed_share: float | None
    sla_met: bool | None
    sla_risk: float | None
    baseline_sla_risk: float | None
    predicted: Predicted | None
    reasons: list[Reason]
    orders: list[Order]


def utc_text(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def intervals(
    controller: Controller, times: list[datetime], decisions: Iterable[Decision]
) -> Iterator[Interval]:
    asleep = list[str]()
    for time, (request, reply, judged) in zip(times, decisions, strict=True):
        before, asleep, ours = asleep, reply["config"]["asleep"], reply["predicted"]
        yield {
            "time": utc_text(time),
            "policy": reply["policy"],
            "config": reply["config"],
            "wake": _only_in(before, asleep),
            "sleep": _only_in(asleep, before),
            "baseline_kwh": float(judged.baseline_kwh.sum()) if judged else None,
            "saved_kwh": float(judged.saved_kwh.sum()) if judged else None,
            "unclaimed_kwh": judged.unclaimed_kwh if judged else None,
            "users": judged.users if judged else None,
            "harmed_share": judged.harmed_share if judged else None,
            "sla_met": reply["sla_met"],
            "sla_risk": ours["sla_risk"] if ours else None,
            "baseline_sla_risk": _baseline_risk(controller, request) if ours else None,
            "predicted": ours,
            "reasons": reply["reasons"],
            "orders": reply.get("orders", []),
        }


def _baseline_risk(controller: Controller, request: DecideRequest) -> float:
    """The baseline harms nobody, so only a target for service can put it at risk."""
    if not weighs_service(goal_of(controller.site)):
        return 0.0
    predicted = controller.decide(request.model_copy(update={"policy": "baseline"}))["predicted"]
    return predicted["sla_risk"] if predicted else 0.0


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
    unclaimed_kwh: float = 0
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
        self.unclaimed_kwh += interval["unclaimed_kwh"] or 0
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
