"""The claims of the paper's abstract and section 6, each as comparisons on our run."""

from collections.abc import Sequence
from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from cran_sim_agent.evaluation.paper import printed as paper
from cran_sim_agent.evaluation.paper.printed import MAIN, METHODS, SENSITIVITY, SWEEP, Setting
from cran_sim_agent.evaluation.paper.run import Results, published
from cran_sim_agent.evaluation.paper.verdicts import TOLERANCE, Claim, Comparison
from cran_sim_agent.evaluation.stats import Estimate, estimate
from cran_xapp.ran.model import Floats

Names = Sequence[str]
BASELINE, PCHAC, ADAPTIVE = ["baseline"], ["pchac"], METHODS[1:]
LEARNERS = ("dqn", "ppo", "ddpg")
RIVALS = ("morl", *LEARNERS)
ALL_BUT_PCHAC = ("baseline", *RIVALS)
FITTED = "The model was fitted to the baseline's trend, so this is no evidence for the paper."
BUILT_IN = "Both constants add to every method's latency alike, so this is weak evidence."
TIMED = "Depends on the implementation."


class Measure(NamedTuple):
    key: str
    name: str
    sign: int  # 1 if more is better
    table: int | None = None  # where the paper prints it
    caveat: str = ""  # on its margin over the baseline


PROFIT = Measure("profit_usd_h", "profit", 1, 4)
ENERGY = Measure(
    "energy_usd_h", "energy", -1, 4, "Its Table 8 gives another baseline, and a margin of 0.499."
)
FRONTHAUL = Measure("fronthaul_usd_h", "fronthaul", -1, 4)
UTILITY = Measure("net_utility_usd_h", "net utility", 1, 4)
LATENCIES = [
    Measure(f"p{rank}_latency_ms", f"p{rank}", -1, 5, "Its Table 7 gives a baseline 10 ms lower.")
    for rank in paper.PERCENTILES
]
P95, TIME = Measure("p95_latency_ms", "p95", -1), Measure("decision_ms", "time", -1)
SWEPT = (PROFIT._replace(table=6), P95._replace(table=7), ENERGY._replace(table=8, caveat=""))
RADAR = (
    PROFIT._replace(table=None),
    P95,
    ENERGY._replace(table=None),
    Measure("total_fronthaul_gbps", "fronthaul load", -1),
    Measure("connected", "connected users", 1),
)


class _Judge:
    def __init__(self, results: Results) -> None:
        self.results = results

    def beats(
        self, winners: Names, losers: Names, *measures: Measure, settings: Sequence[Setting] = (MAIN,)
    ) -> list[Comparison]:
        return [
            self._margin(
                loser if winners is PCHAC else f"{winner} over {loser}",
                measure.name + _at(at),
                measure,
                (winner, at),
                (loser, at),
            )
            for winner, loser, measure, at in product(winners, losers, measures, settings)
        ]

    def rises(self, methods: Names, *measures: Measure) -> list[Comparison]:
        low, high = SWEEP[0], SWEEP[-1]
        return [
            self._margin(method, measure.name, measure._replace(sign=1), (method, high), (method, low))
            for method, measure in product(methods, measures)
        ]

    def _margin(self, who: str, what: str, measure: Measure, *pair: tuple[str, Setting]) -> Comparison:
        first, second = (self.results.values(published(method), measure.key, at) for method, at in pair)
        theirs = None
        if measure.table:
            one, other = (paper.printed(measure.table, measure.key, at, method).mean for method, at in pair)
            theirs = measure.sign * (one - other)
        return Comparison(who, what, estimate(measure.sign * (first - second)), theirs)


def _at(setting: Setting) -> str:
    if setting[1:3] != MAIN[1:3]:
        return f" at L_MEC {setting.mec_ms:g} ms, L_core {setting.core_ms:g} ms"
    return f" at {setting.users} users"


def claims(results: Results) -> list[Claim]:
    judge = _Judge(results)
    return [
        claim for part in (_overall, _economics, _latency, _radio, _sweeps, _times) for claim in part(judge)
    ]


def _overall(judge: _Judge) -> list[Claim]:
    kpis = judge.beats(ADAPTIVE, BASELINE, *(each._replace(table=None) for each in SWEPT))

    def met(method: str) -> Floats:
        return np.asarray(
            np.mean([judge.results.values(published(method), "sla_met", at) for at in SWEEP], axis=0)
        )

    sla = [Comparison(each, "SLA met", estimate(met(each) - met("baseline"))) for each in ADAPTIVE]
    return [
        Claim(
            "Abstract",
            "Adaptive control betters the baseline in profit, p95 and energy, at 200 users",
            "",
            kpis,
        ),
        Claim(
            "Abstract", "Adaptive control meets the SLA more often than the baseline, over all loads", "", sla
        ),
    ]


def _leads(
    judge: _Judge,
    source: str,
    what: str,
    unit: str,
    *measures: Measure,
    settings: Sequence[Setting] = (MAIN,),
) -> list[Claim]:
    """PCHAC is said to be best. Its lead over the baseline and over the rest are judged apart."""
    return [
        Claim(
            source,
            f"PCHAC beats {whom} in {what}",
            unit,
            judge.beats(PCHAC, losers, *measures, settings=settings),
            caveat,
        )
        for whom, losers, caveat in (
            ("the baseline", BASELINE, measures[0].caveat),
            ("the other adaptive methods", RIVALS, ""),
        )
    ]


