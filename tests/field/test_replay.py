import csv
import io
import json
from itertools import count, islice

import numpy as np
import pytest

from commands import cran_xapp
from cran_xapp.cli import progress
from cran_xapp.control.controller import Controller
from cran_xapp.errors import InputError
from cran_xapp.field.recording import recording_of
from cran_xapp.field.replay import Tally, intervals, replay
from cran_xapp.field.replay_output import write_csv
from cran_xapp.files.series import read_series
from cran_xapp.ran.site_file import make_site, reference_site, town_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import in_process
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from recordings import recorded, steady
from sectored import STATED, cells, village

QUIET, BUSY = "3,2.5", "85,40"
HEADER = "time,cell,RRU.PrbTotDl,RRC.ConnMean\n"


@pytest.fixture
def export(tmp_path):
    """A file with one row for each RU and quarter of an hour. None leaves an interval out."""

    def write(*intervals, ids=None, header=HEADER):
        rows = [
            f"{1772323200 + 900 * at},{ru_id},{values}\n"
            for at, values in enumerate(intervals)
            for ru_id in ids or reference_site().ru_ids
            if values
        ]
        (path := tmp_path / "counters.csv").write_text(header + "".join(rows))
        return path

    return write


def replayed(path, site, **options):
    recording, controller = recording_of(read_series(path, {}), site, [], **options), Controller(site)
    return list(intervals(controller, recording.times, replay(controller, "pchac", recording)))


def pinned(**settings):
    limits = {"splits": ["2"], "tdd_dl": [0.7], "mec_fractions": [0.4]} | settings.pop("limits", {})
    return make_site({"name": "pinned", "extends": "reference", "limits": limits, **settings})


def test_switches_are_counted_from_the_decision_before(export):
    first, second, busy = replayed(export(QUIET, QUIET, BUSY), pinned())
    assert first["sleep"] == first["config"]["asleep"] != []
    assert len(second["sleep"]) < len(first["sleep"])
    assert set(second["config"]["asleep"]) == set(first["sleep"] + second["sleep"]) - set(second["wake"])
    assert set(busy["wake"]) == set(second["config"]["asleep"]) - set(busy["config"]["asleep"]) != set()
    assert "sleep_ignored" not in str([second, busy])


def test_hold_times_count(export):
    path = export(QUIET, "0,9", QUIET, QUIET, QUIET, QUIET)
    first, fault, *rest = replayed(path, pinned(limits={"min_awake_s": 3000}))
    assert (fault["policy"], fault["wake"], first["saved_kwh"]) == ("guard", first["sleep"], None)
    assert [bool(set(row["config"]["asleep"]) & set(fault["wake"])) for row in rest] == [False] * 3 + [True]


def test_kwh_follow_from_the_sites_watts(export):
    power = {"idle_w": 1000, "full_load_w": 1000, "sleep_w": 200, "baseband_split2_w": 0, "user_w": 0}
    (row,) = replayed(export(QUIET, QUIET), pinned(power=power | {"user_mec_w": 0}))[:1]
    assert row["baseline_kwh"] == pytest.approx(10 * 1.0 / 4)
    assert row["saved_kwh"] == pytest.approx(len(row["config"]["asleep"]) * 0.8 / 4)


def test_a_decision_is_judged_on_the_next_intervals_traffic(export):
    calm, last = replayed(export(QUIET, QUIET), pinned())
    surprised, _ = replayed(export(QUIET, "70,40"), pinned())
    assert (surprised["config"], surprised["predicted"]) == (calm["config"], calm["predicted"])
    assert (calm["users"], surprised["users"]) == (25, 400)
    assert calm["harmed_share"] < 0.01 < 0.5 < surprised["harmed_share"]
    assert last["saved_kwh"] is None


def test_a_gap_that_outlasts_a_reply_saves_nothing_and_wakes_the_cells(export):
    site = pinned()
    recording = recording_of(read_series(export(QUIET, QUIET, None, None, None, QUIET), {}), site, [])
    first, before, after = replay(Controller(site), "pchac", recording)
    assert first.judgement.saved_kwh.sum() > 0
    assert before.judgement is None
    assert before.request.current.asleep != after.request.current.asleep == []


def test_the_controller_sees_its_own_sleep():
    on = village()
    first, second = replay(on, "pchac", steady(on.site, 2))
    asleep = [on.site.ru_index[name] for name in first.reply["config"]["asleep"]]
    assert second.request.current.asleep == first.reply["config"]["asleep"] != []
    for name in ("ru_load", "connected"):
        before, after = (np.array(getattr(each.request, name)) for each in (first, second))
        assert not after[asleep].any()
        assert np.delete(after, asleep).sum() > 1.2 * np.delete(before, asleep).sum()
    assert after.sum() == pytest.approx(before.sum(), rel=0.02)


@pytest.mark.parametrize(("seconds", "values"), [(300, "2,2"), (900, "0,0")])
def test_the_vendors_own_saving_is_never_claimed(tmp_path, seconds, values):
    def summary(top):
        rows = [
            f"2026-01-01T00:{minute}Z,{ru['id']},{top if ru['carrier'] == 'top' else '2,2,0'}\n"
            for minute in (15, 30, 45)
            for ru in rus
        ]
        (path := tmp_path / "counters.csv").write_text(HEADER[:-1] + ",Sleep time (s)\n" + "".join(rows))
        tally = Tally()
        for row in replayed(path, site):
            tally.add(row)
        return tally

    site = make_site(STATED | {"rus": (rus := [ru for ru in cells() if ru["carrier"] != "mid"])})
    alone, beside = summary("2,2,0"), summary(f"{values},{seconds}")
    # Nine cells, 210 W less each, for two quarters of an hour.
    assert alone.saved_kwh == pytest.approx(9 * 0.21 / 2, rel=0.2)
    assert beside.saved_kwh <= 0
    assert alone.baseline_kwh - beside.baseline_kwh == pytest.approx(9 * 0.21 / 2 * seconds / 900, rel=0.05)


