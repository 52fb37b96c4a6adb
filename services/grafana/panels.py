"""The pieces that both dashboards are built from. Queries are given as {legend: PromQL}."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    timeseries,
)
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model

from cran_sim_agent.palette import COLOURS

DATASOURCE_UID = "cran-prometheus"
SOURCE = model.DataSourceRef("prometheus", "${datasource}")
TAG = "cran-xapp"
GOOD, BAD, PLAIN = "green", "red", COLOURS["pchac"]


def board(title: str, description: str) -> dashboard.Dashboard:
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    others = dashboard.DashboardLink(TAG).type(model.DashboardLinkType.DASHBOARDS).tags([TAG]).keep_time(True)
    return (
        dashboard.Dashboard(f"cran-xapp: {title}")
        .uid(f"cran-{title.lower()}")
        .description(description)
        .tags([TAG])
        .time("now-10m", "now")
        .refresh("5s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(source.current(model.VariableOption(True, "Prometheus", DATASOURCE_UID)))
        .link(others)
    )


def policy_choice() -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable("policy")
        .label("Policy for the RU panels")
        .datasource(SOURCE)
        .query("label_values(cran_sim_epochs_total, policy)")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .current(model.VariableOption(True, "pchac", "pchac"))
    )


def _panel(panel, title: str, about: str, unit: str, queries: dict[str, str], *, instant: bool = False):
    panel.title(title).description(about).unit(unit).datasource(SOURCE)
    for ref_id, (legend, expr) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(ref_id).datasource(SOURCE).expr(expr).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel


def _fixed(colour: str) -> model.DynamicConfigValue:
    return model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})


def _with_policy_colours(panel, queries: dict[str, str]):
    if "{{policy}}" in queries:
        for policy, colour in COLOURS.items():
            panel.override_by_name(policy, [_fixed(colour)])
    return panel


def _colouring(mode: model.FieldColorModeId) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(mode)


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _legend(shown: bool) -> common.VizLegendOptions:
    legend = common.VizLegendOptions().show_legend(shown).display_mode(style.LegendDisplayMode.LIST)
    return legend.placement(style.LegendPlacement.BOTTOM)


def curves(
    title: str, about: str, unit: str, queries: dict[str, str], *, span: int = 12, steps: bool = False
) -> timeseries.Panel:
    """A series with the legend `target` is drawn as a dashed limit."""
    tooltip = common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI).sort(style.SortOrder.DESCENDING)
    panel = (
        _panel(timeseries.Panel(), title, about, unit, queries)
        .span(span)
        .height(8)
        .color_scheme(_colouring(model.FieldColorModeId.PALETTE_CLASSIC))
        .line_width(2)
        .line_interpolation(style.LineInterpolation.STEP_AFTER if steps else style.LineInterpolation.LINEAR)
        .show_points(style.VisibilityMode.NEVER)
        .axis_soft_min(0)
        .legend(_legend(True))
        .tooltip(tooltip)
    )
    if "target" in queries:
        dashed = model.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [10, 10]})
        panel.override_by_name("target", [_fixed(BAD), dashed])
    return _with_policy_colours(panel, queries)


def bars(title: str, about: str, unit: str, expr: str) -> bargauge.Panel:
    """One bar for each policy."""
    queries = {"{{policy}}": expr}
    panel = (
        _panel(bargauge.Panel(), title, about, unit, queries, instant=True)
        .span(6)
        .height(8)
        .min(0)
        .decimals(1)
        .color_scheme(_colouring(model.FieldColorModeId.PALETTE_CLASSIC))
        .orientation(style.VizOrientation.HORIZONTAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        .name_placement(style.BarGaugeNamePlacement.LEFT)
        .reduce_options(_last_value())
    )
    return _with_policy_colours(panel, queries)


def figure(title: str, about: str, unit: str, expr: str, *, bad_from: float | None = None) -> stat.Panel:
    steps = [model.Threshold(None, PLAIN if bad_from is None else GOOD)]
    if bad_from is not None:
        steps.append(model.Threshold(bad_from, BAD))
    return (
        _panel(stat.Panel(), title, about, unit, {title: expr}, instant=True)
        .span(6)
        .height(4)
        .color_scheme(_colouring(model.FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .graph_mode(style.BigValueGraphMode.NONE)
        .reduce_options(_last_value())
    )


def named_states(off: tuple[str, str], on: tuple[str, str]) -> list[model.ValueMapping]:
    """The text and colour for 0 and for 1."""
    states = {
        str(value): model.ValueMappingResult(*each, index=value) for value, each in enumerate((off, on))
    }
    return [model.ValueMap(states)]


def timeline(
    title: str, about: str, queries: dict[str, str], states: list[model.ValueMapping], *, span: int = 12
) -> statetimeline.Panel:
    return (
        _panel(statetimeline.Panel(), title, about, "none", queries)
        .span(span)
        .height(8)
        .color_scheme(_colouring(model.FieldColorModeId.FIXED).fixed_color(PLAIN))
        .mappings(states)
        .merge_values(True)
        .show_value(style.VisibilityMode.NEVER)
        .fill_opacity(80)
        .line_width(0)
        .legend(_legend(True))
    )
