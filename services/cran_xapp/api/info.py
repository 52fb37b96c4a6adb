"""The routes that describe the service: policies, sites, docs, health and metrics."""

from typing import Any, NotRequired

from fastapi import APIRouter, Response
from fastapi.openapi.docs import get_swagger_ui_html
from typing_extensions import TypedDict

from cran_xapp.api import metrics
from cran_xapp.api.access import ALIVE_PATH, ASSETS_PATH, DOCS_PATH, READY_PATH
from cran_xapp.api.service import AnyService, WarmService
from cran_xapp.control.controller import BUILT_IN
from cran_xapp.control.messages import Configuration
from cran_xapp.control.reply import named
from cran_xapp.ran.settings import Limits, Sla, Weights

router = APIRouter(tags=["Service"])


class ModelInfo(TypedDict):
    shipped: bool
    fingerprint: str | None
    training: dict[str, Any]
    sites: list[str]


class PolicyInfo(TypedDict):
    name: str
    kind: str
    sites: list[str]
    files: NotRequired[list[ModelInfo]]


class Refused(TypedDict):
    name: str
    shipped: bool
    reason: str


class Policies(TypedDict):
    default: str
    guard: bool
    policies: list[PolicyInfo]
    refused: list[Refused]


class SiteInfo(TypedDict):
    """`rus` is the order of a request's lists."""

    name: str
    rus: list[str]
    may_sleep: list[str]
    epoch_s: float
    baseline: Configuration
    limits: Limits
    sla: Sla
    weights: Weights
    policies: list[str]
    notes: list[str]


class Sites(TypedDict):
    sites: list[SiteInfo]


class Health(TypedDict):
    status: str


@router.get("/policies")
async def list_policies(service: WarmService) -> Policies:
    """The names that a request's `policy` may take, the sites that offer each, and refused models."""
    policies: dict[str, PolicyInfo] = {}
    for site, controller in service.catalog.controllers.items():
        for name in controller.policies:
            kind = "built-in" if name in BUILT_IN else "model"
            policies.setdefault(name, {"name": name, "kind": kind, "sites": []})["sites"].append(site)
    refused: list[Refused] = []
    for model in service.catalog.models:
        if model.fault:
            why = model.refusal(service.options.sites[0])
            refused.append({"name": model.name, "shipped": model.shipped, "reason": why})
        else:
            file = ModelInfo(
                shipped=model.shipped,
                fingerprint=model.fingerprint,
                training=model.training,
                sites=[*model.policies],
            )
            policies[model.name].setdefault("files", []).append(file)
    listing = list(policies.values())
    return {"default": "pchac", "guard": service.options.guard, "policies": listing, "refused": refused}


@router.get("/sites")
async def list_sites(service: WarmService) -> Sites:
    """The sites as their files state them, before any A1 policy."""
    sites: list[SiteInfo] = []
    for controller in service.catalog.controllers.values():
        site = controller.site
        sites.append(
            {
                "name": site.name,
                "rus": list(site.ru_ids),
                "may_sleep": site.names(site.sleep_rule.candidates),
                "epoch_s": site.epoch_s,
                "baseline": named(site, site.baseline_config),
                "limits": site.limits,
                "sla": site.sla,
                "weights": site.weights,
                "policies": list(controller.policies),
                "notes": [*site.notes, *site.sleep_rule.describe()],
            }
        )
    return {"sites": sites}


@router.get(DOCS_PATH, include_in_schema=False)
async def docs_page() -> Response:
    """Its addresses are relative, so that it also works behind a proxy's path prefix."""
    return get_swagger_ui_html(
        title="cran-xapp",
        openapi_url="./openapi.json",
        swagger_js_url=f".{ASSETS_PATH}/swagger-ui-bundle.js",
        swagger_css_url=f".{ASSETS_PATH}/swagger-ui.css",
        swagger_favicon_url=f".{ASSETS_PATH}/favicon.png",
        # The validator's badge is an image from another host.
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get(ALIVE_PATH)
async def alive() -> Health:
    """Answers as soon as the process listens."""
    return {"status": "alive"}


@router.get(READY_PATH)
async def ready(service: AnyService) -> Health:
    """503 until every worker has compiled the kernel and run each policy once."""
    if not service.is_ready():
        raise service.not_ready()
    return {"status": "ready"}


class _Exposition(Response):
    media_type = "text/plain"


@router.get("/metrics", response_class=_Exposition)
@router.get("/ric/v1/metrics", response_class=_Exposition, name="ric_metrics")
def read_metrics(service: AnyService) -> Response:
    """Prometheus's text format, with the totals of all workers."""
    return Response(service.metrics.render(), media_type=metrics.MEDIA_TYPE)
