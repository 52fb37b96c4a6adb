import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.reply import named
from cran_xapp.errors import InputError
from cran_xapp.ran.network import Network
from cran_xapp.ran.site_file import make_site, reference_site
from cran_xapp.sim.random_site import random_site
from cran_xapp.training.env import CranEnv
from cran_xapp.training.sleep_sets import sleep_sets

ID = "cran_xapp.training:CranXapp-v0"
# The file's order is not the ids' order.
SHUFFLED = make_site(
    {
        "name": "shuffled",
        "extends": "reference",
        "rus": [
            {"id": "c", "x_m": 900, "y_m": 500},
            {"id": "a", "x_m": 100, "y_m": 500, "always_on": True},
            {"id": "d", "x_m": 500, "y_m": 100},
            {"id": "b", "x_m": 500, "y_m": 900},
        ],
        "limits": {"max_asleep": 2},
    }
)


@pytest.mark.parametrize(
    "options", [{}, {"preset": "paper"}, {"preferences": True}, {"site": random_site(1, 0)}]
)
def test_passes_check_env(options):
    check_env(gymnasium.make(ID, **options).unwrapped)


def test_the_paper_preset_has_its_observation_and_160_actions():
    env = gymnasium.make(ID, preset="paper")
    assert (env.observation_space.shape, env.action_space.n) == ((21,), 160)
    env.reset(seed=0)
    assert env.step(0)[2]


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("site", [reference_site(), SHUFFLED], ids=lambda site: site.name)
def test_training_and_serving_agree_on_reward_observation_and_action(site, preset):
    env, network, controller = CranEnv(site, preset, users=(40, 80)), Network(site), Controller(site)
    env.action_space.seed(0)
    for seed in range(20):
        before, _ = env.reset(seed=seed)
        action = env.action_space.sample()
        observation, reward, _, _, info = env.step(action)

        ranked = [site.id_order[at] for at in np.argsort(before[: len(site.rus)], kind="stable")]
        config = env.contract.grid.config(action, ranked)
        outcome = network.evaluate(network.links(env._episodes._snr), config)
        assert reward == pytest.approx(outcome.score)
        assert info["p95_latency_ms"] == pytest.approx(outcome.kpis.p95_latency_ms)
        request = DecideRequest(
            ru_load=np.minimum(outcome.dl_load, 1).tolist(),
            fh_load=np.minimum(outcome.fronthaul_utilisation, 1).tolist(),
            connected=outcome.kpis.connected,
            current=named(site, config),
        )
        assert env.contract.encoder.encode([controller.read(request)])[0] == pytest.approx(observation)


def test_the_batched_form_resets_in_the_same_step_and_covers_0_to_400_users():
    env = gymnasium.make_vec(ID, num_envs=256)
    assert type(env).__name__ == "CranVectorEnv"
    env.reset(seed=0)
    for epoch in range(4):
        observations, rewards, ended, _, infos = env.step(np.full(256, 39))
        assert observations in env.observation_space
        assert ended.all() == (epoch == 3) == ("final_obs" in infos)
    assert rewards == pytest.approx((infos["weights"] * infos["objectives"]).sum(1) - infos["sla_penalty"])
    assert infos["final_obs"][:, 10] == pytest.approx(infos["connected"])
    assert infos["connected"].min() < 3
    assert 380 < infos["connected"].max() <= 400


@pytest.mark.parametrize("action", [-1, 1120, 0.5, [1, 2]])
def test_refuses_an_action_outside_the_grid(action):
    env = CranEnv()
    env.reset(seed=0)
    with pytest.raises(InputError, match="action"):
        env.step(action)


def test_sleep_sets_offer_every_count_within_the_limits():
    assert {len(each) for each in sleep_sets(reference_site())} == set(range(10))
    assert {len(each) for each in sleep_sets(SHUFFLED)} == {0, 1, 2}
    assert not any(SHUFFLED.always_on & each for each in sleep_sets(SHUFFLED))


def test_the_last_ru_awake_is_the_central_one():
    rus = [{"id": f"ru-{x_m}", "x_m": x_m, "y_m": 500} for x_m in (100, 500, 900)]
    site = make_site({"name": "row", "extends": "reference", "rus": rus})
    assert next(each for each in sleep_sets(site) if len(each) == 2) == {0, 2}
