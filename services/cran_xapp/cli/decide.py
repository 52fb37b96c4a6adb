"""`cran-xapp decide`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cran_xapp.cli.serve import ModelsOption, NoGuardOption, SitesOption
from cran_xapp.errors import InputError


def decide(
    file: Annotated[
        str, typer.Argument(help="A request as for POST /decide, or - for standard input.")
    ] = "-",
    site: SitesOption = None,
    models: ModelsOption = None,
    no_guard: NoGuardOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the JSON on one line.")] = False,
) -> None:
    """Make one decision with no server, and print the reply as JSON."""
    from pydantic_core import to_json

    from cran_xapp.control.messages import DecideRequest, parse, request_limit_bytes
    from cran_xapp.ran.site_file import load_site

    sites = [load_site(path) for path in site] if site else [load_site(None)]
    limit_bytes = request_limit_bytes(sites)
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            if stream.isatty():
                raise InputError("name a file with the request, or pipe one in")
            body = stream.read(limit_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read the request {file}: {error.strerror}") from None
    if len(body) > limit_bytes:
        raise InputError(f"the request is over the limit of {limit_bytes:,} bytes; give one snapshot")
    request = parse(DecideRequest, body)

    from cran_xapp.control.catalog import Catalog

    catalog = Catalog(sites, models, guard=not no_guard)
    typer.echo(to_json(catalog.controller(request.site).decide(request), indent=None if as_json else 2))
