import gzip

import numpy as np
import pytest

from cran_xapp.errors import InputError
from cran_xapp.files import rsrp_map
from cran_xapp.files.rsrp_map import read_rsrp_map
from cran_xapp.ran.site_file import make_site

RUS = [{"id": "1-11", "x_m": 100, "y_m": 100}, {"id": "11-1", "x_m": 900, "y_m": 100}]
SITE = make_site(
    {
        "name": "three",
        "extends": "reference",
        "area_m": [2000, 1000],
        "rus": [*RUS, {"id": "Mall", "x_m": 5, "y_m": 5}],
    }
)
HEADER = "x_m,y_m,1-11,11-1,Mall\n"


def read(folder, content):
    path = folder / "map.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_rsrp_map(path, SITE)


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "10,20,-70.5,,-100\n1500.5,20,,-80,\n",
        gzip.compress((HEADER + "10,20,-70.5,,-100\n1500.5,20,,-80,").encode()),
        "Export\r\nMALL (dBm);floor;11-1;1-11;Y (m);X (m)\r\n"
        "-100;a;n/a;-70,5;20;10\r\n;;;;;\r\n;b;-80;;20;1.500,5\r\n",
    ],
    ids=["plain", "gzip", "spreadsheet"],
)
def test_columns_are_matched_to_cells_by_id(tmp_path, content):
    found = read(tmp_path, content)
    assert found.positions_m.tolist() == [[10, 20], [1500.5, 20]]
    np.testing.assert_array_equal(found.rsrp_dbm, [[-70.5, np.nan, -100], [np.nan, -80, np.nan]])


def test_it_says_what_it_leaves_out(tmp_path):
    found = read(tmp_path, HEADER + "10,20,-70,-80,\n2500,20,-70,-80,-90\n")
    assert found.positions_m.tolist() == [[10, 20]]
    assert "1 of the map's 2 points are left out" in found.notes[0]
    assert found.notes[1].endswith("serve nobody: Mall")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("lat,lon,1-11\n1,2,-70\n", "found no header with x_m and y_m"),
        ("x_m,y_m,111,Mall\n1,2,-70,-70\n", "no column for '1-11'"),
        ("x (km),y (km),1-11,11-1,Mall\n1,2,-70,,\n", "give positions in metres"),
        ("x_m,y_m,1-11,11-1,Mall,Mall\n1,2,-70,,,\n", "two columns are named 'Mall'"),
        (HEADER, "no rows"),
        (HEADER + "1,2,-70,,\n\n3,4,,strong,\n", "line 4, column '11-1': 'strong' is not a finite number"),
        (HEADER + "1,2,-70,0,\n", "line 2, column '11-1': 0 is no RSRP"),
        (HEADER + "1,,-70,,\n", "line 2, column 'y_m': has no value"),
        (HEADER + "1,2,-70,,\n1,2,-71,,\n", "line 3 repeats an earlier position"),
        (HEADER + "1,2,-70,5,-80,-90\n", "line 2 has more fields"),
        (HEADER + "690000,5330000,-70,,\n", "no point lies in the site's area, x_m 0 to 2000"),
        (HEADER + "1,2,,,\n", "no cell is heard"),
        (HEADER + "".join(f"{x},2,-70,,\n" for x in range(4)), "limit of 3 points for 3 cells"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(rsrp_map, "MAX_VALUES", 9)
    with pytest.raises(InputError, match=f"map.csv: .*{message}"):
        read(tmp_path, content)
