"""Hybrid DDPG (the paper's section 5.4): an actor for the branches that have an order, and a critic that
also ranks those that have none.

The actor's outputs run from -1 to 1 and are snapped to the nearest level: of TDD and offload, or of wake and
sleep. Only levels are ever tried, so the critic is linear between them, and the actor follows that slope.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from cran_xapp.training.networks import Heads, mlp
from cran_xapp.training.replay import Replay
from cran_xapp.training.task import Budget, Feedback, Learner, Task, Trailing, fade, precision


@dataclass(frozen=True)
class Settings(Budget):
    updates: int = 12  # for each step
    batch: int = 512
    capacity: int = 400_000
    noise: tuple[float, float] = (1.0, 0.3)  # the deviation added before the actor's tanh
    epsilon: tuple[float, float] = (0.5, 0.06)  # the chance of any pick instead
    actor_pace: float = 0.5  # its share of the critic's learning rate
    saturation_cost: float = 0.01  # an actor deep in its tanh neither explores nor learns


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
    actor_pace=1.0,
    noise=(0.3, 0.05),
    epsilon=(1.0, 0.05),
    saturation_cost=0.0,
)


class Network(nn.Module):
    place: Tensor  # (levels,): where each level of each ordered branch lies, from -1 to 1
    branch: Tensor  # (levels, ordered branches): 1 at its own

    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__()
        self.heads, self._n_choices = Heads(task, replace(settings, factored=True)), sum(task.choices)
        self.actor = mlp(task.high, settings.width, len(task.levels))
        self.critic = mlp(task.high, settings.width, 1 + self.heads.width)
        places = [2 * (at - own[0]) / (own[-1] - own[0] or 1) - 1 for own in task.levels for at in own]
        branches = [branch for branch, own in enumerate(task.levels) for _ in own]
        self.register_buffer("place", torch.tensor(places))
        self.register_buffer("branch", functional.one_hot(torch.tensor(branches)).float())

    def scores(self, observation: Tensor, noise: Tensor | None = None) -> Tensor:
        """The critic's for the choices. A level scores by its nearness to the actor's output."""
        raw = self.actor(observation)
        proposal = (raw if noise is None else raw + noise).tanh()
        nearness = functional.linear(proposal, 2 * self.place[:, None] * self.branch, -self.place.square())
        if not self._n_choices:
            return nearness
        return torch.cat([self.critic(observation)[:, 1 : 1 + self._n_choices], nearness], -1)

    def q(self, observation: Tensor, picks: Tensor) -> Tensor:
        """The critic's first output is shared by all actions."""
        outputs: Tensor = self.critic(observation)
        return outputs[:, 0] + self.heads.total(self.heads.centred(outputs[:, 1:]), picks)

    def rise(self, observation: Tensor, proposal: Tensor) -> Tensor:
        """The critic's value at the actor's outputs, above that at the lowest levels."""
        with torch.no_grad():
            steps = self.critic(observation)[:, 1 + self._n_choices :].diff()
        within_branch = (self.branch[1:] * self.branch[:-1]).sum(-1)
        way = (functional.linear(proposal, self.branch[1:]) - self.place[:-1]) / self.place.diff().clamp(
            min=1e-6
        )
        rise: Tensor = (within_branch * steps * way.clamp(0, 1)).sum(-1)
        return rise


class Agent:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self._settings = network, settings
        self._critic = Learner(self.network.critic, settings)
        self._actor = Learner(self.network.actor, settings, settings.actor_pace)
        self._target, self._replay = Trailing(self.network), Replay(settings.capacity)

    @torch.no_grad()
    def act(self, observation: Tensor, progress: float) -> Tensor:
        network, settings = self.network, self._settings
        noise = fade(*settings.noise, progress) * torch.randn(len(observation), network.branch.shape[1])
        picks = network.heads.best(network.scores(observation, noise))
        picks = network.heads.explore(picks, fade(*settings.epsilon, 2 * progress))
        self._taken = observation, picks
        return network.heads.actions(picks)

    def learn(self, feedback: Feedback, progress: float) -> None:
        network, trailing, settings = self.network, self._target.network, self._settings
        self._replay.add(*self._taken, feedback.reward, feedback.after)
        for _ in range(settings.updates):
            observation, picks, reward, after = self._replay.sample(settings.batch)
            target = reward + settings.gamma * trailing.q(after, trailing.heads.best(trailing.scores(after)))
            q = network.q(observation, picks)
            self._critic.descend((precision(q, settings) * (q - target).square()).mean(), progress)
            # The deterministic policy gradient.
            raw = network.actor(observation)
            worth = network.rise(observation, raw.tanh()).mean()
            self._actor.descend(settings.saturation_cost * raw.square().mean() - worth, progress)
        self._target.follow()
