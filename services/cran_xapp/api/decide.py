"""`POST /decide` and `POST /decide/batch`."""

from codecs import BOM_UTF8
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator, Field, WithJsonSchema
from pydantic_core import to_json
from typing_extensions import TypedDict

from cran_xapp.api.operation import Operation, is_small_decision
from cran_xapp.api.problems import Problem, problem
from cran_xapp.api.service import Service
from cran_xapp.control.messages import (
    FIRST_FIT,
    MAX_REQUEST_BYTES,
    DecideReply,
    DecideRequest,
    Message,
    has_many_keys,
    parse,
    request_limit_bytes,
)
from cran_xapp.errors import InputError

MAX_BATCH_ITEMS = 4096
MAX_BATCH_BYTES = 8 << 20

_SNAPSHOT = {
    "ru_load": [0.21, 0.08, 0.33, 0.30, 0.12, 0.15, 0.11, 0.27, 0.19, 0.14],
    "fh_load": [0.02, 0.01, 0.03, 0.03, 0.01, 0.02, 0.01, 0.02, 0.02, 0.02],
    "connected": 180,
}
_NIGHT = {
    "ru_load": {f"ru-{ru}": 0.04 for ru in range(10) if ru not in (1, 5)},
    "connected": 35.5,
    "current": {"split": "7.2", "tdd_dl": 0.8, "mec_fraction": 0.8, "asleep": ["ru-1", "ru-5"]},
    "now": "2026-03-01T03:00:02Z",
    "measured_at": "2026-03-01T03:00:00Z",
}

DECIDE = Operation(
    path="/decide",
    summary="Decide for one site",
    description="Takes one snapshot of telemetry, and returns the configuration for the coming epoch.",
    request=DecideRequest,
    reply=DecideReply,
    run=Service.decide,
    is_small=is_small_decision,
    examples={
        "snapshot": _SNAPSHOT,
        "two RUs asleep at night": _NIGHT,
        "explained, with weights": {**_SNAPSHOT, "weights": {"energy": 3, "latency": 1}, "explain": True},
    },
)

# An item that is no valid request passes as it is, and gets an error of its own.
_Faulty = Annotated[Any, WithJsonSchema({"description": "Anything else gets an error in its place."})]
# Any call into Python lets another thread have the interpreter, which a long validation would keep.
_PAUSE = AfterValidator(lambda item: item)


class Batch(Message):
    """Requests as for `POST /decide`, for any mix of sites and policies."""

    requests: list[Annotated[DecideRequest | _Faulty, FIRST_FIT, _PAUSE]] = Field(max_length=MAX_BATCH_ITEMS)


class Failure(TypedDict):
    error: Problem


class BatchReply(TypedDict):
    """One result for each request, in order."""

    results: list[DecideReply | Failure]


class _LongBatch(msgspec.Struct, forbid_unknown_fields=True):
    requests: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=MAX_BATCH_ITEMS)]


def _read_batch(shape: type[Batch], body: bytes) -> Batch:
    """Only cuts a long batch into items. Parsed in one call, it would hold the interpreter for seconds."""
    if len(body) <= MAX_REQUEST_BYTES and not has_many_keys(body):
        return parse(shape, body)
    body = body.removeprefix(BOM_UTF8)
    # Python's clients write these two, which msgspec refuses, and they must spoil only their own item.
    masked = body.replace(b"NaN", b"999").replace(b"Infinity", b"99999999")
    try:
        found = msgspec.json.decode(masked, type=_LongBatch).requests
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        mend = f'send {{"requests": [REQUEST, ...]}} with at most {MAX_BATCH_ITEMS} items and no other field'
        raise InputError(f"not a batch in valid JSON ({error!s:.100}); {mend}") from None
    items: list[Any] = []
    end = masked.index(b"[")
    for item in found:
        start = masked.index(item, end)
        items.append(body[start : (end := start + len(item))])
    return shape.model_construct(requests=items)


def _decide_batch(service: Service, batch: Batch) -> BatchReply:
    limit_bytes = request_limit_bytes(service.options.sites)
    items = [
        each if type(each) is DecideRequest else _parse_alone(each, limit_bytes) for each in batch.requests
    ]
    decided = iter(service.decide_many([each for each in items if not isinstance(each, InputError)]))
    outcomes = (each if isinstance(each, InputError) else next(decided) for each in items)
    return {"results": [{"error": problem(one)} if isinstance(one, InputError) else one for one in outcomes]}


def _parse_alone(item: object, limit_bytes: int) -> DecideRequest | InputError:
    body = item if isinstance(item, bytes) else to_json(item)
    if len(body) > limit_bytes:
        return InputError(f"the request is over the limit of {limit_bytes:,} bytes; give one snapshot")
    try:
        return parse(DecideRequest, body)
    except InputError as error:
        return error.with_traceback(None)


BATCH = Operation(
    path="/decide/batch",
    summary="Decide for many sites or snapshots",
    description="Gives each request the reply of `POST /decide`, or an `error`. One fault spoils no other.",
    request=Batch,
    reply=BatchReply,
    run=_decide_batch,
    read=_read_batch,
    max_body_bytes=MAX_BATCH_BYTES,
    examples={"two snapshots": {"requests": [_SNAPSHOT, {**_NIGHT, "policy": "threshold"}]}},
)
