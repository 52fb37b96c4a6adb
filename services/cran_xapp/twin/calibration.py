"""The calibration file: what a site's history and reports showed of each cell.

It holds measurements and not the twin's parameters, so it stays true when the model changes.
"""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy.sparse import csr_array

from cran_xapp.errors import InputError, listed, quoted
from cran_xapp.ran.hours import TimeZone
from cran_xapp.ran.model import Flags, Floats, Ints, Records, Singles
from cran_xapp.ran.settings import EpochS, Fraction, Section
from cran_xapp.ran.site import Site
from cran_xapp.twin.week import KNOTS

FORMAT_VERSION = 1
MIN_REPORTS = 24
MAX_UNPACKED_BYTES = 1_000_000_000

# Each with its range. NaN is "not measured".
_MEASURED = {
    "load": (1e-9, 1),  # a mean over the history, as are the next two
    "users": (1e-9, 1e6),
    "dl_mbps": (1e-9, 1e7),
    "spread": (0, 1e4),  # the deviation of a forecast of its users, over the forecast's square root
    "reach_dbm": (-150, -40),  # the RSRP from which users take its carrier
    "take_share": (0.001, 1),  # of the users in reach whom no higher carrier has taken
}
CELL = np.dtype([(name, np.float64) for name in _MEASURED])


class About(Section):
    version: int = FORMAT_VERSION
    time_zone: TimeZone  # of `users_by_time`
    interval_s: EpochS  # of the history
    user_gain: Fraction  # the share of a change in a cell's users that is believed in a quarter of an hour
    persistence: Fraction  # the share of a surprise that is left an interval later


@dataclass(frozen=True)
class Calibration:
    about: About
    cells: Records  # (RUs,) of `CELL`
    users_by_time: Singles  # (`week.KNOTS`, RUs); NaN for a cell with no profile
    rsrp_dbm: csr_array  # (points, RUs)
    point_weights: Floats  # how many reports each point stands for
    mismatch: str = ""  # where it no longer fits the site


def strongest_cells(site: Site, rsrp_dbm: csr_array) -> tuple[Ints, Ints]:
    """A point and its strongest RU, for each carrier that the point hears."""
    heard = rsrp_dbm.tocoo()
    keys = heard.row.astype(np.int64) * len(site.carrier_list) + site.carrier_of[heard.col]
    best_dbm = np.full(rsrp_dbm.shape[0] * len(site.carrier_list), -np.inf, heard.dtype)
    np.maximum.at(best_dbm, keys, heard.data)
    tied = np.flatnonzero(heard.data == best_dbm[keys])
    first = tied[np.unique(keys[tied], return_index=True)[1]]
    return heard.row[first], heard.col[first]


def _radios(site: Site) -> Floats:
    """What a cell's measurements depend on. With any of it changed, they describe another cell."""
    carriers = np.array([(each.frequency_mhz, each.bandwidth_mhz) for each in site.carrier_list])
    places = np.array([(ru.x_m, ru.y_m, ru.lat, ru.lon) for ru in site.rus], float)
    settings = map(site.per_ru, ("tilt_deg", "height_m", "tx_power_dbm"))
    return np.column_stack([carriers[site.carrier_of], places, site.azimuths_deg % 360, *settings])


def surveyed(site: Site, calibration: Calibration) -> Flags:
    """The RUs that are their carrier's strongest in enough reports to take their users' places from them."""
    return np.bincount(strongest_cells(site, calibration.rsrp_dbm)[1], minlength=len(site.rus)) >= MIN_REPORTS


def save_calibration(calibration: Calibration, site: Site, file: BinaryIO) -> None:
    table = calibration.rsrp_dbm
    if name := _out_of_range(calibration.cells, calibration.users_by_time):
        raise InputError(f"the counters give a cell an impossible {name}; check their columns and units")
    np.savez_compressed(
        file,
        about=np.array(calibration.about.model_dump_json()),
        ids=np.array(site.ru_ids),
        radios=_radios(site),
        cells=calibration.cells,
        users_by_time=calibration.users_by_time.astype(np.float32),
        rsrp_dbm=np.minimum(table.data, -1).astype(np.float16),
        rsrp_cells=table.indices.astype(np.int32),
        rsrp_starts=table.indptr.astype(np.int64),
        point_weights=calibration.point_weights,
    )


