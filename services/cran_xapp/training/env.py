"""The Gymnasium environment `CranXapp-v0`, single and batched."""

from pathlib import Path
from typing import Any, SupportsInt

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from cran_xapp.control.policies.contract import Contract
from cran_xapp.control.policies.features import FeatureSet
from cran_xapp.ran.model import Flags, Floats, Singles
from cran_xapp.ran.site import Site
from cran_xapp.ran.site_file import load_site
from cran_xapp.training.episodes import Episodes

Info = dict[str, Any]


class CranEnv(gymnasium.Env[Singles, SupportsInt]):
    """Chooses one site's configuration from its telemetry.

    Observation: `contract.encoder.names`, unscaled, measured under the configuration in force.
    Action: an index into `contract.grid`, whose `config(action)` says what it does.
    Reward: the site's score for that epoch. No action changes a later reward, so train with a discount of 0.
    Episode: four epochs with one crowd of 0 to 40 users for each RU, part of them in a hotspot. With
    `preset="paper"` it is one epoch with 20 uniform users for each RU, measured under the baseline.
    Info: the KPIs, `sla_met`, and the reward's parts: it is `weights @ objectives - sla_penalty`.
    `baseline_objectives` are the baseline's for the same users.

    `site` is a `Site` or a file, and the reference site by default. `users` is the fewest and the most in
    a crowd. With `preferences`, each episode draws its weights from a Dirichlet distribution and shows them.
    """

    def __init__(
        self,
        site: Site | Path | str | None = None,
        preset: FeatureSet = "default",
        preferences: bool = False,
        users: tuple[int, int] | None = None,
        render_mode: None = None,
    ) -> None:
        self._episodes = Episodes(as_site(site), 1, preset, preferences, users)
        self.contract = self._episodes.contract
        self.observation_space, self.action_space = _spaces(self.contract)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Singles, Info]:
        super().reset(seed=seed)
        if seed is not None:
            self._episodes.forget()
        return self._episodes.start(self.np_random)[0], {}

    def step(self, action: SupportsInt) -> tuple[Singles, float, bool, bool, Info]:
        observations, rewards, ended, infos = self._episodes.step(np.reshape(np.asarray(action), -1))
        return observations[0], float(rewards[0]), ended, False, {key: infos[key][0] for key in infos}


class CranVectorEnv(VectorEnv[Singles, NDArray[Any], NDArray[Any]]):
    """`num_envs` of `CranEnv` in one call to the kernel. They end together, and reset in the same step.

    `infos` describes the step that was taken, also when it ended the episodes.
    """

    def __init__(
        self,
        num_envs: int = 1,
        site: Site | Path | str | None = None,
        preset: FeatureSet = "default",
        preferences: bool = False,
        users: tuple[int, int] | None = None,
        render_mode: None = None,
    ) -> None:
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._episodes = Episodes(as_site(site), num_envs, preset, preferences, users)
        self.contract = self._episodes.contract
        self.single_observation_space, self.single_action_space = _spaces(self.contract)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Singles, Info]:
        super().reset(seed=seed)
        if seed is not None:
            self._episodes.forget()
        return self._episodes.start(self.np_random), {}

    def step(self, actions: NDArray[Any]) -> tuple[Singles, Floats, Flags, Flags, Info]:
        observations, rewards, ended, step_infos = self._episodes.step(np.asarray(actions))
        infos = self._for_all(step_infos)
        if ended:
            infos |= self._for_all({"final_obs": observations, "final_info": dict(infos)})
            observations = self._episodes.start(self.np_random)
        return observations, rewards, np.full(self.num_envs, ended), np.zeros(self.num_envs, np.bool_), infos

    def _for_all(self, infos: Info) -> Info:
        """Adds Gymnasium's masks, which say that every environment has each key."""
        return infos | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in infos}


def as_site(site: Site | Path | str | None) -> Site:
    return site if isinstance(site, Site) else load_site(None if site is None else Path(site))


def _spaces(contract: Contract) -> tuple[Any, Any]:
    high = contract.encoder.high
    return Box(np.zeros_like(high), high), Discrete(contract.grid.size)
