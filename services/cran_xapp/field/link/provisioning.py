"""A cell's managed object on an O1 server: the provisioning service of TS 28.532, over HTTP."""

import re
from collections import Counter
from enum import Enum
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import httpx
from pydantic_core import from_json, to_json

from cran_xapp.errors import InputError, quoted
from cran_xapp.field.peer import Answer, Peer, UnavailableError, http_url
from cran_xapp.oran.o1 import StyleName, merge_patch, object_names
from cran_xapp.ran.site import Site

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_NOT_READABLE = (404, 405, 501)


class Target(NamedTuple):
    url: str
    style: StyleName
    object_id: str


class State(Enum):
    AWAKE = "awake"
    ASLEEP = "asleep"  # or locked, or ordered to sleep
    DOWN = "down"  # unlocked, but not in service
    UNTOLD = "untold"  # the server offers no reading of its energy-saving function


class Sighting(NamedTuple):
    state: State
    etag: str | None


def targets(template: str, style: StyleName, site: Site) -> dict[str, Target]:
    """By cell. One that never sleeps may lack what the template needs, and is then left out."""
    if "?" in template or "#" in template:
        raise InputError("leave out the query, as the address is written to the journal", "--o1")
    keys = _PLACEHOLDER.findall(template)
    if not keys or set(keys) - {"id", "dn", "nci", "eci"}:
        raise InputError(
            "should name the cell by {id}, {dn}, {nci} or {eci}, and have no other braces", "--o1"
        )
    base = http_url(_PLACEHOLDER.sub("0", template), "--o1")
    if base != http_url(_PLACEHOLDER.sub("1", template), "--o1").copy_with(path=base.path):
        raise InputError("only the path may name the cell, as one secret goes to one server", "--o1")
    found = {}
    for at, ru in enumerate(site.rus):
        parts = {
            "id": _segment(ru.id),
            "dn": "/".join("=".join(map(_segment, name)) for name in object_names(ru, style)),
            "nci": "" if ru.nci is None else str(ru.nci),
            "eci": "" if ru.eci is None else str(ru.eci),
        }
        if lacking := next((key for key in keys if not parts[key]), None):
            if at in site.sleep_rule.never:
                continue
            raise InputError(f"needs a {lacking} for {quoted(ru.id)}; add it in the site file", "--o1")
        url = str(http_url(template.format_map(parts), "--o1"))
        _, named, object_id = url.rpartition("/")[2].partition("=")
        found[ru.id] = Target(url, style, unquote(object_id) if named else ru.id)
    url, count = Counter(each.url for each in found.values()).most_common(1)[0] if found else ("", 0)
    if count > 1:
        raise InputError(f"{count} cells have the address {url}; give each its own dn", "--o1")
    return found


def _segment(text: str) -> str:
    return quote(text, safe="") if text.strip(".") else text.replace(".", "%2E")


class Provisioning:
    def __init__(self, peer: Peer) -> None:
        self._peer, self._lists_attributes = peer, False

    def read(self, target: Target) -> Sighting:
        is_lock = target.style == "lock"
        names = "administrativeState,operationalState" if is_lock else "energySavingControl,energySavingState"
        listed = self._lists_attributes
        answer = self._peer.call("GET", target.url, query={"attributes": names} if listed else None)
        if answer.status == httpx.codes.BAD_REQUEST and not listed:
            # Some versions of the service require the list, and simple servers do not know it.
            self._lists_attributes = True
            return self.read(target)
        if not (answer.is_success or (answer.status in _NOT_READABLE and not is_lock)):
            raise UnavailableError(self.refusal(answer))
        attributes = _attributes(_json(answer)) if answer.is_success else {}
        first, second = (str(attributes.get(name, "")).replace("_", "").lower() for name in names.split(","))
        if first in ("locked", "shuttingdown", "tobeenergysaving") or second == "isenergysaving":
            state = State.ASLEEP
        elif first == "unlocked":
            state = State.DOWN if second == "disabled" else State.AWAKE
        elif is_lock:  # a cell whose lock cannot be read might be someone else's
            raise UnavailableError(f"{self._peer.url} gives no administrativeState")
        else:
            state = State.AWAKE if first or second else State.UNTOLD
        return Sighting(state, answer.headers.get("etag"))

    def order(self, target: Target, to_sleep: bool, etag: str | None) -> Answer:
        """With an `etag`, the server refuses if the object has changed since."""
        headers = {"content-type": "application/merge-patch+json"} | ({"if-match": etag} if etag else {})
        body = to_json(merge_patch(target.object_id, target.style, to_sleep))
        return self._peer.call("PATCH", target.url, body, headers=headers)

    def refusal(self, answer: Answer) -> str:
        try:
            cause = f": {self._peer.harmless(_json(answer)['error']['errorInfo'])}"
        except (LookupError, TypeError):
            cause = ""
        mend = "; check --o1-secret-file and --o1-user" if answer.status in (401, 403) else ""
        return f"{self._peer.url} answered {answer.status}{cause}{mend}"


def _json(answer: Answer) -> Any:
    try:
        return from_json(answer.content)
    except ValueError:
        return None


def _attributes(resource: Any) -> dict[str, Any]:
    """A server may wrap the object in a list, and that under the name of its class."""
    while isinstance(resource, dict | list):
        if isinstance(resource, dict) and isinstance(attributes := resource.get("attributes"), dict):
            return attributes
        if len(resource) != 1:
            break
        (resource,) = resource.values() if isinstance(resource, dict) else resource
    return {}
