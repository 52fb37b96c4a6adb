"""An outside check: Stable-Baselines3's PPO and ours train on the environment for the same CPU time.

Needs `pip install stable-baselines3`. Both get one thread, 128 batched environments, two hidden layers of
64 and a discount of 0. Both are exported, loaded as the service loads them, and scored on the same days.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.training.env import CranVectorEnv
from cran_xapp.training.export import save_model
from cran_xapp.training.run import settings_for, train
from cran_xapp.training.session import score_models

ENVS = 128


class Batched(VecEnv):
    """The batched environment behind Stable-Baselines3's own interface."""

    def __init__(self, seed):
        self.env, self.first_seed = CranVectorEnv(ENVS), seed
        super().__init__(ENVS, self.env.single_observation_space, self.env.single_action_space)

    def reset(self):
        return self.env.reset(seed=self.first_seed)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, ended, _, _ = self.env.step(self.actions)
        return observations, rewards, ended, [{} for _ in range(ENVS)]

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.env, attr_name)] * ENVS

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * ENVS

    def close(self):
        self.env.close()

    set_attr = env_method = None


class Deadline(BaseCallback):
    def __init__(self, seconds):
        super().__init__()
        self.ends_s = time.process_time() + seconds

    def _on_step(self):
        return time.process_time() < self.ends_s


class Logits(torch.nn.Module):
    """The policy, with its observation scaling inside."""

    def __init__(self, model, env):
        super().__init__()
        self.layers = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
        self.register_buffer("mean", torch.tensor(env.obs_rms.mean).float())
        self.register_buffer("deviation", torch.tensor(np.sqrt(env.obs_rms.var + env.epsilon)).float())

    def forward(self, observation):
        return self.layers(((observation - self.mean) / self.deviation).clamp(-10, 10))


def train_theirs(seconds, seed, path, **settings):
    env = VecNormalize(Batched(seed), gamma=0)
    model = PPO("MlpPolicy", env, gamma=0, n_steps=16, seed=seed, **settings)
    model.learn(10**9, Deadline(seconds))
    save_model(Logits(model, env), env.venv.env.contract, path)
    return model.num_timesteps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="of our PPO, which sets the time for all")
    options, site = parser.parse_args(), reference_site()
    torch.set_num_threads(1)
    train("ppo", site, settings=settings_for("ppo", site, steps=1))  # so that loading is not timed
    settings, started_s = settings_for("ppo", site, steps=options.steps), time.process_time()
    ours = train("ppo", site, options.seed, settings=settings)
    seconds = time.process_time() - started_s
    like_ours = {"batch_size": 512, "n_epochs": 3, "learning_rate": 2e-3, "ent_coef": 0.01}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.onnx") for name in ("ours", "sb3-defaults", "sb3-like-ours")]
        save_model(ours.network, ours.contract, paths[0])
        samples = [settings.steps * settings.envs, train_theirs(seconds, options.seed, paths[1])]
        samples.append(train_theirs(seconds, options.seed, paths[2], **like_ours))
        scores = score_models(site, paths, [World(site, make_scenario(), seed) for seed in range(2000, 2010)])
    for path, count in zip(paths, samples, strict=True):
        capture = scores[path.stem]["capture_no_guard"]
        print(f"{path.stem:14} {seconds:.0f} s, {count:9,} samples, capture with no guard {capture:.1%}")


if __name__ == "__main__":
    main()
