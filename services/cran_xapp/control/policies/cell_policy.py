"""A learned policy for any site: one network judges every cell, and another sets the knobs."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from cran_xapp.control.policies import ProposalError
from cran_xapp.control.policies.cell_features import Plan
from cran_xapp.control.policies.contract import CellContract
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Singles
from cran_xapp.ran.site import Config, Site

# From the rows of cells and of sites, to each cell's urge to sleep and each site's scores for the knobs'
# levels. It may raise `ProposalError`.
Infer = Callable[[Singles, Singles], Sequence[Singles]]
# A cell that still waits for its turn after this many rounds is asked again in the next decision.
MAX_ROUNDS = 8


class CellPolicy:
    def __init__(self, contract: CellContract, site: Site, infer: Infer) -> None:
        self.contract, self._infer, self.takes_weights = contract, infer, contract.preferences
        self._knobs = lru_cache(maxsize=None)(lambda picks: contract.levels.within(site.limits, picks))
        self._heads = [slice(start, end) for start, end in contract.levels.spans()]

    def propose(self, situation: Situation) -> Config:
        plan = Plan(situation, self.takes_weights)
        for _ in range(MAX_ROUNDS):
            cells, site = plan.observe()
            urge, scores = self._run(cells, site[None])
            if not plan.take_turns(urge):
                break
        return self._config(plan, scores[0])

    def propose_many(self, situations: Sequence[Situation]) -> list[Config | ProposalError]:
        plans = [Plan(situation, self.takes_weights) for situation in situations]
        waiting, knob_scores = list(range(len(plans))), dict[int, Singles]()
        for _ in range(MAX_ROUNDS):
            if waiting:
                cells, sites = zip(*(plans[at].observe() for at in waiting), strict=True)
                try:
                    urges, scores = self._run(np.concatenate(cells), np.array(sites))
                except ProposalError as error:
                    return [error] * len(plans)
                knob_scores |= zip(waiting, scores, strict=True)
                by_plan = zip(waiting, urges.reshape(len(waiting), -1), strict=True)
                waiting = [at for at, urge in by_plan if plans[at].take_turns(urge)]
        return [self._config(plan, knob_scores[at]) for at, plan in enumerate(plans)]

    def _run(self, cells: Singles, sites: Singles) -> tuple[Singles, Singles]:
        urge, scores = self._infer(cells, sites)
        if urge.shape != (len(cells),) or scores.shape != (len(sites), self._heads[-1].stop):
            raise ProposalError(f"returned shapes {urge.shape} and {scores.shape} for {len(cells)} cells")
        # Any NaN spreads to the maximum.
        if (top := urge.max()) != top or (top := scores.max()) != top:
            raise ProposalError("returned NaN")
        return urge, scores

    def _config(self, plan: Plan, scores: Singles) -> Config:
        return Config(*self._knobs(tuple(int(scores[head].argmax()) for head in self._heads)), plan.close())
