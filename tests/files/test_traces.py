from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cran_xapp.errors import InputError
from cran_xapp.files.series import read_series
from cran_xapp.ran.site_file import make_site
from cran_xapp.sim.trace_file import read_trace

START = datetime(2024, 3, 4, 23, tzinfo=UTC)
TIMES = [START + timedelta(minutes=30 * step) for step in range(3)]
LOADS = [[0.1, 0.5], [0.2, 0.625], [0.3, 0.75]]


def site_of(*ids):
    rus = [{"id": ru_id, "x_m": 100 * at, "y_m": 0, "nci": 70 + at} for at, ru_id in enumerate(ids)]
    return make_site({"name": "test", "extends": "reference", "rus": rus})


def long(header="time,cell,load", time=str, number=str, separator=",", cells="ab"):
    rows = [
        (time(when), cell, number(load))
        for when, loads in zip(TIMES, LOADS, strict=True)
        for cell, load in zip(cells, loads, strict=True)
    ]
    return "\n".join([header, *map(separator.join, rows)]) + "\n"


def wide(header="time,a,b", number=str):
    rows = (f"{when},{number(a)},{number(b)}" for when, (a, b) in zip(TIMES, LOADS, strict=True))
    return "\n".join([header, *rows])


def spelt(pattern):
    return long(time=lambda when: when.strftime(pattern))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "trace.csv"

    def read(content, ids="ab", **hints):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(path, site_of(*ids), hints)

    return read


SAME = {
    "long": long(),
    "wide": wide(),
    "pandas": wide(",a,b"),
    "wide in percent": wide("Time,A (%),B (%)", lambda load: 100 * load),
    "wide with standard names": wide("time,a.RRU.PrbTotDl,RRU.PrbTotDl b", lambda load: 100 * load),
    "wide with remarks": wide("time,a,b,remark", str).replace("0.5\n", "0.5,fine\n"),
    "German": long(
        "Zeit;Cell;Load", lambda t: f"{t:%d.%m.%Y %H:%M}", lambda n: str(n).replace(".", ","), ";"
    ),
    "tabs": long("TIME\tCELL NAME\tLOAD", separator="\t"),
    "standard name": long("time,cell,RRU.PrbTotDl", number=lambda load: f"{100 * load:f}"),
    "percent signs": long(number=lambda load: f"{100 * load:g} %"),
    "units row": long("time,cell,load\nUTC,,%", number=lambda load: str(100 * load)),
    "titles": "\ufeffLoad report\nDate,2024-03-06\n\n" + long().replace("\n", "\r\n,,\r\n") + "Total,,2.5",
    "joined exports": long() + long(),
    "numbered rows": "".join(f"{at or 'id'},{row}\n" for at, row in enumerate(long().splitlines())),
    "backwards": "\n".join(["time,cell,load", *long().splitlines()[:0:-1]]),
    "nci": long("time,nci,load", cells=["70", "71"]),
    "distinguished names": long("time,object,load", cells=['"ME=1,NRCellDU=a"', '"ME=1,NRCellDU=b"']),
    "other encoding, unused": long("time,cell,load,Größe").encode("cp1252"),
    "date apart": long("Date,Time,Cell,Load", lambda t: f"{t:%Y-%m-%d,%H:%M}"),
    "day first": spelt("%d/%m/%Y %H:%M"),
    "month first": spelt("%m/%d/%y %I:%M %p"),
    "month name": spelt("%d %b %Y %H:%M"),
    "dots in the clock": spelt("%d.%m.%Y %H.%M"),
    "periods": long(time=lambda t: f"{t:%Y-%m-%d %H:%M}-{t + timedelta(minutes=30):%H:%M}"),
    "negative offset": long(time=lambda t: f"{t - timedelta(hours=5):%Y-%m-%d %H:%M}-05:00"),
    "wide with load in the titles": wide("time,Load A,b_load"),
    "digits": spelt("%Y%m%d%H%M"),
    "24:00": spelt("%Y-%m-%d %H:%M").replace("05 00:00", "04 24:00"),
    "offset": long(time=lambda t: f"{t + timedelta(hours=1):%Y-%m-%d %H:%M} UTC+1"),
    "Unix": long(time=lambda t: f"{t.timestamp():.0f}"),
    "Unix ms": long(time=lambda t: f"{1000 * t.timestamp():.0f}"),
    "serial": long(time=lambda t: f"{25569 + t.timestamp() / 86400:.6f}"),
    "jitter": long().replace("23:30:00", "23:30:07"),
}


@pytest.mark.parametrize("name", SAME)
def test_spellings_give_one_trace(read, name):
    trace = read(SAME[name])
    assert (trace.start, trace.epoch_s, trace.load.tolist()) == (START, 1800, LOADS)


