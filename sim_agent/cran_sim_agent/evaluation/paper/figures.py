"""The content of Figures 4 to 16."""

from collections.abc import Sequence

import numpy as np

from cran_sim_agent.evaluation import plots
from cran_sim_agent.evaluation.output import Figure
from cran_sim_agent.evaluation.paper import printed as paper
from cran_sim_agent.evaluation.paper.claims import RADAR
from cran_sim_agent.evaluation.paper.measures import CDF_LATENCIES_MS
from cran_sim_agent.evaluation.paper.run import Results, published, world_of
from cran_sim_agent.evaluation.paper.tables import ECONOMICS, Sweep
from cran_sim_agent.evaluation.stats import NORMAL_95, Estimate, estimate

RADAR_AXES = ("Profit", "1 / p95 latency", "1 / energy cost", "1 / fronthaul load", "Connected users")


def _figure(number: int, title: str, plot: plots.Plot, note: str = "") -> Figure:
    return Figure(f"figure-{number}", f"Figure {number}. {title}", plot, note)


def _grouped(
    groups: Sequence[str], by_label: dict[str, list[Estimate]], x_title: str, y_title: str
) -> plots.Plot:
    plot = plots.canvas()
    plot.add_traces(
        [plots.bar(label, x=groups, **plots.with_errors("y", each)) for label, each in by_label.items()]
    )
    return plot.update_xaxes(title_text=x_title, type="category").update_yaxes(title_text=y_title)


def layout(results: Results) -> Figure:
    site, seed = results.plan.site, results.plan.seeds[0]
    users_m = next(iter(world_of(results.plan, seed, paper.MAIN))).users_m
    low, high = site.bounds_m
    plot = plots.canvas(520)
    for name, positions_m, text, marker in (
        ("users", users_m, None, {"color": "#8a94a6", "size": 5}),
        ("RUs", site.positions_m, site.ru_ids, {"color": plots.INK, "size": 13, "symbol": "triangle-up"}),
        (
            "DU/CU and MEC",
            (low + high)[None] / 2,
            None,
            {"color": plots.INK, "size": 13, "symbol": "square-open"},
        ),
    ):
        x, y = positions_m.T.tolist()
        shown: plots.Trace = {
            "mode": "markers+text",
            "text": text and list(map(plots.plain, text)),
            "textposition": "top center",
        }
        plot.add_trace(plots.point(name, x=x, y=y, marker=marker, **shown))
    plot.update_xaxes(title_text="East, m", range=[low[0], high[0]], constrain="domain")
    plot.update_yaxes(title_text="North, m", range=[low[1], high[1]], scaleanchor="x")
    plot.update_layout(width=660)
    note = (
        f"The first snapshot of seed {seed}. In our model, fronthaul delay does not depend on distance to "
        "the DU."
    )
    return _figure(4, "The layout", plot, note)


def economics(results: Results) -> Figure:
    panels = {
        f"{text}, $/h": {label: results.estimate(label, measure) for label in results.labels}
        for measure, text in ECONOMICS.items()
    }
    return _figure(5, "Economics at 200 users", plots.bars_by_policy(panels))


def percentiles(results: Results) -> Figure:
    groups = [f"p{rank}" for rank in paper.PERCENTILES]
    bars = {
        label: [results.estimate(label, f"{each}_latency_ms") for each in groups] for label in results.labels
    }
    plot = _grouped(groups, bars, "Percentile of users", "Latency, ms")
    return _figure(
        6, "Latency percentiles", plot, "A user who is not connected counts as the 100 ms timeout."
    )


def latency_cdf(results: Results) -> Figure:
    plot = plots.canvas()
    for label in results.labels:
        share = 100 * results.values(label, "latency_cdf").mean(axis=0)
        plot.add_trace(plots.line(label, x=CDF_LATENCIES_MS.tolist(), y=share.tolist()))
    plot.update_xaxes(title_text="Latency, ms", range=[10, 60])
    plot.update_yaxes(title_text="Users at or below it, %")
    return _figure(
        7,
        "The distribution of latency",
        plot,
        "All users of all snapshots and seeds. Methods that choose alike hide each other; click a name to "
        "hide it.",
    )


def cqi(results: Results) -> Figure:
    users = np.array([results.values(label, "cqi_users").mean(axis=0) for label in results.labels])
    levels = list(range(users.shape[1]))
    plot = plots.canvas(660, rows=2, shared_xaxes=True, vertical_spacing=0.04)
    scale = {"title": {"text": "Users"}, "len": 0.48, "y": 0.77, "thickness": 14}
    names = list(map(plots.plain, results.labels))
    plot.add_heatmap(
        x=levels,
        y=names,
        z=users.tolist(),
        texttemplate="%{z:.0f}",
        colorbar=scale,
        colorscale="Greys",
        row=1,
        col=1,
    )
    for label, counts in zip(results.labels, users, strict=True):
        share = (100 * counts / counts.sum()).tolist()
        plot.add_trace(plots.line(label, x=levels, y=share, mode="lines+markers"), 2, 1)
    plot.update_yaxes(type="category", autorange="reversed", row=1).update_yaxes(title_text="Users, %", row=2)
    plot.update_xaxes(dtick=1, zeroline=False).update_xaxes(title_text="CQI (0 is not connected)", row=2)
    return _figure(
        8,
        "The distribution of CQI",
        plot.update_layout(legend={"y": 0.46, "yanchor": "top"}),
        "Mean users in a snapshot of 200.",
    )


