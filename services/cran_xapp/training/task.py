"""What the four trainers share: the task as they see it, and their common settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from cran_xapp.training.env import CranVectorEnv

# Differences between good actions are about a hundredth of a point of score.
REWARD_SCALE = 10.0
# A penalty above this counts by its logarithm, or a few hopeless actions would take up the whole network.
PENALTY_KNEE = 0.1


@dataclass(frozen=True)
class Budget:
    steps: int  # each acts once in every environment
    envs: int = 128
    width: int = 64
    learning_rate: float = 7e-3
    final_learning_rate: float = 5e-5
    factored: bool = True  # one head for each of the task's branches, not one over every action


class Feedback(NamedTuple):
    reward: Tensor  # (envs,)
    parts: Tensor  # (envs, objectives + 1): the last is minus the penalty, which no weight scales


class Task(Protocol):
    """A contextual bandit: with a discount of 0, an action is worth its immediate reward."""

    observation: Tensor  # (envs, features). A task with preferences ends it with them.
    high: Tensor  # (features,): each runs from 0 to this
    choices: int  # of split and sleep
    levels: tuple[tuple[float, ...], tuple[float, ...]]  # of TDD and offload

    def act(self, actions: Tensor) -> Feedback:
        """Takes indices into (choices, TDD levels, offload levels), and moves `observation` on."""


def branches(task: Task) -> tuple[int, int, int]:
    return task.choices, len(task.levels[0]), len(task.levels[1])


class EnvTask:
    """Rewards are taken relative to the baseline's objectives. That changes no action's rank, and removes
    the revenue that comes with the number of users, which is a hundred times what an action changes."""

    def __init__(self, env: CranVectorEnv, seed: int, on_step: Callable[[float], None]) -> None:
        grid = env.contract.grid
        self._env, self._on_step = env, on_step
        self.observation = torch.from_numpy(env.reset(seed=seed)[0])
        self.high = torch.from_numpy(env.contract.encoder.high)
        self.choices = grid.shape[0] * grid.shape[1]
        self.levels = (grid.tdd_ratios, grid.mec_fractions)

    def act(self, actions: Tensor) -> Feedback:
        observation, scores, _, _, infos = self._env.step(actions.numpy())
        self.observation = torch.from_numpy(observation)
        self._on_step(float(scores.mean()))
        gains, penalty = infos["objectives"] - infos["baseline_objectives"], infos["sla_penalty"]
        penalty = np.minimum(penalty, PENALTY_KNEE * (1 + np.log(np.maximum(penalty / PENALTY_KNEE, 1))))
        reward, parts = (gains * infos["weights"]).sum(axis=1) - penalty, np.column_stack([gains, -penalty])
        return Feedback(*(torch.from_numpy(REWARD_SCALE * each).float() for each in (reward, parts)))


def fade(start: float, end: float, progress: float) -> float:
    """Linear, and at `end` from a progress of 1 on."""
    return start + (end - start) * min(progress, 1.0)


class Learner:
    """Adam, with a learning rate that falls over the budget."""

    def __init__(self, network: torch.nn.Module, budget: Budget, pace: float = 1.0) -> None:
        self._budget, self._pace = budget, pace
        self._parameters = list(network.parameters())
        self._adam = torch.optim.Adam(self._parameters, fused=True)

    def descend(self, loss: Tensor, progress: float) -> None:
        rate = fade(self._budget.learning_rate, self._budget.final_learning_rate, progress)
        self._adam.param_groups[0]["lr"] = self._pace * rate
        for parameter, gradient in zip(
            self._parameters, torch.autograd.grad(loss, self._parameters), strict=True
        ):
            parameter.grad = gradient
        self._adam.step()