def _economics(judge: _Judge) -> list[Claim]:
    own, baseline = (judge.results.values(published(each), FRONTHAUL.key) for each in ("pchac", "baseline"))
    level = Comparison("baseline", "fronthaul", estimate((1 + TOLERANCE) * baseline - own))
    return [
        *(
            claim
            for each in (PROFIT, UTILITY, ENERGY)
            for claim in _leads(judge, "Table 4", each.name, "$/h", each)
        ),
        Claim(
            "Table 4",
            f"PCHAC's fronthaul costs what the baseline's does (at most {TOLERANCE:.0%} more)",
            "",
            [level],
        ),
        Claim(
            "Table 4",
            "PCHAC beats the other adaptive methods in fronthaul cost",
            "$/h",
            judge.beats(PCHAC, RIVALS, FRONTHAUL),
        ),
    ]


def _latency(judge: _Judge) -> list[Claim]:
    tiers = (["morl", "ddpg"], ["dqn"], BASELINE, ["ppo"])
    order = [each for pair in pairwise(tiers) for each in judge.beats(*pair, LATENCIES[3])]
    return [
        *_leads(judge, "Table 5", "latency at every percentile", "ms", *LATENCIES),
        Claim("Figure 7", "In latency, MORL and DDPG come next, then DQN, the baseline and PPO", "ms", order),
    ]


def _radio(judge: _Judge) -> list[Claim]:
    def best(*measures: Measure) -> list[Comparison]:
        return judge.beats(PCHAC, ALL_BUT_PCHAC, *measures)

    results, sinr = (
        judge.results,
        [Measure(f"sinr_{db}_db", f"{db} dB", 1) for db in paper.SINR_THRESHOLDS_DB],
    )
    capacity_gbps = results.plan.site.per_ru("fronthaul_gbps")
    headroom = [
        Comparison(
            method,
            "the least headroom",
            estimate((capacity_gbps - results.values(published(method), "fronthaul_gbps")).min(axis=1)),
        )
        for method in METHODS
    ]
    # The text puts every other method below about 12%, so this is the least margin that it can mean.
    lift = judge.beats(PCHAC, BASELINE, sinr[-1])[0]._replace(paper=paper.SINR_COVERAGE["pchac", 10] - 0.12)
    return [
        Claim(
            "Figure 8",
            "PCHAC has the most users at CQI 10 and above",
            "",
            best(Measure("high_cqi_share", "CQI", 1)),
        ),
        Claim(
            "Figure 9", "Every RU's mean fronthaul load is below capacity, for every method", "Gbps", headroom
        ),
        Claim("Figure 9", "PCHAC has the lowest fronthaul load", "Gbps", best(RADAR[3])),
        Claim(
            "Figure 10",
            "PCHAC has the highest Jain index, over the RUs",
            "",
            best(Measure("mean_jain", "Jain", 1)),
        ),
        Claim("Figure 11", "PCHAC is best on all five axes of the radar chart", "", best(*RADAR)),
        Claim("Figure 12", "PCHAC has the best SINR coverage at 0, 5 and 10 dB", "", best(*sinr)),
        Claim(
            "Figure 12",
            "PCHAC lifts the share of users at 10 dB far above the baseline's",
            "of all users",
            [lift],
        ),
    ]


def _sweeps(judge: _Judge) -> list[Claim]:
    leads = [
        claim
        for each, unit in zip(SWEPT, ("$/h", "ms", "$/h"), strict=True)
        for claim in _leads(
            judge, f"Table {each.table}", f"{each.name} at every load", unit, each, settings=SWEEP
        )
    ]
    rising = judge.rises(METHODS, *(each._replace(table=None) for each in SWEPT))
    return [
        *leads,
        Claim(
            "Tables 6-8",
            "Profit, p95 and energy rise from 50 to 300 users, for every method",
            "",
            rising,
            FITTED,
        ),
        Claim(
            "Tables 10-11",
            "The methods' means keep their order as L_MEC and L_core grow",
            "",
            _kept_order(judge),
            BUILT_IN,
        ),
    ]


def _kept_order(judge: _Judge) -> list[Comparison]:
    """Each pair that surely differs at the usual constants must keep the sign of its mean at the others."""
    usual, *others = SENSITIVITY
    kept = []
    for measure, pair in product((PROFIT._replace(table=None), P95), combinations(METHODS, 2)):
        for winner, loser in (pair, pair[::-1]):
            if judge.beats([winner], [loser], measure, settings=[usual])[0].ours.surely_positive:
                later = judge.beats([winner], [loser], measure, settings=others)
                kept += [each._replace(ours=Estimate(each.ours.mean, None)) for each in later]
    return kept or [Comparison("no two methods differ", "", estimate(np.zeros(1)))]


def _times(judge: _Judge) -> list[Claim]:
    def faster(winners: Names, losers: Names) -> list[Comparison]:
        return judge.beats(winners, losers, TIME, settings=SWEEP)

    slowest = faster([method for method in METHODS if method != "ppo"], ["ppo"])
    return [
        Claim("Table 9", "The baseline decides fastest", "ms", faster(BASELINE, ADAPTIVE), TIMED),
        Claim(
            "Table 9",
            "MORL and PCHAC decide faster than DQN, PPO and DDPG",
            "ms",
            faster(["morl", "pchac"], LEARNERS),
            TIMED,
        ),
        Claim("Table 9", "PPO decides slowest", "ms", slowest, TIMED),
        Claim(
            "Table 9",
            "Decision time rises with users, for every method",
            "ms",
            judge.rises(METHODS, TIME),
            TIMED,
        ),
    ]
