"""Records the reply examples of the docs page. Run it after a change to a reply, and then generate.py."""

import json
import tempfile
from pathlib import Path
from typing import Any

import httpx
from fastapi.testclient import TestClient

from cran_xapp.api.a1.sqlite_store import SqliteStore
from cran_xapp.api.app import create_gateway
from cran_xapp.api.openapi import REPLY_EXAMPLES
from cran_xapp.api.options import Options
from cran_xapp.api.service import Service
from cran_xapp.ran.site_file import reference_site

# A long list is cut to this many items.
SHOWN = {"front": 2, "policies": 3}


def first(examples: dict[str, Any]) -> Any:
    return next(iter(examples.values()))["value"]


def send_examples(client: httpx.Client) -> dict[str, httpx.Response]:
    """Each call's reply to its first example, by operation id. A policy is put first and deleted last."""
    paths, replies = client.get("/openapi.json").json()["paths"], {}
    for method in ("post", "put", "get", "delete"):
        for path, call in ((path, calls[method]) for path, calls in paths.items() if method in calls):
            ids = {
                each["name"]: first(each["examples"])
                for each in call.get("parameters", ())
                if "examples" in each
            }
            body = call.get("requestBody") and first(
                call["requestBody"]["content"]["application/json"]["examples"]
            )
            replies[call["operationId"]] = client.request(
                method, path.format(**ids), json=body
            ).raise_for_status()
    return replies


def shortened(reply: httpx.Response) -> Any:
    if reply.headers["content-type"] != "application/json":
        return "\n".join([line for line in reply.text.splitlines() if "cran_xapp_a1_policies" in line])
    body = reply.json(parse_float=lambda text: float(f"{float(text):.4g}"))
    if isinstance(body, dict):
        body |= {key: body[key][:most] for key, most in SHOWN.items() if key in body}
    return body


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Options(sites=[reference_site()]), SqliteStore(Path(folder, "policies.sqlite")))
        with TestClient(create_gateway(service), "http://localhost") as client:
            client.portal.call(service.warm.wait)
            examples = {name: shortened(each) for name, each in send_examples(client).items() if each.content}
    lines = (f"{json.dumps(name)}: {json.dumps(body)}" for name, body in examples.items())
    REPLY_EXAMPLES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
