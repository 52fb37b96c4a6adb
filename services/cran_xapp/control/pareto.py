"""One snapshot's trade-offs: a policy proposes across preferences, and a search on the twin fills in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import compress, product, takewhile

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from typing_extensions import TypedDict

from cran_xapp.control.bounds import confine, released
from cran_xapp.control.controller import Controller
from cran_xapp.control.intent import NO_INTENT, Intent
from cran_xapp.control.messages import Configuration, DecideRequest, Predicted, Reason
from cran_xapp.control.plausibility import telemetry_fault
from cran_xapp.control.policies import BatchPolicy, ProposalError, takes_weights
from cran_xapp.control.policies.pchac import Pchac
from cran_xapp.control.reasons import about_intent, reason
from cran_xapp.control.reply import named, predicted
from cran_xapp.control.situation import Case, Situation
from cran_xapp.errors import InputError
from cran_xapp.ran.model import Flags
from cran_xapp.ran.score import Goal, objectives, sla_penalty
from cran_xapp.ran.settings import Weights
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin.twin import Appraisal

# Each weight runs from 0 to 1 in this many steps. A search costs far more than an inference, and a model
# gets the coarse steps too on a large site.
FINE_STEPS, COARSE_STEPS, FINE_RUS = 8, 3, 256
# The search prices this many configurations divided by the number of RUs, or the minimum on a large site.
RU_APPRAISALS, MIN_APPRAISALS = 40_000, 300
NEAR_LEAST_PENALTY = 1.1

Move = Callable[[Config, Site], Iterator[Config]]


class ParetoRequest(DecideRequest):
    """A snapshot, as for `POST /decide`. `weights` orders the front, and `explain` has no effect."""

    policy: str = Field(
        "morl",
        description="`pchac`, or a model that takes weights. A site with no `morl` defaults to `pchac`.",
    )


class Point(TypedDict):
    config: Configuration
    predicted: Predicted
    sla_met: bool


class ParetoReply(TypedDict):
    """No point is as good as another in profit, p95, energy and fronthaul all at once.

    The best under the request's weights comes first. Points that miss the SLA appear only if none meets it.
    The front is empty if the telemetry cannot be trusted.
    """

    front: list[Point]
    policy: str
    site: str
    reasons: list[Reason]


def non_dominated(values: ArrayLike) -> Flags:
    """Which rows no other row matches or beats in every column; of equal rows, the first. More is better."""
    values = np.asarray(values)
    kept = np.zeros(len(values), np.bool_)
    left = np.lexsort(-values.T)
    while len(left):
        kept[left[0]] = True
        left = left[1:][(values[left[1:]] > values[left[0]]).any(axis=1)]
    return kept


@cache
def preferences(steps: int) -> list[Weights]:
    """An even lattice over all weights that sum to 1."""
    shares = (each for each in product(range(steps + 1), repeat=4) if sum(each) == steps)
    return [Weights(**dict(zip(Weights.model_fields, each, strict=True))) for each in shares]


def pareto_front(controller: Controller, request: ParetoRequest, intent: Intent = NO_INTENT) -> ParetoReply:
    if "policy" not in request.model_fields_set and request.policy not in controller.policies:
        request = request.model_copy(update={"policy": "pchac"})
    situation, site, guarded = controller.read(request, intent), controller.site, controller.guarded
    reply: ParetoReply = {
        "front": [],
        "policy": request.policy,
        "site": site.name,
        "reasons": situation.reasons,
    }
    if guarded and (fault := telemetry_fault(situation)):
        reply["reasons"].append(fault)
        return reply
    if guarded and intent.policy_ids:
        reply["reasons"].append(about_intent(intent))
    case = controller.open_case(situation, intent)
    case = case._replace(bounds=released(case.bounds, situation))
    try:
        proposals = _sweep(controller, request.policy, situation, case)
    except ProposalError as error:
        reply["reasons"].append(reason("model_fallback", f"{request.policy} {error}"))
        reply["policy"], proposals = "pchac", _sweep(controller, "pchac", situation, case)

    front = _fill_in(situation, case, proposals)
    if not front[0].sla_met:
        reply["reasons"].append(reason("sla_unreachable"))
    reply["front"] = [
        {"config": named(site, each.config), "predicted": predicted(each), "sla_met": each.sla_met}
        for each in sorted(front, key=lambda each: -each.value)
    ]
    return reply


def _sweep(controller: Controller, name: str, situation: Situation, case: Case) -> list[Config]:
    """What a policy proposes for the request's weights, and for a lattice of others."""

    def variants(steps: int) -> list[Situation]:
        return [situation, *(replace(situation, weights=weights) for weights in preferences(steps))]

    policy = controller.policies[name]
    if isinstance(policy, Pchac):
        goals = (Goal._make((*each.weights.shares(), *case.goal[4:])) for each in variants(COARSE_STEPS))
        return [policy.plan(situation, case._replace(goal=goal), []) for goal in goals]
    if not (isinstance(policy, BatchPolicy) and takes_weights(policy)):
        raise InputError(f"{name} takes no weights, so it has no front; use morl or pchac", "policy")
    proposals, steps = [], FINE_STEPS if len(situation.site.rus) <= FINE_RUS else COARSE_STEPS
    for proposal in policy.propose_many(variants(steps)):
        if isinstance(proposal, ProposalError):
            raise proposal
        proposals.append(proposal)
    return proposals


