"""Drops each report into a folder as TS 32.435 files, one for each mast, as untidily as real ones come."""

import asyncio
import random
from collections import deque
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from cran_sim_agent.practice.network import MEASUREMENTS, Report
from cran_xapp.errors import InputError
from cran_xapp.ran.site import Site

KEPT_PERIODS = 8
VOLUME = "DRB.PdcpSduVolumeDL"  # in Mbit
PAUSE_S = 0.1  # for which a file stays half-written


class PmDrop:
    def __init__(self, folder: Path, site: Site, epoch_s: float, seed: int) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {folder}: {error.strerror}", "--folder") from None
        self._folder, self._epoch_s, self._rng = folder, epoch_s, random.Random(seed)
        self._masts: dict[int, list[str]] = {}
        for ru_id, mast in zip(site.ru_ids, site.layout.mast.tolist(), strict=True):
            self._masts.setdefault(mast, []).append(ru_id)
        self._dropped: deque[list[tuple[Path, bytes]]] = deque()

    async def drop(self, report: Report) -> None:
        """In any order: one comes twice, one is half-written at first, and an old one comes again."""
        files = [
            (self._folder / f"A{report.end:%Y%m%d.%H%M%S}_node{mast}.xml", self._xml(report, mast, cells))
            for mast, cells in self._masts.items()
        ]
        self._rng.shuffle(files)
        (slow, content), (first, copy) = files[-1], files[0]
        files.insert(0, (first.with_stem(f"{first.stem}_again"), copy))
        old = [self._rng.choice(self._dropped[-1])] if self._dropped else []
        for path, whole in (*files[:-1], (slow, content[: len(content) // 2]), *old):
            path.write_bytes(whole)
        self._dropped.append(files)
        for path, _ in self._dropped.popleft() if len(self._dropped) > KEPT_PERIODS else ():
            path.unlink(missing_ok=True)
        await asyncio.sleep(PAUSE_S)
        slow.write_bytes(content)

    def _xml(self, report: Report, mast: int, cells: list[str]) -> bytes:
        root = Element(
            "measCollecFile", xmlns="http://www.3gpp.org/ftp/specs/archive/32_series/32.435#measCollec"
        )
        data = SubElement(root, "measData")
        SubElement(data, "managedElement", localDn=f"ManagedElement=node{mast}")
        info = SubElement(data, "measInfo")
        SubElement(info, "granPeriod", duration=f"PT{self._epoch_s:g}S", endTime=report.end.isoformat())
        for place, name in enumerate(MEASUREMENTS, 1):
            SubElement(info, "measType", p=str(place)).text = VOLUME if name == "dl_mbps" else name
        for cell in cells:
            value = SubElement(info, "measValue", measObjLdn=f"NRCellDU={cell}")
            for place, name in enumerate(MEASUREMENTS, 1):
                number, factor = report.cells[cell].get(name), self._epoch_s if name == "dl_mbps" else 1
                SubElement(value, "r", p=str(place)).text = (
                    "NIL" if number is None else f"{number * factor:.10g}"
                )
        content: bytes = tostring(root, "utf-8", xml_declaration=True)
        return content
