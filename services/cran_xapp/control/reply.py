"""The last step of a decision: its reply, and what that hands to the next one."""

from functools import lru_cache

from cran_xapp.control.memory import NEVER, Memory, MemoryCodec
from cran_xapp.control.messages import Configuration, DecideReply, Predicted
from cran_xapp.control.situation import Situation
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin.twin import NO_BELIEF, Appraisal

SWITCH_MEMORY_EPOCHS = 128
# A cover with this many users, or with no count this load, does not fall silent by chance.
WELL_USED_USERS, WELL_USED_LOAD = 6, 0.15
# A small site's policies name the same few sets of RUs again and again.
CACHED_NAMES = 10_000
_BLANK = Memory(NEVER, NEVER, "2", 0.0, NEVER, frozenset(), frozenset(), [], NO_BELIEF)


def named(site: Site, config: Config) -> Configuration:
    return {
        "split": config.split,
        "tdd_dl": config.tdd_dl,
        "mec_fraction": config.mec_fraction,
        "asleep": site.names(config.asleep),
    }


def predicted(appraisal: Appraisal) -> Predicted:
    kpis = appraisal.kpis
    return {
        "profit_usd_h": kpis.profit_usd_h,
        "p95_latency_ms": kpis.p95_latency_ms,
        "energy_usd_h": kpis.energy_usd_h,
        "fronthaul_usd_h": kpis.fronthaul_usd_h,
        "served_fraction": kpis.served_fraction,
        "power_w": kpis.power_w,
        "sla_risk": appraisal.sla_risk,
        "harmed_share": kpis.harmed_share,
        "busiest_load": appraisal.busiest_load,
    }


class Replier:
    def __init__(self, site: Site, guarded: bool) -> None:
        self._site, self._guarded, self._codec = site, guarded, MemoryCodec(site)
        self._names = lru_cache(maxsize=CACHED_NAMES // len(site.rus))(site.names)

    def reply(
        self, situation: Situation, policy: str, config: Config, appraisal: Appraisal | None = None
    ) -> DecideReply:
        names, memory, (split, tdd_dl, mec_fraction, asleep) = self._names, situation.memory, config
        maybe_asleep = surely_asleep = situation.current.asleep
        if situation.possibly_asleep:
            surely_asleep -= situation.possibly_asleep
        if situation.unconfirmed:
            # A needless wake order does no harm; a missing one leaves a cell asleep for good.
            maybe_asleep |= situation.unconfirmed
        if memory and situation.measured_at_s is not None and situation.measured_at_s <= memory.decided_at_s:
            # The measurement predates the last reply, which may or may not be in force by now.
            maybe_asleep, surely_asleep = maybe_asleep | memory.asleep, surely_asleep & memory.asleep
        remembers = appraisal or self._guarded or situation.notes
        return {
            "config": {
                "split": split,
                "tdd_dl": tdd_dl,
                "mec_fraction": mec_fraction,
                "asleep": [*names(asleep)],
            },
            "wake": [*names(maybe_asleep - asleep)],
            "sleep": [*names(asleep - surely_asleep)],
            "valid_for_s": situation.valid_s,
            "state": self._codec.encode(_remember(situation, config)) if remembers else "",
            "policy": policy,
            "site": self._site.name,
            "sla_met": appraisal.sla_met if appraisal else None,
            "predicted": predicted(appraisal) if appraisal else None,
            "reasons": situation.reasons,
        }


def _well_used(situation: Situation, before: frozenset[int]) -> frozenset[int]:
    """A cover that carries nothing keeps its standing, so that a failure is not forgotten."""

    def is_so(ru: int) -> bool:
        load, users = situation.ru_load[ru] or 0, situation.ru_users and situation.ru_users[ru]
        if not (load or users):
            return ru in before
        return users >= WELL_USED_USERS if isinstance(users, float) else load >= WELL_USED_LOAD

    return frozenset(filter(is_so, situation.site.sleep_rule.covers))


def _remember(situation: Situation, config: Config) -> Memory:
    last, ordered, now_s, case = (
        situation.memory or _BLANK,
        situation.ordered,
        situation.now_s,
        situation.case,
    )
    split, tdd_dl, _, asleep = config
    switches, switched = last.switches, (ordered.asleep - situation.possibly_asleep) ^ asleep
    since_s = now_s - max(SWITCH_MEMORY_EPOCHS * situation.epoch_s, situation.site.limits.min_awake_s)
    if switched or (switches and switches[0][1] <= since_s):
        switches = [each for each in switches if each[1] > since_s and each[0] not in switched]
        switches += [(ru, now_s, situation.connected) for ru in sorted(switched)]
    knobs_s = last.knobs_changed_at_s if split == ordered.split and tdd_dl == ordered.tdd_dl else now_s
    # Only a measurement that was believed sets the mark that a replay falls behind.
    measured_s = situation.measured_at_s if case else None
    return Memory(
        now_s, last.measured_at_s if measured_s is None else measured_s, split, tdd_dl, knobs_s,
        asleep, _well_used(situation, last.well_used) if case else last.well_used, switches,
        case.twin.belief if case else last.belief, situation.notes,
    )  # fmt: skip
