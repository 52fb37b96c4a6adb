import json
import re

import pytest

from commands import cran_xapp
from cran_xapp.errors import InputError
from cran_xapp.files.bands import from_arfcn
from cran_xapp.files.carriers import Stated
from cran_xapp.files.inventory import read_inventory
from cran_xapp.files.thinning import thinned
from cran_xapp.ran.site_file import load_site, make_site

CLEAN = "id,x_m,y_m,height_m\n007,1250.5,2000,30\nno: #1,1500,2300,\n"
STATED = ("--tx-power-dbm", 24, "--idle-w", 10, "--full-load-w", 30, "--sleep-w", 4, "--epoch-s", 900)


@pytest.fixture
def csv(tmp_path):
    def write(content):
        (path := tmp_path / "rus.csv").write_text(content, "utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "Our masts\n\nID;X [m];Y [m];Antenna height;Owner\n007;1.250,5;2.000;30;us\n\nno: #1;1.500;2.300;;\n",
        'Y (km),X (km),height,Name\n2,1.2505,30,007\n2.3,1.5,,"no: #1"',
        'ru,easting,northing,height\n007,"1,250.5","2,000",30\nno: #1,"1,500","2,300",n/a',
    ],
)
def test_spellings_give_the_same_rus(csv, content):
    rus = read_inventory(csv(content), {}).rus
    assert [(ru.id, ru.x_m, ru.y_m, ru.height_m) for ru in rus] == [
        ("007", 1250.5, 2000, 30),
        ("no: #1", 1500, 2300, None),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;x;y\na;1,250;2000", "line 2, column 'x': '1,250' may have decimals or thousands"),
        ("id,x,y\na,0,0\nb,,5", "line 3, column 'x': '' is no position"),
        ("id,x,y\na,0,0\na,90,5", "lines 2 and 3 have the same id, 'a'"),
        ("id,lat,lon\na,144.9,-37.8", "line 2: lat: should be less than or equal to 90"),
        ("id,x,y\na,144.95,-37.81\nb,144.96,-37.82", "if they are degrees"),
        ("id,x,y,tx power (W)\na,0,0,40", "convert it to dbm"),
        ("id,x,y,nci\na,0,0,6.87E+10", "a spreadsheet may have rounded"),
        ("id,x,y,earfcn\na,0,0,19300", "line 2: 19300 is no downlink EARFCN"),
        ("id,x,y,nr_arfcn\na,0,0,529950", "2649.75 MHz may be FDD or TDD; add --duplex"),
        ("id,x,y,frequency\na,0,0,38400", "--csv earfcn=COLUMN"),
        ("id,x,y,carrier\na,0,0,1\nb,0,0,2", "line 2: carrier '1' has no frequency"),
        ("id,x,y,earfcn\na,0,0,1300\nb,0,0,", "line 3: this row has no frequency"),
        ("id,x,y,band,arfcn\na,0,0,900,62", "channel 62 is at 2116.2 MHz, outside the band '900'"),
        ("id,x,y,earfcn,bandwidth\na,0,0,1300,100", "give MHz, not PRBs"),
        ("id,x,y,tac\na,0,0,16777216", "is no TAC"),
        ("id,breite,laenge\na,1,2", "--csv lat=COLUMN"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(csv, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_inventory(csv(content), {})


def test_a_survey_of_several_technologies(csv):
    content = """id,lat,lon,RAT,Band,EARFCN,NRARFCN,BW,Site Type,TX,Electrical Downtilt,Mechanical Downtilt
g,33.5 S,70.5 W,GSM,900,62,0,,Macro,2,,
l,33°30'36"S,70.5 W,LTE,Band 3 (1800),1300,0,15M,Outdoor DAS,4,4,2
n,-33.5,-70.5,NR,3.5GHz,0,,,Indoor DAS,8,,
Count,3
Exported by,admin,2026-03-15,,,,,,,,,"""
    rus, carriers, notes = read_inventory(csv(content), {})
    assert [(ru.id, ru.lat, ru.lon, ru.indoor, ru.tilt_deg, ru.tx_power_dbm) for ru in rus] == [
        ("l", -33.51, -70.5, None, 6, None),
        ("n", -33.5, -70.5, True, None, None),
    ]
    assert [(each.frequency_mhz, each.bandwidth_mhz) for each in carriers.values()] == [
        (1815, 15),
        (3500, 100),
    ]
    assert "2G and 3G cells, by 'RAT', are left out: 1" in notes


def test_sectors_are_named_with_their_station(csv):
    rus = read_inventory(csv("site,sector,x,y\nA,1,0,0\nA,2,0,0\nB,1,300,0"), {}).rus
    assert [ru.id for ru in rus] == ["A/1", "A/2", "B/1"]


def test_thinning_keeps_the_first_to_come(csv):
    # At 60 degrees north, a thousandth of a degree is 56 m to the east and 111 m to the north.
    rus = read_inventory(
        csv("id,lat,lon\na,60,10\nb,60,10.003\nc,60,10.004\nd,60.002,10\ne,60.001,10"), {}
    ).rus
    assert [ru.id for ru in thinned(rus, 200)] == ["a", "c", "d"]


def test_thinning_keeps_whole_masts_and_their_covers(csv):
    rows = [
        "id,x,y,azimuth,earfcn,indoor,covered_by",
        "shop,1010,0,,1300,yes,",
        "a-low,0,0,0,6300,,",
        "a-high,2,0,0,1300,,",
        "a-back,0,2,180,1300,,b",
        "b,100,0,0,6300,,c",
        "b-high,100,0,0,1300,,",
        "c,150,0,0,6300,,",
        "dropped,0,100,0,6300,,",
        "far,1000,0,0,6300,,",
    ]
    kept = thinned(read_inventory(csv("\n".join(rows)), {}).rus, 200)
    assert [ru.id for ru in kept] == ["a-low", "a-high", "a-back", "b", "b-high", "c", "far"]


def test_too_many_rus_are_refused_unless_thinned(csv):
    path = csv("x,y\n" + "".join(f"{100 * (at % 150)},{100 * (at // 150)}\n" for at in range(22_500)))
    assert "at most 20,000 RUs" in cran_xapp("site", path, *STATED, status=2).stderr
    assert len(thinned(read_inventory(path, {}).rus, 200)) == 75 * 75


@pytest.mark.parametrize(
    ("number", "frequency_mhz", "duplex"),
    [
        (0, 2110, "fdd"),
        (1300, 1815, "fdd"),
        (6300, 806, "fdd"),
        (38400, 1895, "tdd"),
        (40936, 2624.6, "tdd"),
        (68686, 627, "fdd"),
        (156510, 782.55, None),
        (636666, 3549.99, None),
        (2079167, 28000.08, None),
    ],
)
def test_a_channel_number_gives_its_frequency(number, frequency_mhz, duplex):
    assert from_arfcn(float(number))[:2] == (frequency_mhz, duplex)


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ("carrier,frequency_mhz,bandwidth_mhz,duplex\nL8,800,5,FDD", {"bandwidth_mhz": 20}, (800, 5, "fdd")),
        ("Frequency (GHz)\n3.6", {}, (3600, 100, "tdd")),
        ("NR-ARFCN,band\n529950,n7", {}, (2649.75, 20, "fdd")),
        ("NR-ARFCN\n529950", {"duplex": "tdd", "bandwidth_mhz": 60}, (2649.75, 60, "tdd")),
        ("band,bandwidth\nB20,10 MHz", {}, (806, 10, "fdd")),
        ("layer\nL1800", {}, (1800, 20, "fdd")),
        ("owner\nus", {"frequency_mhz": 700}, (700, 10, "fdd")),
        ("owner\nus", {}, (3500, 100, "tdd")),
    ],
)
def test_a_carrier_comes_from_the_row_then_the_options(csv, columns, options, expected):
    inventory = read_inventory(csv("x,y," + columns.replace("\n", "\n0,0,")), {}, Stated(**options))
    assert [(c.frequency_mhz, c.bandwidth_mhz, c.duplex) for c in inventory.carriers.values()] == [expected]


def test_a_planning_export_gives_sectors_and_says_what_it_assumed(csv, tmp_path):
    rows = [
        "SECTOR_ID,ENODEBID,EARFCN,TAC,LONGITUDE,LATITUDE,STYLE,AZIMUTH,HEIGHT,MECHTILT,TOTLETILT",
        "7-0,7,38400,4001,110.5,30.5,宏站,30,40,2,8",
        "7-1,7,37900,4001,110.50002,30.5,宏站,35,,,",
        "7-2,7,37900,14001,110.52,30.5,宏站,30,40,2,8",
        "8-0,8,38950,4001,110.51,30.5,室分,0,地下,0,0",
    ]
    out, hours = tmp_path / "site.yaml", ("--sleep-hours", "23:00-06:00", "--time-zone", "Asia/Shanghai")
    notes = cran_xapp("site", csv("\n".join(rows)), *STATED, *hours, "--out", out).stderr
    site = load_site(out)
    assert [role.value for role in site.layout.role] == ["coverage", "capacity", "coverage", "indoor"]
    assert (site.version, site.sleep_hours, site.per_ru("tilt_deg")[0]) == (2, ("23:00-06:00",), 8)
    assert [ru.tac for ru in site.rus[1:3]] == ["000FA1", "0036B1"]
    for said in (
        "20 MHz is assumed for 1895MHz",
        "put at 25 m: 7-1",
        "'地下'",
        "2 coverage, 1 capacity, 1 indoor, 0 lone",
    ):
        assert said in notes


@pytest.mark.parametrize("footer", ["Total,900,0", "Average,300,0", "Exported by: us,", "3 rows", "Total,,"])
def test_a_footer_is_no_cell(csv, footer):
    rows = "id,x,y\na,0,0\nb,400,0\nTotal,500,0\n"
    assert [ru.id for ru in read_inventory(csv(rows + footer), {}).rus] == ["a", "b", "Total"]


def test_rows_with_one_id_are_layers(csv):
    rows = "id,x,y,azimuth,band\nA,0,0,0,B20\nA,0,0,5,n78\nB,400,0,0,B20\nC,800,0,0,B20"
    assert [ru.id for ru in read_inventory(csv(rows), {}).rus] == ["A/B20", "A/n78", "B", "C"]


def test_tilts_add_up_and_a_bare_sleep_is_not_watts(csv):
    (ru,) = read_inventory(csv("x,y,E-Tilt,M-Tilt,sleep,TAC\n0,0,4,2°,1,0FA1"), {}).rus
    assert (ru.tilt_deg, ru.sleep_w, ru.tac) == (6, None, "000FA1")
    assert read_inventory(csv("x;y;TAC\n0;0;4.000"), {}).rus[0].tac == "000FA0"
    assert read_inventory(csv("x,y,Sleep (W)\n0,0,90"), {}).rus[0].sleep_w == 90


def test_a_site_must_state_its_power(csv):
    error = cran_xapp("site", csv("x,y,idle_w\n0,0,10"), "--sleep-w", 4, status=2).stderr
    assert error.startswith("error: state --tx-power-dbm, --full-load-w, --epoch-s")


def test_the_site_file_loads_and_its_comments_are_true(csv, tmp_path):
    out = tmp_path / "site.yaml"
    cran_xapp("site", csv(CLEAN), *STATED, "--plmn", "001-01", "--out", out)
    site = load_site(out)
    assert site.ru_ids == ("007", "no: #1")
    assert (site.radio.tx_power_dbm, site.epoch_s, site.plmn.mnc) == (24, 900, "01")
    assert site.per_ru("height_m").tolist() == [30, 25]
    assert site.limits.splits == ("2",)
    as_json = cran_xapp("site", csv(CLEAN), *STATED, "--plmn", "001-01", "--json").stdout
    assert make_site(json.loads(as_json) | {"version": site.version}) == site

    uncommented, count = re.subn(r"(?m)^# (\w+:$|  \w+: )", r"\1", out.read_text())
    out.write_text(uncommented)
    assert count > 15
    assert load_site(out) == site


def test_a_file_is_replaced_only_when_asked(csv, tmp_path):
    (out := tmp_path / "site.yaml").write_text("mine")
    args = ("site", csv(CLEAN), "--extends", "reference", "--out", out)
    assert "--force" in cran_xapp(*args, status=2).stderr
    assert out.read_text() == "mine"
    assert "is an input" in cran_xapp(*args, "--out", csv(CLEAN), "--force", status=2).stderr
    cran_xapp(*args, "--force")
    assert load_site(out).limits.splits == ("2", "7.2")
