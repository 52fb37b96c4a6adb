"""A site: its RUs, where they stand and every setting of the model."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cran_xapp.errors import quoted, suggest
from cran_xapp.ran import settings
from cran_xapp.ran.hours import SleepHours, TimeZone
from cran_xapp.ran.masts import Masts, lay_out, typical_spacing_m
from cran_xapp.ran.settings import (
    MAX_CARRIERS,
    MAX_RUS,
    Amount,
    Carrier,
    EpochS,
    HeightM,
    Positive,
    PowerDbm,
    Section,
    SplitName,
    TiltDeg,
)
from cran_xapp.ran.sleep import SleepRule

EARTH_RADIUS_M = 6_371_000
MAX_SIDE_M = 1_000_000
MIN_MARGIN_M = 50.0
LONE_RU_MARGIN_M = 150.0
MAX_COVERS = 16
DN = re.compile(r"[^,=]+=[^,=]+(,[^,=]+=[^,=]+)*")  # a distinguished name, as in TS 32.300


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("holds a line break or control character; remove it")
    return name


def _distinguished(dn: str) -> str:
    if not DN.fullmatch(dn):
        raise ValueError(
            "is no distinguished name; write it as in ManagedElement=7,GNBDUFunction=1,NRCellDU=3"
        )
    return _printable(dn)


Dn = Annotated[str, Field(max_length=400), AfterValidator(_distinguished)]
Name = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_printable)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(max_length=MAX_COVERS),
]
Metres = Annotated[float, Field(ge=-2e7, le=2e7)]
SideM = Annotated[float, Field(ge=10, le=MAX_SIDE_M)]
Tac = Annotated[str, Field(pattern=r"^([0-9a-fA-F]{4}|[0-9a-fA-F]{6})$")]


class Config(NamedTuple):
    """One setting of every knob. `asleep` holds positions in the site's list of RUs."""

    split: SplitName
    tdd_dl: float
    mec_fraction: float
    asleep: frozenset[int] = frozenset()


class Plmn(Section):
    mcc: str = Field(pattern=r"^[0-9]{3}$")
    mnc: str = Field(pattern=r"^[0-9]{2,3}$")


