"""MORL (the paper's section 5.5): one network for every preference, trained on Dirichlet-sampled ones.

It predicts each objective, and the SLA penalty, for each action. Equation 11 turns those into a score for
the weights that end the observation.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cran_xapp.training.networks import Heads, mlp
from cran_xapp.training.replay import Replay
from cran_xapp.training.task import Budget, Learner, Task, fade

OBJECTIVES = 4


@dataclass(frozen=True)
class Settings(Budget):
    steps: int = 10_000
    batch: int = 512
    capacity: int = 100_000
    epsilon: tuple[float, float] = (1.0, 0.05)


# The paper gives MORL no budget, so it has DQN's.
PAPER = Settings(
    steps=240, envs=1, batch=32, capacity=2000, learning_rate=1e-3, final_learning_rate=1e-3, factored=False
)


class VectorQNetwork(nn.Module):
    to_weights: Tensor
    penalty_weight: Tensor

    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__()
        self.heads = Heads(task, settings)
        layers = mlp(task.high, settings.width, (OBJECTIVES + 1) * self.heads.width)
        self.trunk, self.advantage = layers[:-1], layers[-1]
        self.value = nn.Linear(settings.width, OBJECTIVES + 1)
        last_features = torch.eye(len(task.high))[-OBJECTIVES:]
        self.register_buffer("to_weights", torch.cat([last_features, torch.zeros(1, len(task.high))]))
        self.register_buffer("penalty_weight", torch.eye(OBJECTIVES + 1)[-1].clone())

    def weights(self, observation: Tensor) -> Tensor:
        """The preference, and a 1 for the penalty."""
        return nn.functional.linear(observation, self.to_weights, self.penalty_weight)

    def q(self, observation: Tensor, picks: Tensor) -> Tensor:
        """Shape (batch, objectives + 1)."""
        hidden = self.trunk(observation)
        value: Tensor = self.value(hidden)
        return value + self.heads.total(self._advantages(hidden), picks)

    def scores(self, observation: Tensor) -> Tensor:
        return (self.weights(observation)[:, None] @ self._advantages(self.trunk(observation)))[:, 0]

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads.forward(self.scores(observation))

    def _advantages(self, hidden: Tensor) -> Tensor:
        flat: Tensor = self.advantage(hidden)
        return flat.reshape(-1, OBJECTIVES + 1, self.heads.width)


def train(task: Task, settings: Settings) -> VectorQNetwork:
    network, replay = VectorQNetwork(task, settings), Replay(settings.capacity)
    heads, learner = network.heads, Learner(network, settings)
    for step in range(settings.steps):
        progress, observation = step / settings.steps, task.observation
        with torch.no_grad():
            picks = heads.explore(
                heads.best(network.scores(observation)), fade(*settings.epsilon, 2 * progress)
            )
        replay.add(observation, picks, task.act(heads.actions(picks)).parts)

        observation, picks, parts = replay.sample(settings.batch)
        errors = network.q(observation, picks) - parts
        # An objective's error matters as much as the preference weighs it.
        learner.descend((network.weights(observation) * errors.square()).sum(-1).mean(), progress)
    return network
