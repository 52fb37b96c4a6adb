import csv
import json
from datetime import UTC, timedelta

import numpy as np
import pytest
import yaml
from joblib import parallel_config
from playwright.sync_api import sync_playwright

from commands import cran_xapp
from cran_xapp.errors import InputError
from cran_xapp.field import comparison
from cran_xapp.field.logbook import Entry, Logbook, Totals
from cran_xapp.field.recording import Measured
from cran_xapp.field.replay import replay
from cran_xapp.field.report.findings import Findings
from cran_xapp.field.report.page import prepare_folder, write_report
from cran_xapp.field.report.savings import rates_for, savings_of
from cran_xapp.field.stand_in import StandIn
from cran_xapp.ran.settings import Thresholds
from recordings import START, steady
from sectored import STATED, cells, village
from tools import require_tool

NAME, CELL = "<script>alert(1)</script>", '=1+"<img src=x>"'
USERS = [2, 2, 4, 8, 14, 22, 30, 30]


def table(folder, name):
    return list(csv.DictReader((folder / name).read_text().splitlines()))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A morning's rise on the village. Each meter reads a quarter more than the site file's watts."""
    folder, site = tmp_path_factory.mktemp("report"), village().site
    rus = cells({"1a-top": {"id": CELL, "mast": "@" + NAME}, "2a-top": {"always_on": True}})
    (folder / "site.json").write_text(json.dumps(STATED | {"name": NAME, "rus": rus}))
    with (folder / "counters.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", "cell", "load", "users", "PEE.AvgPower"])
        for each in steady(site, len(USERS), USERS):
            for ru, load, users in zip(rus, *each.counters.values(), strict=True):
                load = None if ru["id"] == "3a-top" else load
                writer.writerow([each.start, ru["id"], load, users, 1.25 * (300 + 350 * (load or 0))])
    money = "--price-per-kwh", 0.25, "--currency", "EUR"
    done = cran_xapp(
        "replay", "counters.csv", "--site", "site.json", "--report", "out", *money, "--json", cwd=folder
    )
    return folder / "out", json.loads(done.stdout)["summary"]


def test_the_tables_agree_with_the_replay(report):
    folder, summary = report
    figures = {
        (row["policy"], row["figure"], row["span"]): float(row["value"])
        for row in table(folder, "summary.csv")
    }
    kwh = summary["saved_kwh"]
    for name, factor in (("energy_saved", 1), ("money_saved", 0.25), ("co2_saved", 0.45)):
        assert figures["pchac", name, "period"] == pytest.approx(factor * kwh, rel=1e-5)
    for name in ("intervals.csv", "by-cell.csv"):
        assert sum(float(row["saved_kwh"]) for row in table(folder, name)) == pytest.approx(kwh, rel=1e-4)
    within = [
        float(row["saved_kwh"])
        for row in table(folder, "settings.csv")
        if row["policy"] == "layer rule" and float(row["harmed_share"]) <= summary["harmed_share"]
    ]
    assert figures["layer rule", "energy_saved", "period"] == max(within) > 0


def test_each_cell_that_never_sleeps_has_its_cause(report):
    rows = {row["cell"]: row for row in table(report[0], "by-cell.csv")}
    assert all(bool(row["cause"]) == (row["asleep_h"] == "0") for row in rows.values())
    codes = [rows[name]["cause_code"] for name in ("1a-low", "2a-top", "3a-top")]
    assert codes == ["coverage_cell", "always_on", "not_measured"]
    assert rows["'" + CELL]["mast"] == "'@" + NAME


def test_a_settings_line_gives_what_the_table_says(report):
    folder, summary = report
    boldest = table(folder, "settings.csv")[0]
    site = json.loads((folder.parent / "site.json").read_text()) | yaml.safe_load(boldest["site_file_line"])
    (folder.parent / "bold.json").write_text(json.dumps(site))
    done = cran_xapp("replay", "counters.csv", "--site", "bold.json", "--json", cwd=folder.parent)
    saved_kwh = json.loads(done.stdout)["summary"]["saved_kwh"]
    assert saved_kwh == pytest.approx(float(boldest["saved_kwh"]), rel=1e-5)
    assert saved_kwh > summary["saved_kwh"]


def test_the_page_on_a_phone(report):
    chromium = require_tool("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, asked = browser.new_page(viewport={"width": 360, "height": 800}), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url := (report[0] / "index.html").as_uri())
        assert asked == [url]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.inner_text("h1").endswith(NAME)
        assert CELL in page.inner_text(".hours")
        assert page.locator("script, img").count() == 0
        lead, body = page.inner_text(".lead"), page.inner_text("body")
    assert "meters of 26 cells, the model's power is off by 20.0%" in lead
    assert "20.0% too low" in lead
    assert "0.25 EUR and emits 0.45 kg of CO₂ (assumed)" in body
    assert "nothing for 22 of the day's 24 hours" in body


def hours(saved_kwh):
    return Totals(
        [Entry(START + timedelta(hours=at), 3600, 1, 0, 10, kwh, 0, 5, 0) for at, kwh in enumerate(saved_kwh)]
    )


def test_a_year_is_made_of_average_days():
    day = [3] * 6 + [0] * 18
    # Neither a record of nights alone, nor one with a night too many, saves by day.
    for record in (day, day[:6], day + day[:6]):
        assert savings_of(hours(record), UTC, None).year_kwh.value == pytest.approx(365 * 18)
    # Days of 24, 48 and 72 kWh have a standard error of 24 / sqrt(3).
    varied = savings_of(hours([1] * 24 + [2] * 24 + [3] * 24), UTC, 0.05)
    assert varied.period_kwh == pytest.approx((144, 144 * 0.85, 144 * 1.15))
    assert varied.year_kwh.high == pytest.approx(365 * 48 * (1.15 + 3**-0.5))


def test_the_rule_keeps_the_operators_hours_in_any_process():
    on = village(time_zone="UTC", sleep_hours="00:00-00:30")
    work = [[Thresholds()], [35.0]]
    here = list(comparison.run(on.twin, steady(on.site, 4), work))
    for (trial,) in here:
        assert [entry.asleep > 0 for entry in trial.totals.entries] == [True, False, False]
    with parallel_config("loky"):
        assert list(comparison.run(on.twin, steady(on.site, 4), work)) == here


def test_a_report_of_decisions_that_were_taken(tmp_path):
    """The counters are then measured with cells asleep, and the stand-in estimates the baseline."""
    on = village()
    *decisions, last = replay(on, "pchac", steady(on.site, 4))
    logbook, stand_in = Logbook(on.twin), StandIn(on.twin)
    for decision, following in zip(decisions, [*decisions[1:], last], strict=True):
        config = on.site.baseline_config._replace(asleep=decision.judgement.asleep)
        counters = {name: np.array(getattr(following.request, name)) for name in ("ru_load", "connected")}
        measured = Measured(decision.request.now, 900, config, counters, np.zeros(len(on.site.rus)))
        logbook.add(decision._replace(judgement=stand_in.scene(measured).judge(config)))
    page = write_report(tmp_path, Findings(on, "pchac", logbook, rates_for(on.site), taken=True)).read_text()
    assert "the controller saved" in page
    assert "would have saved" not in page
    replayed_kwh = sum(each.judgement.saved_kwh.sum() for each in decisions)
    assert logbook.totals.sum("saved_kwh") == pytest.approx(replayed_kwh, rel=0.1)


def test_refusals(report):
    with pytest.raises(InputError, match="add --force"):
        prepare_folder(report[0], force=False)
    with pytest.raises(InputError, match="cannot make the folder"):
        prepare_folder(report[0] / "index.html", force=True)
    for options, said in (
        ({"currency": "EUR"}, "nothing is converted"),
        ({"price_per_kwh": float("nan")}, "--price-per-kwh"),
        ({"co2_kg_per_kwh": 380}, "give kg, not g"),
    ):
        with pytest.raises(InputError, match=said):
            rates_for(village().site, **options)
