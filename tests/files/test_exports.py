"""Counter exports as vendors' systems write them."""

import gzip
import io
import json
import time
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from commands import cran_xapp
from cran_xapp.errors import InputError
from cran_xapp.files import opening, workbook
from cran_xapp.files.counters import site_counters, site_meters
from cran_xapp.files.inventory import read_inventory
from cran_xapp.files.series import read_series
from cran_xapp.ran.site_file import load_site

EXPORTS = Path(__file__).parents[1] / "data" / "exports"
SITE = load_site(EXPORTS / "site.yaml")
BERLIN = SITE.model_copy(update={"time_zone": "Europe/Berlin"})
NAN = float("nan")
PLAIN = "time,cell,RRU.PrbTotDl,RRC.ConnMean\n2026-03-14 09:00,alder,20,4\n2026-03-14 09:15,alder,40,6\n"


def starts(series):
    return [f"{series.time(at - series.marks_end):%m-%d %H:%M}" for at in series.intervals.tolist()]


def counters(series, site=SITE):
    return site_counters(series, site, [], pair_cells=False, users_per_load=1)


@pytest.fixture
def read(tmp_path):
    def read(*contents, site=SITE, span=(None, None), **hints):
        paths = [tmp_path / f"export-{at}" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_series(paths, hints, site, span=span)

    return read


def xlsx(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(
        content, {"default_date_format": "mm.dd.yyyy hh:mm", "remove_timezone": True}
    ) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


def at(minute):
    return datetime(2026, 3, 14, 9, minute, tzinfo=UTC)


def parquet():
    content = io.BytesIO()
    columns = {
        "time": [at(0), at(15)],
        "cell": ["alder"] * 2,
        "load": [0.2, 0.4],
        "users": [4, 6],
        "tags": [[1], []],
    }
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


def xml(end, load, users, suspect="false"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<measDataFile xmlns="http://www.3gpp.org/ftp/specs/archive/28_series/28.532#measData"><measData>
<measEntity localDn="SubNetwork=1,ManagedElement=grove"/>
<measInfo><granPeriod duration="PT15M" endTime="2026-03-14T10:{end}:00+01:00"/>
<measTypes>RRU.PrbTotUl RRU.PrbTotDl DRB.PdcpSduVolumeDL CARR.WBCQIDist</measTypes>
<measValue measObjLdn="GNBDUFunction=1,NRCellDU=alder"><measResults>NIL {load} 1800 1,2,3</measResults>
<suspect>{suspect}</suspect></measValue></measInfo>
<measInfo><granPeriod duration="PT900S" endTime="2026-03-14T09:{end}:00Z"/>
<measType p="7">RRC.ConnMean</measType><measType p="2">RRC.ConnMax</measType>
<measValue measObjLdn="GNBCUCPFunction=1,NRCellCU=alder"><r p="2">99</r><r p="7">{users}</r></measValue>
</measInfo></measData></measDataFile>"""


def ves(end, load, users):
    results = [{"p": 2, "iValue": users}, {"p": 1, "sValue": str(load)}, {"p": 3, "isNull": "true"}]
    values = [
        {"measObjInstId": "NRCellDU=alder", "suspectFlag": "false", "measResults": results},
        {"measObjInstId": "NRCellDU=birch", "suspectFlag": "true", "measResults": results},
    ]
    names = {"sMeasTypesList": ["RRU.PrbTotDl", "RRC.ConnMean", "RRU.PrbTotUl"]}
    data = {"granularityPeriod": 900, "measInfoList": [{"measTypes": names, "measValuesList": values}]}
    header = {"domain": "perf3gpp", "lastEpochMicrosec": int(at(end).timestamp() * 1e6)}
    return {"commonEventHeader": header, "perf3gppFields": {"measDataCollection": data}}


def vendor(header, first, second):
    return f"{header}\n{first}\n{second}\n"


HEADER, FIRST, SECOND = PLAIN.splitlines()
SAME = {
    "gzip": [gzip.compress(PLAIN.encode())],
    "zip": [zipped(a=f"{HEADER}\n{FIRST}", b=f"{HEADER}\n{SECOND}")],
    "a file to a period": [
        f"{HEADER}\n{SECOND}",
        "users;load;cell;time\n4;0,2;alder;14.03.2026 09:00",
        HEADER,
    ],
    "a file to a counter": [
        "time,cell,load\n2026-03-14 09:00,alder,0.2\n2026-03-14 09:15,alder,0.4",
        "end_time,cell,users\n2026-03-14 09:15,alder,4\n2026-03-14 09:30,alder,6",
    ],
    "parquet": [parquet()],
    "xml": [gzip.compress(xml(15, 20, 4).encode()), xml(30, 40, 6), "<measCollecFile/>"],
    "ves": [json.dumps({"event": ves(15, 20, 4)}), json.dumps({"eventList": [ves(30, 40, 6)]})],
    "ves lines": ["\n".join(json.dumps({"event": ves(*each)}) for each in [(15, 20, 4), (30, 40, 6)])],
    "ZTE workbook": [
        xlsx(
            Cover=[["Report"], ["Begin Time", at(0)]],
            Sheet0=[
                [
                    "Begin Time",
                    "End Time",
                    "Cell ID",
                    "Cell Name",
                    "[FDD]DL PRB Utilization Rate",
                    "Ave RRC Connected Ue",
                ],
                [at(0), at(15), 1, "alder", 0.2, 4],
                [at(15), at(30), 1, "alder", "40%", 6],
            ],
            KPIs=[["Name", "Formula"], ["Ave RRC Connected Ue", "C1/C2"]],
        )
    ],
    "Nokia workbook": [
        xlsx(
            **{
                name: [
                    [
                        "Period start time",
                        "MRBTS name",
                        "LNCEL name",
                        "E-UTRAN Avg PRB usage per TTI DL",
                        "Avg RRC conn UE",
                    ],
                    ["", "", "", "LTE_5276b", "LTE_805a"],
                    [at(minute), "GR01", "alder", load, users],
                ]
                for name, minute, load, users in [("Data", 0, 20, 4), ("More", 15, 40, 6)]
            }
        )
    ],
    "date and time in a workbook": [
        xlsx(
            Data=[
                ["Date", "Time", "cell", "load", "users"],
                [at(0).date(), at(0).time(), "alder", 0.2, 4],
                [at(0).date(), at(15).time(), "alder", 0.4, 6],
            ]
        )
    ],
    "Huawei": [
        vendor(
            "Result Time,Granularity Period,Object Name,L.ChMeas.PRB.DL.Avail,L.ChMeas.PRB.DL.Used.Avg,"
            "L.Traffic.User.Avg\n,Minutes,,None,None,None",
            '2026-03-14 09:00,15,"G/Cell:Local Cell ID=1, Cell Name=alder",50,10,4',
            '2026-03-14 09:15,15,"G/Cell:Local Cell ID=1, Cell Name=alder",50,20,6\nTotal 2 Records',
        )
    ],
    "Ericsson": [
        vendor(
            "DATE_ID,HOUR_ID,MIN_ID,ERBS,EUtranCellFDD,pmPrbUsedDlDtch,pmPrbUsedDlBcch,pmPrbUsedDlPcch,"
            "pmPrbUsedDlSrbFirstTrans,pmPrbAvailDl,pmRrcConnLevSum,pmRrcConnLevSamp",
            "2026-03-14,9,0,G,alder,170,10,10,10,1000,720,180",
            "2026-03-14,9,15,G,alder,370,10,10,10,1000,1080,180\n\n(2 rows affected)",
        )
    ],
    "a ratio in rows": [
        "time,cell,KPI,Value\n"
        + "".join(
            f"2026-03-14 09:{minute},alder,N.PRB.DL.Avail.Avg,200\n2026-03-14 09:{minute},alder,other,x\n"
            f"2026-03-14 09:{minute},alder,N.PRB.DL.Used.Avg,{used}\n"
            f"2026-03-14 09:{minute},alder,users,{users}\n"
            for minute, used, users in [("00", 40, 4), ("15", 80, 6)]
        )
    ],
    "ns-O-RAN": [
        "timestamp,ueImsiComplete,nrCellId,dlPrbUsage,users\n"
        + "".join(f"1773478800000,{ue},alder,20,4\n1773479700000,{ue},alder,40,6\n" for ue in (1, 2))
    ],
    "units in rows": [
        "time,cell,metric,unit,value\n"
        + "".join(
            f"{at(m)},alder,load,%,{n}\n{at(m)},alder,users,,{u}\n" for m, n, u in [(0, 20, 4), (15, 40, 6)]
        )
    ],
    "an hour beside a whole date": [PLAIN.replace("time", "date,hour").replace(",alder", ",9,alder")],
    "clocks as plain numbers": ["date,time,cell,load,users\n46095,900,alder,0.2,4\n46095,915,alder,0.4,6"],
    "details wider than the table": [
        "Report,Start Time,End Time,Author,Node\nKPI,09:00,10:00,me,G\n\n" + PLAIN
    ],
    "a row for each direction": [
        PLAIN.replace("cell", "direction,cell").replace("alder", "DL,alder") + "2026-03-14 09:00,UL,alder,2,4"
    ],
    "cells under an unknown title": [PLAIN.replace("cell", "Zelle")],
    "a zone in the title": [PLAIN.replace("time", "Time (UTC+1)").replace(" 09:", " 10:")],
    "a zone in a column": [
        "time,Time Zone,cell,load,users\n2026-03-14 17:00,UTC+08:00,alder,0.2,4\n"
        "2026-03-14 10:15,Europe/Berlin,alder,0.4,6"
    ],
    "an end that names the last minute": [
        vendor(
            "Start Time,End Time,cell,load,users",
            "2026-03-14 09:00,2026-03-14 09:14,alder,0.2,4",
            "2026-03-14 09:15,2026-03-14 09:29,alder,0.4,6",
        )
    ],
    "an end in two columns": [
        vendor(
            "End Date,End Time,cell,load,users",
            "2026-03-14,09:15,alder,0.2,4",
            "2026-03-14,09:30,alder,0.4,6",
        )
    ],
    "flags as numbers": [
        vendor(f"{HEADER},Integrity,Direction", f"{FIRST},100.0,120", f"{SECOND},100.00%,120")
        + "2026-03-14 09:00,birch,0,0,10.0,120"
    ],
    "a flag under a longer title": [
        vendor(f"{HEADER},Is Suspect", f"{FIRST},NULL", f"{SECOND},false") + "2026-03-14 09:00,birch,0,0,true"
    ],
    "a column of neighbours": [
        vendor(f"{HEADER},Neighbour", f"{FIRST},birch", f"{SECOND},birch") + "2026-03-14 09:00,oak,9,1,cedar"
    ],
    "a slice's counters": [
        PLAIN.replace("alder", "ME=1/NRCellDU=alder") + '2026-03-14 09:00,"ME=1,NRCellDU=birch,SNSSAI=1",2,1'
    ],
    "a cell that is spelt almost alike": [PLAIN + "2026-03-14 09:00,al-der,90,9"],
    "users in a wide table": ["time,alder load,alder users\n2026-03-14 09:00,0.2,4\n2026-03-14 09:15,0.4,6"],
    "a direction in the report's title": ["Uplink and more\n" + PLAIN.replace("RRU.PrbTotDl", "load (%)")],
    "a summary under the header": [PLAIN.replace("Mean\n", "Mean\nMaximum,all,n/a,n/a\n")],
    "a sheet to a counter": [
        xlsx(
            Load=[["time", "cell", "load"], [at(0), "alder", 0.2], [at(15), "alder", 0.4]],
            Users=[["time", "cell", "users"], [at(0), "alder", 4], [at(15), "alder", 6]],
        )
    ],
    "a sheet to a duplex": [
        xlsx(
            **{
                way: [["time", "cell", f"[{way}]DL PRB Utilization Rate", "users"], row]
                for way, row in [("FDD", [at(0), "alder", 0.2, 4]), ("TDD", [at(15), "alder", 0.4, 6])]
            }
        )
    ],
    "ves with no envelope": [json.dumps([ves(15, 20, 4), ves(30, 40, 6)])],
    "stray quotes": [PLAIN.replace("Mean", "Mean,remark").replace(",4\n", ',4,a 5" dish\n')],
    "a remark over two lines": [PLAIN.replace("Mean", "Mean,remark").replace(",4\n", ',4,"new\nmast"\n')],
    "old line ends": [PLAIN.replace("\n", "\r")],
    "footers": [PLAIN + "Average,alder,30,5\nExported by,admin,2026-03-15\nPage 1 of 1"],
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_counters(read, name):
    series = read(*SAME[name])
    measured = counters(series)
    assert (starts(series), series.interval_s) == (["03-14 09:00", "03-14 09:15"], 900)
    assert measured["ru_load"][:, 0].tolist() == [0.2, 0.4]
    assert measured["connected"][:, 0].tolist() == [4, 6]
    assert np.isnan(measured["ru_load"][:, 1:]).all()


@pytest.mark.parametrize(
    ("name", "hints", "times", "interval_s", "loads"),
    [
        ("one-hour-a-night.csv", {}, ["03-14 03:00", "03-15 03:00", "03-16 03:00"], 3600, [0.03] * 6),
        ("uplink-first.csv", {}, ["03-14 09:00"], 900, [0.6] * 6),
        ("unreliable-row.csv", {}, ["03-14 09:00"], 900, [0.12, NAN, 0.12, 0.12, 0.12, 0.12]),
        (
            "dotted-month-first.csv",
            {},
            ["03-04 22:00", "03-04 23:00", "03-05 00:00", "03-05 01:00"],
            3600,
            [0.03] * 6,
        ),
        ("object-names.csv", {}, ["03-14 09:00", "03-14 09:15"], 900, [0.05, 0.15, 0.25, 0.35, 0.45, 0.55]),
        ("date-and-hour.csv", {}, ["03-14 22:00", "03-14 23:00"], 3600, [0.03] * 6),
        ("elapsed-ms.csv", {}, ["01-01 00:00"] * 3, 0.1, [0.03] * 6),
        ("cell-id-before-name.csv", {}, ["03-14 09:00"], 900, [0.03] * 6),
        (
            "unknown-titles.csv",
            {"load": "Mean PRB use DL", "unit": "percent"},
            ["03-14 09:00"],
            900,
            [0.03] * 6,
        ),
        ("row-per-counter.csv", {}, ["03-14 09:00"], 900, [0.2] + [NAN] * 5),
        ("pm.xml", {}, ["03-14 09:00"], 900, [0.2] + [NAN] * 5),
        ("per-ue.csv", {"repeats": "add"}, ["03-14 09:00"], 900, [0.12, 0.4, 0.12, 0.12, 0.12, 0.12]),
    ],
)
def test_sample_exports(name, hints, times, interval_s, loads):
    series = read_series(EXPORTS / name, hints, SITE)
    assert (starts(series), series.interval_s) == (times, interval_s)
    np.testing.assert_equal(counters(series)["ru_load"][0], loads)


def test_uplink_is_uplink_and_users_are_not_added():
    assert counters(read_series(EXPORTS / "uplink-first.csv", {}))["ul_load"].tolist() == [[0.04] * 6]
    assert counters(read_series(EXPORTS / "per-ue.csv", {"repeats": "add"}))["connected"][0, 1] == 5


@pytest.mark.parametrize(
    "content",
    [
        "time,alder (UL),alder DL\n09:00,0.04,0.6",
        pytest.param(
            xlsx(
                **{
                    way: [["time", "cell", "PRB Util"], [at(0), "alder", n]]
                    for way, n in [("UL", 0.04), ("KPI_DL", 0.6)]
                }
            ),
            id="sheets",
        ),
        "time,cell,PRB Util (UL %),PRB Util (DL %)\n09:00,alder,4,60",
        ",,Uplink,,Downlink\ntime,cell,x,PRB Util,PRB Usage\n09:00,alder,1,0.04,0.6",
        "time,cell,Link,load,ul_load\n09:00,alder,UL,0.01,\n09:00,alder,DL,0.6,0.04",
        "time,cell,PRB Util,PRB Util\n,,UL,DL\n09:00,alder,0.04,0.6",
    ],
)
def test_a_direction_counts_wherever_it_stands(read, content):
    measured = counters(read(content))
    assert (measured["ru_load"][0, 0], measured["ul_load"][0, 0]) == (0.6, 0.04)


def test_sample_inventories():
    assert [(ru.id, ru.x_m, ru.y_m) for ru in read_inventory(EXPORTS / "rus.xlsx", {}).rus] == [
        ("alder", 0, 0),
        ("birch", 300, 0),
    ]
    assert {ru.tac for ru in read_inventory(EXPORTS / "decimal-tac.csv", {}).rus} == {"000FA1"}


def far_cell():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet().write("XFD1048576", 1)
    return content.getvalue()


REFUSED = {
    "add them up with --csv repeats=add": [(EXPORTS / "per-ue.csv").read_text()],
    "one value, but are not copies": ["time,cell,slice,load\n09:00,alder,a,0.1\n09:00,alder,b,0.1"],
    "name it with --csv load=COLUMN": [(EXPORTS / "unknown-titles.csv").read_text()],
    "is known as the downlink load": ["time,cell,PRB Util (UL),Load UL\n09:00,alder,0.1,0.1"],
    "--csv period=15min": [PLAIN.replace("14 09:15", "15 09:00")],
    "different periods (900 s, 3600 s)": ["time,granularity,alder\n09:00,15 min,0.1\n10:00,1 hour,0.1"],
    "periods of 900 s and 3600 s": [
        PLAIN,
        "time,cell,PEE.Energy\n2026-03-14 09:00,alder,1\n2026-03-14 10:00,alder,1",
    ],
    "line 4 is a header with other columns": [
        PLAIN + "time,cell,RRC.ConnMean,RRU.PrbTotDl\n2026-03-14 09:30,alder,2,90"
    ],
    "choose with --csv sheet=NAME": [
        xlsx(
            Quarters=[["time", "alder"], [at(0), 0.1], [at(15), 0.1]],
            Days=[["time", "alder"], ["2026-03-14", 0.1], ["2026-03-15", 0.1]],
        )
    ],
    "--csv 'time=Date+Slot'": ["Date,Slot,cell,load\n2026-03-14,03:00,alder,0.1\n2026-03-15,03:00,alder,0.1"],
    "--csv 'time=Tag+Time'": ["Tag,Time,cell,load\n2026-03-14,03:00,alder,0.1"],
    "none of its counters": [xml(15, 20, 4).replace("RRU.PrbTotDl", "M8011C37")],
    "--csv encoding=gbk": [xml(15, 20, 4).replace("UTF-8", "GBK")],
    "line 4: '' is not a time": [PLAIN + ",birch,20,4"],
    "line 4: no cell is named": [PLAIN + "2026-03-14 09:30,,20,4"],
    "export-1, line 3, column 'RRC.ConnMean': 'many'": [PLAIN, PLAIN.replace(",6", ",many")],
    "--csv decimal=": ["time;cell;RRU.PrbTotDl;users\n09:00;alder;20;1.250"],
    "--csv date_order=": ["Period start time,alder\n03.04.2026 22:00,0.1"],
    "and otherwise --csv unit=percent": [xlsx(A=[["time", "cell", "DL load (%)"], [at(0), "alder", 0.46]])],
    "USED/USED+FREE": ["time,cell,N.PRB.DL.Used.Avg,N.PRB.DL.Avail.Avg\n09:00,alder,80,20"],
    "--csv encoding=cp1252": [PLAIN.replace("alder", "Größe").encode("cp1252")],
    "has a DOCTYPE": ['<!DOCTYPE a [<!ENTITY b "20">]><measCollecFile>&b;</measCollecFile>'],
    "its XML root is 'html'": ["<html></html>"],
    "not valid XML": [xml(15, 20, 4)[:-30]],
    "do not pair up": [xml(15, "", 4)],
    "it lacks 'commonEventHeader'": ['{"cells": []}'],
    "damaged or cut short": [gzip.compress(PLAIN.encode())[:-20]],
    "is damaged": [parquet()[:-20]],
    "delete any stray cells": [far_cell()],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_export_is_refused_with_its_mend(read, message):
    with pytest.raises(InputError, match="export-") as refusal:
        read(*REFUSED[message])
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda content: zipped(a=content), lambda _: xlsx(A=[["time"]])]
)
def test_what_unpacks_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(opening, "MAX_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read(pack(PLAIN.encode() * 20))


def test_options_settle_what_the_file_does_not(read):
    content = "Tag;Std;Zelle;belegt;frei;Menge\n14.03.2026;9;Größe;20;80;1.800\n15.03.2026;9;Größe;40;60;900"
    hints = {
        "time": "Tag+Std",
        "cell": "Zelle",
        "load": "belegt/belegt+frei",
        "volume": "Menge",
        "volume_unit": "MB",
    }
    series = read(content.encode("utf-16"), encoding="utf-16", period="1h", decimal=",", **hints)
    assert (series.cells[0].name, starts(series)) == ("Größe", ["03-14 09:00", "03-15 09:00"])
    assert series.values["load"].ravel().tolist() == [0.2, 0.4]
    assert series.values["dl_mbps"].ravel() == pytest.approx([4, 2])


@pytest.mark.parametrize(
    ("title", "value", "measurement", "expected"),
    [
        ("DL Data Total Volume (Gbyte)", 0.225, "dl_mbps", 2),
        ('"PDCP SDU Volume, DL"', 225, "dl_mbps", 2),
        ("L.Thrp.bits.DL", 1.8e9, "dl_mbps", 2),
        ("L.Thrp.bits.DL(Gbit)", 1.8, "dl_mbps", 2),
        ("pmPdcpVolDlDrb", 1.8e6, "dl_mbps", 2),
        ("DL volume (Mb)", 1800, "dl_mbps", 2),
        ("DL traffic (Mbit/s)", 2, "dl_mbps", 2),
        ("dl_mbps", 2, "dl_mbps", 2),
        ("PEE.AvgPower", 400, "power_w", 400),
        ("PEE.Energy", 0.1, "power_w", 400),
        ("energy_wh", 100, "power_w", 400),
        ("pmCellSleepTime", 225, "sleep_share", 0.25),
        ("Sleep time (min)", 3, "sleep_share", 0.2),
    ],
)
def test_totals_become_means(read, title, value, measurement, expected):
    series = read(f"time,cell,load,{title}\n09:00,alder,0.1,{value}")
    assert series.values[measurement].item() == pytest.approx(expected)


def test_the_standard_volume_has_a_unit_only_in_a_3gpp_file(read):
    assert counters(read(xml(15, 20, 4)))["dl_mbps"][0, 0] == 2
    series = read("time,cell,load,DRB.PdcpSduVolumeDL\n09:00,alder,0.1,1800")
    assert "dl_mbps" not in series.values
    assert "--csv dl_mbps_unit=" in series.notes[-1]


@pytest.mark.parametrize(("volume", "unit"), [(18_000, "Mbit"), (18_000_000, "kbit"), (18, None)])
def test_the_loads_settle_whether_the_standard_volume_is_kbit_or_mbit(read, volume, unit):
    rows = [
        f"2026-03-14 {hour:02}:{minute},alder,0.1,{volume}"
        for hour in range(6)
        for minute in (10, 25, 40, 55)
    ]
    series = read("\n".join(["time,cell,load,DRB.PdcpSduVolumeDL", *rows]), site=BERLIN)
    if unit:
        np.testing.assert_allclose(series.values["dl_mbps"], 20)
        assert f"is in {unit}" in series.notes[-1]
    else:
        assert "dl_mbps" not in series.values


def test_a_suspect_value_is_not_measured(read):
    loads = read(xml(15, 0, 4, suspect="true"), xml(30, 40, 6)).values["load"]
    np.testing.assert_equal(loads.ravel(), [NAN, 0.4])


@pytest.mark.parametrize("newest_first", [False, True])
def test_local_times_follow_the_clock_change(read, newest_first):
    rows = [f"2026-10-25 0{hour}:00,alder,0.{at}" for at, hour in enumerate("1223", 1)]
    series = read("\n".join(["time,cell,load", *rows[:: -1 if newest_first else 1]]), site=BERLIN)
    assert starts(series) == ["10-24 23:00", "10-25 00:00", "10-25 01:00", "10-25 02:00"]
    assert series.values["load"].ravel().tolist() == [0.1, 0.2, 0.3, 0.4]
    with pytest.raises(InputError, match="time_zone=UTC"):
        read("time,alder\n2026-03-29 02:30,0.1", site=BERLIN)


@pytest.mark.parametrize(
    ("rows", "hints", "loads"),
    [
        (
            "02:30,0.1, 02:45,0.2, 02:00,0.3, 02:15,0.4,",
            {},
            {"00:30": 0.1, "00:45": 0.2, "01:00": 0.3, "01:15": 0.4},
        ),
        ("02:00,0.1, 02:00,,5 02:00,0.2, 02:00,,6", {}, {"00:00": 0.1, "01:00": 0.2}),
        ("02:00,0.2, 02:00DST,0.1,", {}, {"00:00": 0.1, "01:00": 0.2}),
        ("01:00,0.1, 01:00,0.1, 02:00,0.2, 02:00,0.2,", {"repeats": "add"}, {"23:00": 0.2}),
    ],
)
def test_the_hour_that_comes_twice(read, rows, hints, loads):
    lines = [f"alder,2026-10-25 {row}" for row in rows.split()]
    series = read("\n".join(["cell,time,load,users", *lines]), site=BERLIN, **hints)
    found = zip(starts(series), series.values["load"].ravel(), strict=True)
    assert {start[-5:]: load for start, load in found if load > 0} == loads


@pytest.mark.parametrize(
    ("content", "interval_s", "last"),
    [
        ("time,period_min,alder\n2026-07-14 00:00,60,0.1\n2026-07-15 00:00,60,0.1", 3600, "07-14 22:00"),
        ("date,alder\n2026-03-29,0.1\n2026-03-30,0.1", 86_400, "03-29 23:00"),
        ("time,alder\n26/03/14 23:00,0.1\n26/03/15 00:00,0.1", 3600, "03-14 23:00"),
    ],
)
def test_the_interval_of_days(read, content, interval_s, last):
    series = read(content, site=BERLIN)
    assert (series.interval_s, starts(series)[-1]) == (interval_s, last)


def test_a_named_encoding_serves_xml(read):
    content = xml(15, 20, 4).replace("UTF-8", "UTF-16").encode("utf-16")
    assert read(content, encoding="utf-16").values["load"].item() == 0.2


def test_a_parquet_folder_gives_its_partitions_as_columns(tmp_path):
    for day in (14, 15):
        (folder := tmp_path / f"date=2026-03-{day}").mkdir()
        columns = {"hour": [3], "period": [timedelta(hours=1)], "cell": [b"alder"], "load": [day / 100]}
        pl.DataFrame(columns).write_parquet(folder / "part.parquet")
    (tmp_path / "failed.csv").touch()
    series = read_series(tmp_path, {}, SITE)
    assert (starts(series), series.interval_s) == (["03-14 03:00", "03-15 03:00"], 3600)
    assert counters(series)["ru_load"][:, 0].tolist() == [0.14, 0.15]


def test_an_abbreviation_is_the_sites_and_never_the_machines(read, monkeypatch):
    monkeypatch.setattr(time, "tzname", ("CST", "CDT"))
    content = "time,alder\n2026-03-14 09:00 CST,0.1"
    assert starts(read(content, time_zone="Asia/Shanghai")) == ["03-14 01:00"]
    with pytest.raises(InputError, match="time_zone="):
        read(content)


def test_a_span_in_one_field_is_the_period(read):
    series = read("time,alder\n2026-03-14 03:00-04:00,0.1\n2026-03-15 03:00-04:00,0.2")
    assert (starts(series), series.interval_s) == (["03-14 03:00", "03-15 03:00"], 3600)


def test_a_span_of_time_is_chosen_in_the_sites_zone(read):
    assert starts(read(PLAIN, site=BERLIN, span=("2026-03-14T09:15", None))) == ["03-14 08:15"]
    assert starts(read(PLAIN, span=("2026-03-14", "2026-03-14 09:15"))) == ["03-14 09:00"]
    with pytest.raises(InputError, match="its times run from 14 Mar 2026 09:00"):
        read(PLAIN, span=("2026-04-01", None))


def with_rus(*changes):
    rus = [ru.model_dump() | change for ru, change in zip(SITE.rus, changes, strict=False)]
    return type(SITE).model_validate(SITE.model_dump() | {"rus": rus})


def test_cells_match_by_eci_and_by_any_printable_id(read):
    ids = ["Total", "# 1", "a=b, c", "n/a"]
    site = with_rus(*({"id": each} for each in ids), {"eci": 17921})
    rows = [f'"{name}",,09:00,0.{at}' for at, name in enumerate(ids, 1)]
    series = read("\n".join(["cell,eci,time,load", *rows, "x,17921,09:00,0.5"]), site=site)
    assert counters(series, site)["ru_load"].tolist() == [[0.1, 0.2, 0.3, 0.4, 0.5]]


def test_layers_under_one_id_match_by_their_band(read):
    site = with_rus({"id": "A/L800"}, {"id": "A/L1800"}, {"id": "B"})
    series = read("time,cell,band,load\n09:00,A,L1800,0.2\n09:00,A,L800,0.1\n09:00,B,L800,0.3", site=site)
    assert counters(series, site)["ru_load"].tolist() == [[0.1, 0.2, 0.3]]


def test_cells_of_two_stations_are_not_one_ru(read):
    with pytest.raises(InputError, match="'A/alder', 'B/alder' all match"):
        counters(read("time,site,cell,load\n09:00,A,alder,0.1\n09:00,B,alder,0.9"))
    named_after_one = read(
        "time,site,cell,load\n09:00,alder,alder,0.1\n09:00,alder,birch,0.9\n09:00,alder,oak,1"
    )
    assert counters(named_after_one)["ru_load"][0, :2].tolist() == [0.1, 0.9]


def test_a_meter_feeds_a_cell_a_mast_or_a_station(read):
    site = with_rus({}, {"mast": "M1"}, {"mast": "M1"}, {}, {})
    loads = "time,BS,cell,load,power_w\n09:00,S1,alder,0.1,100\n09:00,S2,elm,0.1,\n09:00,S2,fir,0.1,"
    series = read(loads, "time,BS,Energy (kWh)\n09:00,M1,0.1\n09:00,S2,0.2\n09:00,S9,1", site=site)
    notes = []
    meters = {meter.rus: meter.power_w.item() for meter in site_meters(series, site, notes)}
    assert meters == pytest.approx({(0,): 100, (1, 2): 400, (3, 4): 800})
    assert notes[0].endswith("left out: S9")


def test_a_folder_is_replayed_and_says_how_it_was_read(tmp_path):
    (tmp_path / "A0900.xml.gz").write_bytes(gzip.compress(xml(15, 20, 4).encode()))
    (tmp_path / "A0915.xml").write_text(xml(30, 40, 6))
    (tmp_path / "README.md").write_text("Counters")
    notes = cran_xapp("replay", tmp_path, "--site", EXPORTS / "site.yaml").stderr
    for said in (
        "load = 'RRU.PrbTotDl' (percent)",
        "2 of 900 s (as stated), 14 Mar 2026 09:00 UTC to 14 Mar 2026 09:30 UTC",
        "left out: README.md",
        "match 1 of the site's 6 RUs",
    ):
        assert said in notes
