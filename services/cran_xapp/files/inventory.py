"""RUs and their carriers, from a table with a row for each cell."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from cran_xapp.errors import InputError, from_validation, listed, quoted
from cran_xapp.files.carriers import Stated, name_carriers
from cran_xapp.files.inventory_columns import (
    BARE_NAMES,
    INDOOR_STYLE,
    NAMES,
    NUMBERS,
    OLDER_TECHNOLOGY,
    scale,
    unit_of,
)
from cran_xapp.files.inventory_rows import Row, read_cell_rows, row_label
from cran_xapp.files.numbers import NOT_MEASURED, decimal_mark, parse_number
from cran_xapp.files.opening import naming, open_tables
from cran_xapp.files.table import (
    Column,
    Hints,
    Table,
    Wanted,
    check_hints,
    find,
    fold,
    titled,
    titles,
)
from cran_xapp.files.titles import CELL_NAMES, STATION_NAMES
from cran_xapp.ran.settings import Carrier
from cran_xapp.ran.site import DN, Ru

MAX_PLAIN_MHZ = 7125  # the top of FR1; a larger number with no unit may be a channel's
ID_NAMES = (
    "id",
    *CELL_NAMES,
    *STATION_NAMES,
    "name",
    "label",
    "nci",
    "eci",
)
HINT_KEYS = ("id", *NAMES)
POSITIONS = (("lat", "lon"), ("x_m", "y_m"))
EXPECTED = "x_m and y_m, or lat and lon (name other columns as in --csv lat=COLUMN --csv lon=COLUMN)"
_HEMISPHERES = {"lat": "NS", "lon": "EW"}
_ANGLE = re.compile(
    r"([\d.,]+)[° ]*(?:(?<=[° ])([\d.,]+)['\u2032 ]*(?:(?<=\D)([\d.,]+)['\"\u2033 ]*)?)?([NSEW])"
)
_TILTS = ("electrical_tilt_deg", "mechanical_tilt_deg")
# Surveys put remarks such as "omni" or "in a tunnel" in place of these.
_MAY_BE_WORDS = ("height_m", "azimuth_deg", "tilt_deg", *_TILTS)


class Inventory(NamedTuple):
    rus: list[Ru]  # in the file's order
    carriers: dict[str, Carrier]
    notes: list[str]


def read_inventory(path: Path, hints: Hints, options: Stated = Stated()) -> Inventory:  # noqa: B008
    """`options` describe the carrier of a row that does not."""
    check_hints(hints, HINT_KEYS)
    tables = open_tables([path], hints, Wanted(lambda columns: bool(_position(columns, hints)), EXPECTED))
    with naming(str(path)):
        if len(tables) > 1 or tables[0].kind == "3gpp":
            raise InputError(f"is not one table of cells; give one with {EXPECTED}")
        (table,) = tables
        columns = _columns(table, hints)
        rows = read_cell_rows(table, [columns[key] for key in _position(table.columns, hints)])
        if technology := columns.pop("technology", None):
            rows = _lte_and_nr(rows, technology, table.notes)
        numbers = [columns[key].at for key in NUMBERS if key in columns]
        mark = hints.get("decimal") or decimal_mark(
            (row.texts[at] for row in rows for at in numbers), table.separator
        )
        for key, column in columns.items():
            _read_column(key, column, rows, mark, table.notes)
        carriers = _add_carriers(rows, options, table.notes)
        id_columns = _add_ids(table, rows, hints)
        ids = {row.fields["id"] for row in rows}
        rus = [_ru(row, ids) for row in rows]
        _check_not_degrees(rus)
        read = [f"id = {titles(id_columns)}"] * (titles(id_columns) not in ("", "'id'"))
        read += [f"{key} = {quoted(each.title)}" for key, each in columns.items() if each.title != key]
        if read:
            table.notes.insert(0, f"read {listed(read, len(read))}")
        used = {*columns.values(), *id_columns, technology}
        if ignored := [column for column in table.columns if column.title and column not in used]:
            table.notes.append(f"columns that are not used: {titles(ignored)}")
        return Inventory(rus, carriers, table.notes)


def _position(columns: list[Column], hints: Hints) -> tuple[str, ...]:
    def present(key: str) -> bool:
        return bool(titled(columns, hints[key]) if key in hints else find(columns, NAMES[key]))

    pairs = [pair for pair in POSITIONS if set(pair) & set(hints)] or POSITIONS
    return next((pair for pair in pairs if all(map(present, pair))), ())


def _columns(table: Table, hints: Hints) -> dict[str, Column]:
    unused = {key for pair in POSITIONS for key in pair} - set(_position(table.columns, hints))
    found = {key: table.column(key, names, hints) for key, names in NAMES.items() if key not in unused}
    named = {found[key] for key in hints if key in found}
    columns = {key: each for key, each in found.items() if each and (key in hints or each not in named)}
    for key, name in BARE_NAMES.items():
        if key not in hints and (bare := columns.get(key)) and bare.name + bare.unit == name:
            table.notes.append(f"column `{name}` has no unit; if it is {key}, add --csv {key}={name}")
            del columns[key]
    return {key: each for key, each in columns.items() if key not in _TILTS or "tilt_deg" not in columns}


def _lte_and_nr(rows: list[Row], column: Column, notes: list[str]) -> list[Row]:
    """A GSM or UMTS cell covers no LTE or NR user, and its channel number would read as an EARFCN."""
    kept = [row for row in rows if not re.fullmatch(OLDER_TECHNOLOGY, row.texts[column.at])]
    if not kept:
        raise InputError(f"column {quoted(column.title)} shows only 2G and 3G cells; give LTE or NR cells")
    if len(kept) < len(rows):
        notes.append(f"2G and 3G cells, by {quoted(column.title)}, are left out: {len(rows) - len(kept):,}")
    return kept


def _read_column(key: str, column: Column, rows: list[Row], mark: str, notes: list[str]) -> None:
    texts = [row_label(row, column) for row in rows]
    factor = scale(key, column) if key in NUMBERS else 1
    base = _tac_base(column, texts, notes) if key == "tac" else 10
    words = []
    for row, text in zip(rows, texts, strict=True):
        try:
            if text.lower() not in NOT_MEASURED and _is_words(key, text):
                words.append(f"{quoted(text)} in line {row.line}")
            elif key in NUMBERS:
                if not math.isnan(number := _number(key, column, text, mark)):
                    row.fields[key] = round(number * factor, 9)
            elif text and (key in ("mast", "carrier") or text.lower() not in NOT_MEASURED):
                row.fields[key] = _tac(text, base) if key == "tac" else text
        except InputError as error:
            raise InputError(f"line {row.line}, column {quoted(column.title)}: {error}") from None
    if words:
        notes.append(f"words in column {quoted(column.title)} are read as no value: {listed(words, 3)}")


def _is_words(key: str, text: str) -> bool:
    if key == "dn":  # vendors have notations of their own
        return not DN.fullmatch(text)
    return key in _MAY_BE_WORDS and not re.search(r"\d", text)


def _number(key: str, column: Column, text: str, mark: str) -> float:
    if key in ("nci", "eci") and "e+" in text.lower():
        raise InputError(f"a spreadsheet may have rounded {quoted(text)}; format the column as whole numbers")
    if key in _HEMISPHERES and (angle := _ANGLE.fullmatch(text)) and angle[4] in _HEMISPHERES[key]:
        degrees = sum(parse_number(part or "0") / 60**at for at, part in enumerate(angle.groups()[:3]))
        return -degrees if angle[4] in "SW" else degrees
    unit = unit_of(key, column) or next(iter(NUMBERS[key][1]), "")
    suffix = {"m": "m", "mhz": "m(hz)?"}.get(unit, unit * (len(unit) > 1))
    digits = re.sub(rf"(?i)(?<=\d) ?(\N{{DEGREE SIGN}}|{suffix})$", "", text)
    number = parse_number(digits, None if key in ("lat", "lon") else mark)
    if math.isnan(number) and any(key in pair for pair in POSITIONS):
        raise InputError(f"{quoted(text)} is no position; fill it in, or remove the row")
    if key in ("earfcn", "nr_arfcn") and number == 0:  # a band's very edge, so it stands for none
        return math.nan
    if key == "frequency_mhz" and not unit_of(key, column) and (number < 100 or number > MAX_PLAIN_MHZ):
        raise InputError(
            f"{quoted(text)} may not be in MHz; end the title with (MHz) or (GHz), "
            "or add --csv earfcn=COLUMN for channel numbers"
        )
    return number


def _tac_base(column: Column, texts: list[str], notes: list[str]) -> int:
    """Plain numbers are decimal. Hexadecimal shows in the title, in a letter, or in 3GPP's leading zeros."""
    signs = (re.fullmatch(r"(?i)0x\w+|[\da-f]*[a-f][\da-f]*|0\d{3}|0\d{5}", text) for text in texts)
    if "dec" not in column.name + column.unit and ("hex" in column.name + column.unit or any(signs)):
        notes.append("TACs are read as hexadecimal; if they are not, title the column `TAC (dec)`")
        return 16
    notes.append("TACs are read as decimal, and written in hexadecimal as A1 policies give them")
    return 10


