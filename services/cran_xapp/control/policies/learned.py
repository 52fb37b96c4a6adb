"""A learned policy: from situations, through a network, to configurations."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cran_xapp.control.policies import ProposalError, least_loaded
from cran_xapp.control.policies.contract import Contract
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Singles
from cran_xapp.ran.site import Config

# From observations to one action for each, or to a score for each action. It may raise `ProposalError`.
Infer = Callable[[Singles], NDArray[Any]]


class LearnedPolicy:
    def __init__(self, contract: Contract, infer: Infer) -> None:
        self.contract, self._infer = contract, infer
        self.takes_weights = contract.encoder.preferences
        self._encode, self._grid = contract.encoder.encode, contract.grid
        self._fixed_config = lru_cache(maxsize=4096)(self._decode) if self._grid.sleep_sets else None

    def propose(self, situation: Situation) -> Config:
        action = self._actions((situation,)).item()
        return self._fixed_config(action) if self._fixed_config else self._decode(action, situation)

    def propose_many(self, situations: Sequence[Situation]) -> list[Config | ProposalError]:
        try:
            actions = self._actions(situations).ravel().tolist()
        except ProposalError as error:
            return [error] * len(situations)
        proposals: list[Config | ProposalError] = []
        fixed = self._fixed_config
        for action, situation in zip(actions, situations, strict=True):
            try:
                proposals.append(fixed(action) if fixed else self._decode(action, situation))
            except ProposalError as error:
                proposals.append(error)
        return proposals

    def _actions(self, situations: Sequence[Situation]) -> NDArray[Any]:
        output, count = self._infer(self._encode(situations)), len(situations)
        if output.shape == (count, self._grid.size):
            # Minus infinity masks an action. Any NaN spreads to the maximum.
            return np.where(np.isfinite(output.max(axis=1)), output.argmax(axis=1), np.nan)
        if output.size != count:
            raise ProposalError(
                f"returned shape {output.shape} for a batch of {count}, "
                f"which is neither one action nor {self._grid.size} scores for each"
            )
        return output

    def _decode(self, action: float, situation: Situation | None = None) -> Config:
        if action != action:
            raise ProposalError("returned NaN")
        if not 0 <= action < self._grid.size or action != int(action):
            raise ProposalError(
                f"returned the forbidden action {action:g} (allowed: 0 to {self._grid.size - 1})"
            )
        return self._grid.config(int(action), least_loaded(situation) if situation else ())
