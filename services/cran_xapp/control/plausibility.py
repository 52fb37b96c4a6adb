"""Telemetry that no decision should rest on."""

from cran_xapp.control.memory import NEVER
from cran_xapp.control.messages import Reason
from cran_xapp.control.reasons import reason
from cran_xapp.control.situation import USERS_THAT_SHOW, VALID_EPOCHS, Situation

# Signalling alone does not fill this much of a cell.
LOAD_THAT_NEEDS_USERS = 0.2


def telemetry_fault(situation: Situation) -> Reason | None:
    if (measured_at_s := situation.measured_at_s) is not None:
        age_s = situation.now_s - measured_at_s
        if abs(age_s) > VALID_EPOCHS * situation.epoch_s:
            side = "before" if age_s > 0 else "after"
            return reason(
                "stale_telemetry",
                f"the measurement ended {abs(age_s):.0f} s {side} now, which is over {VALID_EPOCHS} epochs",
            )
        last_s = situation.memory.measured_at_s if situation.memory else NEVER
        if measured_at_s < last_s <= situation.now_s + VALID_EPOCHS * situation.epoch_s:
            return reason("stale_telemetry", "the measurement is older than the one before, as in a replay")
    if not any(situation.ru_load):
        if len(situation.current.asleep) + len(situation.unmeasured) == len(situation.ru_load):
            return reason("implausible_telemetry", "no awake RU reported a load")
        if situation.connected >= USERS_THAT_SHOW:
            return reason(
                "implausible_telemetry", f"every load is 0 with {situation.connected:g} users connected"
            )
    elif situation.connected == 0 and None not in (situation.ru_users or ()):
        highest = max(filter(None, situation.ru_load))
        if highest > LOAD_THAT_NEEDS_USERS:
            return reason("implausible_telemetry", f"an RU has a load of {highest:g} with nobody connected")
    return None
