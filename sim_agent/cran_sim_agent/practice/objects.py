"""Each cell's two managed objects, which take only the merge patches that TS 28.541 allows."""

from dataclasses import dataclass
from typing import Any

from cran_xapp.oran.o1 import object_names
from cran_xapp.ran.site import Site

CES, CELL = "CESManagementFunction", "NRCellDU"
# For each class: the attribute that may be written, its value for off, and its value for on.
_WRITABLE = {
    CES: ("energySavingControl", "TO_BE_ENERGY_SAVING", "TO_BE_NOT_ENERGY_SAVING"),
    CELL: ("administrativeState", "LOCKED", "UNLOCKED"),
}


@dataclass
class ManagedObject:
    kind: str
    id: str
    ru: int
    is_off: bool = False
    writes: int = 0

    @property
    def etag(self) -> str:
        return f'"{self.writes}"'

    def resource(self) -> dict[str, Any]:
        attribute, off, on = _WRITABLE[self.kind]
        if self.kind == CES:
            shown = {"energySavingState": "IS_ENERGY_SAVING" if self.is_off else "IS_NOT_ENERGY_SAVING"}
        else:
            shown = {"operationalState": "ENABLED"}
        attributes = {attribute: off if self.is_off else on} | shown
        return {"id": self.id, "objectClass": self.kind, "attributes": attributes}

    def wanted_off(self, patch: object) -> bool:
        """Raises ValueError, with the cause, for any other patch."""
        attribute, off, on = _WRITABLE[self.kind]
        if not isinstance(patch, dict) or patch.get("id") != self.id:
            raise ValueError(f"the body needs the object's id, {self.id}")
        if patch.keys() != {"id", "attributes"} or patch["attributes"] not in (
            {attribute: off},
            {attribute: on},
        ):
            raise ValueError(f"only attributes.{attribute} may be set, to {off} or {on}")
        return bool(patch["attributes"][attribute] == off)


def managed_objects(site: Site) -> dict[str, ManagedObject]:
    """By path: under the RU's id and, if it has one, under its distinguished name too."""
    found = {}
    for at, ru in enumerate(site.rus):
        found[f"NRCellCU={ru.id}/{CES}=1"] = ManagedObject(CES, "1", at)
        found[f"{CELL}={ru.id}"] = ManagedObject(CELL, ru.id, at)
        for kind, names in ((CES, object_names(ru, "ces")), (CELL, object_names(ru, "lock"))):
            if names:
                found.setdefault("/".join(map("=".join, names)), ManagedObject(kind, names[-1][1], at))
    return found
