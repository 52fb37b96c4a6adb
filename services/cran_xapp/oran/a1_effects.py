"""From A1 policies to one `Intent` for each site. Where policies overlap, the stricter holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from cran_xapp.control.intent import EnergyTarget, Intent, SleepGate
from cran_xapp.oran.a1_types import (
    A1Policy,
    CellId,
    EnergyResource,
    EnergySaving,
    EnforceReason,
    Scope,
    SiteScope,
    SlaTarget,
)
from cran_xapp.ran.settings import Sla, Weights
from cran_xapp.ran.site import Plmn, Site

Place = tuple[str, int]  # a site's name, and an RU's position in it
# Each SLA objective, and its setting in a site file.
_SLA_SETTINGS = {
    "p95LatencyMs": "p95_latency_ms",
    "fronthaulUsdRuH": "fronthaul_usd_ru_h",
    "servedFraction": "served_fraction",
}


class Obstacle(NamedTuple):
    """Why a policy is not enforced in full."""

    reason: EnforceReason
    detail: str


UNKNOWN_SCOPE = Obstacle(
    "SCOPE_NOT_APPLICABLE",
    "It names a cell, area or site that no site file has; check plmn, nci, eci and tac.",
)
PART_OF_SITE = Obstacle(
    "SCOPE_NOT_APPLICABLE", "An SLA and weights hold for whole sites; put all of a site's cells in scope."
)
UNREADABLE = Obstacle(
    "OTHER_REASON", "A stored policy cannot be read, so no cell sleeps until it is put again or deleted."
)
NO_PERIOD = Obstacle("STATEMENT_NOT_APPLICABLE", "targetPeeEnergy names no period; use esPercentage.")


@dataclass(slots=True)
class Demand:
    """What one policy asks of one site."""

    keep_awake: set[int] = field(default_factory=set)
    prefer_awake: list[tuple[int, int]] = field(default_factory=list)  # the rank in its list, and the RU
    gates: list[SleepGate] = field(default_factory=list)
    saving: float | None = None
    saving_rus: frozenset[int] | None = None  # as `EnergyTarget.rus`
    sla: dict[str, float] = field(default_factory=dict)
    weights: Weights | None = None


@dataclass(slots=True)
class Effect:
    demands: defaultdict[str, Demand] = field(default_factory=lambda: defaultdict(Demand))  # by site
    obstacle: Obstacle | None = None

    def hinder(self, obstacle: Obstacle) -> None:
        self.obstacle = self.obstacle or obstacle

    def protected(self) -> set[Place]:
        return {(site, ru) for site, demand in self.demands.items() for ru in demand.keep_awake}


class Atlas:
    """Finds the RUs that a policy names."""

    def __init__(self, sites: Sequence[Site]) -> None:
        self._n_rus = {site.name: len(site.rus) for site in sites}
        self._places: defaultdict[object, list[Place]] = defaultdict(list)
        for site in sites:
            for at, ru in enumerate(site.rus):
                keys: list[object] = [site.name]
                if ru.nci is not None:
                    keys.append((site.plmn, ru.nci, None))
                if ru.eci is not None:
                    keys.append((site.plmn, None, ru.eci))
                if tac := ru.tac or site.tac:
                    keys.append(_area(site.plmn, tac))
                for key in keys:
                    self._places[key].append((site.name, at))

    def effect(self, policy: A1Policy) -> Effect:
        """A policy does all that it can, so a cell stays protected though its neighbour is misspelt."""
        effect = Effect()
        scope = set(self._find(_scope_keys(policy.scope), effect))
        if not scope:
            return effect
        if isinstance(policy, SlaTarget):
            stated = policy.slaObjectives.model_dump(exclude_none=True) if policy.slaObjectives else {}
            for demand in self._whole_sites(scope, effect):
                demand.sla = {_SLA_SETTINGS[key]: value for key, value in stated.items()}
                demand.weights = policy.weights
        else:
            self._save_energy(policy, scope, effect)
        return effect

    def unreadable(self) -> Effect:
        """Of a policy whose text is lost: it may have protected any cell."""
        effect = Effect(obstacle=UNREADABLE)
        for site, n_rus in self._n_rus.items():
            effect.demands[site].keep_awake.update(range(n_rus))
        return effect

    def _save_energy(self, policy: EnergySaving, scope: set[Place], effect: Effect) -> None:
        resources = policy.esResources or []
        for resource in resources:
            self._protect(resource, effect)
        dl_percent = _lowest(each.dlPrbUsage for each in resources)
        ul_percent = _lowest(each.ulPrbUsage for each in resources)
        if dl_percent is not None or ul_percent is not None:
            limits = [None if percent is None else percent / 100 for percent in (dl_percent, ul_percent)]
            for site, ru in scope:
                effect.demands[site].gates.append(SleepGate(ru, *limits))
        if policy.esObjectives is None:
            return
        if policy.esObjectives.esPercentage is None:
            effect.hinder(NO_PERIOD)
            return
        for site, places in groupby(sorted(scope), key=itemgetter(0)):
            demand, rus = effect.demands[site], frozenset(ru for _, ru in places)
            demand.saving = policy.esObjectives.esPercentage / 100
            demand.saving_rus = rus if len(rus) < self._n_rus[site] else None

    def _protect(self, resource: EnergyResource, effect: Effect) -> None:
        # Sleep is the only knob that touches a cell's coverage, so both pairs ask the same.
        for cells, preference in (
            (resource.operationalCells, resource.operationalPreference),
            (resource.coverageCells, resource.coveragePreference),
        ):
            for rank, (site, ru) in enumerate(self._find(map(_cell, cells or ()), effect)):
                if preference == "FORBID":
                    effect.demands[site].keep_awake.add(ru)
                else:
                    effect.demands[site].prefer_awake.append((rank, ru))

    def _find(self, keys: Iterable[object], effect: Effect) -> list[Place]:
        found = [self._places.get(key, []) for key in dict.fromkeys(keys)]
        if not all(found):
            effect.hinder(UNKNOWN_SCOPE)
        return [place for places in found for place in places]

    def _whole_sites(self, scope: set[Place], effect: Effect) -> list[Demand]:
        touched = {site for site, _ in scope}
        whole = [site for site in sorted(touched) if scope.issuperset(self._places[site])]
        if len(whole) < len(touched):
            effect.hinder(PART_OF_SITE)
        return [effect.demands[site] for site in whole]


def _cell(cell: CellId) -> object:
    return cell.plmnId, cell.cId.ncI, cell.cId.ecI


def _area(plmn: Plmn | None, tac: str) -> object:
    return plmn, "tac", int(tac, 16)


def _scope_keys(scope: Scope) -> list[object]:
    if isinstance(scope, SiteScope) and scope.site:
        return [scope.site]
    if scope.taIList:
        return [_area(area.plmnId, area.tac) for area in scope.taIList]
    return [_cell(scope.cellId)] if scope.cellId else [_cell(cell) for cell in scope.cellIdList or ()]


def _lowest(values: Iterable[float | None]) -> float | None:
    return min((value for value in values if value is not None), default=None)


def merge(site: Site, demands: Sequence[tuple[str, Demand]]) -> Intent:
    """`demands` come with their policy ids, in order. Weights have no stricter, so the first hold."""
    asked = [demand for _, demand in demands]
    keep_awake = frozenset(ru for demand in asked for ru in demand.keep_awake)
    ranked = sorted(pair for demand in asked for pair in demand.prefer_awake)
    gates: defaultdict[int, list[SleepGate]] = defaultdict(list)
    for demand in asked:
        for gate in demand.gates:
            gates[gate.ru].append(gate)
    targets: dict[frozenset[int] | None, EnergyTarget] = {}
    for policy_id, demand in demands:
        rus = demand.saving_rus
        if demand.saving and (rus not in targets or demand.saving > targets[rus].saving):
            targets[rus] = EnergyTarget(policy_id, demand.saving, rus)
    return Intent(
        policy_ids=tuple(dict.fromkeys(policy_id for policy_id, _ in demands)),
        keep_awake=keep_awake,
        prefer_awake=tuple(dict.fromkeys(ru for _, ru in ranked if ru not in keep_awake)),
        gates=tuple(
            SleepGate(ru, _lowest(gate.dl_load for gate in each), _lowest(gate.ul_load for gate in each))
            for ru, each in sorted(gates.items())
        ),
        energy_targets=tuple(targets.values()),
        sla=strictest_sla(site, asked),
        weights=next((demand.weights for demand in asked if demand.weights), None),
    )


def strictest_sla(site: Site, demands: Sequence[Demand]) -> Sla | None:
    settings: dict[str, float] = {}
    for demand in demands:
        for key, value in demand.sla.items():
            stricter = max if key == "served_fraction" else min
            settings[key] = stricter(value, settings.get(key, value))
    return site.sla.model_copy(update=settings) if settings else None
