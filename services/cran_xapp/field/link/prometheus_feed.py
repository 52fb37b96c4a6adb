"""Counters from Prometheus: a query for each measurement, and a label for the cell."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from cran_xapp.control.counters import Counters
from cran_xapp.errors import InputError, from_validation, listed, quoted, suggest
from cran_xapp.field.link.feed import NotYetError, Period
from cran_xapp.field.peer import Peer, UnavailableError
from cran_xapp.files.cells import RuFinder
from cran_xapp.oran.kpm import CellRecord, Measurements, record_counters
from cran_xapp.ran.site import Site

LOAD, TIME = "RRU.PrbTotDl", "time"
MEASUREMENTS = tuple(field.alias or name for name, field in Measurements.model_fields.items())


class _Sample(NamedTuple):
    at_s: float
    value: float


class _Series(BaseModel):
    metric: dict[str, str]
    value: _Sample


class _Vector(BaseModel):
    resultType: Literal["vector"]
    result: list[_Series]


class _Reply(BaseModel):
    data: _Vector


class PrometheusFeed:
    def __init__(
        self,
        peer: Peer,
        url: httpx.URL,
        queries: Mapping[str, str],
        cell_label: str,
        site: Site,
        kpi_names: Sequence[str],
    ) -> None:
        if lacking := [name for name in (LOAD, *kpi_names) if name not in queries]:
            raise InputError(f"{lacking[0]} has none; add --query '{lacking[0]}=PROMQL'", "--query")
        known = (*MEASUREMENTS, TIME, *kpi_names)
        if unknown := [name for name in queries if name not in known]:
            raise InputError(f"nothing uses {quoted(unknown[0])}; {suggest(unknown[0], known)}", "--query")
        self._peer, self._label, self._site, self._kpi_names = peer, cell_label, site, kpi_names
        self._url = url.copy_with(path=url.path.rstrip("/").removesuffix("/api/v1/query") + "/api/v1/query")
        self._queries = {TIME: f"timestamp({queries[LOAD]})", **queries}
        self._finder = RuFinder(site)

    def read(self, now_s: float, after_s: float, asleep: Collection[str]) -> Period:
        at_s, end_s = self._end(None)
        if end_s <= after_s:
            return Period(end_s, {}, {})
        values = {name: self._by_ru(name, at_s) for name in self._queries if name != TIME}
        if self._end(at_s).value != end_s:
            raise NotYetError("a scrape landed between two queries")
        records = []
        for ru, ru_id in enumerate(self._site.ru_ids):
            try:
                measured = Measurements.model_validate({name: own[ru] for name, own in values.items()})
            except ValidationError as error:
                raise InputError(f"{ru_id}: {from_validation(error, Measurements)}", "--query") from None
            records.append(CellRecord(id=ru_id, measurements=measured))
        return Period(
            end_s, record_counters(records, self._site), {name: values[name] for name in self._kpi_names}
        )

    def _end(self, at_s: float | None) -> _Sample:
        times = [each.value for each in self._ask(TIME, at_s) if math.isfinite(each.value.value)]
        if not times:
            raise UnavailableError(f"{self._peer.url} has no series for {quoted(self._queries[TIME])}")
        return max(times, key=lambda sample: sample.value)

    def _by_ru(self, name: str, at_s: float) -> Counters:
        values: Counters = [None] * len(self._site.rus)
        answer = self._ask(name, at_s)
        for series in answer:
            if self._label not in series.metric:
                labels = self._peer.harmless(listed(series.metric)) or "none"
                raise InputError(
                    f"{name} has no label {quoted(self._label)}; it has {labels}", "--cell-label"
                )
            if (ru := self._ru(series.metric[self._label])) is not None and math.isfinite(series.value.value):
                if values[ru] is not None:
                    raise InputError(
                        f"{name} has several series for {self._site.ru_ids[ru]}; "
                        f"join them, as with sum by ({self._label}) (...)",
                        "--query",
                    )
                values[ru] = series.value.value
        return values

    def _ru(self, label: str) -> int | None:
        """By id, or else by a cell identity that only one RU has."""
        ru = self._finder.named(label)
        if ru is None and label.isdecimal() and len(label) < 20:
            found = {self._site.ru_by_identity.get((key, int(label))) for key in ("nci", "eci")} - {None}
            return found.pop() if len(found) == 1 else None
        return ru

    def _ask(self, name: str, at_s: float | None) -> list[_Series]:
        """Every query of a period is evaluated at one instant, by Prometheus's own clock."""
        query = {**self._url.params, "query": self._queries[name]} | ({"time": f"{at_s:.3f}"} if at_s else {})
        answer = self._peer.call("GET", self._url, query=query)
        try:
            return _Reply.model_validate_json(answer.content).data.result
        except ValidationError:
            cause = "not with an instant vector"
        with suppress(ValueError, LookupError, TypeError):
            cause = self._peer.harmless(from_json(answer.content)["error"])
        raise UnavailableError(f"{self._peer.url} answered {answer.status} to the query for {name}: {cause}")
