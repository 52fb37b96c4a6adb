"""The OpenAPI file. Bodies are parsed outside FastAPI, so their schemas and the errors are added here."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from cran_xapp.api.access import is_open
from cran_xapp.api.operation import Operation
from cran_xapp.api.problems import MEDIA_TYPE, Problem, RefusalError, problem

# By operation id. openapi/record_replies.py writes it.
REPLY_EXAMPLES = Path(__file__).with_name("reply_examples.json")
_REFERENCE = "#/components/schemas/{model}"
_MEANINGS = {
    400: "The request or policy is not valid.",
    401: "The service has a token, and the request lacks it.",
    403: "The request comes from another site's web page, or names an unknown host.",
    404: "There is no such site, policy or policy type.",
    408: "The request did not arrive in time.",
    413: "The body is over its limit.",
    415: "The body is compressed.",
    422: "The body is not valid; `detail` names the field and the mend.",
    431: "The headers are over their limit.",
    503: "Warming up, too busy, or the policy store is away. Try again.",
    507: "The policy store is full.",
}
_TIMING = {"description": "The server's own time, as `decide;dur=MS`.", "schema": {"type": "string"}}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return {str(status): _problem(status) for status in statuses}


def _problem(status: int) -> dict[str, Any]:
    schema, meaning = {"$ref": _REFERENCE.format(model="Problem")}, _MEANINGS[status]
    body = {"schema": schema, "example": problem(RefusalError(status, meaning))}
    return {"description": meaning, "content": {MEDIA_TYPE: body}}


def describe(app: FastAPI, operations: Sequence[Operation[Any]]) -> dict[str, Any]:
    document = FastAPI.openapi(app)
    if "security" in document:  # FastAPI keeps the document, and it has been completed already
        return document
    components = document["components"]
    shapes: list[Any] = [Problem, *(operation.request for operation in operations)]
    references, definitions = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in shapes], ref_template=_REFERENCE
    )
    schemas = definitions["$defs"] | components["schemas"]
    components["schemas"] = {name: schemas[name] for name in sorted(schemas) if "ValidationError" not in name}
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}, {}]
    replies = json.loads(REPLY_EXAMPLES.read_bytes())
    for path, calls in document["paths"].items():
        for call in calls.values():
            for status, response in call["responses"].items():
                if status in ("200", "201") and call["operationId"] in replies:
                    (content,) = response["content"].values()
                    content["example"] = replies[call["operationId"]]
            call["responses"].pop("422", None)
            call["responses"] |= problems(400, 408, 413, 415, 431, 503)
            if is_open(path):
                call["security"] = []
            else:
                call["responses"] |= problems(401, 403)
    for operation in operations:
        call = document["paths"][operation.path]["post"]
        examples = {name: {"value": value} for name, value in operation.examples.items()}
        body = {"schema": references[operation.request, "validation"], "examples": examples}
        call["requestBody"] = {"required": True, "content": {"application/json": body}}
        call["responses"] |= problems(404, 422)
        call["responses"]["200"]["headers"] = {"Server-Timing": _TIMING}
    return document
