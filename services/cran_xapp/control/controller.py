"""One site's decisions: from a request, through a policy and the guard, to a reply."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from cran_xapp.control.bounds import confine, guarded_bounds, open_bounds
from cran_xapp.control.explain import explain
from cran_xapp.control.guard import Guard
from cran_xapp.control.intent import NO_INTENT, Intent
from cran_xapp.control.memory import NEVER, NO_BELIEF, Memory
from cran_xapp.control.messages import DecideReply, DecideRequest
from cran_xapp.control.plausibility import telemetry_fault
from cran_xapp.control.policies import Baseline, BatchPolicy, Policy, ProposalError, Threshold
from cran_xapp.control.policies.learned import LearnedPolicy
from cran_xapp.control.policies.pchac import Pchac
from cran_xapp.control.reasons import about_rus, reason
from cran_xapp.control.situation import VALID_EPOCHS, Reader, Situation
from cran_xapp.errors import InputError, NotFoundError, quoted, suggest
from cran_xapp.ran.score import Goal, goal_of
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin.twin import Appraisal, Twin

BUILT_IN = ("pchac", "baseline", "threshold")
# The `policy` of a reply that the guard made alone, because the telemetry could not be trusted.
GUARD = "guard"
SWITCH_MEMORY_EPOCHS = 128
_BLANK = Memory(NEVER, NEVER, "2", 0.0, NEVER, frozenset(), [], NO_BELIEF)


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
        self._reader = Reader(site)
        self._names = lru_cache(maxsize=1024)(site.names)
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
        situation = self._reader.read(request)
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
        """As `decide` for requests that all name the same policy, with one inference if it is a model."""
        read: list[Situation | InputError] = []
        for request in requests:
            try:
                read.append(self.read(request, intent))
            except InputError as error:
                read.append(error)
        name, situations = requests[0].policy, [each for each in read if isinstance(each, Situation)]
        proposals: Iterator[Config | ProposalError | None]
        if situations and isinstance(policy := self.policies[name], BatchPolicy):
            proposals = iter(policy.propose_many(situations))
        else:
            proposals = (self._propose(name, situation) for situation in situations)
        return [
            self._conclude(request, each, next(proposals), intent) if isinstance(each, Situation) else each
            for request, each in zip(requests, read, strict=True)
        ]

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
        name, reasons = request.policy, situation.reasons
        if isinstance(proposal, ProposalError):
            reasons.append(reason("model_fallback", f"{name} {proposal}"))
            name, proposal = "pchac", None
        if situation.unavailable:
            reasons.append(about_rus("unavailable", self.site, situation.unavailable))
            proposal = proposal and proposal._replace(asleep=proposal.asleep | situation.unavailable)
        if proposal and not self.guarded:
            return self._reply(situation, name, proposal, None)

        goal = self.goal(situation, intent)
        if not self.guarded:
            appraisal = self._pchac.plan(situation, open_bounds(situation), goal, reasons)
        elif fault := telemetry_fault(situation):
            if proposal and name == "baseline":
                return self._reply(situation, name, proposal, None)
            reasons.append(fault)
            all_awake = situation.ordered._replace(asleep=frozenset())
            config = confine(all_awake, situation, open_bounds(situation), reasons)
            return self._reply(situation, GUARD, config, None)
        elif proposal and name == "baseline":
            (appraisal,) = self.twin.appraise(situation, [proposal], goal)
        else:
            if situation.weights is intent.weights and not _takes_weights(self.policies[name]):
                reasons.append(reason("a1_weights", name))
                name, proposal = "pchac", None
            name, appraisal, changes = self._guard.rule(situation, name, proposal, intent, goal)
            reasons += changes

        reply = self._reply(situation, name, appraisal.config, appraisal)
        if request.explain:
            bounds = guarded_bounds(situation, intent) if self.guarded else open_bounds(situation)
            reply["explain"] = explain(self._pchac, situation, appraisal.config, bounds, goal)
        return reply

    def _reply(
        self, situation: Situation, policy: str, config: Config, appraisal: Appraisal | None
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
        remembers = appraisal or self.guarded
        return {
            "config": {
                "split": split,
                "tdd_dl": tdd_dl,
                "mec_fraction": mec_fraction,
                "asleep": [*names(asleep)],
            },
            "wake": [*names(maybe_asleep - asleep)],
            "sleep": [*names(asleep - surely_asleep)],
            "valid_for_s": VALID_EPOCHS * situation.epoch_s,
            "state": self._reader.codec.encode(_remember(situation, config, appraisal)) if remembers else "",
            "policy": policy,
            "site": self.site.name,
            "sla_met": appraisal.sla_met if appraisal else None,
            "predicted": appraisal.predicted() if appraisal else None,
            "reasons": situation.reasons,
        }


def _takes_weights(policy: Policy) -> bool:
    return isinstance(policy, Pchac) or (
        isinstance(policy, LearnedPolicy) and policy.contract.encoder.preferences
    )


def _remember(situation: Situation, config: Config, appraisal: Appraisal | None) -> Memory:
    last, ordered, now_s = situation.memory or _BLANK, situation.ordered, situation.now_s
    split, tdd_dl, _, asleep = config
    switches, switched = last.switches, (ordered.asleep - situation.possibly_asleep) ^ asleep
    since_s = now_s - max(SWITCH_MEMORY_EPOCHS * situation.epoch_s, situation.site.limits.min_awake_s)
    if switched or (switches and switches[0][1] <= since_s):
        switches = [each for each in switches if each[1] > since_s and each[0] not in switched]
        switches += [(ru, now_s, situation.connected) for ru in sorted(switched)]
    knobs_s = last.knobs_changed_at_s if split == ordered.split and tdd_dl == ordered.tdd_dl else now_s
    # Only a measurement that was believed sets the mark that a replay falls behind.
    measured_s = situation.measured_at_s if appraisal else None
    return Memory(
        now_s, last.measured_at_s if measured_s is None else measured_s, split, tdd_dl, knobs_s,
        asleep, switches, appraisal.belief if appraisal else last.belief,
    )  # fmt: skip
