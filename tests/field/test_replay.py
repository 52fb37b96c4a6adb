import csv
import io
import json

import pytest

from commands import cran_xapp
from cran_xapp.control.controller import Controller
from cran_xapp.errors import InputError
from cran_xapp.field.recording import recording_of
from cran_xapp.field.replay import intervals, replay
from cran_xapp.field.replay_output import write_csv
from cran_xapp.files.series import read_series
from cran_xapp.ran.site_file import make_site, reference_site
from sectored import STATED, cells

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
