"""Shorthand for tests that decide in process."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache

from cran_xapp.control.controller import Controller
from cran_xapp.control.intent import NO_INTENT
from cran_xapp.control.messages import DecideRequest, parse
from cran_xapp.ran.site_file import make_site

BUSY = {"ru_load": [0.21, 0.08, 0.33, 0.30, 0.12, 0.15, 0.11, 0.27, 0.19, 0.14], "connected": 180}
QUIET = {"ru_load": [0.02, 0.01, 0.04, 0.04, 0.03, 0.02, 0.03, 0.02, 0.02, 0.03], "connected": 35}


def controller(**settings):
    """For the reference site with these sections changed."""
    return _controller(json.dumps(settings))


@cache
def _controller(settings):
    return Controller(make_site({"name": "reference", "extends": "reference"} | json.loads(settings)))


def at(seconds):
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def decide(telemetry, on=None, intent=NO_INTENT, **fields):
    body = json.dumps({"now": at(0)} | telemetry | fields).encode()
    return (on or controller()).decide(parse(DecideRequest, body), intent)


def codes(reply):
    return [each["code"] for each in reply["reasons"]]
