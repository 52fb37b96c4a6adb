"""A page with each policy's latency, by percentile and over time. It needs no network."""

from collections.abc import Mapping, Sequence

import numpy as np

from cran_sim_agent.evaluation.plots import Plot, Trace, canvas, line, plain
from cran_sim_agent.loadtest.generator import Samples
from cran_sim_agent.palette import colour

TIME_BINS = 100
_TICKS = {2: "p50", 10: "p90", 20: "p95", 100: "p99", 1000: "p99.9", 10_000: "p99.99", 100_000: "p99.999"}


def page(title: str, runs: Mapping[str, Samples], budget_ms: float) -> str:
    titles = ("Round trip (solid) and the xApp's own time (dotted)", "The slowest round trip in each moment")
    figure = canvas(820, rows=2, subplot_titles=titles, vertical_spacing=0.13)
    for policy, samples in runs.items():
        figure.add_trace(line(policy, **_tail(samples.latency_ms)), 1, 1)
        dotted = {"color": colour(policy), "width": 1.5, "dash": "dot"}
        figure.add_trace(line(policy, False, line=dotted, **_tail(samples.server_ms)), 1, 1)
        figure.add_trace(line(policy, False, **_slowest(samples)), 2, 1)
    _budget(figure, budget_ms, max(max(samples.due_s, default=0) for samples in runs.values()), runs)
    figure.update_yaxes(type="log", title_text="ms", dtick="D2", minorloglabels="complete")
    figure.update_xaxes(type="log", tickvals=list(_TICKS), ticktext=list(_TICKS.values()), row=1)
    figure.update_xaxes(title_text="seconds into the test", row=2)
    figure.update_layout(title={"text": plain(title), "font_size": 15}, margin_t=90)
    config = {"displaylogo": False, "modeBarButtons": [["toImage", "resetViews"]]}
    return str(figure.to_html(include_plotlyjs=True, config=config))


def _tail(values_ms: Sequence[float]) -> Trace:
    """At x, one request in x took longer."""
    known = np.asarray(values_ms)
    known = known[~np.isnan(known)]
    one_in = np.geomspace(1, max(known.size, 1), 200 if known.size else 0)
    return {
        "x": one_in.tolist(),
        "y": np.quantile(known, 1 - 1 / one_in, method="higher").tolist() if known.size else [],
        "text": [f"p{100 - 100 / x:.5g}" for x in one_in],
        "hovertemplate": "%{text}: %{y:.3f} ms",
    }


def _slowest(samples: Samples) -> Trace:
    due_s = np.asarray(samples.due_s, float)
    width_s = due_s.max(initial=1e-3) / TIME_BINS
    slowest_ms = np.zeros(TIME_BINS + 1)
    np.maximum.at(slowest_ms, (due_s / width_s).astype(int), samples.latency_ms)
    bins = np.flatnonzero(slowest_ms)
    return {"x": (bins * width_s).tolist(), "y": slowest_ms[bins].tolist()}


def _budget(figure: Plot, budget_ms: float, end_s: float, runs: Mapping[str, Samples]) -> None:
    """As a trace, so that the axes always reach it."""
    style = {"color": "#c0392b", "width": 1, "dash": "dash"}
    most = max(len(samples.latency_ms) for samples in runs.values())
    for row, span in enumerate(([1, max(most, 2)], [0, end_s]), 1):
        figure.add_trace(
            line(f"{budget_ms:g} ms budget", row == 1, x=span, y=[budget_ms] * 2, line=style), row, 1
        )
