"""What ties a model file to a site: its observation, its actions, and the metadata that records both."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, Json, ValidationError
from pydantic_core import to_json

from cran_xapp.control.policies.actions import ActionGrid
from cran_xapp.control.policies.features import Encoder, FeatureSet
from cran_xapp.errors import CranError, from_validation, quoted
from cran_xapp.ran.site import Site

FORMAT_VERSION = 1
PREFIX = "cran_xapp."


class ModelError(CranError):
    """A model cannot be served. The text goes on from "the model"."""


@dataclass(frozen=True)
class Contract:
    site: Site
    encoder: Encoder
    grid: ActionGrid

    def fingerprint(self) -> str:
        """Of the features, the action grid, and the RUs' ids and positions. No other setting counts."""
        grid, rus = self.grid, [self.site.rus[ru] for ru in self.site.id_order]
        levels = (grid.splits, list(map(float, grid.tdd_ratios)), list(map(float, grid.mec_fractions)))
        places = [(ru.id, ru.x_m, ru.y_m, ru.lat, ru.lon) for ru in rus]
        described = repr((self.encoder.names, levels, self._sleep_masks(), places))
        return hashlib.sha256(described.encode()).hexdigest()[:32]

    def metadata(self, training: Mapping[str, Any] | None = None) -> dict[str, str]:
        """For an ONNX file's `metadata_props`. `training` is for people, and `/policies` shows it."""
        values = {
            "format": str(FORMAT_VERSION),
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


def read_metadata(properties: Mapping[str, str]) -> Metadata:
    ours = {key.removeprefix(PREFIX): value for key, value in properties.items() if key.startswith(PREFIX)}
    if "format" not in ours:
        raise ModelError("has no cran-xapp metadata (docs/training.md shows how to export with it)")
    if ours["format"] != str(FORMAT_VERSION):
        raise ModelError(f"has format {quoted(ours['format'])}, and this release reads {FORMAT_VERSION}")
    try:
        return Metadata.model_validate(ours)
    except ValidationError as error:
        raise ModelError(f"has damaged metadata ({from_validation(error, Metadata)})") from None
