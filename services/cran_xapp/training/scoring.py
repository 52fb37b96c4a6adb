"""Scores models through the code behind `/decide`, with the guard and without."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rich.table import Column, Table

from cran_xapp.control.controller import Controller
from cran_xapp.control.policies import Policy
from cran_xapp.control.situation import Situation
from cran_xapp.ran.site import Config, Site
from cran_xapp.sim.loop import Request
from cran_xapp.sim.measure import Player, in_process, play, summarise
from cran_xapp.sim.world import World
from cran_xapp.twin.twin import Twin


@dataclass
class Watched:
    """Plays a policy under the guard, and counts the switches that the guard refuses or adds."""

    policy: Policy
    ordered: int = 0
    changed: int = 0
    _last: tuple[frozenset[int], frozenset[int]] | None = None  # asleep before, and as proposed

    def propose(self, situation: Situation) -> Config:
        proposal = self.policy.propose(situation)
        self._last = situation.ordered.asleep, proposal.asleep
        return proposal

    def player(self, site: Site, name: str, twin: Twin) -> Player:
        guarded = in_process(Controller(site, {name: self}, twin=twin))

        def decide(request: Request) -> Any:
            reply = guarded(request)
            last, self._last = self._last, None
            if reply and last:
                asleep = frozenset(site.ru_index[ru_id] for ru_id in reply["config"]["asleep"])
                self.ordered += len(last[0] ^ last[1])
                self.changed += len(last[1] ^ asleep)
            return reply

        return Player(name, decide)


@dataclass(frozen=True)
class Scores:
    """Shares, as in `Summary`. Capture never comes without its misses."""

    capture: float | None
    avoidable_misses: float
    energy_saved: float | None
    harmed_share: float
    overruled: float
    switches_changed: float | None  # by the guard, over those that the policy proposed
    capture_no_guard: float | None
    avoidable_misses_no_guard: float


_HEADINGS = (
    "Capture", "Misses", "Energy saved", "Users harmed", "Over-ruled", "Switches changed",
    "Capture, no guard", "Misses, no guard",
)  # fmt: skip


def score_policies(site: Site, policies: Mapping[str, Policy], worlds: Sequence[World]) -> dict[str, Scores]:
    """By name, with PCHAC last."""
    twin, watched = Twin(site), {name: Watched(policy) for name, policy in policies.items()}
    players = {name: each.player(site, name, twin) for name, each in watched.items()}
    players["pchac"] = Player("pchac", in_process(Controller(site, twin=twin)))
    names, unguarded = list(players), in_process(Controller(site, policies, guard=False, twin=twin))
    players |= {f"{name} unguarded": Player(name, unguarded) for name in names}
    runs, scores = [play(world, players) for world in worlds], {}
    for name in names:
        own, bare, seen = summarise(runs, name), summarise(runs, f"{name} unguarded"), watched.get(name)
        scores[name] = Scores(
            own.capture, own.avoidable_misses, own.energy_saved, own.harmed_share, own.overruled,
            seen.changed / seen.ordered if seen and seen.ordered else None,
            bare.capture, bare.avoidable_misses,
        )  # fmt: skip
    return scores


def score_table(scores: Mapping[str, Scores]) -> Table:
    caption = (
        "Capture is the share of the oracle's gain in score over the baseline. A miss is an epoch in which "
        "only the oracle meets the SLA. Overruled are the epochs that the guard gave to PCHAC."
    )
    columns = (Column(each.replace("-", "-\n").replace(" ", "\n", 1), justify="right") for each in _HEADINGS)
    table = Table("Policy", *columns, box=None, caption=caption, collapse_padding=True, pad_edge=False)
    for name, figures in scores.items():
        shown = (
            "n/a" if value is None else f"{value:.{2 if key == 'harmed_share' else 1}%}"
            for key, value in asdict(figures).items()
        )
        table.add_row(name, *shown)
    return table
