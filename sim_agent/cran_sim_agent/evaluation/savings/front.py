"""The Pareto front of energy against service."""

from itertools import compress
from typing import NamedTuple

from cran_sim_agent.evaluation import plots
from cran_sim_agent.evaluation.output import Figure
from cran_sim_agent.evaluation.savings.run import OTHER_HARM_PRICES, OTHER_WEIGHTS, Results
from cran_sim_agent.evaluation.tables import Cell, Column, Table
from cran_sim_agent.relevance import counts_harm, counts_latency
from cran_xapp.control.pareto import non_dominated
from cran_xapp.ran.site import Site

POLICY, WEIGHTS, HARM_PRICE = "policy", "other weights", "other price of harm"
_KINDS = dict.fromkeys(OTHER_WEIGHTS, WEIGHTS) | dict.fromkeys(OTHER_HARM_PRICES, HARM_PRICE)


class Cost(NamedTuple):
    """What a saving is set against."""

    column: Column  # its key is a field of `Point`
    front: Column
    axis_title: str
    scale: float


HARM = Cost(
    Column("harmed_share", "Users harmed", ".2%"),
    Column("on_harm_front", "On the harm front"),
    "Users harmed, %",
    100,
)
SLA = Cost(
    Column("sla_missed", "SLA missed", ".1%"),
    Column("on_sla_front", "On the SLA front"),
    "SLA missed, % of epochs",
    100,
)
LATENCY = Cost(
    Column("p95_latency_ms", "p95 latency, ms", ".1f"),
    Column("on_latency_front", "On the latency front"),
    "Mean p95 latency, ms",
    1,
)


def _costs(site: Site) -> list[Cost]:
    return [HARM] * counts_harm(site) + [SLA] + [LATENCY] * counts_latency(site)


class Point(NamedTuple):
    name: str
    kind: str
    saved_kwh: float
    sla_missed: float
    p95_latency_ms: float
    harmed_share: float


def _points(results: Results) -> list[Point]:
    played = [
        Point(
            label,
            _KINDS.get(label, POLICY),
            results.saved_kwh(label).mean(),
            1 - results.values(label, "sla_met").mean(),
            results.values(label, "p95_latency_ms").mean(),
            results.values(label, "harmed_share").mean(),
        )
        for label in results.played[0].summaries
    ]
    baseline_w, hours = results.values("baseline", "power_w").mean(), results.plan.hours
    return played + [
        Point(
            trial.name,
            results.hindsight.kind,
            (baseline_w - trial.power_w) / 1000 * hours,
            1 - trial.sla_met,
            trial.p95_latency_ms,
            trial.harmed_share,
        )
        for trial in results.hindsight.trials
    ]


def _front(points: list[Point], cost: str) -> list[Point]:
    """The oracle is left out, since nobody can run it."""
    points = sorted((each for each in points if each.name != "oracle"), key=lambda each: each.saved_kwh)
    values = [(each.saved_kwh, -getattr(each, cost)) for each in points]
    best = set(compress(values, non_dominated(values)))
    return [each for each, value in zip(points, values, strict=True) if value in best]  # ties included


def table(results: Results) -> Table:
    points, costs = _points(results), _costs(results.plan.site)
    fronts = [set(_front(points, cost.column.key)) for cost in costs]
    shown = [
        Column("name", "Point"),
        Column("kind", "Kind"),
        Column("saved_kwh", "Saved, kWh", "z,.1f"),
        *(cost.column for cost in costs),
    ]
    rows: list[list[Cell]] = [
        [
            *(getattr(each, column.key) for column in shown),
            *("yes" if each in front else "no" for front in fronts),
        ]
        for each in points
    ]
    return Table("pareto", "The points of the Pareto figure", [*shown, *(cost.front for cost in costs)], rows)


def figure(results: Results) -> Figure:
    points, costs, tried = _points(results), _costs(results.plan.site), results.hindsight.kind
    plot = plots.canvas(460, cols=len(costs), horizontal_spacing=0.09)
    for col, (column, _, title, scale) in enumerate(costs, 1):
        _draw(plot, col, points, column.key, scale, tried)
        # The baseline and many of the trials are far worse than the rest, and would crowd it.
        shown = [
            getattr(each, column.key) * scale
            for each in points
            if each.kind != tried and each.name != "baseline"
        ]
        margin = 0.15 * (max(shown) - min(shown)) + 0.5
        plot.update_yaxes(title_text=title, range=[min(shown) - margin, max(shown) + margin], col=col)
    plot.update_xaxes(title_text=f"Electricity saved over {results.plan.hours:,.5g} h, kWh")
    note = (
        "Lower right is better. The front joins the points that nothing but the oracle beats on both axes. "
        "Crosses are PCHAC with other priorities than the site's. Grey dots are the settings from which the "
        f"{results.hindsight.label} was chosen, each held throughout. The worst points lie above the frame."
    )
    return Figure("pareto", "The Pareto front: electricity against service", plot, note)


def _draw(plot: plots.Plot, col: int, points: list[Point], cost: str, scale: float, tried: str) -> None:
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
        plots.point(f"{tried}s", first, marker=dots, **at(of(tried))),
        plots.line("Pareto front", first, line={"color": plots.INK, "width": 1}, **at(_front(points, cost))),
        *(
            plots.point(f"pchac, {kind}", first, marker=crosses, **at(of(kind)))
            for kind in (WEIGHTS, HARM_PRICE)
            if of(kind)
        ),
        *(plots.point(each.name, first, **at([each])) for each in of(POLICY)),
    ]
    plot.add_traces(traces, 1, col)
