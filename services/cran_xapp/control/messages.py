"""The request and reply of `POST /decide`."""

import codecs
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Literal, NotRequired, TypeAlias, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError
from typing_extensions import TypedDict

from cran_xapp.errors import InputError, from_validation
from cran_xapp.ran.settings import MAX_RUS, Amount, EpochS, Fraction, Split, SplitName, TddRatio, Weights
from cran_xapp.ran.site import Site

MAX_REQUEST_BYTES = 1 << 20
# A large site's requests may be longer: room for every counter keyed by a long id, and for the state.
REQUEST_BYTES_PER_RU = 512
# pydantic lists every unknown key, and holds the interpreter meanwhile: some 30 ms for this many.
MANY_KEYS = 16_384
MOST_FIELDS = 64  # of any message
MAX_USERS = 10_000_000
MAX_STATE_CHARS = 40 * MAX_RUS + 1024

Item = TypeVar("Item")
Shape = TypeVar("Shape", bound=BaseModel)
FIRST_FIT = Field(union_mode="left_to_right")
# The bound stops validation early; the site's own count gives the better message below it.
Bounded: TypeAlias = Annotated[list[Item], Field(max_length=2 * MAX_RUS, fail_fast=True)]
Keyed: TypeAlias = Annotated[dict[str, Item], Field(max_length=2 * MAX_RUS, fail_fast=True)]
Users = Annotated[float, Field(ge=0, le=MAX_USERS)]
Loads = Annotated[Bounded[Fraction | None] | Keyed[Fraction | None], FIRST_FIT]


class Message(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Current(Message):
    """What was in force during the measurement. What it leaves out is the baseline's."""

    # Text comes first, as it needs no conversion in Python.
    split: Annotated[SplitName | Split, FIRST_FIT] | None = None
    tdd_dl: TddRatio | None = None
    mec_fraction: Fraction | None = None
    asleep: Bounded[str] | None = None


class Context(Message):
    """The fields of a request other than its counters."""

    policy: str = Field("pchac", description="A name from `GET /policies`.")
    site: str | None = Field(None, description="Needed only when the service has several sites.")
    current: Current | None = None
    state: str | None = Field(None, description="The last reply's `state`, unchanged.")
    now: AwareDatetime | None = Field(None, description="The server's clock unless sent.")
    measured_at: AwareDatetime | None = Field(
        None, description="The end of the measurement. Stale after `valid_for_s`."
    )
    epoch_s: EpochS | None = Field(None, description="The caller's decision period, if not the site's.")
    unavailable: Bounded[str] | None = Field(None, description="Failed or locked RUs: never woken.")
    keep_awake: Bounded[str] | None = Field(None, description="RUs that may not sleep in this decision.")
    weights: Weights | None = None
    explain: bool = Field(False, description="Adds the runners-up, and why each lost.")


class DecideRequest(Context):
    """A snapshot of one site. Per-RU values come in the site's order, or keyed by RU id."""

    ru_load: Loads = Field(description="Downlink load per RU, 0 to 1. `null` is not measured.")
    connected: Annotated[Users | Bounded[Users | None] | Keyed[Users | None], FIRST_FIT] = Field(
        description="Connected users: the total, or per RU."
    )
    fh_load: Loads | None = Field(None, description="Fronthaul utilisation per RU, 0 to 1.")
    ul_load: Loads | None = Field(None, description="Uplink load per RU, 0 to 1.")
    dl_mbps: Annotated[Bounded[Amount | None] | Keyed[Amount | None], FIRST_FIT] | None = Field(
        None, description="Downlink traffic carried by each RU, in Mbit/s."
    )


def request_limit_bytes(sites: Iterable[Site]) -> int:
    return max(MAX_REQUEST_BYTES, *(REQUEST_BYTES_PER_RU * len(site.rus) for site in sites))


def parse(shape: type[Shape], body: bytes) -> Shape:
    """JSON as a message, or an `InputError` that names the field."""
    if has_many_keys(body):
        # An object with more keys than its message has fields shows an unknown one among its first.
        with suppress(ValueError, RecursionError):  # not JSON, which is reported below
            thinned = json.loads(body, object_pairs_hook=lambda pairs: dict(pairs[: MOST_FIELDS + 1]))
            _validate(shape, json.dumps(thinned).encode())
    return _validate(shape, body.removeprefix(codecs.BOM_UTF8))


def has_many_keys(body: bytes) -> bool:
    return len(body) > MANY_KEYS and body.count(b":") > MANY_KEYS


def _validate(shape: type[Shape], body: bytes) -> Shape:
    try:
        parsed: Shape = shape.__pydantic_validator__.validate_json(body, strict=True)
    except ValidationError as error:
        if body.startswith(b"\x1f\x8b"):
            raise InputError("compressed with gzip; send plain JSON") from None
        raise from_validation(error, shape) from None
    return parsed


class Configuration(TypedDict):
    split: SplitName
    tdd_dl: float
    mec_fraction: float
    asleep: list[str]


class Predicted(TypedDict):
    """The twin's estimate for a configuration. Harm is relative to every cell awake."""

    profit_usd_h: float
    p95_latency_ms: float
    energy_usd_h: float
    fronthaul_usd_h: float
    served_fraction: float
    power_w: float
    sla_risk: float
    harmed_share: float
    busiest_load: float


class Reason(TypedDict):
    code: str
    message: str


class Order(Reason):
    """Why one RU is to wake or to sleep."""

    id: str
    action: Literal["wake", "sleep"]
    saved_w: NotRequired[float]
    users_go_to: NotRequired[list[str]]


class RunnerUp(TypedDict):
    change: str
    config: Configuration
    predicted: Predicted
    margin: float
    lost_on: str
    terms: dict[str, float]


class Explanation(TypedDict):
    """Each `terms` sums to the value that PCHAC ranks by."""

    terms: dict[str, float]
    runners_up: list[RunnerUp]


class DecideReply(TypedDict):
    """Apply `wake` before `sleep`. With no newer reply after `valid_for_s`, wake every RU."""

    config: Configuration
    wake: list[str]
    sleep: list[str]
    valid_for_s: float
    state: str
    policy: str
    site: str
    sla_met: bool | None
    predicted: Predicted | None
    reasons: list[Reason]
    orders: NotRequired[list[Order]]
    explain: NotRequired[Explanation]