class Ru(Section):
    """A radio unit, which is one cell. A setting that it leaves out is the site's."""

    id: Name
    mast: Name | None = None
    carrier: Name | None = None
    x_m: Metres | None = None
    y_m: Metres | None = None
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    nci: int | None = Field(None, ge=0, lt=2**36)
    eci: int | None = Field(None, ge=0, lt=2**28)
    tac: Tac | None = None
    dn: Dn | None = None
    azimuth_deg: float | None = Field(None, ge=-360, le=360)
    tilt_deg: TiltDeg | None = None
    indoor: bool | None = None
    covered_by: Names = ()
    always_on: bool = False
    fronthaul_gbps: Positive | None = None
    tx_power_dbm: PowerDbm | None = None
    height_m: HeightM | None = None
    idle_w: Amount | None = None
    full_load_w: Amount | None = None
    sleep_w: Amount | None = None

    @model_validator(mode="after")
    def _one_position(self) -> Self:
        given = [value is not None for value in (self.x_m, self.y_m, self.lat, self.lon)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give either x_m and y_m, or lat and lon")
        return self


# Each per-RU setting, and the site-wide one that it overrides.
RU_DEFAULTS = {
    "fronthaul_gbps": ("fronthaul", "capacity_gbps"),
    "tx_power_dbm": ("radio", "tx_power_dbm"),
    "height_m": ("radio", "ru_height_m"),
    "tilt_deg": ("radio", "tilt_deg"),
    "idle_w": ("power", "idle_w"),
    "full_load_w": ("power", "full_load_w"),
    "sleep_w": ("power", "sleep_w"),
}


class Site(Section):
    """A site with nothing left to inherit. Build one with `site_file.load_site` or `site_file.make_site`."""

    version: int = Field(1, ge=1, le=2)
    name: Name
    extends: Literal["reference"] | None = None
    epoch_s: EpochS
    time_zone: TimeZone | None = None
    sleep_hours: SleepHours | None = None
    calibration: Path | None = None
    area_m: tuple[SideM, SideM] | None = None
    plmn: Plmn | None = None
    tac: Tac | None = None
    carriers: dict[Name, Carrier] = Field({}, max_length=MAX_CARRIERS)
    rus: tuple[Ru, ...] = Field(min_length=1, max_length=MAX_RUS)
    radio: settings.Radio = settings.Radio()
    traffic: settings.Traffic = settings.Traffic()
    fronthaul: settings.Fronthaul = settings.Fronthaul()
    latency: settings.Latency = settings.Latency()
    power: settings.Power = settings.Power()
    prices: settings.Prices = settings.Prices()
    sla: settings.Sla = settings.Sla()
    weights: settings.Weights = settings.Weights(profit=0.3, latency=0.1, energy=0.3, fronthaul=0.3)
    baseline: settings.BaselineKnobs = settings.BaselineKnobs()
    limits: settings.Limits = settings.Limits()
    pchac: settings.PchacSettings = settings.PchacSettings()
    threshold: settings.Thresholds = settings.Thresholds()
    # What had to be assumed or left out in reading the file.
    notes: tuple[str, ...] = Field((), exclude=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("id", "nci", "eci"):
            counts = Counter(getattr(ru, key) for ru in self.rus if getattr(ru, key) is not None)
            if twice := [value for value, count in counts.items() if count > 1]:
                raise ValueError(f"rus: the {key} {twice[0]} is used twice; give each RU its own")
        if len({ru.lat is None for ru in self.rus}) > 1:
            raise ValueError("rus: some use x_m and y_m, others lat and lon; use one kind for all")
        if self.sleep_hours and self.time_zone is None:
            raise ValueError("sleep_hours: they are local times; add a time_zone, such as Europe/Berlin")
        for ru in self.rus:
            self._check_names(ru)
        low, high = self.bounds_m
        if (high - low).max() > MAX_SIDE_M:
            raise ValueError(f"rus: they span over {MAX_SIDE_M // 1000} km; check the positions and units")
        watts = zip(self.per_ru("sleep_w"), self.per_ru("idle_w"), self.per_ru("full_load_w"), strict=True)
        outside = ((self.positions_m < low) | (self.positions_m > high)).any(axis=1)
        for ru, is_outside, (sleep_w, idle_w, full_w) in zip(self.rus, outside, watts, strict=True):
            if is_outside:
                raise ValueError(f"rus: {ru.id} lies outside area_m; enlarge area_m or leave it out")
            if not sleep_w <= idle_w <= full_w:
                raise ValueError(
                    f"power: {ru.id} needs sleep_w <= idle_w <= full_load_w, "
                    f"but has {sleep_w:g}, {idle_w:g} and {full_w:g}"
                )
        _ = self.layout  # it refuses an overfull mast
        return self

    def _check_names(self, ru: Ru) -> None:
        if ru.carrier is None and len(self.carriers) > 1:
            raise ValueError(f"rus: {ru.id} names no carrier; {suggest('', self.carriers)}")
        if ru.carrier is not None and ru.carrier not in self.carriers:
            mend = suggest(ru.carrier, self.carriers) if self.carriers else "describe it under carriers"
            raise ValueError(f"rus: {ru.id} has the unknown carrier {quoted(ru.carrier)}; {mend}")
        for name in ru.covered_by:
            if name == ru.id:
                raise ValueError(f"rus: {ru.id} is covered_by itself; name the cells that take its users")
            if name not in self.ru_index:
                mend = suggest(name, self.ru_ids)
                raise ValueError(f"rus: {ru.id} is covered_by the unknown RU {quoted(name)}; {mend}")

    def per_ru(self, setting: str) -> NDArray[np.float64]:
        """One of `RU_DEFAULTS` for every RU."""
        section, key = RU_DEFAULTS[setting]
        default = getattr(getattr(self, section), key)
        return np.array([default if (own := getattr(ru, setting)) is None else own for ru in self.rus], float)

    def names(self, rus: Iterable[int]) -> list[str]:
        """Their ids, in the site's order."""
        return [self.ru_ids[ru] for ru in sorted(rus)]

    def with_settings(self, **sections: dict[str, Any]) -> "Site":
        """A copy with some settings replaced, as in `with_settings(latency={"core_ms": 10})`."""
        data: dict[str, Any] = self.model_dump(exclude={"rus"}) | {"rus": self.rus}
        return Site.model_validate(data | {name: data[name] | new for name, new in sections.items()})

    def __eq__(self, other: object) -> bool:
        # pydantic's own comparison would trip over the cached arrays.
        return isinstance(other, Site) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.name, self.rus))

    @cached_property
    def ru_ids(self) -> tuple[str, ...]:
        return tuple(ru.id for ru in self.rus)

    @cached_property
    def ru_index(self) -> dict[str, int]:
        return {ru_id: index for index, ru_id in enumerate(self.ru_ids)}

    @cached_property
    def ru_by_identity(self) -> dict[tuple[str, int], int]:
        """By ("nci", number) or ("eci", number)."""
        pairs = ((at, pair) for at, ru in enumerate(self.rus) for pair in (("nci", ru.nci), ("eci", ru.eci)))
        return {(key, number): at for at, (key, number) in pairs if number is not None}

    @cached_property
    def id_order(self) -> tuple[int, ...]:
        """RU positions from the smallest id up, which breaks every tie. `ru-2` comes before `ru-10`."""

        def natural(index: int) -> tuple[list[str | int], str]:
            parts = re.split(r"([0-9]+)", self.ru_ids[index])
            return [int(part) if at % 2 else part for at, part in enumerate(parts)], self.ru_ids[index]

        return tuple(sorted(range(len(self.rus)), key=natural))

    @cached_property
    def id_rank(self) -> NDArray[np.intp]:
        """Each RU's place in `id_order`."""
        return np.argsort(self.id_order)

    @cached_property
    def mean_idle_w(self) -> float:
        return float(self.per_ru("idle_w").mean())

    @cached_property
    def always_on(self) -> frozenset[int]:
        return frozenset(index for index, ru in enumerate(self.rus) if ru.always_on)

    @cached_property
    def carrier_list(self) -> tuple[Carrier, ...]:
        """From the lowest frequency up."""
        if not self.carriers:
            mhz, bandwidth_mhz = 1000 * self.radio.carrier_ghz, self.radio.bandwidth_mhz
            return (Carrier(frequency_mhz=mhz, bandwidth_mhz=bandwidth_mhz, duplex="tdd"),)
        return tuple(self.carriers[name] for name in self._carrier_names)

    @cached_property
    def _carrier_names(self) -> list[str]:
        return sorted(self.carriers, key=lambda name: (self.carriers[name].frequency_mhz, name))

    @cached_property
    def carrier_of(self) -> NDArray[np.int32]:
        """Each RU's position in `carrier_list`."""
        places: dict[str | None, int] = {name: at for at, name in enumerate(self._carrier_names)}
        return np.array([places.get(ru.carrier, 0) for ru in self.rus], np.int32)

    @cached_property
    def azimuths_deg(self) -> NDArray[np.float64]:
        """Clockwise from north. NaN for an antenna that radiates all round, as any indoor one is taken to."""
        return np.where(self.indoors, np.nan, np.array([ru.azimuth_deg for ru in self.rus], float))

    @cached_property
    def indoors(self) -> NDArray[np.bool_]:
        """Inventories give an indoor system a height of 0."""
        return np.array([ru.height_m == 0 if ru.indoor is None else ru.indoor for ru in self.rus])

    @cached_property
    def layout(self) -> Masts:
        frequencies_mhz = np.array([carrier.frequency_mhz for carrier in self.carrier_list])[self.carrier_of]
        return lay_out(
            self.positions_m,
            [ru.mast for ru in self.rus],
            self.azimuths_deg,
            frequencies_mhz,
            self.indoors,
            [[self.ru_index[name] for name in ru.covered_by] for ru in self.rus],
            self.id_order,
        )

    @cached_property
    def sleep_rule(self) -> SleepRule:
        return SleepRule(self)

    @cached_property
    def follows_paper(self) -> bool:
        """The paper scores a decision on the users that it measured. Any other site's meets the next ones."""
        return self.extends is not None and not self.is_sectored

    @cached_property
    def is_sectored(self) -> bool:
        """Whether it has more than the paper's network does: antenna directions, or several carriers."""
        return len(self.carriers) > 1 or not np.isnan(self.azimuths_deg).all()

    @cached_property
    def baseline_config(self) -> Config:
        return Config(self.baseline.split, self.baseline.tdd_dl, self.baseline.mec_fraction)

    @cached_property
    def positions_m(self) -> NDArray[np.float64]:
        """Shape (RUs, 2). Degrees are projected onto a plane around the middle of the site."""
        if self.rus[0].lat is None:
            return np.array([(ru.x_m, ru.y_m) for ru in self.rus], float)
        degrees = np.array([(ru.lon, ru.lat) for ru in self.rus], float)
        degrees[:, 0] = (degrees[:, 0] - degrees[0, 0] + 180) % 360 - 180  # also across the date line
        middle = (degrees.min(axis=0) + degrees.max(axis=0)) / 2
        shrink = (math.cos(math.radians(middle[1])), 1.0)
        metres = np.radians(degrees - middle) * EARTH_RADIUS_M * shrink
        return np.asarray(metres + np.divide(self.area_m or (0, 0), 2))

    @cached_property
    def bounds_m(self) -> NDArray[np.float64]:
        """The served rectangle's two corners. Without `area_m` it reaches half a spacing past the RUs."""
        if self.area_m is not None:
            return np.array([(0, 0), self.area_m], float)
        margin_m = typical_spacing_m(self.positions_m) / 2
        margin_m = max(margin_m, MIN_MARGIN_M) if math.isfinite(margin_m) else LONE_RU_MARGIN_M
        return np.array([self.positions_m.min(axis=0) - margin_m, self.positions_m.max(axis=0) + margin_m])
