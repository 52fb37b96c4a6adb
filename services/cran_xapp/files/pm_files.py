"""3GPP measurement files as a table with a row for each counter.

These are the XML of TS 32.435 and TS 28.532, and VES perf3gpp events.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree

import polars as pl

from cran_xapp.errors import InputError, quoted
from cran_xapp.files.table import Column, Table, Wanted

MAX_PM_BYTES = 200_000_000
_FEED_BYTES = 65_536
_TITLES = ("endTime", "granularityPeriod", "managedElement", "measObjLdn", "suspect", "counter", "value")


class _Object(NamedTuple):
    about: tuple[Any, ...]  # the first five of the titles
    results: Iterable[tuple[str, Any]]


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise InputError("has a DOCTYPE, which may declare entities and is not read; remove it")


def read_pm_file(content: bytes, wanted: Wanted, is_xml: bool, is_utf8: bool) -> Table:
    if len(content) > MAX_PM_BYTES:
        raise InputError(f"larger than the limit of {MAX_PM_BYTES // 10**6} MB for XML and JSON; split it")
    columns = [Column.of(*each) for each in enumerate(_TITLES)]
    try:
        rows = [
            [None if field is None else str(field) for field in (*about, name, value)]
            for about, results in (_from_xml(content, is_utf8) if is_xml else _from_ves(content))
            for name, value in results
            if wanted.is_counter(name)
        ]
    except (ElementTree.ParseError, json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"not valid {'XML' if is_xml else 'JSON'} ({error}); fetch the file again") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "its names and values do not pair up"
        raise InputError(
            f"not a 3GPP measurement file or VES perf3gpp event: {cause}; export a table"
        ) from None
    frame = pl.LazyFrame(rows, {str(column.at): pl.String for column in columns}, orient="row")
    return Table(
        columns, frame.with_row_index("line"), "3gpp", counters=frozenset(str(row[-2]) for row in rows)
    )


def _from_xml(content: bytes, is_utf8: bool) -> Iterator[_Object]:
    parser = ElementTree.XMLParser(target=_NoDoctype(), encoding="utf-8" if is_utf8 else None)
    content = content.lstrip()
    for start in range(0, len(content), _FEED_BYTES):  # in parts, so that a refusal ends the parsing
        try:
            parser.feed(content[start : start + _FEED_BYTES])
        except (ValueError, LookupError):
            raise InputError("declares an unusual encoding; name it, as in --csv encoding=gbk") from None
    root = parser.close()
    if (tag := root.tag.rpartition("}")[2]).lower() not in ("meascollecfile", "measdatafile"):
        raise InputError(
            f"its XML root is {quoted(tag)}; give a 3GPP measCollecFile or measDataFile, or a table"
        )
    for data in root.iterfind("{*}measData"):
        entities = (*data.iterfind("{*}managedElement"), *data.iterfind("{*}measEntity"))
        node = next((each.get("userLabel") or each.get("localDn") for each in entities), None)
        for info in data.iterfind("{*}measInfo"):
            period = {key: text for each in info.iterfind("{*}granPeriod") for key, text in each.items()}
            names = _numbered(info, "measTypes", "measType")
            for value in info.iterfind("{*}measValue"):
                about = period["endTime"], period["duration"], node, value.attrib["measObjLdn"]
                results = _numbered(value, "measResults", "r")
                if not results.keys() <= names.keys() or (
                    value.findtext("{*}measResults") and len(results) < len(names)
                ):
                    raise ValueError
                yield _Object(
                    (*about, value.findtext("{*}suspect")), [(names[p], results[p]) for p in results]
                )


def _numbered(parent: ElementTree.Element, as_list: str, one_by_one: str) -> dict[int, str]:
    listed = dict(enumerate(parent.findtext("{*}" + as_list, "").split(), 1))
    elements = enumerate(parent.iterfind("{*}" + one_by_one), 1)
    return listed or {int(each.get("p", at)): (each.text or "").strip() for at, each in elements}


def _from_ves(content: bytes) -> Iterator[_Object]:
    for event in _events(content.decode("utf-8-sig")):
        if event["commonEventHeader"].get("domain", "perf3gpp") != "perf3gpp":
            continue
        data = event["perf3gppFields"]["measDataCollection"]
        node = data.get("measuredEntityUserName") or data.get("measuredEntityDn")
        about = event["commonEventHeader"]["lastEpochMicrosec"], f"{data['granularityPeriod']} s", node
        for info in data["measInfoList"]:
            names = dict(enumerate(info["measTypes"]["sMeasTypesList"], 1))
            for value in info["measValuesList"]:
                results = [
                    (names[int(each["p"])], each.get("sValue", each.get("iValue", each.get("rValue"))))
                    for each in value["measResults"]
                    if str(each.get("isNull")).lower() != "true"
                ]
                yield _Object((*about, value["measObjInstId"], value.get("suspectFlag")), results)


def _events(text: str) -> Iterator[Any]:
    """One event, a batch, a list, or one to a line."""
    decoder, at, more = json.JSONDecoder(), 0, re.compile(r"\S")
    while start := more.search(text, at):
        document, at = decoder.raw_decode(text, start.start())
        for each in document if isinstance(document, list) else [document]:
            yield from each["eventList"] if "eventList" in each else [each.get("event", each)]
