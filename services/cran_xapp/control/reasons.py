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
    "a1_policy": "A1 policies in force: {}.",
    "sla_unreachable": "No allowed configuration was found that meets the SLA; this is the least harmful.",
    "energy_target_missed": "The energy target of {} cannot be met within the SLA and the limits now.",
}
INTERVENTIONS = {
    "stale_telemetry": "Every RU wakes: {}.",
    "implausible_telemetry": "Every RU wakes: {}.",
    "sleep_ignored": "Listed as asleep but carrying traffic, so counted as awake: {}.",
    "not_measured": "Awake with no usable load counter, so neither put to sleep nor counted on: {}.",
    "unavailable": "Unavailable, so left off and not counted on: {}.",
    "always_on": "Kept awake, as the site file marks them always on: {}.",
    "hold_timer": "Kept awake, as they woke only recently: {}.",
    "max_asleep": "Kept awake, to stay within the site's limit on sleeping RUs: {}.",
    "coverage": "Kept awake, to keep the area covered: {}.",
    "shared_mast": "Kept awake, as they may be sectors that cannot cover for each other: {}. "
    "If they can, set limits.sleep_on_shared_masts.",
    "overload": "Kept awake, as latency is at the timeout, which hides the harm of a sleep: {}. "
    "If the network is in fact well, check the site's traffic and latency settings.",
    "a1_weights": "PCHAC decided, as an A1 policy sets weights and {} takes none.",
    "a1_keep_awake": "Kept awake by an A1 policy: {}.",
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
