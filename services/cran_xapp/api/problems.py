"""Errors as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import NotRequired

from pydantic_core import to_json
from starlette.responses import Response
from typing_extensions import TypedDict

from cran_xapp.errors import CranError, InputError, NotFoundError

MEDIA_TYPE = "application/problem+json"


class Problem(TypedDict):
    """`detail` says what is wrong and how to mend it."""

    title: str
    status: int
    detail: str
    field: NotRequired[str]


class RefusalError(CranError):
    """An error that only HTTP has, with its status."""

    def __init__(
        self, status: int, detail: str, headers: Mapping[str, str] | None = None, field: str | None = None
    ) -> None:
        super().__init__(detail)
        self.status, self.headers, self.field = status, headers, field


def unavailable(detail: str) -> RefusalError:
    return RefusalError(503, detail, {"Retry-After": "1"})


def problem(error: CranError) -> Problem:
    status = 404 if isinstance(error, NotFoundError) else 422
    if isinstance(error, RefusalError):
        status = error.status
    body: Problem = {"title": HTTPStatus(status).phrase, "status": status, "detail": str(error)}
    if isinstance(error, InputError | RefusalError) and error.field:
        body["field"] = error.field
    return body


def problem_response(error: Exception) -> Response:
    if not isinstance(error, CranError):
        error = RefusalError(500, "the service failed; its log has the cause")
    body = problem(error)
    headers = error.headers if isinstance(error, RefusalError) else None
    return Response(to_json(body), body["status"], headers, MEDIA_TYPE)
