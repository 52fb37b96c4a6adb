"""`cran-sim evaluate` on sites that count harm."""

import json
import shutil
from pathlib import Path

import pytest

from commands import cran_sim
from cran_sim_agent.evaluation.plan import read_plan
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.ran.site_file import reference_site, town_site
from cran_xapp.ran.town import town_data

SHORT = ("--set", "epochs=8", "--set", "epoch_s=5400", "--seeds", 1)
OWN_SITE = {
    "name": "campus",
    "epoch_s": 900,
    "radio": {"tx_power_dbm": 40},
    "power": {"idle_w": 200, "full_load_w": 400, "sleep_w": 50},
    "rus": [{"id": f"ru-{at}", "x_m": 150 * at, "y_m": 0} for at in range(4)],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("town")


@pytest.fixture(scope="module")
def result(folder, evaluate):
    return evaluate(folder, "--site", "town", *SHORT, "--out", "first")


def summary_of(result):
    return {row["policy"]: row for row in result["tables"]["summary"]}


def test_each_saving_comes_with_its_harm(result):
    summary = summary_of(result)
    assert {
        "baseline",
        "pchac",
        "threshold (no guard)",
        "ppo",
        "ppo (no guard)",
        "tuned rule",
        "oracle",
    } < set(summary)
    keys = ("energy_saved", "harmed_share", "uncovered_share", "switches_per_cell_day")
    assert [summary["baseline"][key] for key in keys] == [0, 0, 0, 0]
    pchac = summary["pchac"]
    assert pchac["energy_saved"] > 0
    # A day has 16 of these epochs, and 36 of the town's 96 cells give coverage.
    assert pchac["switches_per_cell_day"] == pytest.approx(pchac["switches"] * 16 / 60)


def test_the_tuned_rule_is_the_best_pair_within_the_limit_of_harm(result):
    points = result["tables"]["pareto"]
    (played,) = (each for each in points if each["name"] == "tuned rule")
    pairs = [each for each in points if each["kind"] == "layer rule"]
    best = max((each for each in pairs if each["harmed_share"] <= 0.005), key=lambda each: each["saved_kwh"])
    assert 0 < best["saved_kwh"] < max(each["saved_kwh"] for each in pairs)
    for key in ("saved_kwh", "harmed_share"):
        assert played[key] == pytest.approx(best[key])


def test_another_price_of_harm_plays_as_a_site_with_that_price(folder, result, evaluate):
    site = town_data() | {"sla": {"harm_penalty": town_site().sla.harm_penalty / 4}}
    (folder / "cheap.json").write_text(json.dumps(site))
    cheap = evaluate(folder, "--site", "cheap.json", *SHORT, "--no-report")
    saved_kwh, cheap_kwh = (
        {each["name"]: each["saved_kwh"] for each in run["tables"]["pareto"]} for run in (result, cheap)
    )
    assert saved_kwh["pchac, harm at 1/4 of its price"] == cheap_kwh["pchac"] != saved_kwh["pchac"]
    assert "pchac, energy only" not in saved_kwh


def test_the_page_speaks_of_harm_and_not_of_a_latency_target(folder, result, open_report):
    text = open_report(folder / result["report"]).inner_text("body")
    best = max(
        (summary_of(result)[name] for name in ("pchac", "threshold", *ALGORITHMS)),
        key=lambda row: row["capture"],
    )
    assert f"{best['policy']} scored highest" in text
    assert f"It harmed {best['harmed_share']:.2%} of users" in text
    assert "a p95 latency within" not in text


def test_the_towns_settings_repeat(folder, result, evaluate):
    assert read_plan(folder / "first/settings.json").site == town_site()
    assert evaluate(folder, "--repeat", "first/settings.json")["tables"] == result["tables"]


def test_settings_with_a_site_in_format_1_still_open(tmp_path):
    settings = Path(__file__).with_name("settings-format-1.json")
    site, today = read_plan(settings).site, reference_site()
    assert (site.ru_ids, site.sla, site.power) == (today.ru_ids, today.sla, today.power)
    done = cran_sim("evaluate", "--repeat", settings, "--no-report", cwd=tmp_path)
    assert "sleep_on_shared_masts no longer has any effect" in done.stderr
    assert "best constant" in done.stdout


def test_a_site_without_extends_shows_its_notes_and_its_harm(tmp_path):
    (tmp_path / "site.json").write_text(json.dumps(OWN_SITE))
    done = cran_sim("evaluate", "--site", "site.json", *SHORT, cwd=tmp_path)
    assert "note: the carrier is assumed" in done.stderr
    assert "harmed" in done.stdout
    assert "best constant" in done.stdout


def test_a_site_too_large_for_the_oracle_is_refused(tmp_path):
    (tmp_path / "site.json").write_text(json.dumps(town_data(10, 8)))
    (line,) = cran_sim("evaluate", "--site", "site.json", status=2, cwd=tmp_path).stderr.splitlines()
    assert "takes at most 600" in line


def test_an_rsrp_map_decides_the_result_and_is_checked_on_repeat(tmp_path, evaluate):
    """The one point hears a capacity cell and nothing else, so each sleep of it leaves users uncovered."""
    site = town_data(1, 1) | {"threshold": {"sleep_below": 1, "wake_above": 1}}
    ids = [ru["id"] for ru in site["rus"]]
    row = ",".join("-70" if each == "M1-A-L2100" else "" for each in ids)
    (tmp_path / "site.json").write_text(json.dumps(site))
    (tmp_path / "map.csv").write_text(f"x_m,y_m,{','.join(ids)}\n200,200,{row}\n")
    world = ("--site", "site.json", "--rsrp-map", "map.csv", "--set", "peak_users=25")
    first = evaluate(tmp_path, *world, *SHORT, "--out", "first")
    assert summary_of(first)["threshold (no guard)"]["uncovered_share"] > 0.5
    assert summary_of(first)["oracle"]["uncovered_share"] == 0

    repeat = ("--repeat", "first/settings.json")
    moved = shutil.move(tmp_path / "map.csv", tmp_path / "moved.csv")
    assert "is missing" in cran_sim("evaluate", *repeat, status=2, cwd=tmp_path).stderr
    assert evaluate(tmp_path, *repeat, "--rsrp-map", moved)["tables"] == first["tables"]
    (tmp_path / "map.csv").write_text(moved.read_text().replace("-70", "-71"))
    assert "is not the map" in cran_sim("evaluate", *repeat, status=2, cwd=tmp_path).stderr
