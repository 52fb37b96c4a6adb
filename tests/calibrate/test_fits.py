import numpy as np
import pytest
from scipy.sparse import csr_array

import sectored
from cran_xapp.field.calibrate import jobs
from cran_xapp.field.calibrate.capacity import fit_capacity
from cran_xapp.field.calibrate.covers import suggest_covers
from cran_xapp.field.calibrate.fit import calibrate
from cran_xapp.field.calibrate.survey import survey_points
from cran_xapp.field.calibrate.watts import fit_watts
from cran_xapp.files.counters import Meter
from histories import CAPACITY_MBPS, IDLE_W, RISE_W, SITE, SLEEP_W, history, rsrp_dbm, rush_hour

MASTS = [tuple(range(first, first + 9)) for first in (0, 9, 18)]
CELLS = [(ru,) for ru in range(27)]


def metered(recorded, groups, off=False):
    power_w = np.where(off, SLEEP_W, IDLE_W + RISE_W * recorded.load)
    return recorded._replace(meters=[Meter(rus, power_w[:, rus].sum(axis=1)) for rus in groups])


def with_night_sleep(recorded, reported):
    """The vendor switches the top carrier off for a third of each day."""
    off = (np.arange(len(recorded.load)) % 24 < 8)[:, None] & (SITE.carrier_of == 2)
    counters = {name: np.where(off, 0, getattr(recorded, name)) for name in ("load", "users", "dl_mbps")}
    return recorded._replace(**counters, **({"sleep_share": off * 1.0} if reported else {})), off


def test_capacity_ignores_the_intervals_in_which_a_cell_was_full():
    recorded = history(lambda hours: rush_hour(hours) * np.where(hours % 24 < 15, 1, 3)[:, None], seed=0)
    assert (recorded.load == 1).any()
    found = fit_capacity(recorded)
    np.testing.assert_allclose(found.means.dl_mbps / found.means.load, CAPACITY_MBPS)
    assert found.load_error < 1e-9


def test_a_cells_meter_gives_its_line_in_spite_of_a_few_wild_readings():
    recorded = metered(history(seed=0), CELLS)
    for meter in recorded.meters:
        meter.power_w[[3, 20, 41]] = 0, 9000, np.nan
    found = fit_watts(recorded, SITE)
    np.testing.assert_allclose(found.watts.idle_w, IDLE_W, rtol=0.03)
    low = SITE.carrier_of < 2  # the top carrier is never loaded enough to show its slope
    np.testing.assert_allclose(found.watts.full_load_w[low], (IDLE_W + RISE_W)[low], rtol=0.03)
    np.testing.assert_allclose(found.watts.sleep_w, 0.3 * found.watts.idle_w)
    assert found.error < 0.01 < 0.1 < found.stated_error


@pytest.mark.parametrize("reported", [True, False])
def test_the_vendors_sleep_gives_sleep_watts_and_does_not_bend_the_line(reported):
    recorded, off = with_night_sleep(history(seed=0), reported)
    found, top = fit_watts(metered(recorded, CELLS, off), SITE), SITE.carrier_of == 2
    np.testing.assert_allclose(found.watts.idle_w, IDLE_W, rtol=0.03)
    np.testing.assert_allclose(found.watts.sleep_w[top], SLEEP_W[top], rtol=0.02)
    np.testing.assert_array_equal(found.sleep_measured, top)


def test_a_masts_meter_gives_the_sum_and_promises_no_greater_saving_than_was_stated():
    recorded = metered(history(seed=0), MASTS)
    for meter in recorded.meters:
        meter.power_w[:] += 2000  # cooling and baseband
    idle_w, _, sleep_w = (found := fit_watts(recorded, SITE)).watts
    np.testing.assert_allclose(idle_w.reshape(3, 9).sum(1), IDLE_W.reshape(3, 9).sum(1) + 2000, rtol=0.01)
    np.testing.assert_allclose(idle_w - sleep_w, 300 - 90)
    assert found.error < 0.01


