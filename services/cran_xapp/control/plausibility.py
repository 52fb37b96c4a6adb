"""Telemetry that no decision should rest on."""

from cran_xapp.control.memory import NEVER
from cran_xapp.control.messages import Reason
from cran_xapp.control.reasons import reason
from cran_xapp.control.situation import MAX_GRACE_S, Situation


def telemetry_fault(situation: Situation) -> Reason | None:
    if (measured_at_s := situation.measured_at_s) is not None:
        age_s, valid_s = situation.now_s - measured_at_s, situation.valid_s
        if age_s > valid_s or -age_s > min(valid_s, MAX_GRACE_S):
            side = "before" if age_s > 0 else "after"
            detail = f"the measurement ended {abs(age_s):.0f} s {side} now"
            return reason("stale_telemetry", detail)
        last_s = situation.memory.measured_at_s if situation.memory else NEVER
        if measured_at_s < last_s <= situation.now_s + valid_s:
            return reason("stale_telemetry", "the measurement is older than the one before, as in a replay")
    if (
        len(situation.current.asleep) + len(situation.unmeasured) == len(situation.ru_load)
        and not situation.contradiction
    ):
        return reason("implausible_telemetry", "no awake RU reported a load")
    return reason("implausible_telemetry", situation.contradiction) if situation.contradiction else None
