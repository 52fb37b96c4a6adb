from itertools import islice

import numpy as np
import pytest

from cran_xapp.ran.score import Kpis
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.measure import Row, summarise
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.survey import survey
from cran_xapp.sim.world import World


def row(score, power_w, met=True, asleep=(), overruled=False, predicted=None, users=100, harm=(0, 0)):
    kpis = Kpis(5, 20, 1, 0.1, 1, 100, power_w, *harm)
    return Row(kpis, score, met, frozenset(asleep), len(asleep), overruled, False, predicted, users)


def test_a_summary_of_a_constructed_run():
    run = {
        "baseline": [row(1, 1000)] * 4,
        "oracle": [row(3, 500)] * 3 + [row(3, 500, met=False)],
        "own": [
            row(2, 800, asleep=[1], predicted=(6, 22, 1, 0.1, 1, 0)),
            row(2, 800, met=False, predicted=(5, 14, 1, 0.1, 1, 0)),
            row(3, 700, met=False, asleep=[1, 2], overruled=True),
            row(3, 700, met=False, asleep=[1, 2]),
        ],
    }
    summary = summarise([run], "own")
    assert (summary.capture, summary.energy_saved) == (0.75, 0.25)
    assert (summary.sla_met, summary.avoidable_misses, summary.longest_miss) == (0.25, 0.5, 2)
    assert (summary.most_switches_of_one_ru, summary.overruled) == (3, 0.25)
    assert (summary.prediction_error["p95_latency_ms"], summary.prediction_bias["p95_latency_ms"]) == (4, -2)


def test_harm_is_a_share_of_all_users_and_not_a_mean_of_epochs():
    rows = [row(1, 1000, users=900, harm=(0.1, 0.02)), row(1, 1000, users=100), row(1, 1000, users=0)]
    summary = summarise([dict.fromkeys(("baseline", "oracle", "own"), rows)], "own")
    assert (summary.harmed_share, summary.uncovered_share) == pytest.approx((0.09, 0.018))


def test_capture_is_undefined_when_the_oracle_gains_nothing():
    assert summarise([{label: [row(1, 1000)] for label in ("baseline", "oracle")}], "oracle").capture is None


def test_a_survey_agrees_with_one_evaluation_at_a_time():
    world = World(reference_site(), make_scenario("uniform"), 3)
    radios, levels = [Config("2", 0.5, 0), Config("7.2", 0.8, 0, frozenset({1, 4}))], [0.0, 0.8]
    for snapshot in islice(world, 2):
        priced = survey(world.network, snapshot.links, radios, levels, 1.2)
        configs = [radio._replace(mec_fraction=level) for radio in radios for level in levels]
        outcomes = [world.network.evaluate(snapshot.links, config, 1.2) for config in configs]
        assert priced.kpis == pytest.approx(np.array([outcome.kpis for outcome in outcomes]))
        assert priced.score == pytest.approx([outcome.score for outcome in outcomes])
        assert priced.sla_met.tolist() == [outcome.sla_met for outcome in outcomes]