def test_a_cell_that_the_vendor_sleeps_is_not_learnt_to_have_no_users_then():
    recorded, _ = with_night_sleep(history(seed=0), reported=True)
    at_three = calibrate(SITE, recorded, None, "UTC").calibration.users_by_time[6]
    assert at_three[SITE.carrier_of == 2].mean() == pytest.approx(4.5, rel=0.2)


def test_the_forecast_beats_both_simple_ones_and_its_bound_holds():
    def wave(hours):
        return np.outer(20 + 15 * np.sin(hours * np.pi / 12), np.linspace(0.5, 2, 27))

    errors = calibrate(SITE, history(wave, days=6, seed=0), None, "UTC").profile.errors
    assert errors.forecast < 0.85 * min(errors.last_interval, errors.yesterday)
    assert 0.93 < errors.within_bound < 0.97


def test_users_who_stay_are_followed_closely():
    def wandering(hours):
        steps = np.random.default_rng(0).normal(0, 1, (len(hours), 27))
        return 200 + 5 * steps.cumsum(axis=0).clip(-30)

    found = calibrate(SITE, history(wandering, interval_s=900), None, "UTC")
    assert found.calibration.about.user_gain == 1


def test_weeks_of_history_tell_a_sunday_from_a_monday():
    def offices(hours):
        return rush_hour(np.where(hours // 24 % 7 < 5, hours, 0))

    found = calibrate(SITE, history(offices, days=21, seed=0), None, "UTC").profile
    monday, sunday = found.users_by_time[[24, 6 * 48 + 24]][:, SITE.carrier_of == 0].mean(axis=1)
    assert found.by_weekday
    # The weekdays keep a little weight, as the twin scales a profile to the day's own level.
    assert monday == pytest.approx(14, abs=1)
    assert 1 < sunday < 4


def test_reports_and_users_give_each_carriers_reach_and_share():
    table, users = rsrp_dbm(), np.zeros(27)
    left = np.ones(len(table))
    for carrier, reach_dbm, share in ((2, -108, 0.6), (1, -104, 0.8), (0, -200, 1)):
        own = np.where(SITE.carrier_of == carrier, table, -999)
        taken = left * share * (own.max(axis=1) > reach_dbm)
        users, left = users + np.bincount(own.argmax(axis=1), taken, 27) / 8, left - taken
    recorded = history(lambda hours: np.tile(users, (len(hours), 1)))
    cells = calibrate(SITE, recorded, csr_array(table), "UTC").calibration.cells
    np.testing.assert_allclose(cells["take_share"][1:3], (0.8, 0.6), atol=0.1)
    np.testing.assert_allclose(cells["reach_dbm"][1:3], (-104, -108), atol=4)


def test_cells_cut_from_a_full_list_are_put_below_its_weakest():
    table = rsrp_dbm()
    for carrier in range(3):
        own = np.where(SITE.carrier_of == carrier, table + np.linspace(0, 0.1, 27), -999)
        table[(own < np.sort(own)[:, [-3]]) & (own > -999)] = 0
    points, weights = survey_points(SITE, csr_array(table))
    lowest = np.sort(np.where(points.toarray() < 0, points.toarray(), -999)[:, SITE.carrier_of == 0])
    assert weights.sum() == pytest.approx(len(table))
    assert 1 < np.median(lowest[:, -3] - lowest[:, -4]) < 12


def test_a_report_of_one_carrier_still_reaches_the_lower_ones():
    table = np.zeros((1, 27))
    table[0, SITE.ru_index["1a-mid"]] = -100
    heard = survey_points(SITE, csr_array(table))[0].toarray()[0]
    # Half the bandwidth and 800 in place of 1,800 MHz give 3 and 7 dB more.
    assert dict(zip(SITE.names(np.flatnonzero(heard)), heard[heard < 0].round(), strict=True)) == {
        "1a-low": -90,
        "1a-mid": -100,
    }


def test_of_two_cells_that_cover_each_other_only_one_is_suggested():
    table, index = np.zeros((600, 27)), SITE.ru_index
    table[:200, [index["1a-low"], index["2c-low"]]] = -80, -95
    table[200:400, [index["1a-low"], index["2c-low"]]] = -95, -80
    table[400:, index["3a-low"]] = -80
    table[410:, index["3b-low"]] = -90  # one report in twenty hears nothing else
    assert suggest_covers(SITE, csr_array(table)) == [(index["1a-low"], [index["2c-low"]], 1.0, 200)]
    protected = sectored.site(rus=sectored.cells({"1a-low": {"always_on": True}}))
    assert [each.ru for each in suggest_covers(protected, csr_array(table))] == [index["2c-low"]]


def test_a_meter_in_the_wrong_unit_a_stuck_one_and_a_dead_cells_fit_nothing():
    recorded = history(seed=0)
    recorded.load[:, 3] = 0
    recorded = metered(recorded, CELLS)
    recorded.meters[0].power_w[:] = 300
    recorded.meters[1].power_w[:] *= 1000
    recorded.meters[2].power_w[:] /= 1000
    found = fit_watts(recorded, SITE)
    assert np.flatnonzero(np.isnan(found.watts.idle_w)).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(found.wrong_unit).tolist() == [1, 2]


def test_a_dead_cell_does_not_let_an_unreported_sleep_bend_its_masts_line():
    recorded, off = with_night_sleep(history(seed=0), reported=False)
    recorded.load[:, 0] = 0
    idle_w = fit_watts(metered(recorded, MASTS, off), SITE).watts.idle_w
    assert idle_w[:9].sum() == pytest.approx(IDLE_W[:9].sum(), rel=0.02)


def test_a_stuck_counter_and_one_kept_only_at_night_give_no_profile():
    recorded = history(days=7, seed=0)
    recorded.users[:, 0] = 5
    recorded.users[np.arange(7 * 24) % 24 >= 7, 1] = np.nan
    found = calibrate(SITE, recorded, None, "UTC").calibration
    assert np.flatnonzero(np.isnan(found.users_by_time[0])).tolist() == [0, 1]
    assert np.flatnonzero(np.isnan(found.cells["spread"])).tolist() == [0, 1]
    steady = history(lambda hours: np.ones((len(hours), 27)))
    assert np.isnan(calibrate(SITE, steady, None, "UTC").calibration.users_by_time).all()


def test_a_cell_whose_saving_mode_is_always_on_has_a_profile_of_its_own_users():
    recorded = history()
    recorded.sleep_share[:, 2] = 0.2
    assert calibrate(SITE, recorded, None, "UTC").calibration.users_by_time[26, 2] == pytest.approx(42, abs=1)


def test_a_stray_interval_is_no_day_of_its_own():
    recorded = history(days=2)
    recorded.times_s[0] -= 30 * 86_400
    assert recorded.day.tolist() == [0] * 24 + [1] * 24


def test_a_few_reports_do_not_set_a_carriers_reach():
    cells = calibrate(SITE, history(), csr_array(rsrp_dbm(40)), "UTC").calibration.cells
    assert np.isnan(cells["reach_dbm"]).all()


def test_several_cores_give_the_numbers_of_one(monkeypatch):
    recorded, reports = metered(history(seed=0), CELLS), csr_array(rsrp_dbm(600) + 0.3)
    monkeypatch.setattr(jobs, "JOBS_PER_PROCESS", 1)
    found = []
    for cores in (1, 2):
        monkeypatch.setattr(jobs, "cpu_count", lambda cores=cores: cores)
        fit = calibrate(SITE, recorded, reports, "UTC")
        own = fit.calibration
        arrays = own.cells, own.users_by_time, own.rsrp_dbm.toarray(), np.array(fit.watts.watts)
        found.append([each.tobytes() for each in arrays])
    assert found[0] == found[1]


def test_reports_of_the_serving_cell_alone_give_no_gains():
    table = rsrp_dbm()
    serving = csr_array(table * (np.arange(27) == table.argmax(axis=1)[:, None]))
    assert calibrate(SITE, history(), serving, "UTC").calibration.rsrp_dbm.nnz == 0
