"""What the four learners share: a task as they see it, and their common settings."""

import copy
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor, nn

Module = TypeVar("Module", bound=nn.Module)


@dataclass(frozen=True)
class Budget:
    steps: int = 400  # each acts once in every environment
    envs: int = 1  # of the paper preset; the others' courses set their number
    gamma: float = 0.7
    focus: float = 1.5  # see `precision`
    width: int = 64
    learning_rate: float = 3e-3
    final_learning_rate: float = 1e-4
    weight_decay: float = 0.1
    factored: bool = True  # one head for each of the task's branches, not one over every action


class Task(NamedTuple):
    """An action is an index into `branches`, in C order."""

    high: Tensor  # (features,): each runs from 0 to this. A task with preferences ends with them.
    choices: tuple[int, ...]  # the sizes of the branches that have no order
    levels: tuple[tuple[float, ...], ...]  # the values of those that have one

    @property
    def branches(self) -> tuple[int, ...]:
        return *self.choices, *map(len, self.levels)


class Feedback(NamedTuple):
    """Each field has a row for each action."""

    reward: Tensor
    parts: Tensor  # (rows, objectives + 1): the last is minus the penalty, which no weight scales
    after: Tensor  # the next observation
    ended: Tensor  # the episode was cut off there, and the row's next action belongs to another


class Agent(Protocol):
    """`progress` runs from 0 to 1 over the budget."""

    def act(self, observation: Tensor, progress: float) -> Tensor: ...

    def learn(self, feedback: Feedback, progress: float) -> None:
        """From what came of the last `act`."""


def fade(start: float, end: float, progress: float) -> float:
    """Linear, and at `end` from a progress of 1 on."""
    return start + (end - start) * min(progress, 1.0)


def precision(value: Tensor, budget: Budget) -> Tensor:
    """A weight for each squared error in value. Rewards scatter most where the expected loss is greatest,
    and there the choice is clear anyway. The weight follows the estimate, not the reward, so adds no bias."""
    return (1 - value.detach().clamp(max=0)) ** -budget.focus


class Learner:
    """Adam, with a learning rate that falls over the budget."""

    def __init__(self, network: nn.Module, budget: Budget, pace: float = 1.0) -> None:
        self._budget, self._pace = budget, pace
        self._parameters = list(network.parameters())
        self._adam = torch.optim.AdamW(self._parameters, weight_decay=budget.weight_decay, fused=True)

    def descend(self, loss: Tensor, progress: float) -> None:
        rate = fade(self._budget.learning_rate, self._budget.final_learning_rate, progress)
        self._adam.param_groups[0]["lr"] = self._pace * rate
        for parameter, gradient in zip(
            self._parameters, torch.autograd.grad(loss, self._parameters), strict=True
        ):
            parameter.grad = gradient
        self._adam.step()


class Trailing(Generic[Module]):
    """A target network: a copy that follows its original slowly, so that a value does not chase itself."""

    PACE = 0.2

    def __init__(self, original: Module) -> None:
        self._original, self.network = original, copy.deepcopy(original).requires_grad_(False)

    @torch.no_grad()
    def follow(self) -> None:
        for own, theirs in zip(self.network.parameters(), self._original.parameters(), strict=True):
            own.lerp_(theirs, self.PACE)
