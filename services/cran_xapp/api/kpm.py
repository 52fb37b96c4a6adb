"""`POST /decide/kpm`."""

from cran_xapp.api.operation import Operation, is_small_decision
from cran_xapp.api.service import Service
from cran_xapp.oran.kpm import KpmRequest, to_decide_request
from cran_xapp.oran.o1 import KpmReply, with_actuation

_PERCENT_AND_USERS = ((4, 3.5), (1, 1), (6, 5.2), (5, 4), (2, 2), (3, 2.5), (2, 1.8), (5, 4), (3, 3), (3, 2))


def _decide_kpm(service: Service, request: KpmRequest) -> KpmReply:
    site = service.catalog.controller(request.site).site
    return with_actuation(service.decide(to_decide_request(request, site)), site, request.o1_style)


KPM = Operation(
    path="/decide/kpm",
    summary="Decide from KPM records",
    description="As `POST /decide`, from decoded E2SM-KPM records. Adds O1 patches and a TDD pattern.",
    request=KpmRequest,
    reply=KpmReply,
    run=_decide_kpm,
    is_small=is_small_decision,
    examples={
        "a quiet hour": {
            "cells": [
                {"nci": nci, "measurements": {"RRU.PrbTotDl": [percent], "RRC.ConnMean": [users]}}
                for nci, (percent, users) in enumerate(_PERCENT_AND_USERS, 1)
            ]
        }
    },
)
