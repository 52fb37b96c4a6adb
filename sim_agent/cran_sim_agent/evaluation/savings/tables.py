"""The default evaluation's tables. Every difference is paired: the same seed, so the same users."""

from dataclasses import replace
from itertools import compress

import numpy as np

from cran_sim_agent.evaluation.labels import YARDSTICKS
from cran_sim_agent.evaluation.savings.run import Results
from cran_sim_agent.evaluation.stats import estimate, ratio
from cran_sim_agent.evaluation.tables import Cell, Column, Table
from cran_sim_agent.relevance import counts_harm
from cran_xapp.sim.measure import PREDICTED
from cran_xapp.sim.world import DAY_S

POLICY = Column("policy", "Policy")
HARMED = Column("harmed_share", "Users\nharmed", "z.2%")
UNCOVERED = Column("uncovered_share", "Lost\ncoverage", ".3%")
DAILY_SWITCHES = Column("switches_per_cell_day", "Switches a\ncell a day", ".1f")
HARM_CHANGE = Column("harmed_share_change", "Users harmed", "+z.2%")


def _for_site(results: Results, table: Table) -> Table:
    """Leaves out the columns of harm where the site does not count it."""
    if counts_harm(results.plan.site):
        return table
    kept = [column not in (HARMED, UNCOVERED, DAILY_SWITCHES, HARM_CHANGE) for column in table.columns]
    rows = [list(compress(row, kept)) for row in table.rows]
    return replace(table, columns=list(compress(table.columns, kept)), rows=rows)


def _daily_switches(results: Results, label: str) -> float | None:
    """For each cell that may sleep."""
    cells = len(results.plan.site.sleep_rule.candidates)
    return results.values(label, "switches").mean() * DAY_S / results.plan.epoch_s / cells if cells else None


def summary(results: Results) -> Table:
    columns = [
        POLICY,
        Column("energy_saved", "Energy\nsaved", "z.1%"),
        HARMED,
        UNCOVERED,
        DAILY_SWITCHES,
        Column("capture", "Capture", "z.1%"),
        Column("avoidable_misses", "Avoidable\nmisses", ".1%"),
        Column("longest_miss", "Longest\nmiss", ".0f"),
        Column("switches", "Switches\nan epoch", ".2f"),
        Column("most_switches_of_one_ru", "Most of\none RU", ".0f"),
        Column("overruled", "Overruled", ".1%"),
        Column("worst_seed_gain", "Worst\nseed", "+z.4f"),
    ]
    rows: list[list[Cell]] = [
        [
            label,
            ratio(-results.gain(label, "power_w"), results.values("baseline", "power_w")),
            estimate(results.values(label, "harmed_share")),
            estimate(results.values(label, "uncovered_share")),
            _daily_switches(results, label),
            ratio(results.gain(label, "score"), results.gain("oracle", "score")),
            estimate(results.values(label, "avoidable_misses")),
            int(results.values(label, "longest_miss").max()),
            results.values(label, "switches").mean(),
            int(results.values(label, "most_switches_of_one_ru").max()),
            results.values(label, "overruled").mean(),
            results.gain(label, "score").min(),
        ]
        for label in results.labels
    ]
    note = (
        "Capture is the share of the oracle's gain in score over the baseline. An avoidable miss is an "
        "epoch in which the oracle meets the SLA and the policy does not; the longest is counted in "
        "epochs. A switch is an RU ordered to wake or sleep. Overruled is the share of epochs in which the "
        "guard or PCHAC decided in the policy's place. Worst seed is the lowest of the seeds' mean scores, "
        "less the baseline's."
    )
    if counts_harm(results.plan.site):
        note += " Harm is a share of all users. Switches a day are for each cell that may sleep."
    return _for_site(results, Table("summary", "Against the baseline and the oracle", columns, rows, note))


def electricity(results: Results) -> Table:
    hours = results.plan.hours
    columns = [
        POLICY,
        Column("used_kwh", "Used\nkWh", ",.1f"),
        Column("saved_kwh", "Saved\nkWh", "z,.1f"),
        Column("saved_usd", "Saved\n$", "z,.2f"),
        HARMED,
        Column("sla_met", "SLA\nmet", ".1%"),
        Column("sla_met_change", "Less the\nbaseline's", "+z.1%"),
    ]
    rows: list[list[Cell]] = [
        [
            label,
            results.values(label, "power_w").mean() / 1000 * hours,
            estimate(results.saved_kwh(label)),
            estimate(-results.gain(label, "energy_usd_h") * hours),
            estimate(results.values(label, "harmed_share")),
            estimate(results.values(label, "sla_met")),
            estimate(results.gain(label, "sla_met")),
        ]
        for label in results.labels
    ]
    price = results.plan.site.prices.energy_usd_kwh
    note = f"Electricity alone, at the site's {price:g} $/kWh. SLA met is a share of the epochs."
    return _for_site(
        results, Table("electricity", f"Electricity over {hours:,.5g} h, and the SLA", columns, rows, note)
    )


