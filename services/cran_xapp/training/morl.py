"""MORL (the paper's section 5.5): one network for every preference, trained on Dirichlet-sampled ones.

It is Q-learning with a value for each objective, and for the SLA penalty. Equation 11 turns those into a
score for the weights that end the observation.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cran_xapp.training.networks import Heads, mlp
from cran_xapp.training.replay import Replay
from cran_xapp.training.task import Budget, Feedback, Learner, Task, Trailing, fade, precision

OBJECTIVES = 4


@dataclass(frozen=True)
class Settings(Budget):
    updates: int = 12  # for each step
    batch: int = 512
    capacity: int = 400_000
    epsilon: tuple[float, float] = (0.5, 0.06)


# The paper gives MORL no budget, so it has DQN's.
PAPER = Settings(
    steps=240,
    gamma=0,
    weight_decay=0,
    focus=0,
    updates=1,
    batch=32,
    capacity=2000,
    learning_rate=1e-3,
    final_learning_rate=1e-3,
    epsilon=(1.0, 0.05),
    factored=False,
)


class Network(nn.Module):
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

    def _advantages(self, hidden: Tensor) -> Tensor:
        flat: Tensor = self.advantage(hidden)
        return flat.reshape(-1, OBJECTIVES + 1, self.heads.width)


class Agent:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self._settings = network, settings
        self._learner, self._target = Learner(self.network, settings), Trailing(self.network)
        self._replay = Replay(settings.capacity)

    @torch.no_grad()
    def act(self, observation: Tensor, progress: float) -> Tensor:
        heads, epsilon = self.network.heads, fade(*self._settings.epsilon, 2 * progress)
        picks = heads.explore(heads.best(self.network.scores(observation)), epsilon)
        self._taken = observation, picks
        return heads.actions(picks)

    def learn(self, feedback: Feedback, progress: float) -> None:
        network, settings = self.network, self._settings
        self._replay.add(*self._taken, feedback.parts, feedback.after)
        for _ in range(settings.updates):
            observation, picks, parts, after = self._replay.sample(settings.batch)
            with torch.no_grad():
                best = network.heads.best(network.scores(after))
                target = parts + settings.gamma * self._target.network.q(after, best)
            q, weights = network.q(observation, picks), network.weights(observation)
            # An objective's error matters as much as the preference weighs it.
            errors = (weights * (q - target).square()).sum(-1)
            self._learner.descend((precision((weights * q).sum(-1), settings) * errors).mean(), progress)
        self._target.follow()
