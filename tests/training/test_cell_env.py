from itertools import islice

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import sectored
from cran_xapp.control.controller import Controller
from cran_xapp.control.reply import named
from cran_xapp.errors import InputError
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import in_process
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.world import World
from cran_xapp.training.playthrough import SWITCH_COST, Playthrough

ID, MO_ID = "cran_xapp.training:CranXappCells-v0", "cran_xapp.training:CranXappCellsMO-v0"


@pytest.mark.parametrize("options", [{}, {"site": sectored.site(), "scenario": "rough"}])
def test_passes_check_env(options):
    check_env(gymnasium.make(ID, **options).unwrapped)


def test_it_is_the_simulator_with_its_wake_delay_and_switching_energy():
    class Scripted:
        sleepers = iter([{1, 5}, {1, 5}, {1}, {1}, {1, 2}])

        def propose(self, situation):
            return Config("7.2", 0.8, 0.6, frozenset(next(self.sleepers)))

    site, settings = reference_site(), {"epochs": 5, "wake_delay_epochs": 1, "switch_wh": 20}
    world = World(site, make_scenario("day", settings), 7)
    loop = Loop(world, "own", in_process(Controller(site, {"own": Scripted()}, guard=False)))
    env = gymnasium.make(ID, settings=settings)
    env.reset(seed=7)
    for epoch, snapshot in enumerate(islice(world, 5)):
        step = loop.step(snapshot)
        action = [*(ru_id in step.reply["config"]["asleep"] for ru_id in site.ru_ids), 1, 3, 3]
        _, reward, terminated, truncated, info = env.step(np.array(action))
        assert (reward, info["config"], terminated, truncated) == (
            step.outcome.score,
            named(site, step.config),
            False,
            epoch == 4,
        )
        assert ("ru-5" in info["config"]["asleep"]) == (epoch <= 2)


def test_the_vector_reward_lies_in_its_space_and_weighs_up_to_the_score():
    scalar, vector = gymnasium.make(ID), gymnasium.make(MO_ID)
    for env in (scalar, vector):
        env.reset(seed=0)
    action = np.array([*[1] * 9, 0, 0, 0, 0])
    score, (_, reward, _, _, info) = scalar.step(action)[1], vector.step(action)
    assert reward in vector.unwrapped.reward_space
    assert reward.shape == (vector.unwrapped.reward_dim,)
    assert reward[4] < 0
    assert reward @ [*info["weights"], 1] == pytest.approx(score, rel=1e-5)


def test_a_trace_sets_the_users_and_the_length_and_coverage_cells_stay_awake():
    site = sectored.site()
    trace = Trace(make_scenario().start, 900, np.array([[0.0] * 27, [0.1] * 27]))
    env = gymnasium.make(ID, site=site, trace=trace)
    env.reset(seed=0)
    steps = [env.step(np.array([*[1] * 27, 0, 0, 0])) for _ in range(2)]
    assert [step[3] for step in steps] == [False, True]
    assert [step[4]["connected"] for step in steps] == pytest.approx([27, 7 * 27], rel=0.1)
    assert steps[0][4]["config"]["asleep"] == site.names(site.sleep_rule.candidates)


@pytest.mark.parametrize("action", [[0] * 10, [2, *[0] * 12], [0.5] * 13, [*[0] * 12, 5]])
def test_refuses_an_action_outside_its_space(action):
    env = gymnasium.make(ID).unwrapped
    env.reset(seed=0)
    with pytest.raises(InputError, match="0 or 1 for each of the 10 cells"):
        env.step(np.array(action))


def test_a_cells_credit_is_the_change_in_score_that_its_sleep_makes():
    site = reference_site().with_settings(limits={"splits": ["2"], "tdd_dl": [0.7], "mec_fractions": [0.4]})
    world = World(site, make_scenario(), 0)
    run, links = Playthrough(Controller(site), world), next(iter(world)).links
    credit = run.credit(np.isin(np.arange(10), [5, 7]), ("2", 0.7, 0.4)).cells @ run.shares
    for ru in range(10):
        awake, asleep = (world.network.evaluate(links, Config("2", 0.7, 0.4, each)) for each in (set(), {ru}))
        gain = (asleep.score - awake.score) / run.plan.tables.sleep_worth - SWITCH_COST
        assert credit[ru] == pytest.approx(gain if ru in (5, 7) else 0)
