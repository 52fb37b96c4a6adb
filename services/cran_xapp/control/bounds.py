"""What one decision is allowed to do, and how a proposal is brought within that."""

import math
from dataclasses import replace

from cran_xapp.control.intent import Intent, SleepGate
from cran_xapp.control.messages import Reason
from cran_xapp.control.reasons import about_rus, reason
from cran_xapp.control.situation import Bounds, Situation
from cran_xapp.ran.model import CONGESTED_LOAD
from cran_xapp.ran.site import Config
from cran_xapp.ran.sleep import Troubles
from cran_xapp.twin.twin import Twin

# Handing on a busy cell's users can look like relief on the twin, so such a cell is never put to sleep.
BUSY_LOAD = 0.5


def open_bounds(situation: Situation) -> Bounds:
    """With no guard: only the site's knob values, which are the action space."""
    limits = situation.site.limits
    return Bounds(limits.splits, limits.tdd_dl, limits.mec_fractions, len(situation.site.rus), {}, False)


def guarded_bounds(situation: Situation, intent: Intent, twin: Twin) -> Bounds:
    site, limits, ordered = situation.site, situation.site.limits, situation.ordered
    keep_awake = dict.fromkeys(_on_hold(situation), "hold_timer") | dict.fromkeys(
        situation.held, "keep_awake"
    )
    if intent.policy_ids:
        gated = [gate.ru for gate in intent.gates if _closed(gate, situation)]
        keep_awake |= dict.fromkeys((*intent.keep_awake, *intent.prefer_awake, *gated), "a1_keep_awake")
    for ru in situation.unavailable:
        keep_awake.pop(ru, None)
    troubles = _troubles(situation, twin)
    keep_awake |= site.sleep_rule.must_wake((situation.now_s, situation.epoch_s), troubles)
    held = _knobs_on_hold(situation)
    splits, tdd_ratios = ((ordered.split,), (ordered.tdd_dl,)) if held else (limits.splits, limits.tdd_dl)
    return Bounds(
        splits, tdd_ratios, limits.mec_fractions, limits.max_asleep, keep_awake, True, held, troubles
    )


def _troubles(situation: Situation, twin: Twin) -> Troubles:
    load, users, asleep = situation.ru_load, situation.ru_users, situation.current.asleep
    busy = {
        ru
        for counters in (load, situation.ul_load or ())
        for ru, value in enumerate(counters)
        if value and value > BUSY_LOAD
    }
    congested = [ru for ru in busy if situation.higher_load(ru) > CONGESTED_LOAD]
    well_used = situation.memory.well_used if situation.memory else ()
    silent = [ru for ru in well_used if load[ru] == 0 and not (users and users[ru]) and ru not in asleep]
    beside = twin.beside(congested) if congested else ()
    return Troubles(situation.unavailable, situation.unmeasured, asleep, silent, busy, congested, beside)


def released(bounds: Bounds, situation: Situation) -> Bounds:
    """Without the hold on the split and the TDD ratio."""
    limits = situation.site.limits
    return replace(bounds, splits=limits.splits, tdd_ratios=limits.tdd_dl, knobs_held=False)


def _on_hold(situation: Situation) -> list[int]:
    """The RUs that were woken too recently to sleep again."""
    memory, hold_s = situation.memory, situation.site.limits.min_awake_s
    if memory is None or not hold_s:
        return []
    # However long the epochs, one measurement must have seen the RU awake.
    since_s = situation.now_s - max(hold_s, 1.5 * situation.epoch_s)
    if not memory.switches or memory.switches[-1][1] <= since_s:
        return []
    return [ru for ru, at_s, _ in memory.switches if at_s > since_s and ru not in memory.asleep]


def _knobs_on_hold(situation: Situation) -> bool:
    memory, limits = situation.memory, situation.site.limits
    return (
        memory is not None
        and situation.now_s - memory.knobs_changed_at_s < limits.min_knob_hold_s
        and situation.ordered.split in limits.splits
        and situation.ordered.tdd_dl in limits.tdd_dl
    )


