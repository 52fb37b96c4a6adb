"""What the live page is told: the site, the standings, and one policy's network and curves."""

import math
from dataclasses import asdict
from typing import Any

from cran_sim_agent.live.agent import Epoch
from cran_sim_agent.live.record import Moment, View
from cran_sim_agent.palette import colour
from cran_xapp.control.reasons import INTERVENTIONS
from cran_xapp.control.reply import named
from cran_xapp.sim.world import World

MAX_DRAWN_USERS = 1500
MAX_SHOWN_ORDERS = 8
CURVES = ("net_utility_usd_h", "power_w", "p95_latency_ms", "asleep")


def page_state(world: World, view: View, policy: str | None) -> dict[str, Any]:
    """A policy that is not being played gives way to the first after the baseline."""
    site = world.site
    state: dict[str, Any] = {
        "site": {
            "name": site.name,
            "size_m": (site.bounds_m[1] - site.bounds_m[0]).tolist(),
            "ru_ids": site.ru_ids,
            "positions_m": (site.positions_m - site.bounds_m[0]).tolist(),
            "p95_target_ms": site.sla.p95_latency_ms,
        },
        "epoch": view.epochs,
        "epoch_s": world.epoch_s,
        "finished": view.finished,
        "policies": [
            {"name": name, "colour": colour(name), **asdict(each)} for name, each in view.standings.items()
        ],
    }
    if view.latest is None:
        return state
    if policy is None or policy not in view.standings:
        policy = list(view.standings)[:2][-1]
    history = [moment for moment in view.history if policy in moment.points]
    return state | {
        "policy": policy,
        "time": view.latest.snapshot.time,
        "network": _network(world, view.latest, policy),
        "decision": _decision(world, view.latest, policy),
        "curves": {
            "time_s": [moment.time_s for moment in history],
            "policy": _curves(history, policy),
            "baseline": _curves(history, "baseline"),
        },
    }


def _curves(history: list[Moment], policy: str) -> dict[str, list[float]]:
    return {name: [round(getattr(each.points[policy], name), 3) for each in history] for name in CURVES}


def _network(world: World, epoch: Epoch, policy: str) -> dict[str, Any]:
    snapshot, step = epoch.snapshot, epoch.turns[policy].step
    drawn = slice(None, None, math.ceil(len(snapshot.users_m) / MAX_DRAWN_USERS) or 1)
    detail = world.network.user_detail(snapshot.links, step.config, snapshot.demand_scale)
    detail.server[detail.cqi == 0] = -1
    return {
        "users": len(snapshot.users_m),
        "users_m": (snapshot.users_m[drawn] - world.site.bounds_m[0]).round(1).tolist(),
        "servers": detail.server[drawn].tolist(),
        "load": step.outcome.dl_load.round(4).tolist(),
        "connected": step.outcome.connected.round().tolist(),
        "asleep": sorted(step.config.asleep),
    }


def _decision(world: World, epoch: Epoch, policy: str) -> dict[str, Any]:
    step, call = epoch.turns[policy].step, epoch.turns[policy].call
    reply = step.reply and {
        "policy": step.reply["policy"],
        "wake": step.reply["wake"],
        "sleep": step.reply["sleep"],
        "orders": step.reply.get("orders", [])[:MAX_SHOWN_ORDERS],
        "predicted": step.reply["predicted"],
        "reasons": [each | {"guard": each["code"] in INTERVENTIONS} for each in step.reply["reasons"]],
    }
    return {
        "in_force": named(world.site, step.config),
        "actual": step.outcome.kpis._asdict(),
        "sla_met": step.outcome.sla_met,
        "round_trip_ms": call.round_trip_s * 1000,
        "problem": call.problem,
        "reply": reply,
    }
