"""Recordings made in memory, in quarters of an hour from the start of 2026."""

from datetime import UTC, datetime, timedelta

import numpy as np

from cran_xapp.field.recording import Recording

START = datetime(2026, 1, 1, tzinfo=UTC)


def recorded(site, counters):
    times = [START + timedelta(minutes=15 * at) for at in range(len(counters["ru_load"]))]
    return Recording(times, False, 900, site.baseline_config, counters, 0 * counters["ru_load"], [])


def steady(site, intervals, users=2.0):
    """The three-band village with as many users in each cell. `users` may have a value for each interval."""
    connected = np.ones((intervals, len(site.rus))) * np.reshape(users, (-1, 1))
    airtime = np.array([0.015, 0.008, 0.002])[site.carrier_of]
    return recorded(site, {"ru_load": connected * airtime, "connected": connected})
