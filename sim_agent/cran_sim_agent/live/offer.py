"""Compares what the agent is to play with what the xApp offers."""

from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from cran_xapp.control.controller import BUILT_IN
from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.field.peer import RefusedError
from cran_xapp.field.xapp_client import XappClient
from cran_xapp.ran.site import Name, Site


class _Offer(BaseModel):
    name: Name
    rus: list[Name]
    policies: list[Name]


class _Offers(BaseModel):
    sites: list[_Offer]


def policies_to_play(client: XappClient, site: Site, wanted: Sequence[str]) -> Sequence[str]:
    """`wanted`, or else all that the xApp offers for the site."""
    try:
        offers = {each.name: each for each in _Offers.model_validate(client.get("/sites")).sites}
    except (RefusedError, ValidationError):
        # A gateway may pass on `/decide` alone. If the token or address is wrong, that route says so too.
        _try(client, site, "baseline")
        return wanted or BUILT_IN
    if site.name not in offers:
        raise InputError(
            f"{client.url} has no site {quoted(site.name)}, only {listed(offers)}; "
            "give the agent and the xApp the same site file",
            "--site",
        )
    if tuple(offers[site.name].rus) != site.ru_ids:
        raise InputError(
            f"{client.url} has other RUs in {quoted(site.name)}, or another order; "
            "give the agent and the xApp the same site file",
            "--site",
        )
    for policy in wanted:
        if policy not in offers[site.name].policies:
            _try(client, site, policy)
    return wanted or offers[site.name].policies


def _try(client: XappClient, site: Site, policy: str) -> None:
    """The xApp knows best why it refuses, as with a model that was trained for another site."""
    client.decide({"site": site.name, "policy": policy, "ru_load": [0.0] * len(site.rus), "connected": 0})
