"""Whether a policy is enforced. A target is tried on the controller, so the answer is the same everywhere."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.controller import Controller
from cran_xapp.control.energy_targets import TargetMeter
from cran_xapp.control.intent import EnergyTarget, Intent
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.situation import named_rus
from cran_xapp.oran.a1_effects import Demand, Effect, Obstacle, strictest_sla
from cran_xapp.ran.hours import DAY_MINUTES, within_hours
from cran_xapp.ran.site import Config, Site

# From a nearly empty site to a busy one: the load of each RU, and its users.
TRIAL_TRAFFIC = ((0.002, 0.2), (0.03, 3.0), (0.15, 15.0))
# Any fixed day will do. The clock would bring in the sleep hours and a calibration's daily profile.
TRIAL_DAY = datetime(2026, 1, 5, tzinfo=UTC)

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
    trial = replace(intent, policy_ids=("trial",), energy_targets=())
    if demand.sla and not _meets_sla(
        controller, replace(trial, sla=strictest_sla(controller.site, [demand]))
    ):
        return SLA_OUT_OF_REACH
    if demand.saving and demand.saving > (most := _greatest_saving(controller, trial, demand.saving_rus)):
        detail = (
            f"Within the site's SLA, limits and other policies these cells save {int(100 * most)}% at most."
        )
        return Obstacle("STATEMENT_NOT_APPLICABLE", detail)
    return None


def _trial_time(site: Site) -> datetime:
    """The first minute of `TRIAL_DAY` at which the site's hours allow sleep."""
    if site.sleep_hours and site.time_zone:
        for start in (TRIAL_DAY + timedelta(minutes=minute) for minute in range(DAY_MINUTES)):
            if within_hours(site.sleep_hours, site.time_zone, start.timestamp(), site.epoch_s):
                return start
    return TRIAL_DAY


def _trials(site: Site) -> Iterator[DecideRequest]:
    now = _trial_time(site)
    for load, users in TRIAL_TRAFFIC:
        loads: list[float | None] = [load] * len(site.rus)
        yield DecideRequest(ru_load=loads, ul_load=loads, connected=users * len(loads), now=now)


@lru_cache(maxsize=256)
def _meets_sla(controller: Controller, intent: Intent) -> bool:
    return any(controller.decide(request, intent)["sla_met"] for request in _trials(controller.site))


@lru_cache(maxsize=256)
def _greatest_saving(controller: Controller, intent: Intent, rus: frozenset[int] | None) -> float:
    utmost, savings = replace(intent, energy_targets=(EnergyTarget("trial", 1.0, rus),)), [0.0]
    for request in _trials(controller.site):
        chosen, situation = controller.decide(request, utmost)["config"], controller.read(request, utmost)
        case = controller.open_case(situation, utmost)
        meter = TargetMeter(situation, case, utmost.energy_targets)
        asleep = named_rus(controller.site, "config.asleep", chosen["asleep"])
        config = Config(chosen["split"], chosen["tdd_dl"], chosen["mec_fraction"], asleep)
        if meter.baseline_w[0] > 0:
            savings.append(1 - meter.power_w(case.twin.appraise(config, case.goal))[0] / meter.baseline_w[0])
    return max(savings)
