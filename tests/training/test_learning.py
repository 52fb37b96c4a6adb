"""Each trainer on a task whose best action is known."""

from dataclasses import replace

import pytest
import torch

from cran_xapp.training import ppo
from cran_xapp.training.replay import PrioritizedReplay
from cran_xapp.training.run import TRAINERS
from cran_xapp.training.task import Feedback, Task

ROWS = 128
GOING_ON = torch.zeros(ROWS, dtype=torch.bool)


def feedback(parts, observation, after):
    return Feedback((parts[:, :4] * observation[:, 1:]).sum(1) + parts[:, 4], parts, after, GOING_ON)


def with_weights(feature):
    return torch.cat([feature, torch.distributions.Dirichlet(torch.ones(4)).sample((ROWS,))], 1)


class Knobs:
    """Three choices, TDD levels and offload levels. The first feature, 0 or 100, says which are best.

    With preferences, choice 0 earns the first objective and choice 2 the second.
    """

    task = Task(torch.tensor([100.0, 1, 1, 1, 1]), (3,), ((0.5, 0.6, 0.8), (0.0, 0.4, 0.8)))
    BEST = torch.tensor([[2, 0, 1], [1, 2, 0]])

    def __init__(self, preferences=False):
        self.preferences = preferences

    def step(self, observation, actions):
        picks = torch.stack(torch.unravel_index(actions, (3, 3, 3)), 1)
        misses = (picks - self.BEST[(observation[:, 0] > 0).long()]).abs().float()
        parts = torch.zeros(ROWS, 5)
        if self.preferences:
            parts[:, 0], parts[:, 1], misses[:, 0] = picks[:, 0] == 0, picks[:, 0] == 2, 0
        parts[:, 4] = -0.5 * misses.sum(1) + 0.1 * torch.randn(ROWS)
        return feedback(parts, observation, with_weights(100.0 * torch.randint(2, (ROWS, 1))))


class SlowWake:
    """Sleep saves 0.3 at once. A cell that is asleep, as its feature says, loses 1 whatever it does now."""

    task = Task(torch.ones(5), (), ((0.0, 1.0),))

    def step(self, observation, actions):
        parts = torch.zeros(ROWS, 5)
        parts[:, 4] = 0.3 * actions - observation[:, 0]
        return feedback(parts, observation, with_weights(actions[:, None].float()))


def picks_after_training(algorithm, toy, observations, steps=120, **changes):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    trainer = TRAINERS[algorithm]
    light = {} if algorithm == "ppo" else {"updates": 2, "batch": 128, "capacity": 10_000}
    settings = replace(trainer.Settings(), width=32, learning_rate=7e-3, **light, **changes)
    network, observation = trainer.Network(toy.task, settings), with_weights(torch.zeros(ROWS, 1))
    agent = trainer.Agent(network, settings)
    for step in range(steps):
        outcome = toy.step(observation, agent.act(observation, step / steps))
        agent.learn(outcome, step / steps)
        observation = outcome.after
    return network.heads.best(network.scores(torch.tensor(observations))).tolist()


@pytest.mark.parametrize("algorithm", TRAINERS)
def test_learns_the_best_action_of_each_context(algorithm):
    even = [0.25] * 4
    assert picks_after_training(algorithm, Knobs(), [[0, *even], [100, *even]]) == Knobs.BEST.tolist()


@pytest.mark.parametrize("algorithm", TRAINERS)
def test_wakes_ahead_only_with_a_discount(algorithm):
    asleep = [[1, *[0.25] * 4]]
    assert picks_after_training(algorithm, SlowWake(), asleep, steps=48) == [[0]]
    assert picks_after_training(algorithm, SlowWake(), asleep, steps=48, gamma=0) == [[1]]


def test_morl_follows_the_preference():
    observations = [[0, 0.7, 0.1, 0.1, 0.1], [0, 0.1, 0.7, 0.1, 0.1]]
    assert picks_after_training("morl", Knobs(preferences=True), observations) == [[0, 0, 1], [2, 0, 1]]


def test_an_advantage_stops_at_the_end_of_its_episode():
    errors, ended = torch.ones(3, 2), torch.tensor([[False, False], [False, True], [False, False]])
    assert ppo.advantages(errors, ended, 0.5).tolist() == [[1.75, 1.5], [1.5, 1], [1, 1]]


def test_the_clip_stops_gains_but_not_losses():
    ratio, advantage = torch.tensor([2.0, 2.0, 0.5, 0.5]), torch.tensor([1.0, -1.0, 1.0, -1.0])
    assert ppo.clipped_objective(ratio, advantage, 0.2) == pytest.approx((1.2 - 2 + 0.5 - 0.8) / 4)


def test_prioritized_replay_draws_by_error_and_weighs_against_it():
    torch.manual_seed(0)
    replay = PrioritizedReplay(capacity=2, alpha=0.6)
    replay.update(replay.add(torch.zeros(2)), torch.tensor([0.99, -31.99]))
    ((rows, weights),) = replay.draw(1, 9000, beta=1.0)
    assert rows.sum() == pytest.approx(8000, abs=2)  # 32 ** 0.6 is 8
    assert (weights[0], weights[-1]) == (1, pytest.approx(1 / 8))
