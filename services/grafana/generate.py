"""Writes the dashboards as JSON: `python services/grafana/generate.py [FOLDER]`."""

import json
import sys
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from panels import BAD, GOOD, PLAIN, bars, board, curves, figure, named_states, policy_choice, timeline

POLICY = "{{policy}}"
USD_H = "suffix: $/h"
GREY = "#8a94a6"
FAILED_ORDERS = 'orders_total{result="failed"}'


def against_baseline(template: str, operator: str) -> str:
    """`template` has `%s` where a label filter goes."""
    own, baseline = (template % f'{{policy{sign}"baseline"}}' for sign in ("!=", "="))
    return f"{own} {operator} ignoring (policy) group_left () {baseline}"


def sla_compliance(window: str) -> str:
    return f"1 - rate(cran_sim_sla_misses_total[{window}]) / rate(cran_sim_epochs_total[{window}])"


def network() -> dict[str, list]:
    utility = "cran_sim_net_utility_dollars_per_second"
    mean_gain = against_baseline(f"avg_over_time({utility}%s[$__range])", "-")
    mean_power = against_baseline("avg_over_time(cran_sim_power_watts%s[$__range])", "/")
    return {
        "Against the baseline, over the time range (simulated)": [
            bars("Net utility gained", "Mean, less the baseline's.", USD_H, f"3600 * ({mean_gain})"),
            bars("Energy saved", "Share of the baseline's energy.", "percentunit", f"1 - {mean_power}"),
            bars(
                "Mean p95 latency",
                "The mean of each epoch's p95.",
                "s",
                "avg_over_time(cran_sim_p95_latency_seconds[$__range])",
            ),
            bars("SLA compliance", "Share of epochs.", "percentunit", sla_compliance("$__range")).max(1),
        ],
        "Epoch by epoch": [
            curves("Net utility", "Profit less energy and fronthaul.", USD_H, {POLICY: f"3600 * {utility}"}),
            curves(
                "Energy saved over time",
                "Share of the baseline's power.",
                "percentunit",
                {POLICY: "1 - " + against_baseline("cran_sim_power_watts%s", "/")},
            ),
            curves(
                "p95 latency and its target",
                "Over all users.",
                "s",
                {POLICY: "cran_sim_p95_latency_seconds", "target": "cran_sim_p95_latency_target_seconds"},
            ),
            timeline(
                "SLA met",
                "Latency, fronthaul cost and served demand together.",
                {POLICY: "cran_sim_sla_met"},
                named_states(("missed", BAD), ("met", GOOD)),
            ),
            curves(
                "Users",
                "Connected users have coverage.",
                "short",
                {"in the area": "cran_sim_users", POLICY: "cran_sim_connected_users"},
            ),
            curves("RUs asleep", "By policy.", "short", {POLICY: "cran_sim_sleeping_rus"}, steps=True),
            curves(
                "Users harmed",
                "Share who lose coverage, or land in a congested cell, because of a sleep.",
                "percentunit",
                {POLICY: "cran_sim_harmed_ratio"},
            ),
            curves(
                "Users who lose coverage",
                "Share who would have it with every cell awake.",
                "percentunit",
                {POLICY: "cran_sim_uncovered_ratio"},
            ),
        ],
        "Chosen configuration": [
            timeline(
                "Functional split",
                "The split in force.",
                {POLICY: 'cran_sim_split{split="7.2"}'},
                named_states(("split 2", GREY), ("split 7.2", PLAIN)),
                span=8,
            ),
            *(
                curves(title, about, "percentunit", {POLICY: metric}, span=8, steps=True).max(1)
                for title, about, metric in (
                    ("TDD downlink share", "The ratio in force.", "cran_sim_tdd_downlink_ratio"),
                    ("Edge offload", "Share of tasks run at the edge.", "cran_sim_offload_ratio"),
                )
            ),
        ],
        "Radio units under $policy": [
            timeline(
                "Sleep timeline",
                "One row for each RU.",
                {"{{ru}}": 'cran_sim_ru_asleep{policy="$policy"}'},
                named_states(("awake", PLAIN), ("asleep", GREY)),
            )
            .height(11)
            .per_page(20),
            curves(
                "RU load",
                "Downlink. Above 100%, demand goes unserved.",
                "percentunit",
                {"{{ru}}": 'cran_sim_ru_load_ratio{policy="$policy"}'},
            ).height(11),
        ],
    }


def rate(metric: str, by: str = "", window: str = "$__rate_interval") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate({metric}[{window}]))"


def quantile(share: float, histogram: str, by: str = "policy, le") -> str:
    return f"histogram_quantile({share}, {rate(f'{histogram}_bucket', by, '1m')})"


def prediction_error(title: str, unit: str, metric: str, factor: str = ""):
    expr = f"{factor}avg_over_time(abs(cran_sim_{metric})[1m:2s])"
    return curves(title, "Mean absolute error over a minute.", unit, {POLICY: expr}, span=8)


