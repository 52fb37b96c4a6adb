"""The report on the paper's evaluation."""

from collections import Counter

from cran_sim_agent.evaluation.output import Chapter, Report
from cran_sim_agent.evaluation.paper import figures, tables, verdicts
from cran_sim_agent.evaluation.paper.claims import claims
from cran_sim_agent.evaluation.paper.printed import TITLE
from cran_sim_agent.evaluation.paper.published import MORL_PREFERENCES
from cran_sim_agent.evaluation.paper.run import Results

PRINTED = ("table-4", "table-5", "verdicts")
METHOD = (
    f"This repeats section 6 of “{TITLE}” on our own simulator. Every method chooses from the paper's 160 "
    "actions, with no guard, on the same snapshots. The learners are trained anew for each seed and number "
    "of users, at the paper's budgets. It gives none for MORL, which gets DQN's, and no number of batches "
    "for PPO, which gets 40 and so sees ten times as many snapshots as the others. After ± stands the "
    "paper's interval, 1.96 deviations over the root of the number of seeds.",
    "PCHAC, MORL and DDPG each have two forms. As published, they query the simulator with the true users "
    f"while deciding: PCHAC scores every action, MORL keeps a Pareto archive over {MORL_PREFERENCES} "
    "Dirichlet weights, and DDPG tries each split and sleep count. As served (dotted or hatched), they see "
    "telemetry alone. The baseline, DQN and PPO have one form, which sees only telemetry.",
    "The paper gives few of its model's constants. Ours were fitted to the baseline column of its Tables 6 "
    "to 8, and to nothing that a controller did. A fitted column is no evidence for the paper. Since the "
    "simulator is not the authors', a claim that is not reproduced here may still hold on theirs.",
)


def report(results: Results) -> Report:
    judged = claims(results)
    counts = Counter(map(verdicts.verdict, judged))
    tally = (
        f"Of {len(judged)} claims, {counts[verdicts.REPRODUCED]} are reproduced, "
        f"{counts[verdicts.DIRECTION_ONLY]} are the same in direction only, and "
        f"{counts[verdicts.NOT_REPRODUCED]} are not reproduced."
    )
    radio = (figures.cqi, figures.fronthaul, figures.fairness, figures.radar, figures.coverage, tables.radio)
    chapters = [
        Chapter("Method", [*METHOD, figures.layout(results)]),
        Chapter("Verdicts", [tally, verdicts.verdict_table(judged), verdicts.comparison_table(judged)]),
        Chapter(
            "Economics",
            [make(results) for make in (figures.economics, tables.economics, tables.against_constant)],
        ),
        Chapter(
            "Latency",
            [make(results) for make in (figures.percentiles, tables.percentiles, figures.latency_cdf)],
        ),
        Chapter("Radio and fronthaul", [make(results) for make in radio]),
        Chapter(
            "From 50 to 300 users",
            [make(results, each) for each in tables.SWEEPS for make in (figures.by_users, tables.by_users)],
        ),
        Chapter(
            "Sensitivity",
            [
                figures.sensitivity(results, tables.SENSITIVITIES),
                *(tables.sensitivity(results, each) for each in tables.SENSITIVITIES),
            ],
        ),
    ]
    return Report("The paper's evaluation, repeated", results.plan, chapters)
