"""Everything that decides an evaluation's numbers."""

import codecs
import shlex
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AwareDatetime, BeforeValidator, Field, NonNegativeInt, ValidationError, model_validator

from cran_xapp.errors import InputError, from_validation
from cran_xapp.files.rsrp_map import RsrpMap, read_rsrp_map
from cran_xapp.ran.settings import EpochS, Fraction, Section
from cran_xapp.ran.site import Name, Site
from cran_xapp.ran.site_file import make_site
from cran_xapp.sim.oracle import MAX_ORACLE_RUS
from cran_xapp.sim.random_site import random_site
from cran_xapp.sim.scenario import PRESETS, Scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.world import World

RELEASE = installed_version("cran-xapp")
MAX_SEEDS = 1000
MAX_EPOCHS = 100_000
MAX_FILE_BYTES = 500_000_000


class StoredTrace(Section):
    start: AwareDatetime
    epoch_s: EpochS
    load: list[list[Fraction]] = Field(min_length=1, repr=False)
    notes: tuple[str, ...] = ()  # what was assumed in reading it


class MapFile(Section):
    """An RSRP map is too large to travel in the settings, so they say where it is and what it held."""

    path: Path
    csv: dict[str, str] = Field({})  # how to read it
    sha256: str

    def read(self, site: Site) -> RsrpMap:
        rsrp_map = read_rsrp_map(self.path, site, self.csv)
        if rsrp_map.sha256 != self.sha256:
            raise InputError(
                f"{self.path} is not the map that these settings were made with; give that one", "--rsrp-map"
            )
        return rsrp_map


def _as_site_file(site: object) -> object:
    """Opened as a site file is, so that an earlier release's site still opens."""
    try:
        return make_site(site) if isinstance(site, dict) else site
    except InputError as error:
        raise ValueError(str(error)) from None


def check_size(site: Site) -> None:
    if len(site.rus) > MAX_ORACLE_RUS:
        raise InputError(
            f"site {site.name} has {len(site.rus):,} cells, and an evaluation takes at most "
            f"{MAX_ORACLE_RUS}, as its oracle's time grows with their square; "
            "evaluate a district, or use `cran-sim demo`"
        )


class Plan(Section):
    version: Literal[1] = 1
    release: str = RELEASE
    preset: Literal["savings", "paper"] = "savings"
    seeds: tuple[NonNegativeInt, ...] = Field(min_length=1, max_length=MAX_SEEDS)
    policies: tuple[str, ...]
    models: Path | None = None
    pin_knobs: bool = False
    random_site_rus: int | None = Field(None, ge=1, le=MAX_ORACLE_RUS)  # replaces `site`, anew for each seed
    scenario_name: Name
    scenario: Scenario
    site: Annotated[Site, BeforeValidator(_as_site_file)]
    trace: StoredTrace | None = None
    rsrp_map: MapFile | None = None

    @model_validator(mode="after")
    def _playable(self) -> Self:
        if self.scenario.epochs > MAX_EPOCHS:
            raise ValueError(
                f"an evaluation plays at most {MAX_EPOCHS:,} epochs; lower it with --set epochs=N"
            )
        if self.trace and {len(row) for row in self.trace.load} != {len(self.site_for(0).rus)}:
            raise ValueError("trace: each row of `load` needs one value for each RU of the site")
        return self

    @property
    def epoch_s(self) -> float:
        return (self.trace or self.scenario).epoch_s

    @property
    def hours(self) -> float:
        return self.scenario.epochs * self.epoch_s / 3600

    @property
    def own_code(self) -> list[str]:
        return [spec for spec in self.policies if is_code(spec)]

    def describe(self) -> str:
        site = f"site {self.site.name} ({_count(len(self.site.rus), 'RU')})"
        if self.random_site_rus:
            site = f"a new random site of {_count(self.random_site_rus, 'RU')} for each seed"
        traffic = f"{'a trace, with ' if self.trace else ''}scenario {self.scenario_name}{self._changes()}"
        length = f"{_count(self.scenario.epochs, 'epoch')} of {self.epoch_s:g} s"
        if self.preset == "paper":
            traffic, length = (
                "uniform users",
                f"{_count(self.scenario.epochs, 'snapshot')} for each seed and setting",
            )
        seeds = f"seeds {self.seeds[0]} to {self.seeds[-1]}" if self.seeds[1:] else f"seed {self.seeds[0]}"
        pinned = ", split, TDD and offload pinned" if self.pin_knobs else ""
        mapped = f", with the RSRP map {self.rsrp_map.path.name}" if self.rsrp_map else ""
        return f"Simulated on {site}{mapped}{pinned}; {traffic}; {length}; {seeds}."

    def _changes(self) -> str:
        usual = Scenario(**PRESETS.get(self.scenario_name, {}))
        changed = [
            f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}"
            for key, value in self.scenario
            if value != getattr(usual, key) and key not in ("epochs", "epoch_s")
        ]
        return f" ({', '.join(changed)})" if changed else ""

    def repeat_command(self) -> str:
        own = [word for spec in self.own_code for word in ("--policy", spec)]
        return shlex.join(["cran-sim", "evaluate", "--repeat", "FOLDER/settings.json", *own])

    def site_for(self, seed: int) -> Site:
        site = random_site(self.random_site_rus, seed) if self.random_site_rus else self.site
        if not self.pin_knobs:
            return site
        split, tdd_dl, mec_fraction, _ = site.baseline_config
        return site.with_settings(
            limits={"splits": [split], "tdd_dl": [tdd_dl], "mec_fractions": [mec_fraction]}
        )

    def world(self, seed: int) -> World:
        stored = self.trace
        trace = Trace(stored.start, stored.epoch_s, np.array(stored.load)) if stored else None
        site = self.site_for(seed)
        gains = self.rsrp_map.read(site).gains(site) if self.rsrp_map else None
        return World(site, self.scenario, seed, trace, gains)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_model_file(spec: str) -> bool:
    return spec.lower().endswith(".onnx")


def is_code(spec: str) -> bool:
    return ":" in spec and not is_model_file(spec)


def read_plan(path: Path) -> Plan:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "--repeat") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes", "--repeat")
    try:
        return Plan.model_validate_json(content.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise InputError(f"{path}: {from_validation(error, Plan)}", "--repeat") from None
