"""`POST /pareto`."""

from cran_xapp.api.decide import DECIDE
from cran_xapp.api.operation import Operation
from cran_xapp.api.service import Service
from cran_xapp.control.pareto import ParetoReply, ParetoRequest, pareto_front


def _front(service: Service, request: ParetoRequest) -> ParetoReply:
    controller = service.catalog.controller(request.site)
    return pareto_front(controller, request, service.intent(controller.site.name))


PARETO = Operation(
    path="/pareto",
    summary="List the trade-offs for one snapshot",
    description="Returns the non-dominated configurations, each with its predicted KPIs.",
    request=ParetoRequest,
    reply=ParetoReply,
    run=_front,
    examples={"snapshot": DECIDE.examples["snapshot"]},
)
