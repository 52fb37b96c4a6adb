import json
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import yaml

import sectored
from commands import cran_xapp
from cran_xapp.control.controller import Controller
from cran_xapp.errors import InputError
from cran_xapp.field.calibrate.capacity import fit_capacity
from cran_xapp.field.calibrate.history import history_of
from cran_xapp.files.series import read_series
from cran_xapp.ran.site_file import load_site, make_site, site_content
from cran_xapp.twin.calibration import load_calibration, strongest_cells
from cran_xapp.twin.twin import Twin
from deciding import codes, decide
from histories import (
    CAPACITY_MBPS,
    IDLE_W,
    MONDAY,
    RISE_W,
    SITE,
    as_csv,
    history,
    rsrp_dbm,
    rush_hour,
    wide_csv,
)

STATED = sectored.STATED | {
    "time_zone": "Europe/Berlin",
    "sla": {"harm_penalty": 50},
    "limits": {"min_coverage": 0.995},
    "pchac": {"switch_cost": 0.1, "reversal_cost": 0.5},
    "threshold": {"wake_above": 0.6},
    "rus": sectored.cells({"3a-top": {"always_on": True, "nci": 7}}),
}
RECORDED = history(lambda hours: 1.5 * rush_hour(hours), interval_s=900)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibrated")
    (folder / "site.yaml").write_text(yaml.safe_dump(STATED))
    (folder / "history.csv").write_text(as_csv(RECORDED))
    (folder / "reports.csv").write_text(wide_csv(rsrp_dbm()))
    options = "--site", "site.yaml", "--reports", "reports.csv", "--out", "out.yaml", "--json"
    (folder / "summary.json").write_text(cran_xapp("calibrate", "history.csv", *options, cwd=folder).stdout)
    return folder


@pytest.fixture(scope="module")
def calibrated(folder):
    return Controller(load_site(folder / "out.yaml"))


def ask(on, hour, row=0, **changes):
    """With the counters of one recorded interval, as if it had ended at this hour of a later day."""
    now = (MONDAY + timedelta(days=9, hours=hour)).isoformat()
    counters = {"ru_load": RECORDED.load, "connected": RECORDED.users, "dl_mbps": RECORDED.dl_mbps}
    body = {name: dict(zip(SITE.ru_ids, values[row], strict=True)) for name, values in counters.items()}
    return decide(body | {"current": {"asleep": []}, "now": now, "measured_at": now} | changes, on)


def test_the_command_measures_each_cell_and_keeps_every_other_setting(folder):
    summary, site = json.loads((folder / "summary.json").read_text()), load_site(folder / "out.yaml")
    cells = summary["cells"].values()
    np.testing.assert_allclose([each["capacity_mbps"] for each in cells], CAPACITY_MBPS, rtol=1e-4)
    assert {each["demand_mbps"] for each in cells} == {0.4}
    assert not any(summary["not_fitted"].values())
    np.testing.assert_allclose(site.per_ru("idle_w"), IDLE_W, rtol=0.01)
    np.testing.assert_allclose(site.per_ru("full_load_w"), IDLE_W + RISE_W, rtol=0.03)
    fitted = {"calibration": True, "rus": {"__all__": {"idle_w", "full_load_w", "sleep_w"}}}
    assert site.model_dump(exclude=fitted) == make_site(STATED).model_dump(exclude=fitted)


def test_the_same_quiet_counters_sleep_less_just_before_the_morning_rise(calibrated):
    night, dawn = ask(calibrated, 3), ask(calibrated, 6.75)
    assert len(dawn["config"]["asleep"]) < len(night["config"]["asleep"])


def test_a_crowd_at_night_is_believed_at_once(calibrated):
    quiet = ask(calibrated, 3)
    crowd = ask(calibrated, 3.25, row=48, state=quiet["state"])
    assert crowd["predicted"]["busiest_load"] > 0.95 * RECORDED.load[48].max()
    assert len(crowd["config"]["asleep"]) < len(quiet["config"]["asleep"])


@pytest.mark.parametrize("epoch_s", [900, 3600])
def test_a_lasting_surge_is_not_forecast_away(calibrated, epoch_s):
    state = None
    factor = np.where(np.array(SITE.ru_ids) == "2b-mid", 2.5, 1) / 2
    counters = {"ru_load": RECORDED.load, "connected": RECORDED.users, "dl_mbps": RECORDED.dl_mbps}
    surge = {name: (factor * values[48]).tolist() for name, values in counters.items()}
    for at in range(5):
        reply = ask(
            calibrated, 10 + at * epoch_s / 3600, **surge, state=state, epoch_s=epoch_s, policy="baseline"
        )
        state = reply["state"]
    assert reply["predicted"]["busiest_load"] > 0.9 * max(surge["ru_load"])


def test_the_two_files_move_together(folder, tmp_path):
    for name in ("out.yaml", "out.calibration.npz"):
        shutil.copy(folder / name, tmp_path)
    assert load_calibration(load_site(tmp_path / "out.yaml")).mismatch == ""
    (tmp_path / "out.calibration.npz").unlink()
    (tmp_path / "request.json").write_text(json.dumps({"ru_load": [0.1] * 27, "connected": 90}))
    refused = cran_xapp("decide", tmp_path / "request.json", "--site", tmp_path / "out.yaml", status=2)
    assert "cannot read the calibration" in refused.stderr


