"""What an operator's standing policies ask of one site, in the controller's own terms."""

from dataclasses import dataclass

from cran_xapp.ran.settings import Sla, Weights


@dataclass(frozen=True, slots=True)
class SleepGate:
    """An RU may go to sleep only while its loads are at or below these. Uplink counts where measured."""

    ru: int
    dl_load: float | None
    ul_load: float | None


@dataclass(frozen=True, slots=True)
class EnergyTarget:
    policy_id: str
    saving: float  # a share of the baseline's power under the same traffic
    rus: frozenset[int] | None = None  # the cells whose power it is about; None for the whole site's


@dataclass(frozen=True, slots=True)
class Intent:
    policy_ids: tuple[str, ...] = ()
    keep_awake: frozenset[int] = frozenset()
    prefer_awake: tuple[int, ...] = ()  # kept awake unless an energy target needs them; the first yields last
    gates: tuple[SleepGate, ...] = ()
    energy_targets: tuple[EnergyTarget, ...] = ()
    sla: Sla | None = None
    weights: Weights | None = None


NO_INTENT = Intent()
