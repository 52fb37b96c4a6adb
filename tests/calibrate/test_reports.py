import gzip

import numpy as np
import pytest

from cran_xapp.errors import InputError
from cran_xapp.files.reports import read_reports
from histories import SITE

HEARD = [{"1a-low": -80.5, "2c-mid": -101}, {"1a-low": -90}]


@pytest.fixture
def read(tmp_path):
    def from_texts(*texts, **hints):
        paths = [tmp_path / f"reports-{at}.csv" for at in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        rows = read_reports(paths, SITE, hints, []).toarray()
        return [{SITE.ru_ids[ru]: row[ru] for ru in np.flatnonzero(row)} for row in rows]

    return from_texts


@pytest.mark.parametrize(
    "text",
    [
        "1a-low,2c-mid\n-80.5,-101\n-90,\n",
        "\ufeffx_m;y_m;2C-MID;1a-low (dBm);9z-low\r\n1;2;-101;-80,5;-70\r\n1;2;N/A;-90;\r\n;;;;\r\n",
        "RSRP 1a-low,2c-mid_rsrp_dbm\n\N{MINUS SIGN}80.5,-101\n-90,-999\n",
        "report,cell,rsrp\n1,1a-low,-80.5\n2,1a-low,-90\n1,2c-mid,-101\n2,9z-low,-70\n",
        "Lat,Lon,Cell Name,SS-RSRP (dBm)\n48,11,1a-low,-80.5\n48,11,2c-mid,-101\n49,11,1a-low,-90\n",
        "time,ue,cell,rsrp\n09:00,a,1a-low,-80.5\n09:00,a,2c-mid,-101\n09:00,b,1a-low,-90\n09:00,b,2c-mid,\n",
        gzip.compress(b"1a-low\t2c-mid\n-80.5\t-101\n-90\t\n"),
    ],
)
def test_every_form_gives_the_same_reports(read, text):
    assert read(text) == HEARD


def test_files_may_each_number_their_reports_from_one(read):
    header = "report,cell,rsrp\n"
    assert read(header + "1,1a-low,-80.5\n1,2c-mid,-101\n", header + "1,1a-low,-90\n") == HEARD


def test_options_name_the_columns(read):
    text = "k,who,level\n1,1a-low,-80.5\n1,2c-mid,-101\n2,1a-low,-90\n"
    assert read(text, report="k", cell="who", rsrp="level") == HEARD


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1a-low,2c-mid\n-80,41\n", "line 2, column '2c-mid': 41 is no RSRP"),
        ("1a-low,2c-mid\n-80,weak\n", "'weak' is not a finite number"),
        ("1a-low,1a-low\n-80,-81\n", "two columns are named '1a-low'"),
        ("1a-low,2c-mid\n-8,-11\n", "as RSRQ is"),
        ("north,south\n-80,-81\n", "a column for each cell"),
        ("cell,rsrp\n1a-low,-80\n", "--reports-csv report=COLUMN"),
        ("ue,cell,rsrp\na,1a-low,-80\na,1a-low,-81\n", "line 3, column 'cell': comes twice"),
        ("report,cell,rsrp\n1,1a-low,-80\n,2c-mid,-81\n", "line 3, column 'report': is empty"),
        ("report,cell,rsrp\n1,9z-low,-80\n", "no cell of the site is heard"),
    ],
)
def test_a_refusal_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
