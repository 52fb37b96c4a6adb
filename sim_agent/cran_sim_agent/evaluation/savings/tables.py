"""The default evaluation's tables. Every difference is paired: the same seed, so the same users."""

import numpy as np

from cran_sim_agent.evaluation.savings.run import Results
from cran_sim_agent.evaluation.stats import estimate, ratio
from cran_sim_agent.evaluation.tables import Cell, Column, Table
from cran_xapp.sim.measure import PREDICTED

POLICY = Column("policy", "Policy")


def summary(results: Results) -> Table:
    columns = [
        POLICY,
        Column("capture", "Capture", "z.1%"),
        Column("avoidable_misses", "Avoidable\nmisses", ".1%"),
        Column("longest_miss", "Longest\nmiss", ".0f"),
        Column("energy_saved", "Energy\nsaved", "z.1%"),
        Column("switches", "Switches\nan epoch", ".2f"),
        Column("most_switches_of_one_ru", "Most of\none RU", ".0f"),
        Column("overruled", "Over-\nruled", ".1%"),
        Column("worst_seed_gain", "Worst\nseed", "+z.4f"),
    ]
    rows: list[list[Cell]] = [
        [
            label,
            ratio(results.gain(label, "score"), results.gain("oracle", "score")),
            estimate(results.values(label, "avoidable_misses")),
            int(results.values(label, "longest_miss").max()),
            ratio(-results.gain(label, "power_w"), results.values("baseline", "power_w")),
            results.values(label, "switches").mean(),
            int(results.values(label, "most_switches_of_one_ru").max()),
            results.values(label, "overruled").mean(),
            results.gain(label, "score").min(),
        ]
        for label in results.labels
    ]
    return Table("summary", "Against the baseline and the oracle", columns, rows)


def prediction(results: Results) -> Table:
    headings = ("Profit\n$/h", "p95\nms", "Energy\n$/h", "Fronthaul\n$/h", "Served\nfraction")
    columns = [POLICY, Column("error", "Error"), *map(Column, PREDICTED, headings, ["z.4f"] * len(PREDICTED))]
    rows: list[list[Cell]] = []
    for label in results.labels:
        for kind, field in (("mean absolute", "prediction_error"), ("bias", "prediction_bias")):
            if errors := [each for seed in results.by_seed if (each := getattr(seed[label], field))]:
                rows.append([label, kind, *(np.mean([each[kpi] for each in errors]) for kpi in PREDICTED)])
    return Table("prediction", "The error of `predicted` against the simulator", columns, rows)


def seeds(results: Results) -> Table:
    columns = [
        POLICY,
        Column("seed", "Seed", "d"),
        Column("score", "Score", "z.4f"),
        Column("gain", "Less the\nbaseline's", "+z.4f"),
        Column("capture", "Capture", "z.1%"),
        Column("avoidable_misses", "Avoidable\nmisses", ".1%"),
        Column("energy_saved", "Energy\nsaved", "z.1%"),
    ]
    rows: list[list[Cell]] = []
    for label in results.labels:
        for seed, played in zip(results.plan.seeds, results.by_seed, strict=True):
            own = played[label]
            gain = own.score - played["baseline"].score
            rows.append([label, seed, own.score, gain, own.capture, own.avoidable_misses, own.energy_saved])
    return Table("seeds", "Each seed", columns, rows)
