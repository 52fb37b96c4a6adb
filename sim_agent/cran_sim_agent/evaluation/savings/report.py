"""The default report."""

from itertools import compress

import numpy as np

from cran_sim_agent.evaluation import plots
from cran_sim_agent.evaluation.labels import YARDSTICKS, is_second_form
from cran_sim_agent.evaluation.output import Chapter, Figure, Report
from cran_sim_agent.evaluation.savings import front, tables
from cran_sim_agent.evaluation.savings.run import Results
from cran_sim_agent.evaluation.stats import estimate
from cran_sim_agent.relevance import counts_harm, counts_latency
from cran_xapp.ran.model import CONGESTED_LOAD
from cran_xapp.ran.site import Site

PRINTED = ("summary", "electricity", "prediction")


def report(results: Results) -> Report:
    plan = results.plan
    method = (
        "Every policy met the same users, and decided from telemetry through the code behind POST /decide. "
        "The baseline is the site with no controller. The oracle sees the true users and pays nothing to "
        f"switch. {results.hindsight.account} {_terms(plan.site)} After ± stands half of a 95% interval over "
        "the seeds (Student's t); differences are paired by seed."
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


def _terms(site: Site) -> str:
    """What the SLA and harm mean on this site."""
    wordings = {
        "a p95 latency within {:g} ms": site.sla.p95_latency_ms,
        "{:.1%} of demand served": site.sla.served_fraction,
        "fronthaul within {:g} $/h for each RU": site.sla.fronthaul_usd_ru_h,
        "at most {:.1%} of users harmed in an epoch": site.sla.harmed_share,
    }
    targets = [text.format(target) for text, target in wordings.items() if target is not None]
    sla = (
        f"The SLA is {', and '.join(targets)}." if targets else "The site has no SLA, so no epoch misses it."
    )
    harm = (
        f"A user is harmed who loses coverage, or lands in a cell above {CONGESTED_LOAD:.0%} load, and "
        "would not have with every cell awake. Each decision is judged on the users of the interval after "
        "the measured one. "
    )
    return harm * counts_harm(site) + sla


def _answer(results: Results) -> str:
    served = [label for label in results.labels if label not in YARDSTICKS and not is_second_form(label)]
    best = max(served or [results.hindsight.label], key=lambda label: results.values(label, "score").mean())
    hours, saved_kwh = results.plan.hours, results.saved_kwh(best).mean()
    usd = abs(results.gain(best, "energy_usd_h").mean()) * hours
    met, baseline_met = (results.values(label, "sla_met").mean() for label in (best, "baseline"))
    harmed, uncovered = (results.values(best, key).mean() for key in ("harmed_share", "uncovered_share"))
    harm = f" It harmed {harmed:.2%} of users, and {uncovered:.3%} lost coverage."
    return (
        f"Of the policies compared, {best} scored highest. Over {hours:,.5g} h it used "
        f"{abs(saved_kwh):,.1f} kWh (${usd:,.2f}) {'less' if saved_kwh >= 0 else 'more'} electricity than "
        f"the baseline, and met the SLA in {met:.1%} of epochs, against the baseline's {baseline_met:.1%}."
    ) + harm * counts_harm(results.plan.site)


def _savings(results: Results) -> Figure:
    harm = {label: estimate(100 * results.values(label, "harmed_share")) for label in results.labels}
    panels = {
        f"Electricity saved over {results.plan.hours:,.5g} h, kWh": {
            label: estimate(results.saved_kwh(label)) for label in results.labels
        },
        **({"Users harmed, %": harm} if counts_harm(results.plan.site) else {}),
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
    site = results.plan.site
    # In the order of a timeline's rows.
    shown = {
        "Connected users": True,
        "Power, kW": True,
        "p95 latency, ms": counts_latency(site),
        "Users harmed, %": counts_harm(site),
        "RUs asleep": True,
    }
    titles = list(compress(shown, shown.values()))
    plot = plots.canvas(720, rows=len(titles), shared_xaxes=True, vertical_spacing=0.035)
    for label in results.labels:
        epochs, *series = np.mean([seed.timelines[label] for seed in results.played], axis=0).round(3)
        hours = (epochs * results.plan.epoch_s / 3600).tolist()
        visible = "legendonly" if is_second_form(label) else True
        for row, values in enumerate(compress(series, shown.values()), 1):
            plot.add_trace(plots.line(label, row == 1, x=hours, y=values.tolist(), visible=visible), row, 1)
    for row, title in enumerate(titles, 1):
        plot.update_yaxes(title_text=title, row=row)
    targets = {
        "p95 latency, ms": site.sla.p95_latency_ms,
        "Users harmed, %": site.sla.harmed_share and 100 * site.sla.harmed_share,
    }
    for row, title in enumerate(titles, 1):
        if (target := targets.get(title)) is not None:
            plots.limit(plot, target, "SLA", row=row, col=1)
    plot.update_xaxes(title_text="Hours from the start", row=len(titles))
    return Figure(
        "timeline", "Through the run", plot, "Means over the seeds. Click a name to show or hide it."
    )
