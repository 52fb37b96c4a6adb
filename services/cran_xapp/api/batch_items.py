"""Cuts a long batch into its items. Parsed in one call, it would hold the interpreter for seconds."""

import json
import re
from collections.abc import Iterator

from cran_xapp.errors import InputError

_SPACE = r"[ \t\r\n]*+"
_OPENING = re.compile(_SPACE.join(("", r"\{", '"requests"', ":", r"\[", "")))
_COMMA = re.compile(f"{_SPACE},{_SPACE}")
_CLOSING = re.compile(_SPACE.join(("", r"\]", r"\}", r"\Z")))
# Only an item's end is wanted. Each call into Python lets another thread run.
_SKIPPER = json.JSONDecoder(parse_int=lambda _: None, parse_float=lambda _: None, object_hook=lambda _: None)
_MEND = 'send {"requests": [REQUEST, ...]} with no other field'


def items_of(body: bytes) -> Iterator[bytes]:
    try:
        text = body.decode("utf-8-sig")
        gap = _OPENING.match(text)
        if gap and _CLOSING.match(text, gap.end()):
            return
        while gap:
            _, end = _SKIPPER.raw_decode(text, gap.end())
            yield text[gap.end() : end].encode()
            if _CLOSING.match(text, end):
                return
            gap = _COMMA.match(text, end)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON in UTF-8 ({error}); {_MEND}") from None
    raise InputError(f"not one list in one JSON object; {_MEND}", "requests")
