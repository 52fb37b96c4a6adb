"""PPO (the paper's section 5.3): the clipped objective, a value network and generalized advantages."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from cran_xapp.training.networks import Heads, mlp
from cran_xapp.training.task import Budget, Feedback, Learner, Task, fade


@dataclass(frozen=True)
class Settings(Budget):
    learning_rate: float = 2e-3
    rollout_steps: int = 4
    epochs: int = 4
    minibatches: int = 6
    clip: float = 0.2
    gae_lambda: float = 0.3
    entropy_bonus: tuple[float, float] = (0.08, 0.02)


# The paper gives 64 episodes a batch and 6 epochs. 40 batches make the 240 updates of its other learners.
PAPER = Settings(
    steps=40,
    envs=64,
    gamma=0,
    weight_decay=0,
    rollout_steps=1,
    epochs=6,
    minibatches=1,
    learning_rate=1e-3,
    final_learning_rate=1e-3,
    entropy_bonus=(0.05, 0.0),
    factored=False,
)


class Network(nn.Module):
    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__()
        self.heads = Heads(task, settings)
        self.scores = mlp(task.high, settings.width, self.heads.width)
        self.value = mlp(task.high, settings.width, 1)

    def log_probabilities(self, observation: Tensor) -> Tensor:
        return torch.cat([head.log_softmax(-1) for head in self.heads.split(self.scores(observation))], -1)


def clipped_objective(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """Equation 10."""
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


def advantages(errors: Tensor, ended: Tensor, decay: float) -> Tensor:
    """Each step's error in value, plus the decayed ones that follow in its episode. Shape (steps, rows)."""
    summed = errors.clone()
    for step in reversed(range(len(errors) - 1)):
        summed[step] += decay * ~ended[step] * summed[step + 1]
    return summed


class Agent:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self._settings = network, settings
        self._learner = Learner(self.network, settings)
        self._rollout: list[tuple[Tensor, ...]] = []

    @torch.no_grad()
    def act(self, observation: Tensor, progress: float) -> Tensor:
        heads, log_p = self.network.heads, self.network.log_probabilities(observation)
        # The best score after Gumbel noise is a draw from each head's softmax.
        picks = heads.best(log_p - (-torch.rand_like(log_p).log()).log())
        self._taken = observation, picks, heads.total(log_p, picks)
        return heads.actions(picks)

    def learn(self, feedback: Feedback, progress: float) -> None:
        self._rollout.append((*self._taken, feedback.reward, feedback.after, feedback.ended))
        if len(self._rollout) == self._settings.rollout_steps:
            self._update(*map(torch.stack, zip(*self._rollout, strict=True)), progress=progress)
            self._rollout.clear()

    def _update(self, *rollout: Tensor, progress: float) -> None:
        network, settings, (reward, after, ended) = self.network, self._settings, rollout[3:]
        observation, picks, old_log_p = (column.flatten(0, 1) for column in rollout[:3])
        with torch.no_grad():
            value = network.value(observation).view_as(reward)
            errors = reward + settings.gamma * network.value(after)[..., 0] - value
            advantage = advantages(errors, ended, settings.gamma * settings.gae_lambda).ravel()
            returns = advantage + value.ravel()
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(returns)).chunk(settings.minibatches):
                seen = observation[rows]
                log_p = network.log_probabilities(seen)
                ratio = (network.heads.total(log_p, picks[rows]) - old_log_p[rows]).exp()
                entropy = -(log_p.exp() * log_p).sum(-1).mean()
                gain = clipped_objective(ratio, advantage[rows], settings.clip)
                gain = gain + fade(*settings.entropy_bonus, progress) * entropy
                loss = functional.mse_loss(network.value(seen)[:, 0], returns[rows]) - gain
                self._learner.descend(loss, progress)
