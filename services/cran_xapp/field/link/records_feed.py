"""Counters from a URL that serves the latest KPM records."""

from collections.abc import Collection, Sequence

import httpx
from pydantic import AwareDatetime, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from cran_xapp.control.counters import Counters
from cran_xapp.control.messages import Message, parse
from cran_xapp.errors import InputError
from cran_xapp.field.link.feed import Period
from cran_xapp.field.peer import Peer, UnavailableError
from cran_xapp.oran.kpm import MAX_RECORDS, CellRecord, mean_of, record_counters
from cran_xapp.ran.site import Site

_SAMPLES: TypeAdapter[float | list[float | None] | None] = TypeAdapter(float | list[float | None] | None)


class _Records(Message):
    model_config = ConfigDict(extra="ignore")

    measured_at: AwareDatetime | None
    cells: list[CellRecord] = Field(max_length=MAX_RECORDS, fail_fast=True)


class RecordsFeed:
    def __init__(self, peer: Peer, url: httpx.URL, site: Site, kpi_names: Sequence[str]) -> None:
        self._peer, self._url, self._site, self._kpi_names = peer, url, site, kpi_names

    def read(self, now_s: float, after_s: float, asleep: Collection[str]) -> Period:
        answer = self._peer.call("GET", self._url)
        if not answer.is_success:
            raise UnavailableError(f"{self._peer.url} answered {answer.status}")
        try:
            records = parse(_Records, answer.content)
            rus = [self._ru(record) for record in records.cells]
            # A feed may serve more than one site.
            own = [record for record, ru in zip(records.cells, rus, strict=True) if ru is not None]
            counters = record_counters(own, self._site)
            kpis = {name: self._kpi(name, answer.content, rus) for name in self._kpi_names}
        except InputError as error:
            raise UnavailableError(f"{self._peer.url}: {self._peer.harmless(error)}") from None
        return Period(records.measured_at.timestamp() if records.measured_at else now_s, counters, kpis)

    def _ru(self, record: CellRecord) -> int | None:
        if record.id is not None:
            return self._site.ru_index.get(record.id)
        key, number = ("nci", record.nci) if record.nci is not None else ("eci", record.eci or 0)
        return self._site.ru_by_identity.get((key, number))

    def _kpi(self, name: str, content: bytes, rus: list[int | None]) -> Counters:
        values: Counters = [None] * len(self._site.rus)
        for ru, record in zip(rus, from_json(content.removeprefix(b"\xef\xbb\xbf"))["cells"], strict=True):
            if ru is not None and name in record["measurements"]:
                try:
                    values[ru] = mean_of(_SAMPLES.validate_python(record["measurements"][name]))
                except ValidationError:
                    raise InputError(f"{name} of {self._site.ru_ids[ru]} is not a number") from None
        return values
