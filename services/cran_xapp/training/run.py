"""Trains one algorithm for one site."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

from cran_xapp.control.policies.contract import Contract
from cran_xapp.control.policies.features import FeatureSet
from cran_xapp.control.policies.learned import LearnedPolicy
from cran_xapp.ran.model import Singles
from cran_xapp.ran.site import Site
from cran_xapp.training import ddpg, dqn, morl, ppo
from cran_xapp.training.env import CranVectorEnv
from cran_xapp.training.task import Budget, EnvTask

TRAINERS: dict[str, Any] = {"dqn": dqn, "ppo": ppo, "ddpg": ddpg, "morl": morl}
# A crowd's links grow with the square of the site, so a large site gets fewer environments, then steps.
RU_PAIRS_PER_STEP = 30_000
MIN_ENVS = 2


@dataclass(frozen=True)
class Trained:
    network: torch.nn.Module
    contract: Contract
    training: dict[str, Any]  # how it was made, for the file's metadata

    def policy(self) -> LearnedPolicy:
        """Decides as the exported file would, without the seconds that an export takes."""
        return LearnedPolicy(self.contract, lambda observations: self.outputs(observations)[0])

    def outputs(self, observations: Singles) -> list[Singles]:
        with torch.no_grad():
            return [output.numpy() for output in self.network(torch.tensor(observations))]


def settings_for(
    algorithm: str, site: Site, preset: FeatureSet = "default", steps: int | None = None
) -> Budget:
    settings: Budget = TRAINERS[algorithm].PAPER
    if preset != "paper":
        settings = TRAINERS[algorithm].Settings()
        affordable = RU_PAIRS_PER_STEP / len(site.rus) ** 2
        envs = min(max(int(affordable), MIN_ENVS), settings.envs)
        settings = replace(settings, envs=envs, steps=round(settings.steps * min(affordable / envs, 1)))
    return replace(settings, steps=steps or settings.steps)


def train(
    algorithm: str,
    site: Site,
    seed: int = 0,
    preset: FeatureSet = "default",
    settings: Budget | None = None,
    users: tuple[int, int] | None = None,
    on_step: Callable[[float], None] = lambda mean_score: None,
) -> Trained:
    """The same arguments give the same network. `users` is the fewest and the most in a crowd."""
    settings = settings or settings_for(algorithm, site, preset)
    env = CranVectorEnv(settings.envs, site, preset, algorithm == "morl", users)
    threads = torch.get_num_threads()
    # Networks this small run no faster on more threads, and one thread sums in a repeatable order.
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            network = TRAINERS[algorithm].train(EnvTask(env, seed, on_step), settings)
    finally:
        torch.set_num_threads(threads)
    training = {"algorithm": algorithm, "preset": preset, "seed": seed, "steps": settings.steps}
    return Trained(network.eval(), env.contract, training)
