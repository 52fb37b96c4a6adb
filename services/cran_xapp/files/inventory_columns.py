"""The titles and units of an inventory's columns."""

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.files.table import Column

_METRES = {"m": 1, "metres": 1, "meters": 1, "km": 1000, "ft": 0.3048}
_DEGREES = dict.fromkeys(("deg", "degrees", "dd", "wgs84", "n", "e"), 1.0)
_WATTS: dict[str, float] = {"w": 1, "watts": 1, "kw": 1000}
_MHZ = {"mhz": 1, "ghz": 1000, "khz": 1e-3}
# For each number: its folded names, the best first, and what a value in each unit is multiplied by.
# A name with no unit is in the first.
NUMBERS: dict[str, tuple[tuple[str, ...], dict[str, float]]] = {
    "x_m": (("x", "easting", "east", "posx"), _METRES),
    "y_m": (("y", "northing", "north", "posy"), _METRES),
    "lat": (("lat", "latitude", "纬度"), _DEGREES),
    "lon": (("lon", "longitude", "long", "lng", "经度"), _DEGREES),
    "height_m": (("antennaheight", "antheight", "ruheight", "height", "挂高"), _METRES),
    "azimuth_deg": (("azimuth", "antennaazimuth", "azi", "bearing", "方位角"), _DEGREES),
    "tilt_deg": (("totaltilt", "totletilt", "totaldowntilt", "tilt", "downtilt", "下倾角"), _DEGREES),
    "electrical_tilt_deg": (
        ("electricaltilt", "electricaldowntilt", "electtilt", "electilt", "etilt"), _DEGREES,
    ),
    "mechanical_tilt_deg": (("mechanicaltilt", "mechtilt", "mtilt", "mechanicaldowntilt"), _DEGREES),
    "earfcn": (("earfcndl", "dlearfcn", "earfcn", "arfcndl", "dlarfcn", "arfcn", "频点"), {}),
    "nr_arfcn": (("nrarfcndl", "dlnrarfcn", "nrarfcn", "dlnarfcn", "narfcn"), {}),
    "frequency_mhz": (("dlfrequency", "frequencydl", "frequency", "freq", "carrierfrequency"), _MHZ),
    "bandwidth_mhz": (("dlbandwidth", "bandwidthdl", "bandwidth", "channelbandwidth", "bw"), _MHZ),
    "tx_power_dbm": (("txpower", "transmitpower", "tx"), {"dbm": 1}),
    "idle_w": (("idle", "idlepower"), _WATTS),
    "full_load_w": (("fullload", "fullloadpower"), _WATTS),
    "sleep_w": (("sleep", "sleeppower"), _WATTS),
    "fronthaul_gbps": (
        ("fronthaul", "fronthaulcapacity"),
        {"gbps": 1, "gbitps": 1, "gbits": 1, "mbps": 1e-3, "mbitps": 1e-3, "mbits": 1e-3},
    ),
    "nci": (("nci",), {}),
    "eci": (("eci",), {}),
}  # fmt: skip
TEXTS = {
    "mast": ("mast", "mastid", "mastname", "tower", "towerid"),
    "carrier": ("carrier", "carriername", "layer"),
    "band": ("band", "frequencyband", "freqband"),
    "technology": ("technology", "tech", "rat", "radio"),
    "duplex": ("duplex", "duplexmode"),
    "indoor": ("indoor", "isindoor"),
    "style": ("indooroutdoor", "style", "celltype", "sitetype", "coveragetype", "覆盖类型"),
    "covered_by": ("coveredby",),
    "always_on": ("alwayson",),
    "dn": ("dn", "distinguishedname", "ldn", "fdn"),
    "tac": ("tac", "tacdec", "tachex"),
}
NAMES = TEXTS | {
    key: tuple(name + unit for name in names for unit in ("", *units))
    for key, (names, units) in NUMBERS.items()
}
INDOOR_STYLE = r"(?i)^(?!.*(outdoor|室外)).*((?<![a-z])(indoor|ibs|das|in.?building)(?![a-z])|室分|室内)"
OLDER_TECHNOLOGY = r"(?i)[23]g|gsm|umts|w?cdma|td-?scdma"
# With no unit, these may as well say whether the cell may sleep, and how many antennas transmit.
BARE_NAMES = {"sleep_w": "sleep", "tx_power_dbm": "tx"}


def unit_of(key: str, column: Column) -> str:
    names, units = NUMBERS[key]
    return column.unit or next((unit for unit in units for name in names if column.name == name + unit), "")


def scale(key: str, column: Column) -> float:
    units, unit = NUMBERS[key][1], unit_of(key, column)
    if units and unit and unit not in units:
        raise InputError(f"column {quoted(column.title)} is in {unit}; convert it to {listed(units)}")
    return units.get(unit, 1)
