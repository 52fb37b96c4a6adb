"""Hybrid DDPG (the paper's section 5.4): an actor for TDD and offload, and a critic for split and sleep.

The paper ranks the split and sleep choices in its simulator. Here the critic does, with one output for
each, so the exported graph decides alone. With a discount of 0 there are no target networks.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cran_xapp.training.networks import mlp
from cran_xapp.training.replay import Replay
from cran_xapp.training.task import Budget, Learner, Task, branches, fade


@dataclass(frozen=True)
class Settings(Budget):
    steps: int = 10_000
    batch: int = 512
    capacity: int = 100_000
    noise: tuple[float, float] = (1.0, 0.3)  # the deviation added before the actor's tanh
    epsilon: tuple[float, float] = (1.0, 0.05)  # for split and sleep
    actor_batch: int = 128
    actor_pace: float = 0.3  # its share of the critic's learning rate
    saturation_cost: float = 0.003  # an actor deep in its tanh neither explores nor learns


PAPER = Settings(
    steps=240,
    envs=1,
    batch=32,
    actor_batch=32,
    capacity=2000,
    learning_rate=1e-3,
    final_learning_rate=1e-3,
    actor_pace=1.0,
    noise=(0.3, 0.05),
    saturation_cost=0.0,
)


class Snap(nn.Module):
    """Moves the actor's outputs, -1 to 1 across each knob's levels, to the nearest levels.

    It counts the midpoints that an output has passed, which takes only products and one comparison.
    """

    knob: Tensor
    midpoint: Tensor
    rise: Tensor
    stride: Tensor
    lowest: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        # The first is never passed. It is there for a site with both knobs pinned.
        rows = [(0, 2.0, 0.0, 0)]
        for knob, (levels, stride) in enumerate(zip(task.levels, (branches(task)[2], 1), strict=True)):
            places = [2 * (level - levels[0]) / (levels[-1] - levels[0] or 1) - 1 for level in levels]
            rows += [(knob, (low + high) / 2, high - low, stride) for low, high in pairwise(places)]
        knobs, midpoints, rises, strides = torch.tensor(rows).T.contiguous()
        self.register_buffer("knob", functional.one_hot(knobs.long(), 2).float())
        self.register_buffer("midpoint", midpoints.clone())
        self.register_buffer("rise", (self.knob * rises[:, None]).T.contiguous())
        self.register_buffer("stride", strides.clone())
        self.register_buffer("lowest", torch.full((2,), -1.0))

    def forward(self, proposal: Tensor) -> tuple[Tensor, Tensor]:
        """The snapped outputs, and the midpoints passed: times `stride`, their part of the action."""
        passed = (functional.linear(proposal, self.knob) > self.midpoint).float()
        return functional.linear(passed, self.rise, self.lowest), passed


class ActorCritic(nn.Module):
    to_action: Tensor

    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__()
        self.actor = mlp(task.high, settings.width, 2)
        self.critic = mlp(torch.cat([task.high, torch.ones(2)]), settings.width, task.choices + 1)
        self.snap = Snap(task)
        self.choice_stride = branches(task)[1] * branches(task)[2]
        to_action = [torch.tensor([self.choice_stride]), self.snap.stride, torch.zeros(task.choices + 2)]
        self.register_buffer("to_action", torch.cat(to_action)[:, None])

    def q(self, observation: Tensor, knobs: Tensor) -> Tensor:
        """For each choice of split and sleep. The critic's first output is shared by all."""
        outputs: Tensor = self.critic(torch.cat([observation, knobs], -1))
        return outputs[:, :1] + outputs[:, 1:]

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The action, the critic's scores, and the actor's outputs before they were snapped."""
        proposal = self.actor(observation).tanh()
        knobs, passed = self.snap(proposal)
        hidden, last = self.critic[:-1](torch.cat([observation, knobs], -1)), self.critic[-1]
        scores = functional.linear(hidden, last.weight[1:], last.bias[1:])  # type: ignore[index]
        # ArgMax and the snap would hide a NaN. Each value times 0 carries it into the action.
        terms = [scores.argmax(-1, keepdim=True).float(), passed, scores, proposal]
        return torch.cat(terms, -1) @ self.to_action, scores, proposal


def train(task: Task, settings: Settings) -> ActorCritic:
    network, replay = ActorCritic(task, settings), Replay(settings.capacity)
    critic, actor = Learner(network.critic, settings), Learner(network.actor, settings, settings.actor_pace)
    for step in range(settings.steps):
        progress, observation = step / settings.steps, task.observation
        with torch.no_grad():
            raw = network.actor(observation)
            knobs, passed = network.snap(
                (raw + fade(*settings.noise, progress) * torch.randn_like(raw)).tanh()
            )
            greedy = network.q(observation, knobs).argmax(-1)
        exploring = torch.rand(len(greedy)) < fade(*settings.epsilon, 2 * progress)
        choice = torch.where(exploring, torch.randint_like(greedy, task.choices), greedy)
        actions = choice * network.choice_stride + (passed @ network.snap.stride).long()
        replay.add(observation, knobs, choice[:, None], task.act(actions).reward[:, None])

        observation, knobs, choice, reward = replay.sample(settings.batch)
        critic.descend(functional.mse_loss(network.q(observation, knobs).gather(1, choice), reward), progress)
        # The deterministic policy gradient, through the critic's best choice.
        observation = observation[: settings.actor_batch]
        raw = network.actor(observation)
        worth = network.q(observation, raw.tanh()).amax(-1).mean()
        actor.descend(settings.saturation_cost * raw.square().mean() - worth, progress)
    return network