def _tac(text: str, base: int) -> str:
    if re.fullmatch(r"\d{1,3}([., ]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    digits = re.fullmatch(r"(?i)(?:0x)?([\da-f]{1,6})" if base == 16 else r"(\d{1,8})(?:[.,]0+)?", text)
    if not digits or int(digits[1], base) >= 2**24:
        raise InputError(f"{quoted(text)} is no TAC; give a whole number below {2**24:,}")
    return f"{int(digits[1], base):06X}"


def _add_carriers(rows: list[Row], options: Stated, notes: list[str]) -> dict[str, Carrier]:
    stated = [Stated(*(row.fields.pop(key, None) for key in Stated._fields)) for row in rows]
    places: dict[Stated, str] = {}
    for row, own in zip(rows, stated, strict=True):
        places.setdefault(own, f"line {row.line}")
    carriers, names = name_carriers(places, options, notes)
    for row, own in zip(rows, stated, strict=True):
        if own.carrier or len(carriers) > 1:
            row.fields["carrier"] = names[own]
    return carriers


def _add_ids(table: Table, rows: list[Row], hints: Hints) -> list[Column]:
    """Ids that repeat are told apart by the cell's name, or else by station, carrier and azimuth."""
    if "id" in hints:
        choices = [[table.named(title) for title in hints["id"].split("+")]]
    elif own := table.column("id", ID_NAMES, hints):
        name, station = find(table.columns, ["cellname"]), find(table.columns, STATION_NAMES)
        choices = [
            [own],
            *([[name]] if name else []),
            *([[station, own]] if station and station != own else []),
        ]
    else:
        table.notes.append("there is no id column, so the RUs are named ru-0, ru-1 and so on")
        for at, row in enumerate(rows):
            row.fields["id"] = f"ru-{at}"
        return []
    named = [["/".join(row_label(row, column) for column in each) for row in rows] for each in choices]
    columns, ids = max(zip(choices, named, strict=True), key=lambda choice: len(set(choice[1])))
    if empty := next((row for row in rows if not row.texts[columns[-1].at].strip()), None):
        raise InputError(f"line {empty.line}: {titles(columns[-1:])} is empty; give every RU an id")
    for key, kind in (("azimuth_deg", "sectors"), ("carrier", "layers")):
        parts = [str(row.fields.get(key, "")).removesuffix(".0") for row in rows]
        # Layers of one sector may be surveyed a few degrees apart.
        apart = len(set(zip(ids, (row.fields.get("carrier") for row in rows), strict=True))) == len(ids)
        kinds = Counter(ru_id for ru_id, _ in set(zip(ids, parts, strict=True)))
        if max(kinds.values()) > 1 and (key == "carrier" or not apart):
            split = [
                f"{ru_id}/{part}" if kinds[ru_id] > 1 else ru_id
                for ru_id, part in zip(ids, parts, strict=True)
            ]
            example = next(new for new, old in zip(split, ids, strict=True) if new != old)
            table.notes.append(f"rows with one id are read as {kind}, and named as in {quoted(example)}")
            ids = split
    lines: dict[str, int] = {}
    for row, ru_id in zip(rows, ids, strict=True):
        if lines.setdefault(ru_id, row.line) != row.line:
            raise InputError(
                f"lines {lines[ru_id]} and {row.line} have the same id, {quoted(ru_id)}; "
                "give each RU its own, or name the columns that do with --csv id=COLUMN+COLUMN"
            )
        row.fields["id"] = ru_id
    return columns


def _ru(row: Row, ids: set[str]) -> Ru:
    fields = row.fields
    if tilts := [fields.pop(key) for key in _TILTS if key in fields]:
        fields["tilt_deg"] = round(sum(tilts), 9)
    if re.match(INDOOR_STYLE, fields.pop("style", "")):
        fields.setdefault("indoor", True)
    for key in {"indoor", "always_on"} & set(fields):
        word = fold(str(fields[key]))
        fields[key] = {"x": True, "indoor": True, "outdoor": False}.get(word, fields[key])
    if covers := fields.get("covered_by"):
        # An id may itself hold a space or a comma.
        splits = ([name.strip() for name in re.split(marks, covers)] for marks in (r"\n", "[;|]", "[;|,]"))
        fields["covered_by"] = next(filter(ids.issuperset, splits), re.split(r"[;|, ]+", covers))
    try:
        return Ru.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"line {row.line}: {from_validation(error, Ru)}") from None


def _check_not_degrees(rus: list[Ru]) -> None:
    xs, ys = [ru.x_m or 0 for ru in rus], [ru.y_m or 0 for ru in rus]
    one_mast = all(ru.azimuth_deg is not None for ru in rus) and len({ru.azimuth_deg for ru in rus}) == len(
        rus
    )
    if 0 < max(max(xs) - min(xs), max(ys) - min(ys)) < 5 and not one_mast:
        raise InputError(
            "x and y put every RU within 5 m; if they are degrees, name the columns lon and lat, "
            "and if kilometres, x_km and y_km"
        )