def link() -> list:
    def in_range(metric: str) -> str:
        return f"sum(increase(cran_link_{metric}[$__range]))"

    about = "Over the time range."
    return [
        figure(
            "Saved by the link",
            f"{about} An estimate.",
            "kwatth",
            in_range("saved_joules_total") + " / 3.6e6",
        ),
        figure("Failed orders", about, "none", f"round({in_range(FAILED_ORDERS)})", bad_from=1),
        figure("Rollbacks", about, "none", f"round({in_range('rollbacks_total')})"),
        figure(
            "Cells stuck asleep", "Ordered to wake in vain.", "none", "sum(cran_link_cells_stuck)", bad_from=1
        ),
        curves(
            "Cells asleep",
            "Held cells stay awake after a rollback. Unavailable ones are off by no order of the link.",
            "short",
            {
                f"{{{{site}}}} {state}": f"cran_link_cells_{state}"
                for state in ("asleep", "held", "unavailable")
            },
            steps=True,
        ),
        curves(
            "Feed age",
            "Since the end of the last period that was read.",
            "s",
            {"{{site}}": "cran_link_feed_age_seconds", "{{site}} epoch": "cran_link_epoch_seconds"},
        ),
    ]


def service() -> dict[str, list]:
    decision = "cran_xapp_decision_duration_seconds"
    # A readiness probe's 503 is no error.
    errors = 'cran_xapp_http_requests_total{status=~"[45]..", route!~"/ric/v1/health/.*"}'
    decisions, fallbacks = "cran_xapp_decisions_total", "cran_xapp_fallbacks_total"
    return {
        "Now": [
            figure("xApp", "Whether Prometheus reaches it.", "none", 'min(up{job="xapp"})').mappings(
                named_states(("down", BAD), ("up", GOOD))
            ),
            figure("Decisions", "Over a minute.", "ops", rate(decisions, window="1m")),
            figure(
                "Decision time, p99", "Over a minute.", "s", quantile(0.99, decision, "le"), bad_from=0.01
            ),
            figure(
                "Alerts firing",
                "Prometheus lists them under Alerts.",
                "none",
                'count(ALERTS{alertstate="firing"}) or vector(0)',
                bad_from=1,
            ),
        ],
        "The link to the RAN (cran-xapp run)": link(),
        "Requests": [
            curves(
                "Request rate",
                "By route.",
                "reqps",
                {"{{route}}": rate("cran_xapp_http_requests_total", "route")},
            ),
            curves(
                "Errors",
                "4xx and 5xx replies, and the agent's requests that got no decision.",
                "reqps",
                {
                    "4xx and 5xx": f"{rate(errors)} or vector(0)",
                    "agent: {{result}}": rate('cran_sim_requests_total{result!="answered"}', "result"),
                },
            ),
        ],
        "Decision latency by policy": [
            curves("Median", "Inside the xApp.", "s", {POLICY: quantile(0.5, decision)}, span=8),
            curves(
                "p99",
                "Inside the xApp, against the near-real-time floor of 10 ms.",
                "s",
                {POLICY: quantile(0.99, decision), "target": "vector(0.01)"},
                span=8,
            ),
            curves(
                "Round trip, p99",
                "As the agent measures it.",
                "s",
                {POLICY: quantile(0.99, "cran_sim_round_trip_seconds")},
                span=8,
            ),
        ],
        "Guard": [
            curves(
                "Guard interventions",
                "By reason code.",
                "opm",
                {"{{code}}": "60 * " + rate("cran_xapp_guard_interventions_total", "code", "1m")},
            ),
            curves(
                "Fallbacks",
                "Share of a policy's decisions that PCHAC or the guard made in its place.",
                "percentunit",
                {POLICY: f"{rate(fallbacks, 'policy', '1m')} / {rate(decisions, 'policy', '1m')}"},
            ),
        ],
        "Prediction error, against the simulator's truth": [
            prediction_error("p95 latency error", "s", "p95_latency_prediction_error_seconds"),
            prediction_error("Power error", "watt", "power_prediction_error_watts"),
            prediction_error("Profit error", USD_H, "profit_prediction_error_dollars_per_second", "3600 * "),
        ],
    }


def as_json(dashboard: Dashboard, rows: dict[str, list]) -> str:
    for title, panels in rows.items():
        dashboard.with_row(Row(title))
        for panel in panels:
            dashboard.with_panel(panel)
    built = dashboard.build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    return json.dumps(built, cls=JSONEncoder, indent=1, sort_keys=True) + "\n"


def main(folder: Path) -> None:
    kpis = board("Network", "The simulator's true KPIs for each policy.").with_variable(policy_choice())
    health = board("Service", "The xApp's traffic, speed, guard and predictions.")
    (folder / "network.json").write_text(as_json(kpis, network()), "utf-8")
    (folder / "service.json").write_text(as_json(health, service()), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("dashboards"))
