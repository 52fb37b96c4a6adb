"""The Pareto front of energy against service."""

from typing import NamedTuple

import numpy as np

from cran_sim_agent.evaluation import plots
from cran_sim_agent.evaluation.output import Figure
from cran_sim_agent.evaluation.savings.run import TRADE_OFFS, Results
from cran_sim_agent.evaluation.stats import undominated
from cran_sim_agent.evaluation.tables import Cell, Column, Table

POLICY, WEIGHTS, ACTION = "policy", "other weights", "constant action"
AXES = {"sla_missed": ("SLA missed, % of epochs", 100), "p95_latency_ms": ("Mean p95 latency, ms", 1)}


class Point(NamedTuple):
    name: str
    kind: str
    saved_kwh: float
    sla_missed: float
    p95_latency_ms: float


def _points(results: Results) -> list[Point]:
    played = [
        Point(
            label,
            WEIGHTS if label in TRADE_OFFS else POLICY,
            results.saved_kwh(label).mean(),
            1 - results.values(label, "sla_met").mean(),
            results.values(label, "p95_latency_ms").mean(),
        )
        for label in results.played[0].summaries
    ]
    baseline_w, hours = results.values("baseline", "power_w").mean(), results.plan.hours
    site = results.plan.site
    return played + [
        Point(
            constant.describe(site),
            ACTION,
            (baseline_w - kpis.power_w) / 1000 * hours,
            1 - met,
            kpis.p95_latency_ms,
        )
        for constant, _, met, kpis in results.held
    ]


def _front(points: list[Point], cost: str) -> list[Point]:
    """The oracle is left out, since nobody can run it."""
    points = sorted((each for each in points if each.name != "oracle"), key=lambda each: each.saved_kwh)
    best = undominated(np.array([(each.saved_kwh, -getattr(each, cost)) for each in points]))
    return [points[at] for at in best]


def table(results: Results) -> Table:
    points = _points(results)
    fronts = [set(_front(points, cost)) for cost in AXES]
    columns = [
        Column("name", "Point"),
        Column("kind", "Kind"),
        Column("saved_kwh", "Saved, kWh", "z,.1f"),
        Column("sla_missed", "SLA missed", ".1%"),
        Column("p95_latency_ms", "p95 latency, ms", ".1f"),
        Column("on_sla_front", "On the SLA front"),
        Column("on_latency_front", "On the latency front"),
    ]
    rows: list[list[Cell]] = [
        [*each, *("yes" if each in front else "no" for front in fronts)] for each in points
    ]
    return Table("pareto", "The points of the Pareto figure", columns, rows)


def figure(results: Results) -> Figure:
    points, plot = _points(results), plots.canvas(460, cols=2, horizontal_spacing=0.09)
    for col, (cost, (title, scale)) in enumerate(AXES.items(), 1):
        _draw(plot, col, points, cost, scale)
        # The baseline and many constant actions are far worse than the rest, and would crowd it.
        shown = [
            getattr(each, cost) * scale for each in points if each.kind != ACTION and each.name != "baseline"
        ]
        margin = 0.15 * (max(shown) - min(shown)) + 0.5
        plot.update_yaxes(title_text=title, range=[min(shown) - margin, max(shown) + margin], col=col)
    plot.update_xaxes(title_text=f"Electricity saved over {results.plan.hours:,.5g} h, kWh")
    note = (
        "Lower right is better. The front joins the points that nothing but the oracle beats on both axes. "
        "Crosses are PCHAC with weights from latency only to energy only. Grey dots are the actions of the "
        "paper's grid, each held throughout; the worst, and often the baseline, lie above the frame."
    )
    return Figure("pareto", "The Pareto front: electricity against service", plot, note)


def _draw(plot: plots.Plot, col: int, points: list[Point], cost: str, scale: float) -> None:
    def at(chosen: list[Point]) -> plots.Trace:
        return {
            "x": [each.saved_kwh for each in chosen],
            "y": [getattr(each, cost) * scale for each in chosen],
            "hovertext": [plots.plain(each.name) for each in chosen],
        }

    def of(kind: str) -> list[Point]:
        return [each for each in points if each.kind == kind]

    first = col == 1
    dots = {"color": plots.FAINT, "size": 5}
    crosses = {"color": plots.colour_of("pchac"), "size": 8, "symbol": "x"}
    traces = [
        plots.point("constant actions", first, marker=dots, **at(of(ACTION))),
        plots.line("Pareto front", first, line={"color": plots.INK, "width": 1}, **at(_front(points, cost))),
        *(
            [plots.point("pchac, other weights", first, marker=crosses, **at(of(WEIGHTS)))]
            if of(WEIGHTS)
            else []
        ),
        *(plots.point(each.name, first, **at([each])) for each in of(POLICY)),
    ]
    plot.add_traces(traces, 1, col)
