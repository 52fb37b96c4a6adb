"""Layers that the trainers share, shaped so that their exported graphs have few nodes."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cran_xapp.training.task import Budget, Task

# Loads use little of their range from 0 to 1, so inputs are spread wider than that.
INPUT_SPREAD, INPUT_CENTRE = 3.0, 0.3


class ScaledLinear(nn.Linear):
    """A first layer for unscaled inputs from 0 to `high`. The scaling folds into its weights on export."""

    scale: Tensor
    shift: Tensor

    def __init__(self, high: Tensor, width: int) -> None:
        super().__init__(len(high), width)
        # A count of users is the most telling feature, so it gets twice the room.
        spread = torch.where(high > 1, 2 * INPUT_SPREAD, INPUT_SPREAD)
        self.register_buffer("scale", spread / high)
        self.register_buffer("shift", spread * INPUT_CENTRE)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight * self.scale, self.bias - self.weight @ self.shift)


def mlp(high: Tensor, width: int, outputs: int) -> nn.Sequential:
    """Two hidden ReLU layers. The outputs start near 0, so that no action starts out favoured."""
    last = nn.Linear(width, outputs)
    with torch.no_grad():
        last.weight *= 0.1
        last.bias.zero_()
    return nn.Sequential(ScaledLinear(high, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), last)


class Heads(nn.Module):
    """An action as one pick from each of a few heads, whose scores lie side by side.

    With a head each for split, TDD and offload, an action's score is the sum of its picks'. So
    what one action teaches carries over to all that share a pick.
    """

    strides: Tensor
    starts: Tensor
    to_action: Tensor

    def __init__(self, task: Task, budget: Budget) -> None:
        super().__init__()
        self.sizes = list(task.branches) if budget.factored else [math.prod(task.branches)]
        self.width = sum(self.sizes)
        places = range(len(self.sizes))
        self.register_buffer("strides", torch.tensor([math.prod(self.sizes[at + 1 :]) for at in places]))
        self.register_buffer("starts", torch.tensor([sum(self.sizes[:at]) for at in places]))
        self.register_buffer("to_action", torch.cat([self.strides, torch.zeros(self.width)])[:, None])

    def split(self, scores: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.split(scores, self.sizes, -1))

    def best(self, scores: Tensor) -> Tensor:
        """Shape (batch, heads)."""
        return torch.cat([head.argmax(-1, keepdim=True) for head in self.split(scores)], -1)

    def explore(self, picks: Tensor, epsilon: float) -> Tensor:
        """Epsilon-greedy, in each head on its own."""
        anything = (torch.rand(picks.shape) * torch.tensor(self.sizes)).long()
        return torch.where(torch.rand(picks.shape) < epsilon, anything, picks)

    def actions(self, picks: Tensor) -> Tensor:
        return (picks * self.strides).sum(-1)

    def total(self, scores: Tensor, picks: Tensor) -> Tensor:
        """The picks' summed scores, from (batch, width) or (batch, objectives, width)."""
        columns = picks + self.starts
        if scores.dim() == 3:
            columns = columns[:, None].expand(-1, scores.shape[1], -1)
        return scores.gather(-1, columns).sum(-1)

    def centred(self, scores: Tensor) -> Tensor:
        return torch.cat([head - head.mean(-1, keepdim=True) for head in self.split(scores)], -1)


class GridModel(nn.Module):
    """A format 1 model. A learner's network has `heads`, and gives their `scores`."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The best action, and the scores."""
        heads, scores = self.network.heads, self.network.scores(observation)
        # ArgMax would hide a NaN. Each score times 0 carries it into the action.
        return torch.cat([heads.best(scores).float(), scores], -1) @ heads.to_action, scores


class CellModel(nn.Module):
    """A format 2 model, from two networks that give `scores`: for wake and sleep, and for the knobs."""

    to_urge: Tensor

    def __init__(self, cells: Any, knobs: Any) -> None:
        super().__init__()
        self.cells, self.knobs = cells, knobs
        self.register_buffer("to_urge", torch.tensor([-1.0, 1.0]))

    def forward(self, cells: Tensor, sites: Tensor) -> tuple[Tensor, Tensor]:
        return self.cells.scores(cells) @ self.to_urge, self.knobs.scores(sites)
