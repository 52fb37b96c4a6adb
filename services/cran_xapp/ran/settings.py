"""The sections of a site file. Defaults are the reference site's; docs/site-file.md gives their origins."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_RUS = 20_000
MAX_CARRIERS = 64


def _split_as_text(value: object) -> object:
    if type(value) in (int, float) and value in (2, 7.2):
        return f"{value:g}"
    return "2" if value == "2.0" else value


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


SplitName = Literal["2", "7.2"]
Split = Annotated[
    SplitName,
    BeforeValidator(_split_as_text, json_schema_input_type=Literal["2", "7.2", 2, 7.2]),
]
Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(ge=0.001, le=1)]
TddRatio = Annotated[float, Field(ge=0.05, le=0.95)]
Amount = Annotated[float, Field(ge=0, le=1e6)]
Positive = Annotated[float, Field(ge=0.001, le=1e6)]
PowerDbm = Annotated[float, Field(ge=-10, le=80)]
HeightM = Annotated[float, Field(ge=0, le=1000)]
TiltDeg = Annotated[float, Field(ge=-90, le=90)]
EpochS = Annotated[float, Field(ge=0.001, le=86_400)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Carrier(Section):
    frequency_mhz: float = Field(ge=100, le=100_000)
    bandwidth_mhz: float = Field(ge=1, le=2000)
    duplex: Annotated[Literal["fdd", "tdd"], BeforeValidator(_lower_case)]
    reach_dbm: float = Field(-100, ge=-150, le=-40)


class Radio(Section):
    """`carrier_ghz` and `bandwidth_mhz` describe the one TDD carrier of a site that lists none."""

    tx_power_dbm: PowerDbm = 46
    carrier_ghz: float = Field(3.5, ge=0.1, le=100)
    bandwidth_mhz: float = Field(100, ge=1, le=2000)
    noise_figure_db: float = Field(7, ge=0, le=30)
    ru_height_m: HeightM = 25
    user_height_m: HeightM = 1.5
    min_distance_m: float = Field(10, ge=1, le=1000)
    pathloss_intercept_db: float = Field(13.54, ge=0, le=100)
    pathloss_slope_db: float = Field(39.08, ge=15, le=60)
    shadowing_db: float = Field(6, ge=0, le=20)
    indoor_share: Fraction = 0
    antenna_gain_dbi: float = Field(17, ge=0, le=40)
    beamwidth_deg: float = Field(65, ge=5, le=360)
    vertical_beamwidth_deg: float = Field(20, ge=2, le=180)
    tilt_deg: TiltDeg = 6
    idle_activity: Fraction = 0.1
    split72_interference: Fraction = 0.7
    cqi_thresholds_db: tuple[Annotated[float, Field(ge=-30, le=60)], ...] = (
        -6.7, -4.7, -2.3, 0.2, 2.4, 4.3, 5.9, 8.1, 10.3, 11.7, 14.1, 16.3, 18.7, 21.0, 22.7,
    )  # fmt: skip
    cqi_efficiency: tuple[Positive, ...] = (
        0.1523, 0.2344, 0.3770, 0.6016, 0.8770, 1.1758, 1.4766, 1.9141,
        2.4063, 2.7305, 3.3223, 3.9023, 4.5234, 5.1152, 5.5547,
    )  # fmt: skip
    dl_payload_share: Share = 0.789
    ul_payload_share: Share = 0.844
    ul_efficiency_share: Share = 0.6
    bler: float = Field(0.1, ge=0, le=0.9)
    max_user_share: Share = 0.1

    @model_validator(mode="after")
    def _tables_rise(self) -> Self:
        for name in ("cqi_thresholds_db", "cqi_efficiency"):
            table = getattr(self, name)
            if len(table) != 15 or any(low >= high for low, high in pairwise(table)):
                raise ValueError(f"{name} needs 15 rising values, one for each CQI")
        return self


class Traffic(Section):
    demand_mbps: Amount = 0.95
    uplink_share: float = Field(0.15, ge=0, le=10)
    burst_kbit: Amount = 60
    tasks_per_s: Amount = 5


class Fronthaul(Section):
    capacity_gbps: Positive = 1
    limited: bool = True
    split2_overhead: Positive = 1.1
    split72_gbps: Amount = 1.712


class Latency(Section):
    slot_wait_ms: Amount = 0.25
    split2_ms: Amount = 3
    split72_ms: Amount = 0.25
    fronthaul_queue_ms: Amount = 0.1
    cloud_ms: Amount = 29
    cloud_tasks_per_ru_s: Positive = 210
    edge_ms: Amount = 6
    mec_tasks_per_ru_s: Positive = 110
    mec_ms: Amount = 0.3
    core_ms: Amount = 2
    timeout_ms: Positive = 100
    stretch_knee: float = Field(0.8, ge=0, le=0.99)


class Power(Section):
    idle_w: Amount = 860
    full_load_w: Amount = 2260
    sleep_w: Amount = 490
    baseband_split2_w: Amount = 150
    baseband_split72_w: Amount = 100
    user_w: Amount = 8
    user_mec_w: Amount = 2


class Prices(Section):
    energy_usd_kwh: Amount = 0.15
    fronthaul_usd_gbps_h: Amount = 0.055
    revenue_usd_user_h: Amount = 0.07
    revenue_loss_per_ms: Fraction = 0.0025
    fixed_usd_ru_h: Amount = 0.29
    du_usd_ru_h: Amount = 0.18
    mec_usd_user_h: Amount = 0.002


class Sla(Section):
    """A target of None is no part of the SLA."""

    p95_latency_ms: Positive | None = 40
    fronthaul_usd_ru_h: Positive | None = 0.08
    served_fraction: Share | None = 0.99
    harmed_share: Fraction | None = None
    latency_penalty: Amount = 1
    fronthaul_penalty: Amount = 1
    served_penalty: Amount = 3
    harm_penalty: Amount = 0


class Weights(Section):
    """The trade-off between the four objectives. One left out is 0; they are scaled to sum to 1."""

    profit: Amount = 0
    latency: Amount = 0
    energy: Amount = 0
    fronthaul: Amount = 0

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if self.profit + self.latency + self.energy + self.fronthaul <= 0:
            raise ValueError("give at least one of profit, latency, energy and fronthaul a weight above 0")
        return self

    def shares(self) -> tuple[float, float, float, float]:
        """Profit, latency, energy and fronthaul, summing to 1."""
        total = self.profit + self.latency + self.energy + self.fronthaul
        return self.profit / total, self.latency / total, self.energy / total, self.fronthaul / total


class BaselineKnobs(Section):
    """What the network runs with no controller."""

    split: Split = "2"
    tdd_dl: TddRatio = 0.7
    mec_fraction: Fraction = 0.4


class Limits(Section):
    """What the operator allows. A knob with one value is pinned."""

    splits: tuple[Split, ...] = Field(("2", "7.2"), min_length=1, max_length=2)
    tdd_dl: tuple[TddRatio, ...] = Field((0.5, 0.6, 0.7, 0.8), min_length=1, max_length=16)
    mec_fractions: tuple[Fraction, ...] = Field((0.0, 0.2, 0.4, 0.6, 0.8), min_length=1, max_length=16)
    max_asleep: int = Field(MAX_RUS, ge=0, le=MAX_RUS)
    min_awake_s: Amount = 60
    min_knob_hold_s: Amount = 30
    min_coverage: Fraction = 0.99


class Thresholds(Section):
    """The loads of the `threshold` policy on a sectored site."""

    sleep_below: Fraction = 0.15
    wake_above: Fraction = 0.5


class PchacSettings(Section):
    search: Literal["hierarchical", "paper"] = "hierarchical"
    miss_cost: Amount = 0.25
    switch_cost: Amount = 0.25
    reversal_cost: Amount = 1.5
    coverage_margin_db: float = Field(1.5, ge=0, le=20)
