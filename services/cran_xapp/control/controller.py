"""One site's decisions, in six steps: read, bounds, fit, propose, check and reply."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

from cran_xapp.control.bounds import confine, guarded_bounds, open_bounds
from cran_xapp.control.explain import explain
from cran_xapp.control.guard import Guard, Ruling
from cran_xapp.control.intent import NO_INTENT, EnergyTarget, Intent
from cran_xapp.control.messages import DecideReply, DecideRequest, Reason
from cran_xapp.control.orders import account_for, orders_on_fault
from cran_xapp.control.plausibility import telemetry_fault
from cran_xapp.control.policies import BatchPolicy, Policy, ProposalError, takes_weights
from cran_xapp.control.policies.pchac import Pchac
from cran_xapp.control.policies.rules import Baseline, LayerRule, NeighbourRule
from cran_xapp.control.reasons import about_rus, reason
from cran_xapp.control.reply import Replier
from cran_xapp.control.situation import Case, Reader, Situation
from cran_xapp.errors import InputError, NotFoundError, quoted, suggest
from cran_xapp.ran.score import Goal, goal_of
from cran_xapp.ran.settings import Sla, Weights
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin.twin import NO_BELIEF, Twin

BUILT_IN = ("pchac", "baseline", "threshold")
# The `policy` of a reply that the guard made alone, because the telemetry could not be trusted.
GUARD = "guard"

Proposal = Config | ProposalError


class Controller:
    """Keeps nothing between decisions, so any number of threads may share one."""

    def __init__(
        self,
        site: Site,
        policies: Mapping[str, Policy] | None = None,
        guard: bool = True,
        refused: Mapping[str, str] | None = None,
        twin: Twin | None = None,
    ) -> None:
        """`policies` join the built-in ones. `refused` says why other names are not on offer."""
        self.site, self.guarded, self.refused = site, guard, dict(refused or {})
        self.twin = twin or Twin(site)
        self.pchac = Pchac(site, self.twin.tuning)
        self._guard, self._reader, self._replier = (
            Guard(self.pchac, self.twin),
            Reader(site, guard),
            Replier(site, guard),
        )
        self._goal = self._goal_of(None, None)
        self.policies: dict[str, Policy] = {
            "pchac": self.pchac,
            "baseline": Baseline(),
            "threshold": LayerRule(site) if site.is_sectored else NeighbourRule(),
            **(policies or {}),
        }

    def decide(self, request: DecideRequest, intent: Intent = NO_INTENT) -> DecideReply:
        return self._decide(request, self.read(request, intent), intent, None)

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
        situations = [each for each in read if isinstance(each, Situation)]
        proposals: Iterator[Proposal | None] = repeat(None)
        if situations and isinstance(policy := self.policies[requests[0].policy], BatchPolicy):
            proposals = iter(policy.propose_many(situations))
        return [
            self._decide(request, each, intent, next(proposals)) if isinstance(each, Situation) else each
            for request, each in zip(requests, read, strict=True)
        ]

    def warm_up(self) -> None:
        load: list[float | None] = [0.1] * len(self.site.rus)
        for name in self.policies:
            self.decide(DecideRequest(ru_load=load, connected=10.0 * len(load), policy=name))
        targeted = Intent(("warm-up",), energy_targets=(EnergyTarget("warm-up", 0.0),))
        self.decide(DecideRequest(ru_load=load, connected=10.0 * len(load)), targeted)

    def read(self, request: DecideRequest, intent: Intent = NO_INTENT) -> Situation:
        if request.policy not in self.policies:
            why = self.refused.get(request.policy)
            unknown = f"there is no policy {quoted(request.policy)}; {suggest(request.policy, self.policies)}"
            raise NotFoundError(why or unknown, "policy")
        situation = self._reader.read(request)
        situation.twin = self.twin
        if intent.weights and self.guarded and not request.weights:
            situation.weights = intent.weights
        return situation

    def open_case(self, situation: Situation, intent: Intent = NO_INTENT) -> Case:
        """The second and third steps: what the decision may do, and the twin to judge it on."""
        site, sla = self.site, intent.sla if self.guarded else None
        bounds = guarded_bounds(situation, intent, self.twin) if self.guarded else open_bounds(situation)
        usual = sla is None and situation.weights is site.weights
        goal = self._goal if usual else self._goal_of(situation.weights, sla)
        belief = situation.memory.belief if situation.memory else NO_BELIEF
        twin = self.twin.fit(situation.evidence(), belief, site.limits.min_coverage if self.guarded else 0.0)
        situation.case = Case(bounds, goal, twin)
        return situation.case

    def _goal_of(self, weights: Weights | None, sla: Sla | None) -> Goal:
        goal = goal_of(self.site, weights, sla)
        return goal._replace(harm_price=self.twin.tuning.harm_scale * goal.harm_price)

    def _decide(
        self, request: DecideRequest, situation: Situation, intent: Intent, proposal: Proposal | None
    ) -> DecideReply:
        """`proposal` is the policy's, if a batch has made it already."""
        name = request.policy
        if situation.unavailable:
            situation.reasons.append(about_rus("unavailable", self.site, situation.unavailable))
        if not self.guarded and name != "pchac":
            proposal = proposal or self._ask(name, situation)
            if isinstance(proposal, Config):
                return self._replier.reply(situation, name, _with_unavailable(proposal, situation))
        elif self.guarded and (fault := telemetry_fault(situation)):
            return self._wake_all(situation, name, fault)

        case = self.open_case(situation, intent)
        name, config = self._propose(name, situation, intent, proposal)
        if self.guarded and name != "baseline":
            ruling = self._guard.check(situation, case, name, config, intent)
        else:
            ruling = Ruling(name, case.twin.appraise(config, case.goal), [])
        situation.reasons += ruling.reasons
        reply = self._replier.reply(situation, ruling.policy, ruling.appraisal.config, ruling.appraisal)
        reply["orders"] = account_for(reply, situation, case, ruling.appraisal)
        if request.explain:
            reply["explain"] = explain(self.pchac, situation, case, ruling.appraisal)
        return reply

    def _ask(self, name: str, situation: Situation) -> Proposal:
        try:
            return self.policies[name].propose(situation)
        except ProposalError as error:
            return error

    def _propose(
        self, name: str, situation: Situation, intent: Intent, proposal: Proposal | None
    ) -> tuple[str, Config]:
        """The policy that makes the proposal, and what it is. PCHAC stands in for one that cannot."""
        if (
            situation.weights is intent.weights
            and name != "baseline"
            and not takes_weights(self.policies[name])
        ):
            situation.reasons.append(reason("a1_weights", name))
        elif isinstance(proposal := proposal or self._ask(name, situation), Config):
            return name, _with_unavailable(proposal, situation)
        else:
            situation.reasons.append(reason("model_fallback", f"{name} {proposal}"))
        return "pchac", self.pchac.propose(situation)

    def _wake_all(self, situation: Situation, name: str, fault: Reason) -> DecideReply:
        situation.notes = b""  # a batch has already asked the policy, with these counters
        if name == "baseline":
            config = _with_unavailable(self.site.baseline_config, situation)
        else:
            situation.reasons.append(fault)
            all_awake = situation.ordered._replace(asleep=frozenset())
            name, config = GUARD, confine(all_awake, situation, open_bounds(situation), situation.reasons)
        reply = self._replier.reply(situation, name, config)
        reply["orders"] = orders_on_fault(reply, fault)
        return reply


def _with_unavailable(config: Config, situation: Situation) -> Config:
    return config._replace(asleep=config.asleep | situation.unavailable) if situation.unavailable else config
