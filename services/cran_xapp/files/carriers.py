"""A site's carriers, from what each row of an inventory says about its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from cran_xapp.errors import InputError, from_validation, listed, quoted
from cran_xapp.files import bands
from cran_xapp.files.bands import RasterChannel
from cran_xapp.ran.settings import MAX_CARRIERS, Carrier, Radio

_BAND_SPREAD = 1.3  # a band may go by its uplink, as 1700 does for a downlink at 2,150 MHz


class Stated(NamedTuple):
    """What a row says, or the options for every row."""

    carrier: str | None = None
    band: str | None = None
    earfcn: float | None = None
    nr_arfcn: float | None = None
    frequency_mhz: float | None = None
    bandwidth_mhz: float | None = None
    duplex: str | None = None


def name_carriers(
    places: Mapping[Stated, str], options: Stated, notes: list[str]
) -> tuple[dict[str, Carrier], dict[Stated, str]]:
    """The carriers by name, and the name for each statement. `places` has the first row that makes each."""
    assumed: defaultdict[str, dict[str, None]] = defaultdict(dict)
    known = {row.carrier: row for row in places if row.carrier and _has_frequency(row)}
    # Where one row has a frequency, another with none may be on any carrier.
    alone = len({(row.carrier, row.band) for row in places}) == 1 and not any(map(_has_frequency, places))
    found = {}
    for row, place in places.items():
        full = row
        if not _has_frequency(row) and row.carrier in known:
            full = known[row.carrier]._replace(**{k: v for k, v in row._asdict().items() if v is not None})
        try:
            found[row] = _carrier(full, options, alone, assumed)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        except ValidationError as error:
            raise InputError(f"{place}: {from_validation(error, Carrier)}") from None
    names = _told_apart(set(found.values()))
    if len(names) > MAX_CARRIERS:
        raise InputError(f"has {len(names)} carriers, and a site may have {MAX_CARRIERS}; split the file")
    notes += [note.format(listed(cases)) for note, cases in assumed.items()]
    carriers = {
        names[key]: key[1] for key in sorted(names, key=lambda key: (key[1].frequency_mhz, names[key]))
    }
    return carriers, {row: names[key] for row, key in found.items()}


def _has_frequency(row: Stated) -> bool:
    return (row.earfcn, row.nr_arfcn, row.frequency_mhz) != (None, None, None)


def _carrier(
    row: Stated, options: Stated, alone: bool, assumed: dict[str, dict[str, None]]
) -> tuple[str, Carrier]:
    channel = _channel(row, options, alone, assumed)
    name = row.carrier or row.band or f"{channel.frequency_mhz:g}MHz"
    band = channel
    with suppress(InputError):
        band = bands.from_band(row.band or "")
    numbered = row.earfcn or row.nr_arfcn
    if numbered and not 1 / _BAND_SPREAD < channel.frequency_mhz / band.frequency_mhz < _BAND_SPREAD:
        raise InputError(
            f"channel {numbered:.10g} is at {channel.frequency_mhz:g} MHz, outside the band "
            f"{quoted(row.band or '')}; correct one, or remove the row if it is not LTE or NR"
        )
    if numbered and channel.lte and (row.bandwidth_mhz or 0) > 20:
        raise InputError(f"an LTE carrier has at most 20 MHz, not {row.bandwidth_mhz:g}; give MHz, not PRBs")
    channel = channel._replace(duplex=channel.duplex or band.duplex)
    duplex = row.duplex or channel.duplex or bands.usual_duplex(channel.frequency_mhz)
    if not (row.duplex or channel.duplex):
        if options.duplex and (alone or not duplex):
            duplex = options.duplex
        elif duplex:
            assumed["the duplex is taken from the frequency: {}"][f"{duplex.upper()} for {name}"] = None
        else:
            raise InputError(
                f"{channel.frequency_mhz:g} MHz may be FDD or TDD; add --duplex, or a duplex column"
            )
    if (width_mhz := row.bandwidth_mhz) is None and (width_mhz := options.bandwidth_mhz) is None:
        width_mhz = bands.usual_bandwidth_mhz(channel)
        note = "a bandwidth of %g MHz is assumed for {}; state it with --bandwidth-mhz or a column"
        assumed[note % width_mhz][name] = None
    fields = {"frequency_mhz": channel.frequency_mhz, "bandwidth_mhz": width_mhz, "duplex": duplex}
    return name, Carrier.model_validate(fields)


def _channel(row: Stated, options: Stated, alone: bool, assumed: dict[str, dict[str, None]]) -> RasterChannel:
    """A channel number comes first, as a frequency beside it is often only the band's round name."""
    for number in (row.nr_arfcn, row.earfcn):
        if number is not None:
            return bands.from_arfcn(number)
    for frequency_mhz in (row.frequency_mhz, options.frequency_mhz if alone else None):
        if frequency_mhz is not None:
            return RasterChannel(frequency_mhz, None)
    # Carrier 1 or 2 is a count, and no band.
    if name := row.band or (row.carrier if not re.fullmatch(r"(?i)l?\d\d?", row.carrier or "") else None):
        with suppress(*[InputError] * alone):
            channel = bands.from_band(name)
            assumed["the frequency is taken from the name: {}"][
                f"{channel.frequency_mhz:g} MHz for {name}"
            ] = None
            return channel
    if options.frequency_mhz is not None and not row.carrier:
        return RasterChannel(options.frequency_mhz, None)
    if not alone:
        subject = f"carrier {quoted(row.carrier)}" if row.carrier else "this row"
        raise InputError(f"{subject} has no frequency; give it a frequency_mhz, earfcn or nr_arfcn")
    frequency_mhz = 1000 * Radio().carrier_ghz
    note = "no frequency is given, so {} is assumed; state it with --frequency-mhz or a column"
    assumed[note][f"{frequency_mhz:g} MHz"] = None
    return RasterChannel(frequency_mhz, None)


def _told_apart(found: set[tuple[str, Carrier]]) -> dict[tuple[str, Carrier], str]:
    """Carriers of one name gain what they differ in."""
    names = {key: key[0] for key in found}
    for field in ("frequency_mhz", "bandwidth_mhz", "duplex"):
        values = Counter(name for name, _ in {(names[key], getattr(key[1], field)) for key in found})
        for key, name in names.items():
            if values[name] > 1:
                names[key] = f"{name}-{getattr(key[1], field)}".removesuffix(".0")
    return names
