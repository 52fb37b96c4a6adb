"""The seven calls of A1-P v2."""

from codecs import BOM_UTF8
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.openapi.models import Example
from pydantic_core import from_json, to_json
from typing_extensions import TypedDict

from cran_xapp.api.a1.book import Edition, Entry
from cran_xapp.api.a1.status import find_obstacle
from cran_xapp.api.hang_up import until_hang_up
from cran_xapp.api.logs import log
from cran_xapp.api.openapi import problems
from cran_xapp.api.problems import RefusalError
from cran_xapp.api.service import Service, WarmService
from cran_xapp.control.messages import parse
from cran_xapp.errors import InputError, NotFoundError, quoted, suggest
from cran_xapp.oran.a1_types import (
    DRAFT_07,
    ENERGY_SAVING,
    POLICY_TYPES,
    SLA_TARGET,
    A1Policy,
    Status,
    schema_of,
)

PREFIX = "/A1-P/v2/policytypes"
MAX_ID_CHARS = 256
MAX_POLICY_BYTES = 256 << 10
_POLICY = PREFIX + "/{policyTypeId}/policies/{policyId}"
_CELL = {"plmnId": {"mcc": "001", "mnc": "01"}, "cId": {"ncI": 2}}
_EXAMPLES = {
    f"{ENERGY_SAVING}: keep ru-1 awake": {
        "scope": {"cellId": _CELL},
        "esResources": [{"operationalCells": [_CELL], "operationalPreference": "FORBID"}],
    },
    f"{SLA_TARGET}: a tighter latency": {
        "scope": {"site": "reference"},
        "slaObjectives": {"p95LatencyMs": 25},
    },
}
_BODY = {"schema": {"anyOf": [schema_of(shape) for shape in POLICY_TYPES.values()]}}
_A_POLICY: dict[str, Any] = {"description": "The policy.", "content": {"application/json": _BODY}}

_TYPE_EXAMPLES = {name: Example(value=name) for name in POLICY_TYPES}
_TYPE: dict[str, Any] = {"enum": [*POLICY_TYPES]}
TypeId = Annotated[str, Path(alias="policyTypeId", json_schema_extra=_TYPE, openapi_examples=_TYPE_EXAMPLES)]
PolicyId = Annotated[str, Path(alias="policyId", openapi_examples={"concert": {"value": "concert"}})]
router = APIRouter(tags=["A1 policies"], responses=problems(404))


class PolicyType(TypedDict):
    policySchema: dict[str, Any]
    statusSchema: dict[str, Any]


@router.get(PREFIX)
async def list_policy_types() -> list[str]:
    return list(POLICY_TYPES)


@router.get(PREFIX + "/{policyTypeId}")
async def read_policy_type(type_id: TypeId) -> PolicyType:
    """Both schemas are self-contained draft-07."""
    return {
        "policySchema": {"$schema": DRAFT_07, **schema_of(_shape(type_id))},
        "statusSchema": {"$schema": DRAFT_07, **schema_of(Status)},
    }


@router.get(PREFIX + "/{policyTypeId}/policies")
async def list_policy_ids(type_id: TypeId, service: WarmService) -> list[str]:
    snapshot = await _latest(service, type_id)
    return [policy_id for its_type, policy_id in snapshot.entries if its_type == type_id]


@router.put(
    _POLICY,
    responses={200: _A_POLICY, 201: _A_POLICY, **problems(400, 507)},
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {
                    **_BODY,
                    "examples": {name: {"value": value} for name, value in _EXAMPLES.items()},
                }
            },
        }
    },
)
async def put_policy(
    type_id: TypeId,
    policy_id: PolicyId,
    request: Request,
    service: WarmService,
    _: Annotated[str, Query(alias="notificationDestination", description="Accepted, never called.")] = "",
) -> Response:
    """201 for a new policy, 200 for an update. Either means that it is stored."""
    shape, body = _shape(type_id), await request.body()
    if len(policy_id) > MAX_ID_CHARS or not policy_id.isprintable():
        raise RefusalError(400, f"policyId: use up to {MAX_ID_CHARS} printable characters", field="policyId")
    if len(body) > MAX_POLICY_BYTES:
        raise RefusalError(413, f"the policy is over the limit of {MAX_POLICY_BYTES:,} bytes; split it")
    text = await service.store_lane.run(lambda: _validated(shape, body))
    existed = await service.store_lane.run(lambda: service.book.change(type_id, policy_id, text))
    log("a1_put", "Stored an A1 policy", policy_type=type_id, policy_id=policy_id, new=not existed)
    location = _POLICY.format(policyTypeId=type_id, policyId=quote(policy_id, safe=""))
    status, headers = (200, None) if existed else (201, {"Location": location})
    return Response(text, status, headers, "application/json")


@router.get(_POLICY, responses={200: _A_POLICY})
async def read_policy(type_id: TypeId, policy_id: PolicyId, service: WarmService) -> Response:
    entry = _entry(await _latest(service, type_id), type_id, policy_id)
    return Response(entry.text, media_type="application/json")


@router.delete(_POLICY, status_code=204)
async def delete_policy(type_id: TypeId, policy_id: PolicyId, service: WarmService) -> None:
    # Whatever its type: a stored policy of one that this release lacks keeps every cell awake.
    if not await service.store_lane.run(lambda: service.book.change(type_id, policy_id, "")):
        _shape(type_id)
        raise _missing(type_id, policy_id)
    log("a1_delete", "Deleted an A1 policy", policy_type=type_id, policy_id=policy_id)


@router.get(_POLICY + "/status")
async def read_policy_status(
    type_id: TypeId, policy_id: PolicyId, request: Request, response: Response, service: WarmService
) -> Status:
    """With `NOT_ENFORCED`, the header `Enforce-Detail` says why in words."""
    snapshot = await _latest(service, type_id)
    effect = _entry(snapshot, type_id, policy_id).effect
    with until_hang_up(request):
        obstacle = await service.single_lane.run(
            lambda: find_obstacle(effect, service.catalog, snapshot.intents)
        )
    if obstacle is None:
        return {"enforceStatus": "ENFORCED"}
    response.headers["Enforce-Detail"] = obstacle.detail
    return {"enforceStatus": "NOT_ENFORCED", "enforceReason": obstacle.reason}


def _shape(type_id: str) -> type[A1Policy]:
    if type_id not in POLICY_TYPES:
        detail = f"there is no policy type {quoted(type_id)}; {suggest(type_id, POLICY_TYPES)}"
        raise NotFoundError(detail, "policyTypeId")
    return POLICY_TYPES[type_id]


def _validated(shape: type[A1Policy], body: bytes) -> str:
    try:
        parse(shape, body)
    except InputError as error:
        raise RefusalError(400, str(error), field=error.field) from None
    return to_json(from_json(body.removeprefix(BOM_UTF8))).decode()


async def _latest(service: Service, type_id: str) -> Edition:
    _shape(type_id)
    return await service.store_lane.run(service.book.latest)


def _entry(snapshot: Edition, type_id: str, policy_id: str) -> Entry:
    if (type_id, policy_id) not in snapshot.entries:
        raise _missing(type_id, policy_id)
    return snapshot.entries[type_id, policy_id]


def _missing(type_id: str, policy_id: str) -> NotFoundError:
    detail = f"there is no policy {quoted(policy_id)}; GET {PREFIX}/{type_id}/policies lists them"
    return NotFoundError(detail, "policyId")
