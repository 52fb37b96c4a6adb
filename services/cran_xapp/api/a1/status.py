"""Whether a policy is enforced. A target is tried on the controller, so the answer is the same everywhere."""

from dataclasses import replace
from functools import lru_cache

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.controller import Controller
from cran_xapp.control.intent import EnergyTarget, Intent
from cran_xapp.control.messages import DecideReply, DecideRequest
from cran_xapp.oran.a1_effects import Demand, Effect, Obstacle, strictest_sla

# From a nearly empty site to a busy one: the load of each RU, and its users.
TRIAL_TRAFFIC = ((0.002, 0.2), (0.03, 3.0), (0.15, 15.0))

UNGUARDED = Obstacle("OTHER_REASON", "The service runs with --no-guard.")
OTHER_WEIGHTS = Obstacle("OTHER_REASON", "A policy whose id sorts earlier sets other weights for the site.")
SLA_OUT_OF_REACH = Obstacle("STATEMENT_NOT_APPLICABLE", "The site misses this SLA even with little traffic.")


def find_obstacle(effect: Effect, catalog: Catalog, intents: dict[str, Intent]) -> Obstacle | None:
    if effect.obstacle:
        return effect.obstacle
    for site, demand in effect.demands.items():
        if obstacle := _at_site(demand, catalog.controllers[site], intents[site]):
            return obstacle
    return None


def _at_site(demand: Demand, controller: Controller, intent: Intent) -> Obstacle | None:
    if not controller.guarded:
        return UNGUARDED
    if demand.weights and intent.weights and demand.weights.shares() != intent.weights.shares():
        return OTHER_WEIGHTS
    # Under the site's other policies, but without their names, so that trials are shared.
    trial = replace(intent, policy_ids=("trial",), energy_target=None)
    if demand.sla and not _meets_sla(
        controller, replace(trial, sla=strictest_sla(controller.site, [demand]))
    ):
        return SLA_OUT_OF_REACH
    if demand.saving and demand.saving > (most := _greatest_saving(controller, trial)):
        detail = f"Within its SLA, limits and other policies the site saves {int(100 * most)}% at most."
        return Obstacle("STATEMENT_NOT_APPLICABLE", detail)
    return None


def _try(controller: Controller, intent: Intent, policy: str, traffic: tuple[float, float]) -> DecideReply:
    (load, users), n_rus = traffic, len(controller.site.rus)
    loads: list[float | None] = [load] * n_rus
    request = DecideRequest(ru_load=loads, ul_load=loads, connected=users * n_rus, policy=policy)
    return controller.decide(request, intent)


@lru_cache(maxsize=256)
def _meets_sla(controller: Controller, intent: Intent) -> bool:
    return any(_try(controller, intent, "pchac", traffic)["sla_met"] for traffic in TRIAL_TRAFFIC)


@lru_cache(maxsize=256)
def _greatest_saving(controller: Controller, intent: Intent) -> float:
    utmost, savings = replace(intent, energy_target=EnergyTarget("trial", 1.0)), [0.0]
    for traffic in TRIAL_TRAFFIC:
        before, after = (
            _try(controller, utmost, name, traffic)["predicted"] for name in ("baseline", "pchac")
        )
        if before and after and before["power_w"] > 0:
            savings.append(1 - after["power_w"] / before["power_w"])
    return max(savings)
