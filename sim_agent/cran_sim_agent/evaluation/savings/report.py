"""The default report."""

import numpy as np

from cran_sim_agent.evaluation import plots
from cran_sim_agent.evaluation.labels import CONSTANT, YARDSTICKS, is_second_form
from cran_sim_agent.evaluation.output import Chapter, Figure, Report
from cran_sim_agent.evaluation.savings import front, tables
from cran_sim_agent.evaluation.savings.run import Results
from cran_sim_agent.evaluation.stats import estimate

PRINTED = ("summary", "electricity", "prediction")


def report(results: Results) -> Report:
    plan, sla = results.plan, results.plan.site.sla
    method = (
        "Every policy met the same users, and decided from telemetry through the code behind POST /decide. "
        "The baseline is the site with no controller. The oracle sees the true users and pays nothing to "
        "switch. The best constant action, chosen in hindsight from the paper's grid, is "
        f"{results.constant.describe(plan.site)}. The SLA is a p95 latency within {sla.p95_latency_ms:g} ms, "
        f"{sla.served_fraction:.1%} of demand served, and fronthaul within {sla.fronthaul_usd_ru_h:g} $/h "
        "for each RU. After ± stands half of a 95% interval over the seeds (Student's t); differences are "
        "paired by seed."
    )
    notes = (
        [f"In reading the trace: {'; '.join(plan.trace.notes)}."] if plan.trace and plan.trace.notes else []
    )
    chapters = [
        Chapter(
            "Savings", [_answer(results), method, *notes, _savings(results), tables.electricity(results)]
        ),
        Chapter("Risk and control", [tables.summary(results), tables.service(results), _timeline(results)]),
        Chapter("Trade-offs", [front.figure(results), front.table(results), tables.money(results)]),
        Chapter("Detail", [tables.paired(results), tables.prediction(results), tables.seeds(results)]),
    ]
    where = "random sites" if plan.random_site_rus else f"site {plan.site.name}"
    return Report(f"What each policy would have saved on {where}", plan, chapters)


def _answer(results: Results) -> str:
    served = [label for label in results.labels if label not in YARDSTICKS and not is_second_form(label)]
    best = max(served or [CONSTANT], key=lambda label: results.values(label, "score").mean())
    hours, saved_kwh = results.plan.hours, results.saved_kwh(best).mean()
    usd = abs(results.gain(best, "energy_usd_h").mean()) * hours
    met, baseline_met = (results.values(label, "sla_met").mean() for label in (best, "baseline"))
    return (
        f"Of the policies compared, {best} scored highest. Over {hours:,.5g} h it used "
        f"{abs(saved_kwh):,.1f} kWh (${usd:,.2f}) {'less' if saved_kwh >= 0 else 'more'} electricity than "
        f"the baseline, and met the SLA in {met:.1%} of epochs, against the baseline's {baseline_met:.1%}."
    )


def _savings(results: Results) -> Figure:
    panels = {
        f"Electricity saved over {results.plan.hours:,.5g} h, kWh": {
            label: estimate(results.saved_kwh(label)) for label in results.labels
        },
        "SLA missed, % of epochs": {
            label: estimate(100 - 100 * results.values(label, "sla_met")) for label in results.labels
        },
        "Overruled by the guard, % of epochs": {
            label: estimate(100 * results.values(label, "overruled")) for label in results.labels
        },
    }
    note = "Hatched bars have no guard: they show what a policy earns without PCHAC's rescues."
    return Figure("savings", "Savings and risk", plots.bars_by_policy(panels), note)


def _timeline(results: Results) -> Figure:
    titles = ("Connected users", "Power, kW", "p95 latency, ms", "RUs asleep")
    plot = plots.canvas(720, rows=len(titles), shared_xaxes=True, vertical_spacing=0.035)
    for label in results.labels:
        epochs, *series = np.mean([seed.timelines[label] for seed in results.played], axis=0).round(3)
        hours = (epochs * results.plan.epoch_s / 3600).tolist()
        visible = "legendonly" if is_second_form(label) else True
        for row, values in enumerate(series, 1):
            plot.add_trace(plots.line(label, row == 1, x=hours, y=values.tolist(), visible=visible), row, 1)
    for row, title in enumerate(titles, 1):
        plot.update_yaxes(title_text=title, row=row)
    plots.limit(plot, results.plan.site.sla.p95_latency_ms, "SLA", row=3, col=1)
    plot.update_xaxes(title_text="Hours from the start", row=len(titles))
    return Figure(
        "timeline", "Through the run", plot, "Means over the seeds. Click a name to show or hide it."
    )
