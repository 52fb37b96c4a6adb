"""LTE and NR channel numbers and bands as downlink frequencies. A downlink-only band counts as FDD."""

import re
from typing import NamedTuple

from cran_xapp.errors import InputError, quoted

# TS 36.101, table 5.7.3-1. By band: its lowest downlink frequency in MHz, and its first and last EARFCN.
_LTE = {
    1: (2110, 0, 599), 2: (1930, 600, 1199), 3: (1805, 1200, 1949), 4: (2110, 1950, 2399),
    5: (869, 2400, 2649), 6: (875, 2650, 2749), 7: (2620, 2750, 3449), 8: (925, 3450, 3799),
    9: (1844.9, 3800, 4149), 10: (2110, 4150, 4749), 11: (1475.9, 4750, 4949), 12: (729, 5010, 5179),
    13: (746, 5180, 5279), 14: (758, 5280, 5379), 17: (734, 5730, 5849), 18: (860, 5850, 5999),
    19: (875, 6000, 6149), 20: (791, 6150, 6449), 21: (1495.9, 6450, 6599), 22: (3510, 6600, 7399),
    23: (2180, 7500, 7699), 24: (1525, 7700, 8039), 25: (1930, 8040, 8689), 26: (859, 8690, 9039),
    27: (852, 9040, 9209), 28: (758, 9210, 9659), 29: (717, 9660, 9769), 30: (2350, 9770, 9869),
    31: (462.5, 9870, 9919), 32: (1452, 9920, 10359), 33: (1900, 36000, 36199), 34: (2010, 36200, 36349),
    35: (1850, 36350, 36949), 36: (1930, 36950, 37549), 37: (1910, 37550, 37749), 38: (2570, 37750, 38249),
    39: (1880, 38250, 38649), 40: (2300, 38650, 39649), 41: (2496, 39650, 41589), 42: (3400, 41590, 43589),
    43: (3600, 43590, 45589), 44: (703, 45590, 46589), 45: (1447, 46590, 46789), 46: (5150, 46790, 54539),
    47: (5855, 54540, 55239), 48: (3550, 55240, 56739), 49: (3550, 56740, 58239), 50: (1432, 58240, 59089),
    51: (1427, 59090, 59139), 52: (3300, 59140, 60139), 53: (2483.5, 60140, 60254), 65: (2110, 65536, 66435),
    66: (2110, 66436, 67335), 67: (738, 67336, 67535), 68: (753, 67536, 67835), 69: (2570, 67836, 68335),
    70: (1995, 68336, 68585), 71: (617, 68586, 68935), 72: (461, 68936, 68985), 73: (460, 68986, 69035),
    74: (1475, 69036, 69465), 75: (1432, 69466, 70315), 76: (1427, 70316, 70365), 85: (728, 70366, 70545),
    87: (420, 70546, 70595), 88: (422, 70596, 70645),
}  # fmt: skip
_LTE_TDD = range(33, 54)
# TS 38.104, section 5.2: TDD bands that only NR has, in MHz. Its others share the LTE band of their number.
_NR = {
    77: (3300, 4200), 78: (3300, 3800), 79: (4400, 5000), 90: (2496, 2690),
    257: (26500, 29500), 258: (24250, 27500), 260: (37000, 40000), 261: (27500, 28350),
}  # fmt: skip
# TS 38.104, table 5.4.2.1-1, from the top: a range's first NR-ARFCN, its frequency and its step, in MHz.
_NR_RASTER = ((2_016_667, 24_250.08, 0.06), (600_000, 3000, 0.015), (0, 0, 0.005))
_NR_ARFCNS = range(80_000, 3_279_166)  # from 400 MHz, which is above every downlink EARFCN
_TDD_MHZ = ((1880, 1920), (2020, 2025), (2300, 100_000))
# Both kinds of band lie here, or go by this round number.
_EITHER_MHZ = ((1427, 1518), (1900, 1900), (2010, 2020), (2350, 2360), (2600, 2600), (2620, 2690))


class RasterChannel(NamedTuple):
    frequency_mhz: float
    duplex: str | None  # None where the band is not known
    lte: bool = False


def from_arfcn(number: float) -> RasterChannel:
    """An EARFCN or an NR-ARFCN, which never share a downlink number."""
    if number.is_integer():
        for band, (low_mhz, first, last) in _LTE.items():
            if first <= number <= last:
                return RasterChannel(round(low_mhz + (number - first) / 10, 1), _duplex(band), lte=True)
        if int(number) in _NR_ARFCNS:
            first, first_mhz, step_mhz = next(part for part in _NR_RASTER if number >= part[0])
            return RasterChannel(round(first_mhz + (number - first) * step_mhz, 3), None)
    raise InputError(f"{number:.10g} is no downlink EARFCN or NR-ARFCN; give the downlink's")


def from_band(name: str) -> RasterChannel:
    """The middle of a band such as `B20` or `n78`, or the frequency in a name such as `L1800`."""
    plain = re.sub(r"(?i)(\d+\.?\d*) ?ghz$", lambda ghz: f"{float(ghz[1]) * 1000:.0f}", name)
    plain = re.sub(r"(?<=\d) ?\(.*\)$", "", plain)  # as in B3 (1800)
    if found := re.fullmatch(r"(?i)(?:(lte|l|b|band)|nr|n)?[ _-]?(?:b|n|band)? ?(\d{1,5}) ?(?:mhz)?", plain):
        number, lte = int(found[2]), bool(found[1])
        if number in _LTE:
            low_mhz, first, last = _LTE[number]
            return RasterChannel(round(low_mhz + (last + 1 - first) / 20, 1), _duplex(number), lte)
        if number in _NR:
            return RasterChannel(sum(_NR[number]) / 2, "tdd")
        if number >= 400 and number % 50 == 0:
            return RasterChannel(number, None, lte)
    raise InputError(f"{quoted(name)} tells no frequency; add a column frequency_mhz, earfcn or nr_arfcn")


def usual_duplex(frequency_mhz: float) -> str | None:
    """None where the frequency does not settle it."""
    if any(low <= frequency_mhz <= high for low, high in _EITHER_MHZ):
        return None
    return "tdd" if any(low < frequency_mhz <= high for low, high in _TDD_MHZ) else "fdd"


def usual_bandwidth_mhz(channel: RasterChannel) -> float:
    return 10 if channel.frequency_mhz < 1000 else 20 if channel.frequency_mhz < 3000 or channel.lte else 100


def _duplex(band: int) -> str:
    return "tdd" if band in _LTE_TDD else "fdd"
