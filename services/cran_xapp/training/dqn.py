"""DQN (the paper's section 5.2): epsilon-greedy, prioritized replay, a dueling head and double Q-learning."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cran_xapp.training.networks import Heads, mlp
from cran_xapp.training.replay import PrioritizedReplay
from cran_xapp.training.task import Budget, Feedback, Learner, Task, Trailing, fade, precision


@dataclass(frozen=True)
class Settings(Budget):
    updates: int = 12  # for each step
    batch: int = 512
    capacity: int = 400_000
    alpha: float = 0.6
    beta: tuple[float, float] = (0.4, 1.0)
    epsilon: tuple[float, float] = (0.5, 0.06)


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
    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__()
        self.heads = Heads(task, settings)
        layers = mlp(task.high, settings.width, self.heads.width)
        self.trunk, self.advantage, self.value = layers[:-1], layers[-1], nn.Linear(settings.width, 1)

    def q(self, observation: Tensor, picks: Tensor) -> Tensor:
        hidden = self.trunk(observation)
        value: Tensor = self.value(hidden)[:, 0]
        return value + self.heads.total(self.heads.centred(self.advantage(hidden)), picks)

    def scores(self, observation: Tensor) -> Tensor:
        """They rank actions as Q does."""
        advantages: Tensor = self.advantage(self.trunk(observation))
        return advantages


class Agent:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self._settings = network, settings
        self._learner, self._target = Learner(self.network, settings), Trailing(self.network)
        self._replay = PrioritizedReplay(settings.capacity, settings.alpha)

    @torch.no_grad()
    def act(self, observation: Tensor, progress: float) -> Tensor:
        heads, epsilon = self.network.heads, fade(*self._settings.epsilon, 2 * progress)
        picks = heads.explore(heads.best(self.network.scores(observation)), epsilon)
        self._taken = observation, picks
        return heads.actions(picks)

    def learn(self, feedback: Feedback, progress: float) -> None:
        network, settings, replay = self.network, self._settings, self._replay
        replay.add(*self._taken, feedback.reward, feedback.after)
        for rows, importance in replay.draw(
            settings.updates, settings.batch, fade(*settings.beta, 2 * progress)
        ):
            observation, picks, reward, after = replay[rows]
            with torch.no_grad():  # equation 9
                best = network.heads.best(network.scores(after))
                target = reward + settings.gamma * self._target.network.q(after, best)
            q = network.q(observation, picks)
            errors = (q - target) * precision(q, settings).sqrt()
            self._learner.descend((importance * errors.square()).mean(), progress)
            replay.update(rows, errors)
        self._target.follow()
