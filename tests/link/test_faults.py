"""Whatever fails, the cells that we slept wake, no others do, and the journal has every order."""

import signal
from collections import Counter

from commands import cran_xapp
from links import CES


def assert_all_journalled(link, ran):
    assert not Counter(ran.orders()) - Counter(link.journalled())


def test_a_cut_or_frozen_feed_wakes_them_within_an_epoch(ran, start_link):
    link = start_link()
    assert set(link.slept()) == ran.off()
    ran.fail(feed="cut")
    ran.step()
    link.until(lambda: "waiting for the feed" in link.output)
    assert ran.off()
    ran.step(450)
    assert "503" in link.wait("fault")["message"]
    link.until(lambda: not ran.off())
    assert (link.metric("faults_total", cause="feed"), link.metric("feed_age_seconds")) == (1, 1350)

    ran.fail()
    ran.step(450)
    link.wait("applied", 2)
    assert ran.off()
    ran.fail(feed="frozen")
    ran.step(1350)
    assert "no period after" in link.wait("fault", 2)["message"]
    link.until(lambda: not ran.off())
    ran.step(450)
    assert_all_journalled(link, ran)


def test_a_killed_xapp_wakes_them(ran, start_link, start_xapp, site_file):
    xapp = start_xapp("--site", site_file)
    link = start_link("--xapp", xapp.url)
    assert set(link.slept()) == ran.off()
    xapp.kill()
    ran.step()
    assert link.wait("fault")["cause"] == "decision"
    link.until(lambda: not ran.off())
    assert_all_journalled(link, ran)


def test_after_kill_9_a_restart_and_wake_take_exactly_ours(ran, start_link, site_file):
    ran.lock("1a-top")
    first = start_link(lock=True)
    ours = first.slept()
    assert "1a-top" not in ours
    for state, cause in (("state", "state/lock"), ("elsewhere", "cran-xapp-")):
        with start_link(lock=True, state=state) as rival:
            assert rival.process.wait(60) == 2
            assert "another cran-xapp run or wake controls this site" in rival.output
            assert cause in rival.output
    assert "controls this site" in cran_xapp("wake", "--state", first.state, status=2).stderr
    first.kill()
    assert ran.off() == {"1a-top", *ours}

    second = start_link(lock=True)
    second.wait("applied")
    assert sorted(line["cell"] for line in second.events("awake")) == ours
    second.kill()
    with (second.state / "journal.jsonl").open("a") as journal:
        journal.write('{"cell": "1a-to')
    assert len(ran.off()) > 1
    assert "no cell is asleep" in cran_xapp("wake", "--state", second.state).stdout
    assert ran.off() == {"1a-top"}
    assert Counter(ran.orders()) - Counter(second.journalled()) == {("1a-top", "sleep"): 1}


def test_a_sleep_order_in_flight_at_a_kill_is_undone_when_it_lands(ran, start_link):
    ran.fail(sleep_delay_s=2.5)
    link = start_link()
    link.until(ran.orders)
    link.kill()
    sent = {cell for cell, _ in link.journalled()}
    cran_xapp("wake", "--state", link.state, "--settle-s", 4)
    landed = {cell for cell, action in ran.orders() if action == "sleep"}
    assert landed == {cell for cell, action in ran.orders() if action == "wake"} <= sent
    assert not ran.off()


def test_a_slow_o1_that_applies_orders_after_we_gave_up(ran, start_link):
    ran.fail(sleep_delay_s=1.5, reply_delay_s=60)
    link = start_link("--timeout-s", 1)
    assert "did not answer" in link.wait("fault")["message"]
    ordered = {line["cell"] for line in link.events("order")}
    link.until(lambda: {line["cell"] for line in link.events("awake")} == ordered)
    assert not ran.off()
    assert link.metric("orders_total", action="sleep", result="failed") == len(ordered)
    assert_all_journalled(link, ran)


def test_a_refused_wake_bars_every_sleep_and_is_tried_until_it_works(ran, start_link):
    link = start_link("--settle-s", 0.2)
    ours = link.slept()
    ran.fail(o1_status=503, counters={"*": {"RRU.PrbTotDl": 90}})
    ran.step()
    assert "could not wake" in link.wait("fault")["message"]
    link.until(lambda: link.metric("cells_stuck") == len(ours))
    ran.fail(o1_status=503)
    ran.step()
    link.wait("fault", 2)
    assert len(link.events("decision")) == 1
    assert link.stop() == 1
    assert "may still be asleep" in link.output

    again = start_link()
    again.until(lambda: again.metric("cells_stuck") == len(ours))
    ran.fail()
    again.until(lambda: {line["cell"] for line in again.events("awake")} == set(ours))
    assert_all_journalled(again, ran)


def test_a_stop_in_the_middle_of_a_round(ran, start_link):
    ran.fail(sleep_delay_s=0.5)
    link = start_link()
    link.until(ran.orders)
    for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        link.process.send_signal(each)
    assert link.process.wait(60) == 0
    assert not ran.off()
    assert Counter(action for _, action in ran.orders())["sleep"] == len(link.events("awake")) > 0


def test_a_lock_that_comes_after_our_sleep_stands(ran, start_link):
    for options, lock in (((), False), (("--trust-etag",), True)):
        link = start_link(*options, lock=lock)
        cell = link.slept()[0]
        ran.lock(cell)
        assert link.stop() == 0
        assert ran.off() == {cell}
        assert [line["cell"] for line in link.events("taken")] == [cell] * lock
        ran.lock(cell, "UNLOCKED")


def test_a_cell_that_someone_unlocks_is_theirs_again(ran, start_link):
    link = start_link(lock=True)
    cell = link.slept()[0]
    ran.lock(cell, "UNLOCKED")
    ran.fail(counters={cell: {"RRU.PrbTotDl": 0}})
    assert cell not in link.round(ran)["config"]["asleep"]
    assert [(line["cell"], line["cause"]) for line in link.events("rollback")] == [(cell, "overridden")]
    ran.lock(cell)
    cover = cell[:3] + "low"
    ran.lock(cover)
    assert not [each for each in link.round(ran)["config"]["asleep"] if each.startswith(cell[:3])]
    assert link.stop() == 0
    assert ran.off() == {cell, cover}


def test_no_cell_sleeps_without_a_journal(ran, start_link):
    ran.fail(feed="cut")
    link = start_link()
    link.wait("start")
    (link.state / "journal.jsonl").mkdir()
    ran.fail()
    assert "cannot write the journal" in link.wait("fault")["message"]
    assert ran.orders() == []


def test_cells_asleep_at_another_server_are_not_forgotten(ran, start_link, site_file):
    link = start_link("--o1", ran.url.replace("127.0.0.1", "localhost") + CES)
    link.slept()
    link.kill()
    with start_link() as moved:
        assert moved.process.wait(60) == 2
        assert "has cells asleep at http://localhost" in moved.output
    cran_xapp("wake", "--state", link.state, "--site", site_file, "--o1", ran.url + CES)
    assert not ran.off()
