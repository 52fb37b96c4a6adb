"""What a policy is, and the two simple ones."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from cran_xapp.control.situation import Situation
from cran_xapp.errors import CranError
from cran_xapp.ran.site import Config


class Policy(Protocol):
    def propose(self, situation: Situation) -> Config:
        """One configuration for the coming epoch. The guard may still change it."""


@runtime_checkable
class BatchPolicy(Policy, Protocol):
    def propose_many(self, situations: Sequence[Situation]) -> list["Config | ProposalError"]:
        """As `propose` for each, only faster."""


class ProposalError(CranError):
    """A policy has no usable proposal, so PCHAC decides in its place."""


def least_loaded(situation: Situation) -> list[int]:
    """The RUs that could sleep: those that do already, then from the lowest load up. Ties go by id."""
    load, asleep = situation.ru_load, situation.current.asleep
    excluded = situation.unavailable | situation.unmeasured
    keys = [-1.0 if ru in asleep else value or 0.0 for ru, value in enumerate(load)]
    rus = (
        [ru for ru in situation.site.id_order if ru not in excluded] if excluded else situation.site.id_order
    )
    return sorted(rus, key=keys.__getitem__)


class Baseline:
    """What the site runs with no controller."""

    def propose(self, situation: Situation) -> Config:
        return situation.site.baseline_config


class Threshold:
    """The usual rule of thumb: one RU an epoch wakes beside a busy one, or sleeps when all are quiet."""

    WAKE_ABOVE = 0.5
    QUIET_BELOW = 0.35
    SLEEP_BELOW = 0.15
    MIN_AWAKE = 2

    def propose(self, situation: Situation) -> Config:
        site, asleep = situation.site, situation.current.asleep - situation.unavailable
        awake = [ru for ru in least_loaded(situation) if ru not in asleep]
        load = {ru: situation.ru_load[ru] or 0.0 for ru in awake}
        busiest = max(awake, key=load.__getitem__, default=None)
        if busiest is not None and load[busiest] > self.WAKE_ABOVE and asleep:
            distance_m = ((site.positions_m - site.positions_m[busiest]) ** 2).sum(axis=1)
            asleep -= {min((ru for ru in site.id_order if ru in asleep), key=lambda ru: distance_m[ru])}
        elif busiest is not None and load[busiest] < self.QUIET_BELOW and len(awake) > self.MIN_AWAKE:
            asleep |= set(
                [ru for ru in awake if load[ru] < self.SLEEP_BELOW and ru not in site.always_on][:1]
            )
        return Config("7.2", 0.8, 0.6, asleep)