def test_a_changed_site_keeps_what_still_holds(folder, calibrated):
    content = site_content(folder / "out.yaml")
    first, *others, _ = content["rus"]
    content["rus"] = [*others[::-1], first | {"tilt_deg": 2}, first | {"id": "new", "x_m": 900}]
    site = make_site(content)
    own, before = load_calibration(site), calibrated.twin.calibration
    assert own.mismatch == "new: new; moved or retuned: 1a-low; gone: 3c-top"
    np.testing.assert_array_equal(own.users_by_time[:, :25], before.users_by_time[:, 25:0:-1])
    assert {*map(bytes, own.rsrp_dbm.toarray()[:, :25])} < {
        *map(bytes, before.rsrp_dbm.toarray()[:, 25:0:-1])
    }
    # The users of its other carriers would go to the retuned cell, which their reports no longer show.
    surveyed = site.names(np.unique(strongest_cells(site, own.rsrp_dbm)[1]))
    assert set(site.ru_ids) - set(surveyed) == {"1a-low", "1a-mid", "1a-top", "new"}
    assert np.isnan(own.cells["users"][25:]).all()
    assert own.rsrp_dbm[:, 25:].nnz == 0
    reply = decide(sectored.night(on := Controller(site)), on)
    assert "calibration_outdated" in codes(reply)
    assert reply["config"]["asleep"]


def test_calibrating_again_without_reports_keeps_the_gains(folder, calibrated, tmp_path):
    done = cran_xapp(
        "calibrate", folder / "history.csv", "--site", folder / "out.yaml", "-o", tmp_path / "b.json"
    )
    assert "for the same as yesterday" in done.stdout
    again = load_calibration(load_site(tmp_path / "b.json"))
    assert (again.rsrp_dbm != calibrated.twin.calibration.rsrp_dbm).nnz == 0


def test_too_short_a_history_is_refused_and_nothing_is_written(folder, tmp_path):
    options = "--site", folder / "site.yaml", "--out", tmp_path / "a.yaml", "--to", "2026-03-03T01:00"
    assert "cover 24 hours" in cran_xapp("calibrate", folder / "history.csv", *options, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"about": np.array('{"version": 2}')}, "has format 2, not 1; upgrade"),
        ({"ids": np.array([{}], object)}, "is damaged"),
        ({"users_by_time": np.full((336, 27), np.inf)}, "is damaged"),
        ({"rsrp_cells": np.array([99])}, "is damaged"),
    ],
)
def test_a_wrong_calibration_is_refused(folder, tmp_path, change, cause):
    with np.load(folder / "out.calibration.npz") as arrays:
        np.savez(tmp_path / "wrong.npz", **dict(arrays) | change)
    with pytest.raises(InputError, match=cause):
        Controller(sectored.site(calibration=tmp_path / "wrong.npz"))


def test_a_calibration_of_format_1_opens_whole():
    stored = load_calibration(sectored.site(calibration=Path(__file__).parents[1] / "data/calibration-1.npz"))
    assert (stored.mismatch, stored.about.time_zone, stored.about.interval_s) == ("", "UTC", 3600)
    np.testing.assert_allclose(stored.cells["dl_mbps"] / stored.cells["load"], CAPACITY_MBPS)
    np.testing.assert_allclose(stored.users_by_time[26], rush_hour(np.array([13]))[0], rtol=0.01)
    assert stored.rsrp_dbm.shape == (200, 27)


def test_a_profile_of_another_time_zone_is_not_followed(folder):
    own = load_calibration(make_site(site_content(folder / "out.yaml") | {"time_zone": "Asia/Tokyo"}))
    assert own.mismatch == "no forecast, as it was learnt in another time zone: Europe/Berlin"
    assert np.isnan(own.users_by_time).all()
    assert np.isnan(own.cells["spread"]).all()
    assert np.isfinite(own.cells["users"]).all()


def test_the_calibration_of_the_input_site_is_never_replaced(folder):
    options = "--site", "out.yaml", "--out", "out.json", "--force"
    refused = cran_xapp("calibrate", "history.csv", *options, cwd=folder, status=2)
    assert "is the calibration of out.yaml" in refused.stderr


def read_history(recorded, tmp_path):
    (tmp_path / "history.csv").write_text(as_csv(recorded))
    notes = []
    return history_of(read_series(tmp_path / "history.csv", {}, SITE), SITE, notes, False), " ".join(notes)


def test_a_wrapped_counter_and_a_lost_load_do_not_raise_a_capacity(tmp_path):
    recorded = history(seed=0)
    recorded.dl_mbps[5, 0], recorded.users[6, 0], recorded.load[8:18, 3] = 429_496, 65_535, 0
    read, notes = read_history(recorded, tmp_path)
    means = fit_capacity(read).means
    np.testing.assert_allclose(means.dl_mbps / means.load, CAPACITY_MBPS)
    np.testing.assert_allclose(means.dl_mbps / means.users, 0.4)
    assert "22 user counts or volumes are far more than their load allows" in notes


def test_volumes_in_the_wrong_unit_are_left_out(tmp_path):
    recorded = history()
    read, notes = read_history(recorded._replace(dl_mbps=1000 * recorded.dl_mbps), tmp_path)
    assert np.isnan(read.dl_mbps).all()
    assert "--csv dl_mbps_unit=" in notes


@pytest.mark.parametrize("reports", [(), ("--reports", "reports.csv")])
def test_only_a_calibration_with_reports_lowers_the_price_on_harm(folder, tmp_path, reports):
    (tmp_path / "plain.yaml").write_text(yaml.safe_dump(sectored.STATED | {"rus": sectored.cells()}))
    options = "--site", tmp_path / "plain.yaml", "--out", tmp_path / "out.yaml", *reports
    cran_xapp("calibrate", "history.csv", *options, cwd=folder)
    assert (Twin(load_site(tmp_path / "out.yaml")).tuning.harm_scale < 1) == bool(reports)
