"""The errors that users see: one line that names the field and the mend."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, get_args

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError
    from pydantic_core import ErrorDetails

# pydantic puts the branch of a union that it tried into an error's path.
_UNION_BRANCH = re.compile(r"(list|dict|nullable|literal|function-\w+)\[.*|(constrained-)?(float|int|str)")


class CranError(Exception):
    """Anything that a user can mend."""

    exit_status = 2


class InputError(CranError):
    """A request, file or option is wrong."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = field


class NotFoundError(InputError):
    """A request names a site or policy that the service does not have."""


def quoted(value: object) -> str:
    """A user's value, short and on one line."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def suggest(name: str, known: Iterable[str]) -> str:
    """The mend for a name that is not among `known`."""
    by_folded = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(name[:100].casefold(), by_folded, n=1, cutoff=0.7)
    choices = f"use one of {listed(by_folded.values(), 20)}"
    return f"did you mean {by_folded[close[0]]}? Otherwise {choices}" if close else choices


def from_validation(error: ValidationError, model: type[BaseModel]) -> InputError:
    """The most telling of pydantic's complaints about a `model`."""
    problems = error.errors(include_url=False)
    # A misspelt key explains a missing one, and the deepest branch of a union is the one that was meant.
    unknown = [each for each in problems if each["type"] == "extra_forbidden"]
    same_field = [each for each in problems if each["loc"][:1] == problems[0]["loc"][:1]]
    problem = max(unknown or same_field, key=lambda p: (len(_path(p)), not p["type"].endswith("_type")))
    path = _path(problem)
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{quoted(part)[1:-1]}" for part in path)
    return InputError(_mend(problem, path, model), field.lstrip(".") or None)


def _path(problem: ErrorDetails) -> list[int | str]:
    return [part for part in problem["loc"] if isinstance(part, int) or not _UNION_BRANCH.fullmatch(part)]


def _mend(problem: ErrorDetails, path: list[int | str], model: type[BaseModel]) -> str:
    value, context = problem["input"], problem.get("ctx", {})
    match problem["type"]:
        case "extra_forbidden":
            known = _keys_at(model, path[:-1])
            return f"unknown field; {suggest(str(problem['loc'][-1]), known) if known else 'remove it'}"
        case "missing":
            return "missing; add it"
        case "json_invalid":
            return f"not valid JSON ({context['error']}); send one JSON object in UTF-8"
        case "finite_number":
            return "not a finite number; send a real value, or null for a counter that was not measured"
        case "less_than_equal" if context["le"] == 1:
            return f"{quoted(value)} is above 1; give a fraction from 0 to 1 (divide a percentage by 100)"
        case "less_than_equal" if context["le"] < 1:
            return f"{quoted(value)} is above {context['le']}; give a smaller fraction, and no percentage"
        case "timezone_aware" | "datetime_type" | "datetime_parsing" | "datetime_from_date_parsing":
            return f"should be a datetime with a timezone, as in 2026-03-01T03:00:00Z, not {quoted(value)}"
        case "value_error":
            return str(context["error"])
        case "model_type":
            return f"should be an object with named fields, not {quoted(value)}"
        case "too_long" | "too_short":
            return problem["msg"].replace(" after validation", "").lower()
    return f"{problem['msg'].removeprefix('Input ')}, not {quoted(value)}"


def _keys_at(annotation: Any, path: list[int | str]) -> list[str]:
    fields = getattr(annotation, "model_fields", None)
    if fields is None:
        return [key for inner in get_args(annotation) for key in _keys_at(inner, path)]
    names = [part for part in path if isinstance(part, str)]
    if not names:
        return list(fields)
    return _keys_at(fields[names[0]].annotation, [*names[1:]]) if names[0] in fields else []
