"""What all figures share: a policy has one colour, and its second form is dotted or hatched."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from plotly.subplots import make_subplots

from cran_sim_agent.evaluation.labels import CONSTANT, TUNED_RULE, is_second_form, policy_of
from cran_sim_agent.evaluation.stats import Estimate
from cran_sim_agent.palette import colour

INK, FAINT = "#1c2430", "#c4cad4"
Plot = Any  # plotly has no types
Trace = dict[str, Any]


def plain(text: str) -> str:
    """plotly reads tags in any text that it draws."""
    return escape(text, quote=False)


def colour_of(label: str) -> str:
    return INK if label in (CONSTANT, TUNED_RULE) else colour(policy_of(label))


def canvas(height: int = 400, rows: int = 1, cols: int = 1, **grid: Any) -> Plot:
    figure = make_subplots(rows, cols, **grid)
    figure.update_layout(
        template="none",
        height=height,
        font={"family": "system-ui, sans-serif", "size": 13, "color": INK},
        margin={"l": 70, "r": 20, "t": 36, "b": 55},
        legend={"tracegroupgap": 0},
        hoverlabel={"namelength": -1},
    )
    figure.update_annotations(font_size=14)
    axis = {
        "gridcolor": "#e9ecf1",
        "zerolinecolor": FAINT,
        "automargin": True,
        "title": {"standoff": 8, "font_size": 13},
    }
    return figure.update_xaxes(axis).update_yaxes(axis)


def _named(label: str, legend: bool) -> Trace:
    return {"name": plain(label), "legendgroup": label, "showlegend": legend}


def line(label: str, legend: bool = True, **trace: Any) -> Trace:
    style = {"color": colour_of(label), "width": 2, "dash": "dot" if is_second_form(label) else "solid"}
    marker = {"size": 6, "symbol": "diamond-open" if is_second_form(label) else "circle"}
    return {
        "type": "scatter",
        "mode": "lines",
        "line": style,
        "marker": marker,
        **_named(label, legend),
        **trace,
    }


def point(label: str, legend: bool = True, **trace: Any) -> Trace:
    marker = {
        "color": colour_of(label),
        "size": 11,
        "symbol": "diamond-open" if is_second_form(label) else "circle",
        "line": {"width": 2 if is_second_form(label) else 0},
    }
    return {"type": "scatter", "mode": "markers", "marker": marker, **_named(label, legend), **trace}


def bar(label: str, legend: bool = True, **trace: Any) -> Trace:
    marker: Trace = {"color": colour_of(label)}
    if is_second_form(label):
        marker["pattern"] = {"shape": "/", "size": 5, "solidity": 0.45, "bgcolor": "white"}
    return {"type": "bar", "marker": marker, **_named(label, legend), **trace}


def with_errors(axis: str, estimates: Iterable[Estimate]) -> Trace:
    """The values along `axis`, x or y, with their intervals."""
    means, intervals = zip(*estimates, strict=True)
    return {
        axis: means,
        f"error_{axis}": {"array": intervals, "thickness": 1, "width": 2, "color": "#566073"},
    }


def bars_by_policy(panels: dict[str, dict[str, Estimate]]) -> Plot:
    """Side by side, with one row for each policy. A panel's key is its axis title."""
    labels: Sequence[str] = list(next(iter(panels.values())))
    figure = canvas(110 + 26 * len(labels), cols=len(panels), shared_yaxes=True, horizontal_spacing=0.04)
    for col, (title, values) in enumerate(panels.items(), 1):
        for label in labels:
            errors = with_errors("x", [values[label]])
            figure.add_trace(bar(label, False, y=[plain(label)], orientation="h", **errors), 1, col)
        figure.update_xaxes(title_text=title, col=col)
    figure.update_yaxes(type="category", autorange="reversed", ticksuffix=" ")
    return figure.update_layout(barmode="overlay", margin_t=10)


def limit(figure: Plot, y: float, text: str, **where: Any) -> None:
    style = {"color": INK, "width": 1, "dash": "dash"}
    figure.add_hline(y, line=style, opacity=1, annotation_text=text, annotation_position="top left", **where)
