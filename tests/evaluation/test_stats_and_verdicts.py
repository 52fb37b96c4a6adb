import pytest

from cran_sim_agent.evaluation.paper.printed import MAIN, Setting, printed
from cran_sim_agent.evaluation.paper.verdicts import Claim, Comparison, verdict, verdict_table
from cran_sim_agent.evaluation.stats import NORMAL_95, Estimate, estimate, ratio


def test_intervals():
    assert estimate([1, 2, 3]) == pytest.approx((2, 4.303 / 3**0.5), abs=0.001)
    assert estimate([1, 2, 3], NORMAL_95) == pytest.approx((2, 1.96 / 3**0.5))
    assert estimate([7]) == (7, None)


def test_a_ratio_is_paired():
    assert ratio([1, 5, 50], [2, 10, 100]) == pytest.approx((0.5, 0))
    assert ratio([1, 2], [0, 0]) is None


@pytest.mark.parametrize(
    ("comparisons", "expected"),
    [
        ([(1.0, 0.1, 1.2)], "reproduced"),
        ([(1.0, 0.1, None)], "reproduced"),
        ([(1.0, 0.1, 2.0)], "direction only"),
        ([(3.0, 0.1, 2.0)], "direction only"),
        ([(1.0, 1.1, 1.0)], "not reproduced"),
        ([(0.0, 0.0, None)], "not reproduced"),
        ([(5.0, 0.1, 2.0), (-1.0, 0.1, 2.0)], "not reproduced"),
    ],
)
def test_verdicts(comparisons, expected):
    made = [Comparison("b", "p95", Estimate(mean, ci95), paper) for mean, ci95, paper in comparisons]
    assert verdict(Claim("Table 4", "a beats b", "ms", made)) == expected


def test_the_evidence_tells_a_tie_from_a_reversal():
    margins = {"won": (1, 0.1), "tied": (-3, 5), "lost": (-1, 0.1)}
    claim = Claim("", "", "", [Comparison(who, "", Estimate(*each), -1) for who, each in margins.items()])
    assert verdict_table([claim]).records()[0]["evidence"] == (
        "Holds in 1 of 3. Level in 1: tied. Reversed in 1: lost. The paper's own table fails 3."
    )


def test_the_papers_values():
    assert printed(4, "profit_usd_h", MAIN, "pchac") == (10.382, 0.143)
    assert printed(5, "p95_latency_ms", MAIN, "ppo") == (59.89, 0.72)
    assert printed(6, "profit_usd_h", Setting(50), "baseline") == (-1.699, 0.205)
    assert printed(11, "p95_latency_ms", Setting(200, 5, 20), "ddpg") == (55.02, 0.37)
