"""What the titles of counter exports mean. A title that may mean two things is not here."""

from typing import NamedTuple


class Unit(NamedTuple):
    factor: float
    total: bool = False  # an amount over the interval, which is divided by its seconds


def _totals(factors: dict[str, float]) -> dict[str, Unit]:
    return {name: Unit(factor, total=True) for names, factor in factors.items() for name in names.split()}


SECONDS = {
    name: unit.factor
    for name, unit in _totals({
        "ms msec millisecond milliseconds": 1e-3, "s sec secs second seconds": 1,
        "min mins minute minutes 分钟": 60, "h hr hour hours 小时": 3600, "d day days": 86_400,
    }).items()
}  # fmt: skip
_MBIT = {"": 1e-6, "k": 1e-3, "m": 1, "g": 1e3, "t": 1e6}
_SHARES = {"fraction": Unit(1), "percent": Unit(0.01), "pct": Unit(0.01)}
_RATES = {prefix + name: Unit(mbit) for prefix, mbit in _MBIT.items() for name in ("bps", "bitps", "bitsps")}
_VOLUMES = _totals(
    {f"{prefix}bit {prefix}bits": mbit for prefix, mbit in _MBIT.items()}
    | {f"{prefix}b {prefix}byte {prefix}bytes": 8 * mbit for prefix, mbit in _MBIT.items()}
    | {f"{prefix}ib": 8e-6 * 1024**power for power, prefix in enumerate("kmg", 1)}
)
# The measurements of a series, and the folded units that a column may give each in.
KBIT_OR_MBIT = "kbitormbit"  # read as kbit, until the loads have settled it
UNITS = {
    "load": _SHARES,
    "ul_load": _SHARES,
    "users": {"users": Unit(1)},
    "dl_mbps": _RATES | _VOLUMES | {KBIT_OR_MBIT: _VOLUMES["kbit"]},
    "fh_load": _SHARES,
    "fh_mbps": _RATES,
    "power_w": {"w": Unit(1), "watts": Unit(1), "kw": Unit(1000)}
    | _totals({"wh": 3600, "kwh": 3.6e6, "j": 1}),
    "sleep_share": _SHARES | _totals(SECONDS),
}
SHARES = ("load", "ul_load", "fh_load", "sleep_share")
# The unit of a column that an option names, if its title gives none.
USUAL_UNITS = {"users": "users", "fh_mbps": "mbps"} | dict.fromkeys(SHARES[:3], "fraction")
# Other keys of --csv for a measurement.
ALIASES = {"volume": "dl_mbps", "power": "power_w", "energy": "power_w", "sleep": "sleep_share"}
# What stands in brackets after a title and changes nothing: no unit, or Nokia's variant or number of a KPI.
NO_UNIT = r"|none|number|num|count|integer|ratio|01|avg|mean|ues?|classicenb|(lte|nr)\d+[a-z]"

# Exact titles, the best first. `A+B/C` is the sum of A and B over C. With no unit, the file must state one.
VENDORS = (
    # 3GPP TS 28.552, which OAI and srsRAN follow. E2SM-KPM gives the volume in kbit, and TS 28.552 in Mbit.
    ("load", "RRU.PrbTotDl", "percent"),
    ("ul_load", "RRU.PrbTotUl", "percent"),
    ("users", "RRC.ConnMean", "users"),
    ("dl_mbps", "DRB.PdcpSduVolumeDL", KBIT_OR_MBIT),
    ("power_w", "PEE.AvgPower", "w"),
    ("power_w", "PEE.Energy", "kwh"),
    # Ericsson LTE
    ("load", "pmPrbUsedDlDtch+pmPrbUsedDlBcch+pmPrbUsedDlPcch+pmPrbUsedDlSrbFirstTrans/pmPrbAvailDl", ""),
    ("ul_load", "pmPrbUsedUlDtch+pmPrbUsedUlSrb/pmPrbAvailUl", ""),
    ("users", "pmRrcConnLevSum/pmRrcConnLevSamp", ""),
    ("dl_mbps", "pmPdcpVolDlDrb", "kbit"),
    ("sleep_share", "pmCellSleepTime", "s"),
    # Huawei LTE and NR
    ("load", "L.ChMeas.PRB.DL.Used.Avg/L.ChMeas.PRB.DL.Avail", ""),
    ("ul_load", "L.ChMeas.PRB.UL.Used.Avg/L.ChMeas.PRB.UL.Avail", ""),
    ("users", "L.Traffic.User.Avg", "users"),
    ("dl_mbps", "L.Thrp.bits.DL", "bit"),
    ("load", "N.PRB.DL.Used.Avg/N.PRB.DL.Avail.Avg", ""),
    ("ul_load", "N.PRB.UL.Used.Avg/N.PRB.UL.Avail.Avg", ""),
    ("users", "N.User.RRCConn.Avg", "users"),
    ("dl_mbps", "N.ThpVol.DL", "kbit"),
    # Nokia LTE
    ("load", "E-UTRAN Avg PRB usage per TTI DL", "percent"),
    ("ul_load", "Avg PRB usage per TTI UL", "percent"),
    ("users", "Avg RRC conn UE", "users"),
    ("dl_mbps", "PDCP SDU Volume, DL", "mb"),
    # ZTE, which stores 0.46 and shows 46%
    ("load", "DL PRB Utilization Rate", "fraction"),
    ("ul_load", "UL PRB Utilization Rate", "fraction"),
    ("users", "Ave RRC Connected Ue", "users"),
    ("dl_mbps", "DL Data Total Volume", ""),
)
# ns-O-RAN repeats a cell's loads in each user's row. Spelt otherwise, these are everyday names.
NS_O_RAN = (("load", "dlPrbUsage", "percent"), ("ul_load", "ulPrbUsage", "percent"))


