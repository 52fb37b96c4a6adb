"""Shadow mode: what a controller would have decided for recorded counters."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import MAX_USERS, Configuration, Current, DecideRequest, Predicted, Reason
from cran_xapp.control.reply import named
from cran_xapp.errors import InputError, listed
from cran_xapp.files.matching import by_ru, match_cells, pair_the_rest
from cran_xapp.files.series import Series
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site


class Interval(TypedDict):
    """Estimates are None where the counters could not be trusted, and every RU stays awake."""

    time: str
    policy: str
    config: Configuration
    wake: list[str]
    sleep: list[str]
    baseline_kwh: float | None
    saved_kwh: float | None
    sla_met: bool | None
    sla_risk: float | None
    baseline_sla_risk: float | None
    predicted: Predicted | None
    reasons: list[Reason]


def site_counters(
    series: Series, site: Site, notes: list[str], pair_cells: bool, users_per_load: float | None
) -> dict[str, Floats]:
    """By the field of a request: (intervals, RUs), with NaN for what was not measured."""
    cells = match_cells(series, site, notes)
    if pair_cells:
        cells = pair_the_rest(series, site, cells, notes)
    elif not any(cells):
        raise InputError(
            f"no cell ({listed((cell.name for cell in series.cells), 4)}) has the id or nci of an RU of site "
            f"{site.name} ({listed(site.ru_ids, 4)}); rename them, name their column with --csv cell=COLUMN, "
            "or add --pair-cells to try them on this site anyway"
        )
    if silent := [ru_id for ru_id, own in zip(site.ru_ids, cells, strict=True) if not own]:
        notes.append(f"these RUs have no counters, so they stay awake: {listed(silent)}")
    used = {at for own in cells for at in own}
    if spare := [cell.name for at, cell in enumerate(series.cells) if at not in used]:
        notes.append(f"these cells are left out: {listed(spare, 6)}")
    if missing := int(series.intervals[-1]) + 1 - len(series.intervals):
        notes.append(f"{missing:,} intervals have no rows, so they get no decision and count no saving")
    measured = {name: by_ru(series, name, cells) for name in series.values}
    counters = {"ru_load": measured["load"]} | {
        name: measured[name] for name in ("ul_load", "fh_load") if name in measured
    }
    if "fh_mbps" in measured:
        counters["fh_load"] = np.minimum(measured["fh_mbps"] / (1000 * site.per_ru("fronthaul_gbps")), 1)
    if "users" in measured and not np.isnan(measured["users"]).all():
        return counters | {"connected": np.minimum(measured["users"], MAX_USERS)}
    if users_per_load is None:
        raise InputError(
            "the file has no user counts; export RRC.ConnMean too, name its column with --csv users=COLUMN, "
            "or assume them with an option such as --users-per-load 60"
        )
    notes.append(f"the file has no user counts, so {users_per_load:g} are assumed for each unit of load")
    return counters | {"connected": users_per_load * measured["load"]}


def replay(
    controller: Controller, policy: str, series: Series, counters: dict[str, Floats]
) -> Iterator[Interval]:
    """`current` is the baseline, under which the counters were measured; `state` carries the decisions."""
    state, asleep, current = None, list[str](), Current(asleep=[])
    baseline = named(controller.site, controller.site.baseline_config)
    kwh_per_w = series.interval_s / 3_600_000
    for row, interval in enumerate(series.intervals.tolist()):
        end = series.time(interval + (not series.marks_end))
        fields = {"current": current, "state": state, "now": end, "measured_at": end}
        values = {
            name: [None if math.isnan(value) else value for value in grid[row].tolist()]
            for name, grid in counters.items()
        }
        request = DecideRequest.model_validate(
            {**fields, **values, "policy": policy, "epoch_s": series.interval_s}
        )
        reply = controller.decide(request)
        ours = theirs = reply["predicted"]
        if ours and reply["config"] != baseline:
            theirs = controller.decide(request.model_copy(update={"policy": "baseline"}))["predicted"]
        before, asleep, state = asleep, reply["config"]["asleep"], reply["state"]
        yield {
            "time": series.time(interval).isoformat().replace("+00:00", "Z"),
            "policy": reply["policy"],
            "config": reply["config"],
            "wake": _only_in(before, asleep),
            "sleep": _only_in(asleep, before),
            "baseline_kwh": theirs["power_w"] * kwh_per_w if theirs else None,
            "saved_kwh": (theirs["power_w"] - ours["power_w"]) * kwh_per_w if ours and theirs else None,
            "sla_met": reply["sla_met"],
            "sla_risk": ours["sla_risk"] if ours else None,
            "baseline_sla_risk": theirs["sla_risk"] if theirs else None,
            "predicted": ours,
            "reasons": reply["reasons"],
        }


def _only_in(these: list[str], those: list[str]) -> list[str]:
    others = set(those)
    return [ru_id for ru_id in these if ru_id not in others]


@dataclass
class Tally:
    """The sums of a replay. A sum of risks is the number of SLA misses to expect."""

    intervals: int = 0
    intervals_without_estimate: int = 0
    baseline_kwh: float = 0
    saved_kwh: float = 0
    saved_fraction: float = 0
    switches: int = 0
    most_asleep: int = 0
    intervals_missing_sla: int = 0
    expected_sla_misses: float = 0
    baseline_expected_sla_misses: float = 0
    reasons: Counter[str] = field(default_factory=Counter)

    def add(self, interval: Interval) -> Interval:
        self.intervals += 1
        self.intervals_without_estimate += interval["saved_kwh"] is None
        self.baseline_kwh += interval["baseline_kwh"] or 0
        self.saved_kwh += interval["saved_kwh"] or 0
        self.saved_fraction = self.saved_kwh / self.baseline_kwh if self.baseline_kwh else 0
        self.switches += len(interval["wake"]) + len(interval["sleep"])
        self.most_asleep = max(self.most_asleep, len(interval["config"]["asleep"]))
        self.intervals_missing_sla += interval["sla_met"] is False
        self.expected_sla_misses += interval["sla_risk"] or 0
        self.baseline_expected_sla_misses += interval["baseline_sla_risk"] or 0
        self.reasons.update({reason["code"] for reason in interval["reasons"]})
        return interval
