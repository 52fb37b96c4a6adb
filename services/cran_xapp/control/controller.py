"""One site's decisions: from a request, through a policy and the guard, to a reply."""

from collections.abc import Mapping, Sequence

from cran_xapp.control.bounds import confine, guarded_bounds, open_bounds
from cran_xapp.control.explain import explain, named
from cran_xapp.control.guard import Guard
from cran_xapp.control.intent import NO_INTENT, Intent
from cran_xapp.control.memory import Belief, Memory, MemoryCodec
from cran_xapp.control.messages import DecideReply, DecideRequest
from cran_xapp.control.pchac import Pchac
from cran_xapp.control.plausibility import telemetry_fault
from cran_xapp.control.policies import Baseline, BatchPolicy, Policy, ProposalError, Threshold
from cran_xapp.control.reasons import about_rus, reason
from cran_xapp.control.situation import VALID_EPOCHS, Situation, read_situation
from cran_xapp.control.twin.twin import Appraisal, Twin
from cran_xapp.errors import InputError, NotFoundError, listed, quoted, suggest
from cran_xapp.ran.score import Goal, goal_of
from cran_xapp.ran.site import Config, Site

BUILT_IN = ("pchac", "baseline", "threshold")
# The `policy` of a reply that the guard made alone, because the telemetry could not be trusted.
GUARD = "guard"
SWITCH_MEMORY_EPOCHS = 128