def _directed(directions: tuple[str, ...], stems: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for stem in stems for way in directions for name in (way + stem, stem + way))


_LOADS = ("load", "prbutil", "prbutilization", "prbutilisation", "prbusage", "utilization", "utilisation")
_VOLUME_NAMES = ("volume", "traffic", "datavolume", "trafficvolume")
UNDIRECTED = (*_LOADS, *_VOLUME_NAMES)
# Everyday names, folded. They come after the vendors'.
EVERYDAY = {
    "load": (*_directed(("dl", "downlink"), _LOADS), "load", "ruload", "cellload", *_LOADS[1:]),
    "ul_load": _directed(("ul", "uplink"), _LOADS),
    "users": ("connected", "users", "connectedusers", "ues", "meanusers", "avgusers", "averageusers"),
    "dl_mbps": _directed(("dl", "downlink"), ("", *_VOLUME_NAMES)),
    "fh_load": ("fhload",),
    "fh_mbps": ("fh", "fronthaul"),
    "power_w": ("power", "avgpower", "powerconsumption", "energy", "energyconsumption"),
    "sleep_share": ("sleeptime", "sleepduration", "timeasleep"),
}
# These may as well be counts, so they are loads only where the title says percent.
VAGUE = {
    "load": _directed(("dl", "downlink"), ("use", "usage", "prb", "prbuse")),
    "ul_load": _directed(("ul", "uplink"), ("use", "usage", "prb", "prbuse")),
}

# The other columns, by folded names, the best first.
END_NAMES = ("endtime", "periodendtime", "ropendtime", "intervalend", "stoptime", "end", "measuredat")
DATE_NAMES = ("date", "dateid", "startdate", "begindate", "day", "datum", "reportdate", "enddate", "日期")
HOUR_NAMES = ("hour", "hourid", "hr", "stunde", "hourofday", "timeofday")
ZONE_NAMES = ("timezone", "tz", "utcoffset")
MINUTE_NAMES = ("minute", "minid", "min")
TIME_NAMES = (
    *("timestamp", "datetime", "datetimeid", "starttime", "periodstarttime", "ropstarttime", "begintime"),
    *("intervalstart", "resulttime", "time", "timeutc", "timestamputc", "utcdatetimeid", "collecttime"),
    *("colletstarttime", "start", "ts", "zeit", "uhrzeit", "开始时间", *END_NAMES, *HOUR_NAMES, *DATE_NAMES),
    *("unixtime", "epoch", "t", "seconds", "minute", "minutes", "hours"),
    *(stem + unit for stem in ("time", "elapsed", "timestamp", "t") for unit in ("ms", "s", "min", "h")),
    *("elapsed", "indexlevel0"),
)
PERIOD_NAMES = (
    *("granularity", "granularityperiod", "granperiod", "querygranularity", "periodduration", "period"),
    *("interval", "duration"),
)
STATION_NAMES = (
    *("bs", "basestation", "station", "stationid", "siteid", "site", "sitename", "gnb", "gnbid", "gnbname"),
    *("enb", "enbid", "enbname", "enodeb", "enodebid", "enodebname", "gnodebid", "gnodebname", "erbs"),
    *("lnbtsname", "nrbtsname", "mrbtsname", "mrbtssbtsname", "node", "nodeid", "ne", "nename", "mecontext"),
    *("managedelement", "enodebfunctionname", "me", "mast"),
)
CELL_NAMES = (
    *("ru", "ruid", "runame", "cell", "cellid", "cellname", "nrcelldu", "nrcell", "nrcellcu", "nrcellid"),
    *("nrducellname", "eutrancellfdd", "eutrancelltdd", "eutrancell", "eutrancellname", "lncelname"),
    *("nrcelname", "measobjldn", "objectname", "object", "sector", "sectorid", "localcellid", "小区名称"),
)
LAYER_NAMES = ("carrier", "carriername", "layer", "band", "frequencyband", "freqband")
VAGUE_CELL_NAMES = ("id", "name")
USER_NAMES = ("ue", "ueid", "ueimsicomplete", "imsi", "rnti", "crnti", "amfuengapid", "ranueid", "userid")
COUNTER_NAMES = (
    "field",
    "counter",
    "countername",
    "meastype",
    "metric",
    "kpi",
    "kpiname",
    "measurement",
    "name",
)
VALUE_NAMES = ("value", "countervalue", "kpivalue", "measvalue")
# The words that a flag has in a row that was measured.
_SOUND = r"|reliable|valid|ok|good|true|yes|[yt]|(1|100)([.,]0+)?|100([.,]0+)? ?%"
_UNDOUBTED = r"|-|null|none|n/?a|false|no|[nf]|0([.,]0+)?"
FLAGS = {
    stem + name + end: sound
    for names, sound in (
        (("reliability", "reliable", "integrity", "valid", "validity"), _SOUND),
        (("suspect", "suspected", "unreliable", "invalid"), _UNDOUBTED),
    )
    for name in names
    for stem in ("", "is", "data", "result")
    for end in ("", "flag")
} | dict.fromkeys(("direction", "dir", "link", "linkdirection", "uldl", "dlul"), r"(?!(ul|up|uplink)$).*")
# A column such as this holds cells, but not the one that was measured.
OTHER_CELL = "neighbo|nbr|adjacent|target|parent|cover|anchor|donor"
