"""The paper's task: one whole configuration for one snapshot, in `CranXapp-v0`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cran_xapp.training.env import CranVectorEnv
from cran_xapp.training.playthrough import softened
from cran_xapp.training.task import Feedback, Task

# Differences between good actions are about a hundredth of a point of score.
REWARD_SCALE = 10.0
# A penalty above this counts by its logarithm, or a few hopeless actions would take up the whole network.
PENALTY_KNEE = 0.1


class PaperArena:
    """Rewards are taken relative to the baseline's objectives. That changes no action's rank, and removes
    the revenue that comes with the number of users, which is a hundred times what an action changes."""

    def __init__(self, env: CranVectorEnv, seed: int) -> None:
        grid, high = env.contract.grid, torch.from_numpy(env.contract.encoder.high)
        self._env, self.contract, self.mean_score = env, env.contract, 0.0
        self.tasks = [Task(high, (grid.shape[0] * grid.shape[1],), (grid.tdd_ratios, grid.mec_fractions))]
        self.observations = [torch.from_numpy(env.reset(seed=seed)[0])]

    def step(self, actions: Sequence[Tensor]) -> list[Feedback]:
        observation, scores, ended, _, infos = self._env.step(actions[0].numpy())
        self.observations, self.mean_score = [torch.from_numpy(observation)], float(scores.mean())
        gains, penalty = infos["objectives"] - infos["baseline_objectives"], infos["sla_penalty"]
        penalty = softened(penalty, PENALTY_KNEE)
        reward, parts = (gains * infos["weights"]).sum(axis=1) - penalty, np.column_stack([gains, -penalty])
        scaled = [torch.from_numpy(REWARD_SCALE * each).float() for each in (reward, parts)]
        return [Feedback(scaled[0], scaled[1], self.observations[0], torch.from_numpy(ended))]
