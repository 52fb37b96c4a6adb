"""How a file names a cell, and which RU of a site that is."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from cran_xapp.files.table import fold
from cran_xapp.files.titles import CELL_NAMES, STATION_NAMES
from cran_xapp.ran.site import Site

_PAIR = re.compile(r"([^,=:/;]+)=(.*?)(?=,|[/;][\w ]+=|$)")
_PART_OF_A_CELL = re.compile("nssai|slice|relation|5qi|qci|beam|bwp")
_CELL_KEYS = ("cellname", "nrducellname", "label", *CELL_NAMES)


class Cell(NamedTuple):
    """A meter may name only a station."""

    station: str = ""
    own: str = ""
    nci: str = ""
    eci: str = ""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.station, self.own))) or self.nci or self.eci


class RuFinder:
    """Letter case and punctuation count only where they tell RUs apart."""

    def __init__(self, site: Site | None) -> None:
        rus = site.rus if site else ()
        self.ids = {ru.id: at for at, ru in enumerate(rus)}
        counts = Counter(map(loose, self.ids))
        self._loose = {key: at for at, key in enumerate(map(loose, self.ids)) if key and counts[key] == 1}
        self._nci = {str(ru.nci): at for at, ru in enumerate(rus) if ru.nci is not None}
        self._eci = {str(ru.eci): at for at, ru in enumerate(rus) if ru.eci is not None}

    def named(self, name: str) -> int | None:
        return self.ids.get(name, self._loose.get(loose(name)))

    def __call__(self, cell: Cell) -> int | None:
        # A station that is an RU's id may have a sector 1, which is not the RU with the id 1.
        vague = len(cell.own) <= 2 or cell.own.isdecimal()
        identities = self._nci.get(cell.nci), self._eci.get(cell.eci)
        own, station = self.named(cell.own), self.named(cell.station)
        found = self.named(cell.name), None if vague else own, *identities, station, own
        return next((ru for ru in found if ru is not None), None)

    def layer(self, cell: Cell, carrier: str) -> Cell:
        """An inventory's layers under one id are RUs such as `A/L800`."""
        layer = cell._replace(own=f"{cell.own}/{carrier}".removeprefix("/"))
        known = self.named(layer.name) is not None or self.named(layer.own) is not None
        return layer if known and carrier else cell

    def cell(self, station: str, own: str, nci: str, eci: str) -> Cell:
        """A distinguished name, such as `ME=1,NRCellDU=a`, counts by its station and its cell."""
        if station not in self.ids and (pairs := _pairs(station)):
            station = _first(pairs, STATION_NAMES) or [*pairs.values()][-1]
        if own not in self.ids and (pairs := _pairs(own)):
            station = station or _first(pairs, STATION_NAMES)
            last = "" if [*pairs][-1] in STATION_NAMES else [*pairs.values()][-1]
            parts = [value for key, value in pairs.items() if _PART_OF_A_CELL.search(key)]
            own = _first(pairs, _CELL_KEYS) or last
            if parts:  # its counters are not the cell's, nor the station's
                return Cell(own=f"{own} (part {'/'.join(parts)})")
        return Cell(station, own, nci.removesuffix(".0"), eci.removesuffix(".0"))


def _pairs(text: str) -> dict[str, str]:
    return {fold(key): value.strip() for key, value in _PAIR.findall(text[:1000])} if "=" in text else {}


def _first(pairs: dict[str, str], keys: tuple[str, ...]) -> str:
    return next((pairs[key] for key in keys if key in pairs), "")


@lru_cache(100_000)
def loose(name: str) -> str:
    """Folded, but with numbers kept apart: station 1's cell 11 is not RU 111."""
    return "/".join(map(fold, re.split(r"(?<=\d)[\W_]+(?=\d)", name)))
