"""RUs from a CSV file of positions."""

import math
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from cran_xapp.errors import InputError, from_validation, listed, quoted
from cran_xapp.files.layout import CELL_NAMES, STATION_NAMES
from cran_xapp.files.numbers import decimal_mark, parse_number
from cran_xapp.files.table import (
    Column,
    Hints,
    Table,
    check_hints,
    find,
    fold,
    label,
    open_table,
    titled,
    titles,
)
from cran_xapp.ran.settings import MAX_RUS
from cran_xapp.ran.site import EARTH_RADIUS_M, Ru

MAX_ROWS = 100_000
_METRES = {"m": 1, "metres": 1, "meters": 1, "km": 1000, "ft": 0.3048}
_DEGREES = dict.fromkeys(("deg", "degrees", "dd", "wgs84", "n", "e"), 1.0)
_WATTS: dict[str, float] = {"w": 1, "watts": 1, "kw": 1000}
# For each setting of an RU: its folded names, and what a value in each unit is multiplied by.
# A name with no unit is in the first.
NUMBERS: dict[str, tuple[tuple[str, ...], dict[str, float]]] = {
    "x_m": (("x", "easting", "east", "posx"), _METRES),
    "y_m": (("y", "northing", "north", "posy"), _METRES),
    "lat": (("lat", "latitude"), _DEGREES),
    "lon": (("lon", "longitude", "long", "lng"), _DEGREES),
    "height_m": (("height", "antennaheight", "ruheight"), _METRES),
    "tx_power_dbm": (("txpower", "transmitpower", "tx"), {"dbm": 1}),
    "idle_w": (("idle", "idlepower"), _WATTS),
    "full_load_w": (("fullload", "fullloadpower"), _WATTS),
    "sleep_w": (("sleep", "sleeppower"), _WATTS),
    "fronthaul_gbps": (
        ("fronthaul", "fronthaulcapacity"),
        {"gbps": 1, "gbits": 1, "mbps": 1e-3, "mbits": 1e-3},
    ),
    "nci": (("nci",), {}),
}
OTHERS = {"tac": ("tac",), "always_on": ("alwayson",)}
ID_NAMES = ("id", *(name for name in CELL_NAMES if name != "name"), *STATION_NAMES, "name", "label", "nci")
HINT_KEYS = ("id", *NUMBERS, *OTHERS)
POSITIONS = (("lat", "lon"), ("x_m", "y_m"))
EXPECTED = "x_m and y_m, or lat and lon (name other columns as in --csv lat=COLUMN --csv lon=COLUMN)"
_NAMES = OTHERS | {
    key: tuple(name + unit for name in names for unit in ("", *units))
    for key, (names, units) in NUMBERS.items()
}

Rows = list[tuple[int, list[str]]]