def _per_ru(results: Results, measure: str, y_title: str) -> plots.Plot:
    def by_ru(label: str) -> list[Estimate]:
        columns = results.values(label, measure).T
        return [estimate(c[np.isfinite(c)] if np.isfinite(c).any() else [np.nan], NORMAL_95) for c in columns]

    ids = list(map(plots.plain, results.plan.site.ru_ids))
    return _grouped(ids, {label: by_ru(label) for label in results.labels}, "RU", y_title)


def fronthaul(results: Results) -> Figure:
    plot = _per_ru(results, "fronthaul_gbps", "Fronthaul load, Gbps")
    plots.limit(plot, results.plan.site.fronthaul.capacity_gbps, "capacity")
    return _figure(
        9, "Fronthaul load of each RU", plot, "Means over the snapshots; a sleeping RU counts as zero."
    )


def fairness(results: Results) -> Figure:
    plot = _per_ru(results, "jain", "Jain index of the users' peak rates").update_yaxes(range=[0, 1])
    return _figure(10, "Fairness within each RU", plot, "Over the snapshots in which the RU had users.")


def radar(results: Results) -> Figure:
    means = np.array([[results.estimate(label, each.key).mean for each in RADAR] for label in results.labels])
    better = means ** [float(each.sign) for each in RADAR]
    plot = plots.canvas(480, specs=[[{"type": "polar"}]])
    for label, radii in zip(results.labels, (better / better.max(axis=0)).tolist(), strict=True):
        plot.add_trace(
            plots.line(label, type="scatterpolar", r=[*radii, radii[0]], theta=[*RADAR_AXES, RADAR_AXES[0]])
        )
    plot.update_polars(
        radialaxis={
            "range": [0, 1.02],
            "angle": 90,
            "tickangle": 90,
            "showline": False,
            "ticks": "",
            "tickvals": [0.25, 0.5, 0.75],
            "gridcolor": plots.FAINT,
        },
        angularaxis_rotation=90,
    )
    return _figure(
        11,
        "Five objectives at once",
        plot.update_layout(width=860, legend_x=1.2),
        "Each axis is a share of the best value.",
    )


def coverage(results: Results) -> Figure:
    thresholds = paper.SINR_THRESHOLDS_DB
    bars = {
        label: [estimate(100 * results.values(label, f"sinr_{db}_db"), NORMAL_95) for db in thresholds]
        for label in results.labels
    }
    plot = _grouped([f"≥ {db} dB" for db in thresholds], bars, "Downlink SINR", "Connected users, %")
    given = "; ".join(f"{name} {share:.1%} at {db} dB" for (name, db), share in paper.SINR_COVERAGE.items())
    return _figure(
        12, "SINR coverage", plot.update_yaxes(range=[0, 100]), f"The paper's text gives: {given}."
    )


def by_users(results: Results, sweep: Sweep) -> Figure:
    timed = sweep.measure == "decision_ms"
    plot = plots.canvas(
        cols=2, shared_yaxes=True, horizontal_spacing=0.04, subplot_titles=("This run", "The paper")
    )
    users = [setting.users for setting in paper.SWEEP]

    def draw(label: str, col: int, points: list[Estimate]) -> None:
        errors = plots.with_errors("y", points)
        plot.add_trace(plots.line(label, col == 1, x=users, mode="lines+markers", **errors), 1, col)

    for label in results.labels:
        draw(label, 1, [results.estimate(label, sweep.measure, setting) for setting in paper.SWEEP])
    for method in paper.METHODS:
        draw(
            published(method),
            2,
            [paper.printed(sweep.table, sweep.measure, each, method) for each in paper.SWEEP],
        )
    plot.update_xaxes(title_text="Users").update_yaxes(title_text=f"{sweep.title}, {sweep.unit}", col=1)
    if timed:
        plot.update_yaxes(type="log", dtick="D2", minorloglabels="complete")
    return _figure(sweep.figure, f"{sweep.title} against users", plot)


def sensitivity(results: Results, sweeps: Sequence[Sweep]) -> Figure:
    plot = plots.canvas(cols=len(sweeps), horizontal_spacing=0.09)
    settings = sorted(paper.SENSITIVITY, key=lambda each: each.mec_ms + each.core_ms)
    added_ms = [each.mec_ms + each.core_ms for each in settings]
    for col, sweep in enumerate(sweeps, 1):
        for label in results.labels:
            errors = plots.with_errors(
                "y", [results.estimate(label, sweep.measure, each) for each in settings]
            )
            plot.add_trace(plots.line(label, col == 1, x=added_ms, mode="lines+markers", **errors), 1, col)
        plot.update_yaxes(title_text=f"{sweep.title}, {sweep.unit}", col=col)
    plot.update_xaxes(title_text="L_MEC + L_core, ms")
    return Figure(
        "sensitivity", "Sensitivity at 200 users", plot, "Only the sum of the two constants matters."
    )