def _fill_in(situation: Situation, case: Case, proposals: list[Config]) -> list[Appraisal]:
    """Weighted sums find only a front's convex hull, so this tries each point's neighbours in turn."""
    (bounds, goal, twin), tried = case, set[Config]()
    room = max(MIN_APPRAISALS, RU_APPRAISALS // len(situation.site.rus))

    def merge(front: list[Appraisal], configs: Iterable[Config]) -> list[Appraisal]:
        allowed = (confine(config, situation, bounds, []) for config in configs if config not in tried)
        new = []
        for config in allowed:
            if config not in tried:
                tried.add(config)
                new.append(config)
        if not new:
            return front
        return _best(front + [twin.appraise(each, goal, restore_coverage=True) for each in new], goal)

    front = merge([], proposals)
    # The cheaper kinds of move run dry before a dearer one is tried.
    moved: dict[Move, set[Config]] = {_turn_a_knob: set(), _flip_an_ru: set(), _swap_two_rus: set()}
    while len(tried) < room:
        move = next((each for each in moved if any(p.config not in moved[each] for p in front)), None)
        if move is None:
            break
        starts = [point.config for point in front if point.config not in moved[move]]
        moved[move].update(starts)
        neighbours = (config for start in starts for config in move(start, situation.site))
        front = merge(front, takewhile(lambda _: len(tried) < room, neighbours))
    return front


def _best(priced: list[Appraisal], goal: Goal) -> list[Appraisal]:
    """The non-dominated ones of those that meet the SLA, or else of those that miss it least."""
    eligible = [each for each in priced if each.sla_met]
    if not eligible:
        least = min(sla_penalty(each.kpis, goal) for each in priced)
        eligible = [each for each in priced if sla_penalty(each.kpis, goal) <= NEAR_LEAST_PENALTY * least]
    return list(compress(eligible, non_dominated([objectives(each.kpis, goal) for each in eligible])))


def _turn_a_knob(config: Config, site: Site) -> Iterator[Config]:
    split, tdd_dl, mec_fraction, asleep = config
    yield from (Config(each, tdd_dl, mec_fraction, asleep) for each in site.limits.splits)
    yield from (Config(split, each, mec_fraction, asleep) for each in site.limits.tdd_dl)
    yield from (Config(split, tdd_dl, each, asleep) for each in site.limits.mec_fractions)


def _flip_an_ru(config: Config, site: Site) -> Iterator[Config]:
    return (Config(*config[:3], config.asleep ^ {ru}) for ru in site.sleep_rule.candidates)


def _swap_two_rus(config: Config, site: Site) -> Iterator[Config]:
    asleep = [ru for ru in site.id_order if ru in config.asleep]
    awake = [ru for ru in site.sleep_rule.candidates if ru not in config.asleep]
    return (Config(*config[:3], config.asleep.symmetric_difference(pair)) for pair in product(asleep, awake))
