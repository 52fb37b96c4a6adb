"""Plays policies on the same users, and compares them with the baseline and the oracle."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json

from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import DecideRequest, parse
from cran_xapp.control.reasons import KEPT_AWAKE
from cran_xapp.ran.model import Floats
from cran_xapp.ran.score import Kpis
from cran_xapp.ran.site import Config
from cran_xapp.sim.loop import Decide, Loop, Step
from cran_xapp.sim.oracle import oracle
from cran_xapp.sim.world import Snapshot, World

PREDICTED = (
    "profit_usd_h",
    "p95_latency_ms",
    "energy_usd_h",
    "fronthaul_usd_h",
    "served_fraction",
    "harmed_share",
)
# The reasons with which the guard says that it changed a proposal but let it stand.
AMENDMENTS = frozenset({*KEPT_AWAKE, "max_asleep", "coverage", "sla_risk", "knob_limit", "knob_hold"}) - {
    "not_measured"
}


class Player(NamedTuple):
    policy: str  # the name that its requests ask for
    decide: Decide


def in_process(controller: Controller) -> Decide:
    """The code behind `/decide`, JSON included, with no server."""
    return lambda request: controller.decide(parse(DecideRequest, to_json(request)))


class Row(NamedTuple):
    """What a comparison needs from one policy's epoch."""

    kpis: Kpis
    score: float
    sla_met: bool
    asleep: frozenset[int]
    switches: int
    overruled: bool  # another policy or the guard decided
    amended: bool  # the policy decided, and the guard changed a part
    predicted: tuple[float, ...] | None  # in the order of `PREDICTED`
    users: int


def row_of(step: Step) -> Row:
    outcome, reply = step.outcome, step.reply
    predicted = reply and reply["predicted"]
    overruled = reply is not None and reply["policy"] != step.request["policy"]
    return Row(
        outcome.kpis,
        outcome.score,
        outcome.sla_met,
        step.config.asleep,
        step.switches,
        overruled,
        reply is not None and not overruled and any(each["code"] in AMENDMENTS for each in reply["reasons"]),
        tuple(predicted[name] for name in PREDICTED) if predicted else None,  # type: ignore[literal-required]
        step.users,
    )


def unasked_row(world: World, snapshot: Snapshot, config: Config, before: Config) -> Row:
    """For a configuration that no controller chose."""
    outcome, users = (
        world.network.evaluate(snapshot.links, config, snapshot.demand_scale),
        len(snapshot.users_m),
    )
    switches = len(config.asleep ^ before.asleep)
    return Row(
        outcome.kpis, outcome.score, outcome.sla_met, config.asleep, switches, False, False, None, users
    )


def play(world: World, players: Mapping[str, Player]) -> dict[str, list[Row]]:
    """One run of each player, and of `baseline` and `oracle`, by label."""
    baseline = world.site.baseline_config
    loops = {label: Loop(world, *player) for label, player in players.items()}
    rows: dict[str, list[Row]] = {label: [] for label in ("baseline", *players, "oracle")}
    last = {"baseline": baseline, "oracle": baseline}
    for snapshot in islice(world, world.epochs):
        for label, loop in loops.items():
            rows[label].append(row_of(loop.step(snapshot)))
        best = oracle(world, snapshot)
        for label, config in (("baseline", baseline), ("oracle", best)):
            if label not in players:
                rows[label].append(unasked_row(world, snapshot, config, last[label]))
                last[label] = config
    return rows


@dataclass(frozen=True)
class Summary:
    """Means over all epochs. Shares run from 0 to 1, and are None where there is nothing to divide by."""

    score: float
    capture: float | None  # of the oracle's gain in score over the baseline
    avoidable_misses: float  # epochs in which the oracle meets the SLA and the policy does not
    longest_miss: int  # the most avoidable misses in a row
    sla_met: float
    energy_saved: float | None
    harmed_share: float  # of all users in all epochs, as is the next
    uncovered_share: float
    net_utility_usd_h: float
    profit_usd_h: float
    energy_usd_h: float
    fronthaul_usd_h: float
    p95_latency_ms: float
    served_fraction: float
    power_w: float
    asleep: float
    switches: float
    most_switches_of_one_ru: int  # in any one run
    overruled: float
    amended: float
    prediction_error: dict[str, float] | None  # mean absolute
    prediction_bias: dict[str, float] | None  # predicted less true


def summarise(runs: Sequence[Mapping[str, Sequence[Row]]], label: str) -> Summary:
    """Pools the epochs of several runs of `play`."""
    own, baseline, best = (
        [row for run in runs for row in run[each]] for each in (label, "baseline", "oracle")
    )
    score, floor, ceiling = (_mean(row.score for row in rows) for rows in (own, baseline, best))
    power_w, baseline_w = (_mean(row.kpis.power_w for row in rows) for rows in (own, baseline))
    errors: Floats = np.array(
        [np.subtract(row.predicted, attrgetter(*PREDICTED)(row.kpis)) for row in own if row.predicted]
    )
    misses = [_avoidable(run[label], run["oracle"]) for run in runs]
    kpis = Kpis(*map(_mean, zip(*(row.kpis for row in own), strict=True)))
    return Summary(
        score=score,
        capture=(score - floor) / (ceiling - floor) if ceiling - floor > 1e-12 else None,
        avoidable_misses=_mean(missed for run in misses for missed in run),
        longest_miss=max(sum(streak) for run in misses for _, streak in groupby(run)),
        sla_met=_mean(row.sla_met for row in own),
        energy_saved=1 - power_w / baseline_w if baseline_w else None,
        harmed_share=_of_users(own, [row.kpis.harmed_share for row in own]),
        uncovered_share=_of_users(own, [row.kpis.uncovered_share for row in own]),
        net_utility_usd_h=kpis.net_utility_usd_h,
        profit_usd_h=kpis.profit_usd_h,
        energy_usd_h=kpis.energy_usd_h,
        fronthaul_usd_h=kpis.fronthaul_usd_h,
        p95_latency_ms=kpis.p95_latency_ms,
        served_fraction=kpis.served_fraction,
        power_w=power_w,
        asleep=_mean(len(row.asleep) for row in own),
        switches=_mean(row.switches for row in own),
        most_switches_of_one_ru=max(_most_switches(run[label]) for run in runs),
        overruled=_mean(row.overruled for row in own),
        amended=_mean(row.amended for row in own),
        prediction_error=_by_kpi(np.abs(errors)),
        prediction_bias=_by_kpi(errors),
    )


def _of_users(rows: Sequence[Row], shares: list[float]) -> float:
    """Weighs each epoch by its users, so that an empty night does not thin out a busy hour's harm."""
    users = np.array([row.users for row in rows])
    return float(users @ shares / max(users.sum(), 1))


def _avoidable(own: Sequence[Row], best: Sequence[Row]) -> list[bool]:
    return [top.sla_met and not row.sla_met for row, top in zip(own, best, strict=True)]


def _most_switches(rows: Sequence[Row]) -> int:
    """A run starts with every RU awake, so an RU's first sleep is a switch."""
    states = [frozenset[int](), *(row.asleep for row in rows)]
    return max(Counter(ru for old, new in pairwise(states) for ru in old ^ new).values(), default=0)


def _by_kpi(errors: Floats) -> dict[str, float] | None:
    return dict(zip(PREDICTED, errors.mean(axis=0).tolist(), strict=True)) if len(errors) else None


def _mean(values: Iterable[float]) -> float:
    values = list(values)
    return math.fsum(values) / len(values)
