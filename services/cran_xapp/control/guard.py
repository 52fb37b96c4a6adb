"""The guard: the check that follows every policy but the baseline."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from cran_xapp.control.bounds import confine, guarded_bounds, knobs_out_of_limits, released
from cran_xapp.control.energy_targets import TargetMeter, within_scope
from cran_xapp.control.intent import EnergyTarget, Intent
from cran_xapp.control.messages import Reason
from cran_xapp.control.policies.pchac import Pchac
from cran_xapp.control.reasons import about_intent, about_rus, reason
from cran_xapp.control.situation import Case, Situation
from cran_xapp.errors import listed
from cran_xapp.ran.site import Config
from cran_xapp.twin.twin import Appraisal, Twin

# A proposal that is this likely to miss the SLA has a few of its sleepers kept awake. If that is not enough
# it goes to PCHAC, which takes over if it can halve the risk.
TOLERATED_SLA_RISK, MOST_MENDED = 0.15, 8
# The weights that an energy target may shift to energy, tried in turn.
ENERGY_PUSHES = (0.5, 0.8, 0.97)


class Ruling(NamedTuple):
    policy: str  # the one that really decided
    appraisal: Appraisal
    reasons: list[Reason]


def _safe(appraisal: Appraisal) -> bool:
    return appraisal.sla_met and appraisal.sla_risk <= TOLERATED_SLA_RISK


def _safer(appraisal: Appraisal, other: Appraisal) -> bool:
    return appraisal.sla_met and appraisal.sla_risk < other.sla_risk / 2


def _mend(case: Case, risky: Appraisal, unavailable: frozenset[int]) -> Appraisal:
    """The proposal with the sleepers that cost most kept awake, until it is safe or no wake pays."""
    _, goal, twin = case
    sleepers, best = sorted(risky.config.asleep - unavailable), risky
    worth = dict(zip(sleepers, (each.value for each in twin.accounts(risky, goal, sleepers)), strict=True))
    for ru in sorted(worth, key=worth.__getitem__, reverse=True)[:MOST_MENDED]:
        if worth[ru] <= risky.value:
            break
        tried = twin.appraise(best.config._replace(asleep=best.config.asleep - {ru}), goal)
        if tried.value > best.value and _safe(best := tried):
            break
    return best


class Guard:
    def __init__(self, pchac: Pchac, twin: Twin) -> None:
        self._pchac, self._twin = pchac, twin

    def check(
        self, situation: Situation, case: Case, policy: str, proposal: Config, intent: Intent
    ) -> Ruling:
        """What becomes of a policy's proposal."""
        ruling = self._within(situation, case, policy, proposal)
        if case.bounds.knobs_held and not ruling.appraisal.sla_met:
            # A hold is there to stop dithering, not to keep the SLA missed.
            free = case._replace(bounds=released(case.bounds, situation))
            again = (
                self._plan(situation, free)
                if policy == "pchac"
                else self._within(situation, free, policy, proposal)
            )
            if again.appraisal.value > ruling.appraisal.value:
                ruling, case = again, free
        if intent.energy_targets:
            ruling = self._pursue(situation, case, ruling, intent)
        if policy == "pchac":
            ruling.reasons.extend(knobs_out_of_limits(situation))
        if situation.unmeasured:
            ruling.reasons.insert(0, about_rus("not_measured", situation.site, situation.unmeasured))
        if intent.policy_ids:
            ruling.reasons.insert(0, about_intent(intent))
        if (calibration := self._twin.calibration) and calibration.mismatch:
            ruling.reasons.append(reason("calibration_outdated", calibration.mismatch))
        if not situation.site.sleep_rule.candidates:
            ruling.reasons.append(
                reason("nothing_may_sleep", "; ".join(situation.site.sleep_rule.describe()[1:]))
            )
        if not ruling.appraisal.sla_met:
            ruling.reasons.append(reason("sla_unreachable"))
        return ruling

    def _within(self, situation: Situation, case: Case, policy: str, proposal: Config) -> Ruling:
        reasons: list[Reason] = []
        config = confine(proposal, situation, case.bounds, reasons)
        checked = case.twin.appraise(config, case.goal, restore_coverage=True)
        if needed := config.asleep - checked.config.asleep:
            reasons.append(about_rus("coverage", situation.site, needed))
        if policy != "pchac" and not _safe(checked):
            mended = _mend(case, checked, situation.unavailable)
            if _safe(mended) or _safer(mended, checked):
                woken, checked = checked.config.asleep - mended.config.asleep, mended
                reasons.append(about_rus("sla_risk", situation.site, woken))
        if policy != "pchac" and not _safe(checked):
            rescue = self._plan(situation, case)
            if (
                (not checked.sla_met or _safer(rescue.appraisal, checked))
                and rescue.appraisal.value > checked.value + 1e-9
                and rescue.appraisal.config != checked.config
            ):
                return rescue._replace(
                    reasons=[
                        *(each for each in reasons if each["code"] == "knob_hold"),
                        reason("sla_fallback", policy),
                        *rescue.reasons,
                    ]
                )
        return Ruling(policy, checked, reasons)

    def _plan(self, situation: Situation, case: Case) -> Ruling:
        reasons: list[Reason] = []
        return Ruling(
            "pchac", case.twin.appraise(self._pchac.plan(situation, case, reasons), case.goal), reasons
        )

    def _pursue(self, situation: Situation, case: Case, ruling: Ruling, intent: Intent) -> Ruling:
        """Weighs energy ever more, then gives up the RUs that should stay awake, until each target is met."""
        (bounds, goal, twin), targets = case, intent.energy_targets
        meter = TargetMeter(situation, case, targets)
        best, excess_w = ruling, meter.excess_w(ruling.appraisal)
        pursued = _policy_ids(compress(targets, excess_w))
        preferred = len(intent.prefer_awake)
        steps = [(push, preferred) for push in ENERGY_PUSHES]
        steps += [
            (ENERGY_PUSHES[-1], kept)
            for kept in sorted({preferred * k // 4 for k in range(4)} - {preferred})[::-1]
        ]
        for push, kept in steps:
            if not (unmet := list(compress(targets, excess_w))):
                break
            pushed = goal._replace(
                profit_weight=(1 - push) * goal.profit_weight,
                latency_weight=(1 - push) * goal.latency_weight,
                energy_weight=1 - (1 - push) * (1 - goal.energy_weight),
                fronthaul_weight=(1 - push) * goal.fronthaul_weight,
                harm_price=(1 - push) * goal.harm_price,
            )
            yielding = guarded_bounds(
                situation, replace(intent, prefer_awake=intent.prefer_awake[:kept]), self._twin
            )
            allowed = replace(bounds, keep_awake=yielding.keep_awake)
            allowed = within_scope(allowed, unmet, best.appraisal.config, len(situation.site.rus))
            tried = self._plan(situation, Case(allowed, pushed, twin))
            safe = _safe(tried.appraisal)
            if safe and (left_w := meter.excess_w(tried.appraisal)).sum() < excess_w.sum() * (1 - 1e-6):
                held = [each for each in ruling.reasons if each["code"] == "knob_hold"]
                reasons = [*held, reason("a1_energy_target", pursued), *tried.reasons]
                best, excess_w = Ruling("pchac", twin.appraise(tried.appraisal.config, goal), reasons), left_w
        if excess_w.any():
            best.reasons.append(reason("energy_target_missed", _policy_ids(compress(targets, excess_w))))
        return best


def _policy_ids(targets: Iterable[EnergyTarget]) -> str:
    return listed(each.policy_id for each in targets)