def load_calibration(site: Site) -> Calibration | None:
    """That of the site's file, in the site's order, for the cells that are still as they were."""
    if site.calibration is None:
        return None
    path, mend = site.calibration, "run cran-xapp calibrate again, or remove `calibration` from the site file"
    try:
        return _matched(site, *_read(path))
    except OSError as error:
        raise InputError(f"cannot read the calibration {path}: {error.strerror}; {mend}") from None
    except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or is no calibration; {mend}") from None


def _read(path: Path) -> tuple[Calibration, list[str], Floats]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes")
    with np.load(path, allow_pickle=False) as arrays:
        about = json.loads(str(arrays["about"]))
        if about["version"] != FORMAT_VERSION:
            raise InputError(f"{path} has format {quoted(about['version'])}, not 1; upgrade cran-xapp")
        ids, weights = arrays["ids"].tolist(), arrays["point_weights"].astype(float)
        table = csr_array(
            (arrays["rsrp_dbm"].astype(np.float32), arrays["rsrp_cells"], arrays["rsrp_starts"]),
            (len(weights), len(ids)),
        )
        profile = arrays["users_by_time"].astype(np.float32).reshape(KNOTS, len(ids))
        cells, radios = arrays["cells"].astype(CELL).reshape(len(ids)), arrays["radios"].reshape(len(ids), -1)
    table.check_format()
    surveyed = (table.data < 0).all() and ((weights > 0) & (weights < 1e9)).all()
    if _out_of_range(cells, profile) or not surveyed:
        raise ValueError
    return Calibration(About.model_validate(about), cells, profile, table, weights), ids, radios


def _out_of_range(cells: Records, profile: Singles) -> str | None:
    ranges = [(name, cells[name], *limits) for name, limits in _MEASURED.items()]
    for name, values, least, most in [*ranges, ("profile", profile, 0, 1e6)]:
        if ((values < least) | (values > most)).any():
            return name
    return None


def _matched(site: Site, stored: Calibration, ids: list[str], radios: Floats) -> Calibration:
    places = {ru_id: at for at, ru_id in enumerate(ids)}
    source = np.array([places.get(ru_id, -1) for ru_id in site.ru_ids])
    same = np.isclose(radios[source], _radios(site), rtol=1e-7, equal_nan=True).all(axis=1) & (source >= 0)
    cells, profile = stored.cells[source], stored.users_by_time[:, source]
    cells[~same], profile[:, ~same] = np.nan, np.nan
    table, weights = stored.rsrp_dbm[:, source], stored.point_weights
    table.data[~same[table.indices]] = 0
    table.eliminate_zeros()
    if not same.all():
        # A sleeping cell's users go to its own sector first, which its reports no longer show.
        stale = [mate for ru in np.flatnonzero(~same) for mate in site.layout.sector[ru]]
        points, best = strongest_cells(site, table)
        kept = np.setdiff1d(points, points[np.isin(best, stale)])
        table, weights = table[kept], weights[kept]
    kinds = {
        "new": site.names(np.flatnonzero(source < 0)),
        "moved or retuned": site.names(np.flatnonzero(~same & (source >= 0))),
        "gone": [ru_id for ru_id in ids if ru_id not in site.ru_index],
    }
    if site.time_zone not in (None, learnt_in := stored.about.time_zone):
        # Its counters may have been read hours off, and then the profile falls as the traffic rises.
        cells["spread"], profile[:] = np.nan, np.nan
        kinds["no forecast, as it was learnt in another time zone"] = [learnt_in]
    mismatch = "; ".join(f"{kind}: {listed(names, 4)}" for kind, names in kinds.items() if names)
    return Calibration(stored.about, cells, np.ascontiguousarray(profile), table, weights, mismatch)
