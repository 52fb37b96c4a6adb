"""The commands that talk to an xApp, on the built-in town."""

import json

import pytest

from agents import Sim, cran_sim, result_of
from cran_xapp.ran.site_file import town_site
from cran_xapp.ran.town import town_data


@pytest.fixture(scope="module")
def town(start_module_xapp):
    return start_module_xapp("--site", "town")


def test_the_demo_gives_each_saving_with_its_harm():
    done = cran_sim("demo", "--site", "town", "--epochs", 4)
    assert done.returncode == 0, done.stderr
    heading, _, baseline, *others = done.stdout.splitlines()[-9:]
    assert heading.split() == ["Policy", "Power", "kW", "Users", "harmed", "Lost", "coverage", "SLA", "met"]
    assert baseline.split()[2:] == ["0.00%", "0.000%", "100%"]
    assert float(baseline.split()[1]) > max(float(each.split()[1]) for each in others)


def test_the_demo_says_why_little_may_sleep(tmp_path):
    site = town_data(2, 1)
    site["rus"] = [ru for ru in site["rus"] if ru["carrier"] == "L700"]
    (tmp_path / "site.json").write_text(json.dumps(site))
    done = cran_sim("demo", "--site", tmp_path / "site.json", "--epochs", 2, "--json")
    assert "note: 0 of 6 cells may sleep\nnote: 6 stay awake as the lowest" in done.stderr
    assert json.loads(done.stdout)["policies"]["pchac"]["energy_saved"] == 0


def test_harm_on_a_map_reaches_the_result_and_the_metrics(town, tmp_path):
    """The one user hears only the second of a sector's three carriers, which sleeps in the second epoch."""
    ids, heard = town_site().ru_ids, "M1-A-L2100"
    row = ",".join("-50" if each == heard else "" for each in ids)
    (tmp_path / "map.csv").write_text(f"x_m,y_m,{','.join(ids)}\n200,200,{row}\n")
    users = ("--scenario", "steady", "--set", "night_users=0.2", "--set", "peak_users=0.2")
    world = ("--site", "town", "--rsrp-map", tmp_path / "map.csv", *users, "--policy", "threshold")
    with Sim(tmp_path, "run", "--url", town.url, *world, "--epochs", 2, "--hold", "--json") as sim:
        sim.wait_to_say("stays up")
        metrics, policies = sim.metrics(), json.loads(sim.stdout)["policies"]
    assert metrics["cran_sim_ru_asleep", "threshold", heard] == 1
    for policy, share in (("baseline", 0), ("threshold", 1)):
        assert (
            metrics["cran_sim_harmed_ratio", policy] == metrics["cran_sim_uncovered_ratio", policy] == share
        )
        assert policies[policy]["harmed_share"] == policies[policy]["uncovered_share"] == share / 2
    assert ("cran_sim_p95_latency_target_seconds",) not in metrics


def test_a_load_test_is_answered(town):
    options = ("--policy", "pchac", "--bodies", 4, "--rate", 10, "--duration", 0.5, "--warm-up", 0)
    (result,) = result_of("loadtest", "--url", town.url, "--site", "town", *options)["results"]
    assert (result["requests"], result["errors"]) == (5, 0)
