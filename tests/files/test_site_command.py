import json
import re

import pytest

from commands import cran_xapp
from cran_xapp.errors import InputError
from cran_xapp.files.inventory import read_rus, thinned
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
    rus, _ = read_rus(csv(content), {})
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
        ("id,breite,laenge\na,1,2", "--csv lat=COLUMN"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(csv, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_rus(csv(content), {})


def test_sectors_are_named_with_their_station(csv):
    rus, _ = read_rus(csv("site,sector,x,y\nA,1,0,0\nA,2,0,0\nB,1,300,0"), {})
    assert [ru.id for ru in rus] == ["A/1", "A/2", "B/1"]


def test_thinning_keeps_the_first_to_come(csv):
    # At 60 degrees north, a thousandth of a degree is 56 m to the east and 111 m to the north.
    rus, _ = read_rus(csv("id,lat,lon\na,60,10\nb,60,10.003\nc,60,10.004\nd,60.002,10\ne,60.001,10"), {})
    assert [ru.id for ru in thinned(rus, 200)] == ["a", "c", "d"]


def test_too_many_rus_are_refused_unless_thinned(csv):
    rus, _ = read_rus(csv("x,y\n" + "".join(f"{10 * at},0\n" for at in range(300))), {})
    assert len(thinned(rus, 20)) == 150
    with pytest.raises(InputError, match="at most 256 RUs"):
        thinned(rus, 0)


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
