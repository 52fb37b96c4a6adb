"""Reads site files, and fills in what a site may inherit."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cran_xapp.errors import InputError, from_validation, listed, quoted
from cran_xapp.ran.settings import Baseline
from cran_xapp.ran.site import RU_DEFAULTS, Site

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000
REFERENCE_SIDE_M = 1000
REFERENCE_POSITIONS_M = (
    (510, 890), (190, 890), (340, 430), (780, 420), (540, 90),
    (350, 750), (900, 690), (540, 310), (610, 740), (100, 520),
)  # fmt: skip
_REFERENCE = {
    "epoch_s": 10,
    "plmn": {"mcc": "001", "mnc": "01"},
    "rus": [
        {"id": f"ru-{index}", "x_m": x_m, "y_m": y_m, "nci": index + 1}
        for index, (x_m, y_m) in enumerate(REFERENCE_POSITIONS_M)
    ],
}
# A wrong guess at these opens coverage holes or invents savings, so a site of its own must state them.
MUST_STATE = ("tx_power_dbm", "idle_w", "full_load_w", "sleep_w")
_ZERO_UNLESS_STATED = {
    "power": ("baseband_split2_w", "baseband_split72_w", "user_w", "user_mec_w"),
    "prices": ("du_usd_ru_h", "mec_usd_user_h"),
    "limits": ("sleep_on_shared_masts",),
}
_KNOB_LIMITS = {"split": "splits", "tdd_dl": "tdd_dl", "mec_fraction": "mec_fractions"}


@cache
def reference_site() -> Site:
    return make_site({"name": "reference", "extends": "reference"})


def load_site(path: Path | None) -> Site:
    """The site in a YAML or JSON file, or the reference site for None."""
    if path is None:
        return reference_site()
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        return make_site(_parse(content))
    except OSError as error:
        raise InputError(f"cannot read the site file {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def make_site(data: Mapping[str, Any]) -> Site:
    """The site that a site file with this content describes."""
    if str(data.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise InputError(
            f"this release reads format {FORMAT_VERSION}, not {quoted(data['version'])}; upgrade cran-xapp",
            "version",
        )
    extends = "extends" in data
    site = _validate({**_REFERENCE, **data} if extends else data)
    resolved = site.model_dump()
    if not extends:
        _require_stated(site)
        for section, keys in _ZERO_UNLESS_STATED.items():
            resolved[section] |= {
                key: 0 for key in keys if key not in getattr(site, section).model_fields_set
            }
    elif site.area_m is None and site.rus[0].lat is None and _fits_reference_area(site):
        resolved["area_m"] = (REFERENCE_SIDE_M, REFERENCE_SIDE_M)
    for knob in Baseline.model_fields:
        limit, today = _KNOB_LIMITS[knob], resolved["baseline"][knob]
        allowed = set(resolved["limits"][limit])
        if limit not in site.limits.model_fields_set:
            allowed = allowed | {today} if extends else {today}
        resolved["limits"][limit] = sorted(allowed)
    return _validate(resolved)


def _validate(data: Mapping[str, Any]) -> Site:
    try:
        return Site.model_validate(data)
    except ValidationError as error:
        raise from_validation(error, Site) from None


def _fits_reference_area(site: Site) -> bool:
    return bool(site.positions_m.min() >= 0 and site.positions_m.max() <= REFERENCE_SIDE_M)


def _require_stated(site: Site) -> None:
    missing = [
        f"{section}.{key}"
        for section, key in (RU_DEFAULTS[setting] for setting in MUST_STATE)
        if key not in getattr(site, section).model_fields_set
        and any(getattr(ru, key) is None for ru in site.rus)
    ]
    if missing:
        raise InputError(
            f"state {listed(missing)}, for the site or for every RU; "
            "or add `extends: reference` to take the reference site's macro cells"
        )


def _parse(content: bytes) -> dict[str, Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"larger than the limit of {MAX_FILE_BYTES:,} bytes for a site file")
    try:
        # The base schema keeps scalars as text, so `mnc: 01` and `id: 007` keep their zeros.
        data = YAML(typ="base", pure=True).load(content)
    except MarkedYAMLError as error:
        problem = " ".join(str(error.problem).split())[:200]
        if any(blank in content for blank in (b"\t", "\N{NO-BREAK SPACE}".encode())):
            problem += "; the file has tabs or no-break spaces, so try plain spaces"
        raise InputError(f"line {error.problem_mark.line + 1}: not valid YAML: {problem}") from None
    except YAMLError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None
    except (RecursionError, TypeError):
        raise InputError("nested in a way that no site file is; see docs/site-file.md") from None
    if not isinstance(data, dict):
        raise InputError("expected settings such as `name:` and `rus:`; see docs/site-file.md")
    site = {key: _stated(value) for key, value in _stated(data).items()}
    if isinstance(site.get("rus"), list):
        site["rus"] = [_stated(ru) for ru in site["rus"]]
    return site


def _stated(section: Any) -> Any:
    """A mapping without the keys that have no value."""
    if not isinstance(section, dict):
        return section
    return {key: value for key, value in section.items() if value not in ("", "~", "null")}
