"""Numbers as spreadsheets in any country write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

from cran_xapp.errors import InputError, quoted

NOT_MEASURED = frozenset(
    {"", "-", "--", "na", "n/a", "#n/a", "nan", "nil", "null", "none", "\\n", "#div/0!", "/0", "undefined"}
)
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
# 1,234 and 1.234 are a thousand and more in one country, and little over one in another.
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}([., '\N{RIGHT SINGLE QUOTATION MARK}])\d{3}(\1\d{3})*(?!\1)([.,]\d*)?"
)


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower().replace("\N{MINUS SIGN}", "-")


def decimal_mark(texts: Iterable[str], separator: str) -> str:
    """The mark that these numbers use, or "" if they do not settle it."""
    marks = {
        found[-1]
        for text in map(_tidy, texts)
        if (found := re.findall("[.,]", text)) and found.count(found[-1]) == 1
        if not _EITHER_WAY.fullmatch(text)
    }
    return marks.pop() if len(marks) == 1 else "." if separator == "," and not marks else ""


def parse_number(text: str, mark: str | None = None) -> float:
    """NaN for a value that was not measured.

    `mark` is the file's `decimal_mark`. Leave it out for a quantity that never reaches a thousand.
    """
    tidy = _tidy(text)
    if tidy in NOT_MEASURED:
        return math.nan
    if _EITHER_WAY.fullmatch(tidy):
        if mark == "":
            raise InputError(
                f"{quoted(text)} may have decimals or thousands; add --csv decimal=. or --csv decimal=,"
            )
        if mark and mark not in tidy:
            tidy = re.sub("[.,]", "", tidy)
    elif grouped := _GROUPED.fullmatch(tidy):
        tidy = tidy.replace(grouped[1], "")
    tidy = tidy.replace(",", ".")
    if not _PLAIN.fullmatch(tidy) or not math.isfinite(number := float(tidy)):
        raise InputError(f"{quoted(text)} is not a finite number; correct it, or leave the field empty")
    return number
