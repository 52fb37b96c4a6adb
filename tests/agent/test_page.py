"""The live page in headless Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from agents import Sim

SITE_NAME = "<img src=x onerror=alert(1)> & co"
RU_IDS = ["<b>a</b>", "</svg><i>", '"quoted"', "süd"]


@pytest.fixture(scope="module")
def finished(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    rus = [{"id": name, "x_m": 350 + 100 * at, "y_m": 500} for at, name in enumerate(RU_IDS)]
    (folder / "site.json").write_text(json.dumps({"name": SITE_NAME, "extends": "reference", "rus": rus}))
    options = ("--site", folder / "site.json", "--epochs", 6, "--interval", 0, "--hold", "--json")
    with Sim(folder, "demo", *options) as sim:
        sim.wait_to_say("stays up")
        yield sim


@pytest.fixture
def page(browser):
    """Has `errors`, which must be empty at the end, and `requested`."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.errors, page.requested = [], []
    page.on("console", lambda message: page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(error.message))
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()
    assert page.errors == []


def test_it_shows_the_run_offline_with_names_as_text(page, finished):
    page.goto(finished.url)
    state = finished.client.get("/state").json()
    expect(page.locator("#site")).to_have_text(SITE_NAME)
    expect(page.locator(".ru .name")).to_have_text(RU_IDS)
    assert state["network"]["asleep"]
    expect(page.locator(".ru.asleep .name")).to_have_text([RU_IDS[ru] for ru in state["network"]["asleep"]])
    drawn = "".join(each.get_attribute("d") for each in page.locator("#map .users").all())
    assert drawn.count("M") == state["network"]["users"]
    expect(page.locator(".plot .js-line")).to_have_count(8)
    for reason in state["decision"]["reply"]["reasons"]:
        expect(page.locator("#reasons")).to_contain_text(reason["message"])
    saved = json.loads(finished.stdout)["policies"]["pchac"]["energy_saved"]
    expect(page.locator("#standings .shown")).to_contain_text(f"{saved:.1%}")
    assert all(url.startswith(finished.url) for url in page.requested)


def test_on_the_town_each_order_has_its_reason(page, tmp_path):
    with Sim(tmp_path, "demo", "--site", "town", "--policy", "threshold", "--epochs", 1, "--hold") as sim:
        sim.wait_to_say("stays up")
        page.goto(sim.url)
        reply = sim.client.get("/state").json()["decision"]["reply"]
        assert len(reply["sleep"]) > len(reply["orders"]) == 8
        for order in reply["orders"]:
            expect(page.locator("#reasons")).to_contain_text(f"{order['id']}: {order['message']}")
        expect(page.locator("#reasons")).to_contain_text(f"Also {reply['sleep'][8]}")
        expect(page.locator(".ru.asleep")).to_have_count(len(reply["sleep"]))
        expect(page.locator(".plot .shapelayer path")).to_have_count(0)  # the town has no latency target


def test_the_choice_of_policy_changes_the_page_and_outlasts_a_reload(page, finished):
    page.goto(finished.url)
    page.get_by_role("button", name="baseline").click()
    expect(page.locator("#census")).to_contain_text("4 of 4 RUs awake")
    page.reload()
    expect(page.get_by_role("button", pressed=True)).to_have_text("baseline")
    expect(page.locator("#decided")).to_contain_text("by baseline")


def test_it_fits_a_phone(page, finished):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(finished.url)
    expect(page.locator(".plot .js-line")).to_have_count(8)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_follows_a_run_through_an_outage_to_its_end(page, start_xapp, tmp_path):
    xapp = start_xapp()
    with Sim(tmp_path, "run", "--url", xapp.url, "--interval", 0.2, "--policy", "pchac", "--hold") as sim:
        page.goto(sim.url)
        expect(page.locator("#status")).to_have_text("Live")
        expect(page.locator("#epoch")).not_to_have_text(page.locator("#epoch").inner_text())
        xapp.stop()
        expect(page.locator("#notice")).to_have_text(re.compile("No decision: cannot reach"))
        expect(page.locator("#census")).to_contain_text("10 of 10 RUs awake")
    expect(page.locator("#status")).to_have_text("Finished")


def test_the_state_is_kept_from_another_name_for_loopback(finished):
    assert finished.client.get("/state", headers={"host": "rebound.example"}).status_code == 421
