"""Trains one algorithm: per cell on a set of courses, or as the paper does on one site."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from cran_xapp.control.policies.cell_policy import CellPolicy
from cran_xapp.control.policies.contract import USUAL_LEVELS, CellContract, Contract, Levels
from cran_xapp.control.policies.learned import LearnedPolicy
from cran_xapp.control.policies.models import ModelPolicy, shipped_dir
from cran_xapp.ran.model import Singles
from cran_xapp.ran.site import Site
from cran_xapp.training import ddpg, dqn, morl, ppo
from cran_xapp.training.arena import Arena, tasks_of
from cran_xapp.training.courses import Course
from cran_xapp.training.env import CranVectorEnv
from cran_xapp.training.export import stored_weights
from cran_xapp.training.networks import CellModel, GridModel
from cran_xapp.training.paper_arena import PaperArena
from cran_xapp.training.task import Agent, Budget

TRAINERS: dict[str, Any] = {"dqn": dqn, "ppo": ppo, "ddpg": ddpg, "morl": morl}
# Adapting takes the later part of a training: its lower learning rates, and its lesser exploration.
ADAPT_STEPS, ADAPT_FROM = 150, 0.6

OnStep = Callable[[float], None]  # takes the step's mean score


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    contract: Contract | CellContract
    training: dict[str, Any]  # how it was made, for the file's metadata

    def policy(self, site: Site) -> ModelPolicy:
        """Decides as the exported file would, without the seconds that an export takes."""
        if isinstance(self.contract, CellContract):
            return CellPolicy(self.contract, site, self.outputs)
        return LearnedPolicy(self.contract, lambda observations: self.outputs(observations)[0])

    def outputs(self, *inputs: Singles) -> list[Singles]:
        with torch.no_grad():
            return [output.numpy() for output in self.network(*map(torch.tensor, inputs))]


def settings_for(algorithm: str, paper: bool = False, adapt: bool = False, **changes: float | None) -> Budget:
    """A change of None is none."""
    settings: Budget = TRAINERS[algorithm].PAPER if paper else TRAINERS[algorithm].Settings()
    given: dict[str, Any] = {key: value for key, value in changes.items() if value is not None}
    return replace(replace(settings, steps=ADAPT_STEPS) if adapt else settings, **given)


def train(
    algorithm: str,
    courses: Sequence[Course],
    settings: Budget,
    seed: int = 0,
    adapt: bool = False,
    on_step: OnStep = lambda mean_score: None,
) -> Trained:
    """The same arguments give the same network. With `adapt`, it starts from the shipped model."""
    own_levels = {Levels.of(course.controller.site.limits) for course in courses}
    levels = next(iter(own_levels)) if len(own_levels) == 1 else USUAL_LEVELS
    contract = CellContract(levels if max(levels.sizes) > 1 else USUAL_LEVELS, algorithm == "morl")
    with _repeatable(seed):
        cells, knobs = (TRAINERS[algorithm].Network(task, settings) for task in tasks_of(contract))
        if adapt:
            shipped = shipped_model(algorithm)
            cells, knobs = shipped.cells, shipped.knobs if contract.levels == USUAL_LEVELS else knobs
        agents = [TRAINERS[algorithm].Agent(network, settings) for network in (cells, knobs)]
        _practise(agents, Arena(courses, contract, seed), settings.steps, ADAPT_FROM * adapt, on_step)
    training: dict[str, Any] = {
        "algorithm": algorithm,
        "seed": seed,
        "steps": settings.steps,
        "gamma": settings.gamma,
    }
    training["adapted"] = adapt
    return Trained(CellModel(cells, knobs).eval(), contract, training)


def shipped_model(algorithm: str) -> CellModel:
    trainer, tasks = TRAINERS[algorithm], tasks_of(CellContract(preferences=algorithm == "morl"))
    model = CellModel(*(trainer.Network(task, trainer.Settings()) for task in tasks))
    model.load_state_dict(stored_weights(shipped_dir() / f"{algorithm}.onnx"))
    return model


def train_as_paper(
    algorithm: str,
    site: Site,
    settings: Budget,
    seed: int = 0,
    users: tuple[int, int] | None = None,
    on_step: OnStep = lambda mean_score: None,
) -> Trained:
    """`users` is the fewest and the most in a crowd."""
    arena = PaperArena(CranVectorEnv(settings.envs, site, "paper", algorithm == "morl", users), seed)
    with _repeatable(seed):
        network = TRAINERS[algorithm].Network(arena.tasks[0], settings)
        _practise([TRAINERS[algorithm].Agent(network, settings)], arena, settings.steps, 0.0, on_step)
    training = {"algorithm": algorithm, "preset": "paper", "seed": seed, "steps": settings.steps}
    return Trained(GridModel(network).eval(), arena.contract, training)


def _practise(
    agents: Sequence[Agent], arena: Arena | PaperArena, steps: int, first_progress: float, on_step: OnStep
) -> None:
    for step in range(steps):
        progress = first_progress + (1 - first_progress) * step / steps
        actions = [agent.act(seen, progress) for agent, seen in zip(agents, arena.observations, strict=True)]
        for agent, feedback in zip(agents, arena.step(actions), strict=True):
            if len(feedback.reward):
                agent.learn(feedback, progress)
        on_step(arena.mean_score)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    threads = torch.get_num_threads()
    # Networks this small run no faster on more threads, and one thread sums in a repeatable order.
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
