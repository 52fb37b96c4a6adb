"""PCHAC, MORL and DDPG as the paper has them: they query the simulator, with the true users."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cran_sim_agent.evaluation.actions import Constant, radios
from cran_xapp.control.pareto import non_dominated
from cran_xapp.control.policies import Policy
from cran_xapp.control.situation import Situation
from cran_xapp.ran.links import Links
from cran_xapp.ran.network import Network
from cran_xapp.ran.site import Config
from cran_xapp.sim.survey import Survey, survey

MORL_PREFERENCES = 64  # the paper gives no number


class Simulator:
    """Whoever runs the evaluation sets `links` to the users of the snapshot at hand."""

    links: Links

    def __init__(self, network: Network) -> None:
        self._network = network

    def ask(self, configs: Sequence[Config], mec_fractions: Sequence[float]) -> Survey:
        return survey(self._network, self.links, configs, mec_fractions)

    def whole_grid(self, situation: Situation) -> Survey:
        return self.ask(radios(situation), situation.site.limits.mec_fractions)


@dataclass
class PublishedPchac:
    """Equations 12 to 14 over the whole grid. An action that meets the SLA beats any that does not."""

    simulator: Simulator

    def propose(self, situation: Situation) -> Config:
        priced = self.simulator.whole_grid(situation)
        best = np.lexsort((-priced.score, ~priced.sla_met))[0]
        return Constant(int(best)).propose(situation)


@dataclass
class PublishedMorl:
    """Equation 11: each Dirichlet preference puts its best action in a Pareto archive.

    The site's weights then choose from the archive, with no SLA penalty.
    """

    simulator: Simulator
    rng: np.random.Generator

    def propose(self, situation: Situation) -> Config:
        objectives = self.simulator.whole_grid(situation).objectives
        preferences = self.rng.dirichlet(np.ones(objectives.shape[1]), MORL_PREFERENCES)
        winners = np.unique((objectives @ preferences.T).argmax(axis=0))
        archive = winners[non_dominated(objectives[winners])]
        best = archive[(objectives[archive] @ situation.weights.shares()).argmax()]
        return Constant(int(best)).propose(situation)


@dataclass
class PublishedDdpg:
    """The actor sets TDD and offload. The simulator, not the critic, picks the split and the sleep count."""

    simulator: Simulator
    actor: Policy

    def propose(self, situation: Situation) -> Config:
        _, tdd_dl, mec_fraction, _ = self.actor.propose(situation)
        configs = [
            config._replace(mec_fraction=mec_fraction)
            for config in radios(situation)
            if config.tdd_dl == tdd_dl
        ]
        return configs[int(self.simulator.ask(configs, [mec_fraction]).score.argmax())]