def knobs_out_of_limits(situation: Situation) -> list[Reason]:
    """A reason, if the network runs a value that no reply may keep: often a site file's wrong baseline."""
    (split, tdd_dl, mec_fraction, _), limits = situation.current, situation.site.limits
    allowed = split in limits.splits, tdd_dl in limits.tdd_dl, mec_fraction in limits.mec_fractions
    if all(allowed):
        return []
    names = [name for name, fits in zip(Config._fields, allowed, strict=False) if not fits]
    return [reason("knob_limit", " and ".join(names) + " in force (see its baseline and limits)")]


def _closed(gate: SleepGate, situation: Situation) -> bool:
    if gate.ru in situation.current.asleep and gate.ru not in situation.possibly_asleep:
        return False
    # No cell sleeps without a downlink load, but many feeds have no uplink load.
    dl_load, ul_load = situation.ru_load[gate.ru], situation.ul_load[gate.ru] if situation.ul_load else None
    pairs = ((math.inf if dl_load is None else dl_load, gate.dl_load), (ul_load or 0, gate.ul_load))
    return any(limit is not None and load > limit + 1e-9 for load, limit in pairs)


def nearest(levels: tuple[float, ...], value: float) -> float:
    return value if value in levels else min(levels, key=lambda level: abs(level - value))


def confine(config: Config, situation: Situation, bounds: Bounds, reasons: list[Reason]) -> Config:
    """The nearest configuration within the bounds, coverage aside. Adds a reason for each change."""
    (split, tdd_dl, mec_fraction, asleep), rule = config, situation.site.sleep_rule
    if (
        split in bounds.splits
        and tdd_dl in bounds.tdd_ratios
        and mec_fraction in bounds.mec_fractions
        and len(asleep) <= bounds.max_asleep
        and asleep.isdisjoint(bounds.keep_awake)
        and not situation.unavailable
        and not rule.has_ties
    ):
        return config
    knobs = (
        config.split if config.split in bounds.splits else bounds.splits[0],
        nearest(bounds.tdd_ratios, config.tdd_dl),
        nearest(bounds.mec_fractions, config.mec_fraction),
    )
    if knobs != config[:3]:
        changed = [name for name, old, new in zip(Config._fields, config, knobs, strict=False) if old != new]
        limits = situation.site.limits
        allowed = split in limits.splits and tdd_dl in limits.tdd_dl and "mec_fraction" not in changed
        reasons.append(
            reason("knob_hold") if allowed else reason("knob_limit", "proposed " + " and ".join(changed))
        )
    asleep = config.asleep - situation.unavailable
    kept = {ru: bounds.keep_awake[ru] for ru in asleep if ru in bounds.keep_awake}
    if rule.has_ties and bounds.guarded:
        left = asleep.difference(kept)
        kept |= {ru: code for ru, code in rule.must_wake(seen=Troubles(asleep=left)).items() if ru in left}
    if len(asleep) - len(kept) > bounds.max_asleep:
        # Those that sleep already come first, then the least loaded.
        already, load = situation.ordered.asleep, situation.ru_load
        ranked = [ru for ru in situation.site.id_order if ru in asleep and ru not in kept]
        ranked.sort(key=lambda ru: (ru not in already, load[ru] or 0))
        kept |= dict.fromkeys(ranked[bounds.max_asleep :], "max_asleep")
    if kept:
        reasons += kept_awake(situation, kept)
        asleep = asleep.difference(kept)
    return Config(*knobs, asleep | situation.unavailable)


def kept_awake(situation: Situation, codes: dict[int, str]) -> list[Reason]:
    """One reason for each code. Unmeasured RUs get theirs whether or not anything wanted them asleep."""
    return [
        about_rus(code, situation.site, [ru for ru in codes if codes[ru] == code])
        for code in sorted(set(codes.values()) - {"not_measured"})
    ]
