"""The examples of docs/training.md, as they stand there."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.policies.contract import CellContract
from cran_xapp.control.policies.models import Graph
from cran_xapp.errors import InputError
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.random_site import random_site
from cran_xapp.training.export import save_model
from cran_xapp.training.sb3 import save_policy
from deciding import BUSY, QUIET, decide

MANUAL = (Path(__file__).parents[2] / "docs/training.md").read_text()


@pytest.fixture
def example(tmp_path, monkeypatch):
    def run(mark):
        (code,) = [each for each in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL) if mark in each]
        exec(code, names := {})
        return names

    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)
    return run


def served(site):
    return Catalog([site], Path("trained"), guard=False).controller(None)


def test_stable_baselines3_learns_a_policy_that_is_served_on_another_site(example):
    model = example("stable_baselines3")["model"]
    other = served(random_site(7, 0))
    quiet, busy = (
        decide({"ru_load": [load] * 7, "connected": users}, other, policy="sb3")
        for load, users in ((0.02, 20), (0.45, 250))
    )
    assert (quiet["policy"], len(quiet["sleep"]) >= 2, busy["sleep"]) == ("sb3", True, [])
    with pytest.raises(InputError, match="save_policy"):
        save_model(model.policy, CellContract(), "wrong.onnx")


def test_a_saved_policy_acts_as_stable_baselines3_does_on_the_grid_environment(tmp_path):
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("cran_xapp.training:CranXapp-v0")]))
    model = DQN("MlpPolicy", env, buffer_size=200, learning_starts=20, seed=0).learn(60)
    save_policy(model, tmp_path / "theirs.onnx")
    rows = np.random.default_rng(0).random((50, 24), "f4") * env.observation_space.high
    actions, _ = model.predict(env.normalize_obs(rows), deterministic=True)
    assert Graph(tmp_path / "theirs.onnx")(rows)[0].argmax(1).tolist() == actions.tolist()
    controller = Catalog([reference_site()], tmp_path, guard=False).controller(None)
    assert decide(BUSY, controller, policy="theirs")["policy"] == "theirs"


def test_the_environments_example_plays_a_day(example):
    assert example("possible_harm")["truncated"]


def test_a_module_of_ones_own_is_served(example):
    example("class Quiet")
    assert decide(BUSY | {"ru_load": [0.3] * 10}, served(reference_site()), policy="quiet")["sleep"] == []
    assert decide(QUIET, served(reference_site()), policy="quiet")["sleep"]


def test_the_grid_example_learns_to_offload(example):
    example("REINFORCE")
    reply = decide(BUSY, served(reference_site()), policy="mine")
    assert reply["policy"] == "mine"
    assert reply["config"]["mec_fraction"] >= 0.6  # less offload costs latency at this load