def read_rus(path: Path, hints: Hints) -> tuple[list[Ru], list[str]]:
    """The RUs in the file's order, and notes for the user."""
    check_hints(hints, HINT_KEYS)
    with open_table(path, lambda columns: bool(_position(columns, hints)), EXPECTED) as table:
        rows = list(islice(table, MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise InputError(f"has over {MAX_ROWS:,} rows; cut it down to the area of one site")
        unused = {key for pair in POSITIONS for key in pair} - set(_position(table.columns, hints))
        found = {key: table.column(key, names, hints) for key, names in _NAMES.items() if key not in unused}
        columns = {key: column for key, column in found.items() if column}
        ids, id_columns = _ids(table, rows, hints)
        numbers = [columns[key].at for key in NUMBERS if key in columns]
        mark = decimal_mark((row[at] for _, row in rows for at in numbers), table.separator)
        scales = {key: _scale(key, columns[key]) for key in NUMBERS if key in columns}
        rus = [_ru(ru_id, *row, columns, scales, mark) for ru_id, row in zip(ids, rows, strict=True)]
        _check_not_degrees(rus)
        used = {*columns.values(), *id_columns}
        if ignored := [column for column in table.columns if column.title and column not in used]:
            table.notes.append(f"columns that are not used: {titles(ignored)}")
        return rus, table.notes


def _position(columns: list[Column], hints: Hints) -> tuple[str, ...]:
    def present(key: str) -> bool:
        return bool(titled(columns, hints[key]) if key in hints else find(columns, _NAMES[key]))

    pairs = [pair for pair in POSITIONS if set(pair) & set(hints)] or POSITIONS
    return next((pair for pair in pairs if all(map(present, pair))), ())


def _ids(table: Table, rows: Rows, hints: Hints) -> tuple[list[str], list[Column]]:
    """One column, or the station's and the cell's together where cells repeat from station to station."""
    if "id" in hints:
        choices = [[table.named(title) for title in hints["id"].split("+")]]
    elif (own := table.column("id", ID_NAMES, hints)) is None:
        table.notes.append("there is no id column, so the RUs are named ru-0, ru-1 and so on")
        return [f"ru-{at}" for at in range(len(rows))], []
    else:
        station = find(table.columns, STATION_NAMES)
        choices = [[own], [station, own]] if station and station != own else [[own]]
    for columns in choices:
        ids = ["/".join(label(row[column.at], line) for column in columns) for line, row in rows]
        if "" in ids:
            raise InputError(
                f"line {rows[ids.index('')][0]}: {titles(columns)} is empty; give every RU an id"
            )
        if len(set(ids)) == len(ids):
            return ids, columns
    lines: dict[str, int] = {}
    ru_id, line = next((i, n) for i, (n, _) in zip(ids, rows, strict=True) if lines.setdefault(i, n) != n)
    raise InputError(
        f"lines {lines[ru_id]} and {line} have the same id, {quoted(ru_id)}; "
        "give each RU its own, or name the columns that do with --csv id=COLUMN+COLUMN"
    )


def _scale(key: str, column: Column) -> float:
    names, units = NUMBERS[key]
    unit = column.unit or next((unit for unit in units if column.name.removesuffix(unit) in names), "")
    if units and unit and unit not in units:
        raise InputError(f"column {quoted(column.title)} is in {unit}; convert it to {listed(units)}")
    return units.get(unit, 1)


def _ru(
    ru_id: str, line: int, row: list[str], columns: dict[str, Column], scales: dict[str, float], mark: str
) -> Ru:
    fields: dict[str, Any] = {"id": ru_id}
    for key, column in columns.items():
        text = row[column.at].strip()
        try:
            if key in scales:
                number = _number(key, text, mark)
                fields[key] = None if math.isnan(number) else round(number * scales[key], 9)
            elif text:
                fields[key] = True if key == "always_on" and fold(text) == "x" else text
        except InputError as error:
            raise InputError(f"line {line}, column {quoted(column.title)}: {error}") from None
    try:
        return Ru.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"line {line}: {from_validation(error, Ru)}") from None


def _number(key: str, text: str, mark: str) -> float:
    if key in ("lat", "lon"):
        number = parse_number(text.removesuffix("\N{DEGREE SIGN}"))
    elif key == "nci" and "e+" in text.lower():
        raise InputError(f"a spreadsheet may have rounded {quoted(text)}; format the column as whole numbers")
    else:
        number = parse_number(text, mark)
    if math.isnan(number) and any(key in pair for pair in POSITIONS):
        raise InputError(f"{quoted(text)} is no position; fill it in, or remove the row")
    return number


def _check_not_degrees(rus: list[Ru]) -> None:
    xs, ys = [ru.x_m or 0 for ru in rus], [ru.y_m or 0 for ru in rus]
    if 0 < max(max(xs) - min(xs), max(ys) - min(ys)) < 5:
        raise InputError(
            "x and y put every RU within 5 m; if they are degrees, name the columns lon and lat, "
            "and if kilometres, x_km and y_km"
        )


def thinned(rus: Iterable[Ru], min_spacing_m: float) -> list[Ru]:
    """Keeps each RU that is at least this far from all those kept before it."""
    kept: list[Ru] = []
    points_m = np.empty((MAX_RUS, 3))
    for ru in rus:
        point_m = _point_m(ru)
        if (((points_m[: len(kept)] - point_m) ** 2).sum(axis=1) >= min_spacing_m**2).all():
            if len(kept) == MAX_RUS:
                raise InputError(
                    f"a site has at most {MAX_RUS} RUs; split the file, or use a larger --min-spacing-m"
                )
            points_m[len(kept)] = point_m
            kept.append(ru)
    return kept


def _point_m(ru: Ru) -> tuple[float, ...]:
    if ru.lat is None or ru.lon is None:
        return ru.x_m or 0, ru.y_m or 0, 0
    lat, lon = math.radians(ru.lat), math.radians(ru.lon)
    direction = math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)
    return tuple(EARTH_RADIUS_M * part for part in direction)
