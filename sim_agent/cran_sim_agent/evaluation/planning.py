"""From the command's options to a plan."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cran_sim_agent.evaluation.entrants import default_policies
from cran_sim_agent.evaluation.plan import RELEASE, Plan, check_size, read_plan
from cran_xapp.cli.options import show_notes
from cran_xapp.errors import InputError, from_validation, quoted
from cran_xapp.ran.site import Site
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.scenario import Scenario, make_scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.world import World

PAPER_SNAPSHOTS = 30
# The savings are always set against these two.
_ALWAYS = ("pchac", "threshold")


def savings(
    site: Site,
    scenario: Scenario,
    trace: Trace | None,
    policies: Sequence[str],
    models: Path | None,
    seeds: Sequence[int],
    **rest: Any,
) -> Plan:
    epochs = World(site, scenario, 0, trace).epochs
    plan = _plan(
        site=site,
        scenario=scenario.model_copy(update={"epochs": epochs}),
        trace=trace and vars(trace) | {"load": trace.load.tolist()},
        policies=(),
        models=models,
        seeds=seeds,
        **rest,
    )
    chosen = policies or default_policies(plan.site_for(seeds[0]), models)
    return plan.model_copy(update={"policies": tuple(dict.fromkeys((*_ALWAYS, *chosen)))})


def paper(uniform: Scenario, policies: Sequence[str], models: Path | None, seeds: Sequence[int]) -> Plan:
    epochs = uniform.epochs if "epochs" in uniform.model_fields_set else PAPER_SNAPSHOTS
    scenario = make_scenario("uniform", {"epochs": epochs})
    if uniform.model_dump(exclude={"epochs"}) != scenario.model_dump(exclude={"epochs"}):
        raise InputError("with --preset paper, only `epochs`, the number of snapshots, can be set", "--set")
    return _plan(
        preset="paper",
        site=reference_site().with_settings(pchac={"search": "paper"}),
        scenario_name="uniform",
        scenario=scenario,
        policies=tuple(dict.fromkeys(policies)),
        models=models,
        seeds=seeds,
    )


def repeated(path: Path, policies: Sequence[str], rsrp_map: Path | None = None) -> Plan:
    """A settings file may come from anyone, so code that it names runs only if the user names it too.

    `rsrp_map` is where the plan's map is now, if it has moved.
    """
    plan = read_plan(path)
    check_size(plan.site)
    show_notes(plan.site.notes)
    if unconfirmed := [spec for spec in plan.own_code if spec not in policies]:
        raise InputError(
            f"{path} runs the code {quoted(unconfirmed[0])}; if you trust it, name it with --policy too"
        )
    if plan.release != RELEASE:
        show_notes([f"{path} comes from release {quoted(plan.release)}, so the numbers may differ."])
    plan = _with_map(plan, rsrp_map)
    joined = tuple(dict.fromkeys((*plan.policies, *policies)))
    return plan.model_copy(update={"policies": joined, "release": RELEASE})


def _with_map(plan: Plan, moved_to: Path | None) -> Plan:
    if plan.rsrp_map is None:
        if moved_to:
            raise InputError("the settings to repeat have no map; leave it out", "--rsrp-map")
        return plan
    found = plan.rsrp_map.model_copy(update={"path": (moved_to or plan.rsrp_map.path).absolute()})
    if not found.path.exists():
        raise InputError(
            f"the RSRP map {found.path} is missing; give the place where it is now", "--rsrp-map"
        )
    found.read(plan.site)  # fail before any work
    return plan.model_copy(update={"rsrp_map": found})


def _plan(**fields: Any) -> Plan:
    try:
        return Plan.model_validate(fields)
    except ValidationError as error:
        raise from_validation(error, Plan) from None
