"""A model file's observation and actions, and the metadata that records both.

Format 2 judges each cell, and fits any site. Format 1 picks one of a site's whole configurations.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, Json, ValidationError
from pydantic_core import to_json

from cran_xapp.control.bounds import nearest
from cran_xapp.control.policies.actions import ActionGrid
from cran_xapp.control.policies.cell_features import feature_names
from cran_xapp.control.policies.features import Encoder, FeatureSet
from cran_xapp.errors import CranError, from_validation, quoted
from cran_xapp.ran.settings import Fraction, Limits, SplitName, TddRatio
from cran_xapp.ran.site import Site

PREFIX = "cran_xapp."


class ModelError(CranError):
    """A model cannot be served. The text goes on from "the model"."""


class Levels(NamedTuple):
    """The values that a per-cell model chooses among, for each knob."""

    splits: tuple[SplitName, ...]
    tdd_dl: tuple[TddRatio, ...]
    mec_fractions: tuple[Fraction, ...]

    @classmethod
    def of(cls, limits: Limits) -> "Levels":
        return cls(limits.splits, limits.tdd_dl, limits.mec_fractions)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self))

    def spans(self) -> list[tuple[int, int]]:
        """Where each knob's scores start and end."""
        return list(pairwise(accumulate(self.sizes, initial=0)))

    def within(self, limits: Limits, picks: Sequence[int]) -> tuple[SplitName, float, float]:
        """The values nearest to these picks that a site allows."""
        split = self.splits[picks[0]]
        return (
            split if split in limits.splits else limits.splits[0],
            nearest(limits.tdd_dl, self.tdd_dl[picks[1]]),
            nearest(limits.mec_fractions, self.mec_fractions[picks[2]]),
        )


USUAL_LEVELS = Levels.of(Limits())


@dataclass(frozen=True)
class CellContract:
    """Format 2."""

    levels: Levels = USUAL_LEVELS
    preferences: bool = False

    @property
    def widths(self) -> tuple[int, int]:
        """Of a cell's row and of the site's."""
        cell, site = feature_names(self.preferences)
        return len(cell), len(site)

    def fingerprint(self) -> str:
        """Of the features alone."""
        return _digest(feature_names(self.preferences))

    def metadata(self, training: Mapping[str, Any] | None = None) -> dict[str, str]:
        values = {
            "format": "2",
            "fingerprint": self.fingerprint(),
            "preferences": to_json(self.preferences).decode(),
            "levels": to_json(self.levels._asdict()).decode(),
            "training": to_json(training or {}).decode(),
        }
        return {PREFIX + key: value for key, value in values.items()}


def _digest(described: object) -> str:
    return hashlib.sha256(repr(described).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Contract:
    """Format 1."""

    site: Site
    encoder: Encoder
    grid: ActionGrid

    def fingerprint(self) -> str:
        """Of the features, the action grid, and the RUs' ids and positions. No other setting counts."""
        grid, rus = self.grid, [self.site.rus[ru] for ru in self.site.id_order]
        levels = (grid.splits, list(map(float, grid.tdd_ratios)), list(map(float, grid.mec_fractions)))
        places = [(ru.id, ru.x_m, ru.y_m, ru.lat, ru.lon) for ru in rus]
        return _digest((self.encoder.names, levels, self._sleep_masks(), places))

    def metadata(self, training: Mapping[str, Any] | None = None) -> dict[str, str]:
        """For an ONNX file's `metadata_props`. `training` is for people, and `/policies` shows it."""
        values = {
            "format": "1",
            "fingerprint": self.fingerprint(),
            "features": self.encoder.layout,
            "preferences": to_json(self.encoder.preferences).decode(),
            "sleep_sets": to_json(self._sleep_masks()).decode(),
            "training": to_json({"site": self.site.name, **(training or {})}).decode(),
        }
        return {PREFIX + key: value for key, value in values.items()}

    def _sleep_masks(self) -> list[str] | None:
        sets, order = self.grid.sleep_sets, self.site.id_order
        return ["".join("01"[ru in asleep] for ru in order) for asleep in sets] if sets else None


_Mask = Annotated[str, Field(pattern=r"^[01]{1,256}$")]  # 1 for each sleeping RU, from the smallest id up


class Metadata(BaseModel):
    """Format 1, without the keys' prefix."""

    fingerprint: str
    features: FeatureSet
    preferences: bool
    sleep_sets: Json[Annotated[list[_Mask], Field(min_length=1, max_length=65_536)] | None]
    training: Json[dict[str, Any]]

    def contract(self, site: Site) -> Contract | None:
        """None if the model was made for another site."""
        sleep_sets = [
            [ru for ru, flag in zip(site.id_order, mask, strict=False) if flag == "1"]
            for mask in self.sleep_sets or ()
        ]
        encoder = Encoder(site, self.features, self.preferences)
        contract = Contract(site, encoder, ActionGrid(site, sleep_sets or None))
        return contract if contract.fingerprint() == self.fingerprint else None


class CellMetadata(BaseModel):
    """Format 2, without the keys' prefix."""

    fingerprint: str
    preferences: bool
    levels: Json[Limits]
    training: Json[dict[str, Any]]

    def contract(self) -> CellContract:
        contract = CellContract(Levels.of(self.levels), self.preferences)
        if contract.fingerprint() != self.fingerprint:
            raise ModelError("was trained on other features than this release gives")
        return contract


_FORMATS: dict[str, type[Metadata | CellMetadata]] = {"1": Metadata, "2": CellMetadata}


def read_metadata(properties: Mapping[str, str]) -> Metadata | CellMetadata:
    ours = {key.removeprefix(PREFIX): value for key, value in properties.items() if key.startswith(PREFIX)}
    if "format" not in ours:
        raise ModelError("has no cran-xapp metadata (docs/training.md shows how to export with it)")
    if (kind := _FORMATS.get(ours["format"])) is None:
        raise ModelError(f"has format {quoted(ours['format'])}, and this release reads 1 and 2")
    try:
        return kind.model_validate(ours)
    except ValidationError as error:
        raise ModelError(f"has damaged metadata ({from_validation(error, kind)})") from None
