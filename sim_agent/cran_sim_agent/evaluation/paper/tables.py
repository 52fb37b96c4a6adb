"""Tables 4 to 11: our published forms, the paper's values beneath them, then our served forms."""

from collections.abc import Sequence
from typing import NamedTuple

from cran_sim_agent.evaluation.labels import CONSTANT, SERVED
from cran_sim_agent.evaluation.paper import printed as paper
from cran_sim_agent.evaluation.paper.printed import MAIN, METHODS, Setting
from cran_sim_agent.evaluation.paper.run import TWO_FORMS, Results, published
from cran_sim_agent.evaluation.stats import NORMAL_95, estimate
from cran_sim_agent.evaluation.tables import Cell, Column, Table

FITTED = (
    "The model's constants were fitted to the baseline column of Tables 6 to 8, so the baseline's agreement "
    "is no evidence for the paper."
)
ECONOMICS = {
    "profit_usd_h": "Profit",
    "energy_usd_h": "Energy",
    "fronthaul_usd_h": "Fronthaul",
    "net_utility_usd_h": "Net utility",
}
TIMING = (
    "Ours is each seed's median CPU time for a decision, from request to reply, without HTTP, and with the "
    "learners run in torch. It depends on the machine, so a repeat changes it. The paper's times are from "
    "its own hardware, and seem to include a run of its simulator: its baseline takes 2 ms."
)


class Line(NamedTuple):
    keys: Sequence[Cell]
    measure: str
    setting: Setting = MAIN


def _beside(
    results: Results,
    number: int,
    title: str,
    keys: Sequence[Column],
    lines: Sequence[Line],
    spec: str,
    note: str,
) -> Table:
    ours = {label for method in METHODS for label in (published(method), method + SERVED)}
    guests = [label for label in results.labels if label not in ours]
    blank: list[Cell] = [None] * len(guests)
    rows: list[list[Cell]] = []
    for cells, measure, setting in lines:
        served = [*(method + SERVED if method in TWO_FORMS else None for method in METHODS), *guests]
        rows += [
            [
                *cells,
                "published",
                *(results.estimate(published(m), measure, setting) for m in METHODS),
                *blank,
            ],
            [*cells, "paper", *(paper.printed(number, measure, setting, m) for m in METHODS), *blank],
            [*cells, "served", *(label and results.estimate(label, measure, setting) for label in served)],
        ]
    fitted = {"baseline": "baseline (fitted)"} if number != 9 else {}
    columns = [
        *keys,
        Column("form", "Form"),
        *(Column(m, fitted.get(m, m), spec) for m in (*METHODS, *guests)),
    ]
    return Table(f"table-{number}", f"Table {number}. {title}", columns, rows, note)


def economics(results: Results) -> Table:
    lines = [Line([text], measure) for measure, text in ECONOMICS.items()]
    note = f"{FITTED} The paper gives the baseline's energy as 2.002 here and as 2.210 in Table 8."
    return _beside(
        results, 4, "Economics at 200 users, $/h", [Column("measure", "Measure")], lines, "z.3f", note
    )


def percentiles(results: Results) -> Table:
    lines = [Line([f"p{rank}"], f"p{rank}_latency_ms") for rank in paper.PERCENTILES]
    note = f"{FITTED} The paper gives the baseline's p95 as 50.24 here and as 40.25 in Table 7."
    keys = [Column("percentile", "Percentile")]
    return _beside(results, 5, "Latency at 200 users, ms", keys, lines, ".2f", note)


class Sweep(NamedTuple):
    table: int
    figure: int
    measure: str
    title: str
    unit: str
    spec: str
    note: str = FITTED


SWEEPS = (
    Sweep(6, 13, "profit_usd_h", "Profit", "$/h", "z.3f"),
    Sweep(7, 14, "p95_latency_ms", "p95 latency", "ms", ".2f"),
    Sweep(8, 15, "energy_usd_h", "Energy cost", "$/h", ".3f"),
    Sweep(9, 16, "decision_ms", "Decision time", "ms", ".3f", TIMING),
)
SENSITIVITIES = (SWEEPS[0]._replace(table=10), SWEEPS[1]._replace(table=11))


def by_users(results: Results, sweep: Sweep) -> Table:
    lines = [Line([setting.users], sweep.measure, setting) for setting in paper.SWEEP]
    title = f"{sweep.title} against users, {sweep.unit}"
    return _beside(
        results, sweep.table, title, [Column("users", "Users", "d")], lines, sweep.spec, sweep.note
    )


def sensitivity(results: Results, sweep: Sweep) -> Table:
    lines = [Line(setting[1:3], sweep.measure, setting) for setting in paper.SENSITIVITY]
    keys = [Column("mec_ms", "L_MEC, ms", "g"), Column("core_ms", "L_core, ms", "g")]
    note = (
        f"{FITTED} Nor are the slopes: both constants simply add to latency, and the revenue lost for each "
        "ms was taken from Table 10. The learners are not retrained here."
    )
    title = f"{sweep.title} at 200 users against L_MEC and L_core, {sweep.unit}"
    return _beside(results, sweep.table, title, keys, lines, sweep.spec, note)


def radio(results: Results) -> Table:
    shown = [
        *(Column(f"sinr_{db}_db", f"SINR ≥ {db} dB", ".1%") for db in paper.SINR_THRESHOLDS_DB),
        Column("high_cqi_share", "CQI ≥ 10", ".1%"),
        Column("mean_jain", "Jain index", ".3f"),
        Column("total_fronthaul_gbps", "Fronthaul, Gbps", ".2f"),
        Column("connected", "Connected", ".1f"),
    ]
    rows: list[list[Cell]] = [
        [label, *(results.estimate(label, column.key) for column in shown)] for label in results.labels
    ]
    return Table("radio", "The radio side at 200 users", [Column("policy", "Policy"), *shown], rows)


def against_constant(results: Results) -> Table:
    constant, scores, sla_met = results.best_constant(MAIN)
    site = results.plan.site
    columns = [
        Column("policy", "Policy"),
        Column("score", "Score", "z.4f"),
        Column("score_change", "Less the best constant's", "+z.4f"),
        Column("sla_met", "SLA met", ".1%"),
        Column("asleep", "RUs asleep", ".2f"),
    ]
    rows: list[list[Cell]] = [
        [
            label,
            results.estimate(label, "score"),
            estimate(results.values(label, "score") - scores),
            results.estimate(label, "sla_met"),
            results.estimate(label, "asleep").mean,
        ]
        for label in results.labels
    ]
    rows.append(
        [
            CONSTANT,
            estimate(scores, NORMAL_95),
            None,
            estimate(sla_met, NORMAL_95),
            len(constant.example(site).asleep),
        ]
    )
    note = (
        f"Not in the paper. The best constant action, chosen in hindsight, is {constant.describe(site)}. "
        "A method that does not beat it has gained nothing from its observations."
    )
    return Table("constant", "Against the best constant action, at 200 users", columns, rows, note)