def test_the_trial_foretells_the_closed_loop():
    """On the built-in town. Harm comes in lumps, so it is pooled over the days."""
    on, harmed = Controller(town_site()), np.zeros(2)
    for seed in range(4):
        world = World(on.site, make_scenario("day", {"counters": "full"}), seed)
        day, loop = list(islice(world, 96)), Loop(world, "pchac", in_process(on))
        awake = [
            world.network.evaluate(each.links, on.site.baseline_config) for each in (day[0].previous, *day)
        ]
        counters = {
            "ru_load": np.array([each.dl_load for each in awake]).clip(0, 1),
            "ul_load": np.array([each.ul_load for each in awake]).clip(0, 1),
            "connected": np.array([each.connected for each in awake]),
            "dl_mbps": np.array([each.dl_mbps for each in awake]),
        }
        *judged, _ = (each.judgement for each in replay(on, "pchac", recorded(on.site, counters)))
        steps = [loop.step(each) for each in day]
        saved_w = sum(each.kpis.power_w for each in awake[1:]) - sum(
            each.outcome.kpis.power_w for each in steps
        )
        assert sum(each.saved_kwh.sum() for each in judged) == pytest.approx(saved_w / 4000, rel=0.1)
        harmed += (
            sum(each.harmed.sum() for each in judged),
            sum(each.outcome.kpis.harmed_share * each.users for each in steps),
        )
    assert 0.5 < harmed[0] / harmed[1] < 2


def test_a_long_run_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", count(0, 3).__next__)
    assert list(progress.tracked("abcdef", 6, "Replaying")) == list("abcdef")
    assert capsys.readouterr() == (
        "",
        "Replaying: 3 of 6, about 0:00:09 left\nReplaying: 5 of 6, about 0:00:03 left\n",
    )


def test_an_ru_without_counters_stays_awake(export):
    for row in replayed(export(QUIET, QUIET, ids=reference_site().ru_ids[:6]), pinned()):
        assert not {"ru-6", "ru-7", "ru-8", "ru-9"} & set(row["config"]["asleep"])
        assert "not_measured" in [reason["code"] for reason in row["reasons"]]


def test_nothing_is_assumed_unasked(export):
    path = export("3", "3", ids="abc", header="time,cell,RRU.PrbTotDl\n")
    with pytest.raises(InputError, match="--pair-cells"):
        replayed(path, pinned())
    with pytest.raises(InputError, match="--users-per-load"):
        replayed(path, pinned(), pair_cells=True)
    assert replayed(path, pinned(), pair_cells=True, users_per_load=60)[0]["saved_kwh"] > 0


def test_an_id_never_becomes_a_formula(export):
    rus = [ru.model_dump() | {"id": f"={at}+1"} for at, ru in enumerate(reference_site().rus)]
    site, text = pinned(rus=rus), io.StringIO()
    write_csv(text, replayed(export(QUIET, QUIET, ids=site.ru_ids), site))
    assert next(csv.DictReader(io.StringIO(text.getvalue())))["asleep"].startswith("'=")


def test_the_command_gives_the_same_in_csv_and_json(export, tmp_path):
    path, out = export(QUIET, QUIET, None, BUSY), tmp_path / "decisions.csv"
    result = json.loads(cran_xapp("replay", path, "--json").stdout)
    done = cran_xapp("replay", path, "--out", out)
    rows = list(csv.DictReader(io.StringIO(out.read_text())))
    assert [row["time"][11:16] for row in rows] == ["00:00", "00:15", "00:45"]
    assert [row["asleep"] for row in rows] == [
        "|".join(each["config"]["asleep"]) for each in result["intervals"]
    ]
    saved_kwh = result["summary"]["saved_kwh"]
    assert sum(float(row["saved_kwh"] or 0) for row in rows) == pytest.approx(saved_kwh, rel=1e-4)
    assert f"{saved_kwh:.2f} of" in done.stdout
    assert "have no rows" in done.stderr
    assert "is an input" in cran_xapp("replay", path, "--out", path, "--force", status=2).stderr


def test_a_sectored_site_saves_on_its_layers_and_says_why_little_may_sleep(tmp_path):
    rus = [ru for ru in cells() if ru["carrier"] == "low" or ru["id"] == "1a-top"]
    rus.append({"id": "mall", "x_m": 100, "y_m": 100, "height_m": 0, "carrier": "mid"})
    (tmp_path / "site.json").write_text(json.dumps(STATED | {"rus": rus}))
    rows = [f"2026-01-01T0{hour}:00Z,{ru['id']},2,2\n" for hour in range(3) for ru in rus]
    (tmp_path / "counters.csv").write_text(HEADER + "".join(rows))
    result = json.loads(
        cran_xapp("replay", "counters.csv", "--site", "site.json", "--json", cwd=tmp_path).stdout
    )
    assert [interval["config"]["asleep"] for interval in result["intervals"]] == [["1a-top"]] * 3
    assert result["summary"]["saved_kwh"] == pytest.approx(2 * 0.21, rel=0.15)
    assert result["summary"]["harmed_share"] < 0.001
    assert [order["id"] for interval in result["intervals"] for order in interval["orders"]] == ["1a-top"]
    assert "1 of 11 cells may sleep" in result["notes"]
    assert any(note.startswith("9 stay awake") and "covered_by" in note for note in result["notes"])