class Controller:
    """Keeps nothing between decisions, so any number of threads may share one."""

    def __init__(
        self,
        site: Site,
        policies: Mapping[str, Policy] | None = None,
        guard: bool = True,
        refused: Mapping[str, str] | None = None,
    ) -> None:
        """`policies` join the built-in ones. `refused` says why other names are not on offer."""
        self.site = site
        self.guarded = guard
        self.twin = Twin(site)
        self.refused = dict(refused or {})
        self._pchac = Pchac(self.twin)
        self._guard = Guard(self._pchac)
        self._codec = MemoryCodec(site)
        self._goal = goal_of(site)
        self.policies: dict[str, Policy] = {
            "pchac": self._pchac,
            "baseline": Baseline(),
            "threshold": Threshold(),
            **(policies or {}),
        }

    def read(self, request: DecideRequest, intent: Intent = NO_INTENT) -> Situation:
        if request.policy not in self.policies:
            why = self.refused.get(request.policy)
            unknown = f"there is no policy {quoted(request.policy)}; {suggest(request.policy, self.policies)}"
            raise NotFoundError(why or unknown, "policy")
        situation = read_situation(request, self.site, self._codec)
        if intent.weights and self.guarded and not request.weights:
            situation.weights = intent.weights
        return situation

    def goal(self, situation: Situation, intent: Intent = NO_INTENT) -> Goal:
        sla = intent.sla if self.guarded else None
        if sla is None and situation.weights is self.site.weights:
            return self._goal
        return goal_of(self.site, situation.weights, sla)

    def decide(self, request: DecideRequest, intent: Intent = NO_INTENT) -> DecideReply:
        situation = self.read(request, intent)
        return self._conclude(request, situation, self._propose(request.policy, situation), intent)

    def decide_many(
        self, requests: Sequence[DecideRequest], intent: Intent = NO_INTENT
    ) -> list[DecideReply | InputError]:
        """As `decide` for each request, with one inference for all that name the same model."""
        results: dict[int, DecideReply | InputError] = {}
        by_policy: dict[str, dict[int, Situation]] = {}
        for at, request in enumerate(requests):
            try:
                situation = self.read(request, intent)
            except InputError as error:
                results[at] = error
            else:
                by_policy.setdefault(request.policy, {})[at] = situation
        for name, situations in by_policy.items():
            policy = self.policies[name]
            proposals: Sequence[Config | ProposalError | None]
            if isinstance(policy, BatchPolicy):
                proposals = policy.propose_many(list(situations.values()))
            else:
                proposals = [self._propose(name, situation) for situation in situations.values()]
            for (at, situation), proposal in zip(situations.items(), proposals, strict=True):
                results[at] = self._conclude(requests[at], situation, proposal, intent)
        return [results[at] for at in range(len(requests))]

    def warm_up(self) -> None:
        load: list[float | None] = [0.1] * len(self.site.rus)
        for name in self.policies:
            self.decide(DecideRequest(ru_load=load, connected=10.0 * len(load), policy=name))

    def _propose(self, name: str, situation: Situation) -> Config | ProposalError | None:
        """None for PCHAC, which needs its bounds first."""
        policy = self.policies[name]
        try:
            return None if policy is self._pchac else policy.propose(situation)
        except ProposalError as error:
            return error

    def _conclude(
        self,
        request: DecideRequest,
        situation: Situation,
        proposal: Config | ProposalError | None,
        intent: Intent,
    ) -> DecideReply:
        name, reasons, goal = request.policy, situation.reasons, self.goal(situation, intent)
        appraisal = None
        if isinstance(proposal, ProposalError):
            reasons.append(reason("model_fallback", f"{name} {proposal}"))
            name, proposal = "pchac", None
        if situation.unavailable:
            reasons.append(about_rus("unavailable", self.site, situation.unavailable))

        if proposal is None and not self.guarded:
            appraisal = self._pchac.plan(situation, open_bounds(situation), goal, reasons)
            config = appraisal.config
        elif proposal is not None and (name == "baseline" or not self.guarded):
            config = proposal
            if situation.unavailable:
                config = proposal._replace(asleep=proposal.asleep | situation.unavailable)
            if self.guarded and telemetry_fault(situation) is None:
                (appraisal,) = self.twin.appraise(situation, [config], goal)
        elif fault := telemetry_fault(situation):
            reasons.append(fault)
            all_awake = situation.ordered._replace(asleep=frozenset())
            name, config = GUARD, confine(all_awake, situation, open_bounds(situation), [])
        else:
            if situation.unmeasured:
                reasons.append(about_rus("not_measured", self.site, situation.unmeasured))
            if intent.policy_ids:
                reasons.append(reason("a1_policy", listed(intent.policy_ids, 50)))
            name, appraisal, changes = self._guard.rule(situation, name, proposal, intent, goal)
            config = appraisal.config
            reasons += changes
            if not appraisal.sla_met:
                reasons.append(reason("sla_unreachable"))

        reply = self._reply(situation, name, config, appraisal)
        if request.explain and appraisal:
            bounds = guarded_bounds(situation, intent) if self.guarded else open_bounds(situation)
            reply["explain"] = explain(self._pchac, situation, config, bounds, goal)
        return reply

    def _reply(
        self, situation: Situation, policy: str, config: Config, appraisal: Appraisal | None
    ) -> DecideReply:
        ids, memory = self.site.ru_ids, situation.memory
        maybe_asleep = surely_asleep = situation.current.asleep
        if situation.possibly_asleep:
            surely_asleep -= situation.possibly_asleep
        if memory and situation.measured_at_s is not None and situation.measured_at_s <= memory.decided_at_s:
            # The measurement predates the last reply, which may or may not be in force by now.
            maybe_asleep, surely_asleep = maybe_asleep | memory.asleep, surely_asleep & memory.asleep
        return {
            "config": named(self.site, config),
            "wake": [ids[ru] for ru in sorted(maybe_asleep - config.asleep)],
            "sleep": [ids[ru] for ru in sorted(config.asleep - surely_asleep)],
            "valid_for_s": VALID_EPOCHS * situation.epoch_s,
            "state": self._codec.encode(_remember(situation, config, appraisal))
            if appraisal or self.guarded
            else "",
            "policy": policy,
            "site": self.site.name,
            "sla_met": appraisal.sla_met if appraisal else None,
            "predicted": appraisal.predicted() if appraisal else None,
            "reasons": situation.reasons,
        }


def _remember(situation: Situation, config: Config, appraisal: Appraisal | None) -> Memory:
    last, ordered, now_s = situation.memory, situation.ordered, situation.now_s
    switched = (ordered.asleep - situation.possibly_asleep) ^ config.asleep
    since_s = now_s - max(SWITCH_MEMORY_EPOCHS * situation.epoch_s, situation.site.limits.min_awake_s)
    switches = (
        [each for each in last.switches if each[1] > since_s and each[0] not in switched] if last else []
    )
    switches += [(ru, now_s, round(situation.connected, 1)) for ru in sorted(switched)]
    knobs_changed_at_s = now_s if config[:2] != ordered[:2] else last.knobs_changed_at_s if last else None
    belief = appraisal.belief if appraisal else last.belief if last else Belief()
    # Only a measurement that was believed sets the mark that a replay falls behind.
    measured_at_s = situation.measured_at_s if appraisal else last.measured_at_s if last else None
    return Memory(
        now_s, measured_at_s, config.split, config.tdd_dl, config.asleep, knobs_changed_at_s, switches, belief
    )
