"""Each trainer on a task whose best action is known."""

from dataclasses import replace

import pytest
import torch

from cran_xapp.training import ppo
from cran_xapp.training.replay import PrioritizedReplay
from cran_xapp.training.run import TRAINERS
from cran_xapp.training.task import Feedback

ENVS = 64


class Toy:
    """Three choices, TDD levels and offload levels. The first feature, 0 or 100, says which are best.

    With preferences, choice 0 earns the first objective and choice 2 the second.
    """

    choices, levels = 3, ((0.5, 0.6, 0.8), (0.0, 0.4, 0.8))
    high = torch.tensor([100.0, 1, 1, 1, 1])
    BEST = torch.tensor([[2, 0, 1], [1, 2, 0]])

    def __init__(self, preferences):
        self.preferences = preferences
        self.draw()

    def draw(self):
        weights = torch.distributions.Dirichlet(torch.ones(4)).sample((ENVS,))
        self.observation = torch.cat([100.0 * torch.randint(2, (ENVS, 1)), weights], 1)

    def act(self, actions):
        picks = torch.stack(torch.unravel_index(actions, (3, 3, 3)), 1)
        misses = (picks - self.BEST[(self.observation[:, 0] > 0).long()]).abs().float()
        parts = torch.zeros(ENVS, 5)
        if self.preferences:
            parts[:, 0], parts[:, 1], misses[:, 0] = picks[:, 0] == 0, picks[:, 0] == 2, 0
        parts[:, 4] = -0.5 * misses.sum(1) + 0.1 * torch.randn(ENVS)
        reward = (parts[:, :4] * self.observation[:, 1:]).sum(1) + parts[:, 4]
        self.draw()
        return Feedback(reward, parts)


def picks_after_training(algorithm, observations, preferences=False):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    trainer = TRAINERS[algorithm]
    network = trainer.train(Toy(preferences), replace(trainer.Settings(), steps=400, envs=ENVS, width=32))
    actions = network(torch.tensor(observations))[0][:, 0].long()
    return torch.stack(torch.unravel_index(actions, (3, 3, 3)), 1).tolist()


@pytest.mark.parametrize("algorithm", TRAINERS)
def test_learns_the_best_action_of_each_context(algorithm):
    even = [0.25] * 4
    assert picks_after_training(algorithm, [[0, *even], [100, *even]]) == Toy.BEST.tolist()


def test_morl_follows_the_preference():
    observations = [[0, 0.7, 0.1, 0.1, 0.1], [0, 0.1, 0.7, 0.1, 0.1]]
    assert picks_after_training("morl", observations, preferences=True) == [[0, 0, 1], [2, 0, 1]]


def test_the_clip_stops_gains_but_not_losses():
    ratio, advantage = torch.tensor([2.0, 2.0, 0.5, 0.5]), torch.tensor([1.0, -1.0, 1.0, -1.0])
    assert ppo.clipped_objective(ratio, advantage, 0.2) == pytest.approx((1.2 - 2 + 0.5 - 0.8) / 4)


def test_prioritized_replay_draws_by_error_and_weighs_against_it():
    torch.manual_seed(0)
    replay = PrioritizedReplay(capacity=2, alpha=0.6)
    replay.update(replay.add(torch.zeros(2)), torch.tensor([0.99, -31.99]))
    rows, weights = replay.draw(9000, beta=1.0)
    assert rows.sum() == pytest.approx(8000, abs=2)  # 32 ** 0.6 is 8
    assert (weights[0], weights[-1]) == (1, pytest.approx(1 / 8))
