import csv
import json
import shutil

import pytest

from cran_sim_agent.palette import colour
from cran_xapp.control.policies.models import shipped_dir

SHORT = ("--set", "epochs=12", "--set", "epoch_s=7200")
MARKUP = "<img src=x onerror=alert(1)>"
FORMULA = f"=1+{MARKUP}"
POLICIES = """
import random
from cran_xapp.ran.site import Config

class Same:
    def __init__(self, site):
        print("chatter on stdout")
        self.config = site.baseline_config

    def propose(self, situation):
        return self.config

class Reckless:
    def propose(self, situation):
        return Config("2", 0.5, 0.0, frozenset(random.sample(range(10), 9)))
"""
OWN = ("--policy", "mine:Same", "--policy", "mine.py:Reckless")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("savings")
    (folder / "mine.py").write_text(POLICIES)
    (folder / "site.yaml").write_text(json.dumps({"name": MARKUP, "extends": "reference"}))
    shutil.copy(shipped_dir() / "dqn.onnx", folder / f"{FORMULA}.onnx")
    return folder


@pytest.fixture(scope="module")
def result(folder, evaluate):
    policies = (*OWN, "--policy", "dqn", "--policy", f"{FORMULA}.onnx")
    return evaluate(folder, *SHORT, *policies, "--site", "site.yaml", "--seeds", 3, "--workers", 1)


def by_policy(result, table):
    return {row.pop("policy"): row for row in map(dict, result["tables"][table])}


def test_the_yardsticks_bound_the_scale(result):
    summary = by_policy(result, "summary")
    assert (summary["baseline"]["capture"], summary["oracle"]["capture"]) == (0, pytest.approx(1))
    assert summary["oracle"]["avoidable_misses"] == summary["baseline"]["energy_saved"] == 0
    assert 0 < summary["best constant"]["capture"] < summary["pchac"]["capture"] < 1


def test_a_policy_that_keeps_the_baseline_meets_the_very_same_users(result):
    for table in ("summary", "electricity", "service"):
        rows = by_policy(result, table)
        assert rows["Same (no guard)"] == rows["baseline"]


def test_the_guards_rescues_are_shown_apart(result):
    guarded, bare = (by_policy(result, "summary")[label] for label in ("Reckless", "Reckless (no guard)"))
    assert guarded["overruled"] > 0.5
    assert bare["overruled"] == 0
    assert bare["capture"] < 0 < guarded["capture"]


def test_a_model_file_plays_as_the_same_model_by_name(result):
    summary = by_policy(result, "summary")
    assert summary[FORMULA] == summary["dqn"]


def test_electricity_and_money_add_up(result):
    electricity, money = by_policy(result, "electricity"), by_policy(result, "money")["pchac"]
    pchac = electricity["pchac"]
    assert pchac["saved_kwh"] == pytest.approx(electricity["baseline"]["used_kwh"] - pchac["used_kwh"])
    assert pchac["saved_usd"] == pytest.approx(0.15 * pchac["saved_kwh"])
    assert money["net_utility_change_usd"] == pytest.approx(
        money["profit_change_usd"] - money["fronthaul_change_usd"] + pchac["saved_usd"]
    )
    # Ten RUs draw at least 860 + 150 W each, for 24 hours.
    assert 242.4 < electricity["baseline"]["used_kwh"] < 400


def test_the_best_constant_plays_as_its_survey_promised(result):
    points = result["tables"]["pareto"]
    (played,) = (each["saved_kwh"] for each in points if each["name"] == "best constant")
    held = [each["saved_kwh"] for each in points if each["kind"] == "constant action"]
    assert len(held) == 160
    assert min(abs(played - each) for each in held) < 1e-6


def test_the_settings_repeat_the_numbers_on_more_workers(folder, result, evaluate):
    again = evaluate(folder, "--repeat", "reports/savings-1/settings.json", *OWN, "--workers", 2)
    assert again["tables"] == result["tables"]
    assert (result["report"], again["report"]) == tuple(f"reports/savings-{n}/report.html" for n in (1, 2))


def test_each_table_is_a_csv_whose_text_is_no_formula(folder, result):
    tables = folder / "reports/savings-1/tables"
    assert {path.stem for path in tables.iterdir()} == set(result["tables"])
    rows = {row["policy"]: row for row in csv.DictReader((tables / "summary.csv").read_text().splitlines())}
    assert f"'{FORMULA}" in rows
    assert float(rows["Reckless (no guard)"]["capture"]) < 0


def test_the_page_draws_offline_and_names_stay_text(folder, result, open_report):
    page = open_report(folder / result["report"])
    assert MARKUP in page.inner_text("h1")
    assert FORMULA in page.locator("#plot-pareto .legendtext").all_text_contents()
    assert page.locator("img").count() == 0
    traces = page.evaluate("[...document.querySelectorAll('.plot')].flatMap(plot => plot.data)")
    dqn = [trace for trace in traces if trace["name"] in ("dqn", "dqn (no guard)")]
    assert {(trace.get("line") or trace["marker"])["color"] for trace in dqn} == {colour("dqn")}


def test_pinned_knobs_hold_for_everyone_on_random_sites(tmp_path, evaluate):
    result = evaluate(tmp_path, *SHORT, "--random-site", 3, "--pin-knobs", "--seeds", 1, "--no-report")
    # Split 7.2 would add dollars of fronthaul, and it is the first thing that any policy wants.
    assert max(abs(row["fronthaul_change_usd"]) for row in result["tables"]["money"]) < 0.01
    assert by_policy(result, "summary")["pchac"]["capture_ci95"] is None
    assert not list(tmp_path.iterdir())


def test_a_trace_sets_the_epochs_and_travels_in_the_settings(tmp_path, evaluate):
    lines = ["time," + ",".join(f"ru-{ru}" for ru in range(10))]
    lines += [f"2026-03-01 0{hour}:00," + ",".join([f"0.{hour + 1}"] * 10) for hour in range(3)]
    (tmp_path / "load.csv").write_text("\n".join(lines))
    (tmp_path / "notes.txt").write_text("mine")
    first = evaluate(tmp_path, "--trace", "load.csv", "--policy", "pchac", "--seeds", 1, "--out", ".")
    assert "3 epochs of 3600 s" in first["description"]
    (tmp_path / "load.csv").unlink()
    assert evaluate(tmp_path, "--repeat", "settings.json", "--out", ".", "--force") == first
    assert (tmp_path / "notes.txt").read_text() == "mine"
