"""From Stable-Baselines3 to a served model. Needs `pip install stable-baselines3`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from cran_xapp.control.policies.contract import CellContract
from cran_xapp.errors import InputError
from cran_xapp.ran.model import Singles
from cran_xapp.training.arena import Arena
from cran_xapp.training.courses import Course
from cran_xapp.training.export import save_model
from cran_xapp.training.networks import CellModel
from cran_xapp.training.run import shipped_model


class CellVecEnv(VecEnv):
    """The built-in learners' task, with their rewards: each cell that may sleep is one environment.

    Action 1 is sleep and 0 is wake. The shipped PPO sets the knobs, here and in the saved model.
    """

    render_mode = None

    def __init__(self, courses: Sequence[Course]) -> None:
        self._courses, self.contract, self.knobs = courses, CellContract(), shipped_model("ppo").knobs
        count = sum(len(course.controller.site.sleep_rule.candidates) for course in courses)
        if not count:
            raise InputError("no cell of this site may sleep, so there is nothing to learn", "site")
        super().__init__(count, Box(0, 1, self.contract.widths[:1]), Discrete(2))

    def reset(self) -> Singles:
        self._arena = Arena(self._courses, self.contract, self._seeds[0] or 0)
        return self._arena.observations[0].numpy()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = torch.tensor(actions)

    @torch.no_grad()
    def step_wait(self) -> Any:
        heads = self.knobs.heads
        knobs = heads.actions(heads.best(self.knobs.scores(self._arena.observations[1])))
        reward, _, after, ended = (each.numpy() for each in self._arena.step([self._actions, knobs])[0])
        infos = [
            {"terminal_observation": after[row], "TimeLimit.truncated": True} if cut else {}
            for row, cut in enumerate(ended)
        ]
        return self._arena.observations[0].numpy(), reward, ended, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any
    ) -> Any:
        raise NotImplementedError("the cells are not separate environments")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass


class _Scores(nn.Module):
    """A policy's score for each action, with any normalisation of its observations inside."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, model: BaseAlgorithm) -> None:
        super().__init__()
        policy, normaliser = model.policy, model.get_vec_normalize_env()
        if isinstance(policy, ActorCriticPolicy):
            layers = [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
        elif isinstance(policy, DQNPolicy):
            layers = [policy.q_net.features_extractor, policy.q_net.q_net]
        else:
            raise InputError(f"PPO, A2C and DQN can be saved, not {type(model).__name__}", "model")
        self.layers, (mean, variance, self._clip) = nn.Sequential(*layers), (0.0, 1.0, np.inf)
        if normaliser and normaliser.norm_obs:
            seen: Any = normaliser.obs_rms
            mean, variance, self._clip = seen.mean, seen.var + normaliser.epsilon, normaliser.clip_obs
        self.register_buffer("mean", torch.tensor(mean).float())
        self.register_buffer("deviation", torch.tensor(variance).sqrt().float())

    def scores(self, observation: Tensor) -> Tensor:
        scores: Tensor = self.layers(
            ((observation - self.mean) / self.deviation).clamp(-self._clip, self._clip)
        )
        return scores

    forward = scores


def save_policy(model: BaseAlgorithm, path: Path | str) -> None:
    """Writes the deterministic policy of a model that learnt on `CellVecEnv` or on `CranXapp-v0`."""
    env = model.get_env()
    if env is None or not isinstance(model.action_space, Discrete):
        raise InputError("must have its environment, which is a CellVecEnv or CranXapp-v0", "model")
    network: nn.Module = _Scores(model)
    if isinstance(cells := env.unwrapped, CellVecEnv):
        network = CellModel(network, cells.knobs)
    training = {"algorithm": f"Stable-Baselines3 {type(model).__name__}", "samples": model.num_timesteps}
    save_model(network, env.get_attr("contract", 0)[0], path, training)
