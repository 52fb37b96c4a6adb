import numpy as np
import pytest

from cran_xapp.control.controller import Controller
from cran_xapp.control.policies import ProposalError
from cran_xapp.ran.network import Network
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import reference_site
from deciding import BUSY, QUIET, at, codes, controller, decide

ADAPTIVE = ["pchac", "threshold"]


class Fixed:
    def __init__(self, *asleep, knobs=("7.2", 0.8, 0.8)):
        self.config = Config(*knobs, frozenset(asleep))

    def propose(self, situation):
        return self.config


def with_policy(policy, guard=True, **settings):
    return Controller(controller(**settings).site, {"own": policy}, guard)


def always_on(*rus):
    return [ru.model_dump() | {"always_on": at in rus} for at, ru in enumerate(reference_site().rus)]


def covered_share(asleep):
    """By sampling, which the guard does not do."""
    network, rng = Network(reference_site()), np.random.default_rng(0)
    snr = network.draw_links(network.scatter_users(100_000, rng), rng).snr
    awake = [ru for ru in range(10) if f"ru-{ru}" not in asleep]
    return (snr[awake].max(axis=0) >= 10**-0.67).mean() / (snr.max(axis=0) >= 10**-0.67).mean()


def test_an_always_on_ru_stays_awake():
    first = int(decide(QUIET)["config"]["asleep"][0][3:])
    reply = decide(QUIET, controller(rus=always_on(first)))
    assert f"ru-{first}" not in reply["config"]["asleep"]
    reply = decide(QUIET, with_policy(Fixed(1, 5), rus=always_on(1)), policy="own")
    assert (reply["config"]["asleep"], codes(reply)[1:]) == (["ru-5"], ["always_on"])


@pytest.mark.parametrize("policy", [*ADAPTIVE, "baseline"])
def test_an_unavailable_ru_is_never_woken(policy):
    rush = {"ru_load": [0.7, 0.6, 0, 0.9, 0.7, 0.7, 0.6, 1, 0.6, 0.9], "connected": 330}
    reply = decide(rush, current={"asleep": ["ru-2"]}, unavailable=["ru-2"], policy=policy)
    assert "ru-2" in reply["config"]["asleep"]
    assert (reply["wake"], "unavailable" in codes(reply)) == ([], True)


def test_stale_telemetry_does_not_wake_an_unavailable_ru():
    reply = decide(BUSY, unavailable=["ru-2"], measured_at=at(-999))
    assert reply["config"]["asleep"] == ["ru-2"]


@pytest.mark.parametrize("policy", ADAPTIVE)
def test_pinned_knobs_stay(policy):
    pinned = controller(limits={"splits": ["2"], "tdd_dl": [0.7], "mec_fractions": [0.4]})
    reply = decide(QUIET, pinned, policy=policy)
    assert [reply["config"][knob] for knob in ("split", "tdd_dl", "mec_fraction")] == ["2", 0.7, 0.4]
    assert ("knob_limit" in codes(reply)) == (policy == "threshold")


@pytest.mark.parametrize("policy", ["pchac", "own"])
def test_no_more_rus_sleep_than_the_site_allows(policy):
    reply = decide(QUIET, with_policy(Fixed(0, 1, 2, 5), limits={"max_asleep": 2}), policy=policy)
    assert (len(reply["config"]["asleep"]), "max_asleep" in codes(reply)) == (2, True)


@pytest.mark.parametrize("policy", ["pchac", "own"])
def test_the_area_stays_covered_with_nobody_in_it(policy):
    careless = with_policy(Fixed(*range(10)), pchac={"miss_cost": 0})
    reply = decide({"ru_load": [0] * 10, "connected": 0}, careless, policy=policy)
    assert "coverage" in codes(reply)
    assert len(reply["config"]["asleep"]) >= 6
    assert covered_share(reply["config"]["asleep"]) >= 0.99


@pytest.mark.parametrize(("after_s", "held"), [(59, True), (61, False)])
def test_a_woken_ru_stays_awake_for_the_hold_time(after_s, held):
    policy = Fixed()
    own = with_policy(policy)
    woke = decide(
        {"ru_load": [0.1, 0, *[0.1] * 8], "connected": 90}, own, policy="own", current={"asleep": ["ru-1"]}
    )
    assert woke["wake"] == ["ru-1"]
    policy.config = Fixed(1).config
    reply = decide(QUIET, own, policy="own", now=at(after_s), current=woke["config"], state=woke["state"])
    assert (reply["sleep"], codes(reply)) == (([], ["hold_timer"]) if held else (["ru-1"], []))


@pytest.mark.parametrize(("after_s", "tdd_dl"), [(10, 0.8), (30, 0.6)])
def test_split_and_tdd_stay_for_their_hold_time(after_s, tdd_dl):
    policy = Fixed()
    own = with_policy(policy)
    first = decide(QUIET, own, policy="own")
    policy.config = Fixed(knobs=("7.2", 0.6, 0.8)).config
    reply = decide(QUIET, own, policy="own", now=at(after_s), current=first["config"], state=first["state"])
    assert (reply["config"]["tdd_dl"], "knob_hold" in codes(reply)) == (tdd_dl, tdd_dl == 0.8)


def test_a_risky_proposal_keeps_the_sleeps_that_are_safe():
    reply = decide(BUSY | {"connected": 200}, with_policy(Fixed(1, 2, 4, 7)), policy="own")
    assert (reply["policy"], reply["sla_met"], "sla_risk" in codes(reply)) == ("own", True, True)
    assert reply["sleep"] == ["ru-1", "ru-2", "ru-4"]


def test_a_proposal_that_no_wake_mends_goes_to_pchac():
    reckless = Fixed(0, 1, 2, 4, 5, 7, knobs=("2", 0.5, 0.0))
    reply = decide(BUSY | {"connected": 200}, with_policy(reckless), policy="own")
    assert (reply["policy"], reply["sla_met"], "sla_fallback" in codes(reply)) == ("pchac", True, True)
    unguarded = decide(BUSY, with_policy(reckless, guard=False), policy="own")
    assert (unguarded["policy"], len(unguarded["sleep"]), unguarded["predicted"]) == ("own", 6, None)


def test_a_policy_with_no_proposal_falls_back_to_pchac():
    class Broken:
        def propose(self, situation):
            raise ProposalError("returned NaN")

    reply = decide(BUSY, with_policy(Broken()), policy="own")
    assert (reply["policy"], reply["config"]) == ("pchac", decide(BUSY)["config"])
    assert reply["reasons"][1]["message"] == "PCHAC decided, as own returned NaN."


def test_hopeless_overload_gets_the_least_harm_and_says_so():
    reply = decide(
        {"ru_load": [1] * 5 + [0] * 5, "connected": 700},
        current={"asleep": [f"ru-{n}" for n in range(5, 10)]},
    )
    assert (reply["sla_met"], "sla_unreachable" in codes(reply)) == (False, True)
    assert len(reply["wake"]) >= 4
