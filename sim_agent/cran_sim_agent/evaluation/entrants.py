"""Who takes part: each policy through the code behind `/decide`, with and without the guard."""

from collections.abc import Sequence

from cran_xapp.control.bounds import nearest
from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import DecideReply
from cran_xapp.errors import InputError, quoted, suggest
from cran_xapp.ran.site import Site
from cran_xapp.sim.loop import Decide, Request
from cran_xapp.sim.measure import Player, in_process

NO_GUARD = " (no guard)"
YARDSTICKS = ("baseline", "oracle")


def entrants(site: Site, policies: Sequence[str]) -> dict[str, Player]:
    guarded, bare = Controller(site), Controller(site, guard=False)
    players = {}
    for name in policies:
        if name in YARDSTICKS:
            continue
        if name not in guarded.policies:
            raise InputError(
                f"there is no policy {quoted(name)}; {suggest(name, guarded.policies)}", "--policy"
            )
        players[name] = Player(name, in_process(guarded))
        if name != "pchac":
            players[name + NO_GUARD] = Player(name, unguarded(bare))
    return players


def unguarded(controller: Controller) -> Decide:
    """Even with no guard, a network has only the knob values that its site file lists."""
    decide, limits = in_process(controller), controller.site.limits

    def within_knobs(request: Request) -> DecideReply | None:
        if reply := decide(request):
            config = reply["config"]
            config["split"] = config["split"] if config["split"] in limits.splits else limits.splits[0]
            config["tdd_dl"] = nearest(limits.tdd_dl, config["tdd_dl"])
            config["mec_fraction"] = nearest(limits.mec_fractions, config["mec_fraction"])
        return reply

    return within_knobs
