"""A replay's results, as CSV, JSON and a few lines of text."""

import csv
import json
from collections.abc import Iterable
from typing import TextIO

from cran_xapp.field.replay import Interval, Tally
from cran_xapp.output import csv_field

FORMAT_VERSION = 1


def write_csv(file: TextIO, intervals: Iterable[Interval]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for at, row in enumerate(map(_flat, intervals)):
        if at == 0:
            writer.writerow(row)
        writer.writerow(map(csv_field, row.values()))


def _flat(interval: Interval) -> dict[str, object]:
    config, predicted = interval["config"], interval["predicted"]
    return {
        "time": interval["time"],
        "policy": interval["policy"],
        "split": config["split"],
        "tdd_dl": config["tdd_dl"],
        "mec_fraction": config["mec_fraction"],
        "asleep": "|".join(config["asleep"]),
        "wake": "|".join(interval["wake"]),
        "sleep": "|".join(interval["sleep"]),
        "baseline_kwh": interval["baseline_kwh"],
        "saved_kwh": interval["saved_kwh"],
        "sla_met": interval["sla_met"],
        "sla_risk": interval["sla_risk"],
        "baseline_sla_risk": interval["baseline_sla_risk"],
        "p95_latency_ms": predicted and predicted["p95_latency_ms"],
        "served_fraction": predicted and predicted["served_fraction"],
        "reason_codes": "|".join(reason["code"] for reason in interval["reasons"]),
        "reasons": " ".join(reason["message"] for reason in interval["reasons"]),
        "harmed_share": interval["harmed_share"],
    }


def write_json(file: TextIO, intervals: Iterable[Interval], tally: Tally, about: dict[str, object]) -> None:
    """One document, written as it is made. `tally` is read once the intervals are through."""
    file.write(json.dumps({"version": FORMAT_VERSION, **about}).removesuffix("}") + ', "intervals": [')
    for at, interval in enumerate(intervals):
        file.write(("," if at else "") + "\n" + json.dumps(interval))
    file.write(f'\n], "summary": {json.dumps(vars(tally))}}}\n')


def summary(tally: Tally, interval_s: float) -> str:
    lines = {
        "Intervals": f"{tally.intervals:,} of {interval_s:g} s, "
        f"{tally.intervals_without_estimate:,} not judged",
        "Energy saved": f"{tally.saved_kwh:,.2f} of {tally.baseline_kwh:,.2f} kWh "
        f"({tally.saved_fraction:.1%}), estimated",
        "Not claimed": tally.unclaimed_kwh
        and f"up to {tally.unclaimed_kwh:,.2f} kWh more, where the vendor's own saving was on",
        "Users harmed": f"{tally.harmed_share:.2%}, estimated",
        "SLA risk": f"{tally.expected_sla_misses:,.1f} intervals expected to miss, "
        f"against {tally.baseline_expected_sla_misses:,.1f} under the baseline",
        "RU switches": f"{tally.switches:,}, with at most {tally.most_asleep} asleep",
        "Reasons": ", ".join(f"{code} {count:,}" for code, count in tally.reasons.most_common()) or "none",
    }
    return "\n".join(f"{name:<14}{text}" for name, text in lines.items() if text)
