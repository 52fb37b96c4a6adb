"""An outside check: Stable-Baselines3's PPO and ours, on equal terms. Needs `pip install stable-baselines3`.

Both train from nothing on the reference site, with the same features, rewards, discount and number of
samples, and two hidden layers of 64. Both get the shipped PPO's knobs, and are scored on the same days.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from rich.console import Console
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from cran_xapp.control.policies.models import load_model
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.training.courses import own_courses
from cran_xapp.training.export import save_model
from cran_xapp.training.networks import CellModel
from cran_xapp.training.run import settings_for, shipped_model, train
from cran_xapp.training.sb3 import CellVecEnv, save_policy
from cran_xapp.training.scoring import score_policies, score_table


def train_ours(courses, settings, seed, path):
    trained = train("ppo", courses, settings, seed)
    save_model(CellModel(trained.network.cells, shipped_model("ppo").knobs), trained.contract, path)


def train_theirs(courses, settings, seed, path):
    env = VecNormalize(CellVecEnv(courses), norm_reward=False)
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=lambda left: left * settings.learning_rate + (1 - left) * settings.final_learning_rate,
        n_steps=settings.rollout_steps,
        batch_size=env.num_envs * settings.rollout_steps // settings.minibatches,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        ent_coef=sum(settings.entropy_bonus) / 2,
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=seed,
    )
    save_policy(model.learn(settings.steps * env.num_envs), path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=120)
    options, site = parser.parse_args(), reference_site()
    torch.set_num_threads(1)
    courses, settings, policies = own_courses(site), settings_for("ppo", steps=options.steps), {}
    with tempfile.TemporaryDirectory() as folder:
        train_ours(courses, settings_for("ppo", steps=1), 0, Path(folder, "warm-up.onnx"))
        for name, trainer in (("ours", train_ours), ("theirs", train_theirs)):
            path, started_s = Path(folder, f"{name}.onnx"), time.process_time()
            trainer(courses, settings, options.seed, path)
            print(f"{name}: {time.process_time() - started_s:.0f} s of CPU time", flush=True)
            policies[name] = load_model(path, [site]).policies[site.name]
    worlds = [World(site, make_scenario(), seed) for seed in range(2000, 2010)]
    Console().print(score_table(score_policies(site, policies, worlds)))


if __name__ == "__main__":
    main()
