"""Scenarios: how many users there are, where they go, and how the network and its counters misbehave."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import AwareDatetime, Field, ValidationError

from cran_xapp.errors import InputError, from_validation, quoted, suggest
from cran_xapp.ran.settings import MAX_RUS, Amount, EpochS, Fraction, Section

MAX_EPOCHS = 1_000_000


class Scenario(Section):
    """The defaults are *day*. User counts scale with the site, and are for ten RUs or twenty sectored."""

    epochs: int = Field(96, ge=1, le=MAX_EPOCHS)
    epoch_s: EpochS = 900
    start: AwareDatetime = datetime(2026, 1, 1, tzinfo=UTC)

    night_users: float = Field(25, ge=0, le=5000)
    peak_users: float = Field(260, ge=0, le=5000)
    user_jitter: Fraction = 0.1
    churn: Fraction = 0.3
    hotspot_share: Fraction = 0.3
    hotspot_deviation_m: Amount = 90
    hotspots: int | None = Field(None, ge=1, le=MAX_RUS)  # one, or in a town one for each mast
    trace_users_per_load: float = Field(60, ge=0, le=1000)

    speed_m_s: float = Field(0, ge=0, le=200)
    burst_chance: Fraction = 0
    burst_factor: float = Field(1.5, ge=0, le=100)
    flash_users: float = Field(0, ge=0, le=5000)
    flash_epoch: int = Field(8, ge=0)
    flash_epochs: int = Field(8, ge=1)
    wake_delay_epochs: int = Field(0, ge=0, le=1000)
    switch_wh: Amount = 0

    counter_noise: Fraction = 0
    missing_counters: Fraction = 0
    telemetry_delay_epochs: int = Field(0, ge=0, le=1000)
    counters: Literal["basic", "full"] = "basic"

    # Each seed draws the truth's distance from the site file uniformly within plus or minus these.
    pathloss_error_db: float = Field(0, ge=0, le=13)
    shadowing_error_db: float = Field(0, ge=0, le=10)
    demand_error: Fraction = 0
    uplink_share_error: Fraction = 0
    habits: Literal["usual", "wide"] = "usual"  # how far a town's devices, steering and capacities may vary


def uniform(users: float) -> dict[str, Any]:
    """The settings for the paper's snapshots: a fixed number of uniform users, all new each epoch."""
    return {"night_users": users, "peak_users": users, "user_jitter": 0, "churn": 1, "hotspot_share": 0}


_MISMATCH = {"pathloss_error_db": 4, "shadowing_error_db": 2, "demand_error": 0.4, "uplink_share_error": 0.6}
PRESETS: dict[str, dict[str, Any]] = {
    "day": {},
    "uniform": uniform(200),
    "mismatch": _MISMATCH,
    "late": {"telemetry_delay_epochs": 1},
    "steady": uniform(100) | {"churn": 0, "counter_noise": 0.05, "epochs": 100},
    "flash-crowd": {"flash_users": 120, "wake_delay_epochs": 1, "epochs": 24},
    "rough": _MISMATCH
    | {
        "speed_m_s": 0.2,
        "burst_chance": 0.1,
        "wake_delay_epochs": 1,
        "switch_wh": 20,
        "counter_noise": 0.05,
        "missing_counters": 0.02,
    },
}


def make_scenario(name: str = "day", settings: Mapping[str, Any] | None = None) -> Scenario:
    if name not in PRESETS:
        raise InputError(f"there is no scenario {quoted(name)}; {suggest(name, PRESETS)}", "scenario")
    try:
        return Scenario.model_validate({**PRESETS[name], **(settings or {})})
    except ValidationError as error:
        raise from_validation(error, Scenario) from None
