"""A site file's bytes as nested lists, mappings and text.

It builds on libyaml's events, as a parser in Python is slow on a city's file. Scalars stay text,
so `mnc: 01` and `id: 007` keep their zeros, and a key with no value is left out.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import yaml

from cran_xapp.errors import InputError, quoted

MAX_DEPTH = 16
# libyaml wants a space in `{key:}`, which YAML 1.2 does not.
_BARE_COLON = re.compile(rb"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|:(?=[,}])""")


def parse_site(content: bytes) -> dict[str, Any]:
    try:
        events = yaml.parse(_BARE_COLON.sub(lambda found: found[1] or b": ", content), yaml.CBaseLoader)
        documents = [
            _value(next(events), events, {}, 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        problem = " ".join(str(error.problem).split())[:200]
        if any(blank in content for blank in (b"\t", "\N{NO-BREAK SPACE}".encode())):
            problem += "; the file has tabs or no-break spaces, so try plain spaces"
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"line {line}: not valid YAML: {problem}") from None
    except yaml.YAMLError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError("expected settings such as `name:` and `rus:`, for one site; see docs/site-file.md")
    return documents[0]


def _value(event: Any, events: Iterator[Any], anchors: dict[str, Any], depth: int) -> Any:
    """The value that `event` starts."""
    value: Any
    if isinstance(event, yaml.ScalarEvent):
        value = event.value if event.style or event.value not in ("~", "null") else ""
    elif isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise _invalid(event, f"found undefined alias {quoted(event.anchor)}")
        return anchors[event.anchor]
    elif depth == MAX_DEPTH:
        raise InputError("nested in a way that no site file is; see docs/site-file.md")
    elif isinstance(event, yaml.SequenceStartEvent):
        value = [_value(each, events, anchors, depth + 1) for each in _until_end(events)]
    else:
        value = {}
        for each in _until_end(events):
            key = _value(each, events, anchors, depth + 1)
            if not isinstance(key, str) or key in value:
                raise _invalid(
                    each, f"found duplicate key {quoted(key)}" if isinstance(key, str) else "a key is no name"
                )
            value[key] = _value(next(events), events, anchors, depth + 1)
        value = {key: inner for key, inner in value.items() if inner != ""}
    if event.anchor:
        anchors[event.anchor] = value
    return value


def _until_end(events: Iterator[Any]) -> Iterator[Any]:
    return takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), events)


def _invalid(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
