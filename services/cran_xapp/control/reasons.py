"""Every reason that a reply can give. The codes are stable, and label the service's counters."""

from collections.abc import Iterable

from cran_xapp.control.intent import Intent
from cran_xapp.control.messages import Reason
from cran_xapp.errors import listed
from cran_xapp.ran.site import Site

ASSUMPTIONS = {
    "baseline_assumed": "No current configuration was sent, so the baseline is assumed.",
    "possibly_asleep": "Reported all zeros, so taken as possibly asleep: {}.",
    "state_dropped": "The state was dropped, as {}.",
    "calibration_outdated": "The calibration is used only for the cells that are as they were ({}).",
    "a1_policy": "A1 policies in force: {}.",
    "nothing_may_sleep": "No cell of this site may sleep: {}.",
    "sla_unreachable": "No allowed configuration was found that meets the SLA; this is the least harmful.",
    "energy_target_missed": "The energy target of {} cannot be met within the SLA and the limits now.",
}
# Why a cell may not sleep.
KEPT_AWAKE = {
    "always_on": "the site file marks it always on",
    "coverage_cell": "it is the lowest carrier of its sector",
    "indoor_cell": "it is an indoor cell",
    "sleep_hours": "this is outside the site's sleep hours",
    "busy": "it is over half loaded",
    "cover_congested": "a cell that would take its users is congested",
    "neighbour_congested": "a cell beside it is congested",
    "cover_unavailable": "its cover is unavailable",
    "cover_unmeasured": "its cover was not measured",
    "cover_silent": "its cover has suddenly lost all traffic, and may have failed",
    "cover_asleep": "its cover is not up, or counts on it",
    "not_measured": "it has no usable load counter",
    "hold_timer": "it woke only recently",
    "keep_awake": "the request says so",
    "a1_keep_awake": "an A1 policy says so",
    "a1_out_of_scope": "the A1 energy target is for other cells",
}
INTERVENTIONS = {code: f"Each kept awake, as {why}: {{}}." for code, why in KEPT_AWAKE.items()} | {
    "stale_telemetry": "Every RU wakes: {}.",
    "implausible_telemetry": "Every RU wakes: {}.",
    "sleep_ignored": "Listed as asleep but carrying traffic, so counted as awake: {}.",
    "not_measured": "Awake with no usable load counter, so neither put to sleep nor counted on: {}.",
    "unavailable": "Unavailable, so left off and not counted on: {}.",
    "coverage": "Kept awake, to keep the area covered: {}.",
    "sla_risk": "Kept awake, as the proposal was otherwise likely to miss the SLA: {}.",
    "max_asleep": "Kept awake, to stay within the site's limit on sleeping RUs: {}.",
    "a1_weights": "PCHAC decided, as an A1 policy sets weights and {} takes none.",
    "a1_energy_target": "PCHAC chose a thriftier configuration, for the energy target of {}.",
    "knob_limit": "The site does not allow the {}, so an allowed value is used.",
    "knob_hold": "The split and TDD ratio changed only recently, so they stay.",
    "sla_fallback": "The proposal of {} was likely to miss the SLA, so PCHAC decided.",
    "model_fallback": "PCHAC decided, as {}.",
}
_TEXTS = ASSUMPTIONS | INTERVENTIONS


def reason(code: str, detail: str = "") -> Reason:
    return {"code": code, "message": _TEXTS[code].format(detail)}


def about_rus(code: str, site: Site, rus: Iterable[int]) -> Reason:
    return reason(code, listed(site.names(rus)))


def about_intent(intent: Intent) -> Reason:
    return reason("a1_policy", listed(intent.policy_ids, 50))
