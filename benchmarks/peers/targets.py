"""What is measured, and the targets that the figures are held to."""

import operator
from collections.abc import Mapping
from typing import NamedTuple

from .workload import BATCH


class Subject(NamedTuple):
    server: str
    bodies: str
    connections: int | None = 16  # for throughput
    latency: bool = True  # at one connection
    path: str = "/decide"
    decisions_per_request: int = 1


SUBJECTS = {
    "ours: dqn, no guard": Subject("no-guard", "bare"),
    "ours: dqn, guard": Subject("default", "guarded"),
    "ours: pchac": Subject("default", "pchac"),
    "ours: pchac, 100 RUs": Subject("large", "pchac-100", None),
    "ours: pchac, 256 RUs": Subject("large", "pchac-256", None),
    "ours: batch of 256": Subject("no-guard", "batches", 2, False, "/decide/batch", BATCH),
    "mosec": Subject("mosec-1", "bare"),
    "MLServer": Subject("mlserver", "bare"),
    "textbook FastAPI": Subject("fastapi", "bare"),
    # With enough connections that the next batch fills while one is worked on.
    "mosec, batches of 16": Subject("mosec-16", "bare", 64),
    "mosec, batches of 256": Subject("mosec-256", "bare", 768, False),
}
UNBATCHED = ("mosec", "MLServer", "textbook FastAPI")
BATCHED = ("mosec, batches of 16", "mosec, batches of 256")
TEXTBOOK = ("textbook FastAPI",)
MEMORY_LIMIT_MB = 300
_RELATIONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


class Target(NamedTuple):
    """Our figure over the best of the peers' must stand in `relation` to `bound`."""

    row: str
    ours: str
    figure: str
    peers: tuple[str, ...]
    relation: str
    bound: float


TARGETS = (
    Target("no-guard", "ours: dqn, no guard", "decisions_per_s", UNBATCHED, ">=", 2),
    Target("no-guard", "ours: dqn, no guard", "p50_us", (*UNBATCHED, BATCHED[0]), "<", 1),
    Target("no-guard", "ours: dqn, no guard", "p99_us", (*UNBATCHED, BATCHED[0]), "<", 1),
    Target("guard", "ours: dqn, guard", "decisions_per_s", UNBATCHED, ">=", 1),
    Target("pchac", "ours: pchac", "p50_us", TEXTBOOK, "<=", 1),
    Target("large", "ours: pchac, 100 RUs", "p50_us", TEXTBOOK, "<=", 30),
    Target("large", "ours: pchac, 256 RUs", "p50_us", TEXTBOOK, "<=", 100),
    Target("batch", "ours: batch of 256", "decisions_per_s", BATCHED, ">=", 3),
    Target("footprint", "ours: pchac", "memory_mb", (), "<=", 1),
    Target("footprint", "ours: pchac", "ready_s", ("MLServer",), "<=", 1),
)
ROWS = tuple(dict.fromkeys(target.row for target in TARGETS))


def judge(target: Target, figures: Mapping[str, Mapping[str, float]]) -> dict:
    theirs = {peer: figures[peer][target.figure] for peer in target.peers} or {"the limit": MEMORY_LIMIT_MB}
    best = (max if target.figure == "decisions_per_s" else min)(theirs, key=theirs.get)
    value = figures[target.ours][target.figure]
    ratio = value / theirs[best]
    return {
        "row": target.row,
        "subject": target.ours,
        "figure": target.figure,
        "ours": value,
        "against": best,
        "theirs": theirs[best],
        "ratio": ratio,
        "target": f"{target.relation} {target.bound:g}",
        "met": _RELATIONS[target.relation](ratio, target.bound),
    }