def money(results: Results) -> Table:
    measures = {
        "profit": "Modelled profit",
        "fronthaul": "Fronthaul cost",
        "energy": "Electricity cost",
        "net_utility": "Net utility",
    }
    columns = [
        POLICY,
        *(Column(f"{key}_change_usd", f"{text}, $", "+z,.2f") for key, text in measures.items()),
    ]
    rows: list[list[Cell]] = [
        [label, *(estimate(results.gain(label, f"{key}_usd_h") * results.plan.hours) for key in measures)]
        for label in results.labels[1:]
    ]
    note = (
        "Profit rests on the site's assumed revenue for each user and rent for compute, so it is no meter "
        "reading. It comes before electricity and fronthaul; net utility is profit less both."
    )
    title = f"Modelled money over {results.plan.hours:,.5g} h, as a change from the baseline"
    return Table("money", title, columns, rows, note)


def service(results: Results) -> Table:
    columns = [
        POLICY,
        Column("p95_latency_ms", "p95 latency, ms", ".1f"),
        Column("served_fraction", "Served", ".2%"),
        Column("asleep", "RUs asleep", ".1f"),
        Column("overruled", "Overruled", ".1%"),
        Column("amended", "Amended", ".1%"),
    ]
    rows: list[list[Cell]] = [
        [label, *(estimate(results.values(label, column.key)) for column in columns[1:])]
        for label in results.labels
    ]
    note = (
        "Means over the epochs. Amended is the share of epochs in which the policy's choice stood, but a "
        "limit, a hold timer or coverage changed a part of it."
    )
    return Table("service", "Service, and the guard's part in it", columns, rows, note)


def paired(results: Results) -> Table:
    columns = [
        POLICY,
        Column("against", "Against"),
        Column("score_change", "Score", "+z.4f"),
        Column("saved_kwh", "Saved, kWh", "+z,.1f"),
        Column("saved_usd", "Saved, $", "+z,.2f"),
        HARM_CHANGE,
        Column("sla_met_change", "SLA met", "+z.1%"),
    ]
    rivals = [
        each
        for each in ("baseline", "threshold", results.hindsight.label, "oracle")
        if each in results.labels
    ]
    rows: list[list[Cell]] = [
        [
            label,
            rival,
            estimate(results.gain(label, "score", rival)),
            estimate(results.saved_kwh(label, rival)),
            estimate(-results.gain(label, "energy_usd_h", rival) * results.plan.hours),
            estimate(results.gain(label, "harmed_share", rival)),
            estimate(results.gain(label, "sla_met", rival)),
        ]
        for label in results.labels
        for rival in rivals
        if label not in (*YARDSTICKS, rival)
    ]
    unless = ", except in users harmed" if counts_harm(results.plan.site) else ""
    note = f"Positive favours the policy{unless}. An interval that spans zero shows no difference."
    return _for_site(results, Table("paired", "Paired differences from each yardstick", columns, rows, note))


def prediction(results: Results) -> Table:
    headings = ("Profit\n$/h", "p95\nms", "Energy\n$/h", "Fronthaul\n$/h", "Served\nfraction")
    kpis = [Column(kpi, heading, "z.4f") for kpi, heading in zip(PREDICTED[:-1], headings, strict=True)]
    columns = [POLICY, Column("error", "Error"), *kpis, HARMED]
    rows: list[list[Cell]] = []
    for label in results.labels:
        for kind, field in (("mean absolute", "prediction_error"), ("bias", "prediction_bias")):
            if errors := [each for seed in results.summaries(label) if (each := getattr(seed, field))]:
                rows.append([label, kind, *(np.mean([each[kpi] for each in errors]) for kpi in PREDICTED)])
    note = "What each reply predicted, less what then happened. With no guard, a policy predicts nothing."
    return _for_site(
        results, Table("prediction", "The error of the replies' predictions", columns, rows, note)
    )


def seeds(results: Results) -> Table:
    columns = [
        POLICY,
        Column("seed", "Seed", "d"),
        Column("score", "Score", "z.4f"),
        Column("gain", "Less the\nbaseline's", "+z.4f"),
        Column("capture", "Capture", "z.1%"),
        Column("avoidable_misses", "Avoidable\nmisses", ".1%"),
        Column("energy_saved", "Energy\nsaved", "z.1%"),
        HARMED,
        UNCOVERED,
    ]
    rows: list[list[Cell]] = []
    for label in results.labels:
        gains = results.gain(label, "score")
        for seed, own, gain in zip(results.plan.seeds, results.summaries(label), gains, strict=True):
            saving = (own.energy_saved, own.harmed_share, own.uncovered_share)
            rows.append([label, seed, own.score, gain, own.capture, own.avoidable_misses, *saving])
    return _for_site(results, Table("seeds", "Each seed", columns, rows))
