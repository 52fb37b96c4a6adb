"""What a policy is. PCHAC, the rules and the ONNX models all meet this one protocol."""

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


def takes_weights(policy: Policy) -> bool:
    """A policy that follows `situation.weights` says so with an attribute of this name."""
    return getattr(policy, "takes_weights", False)


def least_loaded(situation: Situation) -> list[int]:
    """The RUs that could sleep: those that do already, then from the lowest load up. Ties go by id."""
    load, asleep = situation.ru_load, situation.current.asleep
    excluded = situation.unavailable | situation.unmeasured
    keys = [-1.0 if ru in asleep else value or 0.0 for ru, value in enumerate(load)]
    rus = (
        [ru for ru in situation.site.id_order if ru not in excluded] if excluded else situation.site.id_order
    )
    return sorted(rus, key=keys.__getitem__)
