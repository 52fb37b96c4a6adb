import json

import pytest

from commands import cran_xapp
from links import CES, QUERIES, Link, Ran, prometheus_of
from servers import self_signed


def test_the_three_sources_give_the_same_counters_and_shadow_sends_nothing(ran, start_link, tmp_path):
    with prometheus_of(ran, tmp_path) as prometheus:
        feeds = {
            "records": None,
            "prometheus": [*prometheus, "--query", "drop_pct=ran_drop_percent"],
            "folder": ["--folder", ran.folder, "--csv", "dl_mbps_unit=mbit"],
        }
        links = [
            start_link("--limit", "drop_pct<1", feed=feed, live=False, state=name)
            for name, feed in feeds.items()
        ]
        cells = [link.slept() for link in links]
        ran.fail(counters={"1a-low": {"drop_pct": 2}, "2b-mid": dict.fromkeys(QUERIES)})
        ran.step()
        periods = [link.wait("period", 2) for link in links]
    assert cells[0] == cells[1] == cells[2]
    assert periods[0]["counters"]["ru_load"].count(None) == 1
    for other in periods[1:]:
        assert other["measured_at"] == periods[0]["measured_at"]
        assert other["counters"] == {name: pytest.approx(own) for name, own in periods[0]["counters"].items()}
    assert ran.orders() == []


def test_a_breach_rolls_back_for_a_growing_time(ran, start_link):
    link = start_link("--limit", "drop_pct<2", "--limit", "RRC.ConnMean/RRC.ConnMean > 0.5", "--hold-s", 1800)
    cell = next(each for each in link.slept() if each.endswith("top"))
    cover = cell[:3] + "low"
    for counter, value, cause, hold_s in (("drop_pct", 5, "kpi", 1800), ("RRU.PrbTotUl", 85, "load", 3600)):
        ran.fail(counters={cover: {counter: value}})
        link.round(ran)
        rollback = [line for line in link.events("rollback") if line["cell"] == cell][-1]
        assert (rollback["cause"], rollback["hold_s"]) == (cause, hold_s)
        assert cover in rollback["message"]
        assert link.metric("rollbacks_total", cause=cause) >= 1
        ran.fail()
        for _ in range(hold_s // 900):
            assert cell not in ran.off()
            link.round(ran)
        assert cell in ran.off()

    ran.fail(counters={"*": {"drop_pct": None}})
    ran.step()
    link.until(lambda: "cannot be watched" in link.output)


def test_wakes_are_confirmed_before_any_sleep(ran, start_link):
    ran.fail(counters={"1a-low": {"drop_pct": 5}})
    ran.step()
    link = start_link("--limit", "drop_pct<2")
    link.slept()
    assert "1a-top" in link.events("decision")[0]["withheld"]
    ran.fail(counters={"2a-low": {"RRU.PrbTotDl": None}}, reply_delay_s=0.1)
    before = len(link.lines("record"))
    decision = link.round(ran)
    assert "2a-top" in decision["wake"]
    assert "1a-top" in decision["sleep"]
    steps = [line.get("action", "awake") for line in link.lines("record")[before:] if "cell" in line]
    assert steps.index("sleep") == 3 * len(decision["wake"])  # an order, a reply and a reading each


def test_a_sleep_that_the_cell_ignores_is_taken_back(ran, start_link):
    ran.fail(deaf=["1a-top"], counters={"1a-top": {"RRU.PrbTotDl": 1}})
    link = start_link()
    assert "1a-top" in link.slept()
    link.round(ran)
    assert [(line["cell"], line["cause"]) for line in link.events("rollback")] == [("1a-top", "ignored")]
    assert "1a-top" not in ran.off()


def test_with_no_user_count_it_saves_what_it_says(ran, start_link, site_file):
    ran.fail(counters={"*": {"RRC.ConnMean": None}})
    ran.step()
    before_kwh, link = ran.summary()["saved_kwh"], start_link("--epochs", 3)
    link.slept()
    link.round(ran)
    link.round(ran)
    saved_kwh = ran.summary()["saved_kwh"] - before_kwh
    assert link.metric("saved_joules_total") / 3.6e6 == pytest.approx(saved_kwh, rel=0.1)
    assert link.metric("cells_asleep") == len(ran.off()) > 2
    ran.step()
    assert link.process.wait(60) == 0
    assert not ran.off()

    with (record := link.state / "record.jsonl").open("a") as file:
        file.write('{"time": "2026')
    done = cran_xapp("replay", record, "--site", site_file, "--report", link.state / "report", "--json")
    assert json.loads(done.stdout)["summary"]["saved_kwh"] == pytest.approx(saved_kwh, rel=0.1)
    assert "damaged lines are left out: 1" in done.stderr
    assert "is of site village" in cran_xapp("replay", record, status=2).stderr


def test_real_time_with_a_password_and_a_private_authority(site_file, tmp_path):
    (cert, key), password = self_signed(tmp_path), tmp_path / "password"
    key.write_text(key.read_text() + cert.read_text())
    password.write_text("open sesame\r\n")
    site = json.loads(site_file.read_text())
    for at, ru in enumerate(site["rus"]):
        ru["dn"] = f"ManagedElement=north {at // 9},GNBCUCPFunction=1,NRCellCU={at}"
    (site_file := tmp_path / "site.json").write_text(json.dumps(site))
    both = "--site", site_file, "--o1-user", "noc"
    serving = "--real-time", "--set", "epoch_s=1", "--tls-cert", key, "--o1-secret-file", password
    with Ran(tmp_path, *both, *serving, verify=False) as ran:
        options = "--records", f"{ran.url}/records?key=sesame", "--o1", ran.url + "/o1/{dn}", "--epoch-s", 1
        (own := tmp_path / "own").write_text("old sesame")
        with Link(
            tmp_path / "state", *both, *options, "--ca-file", cert, "--o1-secret-file", own, "--live"
        ) as link:
            link.until(lambda: any("401" in line["message"] for line in link.events("fault")))
            own.write_text("open sesame")
            link.until(ran.off)
            assert link.stop() == 0
        assert not ran.off()
    assert "/ManagedElement=north%20" in link.events("order")[0]["url"]
    assert not [path for path in link.state.iterdir() if "sesame" in path.read_text()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--live", "--live: needs --o1"),
        ("--folder .", "give one source"),
        ("--o1 http://noc:secret@127.0.0.1/{id}", "leave out any user name and password"),
        ("--limit drops", "'drops' is no limit"),
    ],
)
def test_a_wrong_option_gets_one_line(options, cause, tmp_path):
    error = cran_xapp(
        "run", "--records", "127.0.0.1:9", "--state", tmp_path, *options.split(), status=2
    ).stderr
    assert cause in error
    assert len(error.splitlines()) == 1
    assert "noc:" not in error


def test_the_practice_o1_is_strict(ran):
    sleep = {"energySavingControl": "TO_BE_ENERGY_SAVING"}
    assert ran.patch(CES, "1a-top", "2", **sleep).status_code == 400
    assert ran.patch(CES, "1a-top", "1", energySavingControl="ON").status_code == 400
    assert ran.patch(CES, "9z", "1", **sleep).status_code == 404
    assert ran.client.patch(CES.format(id="1a-top"), json={"id": "1", "attributes": sleep}).status_code == 415
    assert not ran.off()