REFUSED = {
    "the file is empty": "\n",
    "no rows of data": "time,cell,load\n",
    "CSV UTF-8": long().encode("utf-16"),
    "found no header with a time column": long("when,cell,load"),
    "PRB counts do not give the load": long("time,cell,RRU.PrbUsedDl"),
    "line 2, column 'load': 10 is above 1; if the loads are in percent": long(number=lambda n: str(100 * n)),
    "line 4, column 'load': -0.2 is negative": long().replace("0.2", "-0.2"),
    "line 2, column 'a': inf is not a finite number": wide().replace("0.1", "inf"),
    "line 2 has more fields than the header's 3": long().replace("0.1", "0,1"),
    "line 2: a quote is opened and not closed": long().replace(",a,0.1", ',"a,0.1'),
    "line 2 and line 8 give 'a' two values": long() + f"{START},a,0.9",
    "line 8: 'soon' is not a time": long() + "soon,a,0.9",
    "line 2: '04/03/2024 23:00' may have the day or the month first": spelt("04/03/2024 %H:%M"),
    "any time zone as an offset": spelt("%Y-%m-%d %H:%M AEST"),
    "look for a mistyped date": long() + "2014-03-04 23:00,a,0.9",
    "in no known unit": "time,a\n1,0.1\n2,0.2",
    "two columns are named 'load'": long("time,cell,load,load"),
    "any of '[FDD]Load', '[TDD]Load' may be meant": long("time,cell,[FDD]Load,[TDD]Load"),
    "there is no load in 'load'": long(number=lambda _: "n/a"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_file_is_refused_with_its_cause(read, message):
    with pytest.raises(InputError, match=r"trace\.csv") as refusal:
        read(REFUSED[message])
    assert message in str(refusal.value)


def test_hints_settle_what_the_file_does_not(read):
    content = "when,where,use\n04/03/2024 10:00,a,25\n04/03/2024 10:15,a,50"
    trace = read(content, "a", time="When", cell="where", load="use", unit="percent", date_order="mdy")
    assert (trace.start.month, trace.epoch_s, trace.load.tolist()) == (4, 900, [[0.25], [0.5]])
    with pytest.raises(InputError, match="did you mean date_order"):
        read(content, dateorder="mdy")


def test_an_hour_with_am_or_pm_keeps_its_date(read):
    trace = read("date,time,a\n2024-03-04,11 PM,0.1\n2024-03-05,12 AM,0.2", "a")
    assert (trace.start, trace.load.tolist()) == (START, [[0.1], [0.2]])


def test_a_night_with_no_dates_keeps_its_order(read):
    trace = read(spelt("%H:%M"))
    assert (trace.start.hour, trace.load.tolist()) == (23, LOADS)


def test_a_wide_file_may_have_rus_named_like_other_columns(read):
    assert read(wide("time,Station,End"), ["station", "end"]).load.tolist() == LOADS


@pytest.mark.parametrize(
    "rows",
    [
        'time,cell,load,users,fh_mbps\n09:00,a,"0,2","1,250",2500',
        "time;cell;load;users;fh_mbps\n09:00;a;0,2;1,250;2.500",
        "time;cell;load;users;fh_mbps\n09:00;a;0.2;1.250;2,500",
        'time,cell,load,users,fh_mbps\n09:00,a,0.2,1.250,"2,500"',
    ],
)
def test_the_other_numbers_tell_decimals_from_thousands(tmp_path, rows):
    (path := tmp_path / "counters.csv").write_text(rows)
    values = read_series(path, {}).values
    assert (values["users"].item(), values["fh_mbps"].item()) == (1.25, 2500)


def test_a_short_gap_is_a_line_and_zero_is_zero(read):
    trace = read("minutes,a,b\n0,0.2,\n15,,0\n45,0.5,0.4")
    assert trace.load == pytest.approx(np.array([[0.2, 0], [0.3, 0], [0.4, 0.2], [0.5, 0.4]]))
    assert "4 of 8 loads are missing" in trace.notes[-1]


def test_a_long_gap_keeps_the_daily_cycle(read):
    cycle = [round(0.1 + 0.8 * np.sin(np.pi * hour / 24) ** 2, 3) for hour in range(24)] * 3
    rows = [f"{hour},{load}" for hour, load in enumerate(cycle) if not 27 < hour < 45]
    assert read("\n".join(["hours,a", *rows]), "a").load.ravel() == pytest.approx(cycle)


def test_cells_without_an_ru_are_paired_in_order_of_name(read):
    rows = [
        f"{hour},{bs},C0,{load}" for hour in range(3) for bs, load in (("B10", 0.1), ("B2", 0.2), ("y", 0.3))
    ]
    trace = read("\n".join(["hour,BS,CellName,load", *rows, "0,B1,C0,0.9"]), "wxyz")
    assert trace.load[0].tolist() == [0.2, 0.1, 0.3, 0.3]
    assert "some repeat: w = B2/C0, x = B10/C0, z = y/C0" in trace.notes[-1]


def test_sectors_of_one_ru_are_averaged(read):
    trace = read("hour,site,sector,load\n0,a,1,0.2\n0,a,2,0.4\n0,b,1,0.5\n0,b,11,0.7", ["a", "b-1", "b-11"])
    assert trace.load[0] == pytest.approx([0.3, 0.5, 0.7])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(SAME)),
    st.integers(0, 200),
    st.integers(0, 12),
    st.text('019,;."-:/ \ne%', max_size=6),
)
def test_a_damaged_file_is_read_or_refused(read, name, at, cut, insert):
    content = SAME[name] if isinstance(SAME[name], bytes) else SAME[name].encode()
    try:
        trace = read(content[:at] + insert.encode() + content[at + cut :])
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        assert ((trace.load >= 0) & (trace.load <= 1)).all()
