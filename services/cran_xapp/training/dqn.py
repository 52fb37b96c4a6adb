"""DQN (the paper's section 5.2): epsilon-greedy, prioritized replay and a dueling head.

With a discount of 0 the target of equation 9 is the reward itself, so there is no target network.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from cran_xapp.training.networks import Heads, mlp
from cran_xapp.training.replay import PrioritizedReplay
from cran_xapp.training.task import Budget, Learner, Task, fade


@dataclass(frozen=True)
class Settings(Budget):
    steps: int = 10_000
    batch: int = 512
    capacity: int = 100_000
    alpha: float = 0.6
    beta: tuple[float, float] = (0.4, 1.0)
    epsilon: tuple[float, float] = (1.0, 0.05)


PAPER = Settings(
    steps=240, envs=1, batch=32, capacity=2000, learning_rate=1e-3, final_learning_rate=1e-3, factored=False
)


class DuelingNetwork(nn.Module):
    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__()
        self.heads = Heads(task, settings)
        layers = mlp(task.high, settings.width, self.heads.width)
        self.trunk, self.advantage, self.value = layers[:-1], layers[-1], nn.Linear(settings.width, 1)

    def q(self, observation: Tensor, picks: Tensor) -> Tensor:
        hidden = self.trunk(observation)
        value: Tensor = self.value(hidden)[:, 0]
        return value + self.heads.total(self.heads.centred(self.advantage(hidden)), picks)

    def advantages(self, observation: Tensor) -> Tensor:
        """They rank actions as Q does."""
        scores: Tensor = self.advantage(self.trunk(observation))
        return scores

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads.forward(self.advantages(observation))


def train(task: Task, settings: Settings) -> DuelingNetwork:
    network = DuelingNetwork(task, settings)
    heads, learner = network.heads, Learner(network, settings)
    replay = PrioritizedReplay(settings.capacity, settings.alpha)
    for step in range(settings.steps):
        progress, observation = step / settings.steps, task.observation
        with torch.no_grad():
            greedy = heads.best(network.advantages(observation))
        picks = heads.explore(greedy, fade(*settings.epsilon, 2 * progress))
        replay.add(observation, picks, task.act(heads.actions(picks)).reward)

        rows, importance = replay.draw(settings.batch, fade(*settings.beta, 2 * progress))
        observation, picks, reward = replay[rows]
        q = network.q(observation, picks)
        learner.descend((importance * functional.mse_loss(q, reward, reduction="none")).mean(), progress)
        replay.update(rows, q - reward)
    return network
