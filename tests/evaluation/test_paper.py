"""The whole preset trains 250 networks, so its report is tested with constant learners."""

from itertools import islice

import numpy as np
import pytest

from cran_sim_agent.evaluation import output, planning
from cran_sim_agent.evaluation.actions import Constant
from cran_sim_agent.evaluation.evaluate import evaluate
from cran_sim_agent.evaluation.paper.learners import Learners
from cran_sim_agent.evaluation.paper.printed import MAIN, Setting
from cran_sim_agent.evaluation.paper.published import PublishedDdpg, PublishedMorl, PublishedPchac, Simulator
from cran_sim_agent.evaluation.paper.run import world_of
from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.policies import least_loaded
from cran_xapp.control.policies.actions import ActionGrid
from cran_xapp.ran.score import objectives
from cran_xapp.sim.scenario import make_scenario

PLAN = planning.paper(make_scenario("uniform", {"epochs": 3}), [], None, [0, 1, 2])
AS_THE_BASELINE = Constant(12)


@pytest.fixture(scope="module")
def report():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Learners, "_train", lambda *_: AS_THE_BASELINE)
        return evaluate(PLAN, workers=1)


def rows(report, name, **where):
    (table,) = (table for table in report.tables if table.name == name)
    return [row for row in table.records() if where.items() <= row.items()]


def situations(users):
    world = world_of(PLAN, 5, Setting(users))
    network, controller = world.network, Controller(world.site)
    for snapshot in islice(world, 4):
        measured = network.evaluate(snapshot.links, world.site.baseline_config)
        request = DecideRequest(ru_load=np.minimum(measured.dl_load, 1).tolist(), connected=float(users))
        simulator = Simulator(network)
        simulator.links = snapshot.links
        yield network, simulator, controller.read(request)


@pytest.mark.parametrize("users", [50, 400])
def test_the_published_forms_choose_as_a_plain_enumeration_does(users):
    for network, simulator, situation in situations(users):
        configs = [ActionGrid(PLAN.site).config(action, least_loaded(situation)) for action in range(160)]
        tried = {config: network.evaluate(simulator.links, config) for config in configs}
        assert PublishedPchac(simulator).propose(situation) == max(
            tried, key=lambda config: (tried[config].sla_met, tried[config].score)
        )
        assert PublishedDdpg(simulator, AS_THE_BASELINE).propose(situation) == max(
            (config for config in tried if config[1:3] == (0.7, 0.4)), key=lambda config: tried[config].score
        )
        vectors = {config: np.array(objectives(each.kpis, network.goal)) for config, each in tried.items()}
        chosen = vectors[PublishedMorl(simulator, np.random.default_rng(0)).propose(situation)]
        assert not any((other > chosen + 1e-9).all() for other in vectors.values())


def test_the_papers_values_stand_beside_ours(report):
    ours, paper, served = rows(report, "table-7", users=200)
    assert [row["form"] for row in (ours, paper, served)] == ["published", "paper", "served"]
    assert (paper["baseline"], paper["pchac"], paper["pchac_ci95"]) == (40.25, 31.25, 0.80)
    assert ours["baseline"] == ours["dqn"] == served["ddpg"] == pytest.approx(37.5, abs=0.5)
    assert ours["pchac"] == pytest.approx(20.8, abs=1)
    assert served["dqn"] is None


def test_the_sensitivity_adds_its_constants_to_the_latency(report):
    usual, *_, slowest = rows(report, "table-11", form="published")
    assert slowest["baseline"] - usual["baseline"] == pytest.approx(5 + 20 - 0.3 - 2)


def test_the_verdicts_follow_the_run(report):
    verdicts = {row["claim"]: row["verdict"] for row in rows(report, "verdicts")}
    assert verdicts["PCHAC beats the baseline in profit"] == "direction only"
    # These learners only copy the baseline.
    assert (
        verdicts["Adaptive control betters the baseline in profit, p95 and energy, at 200 users"]
        == "not reproduced"
    )


def test_the_page_has_every_table_and_figure(report, tmp_path, open_report):
    page = open_report(output.write(report, tmp_path))
    titles = {title.partition(".")[0] for title in page.locator("h3").all_text_contents()}
    assert titles >= {f"Table {n}" for n in range(4, 12)} | {f"Figure {n}" for n in range(4, 17)}


def test_a_seeds_learners_are_its_own_and_repeatable():
    situation = next(situations(200))[2]

    def proposals(seed):
        return [policy.propose(situation) for policy in Learners(PLAN.site, seed).at(MAIN).values()]

    assert proposals(0) == proposals(0) != proposals(1)
