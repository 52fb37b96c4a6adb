"""The A1 policy types. Each model both validates a policy and yields its published schema."""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema
from typing_extensions import TypedDict

from cran_xapp.control.messages import Message
from cran_xapp.ran.settings import Positive, Share, Weights
from cran_xapp.ran.site import Name, Plmn, Tac

ENERGY_SAVING = "ORAN_EnergySaving_3.0.0"
SLA_TARGET = "CRAN_SlaTarget_1.0.0"
DRAFT_07 = "http://json-schema.org/draft-07/schema#"

# JSON Schema counts 30.0 as an integer.
_WHOLE = BeforeValidator(lambda value: int(value) if type(value) is float and value.is_integer() else value)
Percent = Annotated[int, Field(ge=0, le=100), _WHOLE]
Preference = Literal["FORBID", "AVOID"]
_SOME = Field(min_length=1, fail_fast=True)


def _any_of(*keys: str, **more: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"anyOf": [{"required": [key]} for key in keys], **more})


class Part(Message):
    """An optional key is left out, never null."""

    @model_validator(mode="after")
    def _no_nulls(self) -> Self:
        for key in self.model_fields_set:
            if getattr(self, key) is None:
                raise ValueError(f"{key} is null; give it a value or leave it out")
        return self

    def require_any(self, *keys: str) -> Self:
        if self.model_fields_set.isdisjoint(keys):
            raise ValueError(f"give at least one of {', '.join(keys)}")
        return self


class Choice(Part):
    model_config = ConfigDict(json_schema_extra={"minProperties": 1, "maxProperties": 1})

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self


class CellNumber(Choice):
    ncI: Annotated[int, Field(ge=0, le=2**36 - 1), _WHOLE] | None = None
    ecI: Annotated[int, Field(ge=0, le=2**28 - 1), _WHOLE] | None = None


class CellId(Part):
    plmnId: Plmn
    cId: CellNumber


class TrackingArea(Part):
    plmnId: Plmn
    tac: Tac


Cells = Annotated[list[CellId], _SOME]


class Scope(Choice):
    cellId: CellId | None = None
    cellIdList: Cells | None = None
    taIList: Annotated[list[TrackingArea], _SOME] | None = None


class EnergyObjectives(Choice):
    targetPeeEnergy: Annotated[int, _WHOLE] | None = None
    esPercentage: Percent | None = None


_PAIRS = {"operationalCells": "operationalPreference", "coverageCells": "coveragePreference"}
_PARTNERS = _PAIRS | {preference: cells for cells, preference in _PAIRS.items()}


class EnergyResource(Part):
    model_config = _any_of(*_PAIRS, dependencies={key: [partner] for key, partner in _PARTNERS.items()})

    operationalCells: Cells | None = None
    operationalPreference: Preference | None = None
    coverageCells: Cells | None = None
    coveragePreference: Preference | None = None
    dlPrbUsage: Percent | None = None
    ulPrbUsage: Percent | None = None

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        for key, partner in _PARTNERS.items():
            if key in self.model_fields_set and partner not in self.model_fields_set:
                raise ValueError(f"{key} needs {partner}; add it")
        return self.require_any(*_PAIRS)


class EnergySaving(Part):
    """How much energy to save, and which cells stay up meanwhile."""

    model_config = _any_of("esObjectives", "esResources")

    scope: Scope
    esObjectives: EnergyObjectives | None = None
    esResources: Annotated[list[EnergyResource], _SOME] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        return self.require_any("esObjectives", "esResources")


class SiteScope(Scope):
    site: Name | None = None


class SlaObjectives(Part):
    model_config = ConfigDict(json_schema_extra={"minProperties": 1})

    p95LatencyMs: Positive | None = None
    fronthaulUsdRuH: Positive | None = None
    servedFraction: Share | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        return self.require_any(*type(self).model_fields)


class SlaTarget(Part):
    """The SLA and the objectives' weights for whole sites, in place of their site files'."""

    model_config = _any_of("slaObjectives", "weights")

    scope: SiteScope
    slaObjectives: SlaObjectives | None = None
    weights: Weights | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        return self.require_any("slaObjectives", "weights")


A1Policy = EnergySaving | SlaTarget
POLICY_TYPES: dict[str, type[A1Policy]] = {ENERGY_SAVING: EnergySaving, SLA_TARGET: SlaTarget}
EnforceReason = Literal["SCOPE_NOT_APPLICABLE", "STATEMENT_NOT_APPLICABLE", "OTHER_REASON"]


class Status(TypedDict):
    enforceStatus: Literal["ENFORCED", "NOT_ENFORCED"]
    enforceReason: NotRequired[EnforceReason]


class _Plain(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@cache
def schema_of(shape: type[BaseModel] | type[Status]) -> dict[str, Any]:
    """With no references, so that it is self-contained in any draft."""
    schema = TypeAdapter(shape).json_schema(schema_generator=_Plain)
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inline(definitions[node["$ref"].rpartition("/")[2]])
        return {key: inline(value) for key, value in node.items()}

    return dict(inline(schema))
