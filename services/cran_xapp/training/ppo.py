"""PPO (the paper's section 5.3): the clipped objective, with a value network.

With a discount of 0, an advantage is the reward less the observation's value.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from cran_xapp.training.networks import Heads, mlp
from cran_xapp.training.task import Budget, Learner, Task, fade


@dataclass(frozen=True)
class Settings(Budget):
    steps: int = 10_000
    learning_rate: float = 2e-3
    rollout_steps: int = 16
    epochs: int = 3
    minibatches: int = 4
    clip: float = 0.2
    entropy_bonus: tuple[float, float] = (0.05, 0.0)


# The paper gives 64 episodes a batch and 6 epochs. 40 batches make the 240 updates of its other learners.
PAPER = Settings(
    steps=40,
    envs=64,
    rollout_steps=1,
    epochs=6,
    minibatches=1,
    learning_rate=1e-3,
    final_learning_rate=1e-3,
    factored=False,
)


class ActorCritic(nn.Module):
    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__()
        self.heads = Heads(task, settings)
        self.logits = mlp(task.high, settings.width, self.heads.width)
        self.value = mlp(task.high, settings.width, 1)

    def log_probabilities(self, observation: Tensor) -> Tensor:
        return torch.cat([head.log_softmax(-1) for head in self.heads.split(self.logits(observation))], -1)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads.forward(self.logits(observation))


def clipped_objective(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """Equation 10."""
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


@torch.no_grad()
def _roll_out(task: Task, network: ActorCritic, steps: int) -> list[Tensor]:
    heads, rows = network.heads, []
    for _ in range(steps):
        observation = task.observation
        log_p = network.log_probabilities(observation)
        # The best score after Gumbel noise is a draw from each head's softmax.
        picks = heads.best(log_p - (-torch.rand_like(log_p).log()).log())
        rows.append((observation, picks, heads.total(log_p, picks), task.act(heads.actions(picks)).reward))
    return [torch.cat(column) for column in zip(*rows, strict=True)]


def train(task: Task, settings: Settings) -> ActorCritic:
    network = ActorCritic(task, settings)
    learner = Learner(network, settings)
    for step in range(0, settings.steps, settings.rollout_steps):
        progress, steps = step / settings.steps, min(settings.rollout_steps, settings.steps - step)
        observation, picks, old_log_p, reward = _roll_out(task, network, steps)
        with torch.no_grad():
            advantage = reward - network.value(observation)[:, 0]
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(reward)).chunk(settings.minibatches):
                seen = observation[rows]
                log_p = network.log_probabilities(seen)
                ratio = (network.heads.total(log_p, picks[rows]) - old_log_p[rows]).exp()
                entropy = -(log_p.exp() * log_p).sum(-1).mean()
                gain = clipped_objective(ratio, advantage[rows], settings.clip)
                gain = gain + fade(*settings.entropy_bonus, progress) * entropy
                learner.descend(functional.mse_loss(network.value(seen)[:, 0], reward[rows]) - gain, progress)
    return network
