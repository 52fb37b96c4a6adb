"""Decoded E2SM-KPM records, by the names and units of TS 28.552, as a request for a decision."""

from collections.abc import Sequence
from typing import Annotated, Self, TypeAlias, TypeVar

from pydantic import ConfigDict, Field, model_validator

from cran_xapp.control.counters import Counters
from cran_xapp.control.messages import FIRST_FIT, Context, DecideRequest, Message, Users
from cran_xapp.control.situation import named_rus
from cran_xapp.errors import InputError
from cran_xapp.oran.o1 import StyleName
from cran_xapp.ran.settings import MAX_RUS, Amount
from cran_xapp.ran.site import Site

MAX_RECORDS = 8 * MAX_RUS
MAX_SAMPLES = 1000

Value = TypeVar("Value")
Samples: TypeAlias = Annotated[
    Value | Annotated[list[Value | None], Field(max_length=MAX_SAMPLES, fail_fast=True)] | None, FIRST_FIT
]
Percent = Annotated[float, Field(ge=0, le=100)]


class Measurements(Message):
    """Each is a number, `null` for no value, or a list of those by granularity period, which is averaged.

    Names match whole. Any other, such as a sub-counter or `RRU.PrbUsedDl`, is ignored.
    """

    model_config = ConfigDict(extra="ignore")

    ru_load: Samples[Percent] = Field(None, alias="RRU.PrbTotDl", description="Downlink PRB use. 1 is 1%.")
    ul_load: Samples[Percent] = Field(None, alias="RRU.PrbTotUl", description="Uplink PRB use. 1 is 1%.")
    connected: Samples[Users] = Field(None, alias="RRC.ConnMean", description="Mean connected users.")
    # The standard's volume counter is in Mbit in one specification and in kbit in another, so it is not read.
    dl_mbps: Samples[Amount] = Field(None, description="Downlink traffic carried, in Mbit/s.")
    fh_mbps: Samples[Amount] = Field(
        None, description="Fronthaul rate in Mbit/s, which has no standard name."
    )


class CellRecord(Message):
    """A cell may have several records, such as one from its DU and one from its CU."""

    id: str | None = Field(None, description="The RU's id in the site file.")
    nci: int | None = Field(None, ge=0, lt=2**36, description="Or its NR cell identity.")
    eci: int | None = Field(None, ge=0, lt=2**28, description="Or its LTE cell identity.")
    measurements: Measurements

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.id is None and self.nci is None and self.eci is None:
            raise ValueError("names no cell; add its id, its nci or its eci")
        return self


class KpmRequest(Context):
    """One site's records for one period. A cell with no record was not measured."""

    cells: list[CellRecord] = Field(max_length=MAX_RECORDS, fail_fast=True)
    connected: Users | None = Field(None, description="The site's users, for a feed with no `RRC.ConnMean`.")
    o1_style: StyleName = Field("ces", description="Which object and attribute the patches set.")


def to_decide_request(request: KpmRequest, site: Site) -> DecideRequest:
    counters = record_counters(request.cells, site)
    has_users = any("connected" in record.measurements.model_fields_set for record in request.cells)
    if request.cells and not has_users and request.connected is None:
        raise InputError(
            "no record has RRC.ConnMean itself; forward the CU's records, or send `connected`", "cells"
        )
    nothing: Counters = [None] * len(site.rus)
    return DecideRequest(
        **{field: getattr(request, field) for field in Context.model_fields},
        ru_load=counters.get("ru_load", nothing),
        ul_load=counters.get("ul_load"),
        fh_load=counters.get("fh_load"),
        dl_mbps=counters.get("dl_mbps"),
        connected=counters.get("connected", nothing if request.connected is None else request.connected),
    )


def record_counters(records: Sequence[CellRecord], site: Site) -> dict[str, Counters]:
    """Each measurement that has any value, by the field and in the unit of a request for a decision."""
    counters = _counters(records, site)
    if records and not any("ru_load" in record.measurements.model_fields_set for record in records):
        raise InputError(
            "no record has RRU.PrbTotDl; subscribe to it, as PRB counts do not give the load", "cells"
        )
    if "fh_mbps" in counters:
        links = zip(counters.pop("fh_mbps"), site.per_ru("fronthaul_gbps").tolist(), strict=True)
        counters["fh_load"] = [
            None if mbps is None else min(mbps / (1000 * gbps), 1.0) for mbps, gbps in links
        ]
    return counters | {
        name: _fractions(counters[name]) for name in ("ru_load", "ul_load") if name in counters
    }


def mean_of(samples: float | list[float | None] | None) -> float | None:
    if not isinstance(samples, list):
        return samples
    known = [sample for sample in samples if sample is not None]
    return sum(known) / len(known) if known else None


def _counters(records: Sequence[CellRecord], site: Site) -> dict[str, Counters]:
    counters: dict[str, Counters] = {}
    for at, record in enumerate(records):
        ru = _ru_of(record, site, f"cells[{at}]")
        for name, samples in vars(record.measurements).items():
            if (samples := mean_of(samples)) is None:
                continue
            values = counters.get(name) or counters.setdefault(name, [None] * len(site.rus))
            # Equal records are no proof of a copy: five users at 8% each are a cell at 40%.
            if values[ru] is not None and (values[ru] != samples or name != "connected"):
                raise InputError(
                    f"{site.ru_ids[ru]} has another value for this in an earlier record; send one period's, "
                    "and add per-user values up into one for the cell",
                    f"cells[{at}].measurements.{Measurements.model_fields[name].alias or name}",
                )
            values[ru] = samples
    return counters


def _ru_of(record: CellRecord, site: Site, field: str) -> int:
    identities = [
        (key, value) for key, value in (("nci", record.nci), ("eci", record.eci)) if value is not None
    ]
    if record.id is not None:
        (ru,) = named_rus(site, f"{field}.id", [record.id])
        for key, value in identities:
            if (own := getattr(site.rus[ru], key)) not in (None, value):
                raise InputError(f"{record.id} has the {key} {own} in the site file", f"{field}.{key}")
        return ru
    key, value = identities[0]
    if (key, value) not in site.ru_by_identity:
        raise InputError(
            f"site {site.name} has no RU with the {key} {value}; "
            f"give the RU its {key} in the site file, or leave this record out",
            f"{field}.{key}",
        )
    return site.ru_by_identity[key, value]


def _fractions(percents: Counters) -> Counters:
    return [None if percent is None else percent / 100 for percent in percents]
