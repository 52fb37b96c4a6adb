"""The guard, which follows every policy but the baseline."""

from dataclasses import replace
from typing import NamedTuple

from cran_xapp.control.bounds import Bounds, confine, guarded_bounds, knobs_on_hold, knobs_out_of_limits
from cran_xapp.control.intent import EnergyTarget, Intent
from cran_xapp.control.messages import Reason
from cran_xapp.control.policies.pchac import Pchac
from cran_xapp.control.reasons import about_intent, about_rus, reason
from cran_xapp.control.situation import Situation
from cran_xapp.ran.score import Goal, sla_penalty
from cran_xapp.ran.site import Config
from cran_xapp.twin.twin import Appraisal

# A proposal that is this likely to miss the SLA goes to PCHAC, which takes over if it can halve the risk.
TOLERATED_SLA_RISK = 0.15
# The weights that an energy target may shift to energy, tried in turn.
ENERGY_PUSHES = (0.5, 0.8, 0.97)
NEAR_TIMEOUT = 0.999
SAME_HARM = 0.01
LOCAL_OVERLOAD = 0.15  # of the RUs


class Ruling(NamedTuple):
    policy: str  # the one that really decided
    appraisal: Appraisal
    reasons: list[Reason]


class Guard:
    def __init__(self, pchac: Pchac) -> None:
        self._pchac = pchac
        self._twin = pchac.twin

    def rule(
        self, situation: Situation, policy: str, proposal: Config | None, intent: Intent, goal: Goal
    ) -> Ruling:
        """What becomes of a policy's proposal. With none, PCHAC decides."""
        bounds = guarded_bounds(situation, intent)

        def under(bounds: Bounds, proposal: Config | None) -> Ruling:
            ruling = self._within(situation, policy, proposal, bounds, goal)
            target = intent.energy_target
            return self._pursue(situation, ruling, target, intent, bounds, goal) if target else ruling

        ruling = under(bounds, proposal)
        config, ordered = ruling.appraisal.config, situation.ordered
        if config[:2] != ordered[:2] and knobs_on_hold(situation):
            bounds = replace(bounds, splits=(ordered.split,), tdd_ratios=(ordered.tdd_dl,))
            proposal = proposal and proposal._replace(split=ordered.split, tdd_dl=ordered.tdd_dl)
            held = under(bounds, proposal)
            # A hold is there to stop dithering, not to keep the SLA missed.
            if held.appraisal.sla_met or held.appraisal.value >= ruling.appraisal.value:
                ruling = held._replace(reasons=[*held.reasons, reason("knob_hold")])
        if not ruling.appraisal.sla_met:
            ruling = self._wake_if_blind(situation, ruling, goal)
        if proposal is None:
            ruling.reasons.extend(knobs_out_of_limits(situation))
        if situation.unmeasured:
            ruling.reasons.insert(0, about_rus("not_measured", situation.site, situation.unmeasured))
        if intent.policy_ids:
            ruling.reasons.insert(0, about_intent(intent))
        if not ruling.appraisal.sla_met:
            ruling.reasons.append(reason("sla_unreachable"))
        return ruling

    def _within(
        self, situation: Situation, policy: str, proposal: Config | None, bounds: Bounds, goal: Goal
    ) -> Ruling:
        if proposal is None:
            return self._plan(situation, bounds, goal)
        reasons: list[Reason] = []
        config = confine(proposal, situation, bounds, reasons)
        (checked,) = self._twin.appraise(situation, [config], goal, restore_coverage=True)
        if needed := config.asleep - checked.config.asleep:
            reasons.append(about_rus("coverage", situation.site, needed))
        if not checked.sla_met or checked.sla_risk > TOLERATED_SLA_RISK:
            rescue = self._plan(situation, bounds, goal)
            safer = not checked.sla_met or rescue.appraisal.sla_risk < checked.sla_risk / 2
            if safer and rescue.appraisal.value > checked.value + 1e-9:
                return rescue._replace(reasons=[reason("sla_fallback", policy), *rescue.reasons])
        return Ruling(policy, checked, reasons)

    def _plan(self, situation: Situation, bounds: Bounds, goal: Goal) -> Ruling:
        reasons: list[Reason] = []
        return Ruling("pchac", self._pchac.plan(situation, bounds, goal, reasons), reasons)

    def _wake_if_blind(self, situation: Situation, ruling: Ruling, goal: Goal) -> Ruling:
        """At the timeout, latency can get no worse on the twin, so every sleep would look free."""
        config, kpis = ruling.appraisal.config, ruling.appraisal.kpis
        sleepers = config.asleep - situation.unavailable
        if not sleepers or kpis.p95_latency_ms < NEAR_TIMEOUT * situation.site.latency.timeout_ms:
            return ruling
        # A crowd in one corner is no reason to wake the rest, and the served fraction still shows harm there.
        if 0 < sum(load == 1 for load in situation.ru_load) <= LOCAL_OVERLOAD * len(situation.ru_load):
            return ruling
        (awake,) = self._twin.appraise(situation, [config._replace(asleep=situation.unavailable)], goal)
        if sla_penalty(awake.kpis, goal) > sla_penalty(kpis, goal) + SAME_HARM:
            return ruling
        return Ruling(
            ruling.policy, awake, [*ruling.reasons, about_rus("overload", situation.site, sleepers)]
        )

    def _pursue(
        self,
        situation: Situation,
        ruling: Ruling,
        target: EnergyTarget,
        intent: Intent,
        bounds: Bounds,
        goal: Goal,
    ) -> Ruling:
        """Weighs energy ever more, then gives up the RUs that should stay awake, until the target is met."""
        (baseline,) = self._twin.appraise(
            situation, [situation.site.baseline_config._replace(asleep=situation.unavailable)], goal
        )
        limit_w, best = (1 - target.saving) * baseline.kpis.power_w, ruling
        preferred = len(intent.prefer_awake)
        steps = [(push, preferred) for push in ENERGY_PUSHES]
        steps += [
            (ENERGY_PUSHES[-1], kept)
            for kept in sorted({preferred * k // 4 for k in range(4)} - {preferred})[::-1]
        ]
        for push, kept in steps:
            if best.appraisal.kpis.power_w <= limit_w:
                break
            pushed = goal._replace(
                profit_weight=(1 - push) * goal.profit_weight,
                latency_weight=(1 - push) * goal.latency_weight,
                energy_weight=(1 - push) * goal.energy_weight + push,
                fronthaul_weight=(1 - push) * goal.fronthaul_weight,
            )
            yielding = guarded_bounds(situation, replace(intent, prefer_awake=intent.prefer_awake[:kept]))
            tried = self._plan(situation, replace(bounds, keep_awake=yielding.keep_awake), pushed)
            safe = tried.appraisal.sla_met and tried.appraisal.sla_risk <= TOLERATED_SLA_RISK
            if safe and tried.appraisal.kpis.power_w < best.appraisal.kpis.power_w - 1e-6:
                best = tried._replace(reasons=[reason("a1_energy_target", target.policy_id), *tried.reasons])
        if best.appraisal.kpis.power_w > limit_w:
            best.reasons.append(reason("energy_target_missed", target.policy_id))
        return best
